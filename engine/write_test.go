package engine

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const family = `CREATE TABLE parent (id serial PRIMARY KEY, n int);
	CREATE TABLE child (id serial PRIMARY KEY, parent int REFERENCES parent, code int UNIQUE);
	CREATE TABLE follower (parent int REFERENCES parent ON DELETE CASCADE);
	INSERT INTO parent (n) VALUES (0), (0)`

func TestConstraintsHoldBetweenTransactions(t *testing.T) {
	for name, test := range map[string]struct {
		// The transaction is open while the other statement commits.
		transaction, other string
		// code is that of COMMIT, or empty.
		code        sqlerr.Code
		check, want string
	}{
		"the parent goes first":         {"INSERT INTO child (parent) VALUES (1)", "DELETE FROM parent WHERE id = 1", sqlerr.ForeignKeyViolation, "TABLE child", ""},
		"the child comes first":         {"DELETE FROM parent WHERE id = 1", "INSERT INTO child (parent) VALUES (1)", sqlerr.ForeignKeyViolation, "SELECT id FROM parent", "1 2"},
		"a cascade takes a later child": {"DELETE FROM parent WHERE id = 1", "INSERT INTO follower VALUES (1), (2)", "", "TABLE follower", "2"},
		"the same unique key":           {"INSERT INTO child (code) VALUES (1)", "INSERT INTO child (code) VALUES (1)", sqlerr.UniqueViolation, "SELECT id FROM child", "2"},
		"other parents and children": {"INSERT INTO parent (n) VALUES (1) RETURNING id; INSERT INTO child (parent) VALUES (currval('parent_id_seq'))",
			"INSERT INTO parent (n) VALUES (2); INSERT INTO child (parent) VALUES (currval('parent_id_seq'))", "", "SELECT id, parent FROM child", "1|3 2|4"},
		"an upsert keeps its numbers": {"INSERT INTO child (code) VALUES (1) ON CONFLICT DO NOTHING RETURNING id",
			"INSERT INTO child (code) VALUES (2)", "", "SELECT id, code FROM child", "1|1 2|2"},
		"an upsert becomes an update": {"INSERT INTO parent VALUES (7, 1) ON CONFLICT (id) DO UPDATE SET n = parent.n + 1",
			"INSERT INTO parent VALUES (7, 10)", "", "SELECT n FROM parent WHERE id = 7", "11"},
		"returned rows stay the same": {"UPDATE parent SET n = n + 1 WHERE id = 1 RETURNING n", "UPDATE parent SET n = 5 WHERE id = 2", "", "SELECT n FROM parent", "1 5"},
		"returned rows would differ":  {"UPDATE parent SET n = n + 1 WHERE id = 1 RETURNING n", "UPDATE parent SET n = 5", sqlerr.SerializationFailure, "SELECT n FROM parent", "5 5"},
		"a new check":                 {"INSERT INTO parent (n) VALUES (9)", "ALTER TABLE parent ADD CHECK (n < 5)", sqlerr.SerializationFailure, "SELECT max(n) FROM parent", "0"},
		"a new column":                {"INSERT INTO parent (n) VALUES (9)", "ALTER TABLE parent ADD m int", sqlerr.SerializationFailure, "SELECT max(n) FROM parent", "0"},
		"a column of the parent":      {"INSERT INTO child (parent) VALUES (1)", "ALTER TABLE parent ADD m int", "", "SELECT parent FROM child", "1"},
		"truncation takes later rows": {"TRUNCATE child RESTART IDENTITY; INSERT INTO child (code) VALUES (5)", "INSERT INTO child (code) VALUES (1), (2), (3)",
			"", "INSERT INTO child (code) VALUES (6); SELECT id, code FROM child", "1|5 2|6"},
	} {
		t.Run(name, func(t *testing.T) {
			e := openEngine(t, Options{})
			c, other := connect(t, e), connect(t, e)
			c.run(family + "; BEGIN; " + test.transaction)
			if other.run(test.other); test.code == "" {
				c.run("COMMIT")
			} else {
				c.expectError("COMMIT", test.code, "")
			}
			c.expect(test.check, test.want)
		})
	}
}

