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

// branchesOf sorts calls by their branch. The first has a row for every group,
// even if that takes one without calls.
func branchesOf(calls []aggregateCall, keys []logical.ColumnID) (branches [][]aggregateCall) {
	for _, call := range calls {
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
	return b.kind == inAnyOrder || len(b.filters) == 0 && len(keys) > 0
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
	if len(wanted.distinct) > 0 {
		// What the calls read follows from the distinct columns, and so makes no further rows.
		kept := appendNew(slices.Clone(keys), slices.Concat(input.all(wanted.distinct...), logical.SortColumns(order))...)
		for _, call := range calls {
			kept = appendNew(kept, input.all(call.args...)...)
		}
		node = &logical.Reduce{Input: node, Keys: kept}
	}
	switch wanted.kind {
	case byFrequency:
		return b.mostFrequent(node, keys, order[0], calls[0].id)
	case inOrder:
		reduce := &logical.OrderedReduce{Input: node, Keys: keys, Order: order}
		for _, call := range calls {
			reduce.Calls = append(reduce.Calls, logical.OrderedCall{ID: call.id, OrderedFunction: call.ordered, Args: input.all(call.args...)})
		}
		return reduce
	}
	reduce := &logical.Reduce{Input: node, Keys: keys}
	for _, call := range calls {
		aggregate := logical.Aggregate{ID: call.id, Func: call.function}
		if len(call.args) > 0 {
			aggregate.Arg = input.rename(call.args[0])
		}
		reduce.Aggregates = append(reduce.Aggregates, aggregate)
	}
	return reduce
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
