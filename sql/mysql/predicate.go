package mysql

import (
	"slices"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const nullSafeEqual = "<=>"

var comparisons = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=", opcode.NullEQ: nullSafeEqual,
}

// predicate converts an expression that is true or false by its form, and
// returns nil for any other.
func (c *converter) predicate(node my.ExprNode) ast.Expr {
	at := c.at(node)
	switch n := unparenthesized(node).(type) {
	case *my.BinaryOperationExpr:
		switch {
		case n.Op == opcode.LogicAnd, n.Op == opcode.LogicOr:
			return c.logical(n)
		case n.Op == opcode.LogicXor:
			return op(c.condition(n.L), "<>", c.condition(n.R))
		case comparisons[n.Op] != "":
			return c.comparison(at, n.L, comparisons[n.Op], n.R)
		}
	case *my.UnaryOperationExpr:
		if n.Op == opcode.Not || n.Op == opcode.Not2 {
			return &ast.Not{At: at, Arg: c.condition(n.V)}
		}
	case *my.IsNullExpr:
		return &ast.Is{At: at, Arg: c.value(n.Expr), Test: ast.IsNull, Negated: n.Not}
	case *my.IsTruthExpr:
		return &ast.Is{At: at, Arg: c.condition(n.Expr), Test: [...]ast.Test{ast.IsFalse, ast.IsTrue}[n.True], Negated: n.Not}
	case *my.BetweenExpr:
		return compared(at, func(v []ast.Expr) ast.Expr {
			return &ast.Between{At: at, Arg: v[0], Low: v[1], High: v[2], Negated: n.Not}
		}, c.value(n.Expr), c.value(n.Left), c.value(n.Right))
	case *my.PatternInExpr:
		return negatedIf(n.Not, c.in(at, n))
	case *my.CompareSubqueryExpr:
		c.refuseIf(n.Op == opcode.NullEQ, at, "<=> with ANY or ALL")
		return &ast.Quantified{At: at, Arg: c.value(n.L), Symbol: comparisons[n.Op], All: n.All, Query: c.query(n.R)}
	case *my.ExistsSubqueryExpr:
		return negatedIf(n.Not, &ast.Exists{At: at, Query: c.query(n.Sel)})
	case *my.PatternLikeOrIlikeExpr:
		return negatedIf(n.Not, c.like(n))
	case *my.PatternRegexpExpr:
		return negatedIf(n.Not, op(coerced(c.value(n.Expr), asText), "~", coerced(c.value(n.Pattern), asPattern)))
	}
	return nil
}

// asPattern respells a regular expression of MySQL's as one of PostgreSQL's.
func asPattern(o *ast.Operand) ast.Expr { return call("mysql_regexp", asText(o)) }

// compared builds an expression from values that are cast to be compared.
func compared(at ast.At, build func(values []ast.Expr) ast.Expr, values ...ast.Expr) ast.Expr {
	return byType(at, func(args []*ast.Operand) ast.Expr { return build(forComparison(args)) }, values...)
}

func (c *converter) comparison(at ast.At, left my.ExprNode, symbol string, right my.ExprNode) ast.Expr {
	if row, ok := unparenthesized(left).(*my.RowExpr); ok {
		return c.rowComparison(at, row.Values, symbol, right)
	}
	return compared(at, func(v []ast.Expr) ast.Expr {
		if symbol == nullSafeEqual {
			return &ast.DistinctFrom{At: at, Left: v[0], Right: v[1], Negated: true}
		}
		return op(v[0], symbol, v[1])
	}, c.value(left), c.value(right))
}

func (c *converter) rowComparison(at ast.At, left []my.ExprNode, symbol string, other my.ExprNode) ast.Expr {
	if query, ok := other.(*my.SubqueryExpr); ok {
		c.refuseIf(symbol == nullSafeEqual, at, "<=> between a row and a subquery")
		return op(&ast.Row{At: at, Fields: each(left, c.value)}, symbol, c.value(query))
	}
	right, ok := unparenthesized(other).(*my.RowExpr)
	if !ok || len(right.Values) != len(left) {
		c.fail(at, sqlerr.New(sqlerr.CardinalityViolation, "operand should contain %d columns", len(left)))
		return null()
	}
	pair := func(i int, symbol string) ast.Expr { return c.comparison(at, left[i], symbol, right.Values[i]) }
	last := len(left) - 1
	e := pair(last, symbol)
	for i := last - 1; i >= 0; i-- {
		switch symbol {
		case "=", nullSafeEqual:
			e = and(pair(i, symbol), e)
		case "<>":
			e = or(pair(i, symbol), e)
		default:
			e = or(pair(i, symbol[:1]), and(pair(i, "="), e))
		}
	}
	return e
}

func (c *converter) in(at ast.At, n *my.PatternInExpr) ast.Expr {
	row, isRow := unparenthesized(n.Expr).(*my.RowExpr)
	switch {
	case n.Sel != nil && isRow:
		return &ast.Quantified{At: at, Arg: &ast.Row{At: at, Fields: each(row.Values, c.value)}, Symbol: "=", Query: c.query(n.Sel)}
	case n.Sel != nil:
		return &ast.Quantified{At: at, Arg: c.value(n.Expr), Symbol: "=", Query: c.query(n.Sel)}
	case isRow:
		return or(each(n.List, func(item my.ExprNode) ast.Expr { return c.comparison(at, n.Expr, "=", item) })...)
	}
	return byType(at, inList, slices.Insert(each(n.List, c.value), 0, c.value(n.Expr))...)
}

// inList compares a string with each item of a mixed list in that item's own way.
func inList(args []*ast.Operand) ast.Expr {
	if items := familiesOf(args[1:]); familyOf(args[0]) == texts && items&(items-1) != 0 {
		return or(each(args[1:], func(item *ast.Operand) ast.Expr {
			v := forComparison([]*ast.Operand{args[0], item})
			return op(v[0], "=", v[1])
		})...)
	}
	v := forComparison(args)
	return &ast.InList{Arg: v[0], List: v[1:]}
}

func (c *converter) like(n *my.PatternLikeOrIlikeExpr) ast.Expr {
	c.refuseIf(!n.IsLike, c.at(n), "ILIKE")
	pattern := coerced(c.value(n.Pattern), asText)
	switch n.Escape {
	case '\\':
	case 0:
		pattern = call("like_escape", pattern, str(""))
	default:
		pattern = call("like_escape", pattern, str(string(rune(n.Escape))))
	}
	return op(coerced(c.value(n.Expr), asText), "~~", pattern)
}
