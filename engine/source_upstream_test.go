package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// ticker is an upstream whose every transaction sets the one row of all its tables to the next number.
type ticker struct {
	sources.Connector
	released atomic.Int32
}

func (*ticker) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	return def, nil
}
func (*ticker) Resyncs()                               {}
func (*ticker) Upstream(def sources.Definition) string { return def.Address }

func (k *ticker) Release(context.Context, sources.Definition) error {
	k.released.Add(1)
	return nil
}

func (*ticker) RunShared(ctx context.Context, members []sources.Member) error {
	var tick uint64
	for _, m := range members {
		if state, _ := m.Host.Get([]byte("tick")); state != nil {
			tick = max(tick, binary.BigEndian.Uint64(state))
		}
	}
	members = slices.DeleteFunc(members, func(m sources.Member) bool { return m.Resting })
	for ; ctx.Err() == nil; tick++ {
		var changes []sources.Change
		var looks []func()
		for _, m := range members {
			if m.Definition.Name == "doomed" {
				m.End(fmt.Errorf("its table is gone"))
				return nil
			}
			row, editor, change := batch.New(types.ColumnTypes(m.Definition.Columns)), sources.NewEditor(m.Definition, m.Host), m.Host.Begin()
			changes, looks = append(changes, change), append(looks, m.Host.Looking())
			row.AppendValues(1, types.Value{Word: 1}, types.Value{Word: int64(tick + 1)})
			editor.Put(row, 0)
			change.Put([]byte("tick"), binary.BigEndian.AppendUint64(nil, tick+1))
			if err := editor.Flush(change); err != nil {
				return err
			}
		}
		if err := changes[0].Commit(changes[1:]...); err != nil {
			return err
		}
		for _, caughtUp := range looks {
			caughtUp()
		}
	}
	return nil
}

func TestSourcesOfOneUpstreamNeverPart(t *testing.T) {
	kind := &ticker{}
	options := Options{DataDir: t.TempDir(), BaseDir: t.TempDir(), Supplied: Supplied{Sources: map[string]sources.Connector{"ticker": kind}}}
	c := connect(t, openEngine(t, options))
	create := func(name string) string {
		return "CREATE SOURCE " + name + " (k int PRIMARY KEY, n bigint) FROM TICKER 'db';"
	}
	c.run(create("a") + create("b") + "CREATE SINK gaps FROM (SELECT a.n - b.n AS gap FROM a, b) INTO FILE 'gaps.csv'")
	for range 10 {
		c.run(create("third") + "SYNC; ALTER SOURCE a RESYNC; ALTER SOURCE b RESUME; ALTER SOURCE a SET (commit_interval = '1s'); ALTER SOURCE third PAUSE; SYNC SOURCE a; ALTER SOURCE third RESUME; DROP SOURCE third; SYNC")
		c = c.restart(options)
	}
	c.run("SYNC")
	expectDiffs(t, options.BaseDir+"/gaps.csv", "_time,_diff,gap 1,0")

	c.run(create("doomed"))
	if _, err := c.try(t.Context(), "SYNC SOURCE doomed"); err == nil {
		t.Fatal("a source that was ended is in sync")
	}
	c.expect("SYNC SOURCE a; SELECT name, status FROM freshet.sources ORDER BY 1", "a|running b|running doomed|failed")
	if c.run("DROP SOURCE a, b CASCADE"); kind.released.Load() != 0 {
		t.Fatal("the upstream was released before its last source was dropped")
	}
	if c.run("DROP SOURCE doomed"); kind.released.Load() != 1 {
		t.Fatal("the upstream was not released")
	}
}
