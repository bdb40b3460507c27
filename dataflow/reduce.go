package dataflow

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// reduce is GROUP BY. For each group that a step touches, it retracts the row of
// the old state and inserts that of the new, unless they are the same.
//
// Counts and sums live in an accumulator arrangement, and are added up on each
// worker before the exchange, so a change costs O(1) and a hot key crosses once.
// The values under min and max live in an ordered one, at O(log n) a change.
type reduce struct {
	*site
	spec            *reduceSpec
	totals, ordered *arrangement.Handle

	groups  grouper
	partial *aggregate.Partial
	// extremes stands in for the ranked values in a run that only inserts.
	extremes []extremes

	state   aggregate.State
	out     *batch.Batch
	keys    []arrangement.Key
	scratch []byte
}

type reduceSpec struct {
	keys       []int
	aggregates []plan.Aggregate
	inputs     []aggregate.Input
	// inputOf has the input of each key and then each aggregate, where it has one.
	inputOf []int
	// ranked lists the inputs whose values are kept in order. A group holds them
	// all, one input after another, each item starting with its place here plus
	// one. In the exchange, a change to the totals starts with zero.
	ranked []int
}

const rankTagSize = 2

func newReduceSpec(n *plan.Reduce) *reduceSpec {
	spec := &reduceSpec{keys: n.Keys, aggregates: n.Aggregates}
	use := func(column int, summed, ranked bool) {
		input := slices.IndexFunc(spec.inputs, func(i aggregate.Input) bool { return i.Column == column })
		if input < 0 {
			input, spec.inputs = len(spec.inputs), append(spec.inputs, aggregate.Input{Column: column})
		}
		spec.inputs[input].Summed = spec.inputs[input].Summed || summed
		if ranked && !slices.Contains(spec.ranked, input) {
			spec.ranked = append(spec.ranked, input)
		}
		spec.inputOf = append(spec.inputOf, input)
	}
	for _, column := range n.Keys {
		if n.Input.Types()[column].Kind.KeyIsExact() {
			spec.inputOf = append(spec.inputOf, -1)
		} else {
			// The key does not say whether to show 1.0 or 1.00: show one that is present.
			use(column, false, true)
		}
	}
	for _, a := range n.Aggregates {
		if a.Func == plan.CountRows {
			spec.inputOf = append(spec.inputOf, -1)
		} else {
			use(a.Column, a.Func == plan.Sum || a.Func == plan.Avg, a.Func == plan.Min || a.Func == plan.Max)
		}
	}
	return spec
}

func newReduce(s *site, spec *reduceSpec) *reduce {
	r := &reduce{site: s, spec: spec, totals: s.open(s.node, 0), partial: aggregate.NewPartial(spec.inputs), out: batch.New(s.types)}
	if len(spec.ranked) > 0 {
		r.ordered = s.open(s.node, 1)
	}
	if s.run.insertOnly {
		r.extremes = make([]extremes, len(spec.ranked))
	}
	return r
}

func (r *reduce) push(_ int, b *batch.Batch) error {
	groups := r.groups.assign(b, r.spec.keys)
	r.partial.Add(b, groups, r.groups.count())
	for place, input := range r.spec.ranked {
		v := &b.Columns[r.spec.inputs[input].Column]
		for row, group := range groups {
			if v.IsNull(row) {
				continue
			}
			r.scratch = binary.BigEndian.AppendUint16(r.scratch[:0], uint16(place+1))
			r.scratch = batch.PackValue(types.AppendKey(r.scratch, v, row), v, row)
			if r.extremes != nil {
				r.extremes[place].consider(int(group), r.scratch)
			} else {
				key := r.groups.key(int(group))
				r.outbox(key).Add(key, r.scratch, b.Diffs[row])
			}
		}
	}
	return nil
}

func (r *reduce) seal() {
	if r.run.filling && r.worker == 0 && len(r.spec.keys) == 0 {
		// Without keys there is a group even if no row came.
		none := batch.New(r.inputs[0].types)
		r.partial.Add(none, r.groups.assign(none, nil), 1)
	}
	for group := range r.groups.count() {
		key := r.groups.key(group)
		changes := r.outbox(key)
		// The worker's number keeps equal changes from two workers apart.
		item := append(changes.Begin(key), 0, 0, byte(r.worker))
		changes.End(r.partial.Append(item, group), 1)
		for place := range r.extremes {
			r.extremes[place].send(changes, key, group, r.partial.Count(r.spec.ranked[place], group))
		}
	}
}

const totalsTagSize = rankTagSize + 1

func (r *reduce) flush() error {
	changes := r.collect()
	var groups [][]byte
	err := eachRun(changes, r.totals, arrangement.Now, &r.keys, func(run *arrangement.Run, key arrangement.Key, totals []byte) (err error) {
		var group []byte
		if r.ordered != nil {
			if len(groups) == 0 {
				if groups, err = r.ordered.Fetch(r.keys, arrangement.Now); err != nil {
					return err
				}
			}
			group, groups = groups[0], groups[1:]
		}
		return r.update(key, totals, group, changes, run)
	})
	if err != nil {
		return err
	}
	return r.emitAndReset(r.out)
}

