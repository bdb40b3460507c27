package httppoll

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sources/internal/payload"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// response is what a poll has brought. After a failure it has only retryAfter.
type response struct {
	body              []byte
	etag, contentType string
	unchanged         bool
	// unsized says that the body ended with its connection, as one that is cut short would.
	unsized    bool
	retryAfter time.Duration
}

// fetch takes the ETag of the present rows, if they have one.
func (c *config) fetch(ctx context.Context, etag string) (r response, err error) {
	headers := http.Header{"Cache-Control": {"no-cache"}}
	if etag != "" {
		headers.Set("If-None-Match", etag)
	}
	got, err := c.endpoint.Send(ctx, http.MethodGet, headers, nil)
	if err != nil {
		return r, err
	}
	defer got.Body.Close()
	if r.unchanged = got.StatusCode == http.StatusNotModified && etag != ""; r.unchanged {
		return r, nil
	}
	if got.StatusCode != http.StatusOK {
		return response{retryAfter: web.RetryAfter(got.Header, time.Now())}, c.endpoint.Refusal(got)
	}
	if r.body, err = io.ReadAll(io.LimitReader(got.Body, c.bodyLimit+1)); err != nil {
		return response{}, c.endpoint.Failure(err)
	}
	if int64(len(r.body)) > c.bodyLimit {
		return response{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "the response is longer than the limit of %d bytes", c.bodyLimit).WithHint("Raise the source's body_limit.")
	}
	r.etag, r.contentType = got.Header.Get("ETag"), got.Header.Get("Content-Type")
	r.unsized = got.ContentLength < 0 && len(got.TransferEncoding) == 0 && got.ProtoMajor < 2 && !got.Uncompressed
	return r, nil
}

// confirm fetches again a response whose end may be that of a broken connection. Two
// are unlikely to be cut on the same line, and values may differ, as a clock's would.
func (c *config) confirm(ctx context.Context, first response) (response, error) {
	if !first.unsized || c.allowUnsized || c.showsItsEnd(first) {
		return first, nil
	}
	second, err := c.fetch(ctx, "")
	if err != nil || !second.unsized || sameExtent(first.body, second.body) {
		return second, err
	}
	return response{}, sqlerr.New(sqlerr.ProtocolViolation, "the response has no length, and a second one ended elsewhere, so either may be cut short").
		WithHint("Have the server send Content-Length, or set allow_unsized = true.")
}

// showsItsEnd is false for a lone JSON line, which may be the first of many.
func (c *config) showsItsEnd(r response) bool {
	text := payload.Trim(r.body)
	return c.Format == format.JSON && json.Valid(text) && (text[0] == '[' || c.Options["records"] != "")
}

// sameExtent reports whether two bodies are equal, or else are as many whole lines.
func sameExtent(a, b []byte) bool {
	newline := []byte("\n")
	whole := func(body []byte) bool {
		return bytes.HasSuffix(body, newline) || bytes.HasSuffix(body, []byte("}")) && json.Valid(body[bytes.LastIndexByte(body, '\n')+1:])
	}
	return bytes.Equal(a, b) || whole(a) && whole(b) && bytes.Count(bytes.TrimSpace(a), newline) == bytes.Count(bytes.TrimSpace(b), newline)
}

// records returns the part of a response that has them, unless there is a sign that some are missing.
func (c *config) records(r response) ([]byte, error) {
	text, isJSON := payload.Trim(r.body), c.Format == format.JSON
	switch {
	case len(text) == 0 && (isJSON || c.Format == format.CSV):
		return nil, sqlerr.New(sqlerr.DataException, "the response is empty").WithHint("For no rows, it should be [] or a header.")
	case isJSON && !json.Valid(text) && !json.Valid(text[bytes.LastIndexByte(text, '\n')+1:]):
		return nil, sqlerr.New(sqlerr.DataException, "the response is not JSON, or is cut short").WithHint("If it is in another format, name that with FORMAT.")
	case c.Options["records"] == "":
		return r.body, nil
	}
	for name := range strings.SplitSeq(c.Options["records"], ".") {
		var members map[string]json.RawMessage
		if json.Unmarshal(text, &members) != nil || members[name] == nil || string(members[name]) == "null" {
			return nil, sqlerr.New(sqlerr.DataException, "the response has no member %q", name).WithHint("Check the option records.")
		}
		text = members[name]
	}
	return text, nil
}
