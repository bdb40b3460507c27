package bind

import (
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (b *Binder) setOperation(n *ast.SetOperation) *Relation {
	sides := []*Relation{b.limited(b.query(n.Left)), b.limited(b.query(n.Right))}
	if len(sides[0].Columns) != len(sides[1].Columns) {
		b.Failf(sides[1].position(0), sqlerr.SyntaxError, "each %s query must have the same number of columns", n.Operator)
		return noRelation()
	}
	projects := []*logical.Project{{Input: sides[0].Node}, {Input: sides[1].Node}}
	union := &logical.Union{Parts: []logical.Part{{Input: projects[0]}, {Input: projects[1]}}}
	r := &Relation{Node: union, positions: sides[0].positions}
	for i, column := range sides[0].Columns {
		pair := []*logical.Expr{column.Expr, sides[1].Columns[i].Expr}
		t := b.unify(string(n.Operator), pair, func(side int) int { return sides[side].position(i) })
		if n.Operator != ast.Union || !n.All {
			b.comparable(pair[0], "an equality", sides[0].position(i))
		}
		for side, e := range pair {
			part := &union.Parts[side]
			part.Sources = append(part.Sources, b.Plan.Compute(projects[side], column.Name, e))
		}
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: t})
		union.Columns, r.Columns = append(union.Columns, id), append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	if n.Operator != ast.Union {
		r.Node = b.compareCounts(n, union, projects)
	} else if !n.All {
		r.Node = b.distinct(union, union.Columns)
	} else {
		b.oneAfterTheOther(r, sides, projects)
	}
	return r
}

// compareCounts computes INTERSECT or EXCEPT from the union of its sides, by
// counting how often each row occurs in either.
func (b *Binder) compareCounts(n *ast.SetOperation, union *logical.Union, sides []*logical.Project) logical.Node {
	columns := slices.Clone(union.Columns)
	reduce := &logical.Reduce{Input: union, Keys: columns}
	var counts [2]*logical.Expr
	for counted, name := range []string{"left", "right"} {
		mark := b.Plan.NewColumn(logical.Column{Name: "in_" + name, Type: types.Of(types.Bool)})
		union.Columns = append(union.Columns, mark)
		for side, project := range sides {
			value := logical.Bool(true)
			if side != counted {
				value = logical.Constant(value.Type, types.Null)
			}
			union.Parts[side].Sources = append(union.Parts[side].Sources, b.Plan.Compute(project, "in_"+name, value))
		}
		count := b.Plan.NewColumn(logical.Column{Name: name + "_count", Type: types.Of(types.Int8)})
		reduce.Aggregates = append(reduce.Aggregates, logical.Aggregate{ID: count, Func: plan.Count, Arg: mark})
		counts[counted] = b.Plan.Read(count)
	}
	left, right, zero := counts[0], counts[1], logical.Constant(types.Of(types.Int8), types.Value{})
	copies := b.function("least", 0, []*logical.Expr{left, right})
	kept := []*logical.Expr{b.operator(">", 0, copies, zero)}
	switch {
	case n.Operator == ast.Except && n.All:
		copies, kept[0] = b.operator("-", 0, left, right), b.operator(">", 0, left, right)
	case n.Operator == ast.Except:
		kept = []*logical.Expr{b.operator(">", 0, left, zero), b.operator("=", 0, right, zero)}
	}
	project := b.Plan.Keep(&logical.Filter{Input: reduce, Conditions: kept, SetOperator: string(n.Operator)}, columns)
	if !n.All {
		return project
	}
	return &logical.Repeat{Input: project, Count: b.Plan.Compute(project, "copies", copies)}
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
	if len(values.Rows) > 1 {
		r.arrival = []logical.SortKey{{Column: b.newOrdinal("ordinality", types.Of(types.Int4))}}
		values.Columns = append(values.Columns, r.arrival[0].Column)
		for i, row := range values.Rows {
			values.Rows[i] = append(row, integerConstant(int64(i)))
		}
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
