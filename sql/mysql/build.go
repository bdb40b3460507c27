package mysql

import (
	"strconv"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

// These build expressions with PostgreSQL's meaning.

func null() ast.Expr           { return &ast.Literal{Kind: ast.NullLiteral} }
func str(text string) ast.Expr { return &ast.Literal{Kind: ast.StringLiteral, Text: text} }
func num(n int64) ast.Expr {
	return &ast.Literal{Kind: ast.NumberLiteral, Text: strconv.FormatInt(n, 10)}
}

func call(name string, args ...ast.Expr) ast.Expr { return &ast.Call{Name: name, Args: args} }
func coalesce(args ...ast.Expr) ast.Expr          { return &ast.Coalesce{Args: args} }
func nullIf(e, value ast.Expr) ast.Expr           { return &ast.NullIf{Left: e, Right: value} }
func isNull(e ast.Expr) ast.Expr                  { return &ast.Is{Arg: e, Test: ast.IsNull} }
func and(terms ...ast.Expr) ast.Expr              { return &ast.Logical{Terms: terms} }
func or(terms ...ast.Expr) ast.Expr               { return &ast.Logical{Or: true, Terms: terms} }

func op(left ast.Expr, symbol string, right ast.Expr) ast.Expr {
	return &ast.Operator{Symbol: symbol, Left: left, Right: right}
}

func negatedIf(negated bool, e ast.Expr) ast.Expr {
	if negated {
		return &ast.Not{At: ast.At(e.Position()), Arg: e}
	}
	return e
}

// when is CASE WHEN condition THEN then ELSE otherwise END. Otherwise may be nil.
func when(condition, then, otherwise ast.Expr) ast.Expr {
	return &ast.Case{Branches: []ast.Branch{{When: condition, Then: then}}, Else: otherwise}
}

func typeOf(kind types.Kind, modifiers ...int32) ast.TypeName {
	return ast.TypeName{Name: kind.ShortName(), Modifiers: modifiers}
}

func cast(e ast.Expr, kind types.Kind, modifiers ...int32) ast.Expr {
	return &ast.Cast{At: ast.At(e.Position()), Arg: e, Type: typeOf(kind, modifiers...)}
}

// byType defers a choice that cannot fail.
func byType(at ast.At, choose func(args []*ast.Operand) ast.Expr, args ...ast.Expr) ast.Expr {
	return &ast.ByType{At: at, Args: args, Choose: func(args []*ast.Operand) (ast.Expr, error) { return choose(args), nil }}
}

// coerced applies one of the casts of coerce.go to what is not yet bound.
func coerced(e ast.Expr, as coercion) ast.Expr {
	return byType(ast.At(e.Position()), func(args []*ast.Operand) ast.Expr { return as(args[0]) }, e)
}
