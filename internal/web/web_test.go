package web

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The examples are those that Standard Webhooks and GitHub publish.
func TestSignaturesAgreeWithPublishedExamples(t *testing.T) {
	key, err := ReadKey(&options.Reader{Values: map[string]string{"hmac_secret": "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}})
	headers := http.Header{
		IDHeader: {"msg_p5jXN8AQM9LWM0D4loKWxJek"}, TimestampHeader: {"1614265330"},
		SignatureHeader: {"v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}
	body, then := []byte(`{"test": 2432232314}`), time.Unix(1614265330, 0)
	if err != nil || !key.Signed(headers, body, then) {
		t.Errorf("the signature is %s, %v", key.Signature(headers, body), err)
	}
	if key.Signed(headers, body[1:], then) || key.Signed(headers, body, then.Add(6*time.Minute)) || key.Signed(headers, body, then.Add(-6*time.Minute)) {
		t.Error("another body, or another time, was taken")
	}
	const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	key, body = Key("It's a Secret to Everybody"), []byte("Hello, World!")
	if !key.SignedBody(body, "sha1=00", signature) || key.SignedBody(body, signature[:len(signature)-2], "") || key.SignedBody(body) {
		t.Error("the signature of a body alone is misjudged")
	}
}

func TestErrorsShowNoPartOfAPassword(t *testing.T) {
	if _, err := NewEndpoint("http://ann:p@hush/word@127.0.0.1/", &options.Reader{}); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
	e, err := NewEndpoint("http://ann:hush@127.0.0.1/?key=a%2Bkey", &options.Reader{})
	if err != nil {
		t.Fatal(err)
	}
	echo := &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader("bad YW5uOmh1c2g= hush a+key a%2Bkey"))}
	if got := sqlerr.From(e.Refusal(echo)).Detail; got != "bad … … … …" {
		t.Errorf("got %q", got)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Wed, 01 Jan 2025 00:01:00 GMT": time.Minute, "Tue, 31 Dec 2024 00:00:00 GMT": 0, "99999999999": time.Hour, "-1": 0, "": 0,
	} {
		if got := RetryAfter(http.Header{"Retry-After": {text}}, now); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{"A: b\nC: d", `{"A": "b\r\nC: d"}`, "sha256=00", "12"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now, key := time.Unix(12, 0), Key("key")
		if wait := RetryAfter(http.Header{"Retry-After": {text}}, now); wait < 0 || wait > time.Hour {
			t.Errorf("it would wait %v", wait)
		}
		if key.SignedBody(nil, text) || key.Signed(http.Header{TimestampHeader: {"12"}, SignatureHeader: {text}}, nil, now) {
			t.Error("it passes for a signature")
		}
		headers, _ := parseHeaders(text)
		for name, values := range headers {
			for _, c := range name + values[0] {
				if c == '\r' || c == '\n' {
					t.Errorf("%q has a line end", name)
				}
			}
		}
	})
}
