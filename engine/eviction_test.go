package engine

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshet-db/freshet/sinks"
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

func TestADropThatIsLostInACrashLeavesItsSinkItsChanges(t *testing.T) {
	memory, held, survivor := vfs.NewCrashableMem(), make(chan struct{}), make(chan vfs.FS, 1)
	var holding atomic.Bool
	var logWrites atomic.Int32
	disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		switch {
		case op.Kind == errorfs.OpCreate && holding.CompareAndSwap(true, false):
			held <- struct{}{}
			<-held
			logWrites.Store(2)
		case op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, ".log") && logWrites.Add(-1) == 0:
			// The checkpoint is on disk, and this is the drop.
			survivor <- memory.CrashClone(vfs.CrashCloneCfg{})
		}
		return nil
	}))
	l := &ledger{}
	options := Options{DataDir: "data", Supplied: Supplied{Sinks: map[string]sinks.Connector{"ledger": l}}, Testing: Testing{FS: disk, CheckpointEvery: -1}}
	e := openEngine(t, options)
	c, checkpointer, dropper := connect(t, e), connect(t, e), connect(t, e)
	c.run(`CREATE TABLE t (k int, v int); CREATE TABLE wide (s text); CREATE SINK out FROM t INTO LEDGER ENVELOPE UPSERT (KEY (k));
		SYNC; ALTER SINK out PAUSE; INSERT INTO t VALUES (1, 1); INSERT INTO wide VALUES (repeat('x', 20000))`)
	var running sync.WaitGroup
	holding.Store(true)
	running.Go(func() { checkpointer.run("CHECKPOINT") })
	receive(t, held)
	running.Go(func() { dropper.run("DROP SINK out") })
	time.Sleep(50 * time.Millisecond)
	close(held)
	running.Wait()

	options.Testing.FS = receive(t, survivor)
	connect(t, openEngine(t, options)).run("ALTER SINK out RESUME; SYNC")
	l.expect(t, ">1:1")
}

func TestAnIdleEngineOverItsBudgetFreesTheFilesThatWereMerged(t *testing.T) {
	disk := vfs.NewMem()
	c := connect(t, openEngine(t, Options{DataDir: "data", Memory: 1, Testing: Testing{FS: disk, SmallBuffers: true, CheckpointEvery: -1}}))
	c.run("CREATE TABLE t AS SELECT generate_series(1, 500) AS n; CHECKPOINT")
	// The reader keeps the runs apart until after the checkpoint.
	reader := connect(t, c.engine)
	reader.run("BEGIN; SELECT count(*) FROM t")
	c.run("DELETE FROM t; CHECKPOINT")
	reader.run("COMMIT")
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if names, err := disk.List("data/files"); err == nil && len(names) == 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%v are left (%v)", names, err)
		}
	}
}
