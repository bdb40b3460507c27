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

// records returns the part of a response that has them, unless there is a sign that some are missing.
func (c *config) records(r response) ([]byte, error) {
	text, isJSON := payload.Trim(r.body), c.Format == format.JSON
	document := isJSON && json.Valid(text)
	switch {
	case len(text) == 0 && (isJSON || c.Format == format.CSV):
		return nil, sqlerr.New(sqlerr.DataException, "the response is empty").WithHint("For no rows, it should be [] or a header.")
	case isJSON && !document && !json.Valid(text[bytes.LastIndexByte(text, '\n')+1:]):
		return nil, sqlerr.New(sqlerr.DataException, "the response is not JSON, or is cut short").WithHint("If it is in another format, name that with FORMAT.")
	// A lone line may be the first of many.
	case r.unsized && !c.allowUnsized && (!document || text[0] != '[' && c.Options["records"] == ""):
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "the response has no length, so nothing shows that it is whole").
			WithHint("Have the server send Content-Length, or set allow_unsized = true.")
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
