package mysql

import (
	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
)

var joinKinds = map[my.JoinType]ast.JoinKind{my.LeftJoin: ast.LeftJoin, my.RightJoin: ast.RightJoin}

func (c *converter) from(tables *my.Join) []ast.TableExpr {
	return sideBySide(c.table(tables))
}

// sideBySide undoes the joins without a condition that the grammar makes of commas.
func sideBySide(item ast.TableExpr) []ast.TableExpr {
	if join, ok := item.(*ast.Join); ok && join.Kind == ast.InnerJoin && join.On == nil && join.Using == nil && !join.Natural {
		return append(sideBySide(join.Left), join.Right)
	}
	return []ast.TableExpr{item}
}

func (c *converter) table(node my.ResultSetNode) ast.TableExpr {
	defer c.leave()
	if !c.enter() {
		return &ast.Table{}
	}
	switch n := node.(type) {
	case *my.Join:
		if n.Right == nil {
			return c.table(n.Left)
		}
		join := &ast.Join{Kind: joinKinds[n.Tp], Left: c.table(n.Left), Right: c.table(n.Right), Using: each(n.Using, columnName), Natural: n.NaturalJoin}
		if n.On != nil {
			join.On = c.condition(n.On.Expr)
		}
		return join
	case *my.TableSource:
		alias := ast.Alias{Name: n.AsName.L, Columns: each(n.ColumnNames, lower)}
		if name, ok := n.Source.(*my.TableName); ok {
			return &ast.Table{Name: c.name(name), Alias: alias}
		}
		return &ast.Subquery{Query: c.query(n.Source), Alias: alias, Lateral: n.Lateral}
	}
	c.refuse(c.start, "this item of FROM")
	return &ast.Table{}
}
