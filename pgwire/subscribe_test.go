package pgwire

import (
	"errors"
	"fmt"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
)

// caller sends messages on one connection, and checks the answers without their descriptions and times.
type caller struct {
	t *testing.T
	*pgx.Conn
}

var incidental = regexp.MustCompile(`RowDescription[^,]*, |"\d{16}" `)

func (c caller) send(sent messages, want string) {
	c.t.Helper()
	if got := incidental.ReplaceAllString(exchange(c.t, c.PgConn().Frontend(), sent), ""); got != want {
		c.t.Fatalf("%+v:\n got %.500s\nwant %s", sent[0], got, want)
	}
}

func (c caller) expect(sql, want string) {
	c.t.Helper()
	c.send(query(sql), want)
}

func (c caller) run(sql string) {
	c.t.Helper()
	_, err := c.Exec(c.t.Context(), sql)
	must(c.t, err)
}

func callers(t *testing.T, varied engine.Testing) (reader, writer caller) {
	url, _ := serveWith(t, varied)
	return caller{t, connect(t, url)}, caller{t, connect(t, url)}
}

func TestFetchTakesWhatASubscriptionHasReady(t *testing.T) {
	reader, writer := callers(t, engine.Testing{})
	writer.run("CREATE TABLE t (n int); CREATE TABLE other (n int); INSERT INTO t VALUES (1), (2), (3)")
	reader.expect("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE t", "BEGIN, DECLARE CURSOR, T")
	writer.run("DELETE FROM t WHERE n = 1")
	reader.expect("FETCH 2 c", `["1" "1"], ["1" "2"], FETCH 2, T`)
	writer.run("INSERT INTO other VALUES (1)")
	reader.expect("FETCH ALL FROM c", `["1" "3"], ["-1" "1"], FETCH 2, T`)
	reader.expect("FETCH ALL c WITH (timeout = '0s'); FETCH c WITH (timeout = '10ms')", "FETCH 0, FETCH 0, T")

	insertSoon := func(values ...int) (done chan error) {
		done = make(chan error, 1)
		go func() {
			var failed error
			for _, n := range values {
				time.Sleep(20 * time.Millisecond)
				_, err := writer.Exec(t.Context(), "INSERT INTO t VALUES ($1)", n)
				failed = errors.Join(failed, err)
			}
			done <- failed
		}()
		return done
	}
	done := insertSoon(4)
	reader.expect("FETCH 100 c", `["1" "4"], FETCH 1, T`)
	must(t, <-done)
	done = insertSoon(5, 6)
	reader.expect("FETCH 2 c WITH (timeout = '1 hour')", `["1" "5"], ["1" "6"], FETCH 2, T`)
	must(t, <-done)
	reader.expect("SET LOCAL statement_timeout = 200; FETCH c", "SET, 57014, E")
	reader.expect("ROLLBACK", "ROLLBACK, I")
	writer.expect("SELECT count(*) FROM freshet.subscriptions", `["0"], SELECT 1, I`)

	reader.expect("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE (SELECT max(n) FROM t) WITH (snapshot = false)", "DECLARE CURSOR, I")
	reader.expect("FETCH c WITH (wait = 1)", "22023, I")
	reader.expect("DELETE FROM t WHERE n = 6", "DELETE 1, I")
	reader.expect("FETCH ALL c", `["-1" "6"], ["1" "5"], FETCH 2, I`)
	writer.run("DROP TABLE t")
	reader.expect("FETCH ALL c", "42P01, I")
	reader.expect("FETCH ALL c", "55000, I")
}

func TestARowLimitSuspendsASubscription(t *testing.T) {
	reader, writer := callers(t, engine.Testing{})
	writer.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2), (3)")
	reader.run("BEGIN")
	two, sync := &pgproto3.Execute{MaxRows: 2}, &pgproto3.Sync{}
	reader.send(messages{&pgproto3.Parse{Query: "SUBSCRIBE t"}, &pgproto3.Bind{}, two, sync}, `ParseComplete, BindComplete, ["1" "1"], ["1" "2"], PortalSuspended, T`)
	reader.send(messages{two, sync}, `["1" "3"], PortalSuspended, T`)
	writer.run("UPDATE t SET n = 4 WHERE n = 3")
	reader.send(messages{two, sync}, `["-1" "3"], ["1" "4"], PortalSuspended, T`)
	reader.run("COMMIT")
	writer.expect("SELECT count(*) FROM freshet.subscriptions", `["0"], SELECT 1, I`)
}

