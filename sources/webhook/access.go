package webhook

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// gitHubSignatureHeader is the usual one for a signature of the body alone.
const gitHubSignatureHeader = "X-Hub-Signature-256"

// foreignHeaders are those that a browser adds to whatever a page posts, and those of a proxy.
var foreignHeaders = []string{"Origin", "Sec-Fetch-Site", "Forwarded", "X-Forwarded-For", "X-Real-Ip"}

// admit checks what it can before the body is read. A source with
// no secret takes only what programs on this machine send of their own accord.
func (c *config) admit(r *http.Request) *answer {
	if c.token == "" && c.key == nil {
		peer, err := netip.ParseAddrPort(r.RemoteAddr)
		if err != nil || !peer.Addr().IsLoopback() || slices.ContainsFunc(foreignHeaders, func(name string) bool { return r.Header[name] != nil }) {
			return refusal(http.StatusForbidden, sqlerr.New(sqlerr.InsufficientPrivilege, "the source takes no requests from other machines, proxies or web pages").
				WithHint("Give it a token or an hmac_secret."))
		}
	}
	if c.token == "" {
		return nil
	}
	_, given, basic := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !basic && strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(token)
	}
	// Comparing digests hides the length too.
	if got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(c.token)); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return refusal(http.StatusUnauthorized, sqlerr.New(sqlerr.InvalidAuthorization, "the token is missing or wrong").WithHint("Send Authorization: Bearer TOKEN."))
	}
	return nil
}

// verify checks the signature, and returns the idempotency key, if there is one.
// A signed id wins over one that whoever replays the request could change.
func (c *config) verify(headers http.Header, body []byte, now time.Time) (key string, _ *answer) {
	key = cmp.Or(headers.Get("Idempotency-Key"), headers.Get(web.IDHeader))
	signed := c.key == nil
	switch {
	case signed:
	case c.signatureHeader == "" && headers[web.SignatureHeader] != nil:
		signed, key = c.key.Signed(headers, body, now), cmp.Or(headers.Get(web.IDHeader), key)
	default:
		signed = c.key.SignedBody(headers.Get(cmp.Or(c.signatureHeader, gitHubSignatureHeader)), body)
	}
	if !signed {
		return "", refusal(http.StatusUnauthorized, sqlerr.New(sqlerr.InvalidAuthorization, "the signature is missing, wrong or too old"))
	}
	if c.idempotencyHeader != "" {
		key = headers.Get(c.idempotencyHeader)
	}
	return key, nil
}

// isCredential reports whether a header is to be kept out of the rows.
func (c *config) isCredential(name string) bool {
	return strings.EqualFold(name, c.signatureHeader) || slices.ContainsFunc([]string{"authorization", "cookie", "signature", "token", "secret", "api-key"},
		func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}
