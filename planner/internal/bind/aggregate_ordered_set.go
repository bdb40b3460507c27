package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

func isOrderedSet(name string) bool {
	return slices.Contains([]string{"percentile_cont", "percentile_disc", "mode", "rank", "dense_rank", "percent_rank", "cume_dist"}, name)
}

// orderedSet binds an aggregate with WITHIN GROUP. Its arguments are the same
// throughout a group, and its order has the values.
func (a *aggregation) orderedSet(g *grouping) *logical.Expr {
	g.direct = append(g.direct, a.args...)
	_, hypothetical := windowFunctions[a.call.Name]
	switch name := a.call.Name; {
	case hypothetical && len(a.args) == len(a.order):
		return a.hypothetical(g)
	case name == "mode" && len(a.order) == 1 && len(a.args) == 0:
		value := a.order[0].expr
		a.require(logical.IsNotNull(value))
		call := aggregateCall{branch: a.orderedBranch(g)}
		call.kind = byFrequency
		return a.addAggregate(g, call, name, value.Type.Plain())
	case !hypothetical && name != "mode" && len(a.order) == 1 && len(a.args) == 1:
		return a.percentile(g, name == "percentile_cont")
	}
	return a.noSuchOrderedSet()
}

func (a *aggregation) noSuchOrderedSet() *logical.Expr {
	a.filter = nil
	return a.Fail(a.call.Position(), noSuchFunction(a.call.Name, a.parts()))
}

func (a *aggregation) percentile(g *grouping, continuous bool) *logical.Expr {
	fractionType, value := double, a.order[0].expr
	if a.current(a.args[0]).Type.Kind == types.Array {
		fractionType = types.ArrayOf(double)
	}
	fraction, ok := a.convert(a.args[0], fractionType, functions.Implicit)
	if ok && continuous {
		if value, ok = a.convert(value, double, functions.Implicit); !ok {
			value, ok = a.convert(value, types.Of(types.Interval), functions.Implicit)
		}
	}
	result := value.Type.Plain()
	if fractionType != double {
		ok, result = ok && result.Kind != types.Array, types.ArrayOf(result)
	}
	if !ok {
		return a.noSuchOrderedSet()
	}
	a.order[0].expr = value
	a.require(logical.IsNotNull(value))
	call := aggregateCall{branch: a.orderedBranch(g), ordered: plan.OrderedFunction{Continuous: continuous}}
	call.args = []logical.ColumnID{call.order[0].Column, a.Plan.Compute(g.inputs, "", fraction)}
	return a.addAggregate(g, call, a.call.Name, result)
}

// hypothetical binds the rank that a further row would have, by counting the rows before it.
func (a *aggregation) hypothetical(g *grouping) *logical.Expr {
	// Tied rows count only for cume_dist.
	counted := logical.Bool(a.call.Name == "cume_dist")
	for i, key := range slices.Backward(a.order) {
		pair := []*logical.Expr{key.expr, a.args[i]}
		a.unify("WITHIN GROUP", pair, func(int) int { return a.call.Position() })
		symbol, null := "<", pair[1]
		if key.descending {
			symbol = ">"
		}
		if key.nullsFirst {
			null = pair[0]
		}
		tied, sooner := a.operator("=", 0, pair[0], pair[1]), a.operator(symbol, 0, pair[0], pair[1])
		if a.err != nil {
			return placeholder()
		}
		sooner = logical.Predicate(logical.OpCoalesce, sooner, logical.Predicate(logical.OpIsNull, null))
		counted = logical.Predicate(logical.OpCase, logical.NotDistinct(tied), counted, sooner)
	}
	one, all := logical.Constant(bigint, types.Value{Word: 1}), a.count(logical.Bool(true))
	a.require(counted)
	before := a.count(logical.Bool(true))
	ratio := func(dividend, divisor *logical.Expr) *logical.Expr {
		return a.operator("/", 0, a.cast(dividend, double, 0), a.cast(divisor, double, 0))
	}
	switch a.call.Name {
	case "percent_rank":
		return ratio(before, a.function("greatest", 0, []*logical.Expr{all, one}))
	case "cume_dist":
		return ratio(a.operator("+", 0, before, one), a.operator("+", 0, all, one))
	case "dense_rank":
		call := aggregateCall{function: plan.Count, args: []logical.ColumnID{a.Plan.Compute(g.inputs, "", a.filtered(logical.Bool(true)))}}
		call.distinct = logical.SortColumns(a.orderedBranch(g).order)
		before = a.addAggregate(g, call, a.call.Name, bigint)
	}
	return a.operator("+", 0, before, one)
}
