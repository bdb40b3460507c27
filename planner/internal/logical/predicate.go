package logical

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// IsNotNull is false where e is NULL, and true elsewhere. It does not look inside a row.
func IsNotNull(e *Expr) *Expr { return Predicate(OpNot, Predicate(OpIsNull, e)) }

// IsNotTrue is false where e is true, and true elsewhere.
func IsNotTrue(e *Expr) *Expr { return Predicate(OpNot, Predicate(OpCoalesce, e, Bool(false))) }

// Comparisons lists the operators that compare.
var Comparisons = []string{"=", "<>", "<", "<=", ">", ">="}

var inequalities = map[string]plan.Inequality{
	"<": {Strict: true}, "<=": {}, ">": {Greater: true, Strict: true}, ">=": {Greater: true},
}

// Inequality returns the sides of e if it is an inequality that their keys decide.
func (e *Expr) Inequality() (left, right *Expr, inequality plan.Inequality, ok bool) {
	if e.Op != OpCall || len(e.Args) != 2 {
		return nil, nil, inequality, false
	}
	inequality, ok = inequalities[e.Function.Name]
	if e = InOneKind(e); !ok {
		return nil, nil, inequality, false
	}
	left, right = withoutWidening(e.Args[0]), withoutWidening(e.Args[1])
	alike := ShareKeyEncoding(left.Type.Kind, right.Type.Kind) && (!left.Type.Kind.IsConstructed() || left.Type == right.Type)
	return left, right, inequality, alike
}

// Compare applies a comparison to two values whose kinds share a key encoding.
func Compare(symbol string, left, right *Expr) *Expr {
	given := TypesOf(left, right)
	f, _ := functions.ResolveOperator(symbol, given)
	sides, _ := f.Parameters(given)
	return Call(f, Relabel(left, sides[0]), Relabel(right, sides[1]))
}

// InOneKind rewrites a comparison of two kinds of time to have the wider kind on
// both sides, so that keys decide it. It returns anything else as it is.
func InOneKind(e *Expr) *Expr {
	if e.Op != OpCall || !slices.Contains(Comparisons, e.Function.Name) {
		return e
	}
	left, right := e.Args[0].Type.Kind, e.Args[1].Type.Kind
	if left == right || min(left, right) < types.Date || max(left, right) > types.TimestampTZ {
		return e
	}
	wider := types.Of(max(left, right))
	return Compare(e.Function.Name, Cast(e.Args[0], wider), Cast(e.Args[1], wider))
}

// Cast converts e to a type that it has a cast to.
func Cast(e *Expr, t types.Type) *Expr {
	if e.Type.Plain() == t {
		return e
	}
	cast, _ := functions.Cast(e.Type, t, functions.Explicit)
	return Call(cast, e)
}
