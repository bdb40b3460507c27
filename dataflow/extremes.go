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
	items []extreme
	// spans spare most rows the encoding of their item.
	spans   []span
	scratch []byte
}

// span is a range between two values that a group has had, as integers of one scale.
type span struct {
	low, high int64
	scale     int32
	known     bool
}

// widen reports whether a value lies outside the span, which then reaches to it.
func (s *span) widen(value int64, scale int32) bool {
	switch {
	case !s.known || s.scale != scale:
		*s = span{value, value, scale, true}
	case value < s.low:
		s.low = value
	case value > s.high:
		s.high = value
	default:
		return false
	}
	return true
}

// consider takes each row of v, which is the ranked input at some place, into its group.
func (e *extremes) consider(place int, v *types.Vector, groups []int32, count int) {
	e.items, e.spans = slices.Grow(e.items, count-len(e.items))[:count], slices.Grow(e.spans, count-len(e.spans))[:count]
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
		if !isInteger || e.spans[group].widen(value, scale) {
			e.scratch = appendRanked(e.scratch[:0], place, v, row)
			e.items[group].consider(e.scratch)
		}
	}
}

func (e *extremes) send(changes *arrangement.Changes, key arrangement.Key, group int, count int64) {
	if count > 0 {
		e.items[group].send(changes, key, count)
	}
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
