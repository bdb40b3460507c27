package dataflow

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// A top-k can give each row with its number, which spares a window that would hold them again.
// A change among the first rows of a group then costs O(limit).

func (b *builder) buildNumberedTopK(p *plan.Window) *node {
	top := &plan.TopK{Schema: p.Input.Types(), Keys: p.Keys, Order: slices.Concat(p.Order, p.Ties), Limit: p.Limit}
	onlyGrows := b.onlyGrows(p.Input)
	return b.addOperator("top-k", p, 1, func(s *site) operator { return newTopK(s, top, onlyGrows) })
}

func (t *topK) isNumbered() bool { return len(t.types) > len(t.spec.Schema) }

// addNumbered outputs the places that have another row than before, in a group that is now as given.
func (t *topK) addNumbered(key arrangement.Key, now []byte) (err error) {
	old := &t.result
	old.Reset()
	err = t.eachPlace(key, t.before, arrangement.Before, func(item []byte, _ int) error {
		old.Add(arrangement.Key{}, item, -1)
		return nil
	})
	if err != nil {
		return err
	}
	filled := 0
	err = t.eachPlace(key, now, arrangement.Now, func(item []byte, place int) error {
		if filled = place + 1; place < old.Len() {
			was, _ := old.At(place)
			if string(was) == string(item) {
				return nil
			}
			if err := t.addPlace(was, place, -1); err != nil {
				return err
			}
		}
		return t.addPlace(item, place, 1)
	})
	for ; filled < old.Len() && err == nil; filled++ {
		was, _ := old.At(filled)
		err = t.addPlace(was, filled, -1)
	}
	return err
}

// eachPlace visits the first rows of one state, counting from zero.
func (t *topK) eachPlace(key arrangement.Key, group []byte, when arrangement.When, visit func(item []byte, place int) error) (err error) {
	place, limit := 0, int(t.spec.Limit)
	readErr := t.handle.Walk(key, group, when, 0, func(item []byte, copies int64) bool {
		for ; copies > 0 && place < limit && err == nil; copies, place = copies-1, place+1 {
			err = visit(item, place)
		}
		return place < limit && err == nil
	})
	return cmp.Or(readErr, err)
}

func (t *topK) addPlace(item []byte, place int, diff int64) error {
	t.row = batch.PackWord(append(t.row[:0], t.items.Row(item)...), int64(place+1))
	return t.add(t.row, nil, diff)
}
