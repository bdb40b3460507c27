package streams

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// postToWebhook returns the status and the body, or the error. Headers are pairs of name and value.
func postToWebhook(url, body string, headers ...string) string {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // The status is what counts.
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(answer)))
}

// webhookServer is a Freshet that is posted to.
type webhookServer struct {
	Connection
	server Server
	url    string
}

func serveWebhooks(t *testing.T, dir string) webhookServer {
	server := Serve(t, dir)
	return webhookServer{server.Connect(t), server, Webhooks(t, &server.Stderr)}
}

// answers checks the start of the answer to a post.
func (s webhookServer) answers(want, source, body string, headers ...string) {
	s.T.Helper()
	if got := postToWebhook(s.url+source, body, headers...); !strings.HasPrefix(got, want) {
		s.T.Fatalf("%s to %s: got %s, want %s", body, source, got, want)
	}
}

func TestWebhookSourceStoresWhatItAcknowledges(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serveWebhooks(t, dir)
	s.Query("CREATE SOURCE events (id int NOT NULL, note text DEFAULT 'none') FROM WEBHOOK INCLUDE received_at, headers WITH (body_limit = '1kB')")
	s.answers(`200 {"rows":1,"rejected":0}`, "events", "{\n  \"id\": 1\n}", "Idempotency-Key", "a", "X-Event", "push", "Cookie", "private")
	s.answers(`200 {"rows":2,"rejected":1,"reason":"line 2:`, "public.events", "{\"id\": 2, \"note\": \"é\"}\n{\"id\": \"x\"}\n{\"id\": 3}")
	s.answers(`200 {"rows":0,"rejected":1`, "events", `[{"id": 4}, {"id": 5`)
	s.answers(`413 {"code":"54000"`, "events", strings.Repeat(`{"id": 6}`, 200))
	s.answers("415", "events", `{"id": 6}`, "Content-Encoding", "br")
	s.answers(`404 {"code":"42P01"`, "absent", "{}")
	s.server.Kill()

	s = serveWebhooks(t, dir)
	s.answers(`200 {"rows":1,"rejected":0,"duplicate":true}`, "events", "{\n  \"id\": 1\n}", "Idempotency-Key", "a")
	s.answers("422", "events", `{"id": 7}`, "Idempotency-Key", "a")
	s.Expect("SELECT id, note, headers->>'x-event', headers ? 'cookie', now() - received_at BETWEEN '-1 second' AND '5 minutes' FROM events ORDER BY 1",
		"1|none|push|f|t", "2|é||f|t", "3|none||f|t")
	s.Expect("SELECT location, record FROM freshet.source_errors ORDER BY 1", `request 2:2|{"id": "x"}`, `request 3:1|[{"id": 4}, {"id": 5`)
	s.Query("ALTER SOURCE events RESYNC")
	s.Expect("SELECT (SELECT count(*) FROM freshet.source_errors), count(*) FROM events", "0|3")

	s.Query("ALTER SOURCE events SET (on_error = 'hold')")
	s.answers("422", "events", `[{"id": 8}, {"id": null}]`)
	s.Query("ALTER SOURCE events SET (on_error = 'stop')")
	s.answers("422", "events", `[{"id": 8}, {"id": null}]`)
	s.answers("503", "events", `{"id": 8}`)
	s.Query("ALTER SOURCE events PAUSE")
	s.answers("503", "events", `{"id": 8}`)
	s.Query("ALTER SOURCE events RESUME")
	s.answers("200", "events", `{"id": 9}`)
	s.Query("SYNC")
	s.Expect("SELECT id FROM events WHERE id > 3", "9")
}

