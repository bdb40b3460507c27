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

// aggregation is one call of an aggregate, of a group or over a window.
type aggregation struct {
	*Binder
	call *ast.Call
	args []*logical.Expr
	// filter may be nil.
	filter *logical.Expr
	order  []sortExpr
	// compute returns the value of a basic aggregate, whose argument is nil for CountRows.
	compute func(function plan.AggregateFunc, arg *logical.Expr, result types.Type) *logical.Expr
}

// sortExpr is an item of an ORDER BY that is not that of a query.
type sortExpr struct {
	expr                   *logical.Expr
	descending, nullsFirst bool
}

func isAggregate(name string) bool {
	_, statistic := functions.Statistics[name]
	return statistic || basicAggregates[name].result != nil || name == "regr_count" || isOrderedSet(name) || functions.IsAggregate(name)
}

func (b *Binder) aggregateOrWindow(c context, n *ast.Call) *logical.Expr {
	switch {
	case n.Variadic:
		return b.Fail(n.Position(), noSuchFunction(n.Name, b.exprs(c, n.Args)))
	case n.Over != nil:
		return b.windowCall(c, n)
	case windowFunctions[n.Name].arities != nil && !n.WithinGroup:
		return b.Failf(n.Position(), sqlerr.WrongObjectType, "window function %s requires an OVER clause", n.Name)
	}
	return b.aggregate(c, n)
}

