package engine

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestRollingBackRestoresRowsWhoseDeletionWasEvicted(t *testing.T) {
	c := connect(t, openEngine(t, Options{Workers: 1, Memory: 100 << 10, Testing: Testing{StepRows: 1}}))
	c.run(`CREATE TABLE t (id int PRIMARY KEY, pad text); INSERT INTO t VALUES (0, '');
		CREATE MATERIALIZED VIEW latest AS SELECT id FROM t ORDER BY id DESC LIMIT 1`)
	c.expectError(`INSERT INTO t SELECT n % 5000, repeat('x', 100) FROM generate_series(1, 5000) n`, sqlerr.UniqueViolation, "")
	c.expect("TABLE latest", "0")
}

func TestAFailedCheckpointLeavesOpenTransactionsTheirSnapshots(t *testing.T) {
	var full atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpCreate {
			return syscall.ENOSPC
		}
		return nil
	}))
	e := openEngine(t, Options{DataDir: "data", Memory: 1 << 20, Testing: Testing{FS: disk, CheckpointEvery: -1}})
	writer, reader := connect(t, e), connect(t, e)
	writer.run("CREATE TABLE t (s text); INSERT INTO t VALUES (repeat('x', 50000))")
	reader.expect("BEGIN; SELECT count(*) FROM t", "1")
	writer.run("INSERT INTO t VALUES ('y')")
	full.Store(true)
	writer.expectError("CHECKPOINT", sqlerr.DiskFull, "")
	full.Store(false)
	writer.run("INSERT INTO t SELECT repeat('z', 1000) || n FROM generate_series(1, 2000) n")
	reader.expect("SELECT count(*) FROM t", "1")
}
