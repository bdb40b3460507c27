package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// keyCounts has the number of rows with each key, as of what a subscription with
// ENVELOPE UPSERT has sent. A key is known by its 128-bit hash, so it costs the same whatever its size.
type keyCounts struct {
	columns []int
	rows    spill.Table
	key     []byte
}

func (k *keyCounts) of(b *batch.Batch, row int) xxh3.Uint128 {
	k.key = b.AppendKey(k.key[:0], k.columns, row)
	return xxh3.Hash128(k.key)
}

// add returns how many rows have the row's key afterwards.
func (k *keyCounts) add(b *batch.Batch, row int, diff int64) int64 {
	return k.rows.Add(k.of(b, row), diff)
}

// countKeys counts the keys as of an epoch: the snapshot's, less the changes since.
func (s *subscription) countKeys(snapshot *dataflow.Snapshot, at int64) error {
	defer s.guardMemory()()
	s.keys = &keyCounts{columns: s.Key, rows: spill.Table{Memory: s.engine.spills.NewAccount()}}
	err := s.reader.each(at, snapshot.Epoch(), func(entry logEntry) error {
		return entry.each(func(b *batch.Batch) error {
			for row, diff := range b.Diffs {
				s.keys.add(b, row, -diff)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return readRelation(s.ctx, snapshot, s.relation, s.Subscribe.Columns, true, s.countChanges)
}

// countChanges fails if a key has more than one row. Retractions come first, so each leaves its key with none.
func (s *subscription) countChanges(b *batch.Batch) error {
	for row, diff := range b.Diffs {
		if after := s.keys.add(b, row, diff); max(after, after-diff) > 1 && s.keys.rows.Memory.Err() == nil {
			return duplicateKeyError(s.Subscribe.Columns, s.Key, b, row, s.env.Zone).
				WithHint("ENVELOPE UPSERT needs a key that is unique. Choose other columns, or subscribe without it.")
		}
	}
	return s.keys.rows.Memory.Err()
}

// release takes nil too.
func (k *keyCounts) release() {
	if k != nil {
		k.rows.Reset()
	}
}

func duplicateKeyError(columns []types.Column, key []int, b *batch.Batch, row int, zone *time.Location) *sqlerr.Error {
	names := make([]string, len(key))
	for i, column := range key {
		names[i] = columns[column].Name
	}
	values := dataflow.DescribeValues(columnsAt(b, key).Columns, row, zone)
	return sqlerr.New(sqlerr.UniqueViolation, "two rows have the key (%s)=(%s)", strings.Join(names, ", "), values)
}

// sendUpserts sends changes that have been counted. A retraction is a delete unless its key has a new row.
func (s *subscription) sendUpserts(epoch int64, b *batch.Batch) error {
	if !slices.ContainsFunc(b.Diffs, func(diff int64) bool { return diff < 0 }) {
		return s.sendLabelled(epoch, b, func(int) types.Value { return text("upsert") })
	}
	kept := batch.New(b.Types())
	for row, diff := range b.Diffs {
		if diff > 0 {
			kept.AppendRow(b, row, diff)
		} else if s.keys.rows.Get(s.keys.of(b, row))[0] == 0 {
			kept.Diffs = append(kept.Diffs, diff)
			for i := range kept.Columns {
				if slices.Contains(s.Key, i) {
					kept.Columns[i].AppendFrom(&b.Columns[i], row)
				} else {
					kept.Columns[i].AppendNull()
				}
			}
		}
	}
	if err := s.keys.rows.Memory.Err(); err != nil {
		return err
	}
	return s.sendLabelled(epoch, kept, func(row int) types.Value {
		if kept.Diffs[row] < 0 {
			return text("delete")
		}
		return text("upsert")
	})
}
