package logical

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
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
	left, right = withoutWidening(e.Args[0]), withoutWidening(e.Args[1])
	alike := ShareKeyEncoding(left.Type.Kind, right.Type.Kind) && (!left.Type.Kind.IsConstructed() || left.Type == right.Type)
	return left, right, inequality, ok && alike
}

// Compare applies a comparison to two values whose kinds share a key encoding.
func Compare(symbol string, left, right *Expr) *Expr {
	given := TypesOf(left, right)
	f, _ := functions.ResolveOperator(symbol, given)
	sides, _ := f.Parameters(given)
	return Call(f, Relabel(left, sides[0]), Relabel(right, sides[1]))
}
