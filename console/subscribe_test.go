package console

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestAnEpochIsOneEventAndItsIDResumes(t *testing.T) {
	f := serve(t, Options{})
	f.run(`CREATE SCHEMA s; CREATE TABLE s."T" (k int PRIMARY KEY, v json)`)
	first := f.subscribe("GET /v1/subscribe/s.T", "")
	first.expect(`columns {"columns":[{"name":"k","type":"integer"},{"name":"v","type":"json"}]}`)
	start := first.expect(`snapshot {"time":"…","changes":[]}`)
	f.run("INSERT INTO s.\"T\" VALUES (1, '[\n\n1]')")
	inserted := first.expect(`changes …"changes":[{"diff":1,"row":[1,[  1]]}]}`)
	first.Close()
	f.run(`UPDATE s."T" SET v = '2'`)

	// The header wins over the URL, as it must when a browser reconnects.
	second := f.subscribe("GET /v1/subscribe/s.T?after="+start, "", "Last-Event-ID", inserted)
	defer second.Close()
	second.expect("columns …")
	updated := second.expect(`changes …[{"diff":-1,"row":[1,[  1]]},{"diff":1,"row":[1,2]}]}`)
	if id := second.expect("progress …"); id < updated {
		t.Errorf("progress is at %q, after %s", id, updated)
	}

	sql := `SUBSCRIBE s."T" ENVELOPE UPSERT (KEY (k)) WITH (snapshot, progress = false) UP TO ` + updated
	third := f.subscribe("GET /v1/subscribe?format=text&after="+inserted+"&sql="+url.QueryEscape(sql), "")
	defer third.Close()
	third.expect("columns …")
	third.expect(`changes {"time":"` + updated + `","changes":[{"op":"upsert","row":["1","2"]}]}`)
	third.expect("end {}")
}

// Each connection is cut a little way into a later event, some of which are sent in parts.
func TestResumingAfterCutsLosesAndRepeatsNothing(t *testing.T) {
	f := serve(t, Options{})
	f.run("CREATE TABLE t (n int, pad text)")
	s := f.subscribe("GET /v1/subscribe/t", "")
	s.expect("columns …")
	last, total := s.expect("snapshot …"), 0
	s.Close()
	sizes := []int{1, 700, 3, 900, 2}
	for _, size := range sizes {
		f.run(fmt.Sprintf("INSERT INTO t SELECT n, repeat('x', 500) FROM generate_series(%d, %d) n", total+1, total+size))
		total += size
	}
	seen := map[float64]int{}
	for _, size := range sizes {
		s := f.subscribe("GET /v1/subscribe/t", "", "Last-Event-ID", last)
		s.expect("columns …")
		e := s.next()
		var body struct{ Changes []struct{ Row []any } }
		check(t, json.Unmarshal([]byte(e.data), &body))
		if last = e.id; len(body.Changes) != size {
			t.Fatalf("an epoch of %d rows came with %d", size, len(body.Changes))
		}
		for _, change := range body.Changes {
			seen[change.Row[0].(float64)]++
		}
		_, _ = io.CopyN(io.Discard, s.lines, 30)
		s.Close()
	}
	if len(seen) != total {
		t.Errorf("%d of %d rows came", len(seen), total)
	}
}

func TestAQueryStartsAfreshOrIsRefused(t *testing.T) {
	f := serve(t, Options{})
	f.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (5)")
	s := f.subscribe("POST /v1/subscribe", `{"sql": "SELECT 10 / n AS q FROM t WHERE n < $1", "parameters": [3]}`)
	defer s.Close()
	s.expect("columns …")
	if id := s.expect(`snapshot …[{"diff":1,"row":[10]}]}`); id != "" {
		t.Errorf("a query's snapshot has the id %s", id)
	}
	const tail = "SUBSCRIBE (TABLE t) WITH (snapshot = false)"
	changes := f.subscribe("POST /v1/subscribe", tail)
	defer changes.Close()
	changes.expect("columns …")
	f.expect("POST /v1/subscribe", tail, `400 {"code":"42809"…`, "Last-Event-ID", changes.expect("progress …"))
	f.run("INSERT INTO t VALUES (0)")
	s.expect(`failure {"code":"22012"…`)
}

func TestBadSubscriptionsAreRefusedWithAStatus(t *testing.T) {
	f := serve(t, Options{})
	f.run("CREATE TABLE t (n int)")
	for path, want := range map[string]string{
		"/nope": `404 {"code":"42P01"`, `/t"%3B`: `404 {"code":"42P01"`, "/t?after=1": `400 {"code":"55000"`, "/t?after=x": "400 …not a time", "/t?limit=1": "400 …unknown field",
		"/t?sql=x": "400 …both", "": "400 …no statement", "?sql=DELETE+FROM+t": "400 …only a query", "?sql=TABLE+t;": "400 …Encode",
		"?sql=TABLE+t%3BTABLE+t": "400 …only one", "?sql=SELECT+x": `400 …"position":8`, "/t?parameters=1": "400 …JSON array",
	} {
		f.expect("GET /v1/subscribe"+path, "", want+"…")
	}
}

func TestSubscribersAreToldOfATerminationAndAShutdown(t *testing.T) {
	f := serve(t, Options{})
	for _, end := range []func(){
		func() { f.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'SELECT 1'") },
		func() { check(t, f.server.Close()) },
	} {
		s := f.subscribe("POST /v1/subscribe", "SELECT 1")
		s.expect("columns …")
		s.expect("snapshot …")
		end()
		s.expect(`failure {"code":"57P01"…`)
		s.Close()
	}
}

func TestAFailureNeverEndsAnUnfinishedEpoch(t *testing.T) {
	for _, sent := range []bool{false, true} {
		w := httptest.NewRecorder()
		s := &eventStream{w: w, changes: 1}
		if s.beginEpoch(7); sent {
			check(t, s.Flush())
		}
		s.finish("failure", 1)
		if got := w.Body.String(); sent && strings.Contains(got, "\n\n") || !sent && got != "event: failure\ndata: 1\n\n" {
			t.Errorf("sent %v: got %q", sent, got)
		}
	}
}
