package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Matching binds the rows of the relation with a name, and apart from them a condition on those, which may be nil.
func (b *Binder) Matching(name ast.Name, condition ast.Expr) (logical.Node, []*logical.Expr) {
	from := b.fromClause([]ast.TableExpr{&ast.Table{Name: name}})
	return from.node, b.conditions(context{scope: from.scope, clause: "WHERE"}, condition, "WHERE")
}

// QueryOf binds that of a materialized view, as a statement would run it.
func (b *Binder) QueryOf(view *catalog.Object) *Relation {
	r := noRelation()
	b.within(view, 0, func() { r = b.Nested(view.Statement.(*ast.CreateView).Query) })
	return r
}

// AsJSON returns the row of a scan of all a relation's columns, as an object.
func (b *Binder) AsJSON(scan *logical.Scan) *logical.Expr {
	columns := make([]Column, len(scan.Columns))
	for i, id := range scan.Columns {
		columns[i] = Column{scan.Relation.Columns[i].Name, b.Plan.Read(id)}
	}
	return b.function("to_json", 0, []*logical.Expr{b.buildRow(columns)})
}
