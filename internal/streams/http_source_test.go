package streams

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// scriptedSite is an HTTP server whose handler a test can change.
type scriptedSite struct {
	*httptest.Server
	handler atomic.Pointer[http.HandlerFunc]
}

func newScriptedSite(t *testing.T, handler http.HandlerFunc) *scriptedSite {
	s := &scriptedSite{}
	s.set(handler)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load())(w, r) }))
	t.Cleanup(s.Close)
	return s
}

func (s *scriptedSite) set(handler http.HandlerFunc) { s.handler.Store(&handler) }

// respondWith takes headers as pairs of name and value.
func respondWith(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// respondRaw sends these very bytes, and closes the connection.
func respondRaw(response string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, response)
			conn.Close()
		}
	}
}

// respondUnsized sends the bodies in turn, with no length, as Python's http.server does unless it is told one.
func respondUnsized(bodies ...string) http.HandlerFunc {
	var requests atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		respondRaw("HTTP/1.0 200 OK\r\n\r\n"+bodies[int(requests.Add(1)-1)%len(bodies)])(w, r)
	}
}

func TestHTTPSourceTakesResponsesWithoutALength(t *testing.T) {
	t.Parallel()
	c := Serve(t, t.TempDir()).Connect(t)
	for name, bodies := range map[string][]string{
		"CSV":  {"id,v\n1,a\n2,b"},
		"JSON": {`{"id": 1, "at": 9}` + "\n" + `{"id": 2}`, `{"id": 1, "at": 10}` + "\n" + `{"id": 2}`},
	} {
		c.Query("CREATE SOURCE " + name + "_rows FROM HTTP '" + newScriptedSite(t, respondUnsized(bodies...)).URL + "' FORMAT " + name)
		c.Expect("SELECT id FROM "+name+"_rows ORDER BY 1", "1", "2")
	}
}

func TestHTTPSourceFollowsItsResponses(t *testing.T) {
	t.Parallel()
	const first = `{"data": {"items": [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]}}`
	site, dir := newScriptedSite(t, respondWith(200, first, "ETag", `"1"`)), t.TempDir()
	server := Serve(t, dir)
	c := server.Connect(t)
	c.Query("CREATE SOURCE s FROM HTTP '" + site.URL + "' WITH (records = 'data.items', poll_interval = '1 hour')")
	c.Expect("SELECT id + 1, name FROM s ORDER BY 1", "2|a", "3|b")
	server.Kill()

	site.set(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(map[bool]int{true: http.StatusNotModified, false: http.StatusTeapot}[r.Header.Get("If-None-Match") == `"1"`])
	})
	server = Serve(t, dir)
	c = server.Connect(t)
	c.Query("SYNC")
	Contains(t, server.Psql(t, "ALTER SOURCE s RESYNC").Stderr.String(), "418")

	const mixed = `{"data": {"items": [{"id": 2, "name": "b"}, {"id": "x"}, {"id": 3, "name": "c"}]}}`
	site.set(respondWith(200, mixed))
	c.Query("SYNC")
	c.Expect("SELECT id FROM s ORDER BY 1", "2", "3")
	c.Expect("SELECT status, rows_rejected FROM freshet.sources", "running|1")
	c.Query("ALTER SOURCE s SET (on_error = 'hold')")
	site.set(respondWith(200, strings.Replace(mixed, "3", "4", 1)))
	c.Query("SYNC")
	c.Expect("SELECT id FROM s ORDER BY 1", "2", "3")
	site.set(respondWith(200, `{"data": {"items": []}}`))
	c.Query("SYNC")
	c.Expect("SELECT (SELECT count(*) FROM s), count(*) FROM freshet.source_errors", "0|0")
	c.Query("DROP SOURCE s")

	site.set(respondWith(200, "k,v\n1,a\n1,twin\n2,b\n", "Content-Type", "text/csv; charset=utf-8"))
	c.Query("CREATE SOURCE keyed (k int PRIMARY KEY, v text) FROM HTTP '" + site.URL + "' WITH (poll_interval = '10ms')")
	c.Expect("SELECT *, (SELECT record FROM freshet.source_errors) FROM keyed ORDER BY 1", "1|a|1,twin", "2|b|1,twin")
	site.set(respondWith(200, "k,v\n1,a\n2,c\n"))
	if !Eventually(func() bool { return c.Query("SELECT v FROM keyed WHERE k = 2") == "c" }) {
		t.Fatal("it does not poll")
	}
	c.Expect("SELECT rows_read, rows_rejected FROM freshet.sources", "3|0")
}

