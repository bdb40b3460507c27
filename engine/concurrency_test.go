package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestConcurrentIncrementsLoseNoUpdate(t *testing.T) {
	const each = 150
	e := openEngine(t, Options{DataDir: t.TempDir(), Workers: 2})
	c := connect(t, e)
	c.run(`CREATE TABLE counters (id int PRIMARY KEY, name text, n int); INSERT INTO counters VALUES (1, 'a', 0);
		CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM counters`)
	// By key, by a scan, and by reading then writing in a transaction.
	statements := []string{
		"UPDATE counters SET n = n + 1 WHERE id = 1",
		"UPDATE counters SET n = n + 1 WHERE name = 'a'",
		"BEGIN; UPDATE counters SET n = n + 1 WHERE id = 1; COMMIT",
	}
	var writers sync.WaitGroup
	for i := range 2 * len(statements) {
		writer, sql := connect(t, e), statements[i/2]
		writers.Go(func() {
			for done := 0; done < each; {
				_, err := writer.try(t.Context(), sql)
				if err == nil {
					done++
				} else if !strings.HasPrefix(sql, "BEGIN") || sqlerr.From(err).Code != sqlerr.SerializationFailure {
					t.Errorf("%s: %v", sql, err)
					return
				}
			}
		})
	}
	writers.Wait()
	c.expect("SELECT n, sum FROM counters, total", fmt.Sprintf("%d|%[1]d", 2*len(statements)*each))
}

// holdSequencer blocks the sequencer until the returned function is called
// with the number of requests to wait for.
func holdSequencer(t *testing.T, e *Engine) (release func(waiting int)) {
	held, released := make(chan struct{}), make(chan struct{})
	go func() {
		_ = e.submit(t.Context(), func(*epoch) error {
			close(held)
			<-released
			return nil
		})
	}()
	receive(t, held)
	return func(waiting int) {
		defer close(released)
		for queued := 0; queued < waiting && t.Context().Err() == nil; {
			e.sequencer.mutex.Lock()
			queued = len(e.sequencer.waiting)
			e.sequencer.mutex.Unlock()
		}
	}
}

func TestWaitingWritesShareAnEpochAndFailAlone(t *testing.T) {
	e := openEngine(t, Options{Workers: 2})
	c := connect(t, e)
	c.run("CREATE TABLE t (id int PRIMARY KEY)")
	s := subscribe(t, e, "SUBSCRIBE t")
	release, results := holdSequencer(t, e), make(chan error)
	for _, values := range []string{"(1)", "(2), (3)", "(2), (3)", "(4)"} {
		writer := connect(t, e)
		go func() {
			_, err := writer.try(t.Context(), "INSERT INTO t VALUES "+values)
			results <- err
		}()
	}
	// Readers do not wait for the sequencer.
	c.expect("SELECT count(*) FROM t", "0")
	release(4)
	failures := 0
	for range 4 {
		if err := receive(t, results); err != nil {
			requireError(t, err, sqlerr.UniqueViolation, `"t_pkey"`)
			failures++
		}
	}
	if s.expect("1|1", "1|2", "1|3", "1|4"); failures != 1 {
		t.Fatalf("%d writes failed", failures)
	}
}

func series(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "%d\t%d\n", i, i%7)
	}
	return lines.String()
}

func TestWritesCommitWhileAClientIsInTheMiddleOfAScan(t *testing.T) {
	const count = 200_000
	e := openEngine(t, Options{DataDir: t.TempDir(), Workers: 2})
	reader, writer := connect(t, e), connect(t, e)
	writer.input = series(count)
	writer.run("CREATE TABLE t (id int PRIMARY KEY, n int); COPY t FROM STDIN")
	commits := 0
	reader.onRows = func() {
		writer.run(fmt.Sprintf("UPDATE t SET n = -1 WHERE id = %d", commits*1999))
		commits++
	}
	if rows := reader.run("SELECT n FROM t"); strings.Contains(rows, "-1") || len(reader.rows) != count || commits < 50 {
		t.Fatalf("the scan saw %d rows, or a later write, over %d commits", len(reader.rows), commits)
	}
	writer.expect("SELECT count(*) FROM t WHERE n = -1", fmt.Sprint(commits))
}

