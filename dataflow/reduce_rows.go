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
	// keys are the key columns of the input, and leading those of the output.
	keys, leading []int
	aggregates    []plan.Aggregate
	inputs        []aggregate.Input
	// inputOf has the input of each key and then each aggregate, where it has one.
	inputOf []int
	// extremeColumns lists the output columns that are a least or greatest value.
	extremeColumns []int
	// ranked lists the inputs whose values are kept in order. A group holds them
	// all, one input after another, each item starting with its place here.
	ranked []int
	// onlyGrows says that the input never retracts a row.
	onlyGrows bool
}

const rankTagSize = 2

func newReduceSpec(n *plan.Reduce) *reduceSpec {
	spec := &reduceSpec{keys: n.Keys, leading: sequence(0, len(n.Keys)), aggregates: n.Aggregates}
	use := func(a plan.Aggregate) {
		input, ranked := aggregate.AddInput(&spec.inputs, a), a.Func == plan.Min || a.Func == plan.Max
		if ranked && !slices.Contains(spec.ranked, input) {
			spec.ranked = append(spec.ranked, input)
		}
		if ranked {
			spec.extremeColumns = append(spec.extremeColumns, len(spec.inputOf))
		}
		spec.inputOf = append(spec.inputOf, input)
	}
	for _, column := range n.Keys {
		if n.Input.Types()[column].Kind.KeyIsExact() {
			spec.inputOf = append(spec.inputOf, -1)
		} else {
			// The key does not say whether to show 1.0 or 1.00: show one that is present.
			use(plan.Aggregate{Func: plan.Min, Column: column})
		}
	}
	for _, a := range n.Aggregates {
		use(a)
	}
	return spec
}

// groupRows turns the states of a reduce's groups into its output, a chunk of
// rows at a time. Whoever embeds it fills in the key columns that are exact.
type groupRows struct {
	*site
	spec            *reduceSpec
	totals, ordered *arrangement.Handle
	scratch         []byte

	// out has only diffs and extremes until complete computes the other
	// aggregates, from the state that states has for each row.
	out    *batch.Batch
	states []aggregate.State
	arena  aggregate.Arena
	summer aggregate.Summer
	// overflows has the error of each row that has one.
	overflows map[int]error
	sieve     rowSieve
}

func newGroupRows(s *site, reduce *node, spec *reduceSpec) groupRows {
	r := groupRows{site: s, spec: spec, totals: s.open(reduce, 0), out: batch.New(reduce.types)}
	if len(spec.ranked) > 0 {
		r.ordered = s.open(reduce, 1)
	}
	return r
}

// addExtremes appends the extremes of a state, from its group of ranked values.
func (r *groupRows) addExtremes(key arrangement.Key, state aggregate.State, values []byte) error {
	keys := len(r.spec.keys)
	for _, column := range r.spec.extremeColumns {
		greatest := column >= keys && r.spec.aggregates[column-keys].Func == plan.Max
		if err := r.appendExtreme(&r.out.Columns[column], key, state, values, r.spec.inputOf[column], greatest); err != nil {
			return err
		}
	}
	return nil
}

// complete finishes the rows. One whose sum overflows becomes an error, and gets a diff of zero.
func (r *groupRows) complete() error {
	for i, a := range r.spec.aggregates {
		column := len(r.spec.keys) + i
		if a.Func != plan.Min && a.Func != plan.Max {
			r.summer.AppendAll(&r.out.Columns[column], a.Func, r.states, r.spec.inputOf[column], r.noteOverflow)
		}
	}
	for row, overflow := range r.overflows {
		if err := r.fail(overflow, r.out.Diffs[row]); err != nil {
			return err
		}
		r.out.Diffs[row] = 0
	}
	return nil
}

func (r *groupRows) noteOverflow(row int, err error) {
	if r.overflows == nil {
		r.overflows = map[int]error{}
	}
	if r.overflows[row] == nil {
		r.overflows[row] = err
	}
}

func (r *groupRows) clearRows() {
	r.out.Reset()
	r.arena.Reset()
	r.states, r.overflows = r.states[:0], nil
}

// appendExtreme appends the least or greatest value of a ranked input.
func (r *groupRows) appendExtreme(out *types.Vector, key arrangement.Key, state aggregate.State, group []byte, input int, greatest bool) (err error) {
	count, rank := state.Count(input), int64(0)
	if count == 0 {
		out.AppendNull()
		return nil
	}
	for _, earlier := range r.spec.ranked[:slices.Index(r.spec.ranked, input)] {
		rank += state.Count(earlier)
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
