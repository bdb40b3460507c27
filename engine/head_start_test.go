package engine

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const headStartSchema = `CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent SELECT generate_series(0, 9);
	CREATE TABLE t (id int PRIMARY KEY, p int REFERENCES parent DEFERRABLE); INSERT INTO t SELECT i, i % 10 FROM generate_series(1, 1000) i;
	CREATE TABLE other (n int);
	CREATE MATERIALIZED VIEW totals AS SELECT count(*), sum(id) FROM t JOIN parent USING (id) UNION ALL SELECT count(*), sum(id) FROM t`

func copyLines(first, count, parent int) (lines string) {
	for id := first; id < first+count; id++ {
		lines += fmt.Sprintf("%d\t%d\n", id, parent)
	}
	return lines
}

// The upkeep of an idle engine takes a head start back, so a test that needs one may have to try again.
func (c *client) beginAhead(statements string) {
	c.t.Helper()
	for range 20 {
		if c.run("BEGIN; " + statements); c.engine.sequencer.headStart.Load() == c.transaction.headStart && c.transaction.headStart != nil {
			return
		}
		c.run("ROLLBACK")
	}
	c.t.Fatalf("%.60s has no head start", statements)
}

func TestAHeadStartEndsAsItsTransactionWouldWithout(t *testing.T) {
	deletion := "DELETE FROM t WHERE id = ANY ('{" + keyList(1, 2, 1000) + "}')"
	const state = "SELECT * FROM totals UNION ALL SELECT count(*), sum(id * p) FROM t UNION ALL SELECT count(*), sum(n) FROM other ORDER BY 1, 2"
	for name, script := range map[string]struct{ first, meanwhile, then string }{
		"alone":                 {first: "COPY t FROM STDIN; " + deletion, then: "COMMIT"},
		"a key that comes back": {first: deletion + "; INSERT INTO t SELECT i, 3 FROM generate_series(1, 999, 2) i; " + deletion, then: "COMMIT"},
		"among small writes":    {first: "INSERT INTO t VALUES (5001, 1); " + deletion, then: "INSERT INTO t VALUES (1, 1); UPDATE t SET p = 0 WHERE id < 9; COMMIT"},
		"read":                  {first: deletion + "; COPY t FROM STDIN", then: "INSERT INTO other SELECT sum FROM totals; COMMIT"},
		"overtaken":             {first: deletion + "; COPY t FROM STDIN", meanwhile: "INSERT INTO other VALUES (1)", then: "COMMIT"},
		"overtaken in its rows": {first: deletion, meanwhile: "UPDATE t SET p = 0 WHERE id = 3", then: "COPY t FROM STDIN; COMMIT"},
		"rolled back":           {first: deletion, then: "ROLLBACK"},
		"back to a savepoint":   {first: deletion + "; SAVEPOINT s; COPY t FROM STDIN", then: "ROLLBACK TO s; COMMIT"},
		"before a definition":   {first: deletion, then: "ALTER TABLE t ADD COLUMN later int; COMMIT"},
		"with a deferred key":   {first: deletion, then: "SET CONSTRAINTS ALL DEFERRED; INSERT INTO t VALUES (1, 77); INSERT INTO parent VALUES (77); COMMIT"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			disk := vfs.NewCrashableMem()
			options := Options{DataDir: "data", Workers: 2, Testing: Testing{FS: disk, CheckpointEvery: -1}}
			c := connect(t, openEngine(t, options))
			// In the twin, every bulk write is too large for a head start.
			twin, reader := connect(t, openEngine(t, Options{Testing: Testing{StepRows: 400}})), connect(t, c.engine)
			c.input, twin.input = copyLines(1001, 500, 4), copyLines(1001, 500, 4)
			c.run(headStartSchema)
			twin.run(headStartSchema)
			before := reader.run(state)

			c.beginAhead(script.first)
			twin.run("BEGIN; " + script.first)
			reader.expect(state, before)
			reader.run(script.meanwhile)
			connect(t, twin.engine).run(script.meanwhile)
			c.run(script.then)
			want := twin.run(script.then + "; " + state)
			reader.expect(state, want)
			options.Testing.FS = disk.CrashClone(vfs.CrashCloneCfg{})
			connect(t, openEngine(t, options)).expect(state, want)
			reader.expect("INSERT INTO other SELECT 1 WHERE false; CHECKPOINT; "+state, want)
		})
	}
}

func TestAWriteThatCannotGoAheadFailsAsAnyOther(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(headStartSchema)
	deletion := "DELETE FROM t WHERE id = ANY ('{" + keyList(1, 2, 1000) + "}')"
	for _, failure := range []struct {
		input, message string
		code           sqlerr.Code
	}{
		{copyLines(1000, 500, 4), "duplicate key", sqlerr.UniqueViolation},
		{copyLines(1001, 500, 77), "violates foreign key", sqlerr.ForeignKeyViolation},
	} {
		c.input = failure.input
		c.beginAhead(deletion + "; SAVEPOINT s")
		c.expectError("COPY t FROM STDIN", failure.code, failure.message)
		c.expect("ROLLBACK TO s; SELECT count(*) FROM t", "500")
		c.expect("ROLLBACK; SELECT count(*) FROM t", "1000")
	}
	c.run("BEGIN")
	if tag := c.tag(deletion); tag != "DELETE 500" {
		t.Fatalf("got %s", tag)
	}
	connect(t, c.engine).run("DELETE FROM t WHERE id = 1")
	c.expectError("COMMIT", sqlerr.SerializationFailure, "could not serialize")
}

func TestAnEngineClosesWithoutAHeadStart(t *testing.T) {
	options := Options{DataDir: "data", Testing: Testing{FS: vfs.NewMem()}}
	c := connect(t, openEngine(t, options))
	c.run(headStartSchema + "; INSERT INTO other VALUES (1)")
	c.beginAhead("INSERT INTO t SELECT i, 3 FROM generate_series(2001, 3000) i")
	if err := c.engine.Close(); err != nil {
		t.Fatal(err)
	}
	connect(t, openEngine(t, options)).expect("SELECT count(*) FROM t", "1000")
}

func TestAHeadStartIsSteppedOnce(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(headStartSchema)
	for first := 2001; first < 20000; first += 500 {
		c.input = copyLines(first, 500, 4)
		c.beginAhead("COPY t FROM STDIN")
		h := c.transaction.headStart
		var stepped int64
		c.engine.sequencer.ifIdle(func() { stepped = c.engine.checkpoints.tail.rows })
		unforked := len(c.transaction.unforked)
		c.run("COMMIT")
		once := false
		c.engine.sequencer.ifIdle(func() { once = c.engine.checkpoints.tail.rows == stepped })
		if once && unforked == 1 && h.rows == 500 {
			return
		}
	}
	t.Fatal("every commit has stepped its rows again")
}
