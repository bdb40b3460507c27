package dataflow

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/types"
)

// Under min and max of an input that never retracts, only the winners matter. The
// least item is kept once, and the greatest stands for every other value, so that
// ranks are those of a group that has them all.

// extreme is the least and the greatest of some items, which are empty if there is none.
type extreme struct{ least, greatest []byte }

func (e *extreme) consider(item []byte) {
	if len(e.least) == 0 || bytes.Compare(item, e.least) < 0 {
		e.least = append(e.least[:0], item...)
	}
	if bytes.Compare(item, e.greatest) > 0 {
		e.greatest = append(e.greatest[:0], item...)
	}
}

func (e *extreme) reset() { e.least, e.greatest = e.least[:0], e.greatest[:0] }

// send adds the items that stand for so many values.
func (e *extreme) send(changes *arrangement.Changes, key arrangement.Key, count int64) {
	if count > 0 {
		changes.Add(key, e.least, 1)
	}
	if count > 1 {
		changes.Add(key, e.greatest, count-1)
	}
}

// extremes has those of one ranked input in each group that a worker sees in a step.
type extremes struct {
	// place is the input's among the ranked ones.
	place int
	items []extreme
	// spans have the values that are not yet in items, and spare their rows the encoding.
	spans   []span
	bounds  types.Vector
	scratch []byte
}

// span is the range of some values, as integers of one scale.
type span struct {
	low, high int64
	scale     int32
	known     bool
}

// consider takes each row of v, which is the ranked input at some place, into its group.
func (e *extremes) consider(place int, v *types.Vector, groups []int32, count int) {
	e.items, e.spans = slices.Grow(e.items, count-len(e.items))[:count], slices.Grow(e.spans, count-len(e.spans))[:count]
	e.place, e.bounds.Type = place, v.Type
	kind := v.Type.Kind
	wordsOrder := kind.IsInteger() || kind == types.Date || kind == types.Timestamp || kind == types.TimestampTZ
	for row, group := range groups {
		if v.IsNull(row) {
			continue
		}
		value, scale, isInteger := v.Words[row], int32(0), wordsOrder
		if kind == types.Numeric {
			value, scale, isInteger = v.SmallDecimal(row)
		}
		switch s := &e.spans[group]; {
		case isInteger && !s.known:
			*s = span{value, value, scale, true}
		case isInteger && s.scale == scale:
			s.low, s.high = min(s.low, value), max(s.high, value)
		default:
			e.encode(int(group), v, row)
		}
	}
}

func (e *extremes) encode(group int, v *types.Vector, row int) {
	e.scratch = appendRanked(e.scratch[:0], e.place, v, row)
	e.items[group].consider(e.scratch)
}

func (e *extremes) send(changes *arrangement.Changes, key arrangement.Key, group int, count int64) {
	if count == 0 {
		return
	}
	if s := e.spans[group]; s.known {
		e.bounds.Reset()
		for row, value := range [...]int64{s.low, s.high} {
			if e.bounds.Type.Kind == types.Numeric {
				e.bounds.AppendTail(types.AppendDecimal(e.bounds.Data, types.Decimal{Small: value, Scale: s.scale}))
			} else {
				e.bounds.AppendWord(value)
			}
			e.encode(group, &e.bounds, row)
		}
	}
	e.items[group].send(changes, key, count)
}

// reset keeps the items' buffers.
func (e *extremes) reset() {
	for i := range e.items {
		e.items[i].reset()
	}
	clear(e.spans)
	e.items, e.spans = e.items[:0], e.spans[:0]
}

// winners merges new items into a group, and keeps only the extremes of each place.
type winners struct {
	all, changes arrangement.Changes
	best         extreme
}

func (w *winners) merge(ordered *arrangement.Handle, e *arrangement.Entry, arrived *arrangement.Changes, run *arrangement.Run) ([]byte, error) {
	w.all.Reset()
	w.changes.Reset()
	err := ordered.Walk(e.Key, e.Value, arrangement.Now, 0, func(item []byte, count int64) bool {
		w.all.Add(e.Key, item, count)
		w.changes.Add(e.Key, item, -count)
		return true
	})
	if err != nil {
		return nil, err
	}
	for i := run.First; i < run.End; i++ {
		item, count := arrived.At(int(i))
		w.all.Add(e.Key, item, count)
	}
	w.all.Sort()
	total := int64(0)
	for i := range w.all.Len() {
		item, count := w.all.At(i)
		if total > 0 && !bytes.HasPrefix(item, w.best.least[:rankTagSize]) {
			w.send(e.Key, &total)
		}
		w.best.consider(item)
		total += count
	}
	w.send(e.Key, &total)
	w.changes.Sort()
	return ordered.Merge(e, &w.changes, 0, w.changes.Len())
}

// send ends a place.
func (w *winners) send(key arrangement.Key, total *int64) {
	w.best.send(&w.changes, key, *total)
	w.best.reset()
	*total = 0
}
