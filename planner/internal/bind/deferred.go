package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

// deferred binds the nodes of ast/deferred.go.
func (b *Binder) deferred(c context, e ast.Expr) *logical.Expr {
	switch n := e.(type) {
	case *ast.ByType:
		return b.byType(c, n)
	case *ast.ColumnOr:
		if _, settled := b.findColumn(c.scope, n.Column); settled {
			return b.expr(c, b.trace.chose(n, n.Column))
		}
		return b.expr(c, b.trace.chose(n, n.Else))
	case *ast.ForColumn:
		return b.expr(c, b.trace.chose(n, n.Choose(types.Type{})))
	}
	return e.(*ast.Operand).Bound.(*logical.Expr)
}

func (b *Binder) byType(c context, n *ast.ByType) *logical.Expr {
	operands := make([]*ast.Operand, len(n.Args))
	for i, arg := range n.Args {
		bound := b.current(b.expr(c, arg))
		operands[i] = &ast.Operand{At: ast.At(arg.Position()), Written: arg, Type: bound.Type, Bound: bound}
	}
	if b.err != nil {
		return placeholder()
	}
	chosen, err := n.Choose(operands)
	if err != nil {
		return b.Fail(n.Position(), err)
	}
	e := b.expr(c, b.trace.chose(n, chosen))
	if b.err != nil {
		b.err = b.err.At(n.Position())
	}
	return b.repeated(e, 1, n.Position())
}

// forColumn returns what e stands for as the value of a column.
func forColumn(e ast.Expr, column types.Column) ast.Expr {
	if n, ok := e.(*ast.ForColumn); ok {
		return n.Choose(column.Type)
	}
	return e
}
