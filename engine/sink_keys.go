package engine

import (
	"context"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// keyGuard keeps two rows with one key from a sinks.KeyedWriter.
type keyGuard struct {
	keyCounts
	def *sinks.Definition
	// crowded has a packed row of each key that has several.
	crowded map[xxh3.Uint128][]byte
	// rowBytes is the size of the latest of them.
	rowBytes int
	charge   spill.Charge
	// held has the changes since the last epoch in which no key had.
	held batch.Tally
}

// guardKeys counts the keys as of the epoch that has been written, if the writer needs that.
func (d *delivery) guardKeys(ctx context.Context, snapshot *dataflow.Snapshot) error {
	if _, keyed := d.writer.(sinks.KeyedWriter); !keyed || len(d.def.Key) == 0 {
		return nil
	}
	g := &keyGuard{keyCounts: keyCounts{columns: d.def.Key, rows: spill.Table{Memory: d.memory}}, def: &d.def, crowded: map[xxh3.Uint128][]byte{}}
	g.held.Memory = d.memory
	d.keys = g
	if err := d.rowsAsWritten(ctx, snapshot, g.count); err != nil {
		return err
	}
	return g.duplicate()
}

func (g *keyGuard) count(b *batch.Batch) error {
	for row, diff := range b.Diffs {
		if after := g.add(b, row, diff); after > 1 {
			packed := batch.PackRow(nil, b.Columns, row)
			g.crowded[g.of(b, row)], g.rowBytes = packed, len(packed)
		} else if after-diff > 1 {
			delete(g.crowded, g.of(b, row))
		}
	}
	const overhead = 80
	g.charge.Set(g.rows.Memory, len(g.crowded)*(overhead+g.rowBytes))
	return g.rows.Memory.Err()
}

// duplicate names one of the keys that have several rows, or is nil.
func (g *keyGuard) duplicate() error {
	for _, packed := range g.crowded {
		b := batch.New(types.ColumnTypes(g.def.Columns))
		b.AppendPacked(packed, 1)
		return duplicateKeyError(g.def.Columns, g.def.Key, b, 0, g.def.Zone).WithHint("Make the key unique in the relation.")
	}
	return nil
}

// admit returns an entry as the writer is to see it: an error while a key has
// several rows, and then with the changes that were held back.
func (g *keyGuard) admit(entry logEntry) (logEntry, error) {
	if g == nil || entry.err != nil {
		return entry, nil //nolint:nilerr // That error is the relation's, and travels in the entry.
	}
	err := entry.each(g.count)
	if entry.err = g.duplicate(); err != nil || entry.err == nil && g.held.Len() == 0 {
		return entry, err
	}
	err = entry.addTo(&g.held)
	if entry.batches, entry.large = nil, nil; entry.err == nil && err == nil {
		err = g.held.Each(types.ColumnTypes(g.def.Columns), func(b *batch.Batch) error {
			entry.batches = append(entry.batches, b.Clone())
			return nil
		})
		g.held.Reset()
	}
	return entry, err
}
