package console

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/engine"
)

type fixture struct {
	*testing.T
	server *Server
	engine *engine.Engine
	url    string
	client *http.Client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// starting returns a server that has not been given its engine.
func starting(t *testing.T, options Options) *fixture {
	t.Parallel()
	e, err := engine.Open(engine.Options{})
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	options.Logger = slog.New(slog.DiscardHandler)
	transport := &http.Transport{ForceAttemptHTTP2: true}
	f := &fixture{t, NewServer(options), e, "http://" + listener.Addr().String(), &http.Client{Transport: transport, Timeout: time.Minute}}
	if options.Certificate != nil {
		f.url, transport.TLSClientConfig = "https://"+listener.Addr().String(), &tls.Config{RootCAs: trusting(options.Certificate)}
	}
	served := make(chan error)
	go func() { served <- f.server.Serve(listener) }()
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		if f.server.Close() != nil || <-served != nil || e.Close() != nil {
			t.Error("it did not close cleanly")
		}
	})
	return f
}

func serve(t *testing.T, options Options) *fixture {
	f := starting(t, options)
	f.server.Attach(f.engine)
	return f
}

// request takes a route such as "GET /", and headers as pairs. The header "user" is name:password.
func (f *fixture) request(ctx context.Context, route, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(ctx, method, f.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; name {
		case "Host":
			r.Host = value
		case "user":
			user, password, _ := strings.Cut(value, ":")
			r.SetBasicAuth(user, password)
		default:
			r.Header.Set(name, value)
		}
	}
	return f.client.Do(r)
}

// answer returns the status and the body.
func (f *fixture) answer(route, body string, headers ...string) string {
	f.Helper()
	response, err := f.request(f.Context(), route, body, headers...)
	check(f.T, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(f.T, err)
	return response.Status[:4] + strings.TrimSpace(string(content))
}

// matches compares all of got with a pattern in which … stands for anything.
func matches(got, want string) bool {
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
}

func (f *fixture) expect(route, body, want string, headers ...string) {
	f.Helper()
	if got := f.answer(route, body, headers...); !matches(got, want) {
		f.Errorf("%s %.200s %q:\n got %.2000s\nwant %s", route, body, headers, got, want)
	}
}

func (f *fixture) sql(body, want string, headers ...string) {
	f.Helper()
	f.expect("POST /v1/sql", body, want, headers...)
}

func (f *fixture) run(sql string) {
	f.Helper()
	f.sql(sql, "200 …")
}

func (f *fixture) await(sql, want string) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !matches(f.answer("POST /v1/sql", sql), want); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("%s never gave %s", sql, want)
		}
	}
}

type event struct{ name, data, id string }

type subscriber struct {
	*testing.T
	io.Closer
	lines *bufio.Reader
}

func (f *fixture) subscribe(route, body string, headers ...string) subscriber {
	f.Helper()
	response, err := f.request(f.Context(), route, body, headers...)
	check(f.T, err)
	if response.Header.Get("Content-Type") != "text/event-stream" {
		content, _ := io.ReadAll(response.Body)
		f.Fatalf("%s: %s %s", route, response.Status, content)
	}
	return subscriber{f.T, response.Body, bufio.NewReader(response.Body)}
}

// next returns the next whole event, or none at the end of the stream.
func (s subscriber) next() (e event) {
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return event{}
		}
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "":
			return e
		case "event":
			e.name = value
		case "data":
			e.data = value
		case "id":
			e.id = value
		default:
			s.Fatalf("a stream has the line %.100q", line)
		}
	}
}

// expect passes over progress, and returns the event's id.
func (s subscriber) expect(want string) string {
	s.Helper()
	e := s.next()
	for e.name == "progress" && !strings.HasPrefix(want, "progress") {
		e = s.next()
	}
	if got := e.name + " " + e.data; !matches(got, want) {
		s.Fatalf("\n got %.2000s\nwant %s", got, want)
	}
	return e.id
}
