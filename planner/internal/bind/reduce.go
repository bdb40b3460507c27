package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// aggregateCall is one aggregate of a grouping.
type aggregateCall struct {
	branch
	id       logical.ColumnID
	function plan.AggregateFunc
	ordered  plan.OrderedFunction
	args     []logical.ColumnID
	// unfiltered is the column of a count(DISTINCT column) FILTER (…), whose args have it only where the filter holds.
	unfiltered []logical.ColumnID
}

// branch is how an aggregate wants its input. Those that agree are computed together.
type branch struct {
	kind branchKind
	// filters keep rows, and distinct then keeps one for each of its values.
	filters, distinct []logical.ColumnID
	order             []logical.SortKey
}

type branchKind uint8

const (
	inAnyOrder  branchKind = iota
	inOrder                // folds and percentiles
	byFrequency            // the mode of the order's column
	byDimension            // sums and averages of the vectors in the order's column
)

func (b branch) equal(other branch) bool {
	return b.kind == other.kind && slices.Equal(b.filters, other.filters) && slices.Equal(b.distinct, other.distinct) && slices.Equal(b.order, other.order)
}

func (b *Binder) addAggregate(g *grouping, call aggregateCall, name string, result types.Type) *logical.Expr {
	for _, other := range g.calls {
		if other.equal(call.branch) && other.function == call.function && other.ordered == call.ordered && slices.Equal(other.args, call.args) {
			return b.Plan.Read(other.id)
		}
	}
	call.id = b.Plan.NewColumn(logical.Column{Name: name, Type: result})
	g.calls = append(g.calls, call)
	g.results.Add(call.id)
	return b.Plan.Read(call.id)
}

// reader is one reading of a grouping's input, and its id for each column of that.
type reader struct {
	node   logical.Node
	rename func(logical.ColumnID) logical.ColumnID
}

func (r reader) all(ids ...logical.ColumnID) (renamed []logical.ColumnID) {
	for _, id := range ids {
		renamed = append(renamed, r.rename(id))
	}
	return renamed
}

func (r reader) order(keys []logical.SortKey) []logical.SortKey {
	renamed := slices.Clone(keys)
	for i, key := range keys {
		renamed[i].Column = r.rename(key.Column)
	}
	return renamed
}

func (b *Binder) reread(shared *logical.Shared) reader {
	ref := b.Plan.NewRef(shared)
	return reader{ref, ref.ColumnFor}
}

// reduce returns the node that computes a grouping from the rows of input.
func (b *Binder) reduce(g *grouping, input logical.Node) logical.Node {
	if input = b.withSets(g.inputs, input); g.sets != nil {
		return b.reduceSets(g, &logical.Shared{Root: input})
	}
	first, shared := reader{input, func(id logical.ColumnID) logical.ColumnID { return id }}, logical.Share(input)
	branches := branchesOf(g.calls, g.keys)
	if len(branches) > 1 {
		first.node = shared
	}
	return b.joinBranches(first, shared.Shared, g.keys, branches)
}

// branchesOf sorts calls by their branch. The first has a row for every group, even if that takes one
// without calls. Those that count one column's distinct values under different filters share a branch.
func branchesOf(calls []aggregateCall, keys []logical.ColumnID) (branches [][]aggregateCall) {
	for _, call := range calls {
		sharesValues := func(other aggregateCall) bool {
			return other.id != call.id && (other.equal(branch{distinct: call.unfiltered}) || slices.Equal(other.unfiltered, call.unfiltered))
		}
		if call.unfiltered != nil && slices.ContainsFunc(calls, sharesValues) {
			call.distinct = call.unfiltered
		} else {
			call.unfiltered = nil
		}
		i := slices.IndexFunc(branches, func(others []aggregateCall) bool { return others[0].equal(call.branch) })
		if i < 0 {
			i, branches = len(branches), append(branches, nil)
		}
		branches[i] = append(branches[i], call)
	}
	complete := slices.IndexFunc(branches, func(calls []aggregateCall) bool { return calls[0].hasEveryGroup(keys) })
	if complete < 0 {
		return slices.Insert(branches, 0, nil)
	}
	branches[0], branches[complete] = branches[complete], branches[0]
	return branches
}

func (b branch) hasEveryGroup(keys []logical.ColumnID) bool {
	return b.kind == inAnyOrder || b.kind != byDimension && len(b.filters) == 0 && len(keys) > 0
}