func TestWebhookSourceReadsEachFormatAndEnvelope(t *testing.T) {
	t.Parallel()
	s := serveWebhooks(t, t.TempDir())
	for i, test := range []struct {
		definition string
		bodies     []string
		rows       string
		rejected   int
	}{
		{"FROM WEBHOOK", []string{"{\n\"a\": 1}", `[2, {"b": 3}]`, "4\n5\nx", ""}, `2 4 5 {"a": 1} {"b": 3}`, 1},
		{"(k int, v text) FROM WEBHOOK FORMAT CSV", []string{"v,k\na,1\nb,2", "k,v\n1,a\n"}, "1|a 1|a 2|b", 0},
		{"FROM WEBHOOK FORMAT TEXT", []string{"a\nb"}, "a b", 0},
		{"FROM WEBHOOK FORMAT BYTES", []string{"\x00\xff"}, `\x00ff`, 0},
		{"(k int PRIMARY KEY, v int) FROM WEBHOOK", []string{`[{"k":1,"v":1},{"k":2,"v":1},{"k":1,"v":2}]`, `[{"k":2,"v":3},{"v":4}]`}, "1|2 2|3", 1},
		{"(k int PRIMARY KEY, v int) FROM WEBHOOK ENVELOPE APPEND", []string{`[{"k":1,"v":1},{"k":1,"v":2}]`, `{"k":1,"v":3}`}, "1|1", 2},
		{"(k int) FROM WEBHOOK", []string{`{"_time":1,"_diff":-1,"k":1}`}, "", 1},
		{"(k int) FROM WEBHOOK ENVELOPE DIFF", []string{`{"_diff":3,"k":1}`, `[{"_diff":-1,"k":1},{"_diff":-1,"k":2},{"_diff":9000000000,"k":3}]`}, "1 1", 2},
		{"(k int PRIMARY KEY, v int) FROM WEBHOOK ENVELOPE DEBEZIUM",
			[]string{`{"op":"c","after":{"k":1,"v":1}}`, `{"op":"c","after":{"k":2,"v":1}}`, `{"op":"u","after":{"k":1,"v":2}}`, `{"op":"d","before":{"k":2}}`}, "1|2", 0},
	} {
		name := fmt.Sprint("s", i)
		s.Query("CREATE SOURCE " + name + " " + test.definition)
		for _, body := range test.bodies {
			s.answers("200", name, body)
		}
		Equal(t, test.definition, strings.ReplaceAll(s.Query("SELECT * FROM "+name+" AS s ORDER BY s"), "\n", " "), test.rows)
		s.Expect("SELECT count(*) FROM freshet.source_errors WHERE source = '"+name+"'", fmt.Sprint(test.rejected))
	}
	for definition, want := range map[string]string{
		"FROM WEBHOOK 'x'": "has no address", "FROM WEBHOOK FORMAT CSV": "Declare the columns", "FROM WEBHOOK FORMAT PARQUET": "not supported",
		"FROM WEBHOOK WITH (tokn = 'x')": "unknown option", "FROM WEBHOOK WITH (token = '')": "invalid value", "FROM WEBHOOK INCLUDE path": "no metadata",
		"(k int) FROM WEBHOOK ENVELOPE UPSERT": "needs a PRIMARY KEY", "(k int) FROM WEBHOOK ENVELOPE DIFF INCLUDE headers": "needs a PRIMARY KEY",
	} {
		Contains(t, s.server.Psql(t, "CREATE SOURCE bad "+definition).Stderr.String(), want)
	}
}

func TestWebhookSourceKeepsAllOfABodyWithoutItsHeader(t *testing.T) {
	t.Parallel()
	s := serveWebhooks(t, t.TempDir())
	s.Query("CREATE SOURCE s (id int, v text) FROM WEBHOOK FORMAT CSV")
	s.answers(`200 {"rows":0,"rejected":1`, "s", "1,a\n2,b\n3,c\n")
	s.answers(`200 {"rows":0,"rejected":1`, "s", "id,v\r\nx,d\r\n")
	s.Expect(`SELECT replace(record, E'\n', ';') FROM freshet.source_errors ORDER BY location`, "1,a;2,b;3,c", "x,d")
}