func TestUpsertSendsTheLatestRowOfEachKey(t *testing.T) {
	reader, writer := callers(t, engine.Testing{})
	const subscribe = "SUBSCRIBE t ENVELOPE UPSERT (KEY (k))"
	now := func() (at int64) {
		reader.run("FETCH ALL clock WITH (timeout = '0s')")
		must(t, writer.QueryRow(t.Context(), "SELECT max(delivered_time) FROM freshet.subscriptions").Scan(&at))
		return at
	}
	writer.run("CREATE TABLE t (v text, k numeric); INSERT INTO t VALUES ('a', 1), ('b', 2), ('c', NULL)")
	reader.run("DECLARE clock CURSOR WITH HOLD FOR SUBSCRIBE t; DECLARE c CURSOR WITH HOLD FOR " + subscribe)
	reader.expect("FETCH ALL c", `["upsert" "a" "1"], ["upsert" "b" "2"], ["upsert" "c" ""], FETCH 3, I`)
	start := now()
	writer.run("UPDATE t SET v = 'new', k = 1.0 WHERE k = 1; UPDATE t SET k = 3 WHERE k = 2")
	const changes = `["delete" "" "2"], ["upsert" "b" "3"], ["upsert" "new" "1.0"]`
	reader.expect("FETCH ALL c", changes+", FETCH 3, I")
	unique := now()

	writer.run("INSERT INTO t VALUES ('twin', 3)")
	_, err := reader.Exec(t.Context(), "FETCH ALL c")
	if failure := requireCode(t, err, "23505"); failure.Message != "two rows have the key (k)=(3)" {
		t.Errorf("got %q", failure.Message)
	}
	reader.expect(subscribe+" WITH (snapshot = false)", "23505, I")
	doubled := now()
	reader.expect(fmt.Sprint(subscribe, " AFTER ", start, " UP TO ", unique), changes+", SUBSCRIBE 3, I")
	reader.expect(fmt.Sprint(subscribe, " AFTER ", start), changes+", 23505, I")
	writer.run("DELETE FROM t WHERE v = 'twin'")
	mended := now()
	reader.expect(fmt.Sprint(subscribe, " AFTER ", doubled), "23505, I")
	writer.run("DELETE FROM t WHERE v = 'b'")
	reader.expect(fmt.Sprint(subscribe, " AFTER ", mended, " UP TO ", now()), `["delete" "" "3"], SUBSCRIBE 1, I`)
}

func TestUpsertCountsTheKeysOfChangesBeforeAFutureStart(t *testing.T) {
	var clock atomic.Int64
	clock.Store(1_700_000_000_000_000)
	reader, writer := callers(t, engine.Testing{Now: clock.Load})
	writer.run("CREATE TABLE t (k int)")
	reader.run("DECLARE c CURSOR WITH HOLD FOR SUBSCRIBE t ENVELOPE UPSERT (KEY (k)) AFTER 1700000001000000")
	writer.run("INSERT INTO t VALUES (1), (2)")
	clock.Add(2_000_000)
	writer.run("DELETE FROM t WHERE k = 1")
	reader.expect("FETCH ALL c", `["delete" "1"], FETCH 1, I`)
	writer.run("INSERT INTO t VALUES (2)")
	reader.expect("FETCH ALL c", "23505, I")
}

func TestSubscriptionsAreListedWithTheirLag(t *testing.T) {
	reader, writer := callers(t, engine.Testing{})
	const list = "SELECT id, user_name, relation, delivered_time IS NULL, lag > '0' FROM freshet.subscriptions ORDER BY id"
	writer.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE VIEW v AS TABLE t")
	reader.run("BEGIN; DECLARE a CURSOR FOR SUBSCRIBE v; DECLARE b CURSOR FOR SUBSCRIBE (TABLE t); FETCH ALL b")
	writer.expect(list, `["1" "freshet" "v" "t" "t"], ["2" "freshet" "" "f" "f"], SELECT 2, I`)
	writer.run("INSERT INTO t VALUES (2)")
	reader.run("FETCH ALL a")
	writer.expect(list, `["1" "freshet" "v" "f" "f"], ["2" "freshet" "" "f" "t"], SELECT 2, I`)
}

func TestASubscriberThatStallsIsToldThatItFellBehind(t *testing.T) {
	// Each row is 1 MB on the wire, so that a few dozen fill the sockets' buffers.
	const wide = "SELECT n, repeat('x', 1000000) FROM t"
	for name, c := range map[string]struct {
		rows          int
		start, resume string
	}{
		"between changes":       {0, "SUBSCRIBE v", ""},
		"during its snapshot":   {40, "SUBSCRIBE v", ""},
		"as a cursor":           {1, "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE v; FETCH c", "FETCH ALL c"},
		"before its first rows": {1, "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE v", "FETCH ALL c"},
	} {
		t.Run(name, func(t *testing.T) {
			slow, writer := callers(t, engine.Testing{ChangeLogLimit: 4 << 20, UndoLimit: 4 << 20})
			writer.run(fmt.Sprintf("CREATE TABLE t AS SELECT generate_series(1, %d) AS n; CREATE MATERIALIZED VIEW v AS %s", c.rows, wide))
			frontend := slow.PgConn().Frontend()
			if c.resume != "" {
				slow.run(c.start)
			} else {
				frontend.Send(query(c.start)[0])
				must(t, frontend.Flush())
				_, err := frontend.Receive()
				must(t, err)
			}
			for range 30 {
				writer.run("INSERT INTO t VALUES (0)")
				writer.run("DELETE FROM t WHERE n = 0")
			}
			if c.resume != "" {
				frontend.Send(query(c.resume)[0])
				must(t, frontend.Flush())
			}
			for {
				message, err := frontend.Receive()
				if _, done := message.(*pgproto3.ReadyForQuery); err != nil || done {
					t.Fatalf("it was never told: %v", err)
				}
				if failure, ok := message.(*pgproto3.ErrorResponse); ok {
					if failure.Code != "72000" || failure.Hint == "" {
						t.Fatalf("got %+v", failure)
					}
					return
				}
			}
		})
	}
}
