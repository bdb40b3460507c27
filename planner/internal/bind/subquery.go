package bind

import (
	"reflect"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// subquery is a query inside an expression, being bound.
type subquery struct {
	*Relation
	frame    *frame
	written  ast.Expr
	volatile bool
	// part tells apart the subqueries that one piece of syntax comes to.
	part int
}

// writtenSubquery pairs a bound subquery with its syntax.
type writtenSubquery struct {
	written ast.Expr
	part    int
	bound   *logical.Expr
}

func (b *Binder) subquery(c context, written ast.Expr, q *ast.Query) subquery {
	b.countRelation(written.Position())
	b.Plan.HasSubqueries = true
	f, before := &frame{context: c, outer: b.outer}, b.volatileCalls
	b.outer = f
	r := b.Nested(q)
	b.outer = f.outer
	return subquery{Relation: r, frame: f, written: written, volatile: b.volatileCalls > before}
}

// expression completes a subquery. Those written alike in one scope come out
// Equal, so that GROUP BY and ORDER BY can repeat one from the select list.
func (s subquery) expression(bound logical.Subquery, t types.Type, operand ...*logical.Expr) *logical.Expr {
	bound.Root = s.Node
	e := &logical.Expr{Op: logical.OpSubquery, Type: t, Subquery: &bound, Position: s.written.Position()}
	for _, parameter := range s.frame.parametersOf(s.Node) {
		bound.Parameters, e.Args = append(bound.Parameters, parameter.ID), append(e.Args, parameter.Expr)
	}
	if e.Args = append(e.Args, operand...); s.volatile {
		return e
	}
	scope := s.frame.context.scope
	for _, earlier := range scope.subqueries {
		if earlier.part == s.part && sameSyntax(reflect.ValueOf(earlier.written), reflect.ValueOf(s.written)) && slices.EqualFunc(earlier.bound.Args, e.Args, (*logical.Expr).Equal) {
			e.Subquery = earlier.bound.Subquery
			return e
		}
	}
	scope.subqueries = append(scope.subqueries, writtenSubquery{s.written, s.part, e})
	return e
}

func (b *Binder) scalarSubquery(c context, n *ast.ScalarSubquery) *logical.Expr {
	s := b.subquery(c, n, n.Query)
	if b.err != nil || len(s.Columns) != 1 {
		return b.Failf(n.Position(), sqlerr.SyntaxError, "subquery must return only one column")
	}
	if b.scalarNames == nil {
		b.scalarNames = map[*ast.ScalarSubquery]string{}
	}
	column := s.Columns[0]
	b.scalarNames[n] = column.Name
	return s.expression(logical.Subquery{Kind: logical.Scalar, Result: column.Expr.Column}, column.Expr.Type)
}

func (b *Binder) exists(c context, n *ast.Exists) *logical.Expr {
	return b.subquery(c, n, n.Query).expression(logical.Subquery{Kind: logical.Exists}, types.Of(types.Bool))
}

var oppositeComparisons = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// quantified binds ANY, and ALL as no row failing the test.
func (b *Binder) quantified(c context, n *ast.Quantified) *logical.Expr {
	s, operand := b.subquery(c, n, n.Query), b.comparand(c, n.Arg, 1)
	if len(operand.fields) != 1 {
		return b.quantifiedRow(n, operand.fields, s)
	}
	if !b.checkWidth(s, 1) {
		return placeholder()
	}
	test := b.operator(n.Symbol, n.Position(), operand.fields[0], s.Columns[0].Expr)
	if test.Type.Kind != types.Bool {
		return b.Failf(n.Position(), sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type.Kind)
	}
	opposite, compares := oppositeComparisons[n.Symbol]
	if compares && n.All {
		test = b.operator(opposite, n.Position(), test.Args...)
	}
	if _, _, byKey := test.Equality(); b.err == nil && (!compares || !test.Function.Infallible || test.Function.Name == "=" && !byKey) {
		// No summary of the rows answers this test, so it moves inside the subquery.
		test = test.WithArgs([]*logical.Expr{b.outerValue(s.frame, test.Args[0], n.Position()), test.Args[1]})
		test = b.operator("<=", n.Position(), logical.Bool(true), negatedIf(n.All && !compares, test))
	}
	if b.err != nil {
		return placeholder()
	}
	project := &logical.Project{Input: s.Node}
	s.Node = project
	bound := logical.Subquery{Kind: logical.Any, Result: b.Plan.Compute(project, "", test.Args[1]), Comparison: test.Function}
	return negatedIf(n.All, s.expression(bound, test.Type, test.Args[0]))
}

// refuseSubquery fails if e, which stands in the given place, has a subquery.
func (b *Binder) refuseSubquery(e *logical.Expr, place string) {
	e.Walk(func(part *logical.Expr) {
		if part.Op == logical.OpSubquery {
			b.Failf(part.Position, sqlerr.FeatureNotSupported, "cannot use subquery in %s", place)
		}
	})
}
