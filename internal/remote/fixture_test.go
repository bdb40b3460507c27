package remote

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

type with = map[string]string

func define(url string, result Shape, options ...with) Definition {
	d := Definition{Name: "f", URL: url, Args: []Shape{Text}, Result: result, Options: with{}}
	for _, o := range options {
		maps.Copy(d.Options, o)
	}
	return d
}

func embedder(url string, dimensions int, options with) Definition {
	d := define(url, Vector, with{"api": "openai_embeddings", "model": "m"}, options)
	d.Dimensions = dimensions
	return d
}

func chatter(url string, result Shape, options with) Definition {
	return define(url, result, with{"api": "openai_chat", "model": "m"}, options)
}

// client is a Caller with what it has delivered.
type client struct {
	*Caller
	t        *testing.T
	mutex    sync.Mutex
	outcomes map[string][]Outcome
}

func start(t *testing.T, d Definition) *client {
	t.Helper()
	c := &client{t: t, outcomes: map[string][]Outcome{}}
	var err error
	c.Caller, err = Start(d, func(outcomes []Outcome) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for _, o := range outcomes {
			c.outcomes[o.Key] = append(c.outcomes[o.Key], o)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// callOf has a text as its key and its only argument.
func callOf(text string) Call { return Call{Key: text, Args: encode([]string{text})} }

func (c *client) submit(texts ...string) {
	var calls []Call
	for _, text := range texts {
		calls = append(calls, callOf(text))
	}
	c.Submit(calls...)
}

func (c *client) delivered(key string) []Outcome {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.outcomes[key]
}

func (c *client) outcome(key string) Outcome {
	c.t.Helper()
	eventually(c.t, "the outcome of "+key, func() bool { return len(c.delivered(key)) > 0 })
	return c.delivered(key)[0]
}

func (c *client) expect(key, result string) {
	c.t.Helper()
	if o := c.outcome(key); o.Err != nil || string(o.Result) != result {
		c.t.Errorf("%q gave %s, %v; want %s", key, o.Result, o.Err, result)
	}
}

func (c *client) expectEchoes(texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		c.expect(text, string(encode(text)))
	}
}

func (c *client) expectFailure(key, message string) {
	c.t.Helper()
	if o := c.outcome(key); o.Result != nil || o.Err == nil || o.Err.Code != sqlerr.Code("38000") || !strings.Contains(o.Err.Message, message) {
		c.t.Errorf("%q gave %s, %v; want an error with %q", key, o.Result, o.Err, message)
	}
}

func (c *client) awaitError(text string) {
	c.t.Helper()
	eventually(c.t, "an error with "+text, func() bool { return strings.Contains(c.Status().LastError, text) })
}

func (c *client) awaitIdle() Status {
	c.t.Helper()
	eventually(c.t, "idleness", func() bool { s := c.Status(); return s.Queued+s.InFlight == 0 })
	return c.Status()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func canned(t *testing.T, body string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
