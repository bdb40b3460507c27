package dataflow

import (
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
	// rows has the states of one key's group on each side, and changed what lies between them.
	rows    [2]arrangement.Revision
	changed [2]arrangement.Changes
	entry   [1]arrangement.Entry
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

// reviseEach applies the step's changes a key at a time, calls visit for each,
// and emits what remains of the output.
func (t *twoSided) reviseEach(visit func() error) error {
	changes := t.collect()
	for number, run := range changes.Runs {
		t.changed[leftSide].Reset()
		t.changed[rightSide].Reset()
		for i := run.First; i < run.End; i++ {
			item, diff := changes.At(int(i))
			t.changed[item[0]].Add(arrangement.Key{}, item[1:], diff)
		}
		for side := range t.changed {
			var own *arrangement.Run
			if count := t.changed[side].Len(); count > 0 {
				own = &arrangement.Run{End: int32(count)}
			}
			if err := reviseGroup(t.handles[side], &t.entry, changes.Key(number), &t.changed[side], own, &t.rows[side]); err != nil {
				return err
			}
		}
		if err := visit(); err != nil {
			return err
		}
		for side := range t.rows {
			if err := t.rows[side].Err(); err != nil {
				return err
			}
		}
	}
	return t.emitRest()
}

// eachChange visits one side's changes to the present key.
func (t *twoSided) eachChange(side int, visit func(item []byte, diff int64) error) error {
	for i := range t.changed[side].Len() {
		if err := visit(t.changed[side].At(i)); err != nil {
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
