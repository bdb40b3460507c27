package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The headers of the Standard Webhooks specification.
const (
	IDHeader        = "Webhook-Id"
	TimestampHeader = "Webhook-Timestamp"
	SignatureHeader = "Webhook-Signature"
)

// tolerance is how far from the clock a signed timestamp may be.
const tolerance = 5 * time.Minute

// Key signs with HMAC-SHA256.
type Key []byte

// ReadKey reads the option hmac_secret: base64 after whsec_, or else the key as it is. Without the option it is nil.
func ReadKey(r *options.Reader) (key Key, err error) {
	if !r.Has("hmac_secret") {
		return nil, nil
	}
	key = Key(r.Values["hmac_secret"])
	if encoded, prefixed := strings.CutPrefix(string(key), "whsec_"); prefixed {
		key, err = base64.StdEncoding.DecodeString(encoded)
	}
	if err != nil || len(key) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option hmac_secret is empty, or is not base64 after whsec_")
	}
	return key, nil
}

func (k Key) sum(prefix string, body []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}

// Signature returns the SignatureHeader for a body, and for the id and timestamp that the headers have.
func (k Key) Signature(headers http.Header, body []byte) string {
	return "v1," + base64.StdEncoding.EncodeToString(k.sum(headers.Get(IDHeader)+"."+headers.Get(TimestampHeader)+".", body))
}

// Signed reports whether the headers have a recent Signature, among any others.
func (k Key) Signed(headers http.Header, body []byte, now time.Time) bool {
	seconds, err := strconv.ParseInt(headers.Get(TimestampHeader), 10, 64)
	if err != nil || seconds < now.Add(-tolerance).Unix() || seconds > now.Add(tolerance).Unix() {
		return false
	}
	want := []byte(k.Signature(headers, body))
	return slices.ContainsFunc(strings.Fields(headers.Get(SignatureHeader)), func(got string) bool { return hmac.Equal([]byte(got), want) })
}

// SignedBody reports whether any of the signatures is that of the body alone, in hexadecimal or base64, after any "sha256=".
func (k Key) SignedBody(body []byte, signatures ...string) bool {
	want := k.sum("", body)
	return slices.ContainsFunc(signatures, func(signature string) bool {
		signature = strings.TrimPrefix(signature, "sha256=")
		got, err := hex.DecodeString(signature)
		if err != nil {
			got, err = base64.StdEncoding.DecodeString(signature)
		}
		return err == nil && hmac.Equal(got, want)
	})
}