func TestHTTPSourceRetractsNothingWhenAPollFails(t *testing.T) {
	t.Parallel()
	const whole, line = `[{"id": 1}, {"id": 2}]`, "{\"id\": 1}\n"
	site, server := newScriptedSite(t, respondWith(200, whole)), Serve(t, t.TempDir())
	c := server.Connect(t)
	c.Query("CREATE SOURCE s (id int) FROM HTTP '" + site.URL + "/private' WITH (poll_interval = '1 hour', timeout = '2s', body_limit = '1kB')")
	for _, test := range []struct {
		want    string
		handler http.HandlerFunc
	}{
		{"500", respondWith(500, "[]")}, {"204", respondWith(204, "")}, {"206", respondWith(206, line)}, {"304", respondWith(304, "")},
		{"empty", respondWith(200, "")}, {"not JSON", respondWith(200, "<html>\n</html>")}, {"cut short", respondWith(200, `[{"id": 1}, {"i`)},
		{"cut short", respondWith(200, line+`{"i`)}, {"not a valid JSON array", respondWith(200, "[\n"+line)},
		{"the response", respondWith(200, `{"error": "slow down"}`)}, {"longer than", respondWith(200, strings.Repeat(line, 200))},
		{"EOF", respondRaw("HTTP/1.1 200 OK\r\nContent-Length: 20\r\n\r\n" + line)},
		{"EOF", respondRaw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\na\r\n" + line + "\r\n")},
		{"allow_unsized", respondUnsized(line, line+line)}, {"allow_unsized", respondUnsized(line+line, line)},
		{"Timeout", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		{"302", respondWith(302, "", "Location", "/private")},
	} {
		site.set(respondRaw("HTTP/1.0 200 OK\r\n\r\n" + whole))
		c.Query("SYNC")
		site.set(test.handler)
		failure := server.Psql(t, "SYNC").Stderr.String()
		if Contains(t, failure, "stalled", test.want); strings.Contains(failure, "private") {
			t.Errorf("the path is in %s", failure)
		}
		c.Expect("SELECT sum(id), (SELECT rows_read FROM freshet.sources) FROM s", "3|2")
	}
}

func TestHTTPSourceMakesNoRowOfDefaultsFromAnErrorPage(t *testing.T) {
	t.Parallel()
	site, server := newScriptedSite(t, respondWith(200, `{"n": 0}`)), Serve(t, t.TempDir())
	c := server.Connect(t)
	c.Query("CREATE SOURCE s (n int DEFAULT 0, note text NOT NULL DEFAULT 'none') FROM HTTP '" + site.URL + "'")
	c.Expect("TABLE s", "0|none")
	site.set(respondWith(200, `{"n": 1}`))
	c.Query("SYNC")
	site.set(respondWith(200, `{"error": "slow down"}`))
	Contains(t, server.Psql(t, "SYNC").Stderr.String(), "stalled")
	c.Expect("TABLE s", "1|none")
}

func TestHTTPSourceKeepsItsSecretsFromOtherOrigins(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"seen": "(%s%s)", "referred": %v}`, r.Header.Get("X-Key"), r.Header.Get("Authorization"), strings.Contains(r.Referer(), "away"))
	}
	other := newScriptedSite(t, echo)
	site := newScriptedSite(t, func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/near": "/echo", "/away": other.URL}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		echo(w, r)
	})
	for path, want := range map[string]string{"/near": "(hushBearer hush),f\n", "/away": "(),f\n"} {
		dir := Directory(t, "job.sql", "CREATE SOURCE s FROM HTTP '"+site.URL+path+"' WITH (headers = 'X-Key: hush', token = 'hush'); TABLE s")
		Contains(t, Freshet(t, dir, "run", "job.sql", "--format", "csv").Exits(0).Stdout.String(), want)
	}
}
