package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/internal/web"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// service is a checked Definition. It makes single requests, and never changes.
type service struct {
	function, api string
	endpoint      *web.Endpoint
	protocol      protocol
	// members are in the body of every request.
	members                object
	batchSize, concurrency int
	batchBytes, bodyLimit  int64
	// spacing is the least time between the starts of requests.
	spacing time.Duration
}

// fault says who is to blame for a request that was not answered.
type fault uint8

const (
	noFault fault = iota
	inputFault
	serviceFault
	// unclearFault may be the service's, or that of an input which it cannot cope with.
	unclearFault
)

// attempt is what came of a request.
type attempt struct {
	fault fault
	// replies has one for each input, if there is no fault.
	replies []reply
	tokens  int64
	// problem explains a fault.
	problem    reply
	retryAfter time.Duration
}

var errUnreadable = errors.New("it is not JSON of the expected form")

func (s *service) ask(ctx context.Context, inputs []json.RawMessage) attempt {
	request := maps.Clone(s.members)
	name, value := s.protocol.carry(inputs)
	request[name] = value
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	headers := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	response, err := s.endpoint.Send(ctx, http.MethodPost, headers, encode(request))
	if err != nil {
		if connected.Load() {
			return attempt{fault: unclearFault, problem: reply{failure: err.Error()}}
		}
		return attempt{fault: serviceFault, problem: reply{failure: err.Error()}}
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return s.refusal(response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, s.bodyLimit+1))
	if err != nil {
		return attempt{fault: unclearFault, problem: reply{failure: s.endpoint.Failure(err).Error()}}
	}
	if int64(len(body)) > s.bodyLimit {
		return attempt{fault: unclearFault, problem: reply{failure: fmt.Sprintf("the answer of %s is longer than body_limit, %d bytes", s.endpoint.URL.Host, s.bodyLimit)}}
	}
	replies, tokens, err := s.protocol.replies(body, len(inputs))
	if err != nil {
		said, _ := complaint(body)
		return attempt{fault: unclearFault, problem: reply{failure: fmt.Sprintf("the answer of %s does not fit api = '%s' (%v)", s.endpoint.URL.Host, s.api, err), said: said}}
	}
	return attempt{replies: replies, tokens: tokens}
}

func (s *service) refusal(response *http.Response) attempt {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // What has come will do.
	said, code := complaint(body)
	status := response.StatusCode
	failure := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", s.endpoint.URL.Host, status, http.StatusText(status)))
	if response.Header.Get("Location") != "" {
		failure, said = failure+": use the URL that it redirects to", ""
	}
	return attempt{fault: blame(status, code), problem: reply{failure: failure, said: said}, retryAfter: retryAfter(response.Header)}
}

func blame(status int, code string) fault {
	switch {
	case code == "model_not_found" || code == "invalid_api_key":
		return serviceFault
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return inputFault
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return unclearFault
	}
	return serviceFault
}

func retryAfter(header http.Header) time.Duration {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms*float64(time.Millisecond), float64(time.Hour)))
	}
	return web.RetryAfter(header, time.Now())
}

// explain words a failure, with no secret in it.
func (s *service) explain(r reply) string {
	const mostScanned, mostShown = 64 << 10, 400
	if said := s.endpoint.Quote(r.said[:min(len(r.said), mostScanned)], mostShown); said != "" {
		return r.failure + ": " + said
	}
	return r.failure
}

func (s *service) outcome(key string, r reply) Outcome {
	if r.failure == "" {
		return Outcome{Key: key, Result: r.result}
	}
	err := sqlerr.New(sqlerr.ExternalRoutineException, "function %s failed: %s", s.function, s.explain(r))
	err.Hint = r.hint
	return Outcome{Key: key, Err: err}
}
