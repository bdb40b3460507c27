package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestAcknowledgedWritesSurviveALossOfPower(t *testing.T) {
	disk := vfs.NewCrashableMem()
	c := connect(t, openEngine(t, Options{DataDir: "a/data", Workers: 2, Testing: Testing{FS: disk}}))
	c.input = series(400_000)
	for _, step := range []struct{ sql, check, want string }{
		{"CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 5)", "SELECT count(*) FROM t", "0"},
		{"CREATE MATERIALIZED VIEW v AS SELECT count(*), max(n) FROM t", "TABLE v", "0|"},
		{"INSERT INTO t (id) VALUES (-1)", "INSERT INTO t (id) VALUES (-2); TABLE t", "-2|5 -1|5"},
		{"CREATE INDEX ON t (n); DROP INDEX t_n_idx; CREATE INDEX ON t (id, n)", "SHOW INDEXES", "t_id_n_idx"},
		{"DROP INDEX t_id_n_idx; COPY t FROM STDIN", "TABLE v", "400001|6"},
		{"DROP TABLE t CASCADE; CREATE TABLE t (name text)", "SELECT count(*) FROM t; SHOW MATERIALIZED VIEWS", ""},
		{"SET TIME ZONE 'Asia/Tokyo'; CREATE VIEW z AS SELECT '2020-01-01'::timestamptz", "TABLE z", "2019-12-31 15:00:00+00"},
	} {
		c.run(step.sql)
		recovered := openEngine(t, Options{DataDir: "a/data", Workers: 3, Testing: Testing{FS: disk.CrashClone(vfs.CrashCloneCfg{})}})
		connect(t, recovered).expect(step.check, step.want)
	}
}

// cutOff is a client whose COPY data ends in an error.
type cutOff struct{ *client }

func (c cutOff) CopyIn(context.Context, int) (io.Reader, error) {
	return io.MultiReader(strings.NewReader(c.input), iotest.ErrReader(errors.New("cut off"))), nil
}

func TestAFailedCopyLeavesNothing(t *testing.T) {
	options := Options{DataDir: t.TempDir(), Workers: 2, Testing: Testing{StepRows: 50_000}}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run("CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t")
	good := series(400_000)
	c.input = good + "7\t1\n"
	c.expectError("COPY t FROM STDIN", sqlerr.UniqueViolation, "duplicate key")
	for bad, where := range map[string]string{"x\t1\n": `line 400001, column id: "x"`, "-1\t\\N\n": "line 400001", "1\n": `line 400001: "1"`} {
		c.input = good + bad + good + "later\n"
		if _, err := c.try(t.Context(), "COPY t FROM STDIN"); err == nil || sqlerr.From(err).Where != "COPY t, "+where {
			t.Errorf("%q gave %#v", bad, err)
		}
	}
	statements, _ := Parse("COPY t FROM STDIN")
	prepared, _ := c.Prepare(context.Background(), statements[0], nil)
	c.input = good
	if _, err := c.Execute(t.Context(), prepared, nil, cutOff{c}); err == nil {
		t.Error("data that was cut off was accepted")
	}
	c.expect("INSERT INTO t VALUES (1, 1); TABLE v", "1")
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	connect(t, openEngine(t, options)).expect("TABLE v", "1")
}

func TestEpochsGrowWhenTheClockIsSetBack(t *testing.T) {
	var clock atomic.Int64
	options, last := Options{DataDir: t.TempDir(), Testing: Testing{Now: clock.Load}}, int64(0)
	for _, now := range []int64{5_000_000, 1_000_000, 1_000_000} {
		clock.Store(now)
		e := openEngine(t, options)
		connect(t, e).run("CREATE TABLE IF NOT EXISTS t (n int); INSERT INTO t VALUES (1)")
		if e.epoch.Load() <= last {
			t.Fatalf("epoch %d came after %d", e.epoch.Load(), last)
		}
		if last = e.epoch.Load(); e.Close() != nil {
			t.Fatal("cannot close")
		}
	}
}

func TestADirectoryThatIsNotOursIsLeftAlone(t *testing.T) {
	for file, want := range map[[2]string]string{
		{"notes.txt", "mine"}:                 "is not a Freshet data directory",
		{"FORMAT", "freshet data format 3\n"}: "has format version 3",
		{"FORMAT", "something else"}:          "damaged or not Freshet's",
	} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, file[0]), file[1])
		if _, err := Open(Options{DataDir: dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", file, err)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the directory now has %v", entries)
		}
	}
	options := Options{DataDir: t.TempDir()}
	openEngine(t, options)
	if _, err := Open(options); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("a second engine gave %v", err)
	}
}

func TestRecoveryDoesNotReplayViewsThroughHistoryThatNobodyNeeds(t *testing.T) {
	options := Options{DataDir: t.TempDir(), BaseDir: t.TempDir()}
	c := connect(t, openEngine(t, options))
	c.input = series(100)
	c.run(`CREATE TABLE idle (n int); CREATE SINK s FROM idle INTO FILE 'idle.csv'; SYNC;
		CREATE TABLE t (id int, n int); CREATE MATERIALIZED VIEW early AS SELECT id FROM t;
		COPY t FROM STDIN; DELETE FROM t WHERE id > 1;
		CREATE MATERIALIZED VIEW late WITH (retain = '1 hour') AS SELECT a.id, b.n FROM t a, t b`)
	c = c.restart(options)
	c.expect("SELECT count(*) FROM early, late", "8")
	operators, err := c.engine.Operators()
	if err != nil {
		t.Fatal(err)
	}
	for _, stats := range operators {
		if owner := c.currentCatalog().ByID(catalog.ID(stats.Owner)); owner.Kind == catalog.MaterializedView && stats.RowsOut > 0 {
			t.Errorf("the %s of %s was sent through %d changes", stats.Kind, owner.Name, stats.RowsOut)
		}
	}
}

func TestADirectoryOfTheFirstFormatOpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	c := connect(t, openEngine(t, Options{DataDir: dir}))
	c.expect("SELECT * FROM kinds WHERE lower(t) = 'é'",
		`1|t|-2|9007199254740993|1.5|-0|123456789012345678901234567890.10|1.50|é|abc|\x00ff|2024-02-29|2024-02-29 01:02:03|infinity|1 mon 2 days 00:00:03`)
	c.expect("INSERT INTO kinds (id) VALUES (4); SELECT id, n, money FROM kinds WHERE id > 1", "2|NaN|1.50 4||1.50")
	c.expect("SYNC; TABLE joined", "5|15|2024-02-28 15:00:00+00")
	c.expect("SHOW TABLES", "kinds")
	c.expect("SHOW INDEXES", "kinds_lower_idx")
}