// update applies a run to one group's totals and ranked values.
func (r *reduce) update(key arrangement.Key, totals, group []byte, changes *arrangement.Changes, run *arrangement.Run) (err error) {
	always, first := len(r.spec.keys) == 0, r.out.Len()
	r.state.Reset()
	r.state.Add(totals)
	if r.state.Rows != 0 || always && !r.run.filling {
		if err := r.appendRow(key, group, -1); err != nil {
			return err
		}
	}
	next := int(run.First)
	for ; next < int(run.End); next++ {
		item, _ := changes.At(next)
		if binary.BigEndian.Uint16(item) != 0 {
			break
		}
		r.state.Add(item[totalsTagSize:])
	}
	if next < int(run.End) {
		if group, err = r.ordered.Merge(key, group, changes, next, int(run.End)); err != nil {
			return err
		}
	}
	if r.scratch = r.state.Append(r.scratch[:0]); string(r.scratch) != string(totals) {
		r.totals.Put(key, r.scratch)
	}
	if r.state.Rows != 0 || always {
		if err := r.appendRow(key, group, 1); err != nil {
			return err
		}
	}
	if r.out.Len() == first+2 && sameRow(r.out, first, first+1) {
		r.out.Truncate(first)
	}
	return r.emitIfFull(r.out)
}

func sameRow(b *batch.Batch, i, j int) bool {
	for column := len(b.Columns) - 1; column >= 0; column-- {
		switch v := &b.Columns[column]; {
		case v.IsNull(i) || v.IsNull(j):
			if v.IsNull(i) != v.IsNull(j) {
				return false
			}
		case v.Type.Kind.IsBytes():
			if string(v.Bytes(i)) != string(v.Bytes(j)) {
				return false
			}
		case v.Words[i] != v.Words[j]:
			return false
		}
	}
	return true
}

// appendRow outputs the row of the current state, or its error.
func (r *reduce) appendRow(key arrangement.Key, group []byte, diff int64) error {
	rest, keys := key.Bytes, len(r.spec.keys)
	for column, input := range r.spec.inputOf {
		out := &r.out.Columns[column]
		var err error
		switch {
		case column < keys && input < 0:
			rest = out.AppendFromKey(rest)
		case column < keys:
			length, _ := types.SplitKey(rest, out.Type.Kind)
			rest, err = rest[length:], r.appendExtreme(out, key, group, input, false)
		case input < 0:
			out.AppendWord(r.state.Rows)
		default:
			switch function := r.spec.aggregates[column-keys].Func; function {
			case plan.Count:
				out.AppendWord(r.state.Count(input))
			case plan.Min, plan.Max:
				err = r.appendExtreme(out, key, group, input, function == plan.Max)
			default:
				if overflow := r.state.AppendSum(out, input, function == plan.Avg); overflow != nil {
					r.out.Truncate(r.out.Len())
					return r.fail(overflow, diff)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	r.out.Diffs = append(r.out.Diffs, diff)
	return nil
}

// appendExtreme appends the least or greatest value of a ranked input.
func (r *reduce) appendExtreme(out *types.Vector, key arrangement.Key, group []byte, input int, greatest bool) (err error) {
	count, rank := r.state.Count(input), int64(0)
	if count == 0 {
		out.AppendNull()
		return nil
	}
	for _, earlier := range r.spec.ranked[:slices.Index(r.spec.ranked, input)] {
		rank += r.state.Count(earlier)
	}
	if greatest {
		rank += count - 1
	}
	if r.scratch, _, err = r.ordered.ItemAt(r.scratch[:0], key, group, arrangement.Now, rank); err != nil {
		return err
	}
	length, _ := types.SplitKey(r.scratch[rankTagSize:], out.Type.Kind)
	batch.UnpackValue(out, r.scratch[rankTagSize+length:])
	return nil
}

func (r *reduce) reset() {
	r.groups.reset()
	r.partial.Reset()
	r.out.Reset()
}

// extremes has the least and the greatest item of each group.
type extremes struct{ least, greatest [][]byte }

func (e *extremes) consider(group int, item []byte) {
	for group >= len(e.least) {
		e.least, e.greatest = append(e.least, nil), append(e.greatest, nil)
	}
	if e.least[group] == nil || string(item) < string(e.least[group]) {
		e.least[group] = append(e.least[group][:0], item...)
	}
	if string(item) > string(e.greatest[group]) {
		e.greatest[group] = append(e.greatest[group][:0], item...)
	}
}

// send lets the greatest item stand for every value but the least, so that ranks still hold.
func (e *extremes) send(changes *arrangement.Changes, key arrangement.Key, group int, count int64) {
	if count > 0 {
		changes.Add(key, e.least[group], 1)
	}
	if count > 1 {
		changes.Add(key, e.greatest[group], count-1)
	}
}