// joinBranches gives the keys under the ids of first, and the calls of all the branches.
func (b *Binder) joinBranches(first reader, input *logical.Shared, keys []logical.ColumnID, branches [][]aggregateCall) logical.Node {
	node := b.reduceBranch(first, keys, branches[0])
	for _, calls := range branches[1:] {
		other := b.reread(input)
		join := &logical.Join{Left: node, Right: b.reduceBranch(other, keys, calls)}
		if !calls[0].hasEveryGroup(keys) {
			join.Kind = plan.LeftOuter
		}
		for _, key := range keys {
			join.Keys = append(join.Keys, logical.JoinKey{Left: first.rename(key), Right: other.rename(key), NullsMatch: true})
		}
		node = join
	}
	return node
}

func (b *Binder) reduceBranch(input reader, keys []logical.ColumnID, calls []aggregateCall) logical.Node {
	node, wanted := input.node, branch{}
	if keys = input.all(keys...); len(calls) > 0 {
		wanted = calls[0].branch
	}
	for _, filter := range input.all(wanted.filters...) {
		node = logical.Filtered(node, []*logical.Expr{b.Plan.Read(filter)})
	}
	order := input.order(wanted.order)
	calls = slices.Clone(calls)
	for i := range calls {
		calls[i].args = input.all(calls[i].args...)
	}
	if len(wanted.distinct) > 0 {
		node = b.distinctRows(node, appendNew(slices.Clone(keys), slices.Concat(input.all(wanted.distinct...), logical.SortColumns(order))...), calls)
	}
	switch wanted.kind {
	case byFrequency:
		return b.mostFrequent(node, keys, order[0], calls[0].id)
	case byDimension:
		return b.reduceByDimension(node, keys, calls)
	case inOrder:
		reduce := &logical.OrderedReduce{Input: node, Keys: keys, Order: order}
		for _, call := range calls {
			reduce.Calls = append(reduce.Calls, logical.OrderedCall{ID: call.id, OrderedFunction: call.ordered, Args: call.args})
		}
		return reduce
	}
	reduce := &logical.Reduce{Input: node, Keys: keys}
	for _, call := range calls {
		aggregate := logical.Aggregate{ID: call.id, Func: call.function}
		if len(call.args) > 0 {
			aggregate.Arg = call.args[0]
		}
		reduce.Aggregates = append(reduce.Aggregates, aggregate)
	}
	return reduce
}

// distinctRows keeps one row for each value of some columns. It gives a call with a filter of its own
// a new argument, which is NULL for a value that no row has passed it with.
func (b *Binder) distinctRows(input logical.Node, columns []logical.ColumnID, calls []aggregateCall) logical.Node {
	distinct := &logical.Reduce{Input: input, Keys: columns}
	var marks []logical.Item
	for i, call := range calls {
		if call.unfiltered == nil {
			// What the call reads follows from the distinct columns, and so makes no further rows.
			distinct.Keys = appendNew(distinct.Keys, call.args...)
			continue
		}
		passed := logical.Aggregate{ID: b.Plan.NewColumn(logical.Column{Name: "passed", Type: bigint}), Func: plan.Count, Arg: call.args[0]}
		mark := logical.When(logical.Compare(">", b.Plan.Read(passed.ID), logical.Constant(bigint, types.Value{})), logical.Bool(true))
		calls[i].args = []logical.ColumnID{b.Plan.NewColumn(logical.Column{Type: mark.Type})}
		distinct.Aggregates, marks = append(distinct.Aggregates, passed), append(marks, logical.Item{ID: calls[i].args[0], Expr: mark})
	}
	if marks == nil {
		return distinct
	}
	marked := b.Plan.Keep(distinct, distinct.Keys)
	marked.Items = append(marked.Items, marks...)
	return marked
}

// mostFrequent gives each group's keys, and as result the first of its commonest values.
func (b *Binder) mostFrequent(input logical.Node, keys []logical.ColumnID, value logical.SortKey, result logical.ColumnID) logical.Node {
	count := logical.Aggregate{ID: b.Plan.NewColumn(logical.Column{Name: "count", Type: bigint})}
	counts := &logical.Reduce{Input: input, Keys: appendNew(slices.Clone(keys), value.Column), Aggregates: []logical.Aggregate{count}}
	top := &logical.TopK{Input: counts, Keys: keys, Order: []logical.SortKey{{Column: count.ID, Descending: true}, value}, Limit: 1}
	return b.Plan.Rename(top, append(slices.Clip(keys), value.Column), append(slices.Clip(keys), result))
}

func appendNew(ids []logical.ColumnID, more ...logical.ColumnID) []logical.ColumnID {
	for _, id := range more {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
