package dataflow

import (
	"cmp"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// twoSided is the part that operators share which keep two inputs in order under
// common keys. Each side has an arrangement, and its changes cross the exchange
// as items that start with the side's number.
type twoSided struct {
	packedOutput
	keys    []plan.JoinKey
	handles [2]*arrangement.Handle
	// rows has the states of one key's group on each side, and changed those of changes that lie between them.
	rows    [2]arrangement.Revision
	changes *arrangement.Changes
	changed [2]arrangement.Run
	entries [2][]arrangement.Entry
	key     []byte
}

func newTwoSided(s *site, keys []plan.JoinKey) twoSided {
	return twoSided{packedOutput: newPackedOutput(s), keys: keys, handles: [2]*arrangement.Handle{s.open(s.node, 0), s.open(s.node, 1)}}
}

// route sends the item that appendItem gives for a row to the owner of its key,
// unless that key can match nothing.
func (t *twoSided) route(side int, b *batch.Batch, row int, appendItem func([]byte) []byte) {
	t.key = t.key[:0]
	for _, key := range t.keys {
		column := [2]int{key.Left, key.Right}[side]
		if !key.NullsMatch && b.Columns[column].IsNull(row) {
			return
		}
		t.key = b.AppendKey(t.key, []int{column}, row)
	}
	key := arrangement.KeyOf(t.key)
	changes := t.outbox(key)
	changes.End(appendItem(append(changes.Begin(key), byte(side))), b.Diffs[row])
}

// eachKey calls visit with both groups of each key that the step changes, and emits what remains of the output.
func (t *twoSided) eachKey(visit func(groups [2]*arrangement.Entry) error) error {
	t.changes = t.collect()
	for first := 0; first < len(t.changes.Runs); first += arrangement.FetchSize {
		for side, h := range t.handles {
			t.entries[side] = t.changes.Entries(t.entries[side], first)
			if err := h.Fetch(t.entries[side], arrangement.Now); err != nil {
				return err
			}
		}
		for i := range t.entries[leftSide] {
			t.changed = t.changes.Untag(t.changes.Runs[first+i])
			if err := visit([2]*arrangement.Entry{&t.entries[leftSide][i], &t.entries[rightSide][i]}); err != nil {
				return err
			}
		}
	}
	return t.emitRest()
}

// reviseEach applies the step's changes a key at a time, and calls visit while rows has that key's states.
func (t *twoSided) reviseEach(visit func() error) error {
	return t.eachKey(func(groups [2]*arrangement.Entry) error {
		for side := range t.changed {
			var own *arrangement.Run
			if t.changed[side].Len() > 0 {
				own = &t.changed[side]
			}
			if err := t.rows[side].Revise(t.handles[side], groups[side], t.changes, own); err != nil {
				return err
			}
		}
		if err := visit(); err != nil {
			return err
		}
		return cmp.Or(t.rows[leftSide].Err(), t.rows[rightSide].Err())
	})
}

// eachChange visits one side's changes to the present key.
func (t *twoSided) eachChange(side int, visit func(item []byte, diff int64) error) error {
	for i := t.changed[side].First; i < t.changed[side].End; i++ {
		if err := visit(t.changes.At(int(i))); err != nil {
			return err
		}
	}
	return nil
}

// addProduct outputs two packed rows side by side, as often as the product of their counts.
func (t *twoSided) addProduct(rows [2][]byte, count, otherCount int64) error {
	product, err := multiplyCounts(count, otherCount)
	if err != nil {
		return err
	}
	return t.addPair(rows[leftSide], rows[rightSide], product)
}