func TestReadersNeverSeeHalfOfAChange(t *testing.T) {
	e := openEngine(t, Options{Workers: 2, Testing: Testing{StepRows: 16}})
	writer, reader := connect(t, e), connect(t, e)
	writer.input = series(3000)
	writer.run(`CREATE TABLE t (id int PRIMARY KEY, n int); COPY t FROM STDIN;
		CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS c, sum(id) AS s FROM t`)
	ctx, stop := context.WithCancel(t.Context())
	var reading sync.WaitGroup
	reading.Go(func() {
		for ctx.Err() == nil {
			got, err := reader.try(t.Context(), "SELECT c, s - again.ids FROM totals, (SELECT sum(id) AS ids FROM t) again")
			if got != "3000|0" {
				t.Errorf("read %q, %v", got, err)
				return
			}
		}
	})
	for range 20 {
		writer.run("UPDATE t SET id = id + 1")
		writer.expectError("UPDATE t SET id = least(id + 1, 3000)", sqlerr.UniqueViolation, "duplicate key")
	}
	stop()
	reading.Wait()
	writer.expect("SELECT min(id), max(id) FROM t", "20|3019")
}

func TestAPanicFailsOnlyItsStatement(t *testing.T) {
	e := openEngine(t, Options{Workers: 2})
	c := connect(t, e)
	c.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
	c.onRows = func() { panic("in a statement") }
	c.expectError("SELECT * FROM t", sqlerr.InternalError, "in a statement")
	c.onRows = nil
	requireError(t, e.submit(t.Context(), func(*epoch) error { panic("in the sequencer") }), sqlerr.InternalError, "in the sequencer")
	c.expect("INSERT INTO t VALUES (2); SELECT * FROM t", "1 2")
}

func TestAnIdleTransactionFailsInsteadOfHoldingUndo(t *testing.T) {
	e := openEngine(t, Options{Workers: 1, Testing: Testing{UndoLimit: 10_000}})
	idle, writer := connect(t, e), connect(t, e)
	writer.input = series(2000)
	writer.run("CREATE TABLE t (id int PRIMARY KEY, n int); COPY t FROM STDIN")
	idle.expect("BEGIN; SELECT count(*) FROM t", "2000")
	writer.run("UPDATE t SET n = n + 1")
	idle.expectError("SELECT count(*) FROM t", sqlerr.SnapshotTooOld, "snapshot too old")
	idle.expect("ROLLBACK; SELECT min(n) FROM t", "1")
}

func TestPreparedStatementsFollowTheCatalog(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE TABLE t (id int, n int); CREATE INDEX by_n ON t (n); INSERT INTO t VALUES (1, 5)")
	statements, _ := Parse("SELECT id FROM t WHERE n = 5")
	prepared, err := c.Prepare(context.Background(), statements[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	c.run("DROP INDEX by_n")
	if _, err := c.Execute(t.Context(), prepared, nil, c); err != nil || len(c.rows) != 1 {
		t.Fatalf("got %v, %v", c.rows, err)
	}
	c.run("DROP TABLE t; CREATE TABLE t (id text, n int)")
	_, err = c.Execute(t.Context(), prepared, nil, c)
	requireError(t, err, sqlerr.FeatureNotSupported, "must not change result type")
}

func TestWaitingForTheSequencerCanBeGivenUp(t *testing.T) {
	e := openEngine(t, Options{})
	c := connect(t, e)
	c.run("CREATE TABLE t (n int)")
	s := subscribe(t, e, "SUBSCRIBE t WITH (progress)")
	release := holdSequencer(t, e)
	c.expectError("SET statement_timeout = 20; INSERT INTO t VALUES (1)", sqlerr.QueryCanceled, "statement timeout")
	for len(s.rows) > 0 {
		<-s.rows
	}
	s.expect("t||")
	release(0)
	c.expect("RESET ALL; INSERT INTO t VALUES (2); TABLE t", "2")
}

func TestAStatementThatExplodesFailsInsteadOfTheServer(t *testing.T) {
	c := connect(t, openEngine(t, Options{Workers: 2, Testing: Testing{MemoryLimit: collected() + 100<<20}}))
	c.input = series(20_000)
	c.run("CREATE TABLE t (id int, n int); CREATE TABLE u (n int); COPY t FROM STDIN")
	const pairs = "SELECT a.id AS x, b.id AS y FROM t a, t b"
	c.run("CREATE MATERIALIZED VIEW armed AS SELECT a.id AS x, b.id AS y FROM (t a JOIN u ON a.n > u.n), t b")
	for _, sql := range []string{pairs + " ORDER BY 1", "CREATE MATERIALIZED VIEW v AS " + pairs, "SUBSCRIBE (" + pairs + ")", "INSERT INTO u VALUES (0)"} {
		c.expectError(sql, sqlerr.OutOfMemory, "out of memory")
	}
	c.expect("INSERT INTO u VALUES (9); SELECT n, x FROM u LEFT JOIN armed ON true", "9|")
}
