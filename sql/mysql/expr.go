package mysql

import (
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// value converts an expression that stands for a value, so a condition is 1, 0 or NULL.
func (c *converter) value(node my.ExprNode) ast.Expr {
	defer c.leave()
	if !c.enter() {
		return null()
	}
	if condition := c.predicate(node); condition != nil {
		return truthValue(condition)
	}
	at := c.at(node)
	switch n := node.(type) {
	case my.ValueExpr:
		return c.literal(n)
	case *my.ParenthesesExpr:
		return c.value(n.Expr)
	case *my.ColumnNameExpr:
		return c.column(n)
	case *my.BinaryOperationExpr:
		return c.arithmetic(n)
	case *my.UnaryOperationExpr:
		return c.sign(n)
	case *my.CaseExpr:
		return c.caseExpr(n)
	case *my.FuncCallExpr:
		return c.function(n)
	case *my.FuncCastExpr:
		return c.cast(n)
	case *my.AggregateFuncExpr:
		return c.aggregate(n)
	case *my.WindowFuncExpr:
		return c.windowFunction(n)
	case *my.SubqueryExpr:
		return &ast.ScalarSubquery{At: at, Query: c.query(n)}
	case *my.ValuesExpr:
		c.refuseIf(!c.block.upsert, at, "VALUES() outside ON DUPLICATE KEY UPDATE")
		return &ast.ColumnRef{At: at, Table: proposedRow, Name: columnName(n.Column.Name)}
	case *my.SetCollationExpr:
		if collation := strings.ToLower(n.Collate); collation != "binary" && !strings.HasSuffix(collation, "_bin") {
			c.fail(at, sqlerr.Unsupported("COLLATE %s", n.Collate).WithHint("Text is compared by its bytes. Use LOWER() to ignore case."))
		}
		return c.value(n.Expr)
	case *my.VariableExpr:
		c.refuse(at, "a variable in an expression")
	case *my.MatchAgainst:
		c.refuse(at, "MATCH … AGAINST")
	case *my.DefaultExpr:
		c.refuse(at, "DEFAULT in an expression")
	case *my.RowExpr:
		c.fail(at, sqlerr.New(sqlerr.CardinalityViolation, "operand should contain 1 column"))
	default:
		c.refuse(at, "this kind of expression")
	}
	return null()
}

// condition converts an expression that is tested for truth. It may be absent.
func (c *converter) condition(node my.ExprNode) ast.Expr {
	if node == nil {
		return nil
	}
	defer c.leave()
	if !c.enter() {
		return null()
	}
	if condition := c.predicate(node); condition != nil {
		return condition
	}
	return coerced(c.value(node), asCondition)
}

func unparenthesized(node my.ExprNode) my.ExprNode {
	for {
		inner, ok := node.(*my.ParenthesesExpr)
		if !ok {
			return node
		}
		node = inner.Expr
	}
}

func (c *converter) column(n *my.ColumnNameExpr) ast.Expr {
	ref := &ast.ColumnRef{At: c.at(n), Schema: n.Name.Schema.L, Table: n.Name.Table.L, Name: n.Name.Name.L}
	if c.block.upsert && ref.Table != "" && ref.Table == c.rowAlias {
		ref.Table = proposedRow
	}
	if c.block.resolve != nil {
		return c.block.resolve(ref)
	}
	return ref
}

// logical flattens a chain of AND or of OR, which the grammar nests to the left.
func (c *converter) logical(n *my.BinaryOperationExpr) ast.Expr {
	terms := []my.ExprNode{n.R}
	for {
		left, ok := n.L.(*my.BinaryOperationExpr)
		if !ok || left.Op != n.Op {
			break
		}
		n, terms = left, append(terms, left.R)
	}
	terms = append(terms, n.L)
	slices.Reverse(terms)
	return &ast.Logical{At: c.at(n), Or: n.Op == opcode.LogicOr, Terms: each(terms, c.condition)}
}

func (c *converter) caseExpr(n *my.CaseExpr) ast.Expr {
	at, count, test := c.at(n), len(n.WhenClauses), c.condition
	var tests []ast.Expr
	if n.Value != nil {
		test, tests = c.value, []ast.Expr{c.value(n.Value)}
	}
	results := []ast.Expr{null()}
	if n.ElseClause != nil {
		results[0] = c.value(n.ElseClause)
	}
	for _, w := range n.WhenClauses {
		tests, results = append(tests, test(w.Expr)), append(results, c.value(w.Result))
	}
	return byType(at, func(args []*ast.Operand) ast.Expr {
		results, tests := alike(args[:count+1]), each(args[count+1:], asIs)
		e := &ast.Case{At: at, Else: results[0]}
		if len(tests) > count {
			tests = forComparison(args[count+1:])
			e.Operand, tests = tests[0], tests[1:]
		}
		for i, test := range tests {
			e.Branches = append(e.Branches, ast.Branch{At: at, When: test, Then: results[i+1]})
		}
		return e
	}, append(results, tests...)...)
}
