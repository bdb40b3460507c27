package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var joinKinds = map[ast.JoinKind]plan.JoinKind{
	ast.InnerJoin: plan.Inner, ast.LeftJoin: plan.LeftOuter, ast.RightJoin: plan.RightOuter, ast.FullJoin: plan.FullOuter,
}

func (b *Binder) join(n *ast.Join) fromItem {
	left := b.tableExpr(n.Left)
	right, lateral := b.itemAfter(left, n.Right)
	join := &logical.Join{Kind: joinKinds[n.Kind], Left: left.node, Right: right.node, Lateral: lateral}
	if len(lateral) > 0 && join.KeepsRight() && b.err == nil {
		read := lateral[0].Expr
		b.Fail(read.Position, sqlerr.New(sqlerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`,
			b.Plan.Column(lateral[0].ID).Table).WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}
	if join.KeepsRight() {
		left.scope.markNullable(&join.Left)
	}
	if join.KeepsLeft() {
		right.scope.markNullable(&join.Right)
	}
	s := b.combine(left.scope, right.scope)
	join.Conditions = b.conditions(context{scope: s, clause: "JOIN conditions"}, n.On, "JOIN/ON")
	using := n.Using
	if n.Natural {
		for _, column := range left.scope.columns {
			if slices.ContainsFunc(right.scope.columns, func(other Column) bool { return other.Name == column.Name }) {
				using = append(using, column.Name)
			}
		}
	}
	merged := b.using(join, using, left.scope, right.scope)
	s.columns = append(slices.Clip(merged), slices.DeleteFunc(s.columns, func(column Column) bool { return slices.Contains(using, column.Name) })...)
	if n.UsingAlias != "" {
		s = b.combine(s, &scope{tables: []table{{name: n.UsingAlias, columns: merged}}})
	}
	if n.Alias.Name != "" {
		s.columns = b.renamed(s.columns, n.Alias.Columns, `join expression "`+n.Alias.Name+`"`, 0)
		s.tables = []table{{name: n.Alias.Name, columns: s.columns}}
	}
	return fromItem{node: join, scope: s}.after(left, right)
}

// using equates the named columns of two sides, and returns each pair as one column.
func (b *Binder) using(join *logical.Join, names []string, left, right *scope) (merged []Column) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			b.Failf(0, sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name)
		}
		l, r := b.usingColumn(left, name, "left"), b.usingColumn(right, name, "right")
		pair := []*logical.Expr{l, r}
		t := b.unify("JOIN/USING", pair, func(int) int { return 0 })
		join.Conditions = append(join.Conditions, b.operator("=", 0, l, r))
		value := pair[0]
		switch {
		case join.Kind == plan.FullOuter:
			value = &logical.Expr{Op: logical.OpCoalesce, Type: t, Args: pair}
		case join.Kind == plan.RightOuter, join.Kind == plan.Inner && l.Type != t && r.Type == t:
			value = pair[1]
		}
		merged = append(merged, Column{name, value})
	}
	return merged
}

func (b *Binder) usingColumn(s *scope, name, side string) *logical.Expr {
	named := func(column Column) bool { return column.Name == name }
	switch i := slices.IndexFunc(s.columns, named); {
	case i < 0:
		return b.Failf(0, sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side)
	case slices.ContainsFunc(s.columns[i+1:], named):
		return b.Failf(0, sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side)
	default:
		return b.noteRead(s.columns[i].Expr)
	}
}
