package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// comparand is one side of an operator. Two that are written as rows are compared
// field by field, with NULL unknown. Other rows are values, in which NULL equals NULL.
type comparand struct {
	// fields has one value unless isRow.
	fields []*logical.Expr
	isRow  bool
}

// comparand binds an expression that the caller will use some number of times.
func (b *Binder) comparand(c context, e ast.Expr, times int) comparand {
	row, isRow := e.(*ast.Row)
	if !isRow {
		return comparand{fields: []*logical.Expr{b.repeatedIfOften(b.expr(c, e), times, e.Position())}}
	}
	fields := b.rowFields(c, row)
	for i, field := range fields {
		fields[i] = b.repeated(field, 2*times, e.Position())
	}
	return comparand{fields, true}
}

func (b *Binder) repeatedIfOften(e *logical.Expr, times, position int) *logical.Expr {
	if times == 1 {
		return e
	}
	return b.repeated(e, times, position)
}

func (b *Binder) valueOf(side comparand) *logical.Expr {
	if side.isRow {
		return b.anonymousRow(side.fields)
	}
	return side.fields[0]
}

// compare applies any infix operator.
func (b *Binder) compare(symbol string, position int, left, right comparand) *logical.Expr {
	if left.isRow && right.isRow {
		return b.compareRows(symbol, position, left.fields, right.fields)
	}
	return b.operator(symbol, position, b.valueOf(left), b.valueOf(right))
}

// compareRows compares two lists of values as SQL compares two row constructors.
func (b *Binder) compareRows(symbol string, position int, left, right []*logical.Expr) *logical.Expr {
	tests := b.pairwise(symbol, position, left, right)
	switch {
	case b.err != nil:
		return placeholder()
	case len(tests) == 0:
		return b.Failf(position, sqlerr.FeatureNotSupported, "cannot compare rows of zero length")
	case len(tests) == 1:
		return tests[0]
	case symbol == "=":
		return logical.Predicate(logical.OpAnd, tests...)
	case symbol == "<>":
		return logical.Predicate(logical.OpOr, tests...)
	case symbol != "<" && symbol != "<=" && symbol != ">" && symbol != ">=":
		return b.Failf(position, sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", symbol)
	}
	// The first pair that is not known to be equal decides.
	e, last := logical.Predicate(logical.OpCase), len(tests)-1
	for i, equal := range b.pairwise("=", position, left[:last], right[:last]) {
		e.Args = append(e.Args, logical.Predicate(logical.OpCoalesce, negatedIf(true, equal), logical.Bool(true)), tests[i])
	}
	e.Args = append(e.Args, tests[last])
	return e
}

func (b *Binder) pairwise(symbol string, position int, left, right []*logical.Expr) (tests []*logical.Expr) {
	if len(left) != len(right) {
		b.Failf(position, sqlerr.SyntaxError, "unequal number of entries in row expressions")
		return nil
	}
	for i := range left {
		test := b.operator(symbol, position, left[i], right[i])
		if test.Type.Kind != types.Bool {
			b.Failf(position, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type.Plain())
		}
		tests = append(tests, test)
	}
	return tests
}
