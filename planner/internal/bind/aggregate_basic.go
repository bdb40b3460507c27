package bind

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// basicAggregates gives each aggregate's function, and its result for a type of
// argument, which is Unknown if it takes no such argument.
var basicAggregates = map[string]struct {
	function plan.AggregateFunc
	result   func(types.Type) types.Type
}{
	"count":    {plan.Count, func(types.Type) types.Type { return bigint }},
	"sum":      {plan.Sum, sumResult},
	"avg":      {plan.Avg, averageResult},
	"min":      {plan.Min, extremeResult},
	"max":      {plan.Max, extremeResult},
	"bool_and": {plan.Min, booleanResult},
	"every":    {plan.Min, booleanResult},
	"bool_or":  {plan.Max, booleanResult},
	"bit_and":  {plan.BitAnd, bitsResult},
	"bit_or":   {plan.BitOr, bitsResult},
	"bit_xor":  {plan.BitXor, bitsResult},
}

var bigint, numeric, double = types.Of(types.Int8), types.Of(types.Numeric), types.Of(types.Float8)

func sumResult(arg types.Type) types.Type {
	switch arg.Kind {
	case types.Int2, types.Int4:
		return bigint
	case types.Float4:
		return arg
	}
	return averageResult(arg)
}

func averageResult(arg types.Type) types.Type {
	switch kind := arg.Kind; {
	case kind.IsInteger(), kind == types.Numeric:
		return numeric
	case kind.IsFloat():
		return double
	case kind == types.Embedding:
		return arg.Plain()
	case kind == types.Interval, kind == types.Time:
		return types.Of(types.Interval)
	}
	return types.Type{}
}

func extremeResult(arg types.Type) types.Type {
	switch arg.Kind {
	case types.Bool, types.Bytea, types.UUID, types.JSON, types.JSONB, types.Row, types.Embedding:
		return types.Type{}
	case types.Varchar, types.Name, types.Byte:
		return types.Of(types.Text)
	}
	return resultIf(arg.Comparable(), arg.Plain())
}

func booleanResult(arg types.Type) types.Type { return resultIf(arg.Kind == types.Bool, arg) }

func bitsResult(arg types.Type) types.Type { return resultIf(arg.Kind.IsInteger(), arg) }

func resultIf(takes bool, result types.Type) types.Type {
	if takes {
		return result
	}
	return types.Type{}
}

// fromBasics binds an aggregate that is one of the plan's, or a function of several.
// None depends on the order of its input.
func (a *aggregation) fromBasics() *logical.Expr {
	n := a.call
	definition, basic := basicAggregates[n.Name]
	switch {
	case a.err != nil:
		return placeholder()
	case !basic:
		return a.statistic()
	case n.Star && a.filter == nil:
		return a.compute(plan.CountRows, nil, bigint)
	case n.Star:
		return a.count(logical.Bool(true))
	case n.Name == "count" && len(a.args) == 0:
		return a.Failf(n.Position(), sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	case len(a.args) != 1:
		return a.Fail(n.Position(), noSuchFunction(n.Name, a.args))
	}
	arg := a.current(a.args[0])
	switch takes := func(kind types.Kind) bool { return definition.result(types.Of(kind)).Kind != types.Unknown }; {
	case arg.Type.Kind == types.Time && takes(types.Time) && !takes(types.Text):
		arg = a.cast(arg, types.Of(types.Interval), n.Position())
	case arg.Type.Kind != types.Unknown || takes(types.Text):
		arg = a.typed(arg)
	case takes(types.Bool):
		arg = a.assume(arg, types.Of(types.Bool))
	default:
		return a.Fail(n.Position(), sqlerr.New(sqlerr.AmbiguousFunction, "function %s(unknown) is not unique", n.Name).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts."))
	}
	result := definition.result(arg.Type)
	if result.Kind == types.Unknown {
		return a.Fail(n.Position(), noSuchFunction(n.Name, a.args))
	}
	a.args[0] = arg
	return a.compute(definition.function, a.filtered(arg), result)
}

func (a *aggregation) count(arg *logical.Expr) *logical.Expr {
	return a.compute(plan.Count, a.filtered(arg), bigint)
}

// statistic binds a variance, a correlation or a part of a regression.
func (a *aggregation) statistic() *logical.Expr {
	statistic, finished := functions.Statistics[a.call.Name]
	if !finished {
		statistic.Variables = 2
	}
	if len(a.args) != statistic.Variables {
		return a.Fail(a.call.Position(), noSuchFunction(a.call.Name, a.args))
	}
	if x := a.current(a.args[0]); statistic.OfNumerics != nil && (x.Type.Kind.IsInteger() || x.Type.Kind == types.Numeric) {
		wide := a.cast(x, sumResult(x.Type), 0)
		sum := func(e *logical.Expr) *logical.Expr { return a.compute(plan.Sum, a.filtered(e), numeric) }
		return logical.Call(statistic.OfNumerics, a.count(wide), sum(wide), sum(a.operator("*", 0, wide, wide)))
	}
	floats := make([]*logical.Expr, len(a.args))
	for i, arg := range a.args {
		var ok bool
		if floats[i], ok = a.convert(arg, double, functions.Implicit); !ok {
			return a.Fail(a.call.Position(), noSuchFunction(a.call.Name, a.args))
		}
		if len(floats) > 1 {
			a.require(logical.IsNotNull(floats[i]))
		}
	}
	a.args = floats
	x, y := floats[len(floats)-1], floats[0]
	if !finished || a.err != nil {
		return a.count(x)
	}
	sums := []*logical.Expr{a.count(x), a.exactSum(x), a.sumOfProducts(x, x)}
	if statistic.Variables == 2 {
		sums = append(sums, a.exactSum(y), a.sumOfProducts(y, y), a.sumOfProducts(x, y))
	}
	return logical.Call(statistic.OfFloats, sums...)
}

func (a *aggregation) exactSum(e *logical.Expr) *logical.Expr {
	return a.compute(plan.ExactSum, a.filtered(e), numeric)
}

func (a *aggregation) sumOfProducts(x, y *logical.Expr) *logical.Expr {
	return a.operator("+", 0, a.exactSum(logical.Call(functions.ProductHigh, x, y)), a.exactSum(logical.Call(functions.ProductLow, x, y)))
}
