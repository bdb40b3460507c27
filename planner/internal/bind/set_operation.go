package bind

import (
	"strconv"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (b *Binder) union(n *ast.Union) *Relation {
	sides := []*Relation{b.limited(b.query(n.Left)), b.limited(b.query(n.Right))}
	if len(sides[0].Columns) != len(sides[1].Columns) {
		b.Failf(sides[1].position(0), sqlerr.SyntaxError, "each UNION query must have the same number of columns")
		return noRelation()
	}
	projects := []*logical.Project{{Input: sides[0].Node}, {Input: sides[1].Node}}
	union := &logical.Union{Parts: []logical.Part{{Input: projects[0]}, {Input: projects[1]}}}
	r := &Relation{Node: union, positions: sides[0].positions}
	for i, column := range sides[0].Columns {
		pair := []*logical.Expr{column.Expr, sides[1].Columns[i].Expr}
		t := b.unify("UNION", pair, func(side int) int { return sides[side].position(i) })
		for side, e := range pair {
			part := &union.Parts[side]
			part.Sources = append(part.Sources, b.Plan.Compute(projects[side], column.Name, e))
		}
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: t})
		union.Columns, r.Columns = append(union.Columns, id), append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	if !n.All {
		r.Node = b.distinct(union)
	}
	return r
}

func (b *Binder) values(n *ast.Values) *Relation {
	if !b.rectangular(n) || b.tooWide(len(n.Rows[0])) {
		return noRelation()
	}
	values := &logical.Values{Rows: make([][]*logical.Expr, len(n.Rows))}
	c := withoutColumns("VALUES")
	for i, row := range n.Rows {
		values.Rows[i] = b.exprs(c, row)
	}
	r := &Relation{Node: values}
	cells := make([]*logical.Expr, len(n.Rows))
	for column, first := range n.Rows[0] {
		for i, row := range values.Rows {
			cells[i] = row[column]
		}
		t := b.unify("VALUES", cells, func(i int) int { return start(n.Rows[i][column]) })
		for i, row := range values.Rows {
			row[column] = cells[i]
		}
		name := "column" + strconv.Itoa(column+1)
		id := b.Plan.NewColumn(logical.Column{Name: name, Type: t})
		values.Columns, r.Columns = append(values.Columns, id), append(r.Columns, Column{name, b.Plan.Read(id)})
		r.positions = append(r.positions, start(first))
	}
	return r
}

func (b *Binder) rectangular(n *ast.Values) bool {
	for _, row := range n.Rows {
		if len(row) != len(n.Rows[0]) {
			b.Failf(start(row[0]), sqlerr.SyntaxError, "VALUES lists must all be the same length")
			return false
		}
	}
	return true
}