// aggregation binds the parts of a call in the given context.
func (b *Binder) aggregation(inner context, n *ast.Call) *aggregation {
	a := &aggregation{Binder: b, call: n, args: b.exprs(inner, n.Args), order: b.sortExprs(inner, n.OrderBy)}
	if n.Filter != nil {
		a.filter = b.condition(context{scope: inner.scope, clause: "FILTER", grouping: inner.grouping}, n.Filter, "FILTER")
	}
	switch {
	case n.WithinGroup && !isOrderedSet(n.Name):
		if len(a.args) > 0 {
			a.noSuchOrderedSet()
		}
		b.Failf(n.Position(), sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", n.Name)
	case !n.WithinGroup && isOrderedSet(n.Name):
		b.Failf(n.Position(), sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", n.Name)
	case n.Star && n.Name != "count":
		b.Fail(n.Position(), noSuchFunction(n.Name, nil))
	}
	return a
}

func (b *Binder) sortExprs(c context, keys []ast.SortKey) (order []sortExpr) {
	for _, key := range keys {
		order = append(order, sortExpr{b.comparable(b.expr(c, key.Expr), "an ordering", start(key.Expr)), key.Descending, key.NullsFirst})
	}
	return order
}

// comparable returns e with a type, which must have the named kind of operator.
func (b *Binder) comparable(e *logical.Expr, operator string, position int) *logical.Expr {
	if e = b.typed(e); !e.Type.Comparable() {
		b.Fail(position, sqlerr.New(sqlerr.UndefinedFunction, "could not identify %s operator for type %s", operator, e.Type.Plain()).
			WithHint("Cast the value to jsonb."))
	}
	return e
}

// aggregate adds a call to the context's grouping, and returns its value.
func (b *Binder) aggregate(c context, n *ast.Call) *logical.Expr {
	reads := b.outerReads()
	a := b.aggregation(context{scope: c.scope, clause: c.clause, inAggregate: true}, n)
	if f := b.innermostReadSince(reads); f != nil && logical.ColumnsOf(a.parts()...).Empty() {
		return b.outerAggregate(f, n)
	}
	switch {
	case b.err != nil:
		return placeholder()
	case c.inAggregate:
		return b.Failf(n.Position(), sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case c.grouping == nil:
		return b.Failf(n.Position(), sqlerr.GroupingError, "aggregate functions are not allowed in %s", c.clause)
	}
	for _, key := range a.order {
		if n.Distinct && !slices.ContainsFunc(a.args, func(arg *logical.Expr) bool { return b.typed(arg).Equal(key.expr) }) {
			b.Failf(key.expr.Position, sqlerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
	a.compute = func(function plan.AggregateFunc, arg *logical.Expr, result types.Type) *logical.Expr {
		return a.addBasic(c.grouping, function, arg, result)
	}
	var value *logical.Expr
	switch {
	case n.WithinGroup:
		value = a.orderedSet(c.grouping)
	case functions.IsAggregate(n.Name):
		value = a.fold(c.grouping)
	default:
		value = a.fromBasics()
	}
	return placed(value, n.Position())
}

// parts returns every expression of the call.
func (a *aggregation) parts() []*logical.Expr {
	parts := slices.Clone(a.args)
	for _, key := range a.order {
		parts = append(parts, key.expr)
	}
	if a.filter != nil {
		parts = append(parts, a.filter)
	}
	return parts
}

// filtered returns e in the rows that pass the filter, and NULL in others.
func (a *aggregation) filtered(e *logical.Expr) *logical.Expr {
	if a.filter == nil {
		return e
	}
	return logical.When(a.filter, e)
}

// require narrows the filter by a condition, which sees only the rows that pass it.
func (a *aggregation) require(condition *logical.Expr) {
	if a.filter != nil {
		condition = logical.When(a.filter, condition)
	}
	a.filter = condition
}

// outerAggregate binds a call that reads only the columns of enclosing queries.
// It aggregates the rows of the innermost of these, and is a constant here.
func (b *Binder) outerAggregate(f *frame, n ast.Expr) *logical.Expr {
	defer func(outer *frame) { b.outer = outer }(b.outer)
	b.outer = f.outer
	return b.outerValue(f, b.expr(f.context, n), n.Position())
}

// argumentColumns has a grouping compute the arguments.
func (a *aggregation) argumentColumns(g *grouping) (columns []logical.ColumnID) {
	for _, arg := range a.args {
		if a.call.Distinct {
			arg = a.comparable(arg, "an equality", a.call.Position())
		}
		columns = append(columns, a.Plan.Compute(g.inputs, "", a.filtered(a.typed(arg))))
	}
	return columns
}

func (a *aggregation) addBasic(g *grouping, function plan.AggregateFunc, arg *logical.Expr, result types.Type) *logical.Expr {
	call := aggregateCall{function: function}
	if arg != nil {
		call.args = []logical.ColumnID{a.Plan.Compute(g.inputs, "", arg)}
	}
	if result.Kind == types.Embedding {
		call.kind, call.order = byDimension, []logical.SortKey{{Column: call.args[0]}}
	}
	if a.call.Distinct && function != plan.Min && function != plan.Max {
		call.distinct = a.argumentColumns(g)
		if a.call.Name == "count" && a.filter != nil && a.args[0].Op == logical.OpColumn {
			call.unfiltered = []logical.ColumnID{a.Plan.Compute(g.inputs, "", a.args[0])}
		}
	}
	return a.addAggregate(g, call, a.call.Name, result)
}

// fold binds an aggregate that lists its input. With no order of its own, that is
// in the order of arrival and then of the values.
func (a *aggregation) fold(g *grouping) *logical.Expr {
	e := a.function(a.call.Name, a.call.Position(), a.args)
	if a.err != nil {
		return e
	}
	call := aggregateCall{ordered: plan.OrderedFunction{Fold: e.Function}, args: a.argumentColumns(g)}
	if call.branch = a.orderedBranch(g); a.call.Distinct {
		call.distinct = call.args
	} else {
		call.order = append(call.order, g.arrival...)
		for _, key := range g.arrival {
			a.Plan.Compute(g.inputs, "", a.Plan.Read(key.Column))
		}
	}
	for _, arg := range call.args {
		call.order = append(call.order, logical.SortKey{Column: arg})
	}
	return a.addAggregate(g, call, a.call.Name, e.Type)
}

// orderedBranch has a grouping compute the call's order and filter.
func (a *aggregation) orderedBranch(g *grouping) branch {
	result := branch{kind: inOrder}
	for _, key := range a.order {
		column := a.Plan.Compute(g.inputs, "", a.filtered(key.expr))
		result.order = append(result.order, logical.SortKey{Column: column, Descending: key.descending, NullsFirst: key.nullsFirst})
	}
	if a.filter != nil {
		result.filters = []logical.ColumnID{a.Plan.Compute(g.inputs, "", a.filter)}
	}
	return result
}
