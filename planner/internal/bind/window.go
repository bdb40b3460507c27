package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// windowFunctions gives each function the numbers of arguments that it takes, and
// its result, which is that of its first argument if it is Unknown.
var windowFunctions = map[string]struct {
	function plan.WindowFunc
	arities  []int
	result   types.Kind
}{
	"row_number":   {plan.RowNumber, []int{0}, types.Int8},
	"rank":         {plan.Rank, []int{0}, types.Int8},
	"dense_rank":   {plan.DenseRank, []int{0}, types.Int8},
	"percent_rank": {plan.PercentRank, []int{0}, types.Float8},
	"cume_dist":    {plan.CumeDist, []int{0}, types.Float8},
	"ntile":        {plan.Ntile, []int{1}, types.Int4},
	"lag":          {plan.Lag, []int{1, 2, 3}, types.Unknown},
	"lead":         {plan.Lead, []int{1, 2, 3}, types.Unknown},
	"first_value":  {plan.NthValue, []int{1}, types.Unknown},
	"last_value":   {plan.LastValue, []int{1}, types.Unknown},
	"nth_value":    {plan.NthValue, []int{2}, types.Unknown},
}

// windowing collects the window functions of one SELECT.
type windowing struct {
	// named has the items of the WINDOW clause, each with what it inherits.
	named []*ast.Window
	calls []windowCall
	// results has the column of each call.
	results logical.ColumnSet
}

// window is a bound OVER clause.
type window struct {
	keys  []*logical.Expr
	order []sortExpr
	frame plan.Frame
	// limits are the arguments that the frame names, counted from the first of them.
	limits []*logical.Expr
}

type windowCall struct {
	id logical.ColumnID
	window
	function plan.WindowFunction
	args     []*logical.Expr
}

func (w window) sortsAs(other window) bool {
	return slices.EqualFunc(w.keys, other.keys, (*logical.Expr).Equal) && slices.EqualFunc(w.order, other.order, func(a, b sortExpr) bool {
		return a.expr.Equal(b.expr) && a.descending == b.descending && a.nullsFirst == b.nullsFirst
	})
}