func TestWebhookSourceTellsOfLateRows(t *testing.T) {
	t.Parallel()
	s := serveWebhooks(t, t.TempDir())
	s.Query("CREATE SOURCE s (day date) FROM WEBHOOK FORMAT CSV WITH (lateness = '1 day', time_column = 'day')")
	s.answers(`200 {"rows":2,"rejected":0`, "s", "day\n2020-01-09\n2020-01-01\n")
	s.answers(`200 {"rows":1,"rejected":1,"reason":"the row is late`, "s", "day\n2020-01-08\n2020-01-07\n")
	s.Expect("SELECT location, record FROM freshet.source_errors", `at or before request 2|{"day":"2020-01-07"}`)
}

func TestWebhookSourceChecksItsSenders(t *testing.T) {
	t.Parallel()
	s := serveWebhooks(t, t.TempDir())
	s.Query("CREATE SECRET key AS 'hush'; CREATE SOURCE open FROM WEBHOOK; CREATE SOURCE guarded FROM WEBHOOK WITH (token = SECRET key)")
	s.Query("CREATE SOURCE signed FROM WEBHOOK WITH (hmac_secret = 'hush', idempotency_header = 'X-Delivery')")
	s.answers("403", "open", "1", "Origin", "http://127.0.0.1:1", "Content-Type", "text/plain")
	s.answers("403", "open", "1", "X-Forwarded-For", "127.0.0.1")
	s.answers("401", "guarded", "1")
	s.answers("401", "guarded", "1", "Authorization", "Bearer hus")
	s.answers("200", "guarded", "2", "Authorization", "Bearer hush", "Origin", "http://127.0.0.1:1")
	Contains(t, postToWebhook(strings.Replace(s.url, "://", "://any:hush@", 1)+"guarded", "3"), "200")
	s.Query("ALTER SECRET key AS 'new'")
	if !Eventually(func() bool {
		return strings.HasPrefix(postToWebhook(s.url+"guarded", "", "Authorization", "Bearer hush"), "401")
	}) {
		t.Error("the old token still works")
	}

	mac := hmac.New(sha256.New, []byte("hush"))
	mac.Write([]byte("4"))
	signed := []string{"X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-Delivery", "one"}
	s.answers("401", "signed", "1")
	s.answers("401", "signed", "1", signed...)
	s.answers("200", "signed", "4", signed...)
	s.answers("200", "signed", "4", signed...)
	for _, name := range []string{"X-Signature", "Webhook-Signature", "X-Shopify-Hmac-Sha256"} {
		s.answers("401", "signed", "1", name, signed[1])
		s.answers(`200 {"rows":1,"rejected":0,"duplicate":true}`, "signed", "4", name, signed[1], "X-Delivery", "one")
	}
	s.Expect("TABLE open UNION ALL TABLE guarded UNION ALL TABLE signed ORDER BY 1", "2", "3", "4")
}

func TestWebhookSourceUnderRun(t *testing.T) {
	t.Parallel()
	const script = "CREATE SOURCE s (n int) FROM WEBHOOK; CREATE SINK out FROM s INTO FILE 'out.csv' ENVELOPE INSERTS WITH (if_exists = 'append');"
	dir := Directory(t, "plain.sql", script, "follow.sql", script+"SUBSCRIBE s")
	for n, file := range []string{"plain.sql", "follow.sql"} {
		p := Freshet(t, dir, "run", file, "--mode", "streaming", "--http", "127.0.0.1:0")
		Contains(t, postToWebhook(Webhooks(t, &p.Stderr)+"s", fmt.Sprintf(`{"n": %d}`, n)), "200")
		p.Signal(os.Interrupt).Exits(0)
	}
	Freshet(t, dir, "run", "plain.sql").Exits(0)
	Equal(t, "the sink's file", Read(t, dir+"/out.csv"), "n\n0\n1\n")
}
