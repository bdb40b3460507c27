package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Accumulator computes a list of aggregates over one set of rows, which it takes
// one by one or as the summaries of others with the same list.
//
//	summary = field with a Partial's totals, then a field for each Min and Max
//	field   = uvarint length, bytes
type Accumulator struct {
	aggregates []plan.Aggregate
	inputOf    []int
	// read marks the columns, up to the last one that an aggregate reads.
	read    []bool
	row     *batch.Batch
	partial *Partial
	// extremes has the key and packed form of each Min and Max, or nothing.
	extremes [][]byte
	scratch  []byte

	arena  Arena
	summer Summer
	// state has the totals, or is empty if they have changed since it was computed.
	state []State
}

var onlyGroup = []int32{0}

// NewAccumulator returns an empty accumulator for rows of the given types.
func NewAccumulator(aggregates []plan.Aggregate, columns []types.Type) *Accumulator {
	a := &Accumulator{aggregates: aggregates, row: batch.New(columns), extremes: make([][]byte, len(aggregates))}
	var inputs []Input
	for _, aggregate := range aggregates {
		input := -1
		if !isExtreme(aggregate) {
			input = AddInput(&inputs, aggregate)
		}
		if a.inputOf = append(a.inputOf, input); aggregate.Func != plan.CountRows {
			a.read = extend(a.read, max(len(a.read), aggregate.Column+1))
			a.read[aggregate.Column] = true
		}
	}
	a.partial = NewPartial(inputs)
	a.Reset()
	return a
}

func isExtreme(a plan.Aggregate) bool { return a.Func == plan.Min || a.Func == plan.Max }

// Reset forgets every row.
func (a *Accumulator) Reset() {
	a.partial.Reset()
	a.partial.Grow(1)
	for i := range a.extremes {
		a.extremes[i] = a.extremes[i][:0]
	}
	a.state = a.state[:0]
}

func (a *Accumulator) addToTotals(packed []byte, count int64) {
	for column, read := range a.read {
		if v := &a.row.Columns[column]; read {
			v.Reset()
			packed = batch.UnpackValue(v, packed)
		} else {
			packed = batch.SkipValue(packed)
		}
	}
	a.row.Diffs, a.state = append(a.row.Diffs[:0], count), a.state[:0]
	a.partial.Add(a.row, onlyGroup)
}

// candidate returns the last row's value for a Min or Max, or nothing for NULL.
func (a *Accumulator) candidate(aggregate int) []byte {
	v := &a.row.Columns[a.aggregates[aggregate].Column]
	if v.IsNull(0) {
		return nil
	}
	a.scratch = batch.PackValue(types.AppendKey(a.scratch[:0], v, 0), v, 0)
	return a.scratch
}

func (a *Accumulator) consider(aggregate int, value []byte) {
	best := a.extremes[aggregate]
	if len(value) > 0 && (len(best) == 0 || bytes.Compare(value, best) > 0 == (a.aggregates[aggregate].Func == plan.Max)) {
		a.extremes[aggregate] = append(best[:0], value...)
	}
}

// Add adds so many copies of a packed row.
func (a *Accumulator) Add(packed []byte, count int64) {
	a.addToTotals(packed, count)
	for i, aggregate := range a.aggregates {
		if isExtreme(aggregate) {
			a.consider(i, a.candidate(i))
		}
	}
}

// Remove takes out copies of a row, and reports whether the given aggregates are
// still right. A Min or Max is not once its value has been removed.
func (a *Accumulator) Remove(packed []byte, count int64, watched []int) bool {
	a.addToTotals(packed, -count)
	for _, i := range watched {
		if len(a.extremes[i]) > 0 && bytes.Equal(a.candidate(i), a.extremes[i]) {
			return false
		}
	}
	return true
}

// AppendSummary appends what AddSummary takes.
func (a *Accumulator) AppendSummary(dst []byte) []byte {
	a.scratch = a.partial.Append(a.scratch[:0], 0)
	dst = appendField(dst, a.scratch)
	for i, aggregate := range a.aggregates {
		if isExtreme(aggregate) {
			dst = appendField(dst, a.extremes[i])
		}
	}
	return dst
}

// AddSummary adds the rows of another accumulator.
func (a *Accumulator) AddSummary(summary []byte) {
	field, summary := cutField(summary)
	a.partial.Merge(0, field)
	a.state = a.state[:0]
	for i, aggregate := range a.aggregates {
		if isExtreme(aggregate) {
			field, summary = cutField(summary)
			a.consider(i, field)
		}
	}
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte) {
	length, n := binary.Uvarint(data)
	return data[n : n+int(length)], data[n+int(length):]
}

func (a *Accumulator) totals() []State {
	if len(a.state) == 0 {
		a.arena.Reset()
		_, now, _ := a.arena.Advance(nil, a.partial, 0)
		a.state = append(a.state, now)
	}
	return a.state
}

// AppendResult appends the packed value of an aggregate. Scratch has its type.
func (a *Accumulator) AppendResult(dst []byte, aggregate int, scratch *types.Vector) (_ []byte, err error) {
	if best := a.extremes[aggregate]; len(best) > 0 {
		length, _ := types.SplitKey(best, scratch.Type.Kind)
		return append(dst, best[length:]...), nil
	}
	if isExtreme(a.aggregates[aggregate]) {
		return batch.PackNull(dst), nil
	}
	scratch.Reset()
	a.summer.AppendAll(scratch, a.aggregates[aggregate].Func, a.totals(), a.inputOf[aggregate], func(_ int, failure error) { err = failure })
	return batch.PackValue(dst, scratch, 0), err
}

// AppendState appends all that an aggregate remembers. Two accumulators that
// agree on it go on agreeing when they are given the same rows.
func (a *Accumulator) AppendState(dst []byte, aggregate int) []byte {
	switch input := a.inputOf[aggregate]; {
	case isExtreme(a.aggregates[aggregate]):
		return appendField(dst, a.extremes[aggregate])
	case input < 0:
		return binary.AppendVarint(dst, a.totals()[0].Rows())
	case a.aggregates[aggregate].Func == plan.Count:
		return binary.AppendVarint(dst, a.totals()[0].Count(input))
	default:
		terms := a.totals()[0].termsOf(input)
		dst = binary.AppendUvarint(dst, uint64(len(terms)))
		for _, t := range terms {
			dst = t.appendTo(dst)
		}
		return dst
	}
}
