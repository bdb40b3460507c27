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
	switch {
	case c.key == nil:
	case c.signatureHeader == "" && c.key.Signed(headers, body, now):
		key = cmp.Or(headers.Get(web.IDHeader), key)
	case !c.signsBody(headers, body):
		return "", refusal(http.StatusUnauthorized, sqlerr.New(sqlerr.InvalidAuthorization, "the signature is missing, wrong or too old").
			WithHint("Send %s: sha256= and the body's HMAC-SHA256 in hexadecimal.", cmp.Or(c.signatureHeader, "X-Signature")))
	}
	if c.idempotencyHeader != "" {
		key = headers.Get(c.idempotencyHeader)
	}
	return key, nil
}

// signsBody looks in the signature_header, or else in all whose names suggest one, since senders agree on none.
func (c *config) signsBody(headers http.Header, body []byte) bool {
	if c.signatureHeader != "" {
		return c.key.SignedBody(body, headers.Get(c.signatureHeader))
	}
	var signatures []string
	for name := range headers {
		if mentions(name, "signature", "hmac") {
			signatures = append(signatures, headers.Get(name))
		}
	}
	return c.key.SignedBody(body, signatures...)
}

func mentions(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
}

// isCredential reports whether a header is to be kept out of the rows.
func (c *config) isCredential(name string) bool {
	return strings.EqualFold(name, c.signatureHeader) || mentions(name, "authorization", "cookie", "signature", "hmac", "token", "secret", "api-key", "apikey")
}
