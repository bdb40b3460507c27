package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// hoardingSink holds so many bytes from its first row until it is stopped.
type hoardingSink struct {
	steppedSink
	bytes   int
	ctx     context.Context
	memory  *spill.Account
	holding chan struct{}
}

func (s *hoardingSink) Open(ctx context.Context, def sinks.Definition, _ []byte) (sinks.Writer, error) {
	s.ctx, s.memory = ctx, def.Memory
	return s, nil
}

func (*hoardingSink) Commit() ([]byte, error) { return nil, nil }

func (s *hoardingSink) Write(int64, *batch.Batch) error {
	if s.bytes == 0 {
		return nil
	}
	new(spill.Charge).Set(s.memory, s.bytes)
	hoard := make([]byte, s.bytes)
	close(s.holding)
	<-s.ctx.Done()
	runtime.KeepAlive(hoard)
	return s.ctx.Err()
}

func TestAConnectorThatPassesTheBudgetIsStoppedAlone(t *testing.T) {
	hoarder := &hoardingSink{bytes: 400 << 20, holding: make(chan struct{})}
	e := openEngine(t, Options{
		BaseDir: t.TempDir(), Supplied: Supplied{Sinks: map[string]sinks.Connector{"hoard": hoarder}}, Testing: Testing{MemoryLimit: collected() + 200<<20},
	})
	c := connect(t, e)
	c.run("CREATE TABLE t (n int); CREATE SINK modest FROM t INTO FILE 'out.csv'; CREATE SINK greedy FROM t INTO hoard 'somewhere'")
	c.run("INSERT INTO t VALUES (1)")
	if receive(t, hoarder.holding); e.statementsOverrun() {
		t.Error("statements were blamed")
	}
	c.expectError("SYNC", sqlerr.OutOfMemory, `sink "greedy" has stopped: out of memory`)
	c.expect("SELECT name FROM freshet.sinks WHERE status = 'failed' AND error LIKE '%53200%'", "greedy")
	hoarder.bytes = 0
	c.run("ALTER SINK greedy RESUME")
	c.run("SYNC")
	c.expect("SELECT sum(rows_written) FROM freshet.sinks WHERE status = 'running'", "2")
}

func TestALargeChangeOfStateIsWholeOrAbsent(t *testing.T) {
	feeds := newFeeds(t, "2024-01-01 00:00:00")
	options := feeds.options()
	options.DataDir, options.Testing.SmallBuffers = t.TempDir(), true
	e := openEngine(t, options)
	connect(t, e).run("CREATE SOURCE s (n int) FROM feed")
	host := feeds.running("s").Host.(*sourceHost)
	restart := func() {
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
		e = openEngine(t, options)
		host = feeds.running("s").Host.(*sourceHost)
	}
	write := func(keys int, value string) *sourceChange {
		c := host.Begin().(*sourceChange)
		for key := range 300 {
			c.Put(fmt.Append(nil, key), []byte(strings.Repeat(value, 100)))
		}
		for key := keys; key < 300; key++ {
			c.Delete(fmt.Append(nil, key))
		}
		if c.parts < 3 {
			t.Fatalf("only %d parts", c.parts)
		}
		return c
	}
	expect := func(keys int, want string) {
		t.Helper()
		found := 0
		err := host.Scan(nil, func(key, value []byte) error {
			if found++; string(value) != strings.Repeat(want, 100) {
				t.Fatalf("%s is %s, want %s", key, value, want)
			}
			return nil
		})
		if err != nil || found != keys {
			t.Fatalf("%d keys, want %d: %v", found, keys, err)
		}
	}
	first := write(200, "a")
	expect(0, "")
	if err := first.Commit(); err != nil {
		t.Fatal(err)
	}
	expect(200, "a")
	write(100, "b").Abort()
	expect(200, "a")
	write(100, "c")
	restart()
	expect(200, "a")

	// The process ends between a change's epoch and the moving of its parts.
	last := write(50, "d")
	last.storeParts()
	if err := host.writeState(func(put func(key, value []byte)) { put(partCountKey, binary.AppendUvarint(nil, last.parts)) }); err != nil {
		t.Fatal(err)
	}
	restart()
	expect(50, "d")
	write(100, "e")
	restart()
	expect(50, "d")
}

func TestForeignKeysAreVerifiedAPartAtATime(t *testing.T) {
	c := connect(t, openEngine(t, Options{Testing: Testing{StepRows: 100}}))
	c.run("CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (id int REFERENCES p); INSERT INTO p SELECT generate_series(1, 5000)")
	for _, rows := range []string{"0, 5000", "1, 5001"} {
		c.expectError("INSERT INTO c SELECT generate_series("+rows+")", sqlerr.ForeignKeyViolation, "violates")
	}
	c.expect("INSERT INTO c SELECT generate_series(1, 5000); SELECT count(*) FROM c", "5000")
}
