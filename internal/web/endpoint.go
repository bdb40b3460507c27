package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Endpoint is a URL with the headers that it is sent. Its errors name only the host, since a path may be a secret.
type Endpoint struct {
	URL     *url.URL
	headers http.Header
	client  http.Client
}

// OptionNames returns the options that NewEndpoint reads.
func OptionNames() []string { return []string{"headers", "token", "timeout"} }

// NewEndpoint checks an address and its options.
func NewEndpoint(address string, r *options.Reader) (e *Endpoint, err error) {
	e = &Endpoint{client: http.Client{Timeout: r.Duration("timeout", 30*time.Second), CheckRedirect: checkRedirect}}
	if r.Err != nil {
		return nil, r.Err
	}
	if e.URL, err = url.Parse(address); err != nil || e.URL.Scheme != "http" && e.URL.Scheme != "https" || e.URL.Hostname() == "" {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the address is not a valid URL").WithHint("Write 'https://host/path' or 'http://host/path'.")
	}
	// What looks like the host is then a part of the password.
	if _, given := e.URL.User.Password(); given && strings.Contains(e.URL.RequestURI()+e.URL.EscapedFragment(), "@") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the URL has a password, and an @ after its host").WithHint("Percent-encode special characters: @ is %%40, and / is %%2F.")
	}
	if e.headers, err = parseHeaders(r.Values["headers"]); err != nil {
		return nil, err
	}
	if token := r.Values["token"]; r.Has("token") {
		if token == "" || !httpguts.ValidHeaderFieldValue(token) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option token is empty, or has a control character")
		}
		e.headers.Set("Authorization", "Bearer "+token)
	}
	return e, nil
}

// parseHeaders reads a JSON object, or a "Name: value" on each line.
func parseHeaders(text string) (http.Header, error) {
	pairs, valid := map[string]string{}, true
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "{") {
		valid, text = json.Unmarshal([]byte(text), &pairs) == nil, ""
	}
	for line := range strings.Lines(text) {
		name, value, found := strings.Cut(line, ":")
		pairs[strings.TrimSpace(name)], valid = strings.TrimSpace(value), valid && found
	}
	headers := http.Header{}
	for name, value := range pairs {
		valid = valid && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
		headers.Set(name, value)
	}
	if !valid {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option headers").
			WithHint(`Write 'Name: value', one on each line, or a JSON object such as '{"Name": "value"}'.`)
	}
	// The transport unpacks a response only if it has asked for that itself.
	headers.Del("Accept-Encoding")
	return headers, nil
}

// checkRedirect follows only a GET, never from HTTPS to HTTP, and sends no header once it has left the first origin.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 5
	first, last := earlier[0], earlier[len(earlier)-1]
	if first.Method != http.MethodGet || len(earlier) > mostRedirects || last.URL.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	elsewhere := func(r *http.Request) bool { return r.URL.Scheme != first.URL.Scheme || r.URL.Host != first.URL.Host }
	if elsewhere(next) || slices.ContainsFunc(earlier, elsewhere) {
		next.Header, next.Host = http.Header{"User-Agent": {userAgent}}, ""
	}
	return nil
}

const userAgent = "Freshet"

// Send makes a request with some headers, over which the endpoint's own win. The timeout covers reading the response.
func (e *Endpoint) Send(ctx context.Context, method string, headers http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, e.Failure(err)
	}
	request.Header.Set("User-Agent", userAgent)
	maps.Copy(request.Header, headers)
	maps.Copy(request.Header, e.headers)
	request.Host = cmp.Or(e.headers.Get("Host"), request.Host)
	response, err := e.client.Do(request)
	if err != nil {
		return nil, e.Failure(err)
	}
	return response, nil
}

// Failure explains an error of sending a request, or of reading its response.
func (e *Endpoint) Failure(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "the request to %s failed: %v", e.URL.Host, err)
}

// Refusal explains a response that is not the one wanted, with the start of its body.
func (e *Endpoint) Refusal(response *http.Response) error {
	refusal := sqlerr.New(sqlerr.IOError, "%s answered %d %s", e.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
	if response.Header.Get("Location") != "" {
		return refusal.WithHint("Use the URL that it redirects to.")
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // What has come will do.
	if text := e.Quote(string(start), 200); text != "" {
		return refusal.WithDetail("%s", text)
	}
	return refusal
}

// Quote returns the start of what a server has said, on one line and without the secrets that it may repeat.
func (e *Endpoint) Quote(text string, mostBytes int) string {
	sent := []string{e.URL.RequestURI(), e.URL.Path}
	for pair := range strings.SplitSeq(e.URL.RawQuery, "&") {
		_, value, _ := strings.Cut(pair, "=")
		plain, _ := url.QueryUnescape(value) // It is empty if the value is not valid.
		sent = append(sent, value, plain)
	}
	if password, given := e.URL.User.Password(); given {
		sent = append(sent, base64.StdEncoding.EncodeToString([]byte(e.URL.User.Username()+":"+password)), password)
	}
	for _, values := range e.headers {
		sent = append(sent, strings.Fields(values[0])...)
	}
	for _, secret := range sent {
		if len(secret) > 3 {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	text = strings.Join(strings.Fields(text), " ")
	return format.Printable(text[:min(len(text), mostBytes)])
}

// RetryAfter returns how long a response asks to be left alone, up to an hour.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		return time.Duration(min(seconds, 3600)) * time.Second
	}
	if until, err := http.ParseTime(text); err == nil {
		return min(max(until.Sub(now), 0), time.Hour)
	}
	return 0
}
