package postgres

import (
	"math/big"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// expr converts an expression, or gives nil for nil.
func (c *converter) expr(node *pg.Node) ast.Expr {
	if node == nil {
		return nil
	}
	switch n := node.Node.(type) {
	case *pg.Node_ColumnRef:
		return c.columnRef(n.ColumnRef)
	case *pg.Node_AConst:
		return c.literal(n.AConst)
	case *pg.Node_ParamRef:
		return &ast.Parameter{At: c.at(n.ParamRef.Location), Number: int(n.ParamRef.Number)}
	case *pg.Node_SetToDefault:
		return &ast.Default{At: c.at(n.SetToDefault.Location)}
	case *pg.Node_AExpr:
		return c.operator(n.AExpr)
	case *pg.Node_BoolExpr:
		at, terms := c.at(n.BoolExpr.Location), each(n.BoolExpr.Args, c.expr)
		if n.BoolExpr.Boolop == pg.BoolExprType_NOT_EXPR {
			return &ast.Not{At: at, Arg: terms[0]}
		}
		return &ast.Logical{At: at, Or: n.BoolExpr.Boolop == pg.BoolExprType_OR_EXPR, Terms: terms}
	case *pg.Node_NullTest:
		negated := n.NullTest.Nulltesttype == pg.NullTestType_IS_NOT_NULL
		return &ast.Is{At: c.at(n.NullTest.Location), Arg: c.expr(n.NullTest.Arg), Test: ast.IsNull, Negated: negated}
	case *pg.Node_BooleanTest:
		test := booleanTests[n.BooleanTest.Booltesttype]
		test.At, test.Arg = c.at(n.BooleanTest.Location), c.expr(n.BooleanTest.Arg)
		return &test
	case *pg.Node_CaseExpr:
		e := n.CaseExpr
		return &ast.Case{At: c.at(e.Location), Operand: c.expr(e.Arg), Branches: each(e.Args, c.branch), Else: c.expr(e.Defresult)}
	case *pg.Node_CoalesceExpr:
		return &ast.Coalesce{At: c.at(n.CoalesceExpr.Location), Args: each(n.CoalesceExpr.Args, c.expr)}
	case *pg.Node_MinMaxExpr:
		e := n.MinMaxExpr
		return &ast.Extreme{At: c.at(e.Location), Least: e.Op == pg.MinMaxOp_IS_LEAST, Args: each(e.Args, c.expr)}
	case *pg.Node_FuncCall:
		return c.tryCast(c.call(n.FuncCall))
	case *pg.Node_SqlvalueFunction:
		return c.keywordCall(n.SqlvalueFunction)
	case *pg.Node_TypeCast:
		return c.cast(n.TypeCast)
	case *pg.Node_NamedArgExpr:
		return &ast.NamedArgument{At: c.at(n.NamedArgExpr.Location), Name: n.NamedArgExpr.Name, Arg: c.expr(n.NamedArgExpr.Arg)}
	case *pg.Node_GroupingFunc:
		return &ast.Grouping{At: c.at(n.GroupingFunc.Location), Args: each(n.GroupingFunc.Args, c.expr)}
	case *pg.Node_SubLink:
		return c.subLink(n.SubLink)
	case *pg.Node_AArrayExpr:
		return &ast.Array{At: c.at(n.AArrayExpr.Location), Elements: each(n.AArrayExpr.Elements, c.expr)}
	case *pg.Node_RowExpr:
		return &ast.Row{At: c.at(n.RowExpr.Location), Fields: each(n.RowExpr.Args, c.expr)}
	case *pg.Node_AIndirection:
		return c.indirection(n.AIndirection)
	case *pg.Node_CollateClause:
		e := n.CollateClause
		return &ast.Collate{At: c.at(e.Location), Arg: c.expr(e.Arg), Name: c.builtIn(e.Collname, e.Location)}
	}
	c.refuseNode(node)
	return nil
}

var booleanTests = map[pg.BoolTestType]ast.Is{
	pg.BoolTestType_IS_TRUE:        {Test: ast.IsTrue},
	pg.BoolTestType_IS_NOT_TRUE:    {Test: ast.IsTrue, Negated: true},
	pg.BoolTestType_IS_FALSE:       {Test: ast.IsFalse},
	pg.BoolTestType_IS_NOT_FALSE:   {Test: ast.IsFalse, Negated: true},
	pg.BoolTestType_IS_UNKNOWN:     {Test: ast.IsUnknown},
	pg.BoolTestType_IS_NOT_UNKNOWN: {Test: ast.IsUnknown, Negated: true},
}

func (c *converter) branch(node *pg.Node) ast.Branch {
	when := node.GetCaseWhen()
	return ast.Branch{At: c.at(when.Location), When: c.expr(when.Expr), Then: c.expr(when.Result)}
}

func (c *converter) columnRef(ref *pg.ColumnRef) ast.Expr {
	var schema, table string
	last := len(ref.Fields) - 1
	if last > 0 {
		schema, table = c.qualified(ref.Fields[:last], ref.Location)
	}
	if ref.Fields[last].GetAStar() != nil {
		return &ast.Star{At: c.at(ref.Location), Schema: schema, Table: table}
	}
	return &ast.ColumnRef{At: c.at(ref.Location), Schema: schema, Table: table, Name: stringOf(ref.Fields[last])}
}

func (c *converter) literal(constant *pg.A_Const) *ast.Literal {
	literal := &ast.Literal{At: c.at(constant.Location)}
	switch value := constant.Val.(type) {
	case *pg.A_Const_Ival:
		literal.Kind, literal.Text = ast.NumberLiteral, strconv.Itoa(int(value.Ival.Ival))
	case *pg.A_Const_Fval:
		literal.Kind, literal.Text = ast.NumberLiteral, decimalDigits(value.Fval.Fval)
	case *pg.A_Const_Boolval:
		literal.Kind, literal.Text = ast.BoolLiteral, strconv.FormatBool(value.Boolval.Boolval)
	case *pg.A_Const_Sval:
		literal.Kind, literal.Text = ast.StringLiteral, value.Sval.Sval
	case *pg.A_Const_Bsval:
		literal.Kind, literal.Text = ast.BitLiteral, value.Bsval.Bsval
	}
	return literal
}

// decimalDigits rewrites a number that has underscores or a prefix such as 0x.
func decimalDigits(number string) string {
	number = strings.ReplaceAll(number, "_", "")
	if strings.ContainsAny(number, "xXoObB") {
		if value, ok := new(big.Int).SetString(number, 0); ok {
			return value.String()
		}
	}
	return number
}

func (c *converter) operator(e *pg.A_Expr) ast.Expr {
	at, symbol, left := c.at(e.Location), c.builtIn(e.Name, e.Location), c.expr(e.Lexpr)
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE, pg.A_Expr_Kind_AEXPR_SIMILAR:
		return &ast.Operator{At: at, Symbol: symbol, Left: left, Right: c.expr(e.Rexpr)}
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return &ast.DistinctFrom{At: at, Left: left, Right: c.expr(e.Rexpr), Negated: e.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT}
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return &ast.NullIf{At: at, Left: left, Right: c.expr(e.Rexpr)}
	case pg.A_Expr_Kind_AEXPR_IN:
		return &ast.InList{At: at, Arg: left, List: each(e.Rexpr.GetList().Items, c.expr), Negated: symbol == "<>"}
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		bounds := each(e.Rexpr.GetList().Items, c.expr)
		return &ast.Between{At: at, Arg: left, Low: bounds[0], High: bounds[1],
			Negated: strings.HasPrefix(symbol, "NOT"), Symmetric: strings.HasSuffix(symbol, "SYMMETRIC")}
	}
	return &ast.QuantifiedArray{At: at, Arg: left, Array: c.expr(e.Rexpr), Symbol: symbol, All: e.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL}
}

// keywordCall converts CURRENT_DATE and its kin.
func (c *converter) keywordCall(f *pg.SQLValueFunction) ast.Expr {
	keyword, rounded := strings.CutSuffix(strings.TrimPrefix(f.Op.String(), "SVFOP_"), "_N")
	if keyword == "CURRENT_TIME" {
		c.fail(f.Location, sqlerr.Unsupported("CURRENT_TIME, a time with a zone,").WithHint("Use LOCALTIME or now()."))
	}
	call := &ast.Call{At: c.at(f.Location), Name: strings.ToLower(keyword)}
	if !rounded {
		return call
	}
	target := ast.TypeName{At: call.At, Name: "timestamptz", Modifiers: []int32{f.Typmod}}
	if local, ok := strings.CutPrefix(call.Name, "local"); ok {
		target.Name = local
	}
	return &ast.Cast{At: call.At, Arg: call, Type: target}
}
