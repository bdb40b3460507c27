package streams

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// deliveryLog is a receiver that keeps every request.
type deliveryLog struct {
	*scriptedSite
	mutex       sync.Mutex
	ids, bodies []string
	times       []time.Time
	// answers are for the next requests. The last stays.
	answers []http.HandlerFunc
}

func newDeliveryLog(t *testing.T) *deliveryLog {
	l := &deliveryLog{answers: []http.HandlerFunc{respondWith(204, "")}}
	l.scriptedSite = newScriptedSite(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.ids, l.bodies, l.times = append(l.ids, r.Header.Get("Webhook-Id")), append(l.bodies, string(body)), append(l.times, time.Now())
		if l.answers[0](w, r); len(l.answers) > 1 {
			l.answers = l.answers[1:]
		}
	})
	return l
}

func (l *deliveryLog) answer(answers ...http.HandlerFunc) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.answers = answers
}

var deliveredTime = regexp.MustCompile(`"_time":\d{16},|\n`)

// take returns the bodies since its last call, without times and line ends. With distinct, it drops those of an id that it has seen.
func (l *deliveryLog) take(distinct bool) string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var bodies []string
	seen := map[string]bool{}
	for i, id := range l.ids {
		if !seen[id] {
			bodies, seen[id] = append(bodies, deliveredTime.ReplaceAllString(l.bodies[i], "")), distinct
		}
	}
	l.ids, l.bodies, l.times = nil, nil, nil
	return strings.Join(bodies, " ")
}

func TestWebhookSinkPostsEachEnvelope(t *testing.T) {
	t.Parallel()
	log, server := newDeliveryLog(t), Serve(t, t.TempDir())
	c := server.Connect(t)
	for rest, want := range map[string]string{
		"": `[{"_diff":1,"k":1,"v":"a"},{"_diff":1,"k":2,"v":null}] [{"_diff":-1,"k":1,"v":"a"},{"_diff":-1,"k":2,"v":null},{"_diff":1,"k":1,"v":"b"}]`,
		"ENVELOPE UPSERT (KEY (k)) WITH (snapshot = false, body = 'lines')": `{"_op":"delete","k":2}{"_op":"upsert","k":1,"v":"b"}`,
		"ENVELOPE INSERTS WITH (body = 'object')":                           `{"k":1,"v":"a"} {"k":2,"v":null} {"k":1,"v":"b"}`,
	} {
		c.Query("CREATE TABLE t (k int, v text); INSERT INTO t VALUES (2, NULL), (1, 'a')")
		c.Query("CREATE SINK s FROM t INTO WEBHOOK '" + log.URL + "' " + rest)
		c.Query("SYNC")
		c.Query("DELETE FROM t; INSERT INTO t VALUES (1, 'b')")
		c.Query("SYNC")
		Equal(t, rest, log.take(false), want)
		c.Query("DROP TABLE t CASCADE")
	}
	for rest, want := range map[string]string{
		"'ftp://127.0.0.1'": "not a valid URL", "URL FORMAT CSV": "Use JSON", "URL ENVELOPE SNAPSHOT": "not supported", "URL WITH (if_exists = 'append')": "unknown option",
		"URL WITH (headers = 'nonsense')": "option headers", "URL WITH (batch_rows = 0)": "batch_rows", "URL WITH (hmac_secret = 'whsec_!')": "base64",
	} {
		Contains(t, server.Psql(t, "CREATE SINK s FROM (SELECT 1 AS k) INTO WEBHOOK "+strings.Replace(rest, "URL", "'"+log.URL+"'", 1)).Stderr.String(), want)
	}
}

func TestWebhookSinkRetriesUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	log, other, dir := newDeliveryLog(t), newDeliveryLog(t), t.TempDir()
	server, accept := Serve(t, dir), respondWith(200, "")
	c := server.Connect(t)
	c.Query("CREATE TABLE t (k int); CREATE SINK s FROM t INTO WEBHOOK '" + log.URL + "/private' ENVELOPE INSERTS WITH (batch_rows = 2, token = 'hush')")
	log.answer(respondRaw(""), respondWith(429, "", "Retry-After", "1"), accept)
	c.Query("INSERT INTO t VALUES (1)")
	c.Query("SYNC")
	if len(log.times) != 3 || log.times[2].Sub(log.times[1]) < time.Second {
		t.Errorf("the attempts came at %v", log.times)
	}
	Equal(t, "after retries", log.take(true), `[{"k":1}]`)

	// While it is stalled, it goes on from the refused part.
	log.answer(accept, respondWith(400, "no /private for hush"))
	c.Query("INSERT INTO t VALUES (2), (3), (4)")
	failure := server.Psql(t, "SYNC").Stderr.String()
	if Contains(t, failure, "stalled", "400", "no … for …"); strings.Contains(failure, "hush") {
		t.Errorf("the token is in %s", failure)
	}
	log.answer(respondWith(307, "", "Location", other.URL))
	Contains(t, server.Psql(t, "SYNC").Stderr.String(), "redirects")
	Equal(t, "where it was redirected", other.take(false), "")
	log.answer(accept)
	c.Query("SYNC")
	if got := log.take(false); strings.Count(got, `[{"k":2},{"k":3}]`) != 1 || !strings.HasSuffix(got, `[{"k":4}]`) {
		t.Errorf("it sent %s", got)
	}

	// After a crash, a commit is cut up as it was, though more has come since.
	log.answer(respondWith(503, "", "Retry-After", "600"))
	c.Query("INSERT INTO t VALUES (5)")
	Contains(t, server.Psql(t, "SYNC; SYNC").Stderr.String(), "503")
	c.Query("INSERT INTO t VALUES (6)")
	server.Kill()
	log.answer(accept)
	Serve(t, dir).Connect(t).Query("SYNC")
	if len(log.ids) != 3 {
		t.Errorf("it sent %q", log.bodies)
	}
	Equal(t, "after a crash", log.take(true), `[{"k":5}] [{"k":6}]`)
}

func TestWebhookSinkFeedsAWebhookSource(t *testing.T) {
	t.Parallel()
	s := serveWebhooks(t, t.TempDir())
	s.Query("CREATE SECRET key AS 'whsec_aHVzaA=='; CREATE SOURCE mirror (k int, v text) FROM WEBHOOK ENVELOPE DIFF WITH (hmac_secret = 'hush')")
	s.Query("CREATE TABLE t (k int, v text); INSERT INTO t SELECT i % 3000, 'é' FROM generate_series(1, 5000) i")
	s.Query("CREATE SINK s FROM t INTO WEBHOOK '" + s.url + "mirror' WITH (hmac_secret = SECRET key)")
	s.Query("UPDATE t SET v = NULL WHERE k % 7 = 0")
	s.Query("SYNC")
	s.Expect("TABLE mirror ORDER BY 1", s.Query("TABLE t ORDER BY 1"))
}

func TestWebhookSinkSendsNothingFromAFailedRun(t *testing.T) {
	t.Parallel()
	log := newDeliveryLog(t)
	dir := Directory(t, "job.sql", "CREATE TABLE t (k int); CREATE SINK a FROM t INTO WEBHOOK '"+log.URL+"' ENVELOPE INSERTS;"+
		"CREATE SINK b FROM (SELECT 1 / k FROM t) INTO FILE 'out.csv'; INSERT INTO t VALUES (:k)")
	Freshet(t, dir, "run", "job.sql", "--set", "k=0").Exits(1)
	log.answer(respondWith(503, ""), respondWith(200, ""))
	Freshet(t, dir, "run", "job.sql", "--set", "k=1").Exits(0)
	Equal(t, "deliveries", log.take(true), `[{"k":1}]`)
}
