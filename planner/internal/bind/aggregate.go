package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// aggregates gives each aggregate's function, and its result for a kind of
// argument, which is Unknown if it takes no such argument.
var aggregates = map[string]struct {
	function plan.AggregateFunc
	result   func(types.Kind) types.Kind
}{
	"count": {plan.Count, func(types.Kind) types.Kind { return types.Int8 }},
	"sum":   {plan.Sum, sumResult},
	"avg":   {plan.Avg, averageResult},
	"min":   {plan.Min, extremeResult},
	"max":   {plan.Max, extremeResult},
}

func sumResult(arg types.Kind) types.Kind {
	switch arg {
	case types.Int2, types.Int4:
		return types.Int8
	case types.Float4:
		return arg
	}
	return averageResult(arg)
}

func averageResult(arg types.Kind) types.Kind {
	switch {
	case arg.IsInteger(), arg == types.Numeric:
		return types.Numeric
	case arg.IsFloat():
		return types.Float8
	case arg == types.Interval:
		return arg
	}
	return types.Unknown
}

func extremeResult(arg types.Kind) types.Kind {
	switch arg {
	case types.Bool, types.Bytea:
		return types.Unknown
	case types.Varchar:
		return types.Text
	}
	return arg
}

// aggregateCall is one aggregate of a grouping.
type aggregateCall struct {
	logical.Aggregate
	distinct bool
}

func isAggregate(name string) bool {
	_, ok := aggregates[name]
	return ok
}

func (b *Binder) aggregateOrWindow(c context, n *ast.Call) *logical.Expr {
	if n.Over != nil || len(n.OrderBy) > 0 || n.Variadic {
		return b.Fail(n.Position(), sqlerr.Unsupported("OVER, ORDER BY or VARIADIC in a call"))
	}
	return b.aggregate(c, n)
}

func (b *Binder) arraySubquery(_ context, n *ast.ArraySubquery) *logical.Expr {
	return b.Fail(n.Position(), sqlerr.Unsupported("ARRAY"))
}

func (b *Binder) groupingCall(_ context, n *ast.Grouping) *logical.Expr {
	return b.Fail(n.Position(), sqlerr.Unsupported("GROUPING"))
}

// aggregate adds a call to the context's grouping, and returns its column.
func (b *Binder) aggregate(c context, n *ast.Call) *logical.Expr {
	inner := context{scope: c.scope, clause: c.clause, inAggregate: true}
	reads := b.outerReads()
	args, definition := b.exprs(inner, n.Args), aggregates[n.Name]
	call, result := aggregateCall{Aggregate: logical.Aggregate{Func: definition.function}}, types.Int8
	var arg *logical.Expr
	switch {
	case n.Name == "count" && n.Star:
		arg = logical.Bool(true)
	case n.Name == "count" && len(args) == 0:
		return b.Failf(n.Position(), sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	case len(args) != 1:
		return b.Fail(n.Position(), noSuchFunction(n.Name, args))
	case args[0].Type.Kind == types.Unknown && definition.result(types.Text) == types.Unknown:
		return b.Fail(n.Position(), sqlerr.New(sqlerr.AmbiguousFunction, "function %s(unknown) is not unique", n.Name).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts."))
	default:
		arg = b.typed(args[0])
		if result = definition.result(arg.Type.Kind); result == types.Unknown {
			return b.Fail(n.Position(), noSuchFunction(n.Name, args))
		}
	}
	if n.Filter != nil {
		arg = logical.When(b.condition(context{scope: c.scope, clause: "FILTER"}, n.Filter, "FILTER"), arg)
	}
	if f := b.innermostReadSince(reads); f != nil && logical.ColumnsOf(arg).Empty() {
		return b.outerAggregate(f, n)
	}
	switch {
	case c.inAggregate:
		return b.Failf(n.Position(), sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case c.grouping == nil:
		return b.Failf(n.Position(), sqlerr.GroupingError, "aggregate functions are not allowed in %s", c.clause)
	case n.Star && n.Filter == nil:
		call.Func = plan.CountRows
	default:
		call.Arg = b.Plan.Compute(c.grouping.inputs, "", arg)
		call.distinct = n.Distinct && call.Func != plan.Min && call.Func != plan.Max
	}
	return placed(b.Plan.Read(b.addAggregate(c.grouping, call, n.Name, result)), n.Position())
}

// outerAggregate binds a call that reads only the columns of enclosing queries.
// It aggregates the rows of the innermost of these, and is a constant here.
func (b *Binder) outerAggregate(f *frame, n *ast.Call) *logical.Expr {
	defer func(outer *frame) { b.outer = outer }(b.outer)
	b.outer = f.outer
	return b.outerValue(f, b.expr(f.context, n), n.Position())
}

func (b *Binder) addAggregate(g *grouping, call aggregateCall, name string, result types.Kind) logical.ColumnID {
	for _, other := range g.calls {
		if other.Func == call.Func && other.Arg == call.Arg && other.distinct == call.distinct {
			return other.ID
		}
	}
	call.ID = b.Plan.NewColumn(logical.Column{Name: name, Type: types.Of(result)})
	g.calls = append(g.calls, call)
	g.results.Add(call.ID)
	return call.ID
}

// reduce returns the node that computes a grouping. The plain aggregates share
// one Reduce, as do the DISTINCT ones of each argument, and these are joined.
func (b *Binder) reduce(g *grouping) logical.Node {
	var branches [][]aggregateCall
	for _, call := range g.calls {
		i := slices.IndexFunc(branches, func(branch []aggregateCall) bool {
			return branch[0].distinct == call.distinct && (!call.distinct || branch[0].Arg == call.Arg)
		})
		if i < 0 {
			i, branches = len(branches), append(branches, nil)
		}
		branches[i] = append(branches[i], call)
	}
	same := func(id logical.ColumnID) logical.ColumnID { return id }
	switch len(branches) {
	case 0:
		return reduceBranch(g.inputs, g.keys, nil, same)
	case 1:
		return reduceBranch(g.inputs, g.keys, branches[0], same)
	}
	first := logical.Share(g.inputs)
	node := logical.Node(reduceBranch(first, g.keys, branches[0], same))
	for _, branch := range branches[1:] {
		ref := b.Plan.NewRef(first.Shared)
		join := &logical.Join{Left: node, Right: reduceBranch(ref, g.keys, branch, ref.ColumnFor)}
		for _, key := range g.keys {
			join.Keys = append(join.Keys, logical.JoinKey{Left: key, Right: ref.ColumnFor(key), NullsMatch: true})
		}
		node = join
	}
	return node
}

// reduceBranch computes calls that are all plain, or all DISTINCT on one
// argument. Rename gives the id in input of each of the grouping's columns.
func reduceBranch(input logical.Node, keys []logical.ColumnID, calls []aggregateCall, rename func(logical.ColumnID) logical.ColumnID) *logical.Reduce {
	reduce := &logical.Reduce{Input: input}
	for _, key := range keys {
		reduce.Keys = append(reduce.Keys, rename(key))
	}
	for _, call := range calls {
		if call.Func != plan.CountRows {
			call.Arg = rename(call.Arg)
		}
		reduce.Aggregates = append(reduce.Aggregates, call.Aggregate)
	}
	if len(calls) > 0 && calls[0].distinct {
		reduce.Input = &logical.Reduce{Input: input, Keys: appendNew(slices.Clone(reduce.Keys), reduce.Aggregates[0].Arg)}
	}
	return reduce
}

func appendNew(ids []logical.ColumnID, id logical.ColumnID) []logical.ColumnID {
	if slices.Contains(ids, id) {
		return ids
	}
	return append(ids, id)
}