func (b *Binder) windowCall(c context, n *ast.Call) *logical.Expr {
	definition, builtIn := windowFunctions[n.Name]
	inner := context{scope: c.scope, clause: "the arguments of a window function", grouping: c.grouping}
	switch {
	case c.inAggregate:
		return b.Failf(n.Position(), sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case c.windows == nil:
		return b.Failf(n.Position(), sqlerr.WindowingError, "window functions are not allowed in %s", c.clause)
	case n.WithinGroup:
		return b.Failf(n.Position(), sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", n.Name)
	case !builtIn && !isAggregate(n.Name):
		b.function(n.Name, n.Position(), b.exprs(inner, n.Args))
		return b.Failf(n.Position(), sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", n.Name)
	case n.Distinct:
		return b.Failf(n.Position(), sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(n.OrderBy) > 0:
		return b.Failf(n.Position(), sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case builtIn && n.Filter != nil:
		return b.Failf(n.Position(), sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	}
	call := windowCall{window: b.window(c, n.Over), function: plan.WindowFunction{Func: definition.function}}
	if !builtIn {
		return placed(b.aggregateOver(b.aggregation(inner, n), c.windows, call), n.Position())
	}
	call.args = b.exprs(inner, n.Args)
	result := types.Of(definition.result)
	if !slices.Contains(definition.arities, len(call.args)) || !b.windowArguments(&call) {
		return b.Fail(n.Position(), noSuchFunction(n.Name, call.args))
	}
	if result.Kind == types.Unknown {
		result = call.args[0].Type.Plain()
	}
	if len(call.args) == 3 && !call.args[2].Harmless() {
		return placed(b.lazyDefault(c.windows, call, n.Name), n.Position())
	}
	return placed(b.addWindowCall(c.windows, call, n.Name, result), n.Position())
}

// lazyDefault binds lag or lead so that its default is evaluated only where it is used.
func (b *Binder) lazyDefault(w *windowing, call windowCall, name string) *logical.Expr {
	value, otherwise := call.args[0], call.args[2]
	shifted := func(value, otherwise *logical.Expr) *logical.Expr {
		call.args = []*logical.Expr{value, call.args[1], otherwise}
		return b.addWindowCall(w, call, name, value.Type.Plain())
	}
	outside, found := shifted(logical.Bool(false), logical.Bool(true)), shifted(value, logical.Constant(value.Type, types.Null))
	return &logical.Expr{Op: logical.OpCase, Type: found.Type, Args: []*logical.Expr{outside, otherwise, found}}
}

// windowArguments completes and converts those of a call, and reports whether it could.
func (b *Binder) windowArguments(call *windowCall) (ok bool) {
	args, function := slices.Clone(call.args), &call.function
	switch function.Func {
	case plan.Ntile:
		call.args[0], ok = b.convert(args[0], types.Of(types.Int4), functions.Implicit)
		return ok
	case plan.LastValue:
		call.args[0] = b.typed(args[0])
		return true
	case plan.Lag, plan.Lead, plan.NthValue:
	default:
		return true
	}
	if len(args) == 1 {
		args = append(args, integerConstant(1))
	}
	if function.Func != plan.NthValue && len(args) == 3 {
		pair := []*logical.Expr{b.current(args[0]), b.current(args[2])}
		if _, ok := functions.CommonType(pair[0].Type, pair[1].Type); !ok && pair[0].Type.Kind != types.Unknown && pair[1].Type.Kind != types.Unknown {
			return false
		}
		b.unify("a window function's", pair, func(int) int { return 0 })
		args[0], args[2] = pair[0], pair[1]
	}
	if args[0] = b.typed(args[0]); function.Func != plan.NthValue && len(args) == 2 {
		args = append(args, logical.Constant(args[0].Type, types.Null))
	}
	if args[1], ok = b.convert(args[1], types.Of(types.Int4), functions.Implicit); !ok {
		return false
	}
	if distance := new(logical.Folder).Fold(args[1]); distance.Op == logical.OpConstant && !distance.IsNull() {
		// The value stands in for the argument that is not read.
		function.Fixed, function.Distance, args[1] = true, distance.Value.Word, args[0]
	}
	call.args = args
	return true
}

func (b *Binder) aggregateOver(a *aggregation, w *windowing, call windowCall) *logical.Expr {
	fold := func(f *functions.Function, result types.Type) *logical.Expr {
		call.function = plan.WindowFunction{Func: plan.Folded, Fold: f, Arity: len(a.args)}
		for _, arg := range append(slices.Clip(a.args), logical.Bool(true)) {
			call.args = append(call.args, a.filtered(arg))
		}
		return b.addWindowCall(w, call, a.call.Name, result)
	}
	if functions.IsAggregate(a.call.Name) {
		e := b.function(a.call.Name, a.call.Position(), a.args)
		return fold(e.Function, e.Type)
	}
	a.compute = func(function plan.AggregateFunc, arg *logical.Expr, result types.Type) *logical.Expr {
		if result.Kind == types.Embedding {
			return fold(vectorAggregates[function].ofVectors, result)
		}
		if call.function, call.args = (plan.WindowFunction{Func: plan.Aggregated, Aggregate: function}), nil; arg != nil {
			call.args = []*logical.Expr{arg}
		}
		return b.addWindowCall(w, call, a.call.Name, result)
	}
	return a.fromBasics()
}

func (b *Binder) addWindowCall(w *windowing, call windowCall, name string, result types.Type) *logical.Expr {
	if call.function.Func >= plan.LastValue {
		call.function.Frame = call.frame
		for _, bound := range []*plan.FrameBound{&call.function.Frame.Start, &call.function.Frame.End} {
			if bound.Arg > 0 {
				bound.Arg += len(call.args)
			}
		}
		call.args = slices.Concat(call.args, call.limits)
	}
	for _, other := range w.calls {
		if other.function == call.function && other.sortsAs(call.window) && slices.EqualFunc(other.args, call.args, (*logical.Expr).Equal) {
			return b.Plan.Read(other.id)
		}
	}
	call.id = b.Plan.NewColumn(logical.Column{Name: name, Type: result})
	w.calls = append(w.calls, call)
	w.results.Add(call.id)
	return b.Plan.Read(call.id)
}

// computeWindows returns input with the column of each call. Calls that sort alike
// share a node, unless one reads another.
func (b *Binder) computeWindows(w *windowing, input logical.Node, ties []logical.SortKey) logical.Node {
	for waiting := slices.Clone(w.calls); len(waiting) > 0; {
		project, first := b.Plan.Keep(input, input.Output()), waiting[0]
		compute := func(e *logical.Expr) logical.ColumnID { return b.Plan.Compute(project, "", e) }
		node, available := &logical.Window{Input: project, Ties: ties}, logical.SetOf(input.Output()...)
		for _, key := range first.keys {
			node.Keys = appendNew(node.Keys, compute(key))
		}
		for _, key := range first.order {
			node.Order = append(node.Order, logical.SortKey{Column: compute(key.expr), Descending: key.descending, NullsFirst: key.nullsFirst})
		}
		waiting = slices.DeleteFunc(waiting, func(call windowCall) bool {
			if !call.sortsAs(first.window) || !logical.ColumnsOf(call.args...).Intersection(w.results).SubsetOf(available) {
				return false
			}
			computed := logical.WindowCall{ID: call.id, WindowFunction: call.function}
			for _, arg := range call.args {
				computed.Args = append(computed.Args, compute(arg))
			}
			node.Calls = append(node.Calls, computed)
			return true
		})
		input = node
	}
	return input
}
