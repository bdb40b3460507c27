package engine

import (
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func filesBytes(t *testing.T, options Options) (bytes int64) {
	err := filepath.WalkDir(filepath.Join(options.DataDir, "files"), func(_ string, entry fs.DirEntry, err error) error {
		if info, gone := entry.Info(); gone == nil && !entry.IsDir() {
			bytes += info.Size()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return bytes
}

func TestTheDiskFollowsTheLiveData(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	c := connect(t, openEngine(t, options))
	awaitAtMost := func(bytes int64) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); filesBytes(t, options) > bytes; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the files take %d bytes, want at most %d", filesBytes(t, options), bytes)
			}
		}
	}
	c.run(`CREATE TABLE t (id int PRIMARY KEY, n int); CREATE MATERIALIZED VIEW v AS SELECT id, n + 1 FROM t;
		INSERT INTO t SELECT i, 0 FROM generate_series(1, 20000) i; CHECKPOINT`)
	whole := filesBytes(t, options)
	c.run("UPDATE t SET n = 1 WHERE id <= 2000; CHECKPOINT")
	if grown := filesBytes(t, options) - whole; whole < 400_000 || grown > whole/4 {
		t.Fatalf("a tenth of %d bytes took %d more", whole, grown)
	}
	for range 10 {
		c.run("UPDATE t SET n = n + 1; CHECKPOINT")
	}
	awaitAtMost(2 * whole)
	c.run("DELETE FROM t WHERE id > 5000; CHECKPOINT")
	awaitAtMost(whole / 2)
	c.run("DROP TABLE t CASCADE")
	awaitAtMost(0)
}

func TestARestartReplaysOnlyTheTailAndReadsNoState(t *testing.T) {
	disk := vfs.NewCrashableMem()
	c := connect(t, openEngine(t, Options{DataDir: "data", Workers: 2, Testing: Testing{FS: disk, CheckpointEvery: -1}}))
	c.input = series(20_000)
	c.run(`CREATE TABLE t (id int PRIMARY KEY, n int); CREATE INDEX first ON t (n); CREATE TABLE u (n int, label text); INSERT INTO u VALUES (3, 'three');
		CREATE MATERIALIZED VIEW v AS SELECT label, count(*), max(id) FROM t JOIN u USING (n) GROUP BY 1; DROP INDEX first;
		COPY t FROM STDIN; CHECKPOINT; DELETE FROM t WHERE id = 19995`)
	c = connect(t, openEngine(t, Options{DataDir: "data", Workers: 3, Testing: Testing{FS: disk.CrashClone(vfs.CrashCloneCfg{})}}))
	operators, err := c.engine.Operators()
	if err != nil {
		t.Fatal(err)
	}
	for _, stats := range operators {
		if stats.RowsOut > 2 || stats.MemoryBytes > 10_000 {
			t.Errorf("a %s gave %d rows, and holds %d bytes", stats.Kind, stats.RowsOut, stats.MemoryBytes)
		}
	}
	c.expect("TABLE v", "three|2856|19988")
	c.expect("UPDATE u SET n = 0; TABLE v", "three|2858|19999")
}

func TestALargeWriteInATransactionStaysOnDiskUntilItIsRead(t *testing.T) {
	options := Options{Memory: 1, Testing: Testing{MemoryLimit: 1 << 40}}
	c := connect(t, openEngine(t, options))
	c.input = series(100_000)
	c.run("BEGIN; CREATE TABLE t (id int PRIMARY KEY, n int); COPY t FROM STDIN")
	if changes := c.transaction.effects()[1].(*pastWrite).changes; len(changes) != 1 || changes[0].Unread == nil {
		t.Fatal("its rows are in memory")
	}
	c.expect("SAVEPOINT a; UPDATE t SET n = 1; SELECT sum(n) FROM t", "100000")
	c.expect("ROLLBACK TO a; SELECT max(n) FROM t", "6")
	c.expect("COMMIT; SELECT count(*), max(n) FROM t", "100000|6")
	c.run("BEGIN; COPY t FROM STDIN")
	c.expectError("COMMIT", sqlerr.UniqueViolation, "duplicate key")
	c.expect("SELECT count(*) FROM t", "100000")
}

func TestARecursionThatOutgrowsMemoryFailsAlone(t *testing.T) {
	c := connect(t, openEngine(t, Options{Memory: 1, Testing: Testing{MemoryLimit: 1 << 40}}))
	const doubling = "WITH RECURSIVE r (n, pad) AS (SELECT n, repeat('x', 2000) FROM t UNION SELECT 2 * n + b, pad FROM r, (VALUES (0), (1)) v (b) WHERE n < 1000000) SELECT count(*) FROM r"
	c.run("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v AS " + doubling + "; INSERT INTO t VALUES (1)")
	for _, sql := range []string{"TABLE v", doubling} {
		c.expectError(sql, sqlerr.OutOfMemory, "outgrown memory")
	}
	c.expect("UPDATE t SET n = 999999; REFRESH MATERIALIZED VIEW v; TABLE v", "3")
}

func TestWideValuesAreComputedAFewAtATime(t *testing.T) {
	c, batches := connect(t, openEngine(t, Options{})), 0
	c.onRows = func() { batches++ }
	c.run("SELECT repeat('x', 4000 + i % 2) FROM generate_series(1, 4096) i")
	if len(c.rows) != 4096 || batches < 5 {
		t.Fatalf("%d rows came in %d batches", len(c.rows), batches)
	}
}
