package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// reduceSpec says what a reduce keeps for each group.
type reduceSpec struct {
	keys       []int
	aggregates []plan.Aggregate
	inputs     []aggregate.Input
	// inputOf has the input of each key and then each aggregate, where it has one.
	inputOf []int
	// ranked lists the inputs whose values are kept in order. A group holds them
	// all, one input after another, each item starting with its place here.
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

// groupRows turns the state of a reduce's groups into its output rows.
type groupRows struct {
	*site
	spec            *reduceSpec
	totals, ordered *arrangement.Handle
	// entries and rankedEntries have the same keys, in the two arrangements.
	entries, rankedEntries []arrangement.Entry
	state                  aggregate.State
	out                    *batch.Batch
	scratch                []byte
}

func newGroupRows(s *site, reduce *node, spec *reduceSpec) groupRows {
	r := groupRows{site: s, spec: spec, totals: s.open(reduce, 0), out: batch.New(reduce.types)}
	if len(spec.ranked) > 0 {
		r.ordered = s.open(reduce, 1)
	}
	return r
}

// fetch reads the state of the groups whose keys are in entries.
func (r *groupRows) fetch() error {
	if r.ordered != nil {
		r.rankedEntries = append(r.rankedEntries[:0], r.entries...)
		if err := r.ordered.Fetch(r.rankedEntries, arrangement.Now); err != nil {
			return err
		}
	}
	return r.totals.Fetch(r.entries, arrangement.Now)
}

func (r *groupRows) rankedValues(entry int) []byte {
	if r.ordered == nil {
		return nil
	}
	return r.rankedEntries[entry].Value
}

// appendRow outputs the row of the current state, or its error.
func (r *groupRows) appendRow(key arrangement.Key, group []byte, diff int64) error {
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
func (r *groupRows) appendExtreme(out *types.Vector, key arrangement.Key, group []byte, input int, greatest bool) (err error) {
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
