package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
)

// ledger is a destination that keeps all that is committed, and may lose its answer to a commit.
type ledger struct {
	repeats bool

	mutex   sync.Mutex
	lines   []string
	reached int64
	mute    bool
}

func (*ledger) Resolve(_ context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	return def, nil, nil
}

func (l *ledger) Open(_ context.Context, def sinks.Definition, _ []byte) (sinks.Writer, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.mute && len(l.lines) > 0 {
		return nil, errors.New("no answer")
	}
	w := &ledgerWriter{ledger: l, epoch: l.reached}
	w.revisions = sinks.Revisions{Key: def.Key, Emit: func(_ int64, before, after sinks.Row) error {
		line := ""
		for _, row := range []sinks.Row{before, after} {
			if line += ">"; row.Batch != nil {
				line += fmt.Sprint(row.Batch.Columns[0].Words[row.Index], ":", row.Batch.Columns[1].Words[row.Index])
			}
		}
		w.pending = append(w.pending, line[1:])
		return nil
	}}
	if l.repeats {
		return repeatingLedger{w}, nil
	}
	return transactionalLedger{w}, nil
}

func (l *ledger) setMute(mute bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.mute = mute
}

func (l *ledger) expect(t *testing.T, want string) {
	t.Helper()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if got := strings.Join(l.lines, " "); got != want {
		t.Fatalf("the destination has %q, want %q", got, want)
	}
}

type ledgerWriter struct {
	*ledger
	revisions sinks.Revisions
	pending   []string
	epoch     int64
}

func (w *ledgerWriter) NeedsUniqueKeys() {}
func (w *ledgerWriter) Close() error     { return nil }

func (w *ledgerWriter) Write(epoch int64, b *batch.Batch) error {
	w.epoch = epoch
	return w.revisions.Add(epoch, b)
}

func (w *ledgerWriter) Commit() ([]byte, error) {
	err := w.revisions.Flush()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.lines, w.pending, w.reached = slices.Concat(w.lines, w.pending), nil, w.epoch; w.mute {
		err = errors.New("no answer")
	}
	return nil, err
}

type transactionalLedger struct{ *ledgerWriter }

func (w transactionalLedger) Delivered() int64 { return w.epoch }

type repeatingLedger struct{ *ledgerWriter }

func (repeatingLedger) Repeats() {}

func withLedger(t *testing.T, l *ledger) (*client, Options) {
	options := Options{DataDir: t.TempDir(), Supplied: Supplied{Sinks: map[string]sinks.Connector{"ledger": l}}}
	c := connect(t, openEngine(t, options))
	c.run("CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 1); CREATE SINK out FROM t INTO LEDGER ENVELOPE UPSERT (KEY (k))")
	return c, options
}

func (c *client) expectStall(cause string) {
	c.t.Helper()
	if _, err := c.try(c.t.Context(), "SYNC"); err == nil || !strings.Contains(err.Error(), cause) {
		c.t.Fatalf("SYNC gave %v, want %s", err, cause)
	}
}

func TestASinkGoesOnFromWhatItsDestinationHas(t *testing.T) {
	for repeats, want := range map[bool]string{false: ">1:1 1:1>1:2 1:2>1:3 1:3>", true: ">1:1 >1:1 1:1>1:2 1:2>1:3 1:2>1:3 1:3>"} {
		l := &ledger{repeats: repeats, mute: true}
		c, options := withLedger(t, l)
		c.expectStall("no answer")
		c.run("UPDATE t SET v = 2")
		c = c.restart(options)
		l.setMute(false)
		c.run("SYNC")

		l.setMute(true)
		c.run("UPDATE t SET v = 3")
		c.expectStall("no answer")
		c.run("DELETE FROM t")
		c = c.restart(options)
		l.setMute(false)
		c.run("SYNC")
		l.expect(t, want)
	}
}

func TestADestinationThatIsAheadStallsItsSink(t *testing.T) {
	l := &ledger{}
	c, _ := withLedger(t, l)
	c.run("SYNC; ALTER SINK out PAUSE")
	l.reached++
	c.run("ALTER SINK out RESUME")
	c.expectStall("never sent")
}

func TestARepeatedKeyStallsASinkUntilItIsGone(t *testing.T) {
	l := &ledger{}
	c, options := withLedger(t, l)
	c.run("SYNC; INSERT INTO t VALUES (1, 2), (2, 2)")
	c.expectStall("two rows have the key (k)=(1)")
	c = c.restart(options)
	c.expectStall("two rows have the key (k)=(1)")
	c.run("DELETE FROM t WHERE v = 1 OR k = 2")
	c.run("SYNC")
	l.expect(t, ">1:1 1:1>1:2")
}