func TestConcurrentWritersLeaveNoOrphanAndLoseNoUpsert(t *testing.T) {
	const writers, rounds = 6, 120
	e := openEngine(t, Options{Workers: 2})
	c := connect(t, e)
	c.run(family + `; CREATE TABLE tally (k int PRIMARY KEY, n int); CREATE MATERIALIZED VIEW orphans AS
		SELECT parent FROM (SELECT parent FROM child UNION ALL TABLE follower) AS f WHERE parent NOT IN (SELECT id FROM parent)`)
	statements := []string{
		"INSERT INTO parent VALUES (%d) ON CONFLICT DO NOTHING", "DELETE FROM parent WHERE id = %d", "INSERT INTO child (parent) VALUES (%d)",
		"DELETE FROM child WHERE parent = %d", "INSERT INTO follower VALUES (%d)", "BEGIN; INSERT INTO follower VALUES (%d); COMMIT",
		"BEGIN; DELETE FROM child WHERE parent = %[1]d; DELETE FROM parent WHERE id = %[1]d; COMMIT",
		"ALTER TABLE parent ADD IF NOT EXISTS extra int DEFAULT %d", "ALTER TABLE parent DROP IF EXISTS extra -- %d",
	}
	var group sync.WaitGroup
	for writer := range uint64(writers) {
		c, random := connect(t, e), rand.New(rand.NewPCG(writer, 1))
		group.Go(func() {
			for range rounds {
				sql := fmt.Sprintf(statements[random.IntN(len(statements))], random.IntN(3))
				if _, err := c.try(t.Context(), sql); err != nil && sqlerr.From(err).Code != sqlerr.ForeignKeyViolation && sqlerr.From(err).Code != sqlerr.SerializationFailure {
					t.Errorf("%s: %v", sql, err)
				}
				orphans, err := c.try(t.Context(), "ROLLBACK; INSERT INTO tally VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = tally.n + 1; TABLE orphans")
				if orphans != "" || err != nil {
					t.Errorf("after %s: orphans %q, %v", sql, orphans, err)
				}
			}
		})
	}
	group.Wait()
	c.expect("SELECT n FROM tally", fmt.Sprint(writers*rounds))
}

func TestConstraintsReadOnlyWhatAChangeTouches(t *testing.T) {
	var reads atomic.Int64
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt {
			reads.Add(1)
		}
		return nil
	}))
	options := Options{DataDir: "data", Testing: Testing{FS: disk, SmallBuffers: true}}
	c := connect(t, openEngine(t, options))
	c.run(family + `; INSERT INTO parent (n) SELECT generate_series(1, 3000);
		INSERT INTO child (parent, code) SELECT id, id FROM parent WHERE id > 10; INSERT INTO follower SELECT id FROM parent`)
	for _, sql := range []string{
		"INSERT INTO child (parent, code) VALUES (20, -1)", "UPDATE child SET parent = 30 WHERE id = 100", "DELETE FROM parent WHERE id = 5",
		"INSERT INTO child (code) VALUES (50), (-2) ON CONFLICT (code) DO UPDATE SET parent = 40", "BEGIN; DELETE FROM parent WHERE id = 6; COMMIT",
	} {
		c = c.restart(options)
		before := reads.Load()
		if c.run(sql); reads.Load() == before || reads.Load() > before+100 {
			t.Errorf("%s read %d times", sql, reads.Load()-before)
		}
	}
}

func TestCopyKeepsToConstraintsAndNumbersItsLinesInOrder(t *testing.T) {
	c := connect(t, openEngine(t, Options{Workers: 3, Testing: Testing{StepRows: 5000}}))
	c.run(`CREATE TABLE residues (n int PRIMARY KEY); INSERT INTO residues SELECT generate_series(0, 5);
		CREATE TABLE t (number serial, id int UNIQUE CONSTRAINT small CHECK (id < 150000), n int REFERENCES residues)`)
	c.input = series(200_000)
	c.expectError("COPY t (id, n) FROM STDIN", sqlerr.CheckViolation, "small")
	c.expectError("ALTER TABLE t DROP CONSTRAINT small; COPY t (id, n) FROM STDIN", sqlerr.ForeignKeyViolation, "t_n_fkey")
	c.run("INSERT INTO residues VALUES (6); COPY t (id, n) FROM STDIN")
	c.expect("SELECT count(*), count(DISTINCT number - id) FROM t", "200000|1")
}

func TestUniqueKeysMayTradePlacesAcrossSteps(t *testing.T) {
	c := connect(t, openEngine(t, Options{Testing: Testing{StepRows: 1}}))
	c.run(`CREATE TABLE t (n int UNIQUE); CREATE TABLE u (n int REFERENCES t (n) ON UPDATE CASCADE, was int); CREATE TABLE v (n int UNIQUE);
		INSERT INTO t SELECT generate_series(1, 5000); INSERT INTO u SELECT n, n FROM t; INSERT INTO v TABLE t;
		UPDATE t SET n = 5001 - n; UPDATE v SET n = 5001 - n`)
	c.expect("SELECT count(*), min(n + was), max(n + was) FROM u", "5000|5001|5001")
}
