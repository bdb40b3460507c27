package engine

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// gate(n) is n. For -1 it says so, and then waits to be let through.
func gateFunction() (supplied Supplied, reached, pass chan struct{}) {
	reached, pass = make(chan struct{}), make(chan struct{})
	integer := types.Of(types.Int4)
	supplied.Functions = []Function{{Name: "gate", Args: []types.Type{integer}, Result: integer, Row: func(args []*types.Vector, out *types.Vector, row int) error {
		if out.Words[row] = args[0].Words[row]; out.Words[row] == -1 {
			reached <- struct{}{}
			<-pass
		}
		return nil
	}}}
	return supplied, reached, pass
}

func TestCommitsGoOnWhileAViewIsFilled(t *testing.T) {
	supplied, reached, pass := gateFunction()
	options := Options{DataDir: t.TempDir(), Supplied: supplied}
	e := openEngine(t, options)
	c, creator, done := connect(t, e), connect(t, e), make(chan error)
	create := func(ctx context.Context) {
		go func() {
			_, err := creator.try(ctx, "CREATE MATERIALIZED VIEW v AS SELECT count(*), sum(gate(t.n)) FROM t JOIN u USING (id)")
			done <- err
		}()
		receive(t, reached)
	}
	c.input = series(1000)
	c.run("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (id int PRIMARY KEY); COPY t FROM STDIN; INSERT INTO u SELECT id FROM t; UPDATE t SET n = -1 WHERE id = 0")

	ctx, cancel := context.WithCancel(t.Context())
	create(ctx)
	c.expect("SELECT name, status, progress < 1 FROM freshet.views", "v|filling|t")
	cancel()
	pass <- struct{}{}
	requireError(t, receive(t, done), sqlerr.QueryCanceled, "")
	c.expect("SELECT count(*) FROM freshet.views", "0")

	create(t.Context())
	c.run("DELETE FROM u WHERE id >= 7; INSERT INTO t VALUES (-5, 100); INSERT INTO u VALUES (-5); CREATE TABLE meanwhile (n int); CHECKPOINT")
	pass <- struct{}{}
	if err := receive(t, done); err != nil {
		t.Fatal(err)
	}
	c.expect("SELECT * FROM v, (SELECT name, status, progress FROM freshet.views) s", "8|120|v|running|1")
	c.restart(options).expect("UPDATE t SET n = 0 WHERE id = -5; SELECT * FROM v LEFT JOIN meanwhile ON true", "8|20|")
}

func TestARunawayViewFailsAlone(t *testing.T) {
	disk := vfs.NewCrashableMem()
	options := Options{DataDir: "data", BaseDir: t.TempDir(), Testing: Testing{FS: disk}}
	c := connect(t, openEngine(t, options))
	c.run(`CREATE TABLE t (id int, n int); CREATE MATERIALIZED VIEW sound AS SELECT count(*) FROM t a JOIN t b USING (id);
		CREATE MATERIALIZED VIEW runaway AS SELECT count(a.id + b.id) AS pairs FROM t a, t b; CREATE MATERIALIZED VIEW above AS SELECT pairs + 1 FROM runaway;
		CREATE SINK s FROM runaway INTO FILE 'pairs.csv' ENVELOPE SNAPSHOT; INSERT INTO t VALUES (-1, 0); SYNC`)
	c.input = series(100_000)
	c.run("COPY t FROM STDIN")
	options.Testing.FS = disk.CrashClone(vfs.CrashCloneCfg{})
	if c.engine.Close() != nil {
		t.Fatal("cannot close")
	}
	c = connect(t, openEngine(t, options))
	c.expect("INSERT INTO t VALUES (-2, 0); TABLE sound", "100002")
	for _, sql := range []string{"TABLE runaway", "TABLE above", "BEGIN; INSERT INTO t VALUES (-3, 0); TABLE above", "ROLLBACK; SYNC"} {
		c.expectError(sql, sqlerr.ProgramLimitExceeded, "rows in one epoch")
	}
	c.expect("SELECT name, status FROM freshet.views", "above|error runaway|failed sound|running")
	if kept, _ := os.ReadFile(filepath.Join(options.BaseDir, "pairs.csv")); !strings.HasSuffix(string(kept), "\n1\n") {
		t.Errorf("the sink has %q", kept)
	}
	c.expect("DELETE FROM t WHERE id > 0; DROP SINK s; REFRESH MATERIALIZED VIEW runaway; INSERT INTO t VALUES (1, 1); TABLE above", "17")
}

func TestAWriteThatFailsTakesBackTheFailureOfAView(t *testing.T) {
	c := connect(t, openEngine(t, Options{Testing: Testing{StepRows: 50}}))
	c.run("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE MATERIALIZED VIEW v WITH (work_limit = 1000) AS SELECT a.id, b.n FROM t a, t b")
	c.input = series(5000) + "0\t0\n"
	c.expectError("COPY t FROM STDIN", sqlerr.UniqueViolation, "duplicate key")
	c.expect("INSERT INTO t VALUES (1, 2); TABLE v", "1|2")
	c.run("INSERT INTO t SELECT i, i FROM generate_series(2, 40) i")
	c.expectError("TABLE v", sqlerr.ProgramLimitExceeded, "more than 1000 rows")
}
