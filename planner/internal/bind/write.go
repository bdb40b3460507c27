package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var notWritable = map[catalog.Kind]string{
	catalog.Source:           "A source holds what its upstream holds. Change the data there.",
	catalog.View:             "A view follows the relations that it reads. Change those.",
	catalog.MaterializedView: "A materialized view follows the relations that it reads. Change those.",
}

// Writable returns the table with a name, or nil after an error. The verb is
// such as "insert into".
func (b *Binder) Writable(name ast.Name, verb string) *catalog.Object {
	object := b.Object(name)
	if object == nil || object.Kind == catalog.Table {
		return object
	}
	err := sqlerr.New(sqlerr.WrongObjectType, `cannot %s %s "%s"`, verb, object.Kind, object.Name)
	if object.Schema != catalog.SystemSchema {
		err.Hint = notWritable[object.Kind]
	}
	b.Fail(name.Position, err)
	return nil
}

// Fields returns the position in table of each named column, or of every column
// if none is named.
func (b *Binder) Fields(table *catalog.Object, names []ast.Identifier) (fields []int) {
	if len(names) == 0 {
		for i := range table.Columns {
			fields = append(fields, i)
		}
	}
	for _, name := range names {
		switch i := b.ordinal(table, name); {
		case i < 0:
		case slices.Contains(fields, i):
			b.Failf(name.Position(), sqlerr.DuplicateColumn, `column "%s" specified more than once`, name.Name)
		default:
			fields = append(fields, i)
		}
	}
	return fields
}

func (b *Binder) ordinal(table *catalog.Object, name ast.Identifier) int {
	i := slices.IndexFunc(table.Columns, func(column types.Column) bool { return column.Name == name.Name })
	if i < 0 {
		b.Failf(name.Position(), sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name.Name, table.Name)
	}
	return i
}

// stored binds the value, or the DEFAULT, that a statement gives a column.
func (b *Binder) stored(c context, e ast.Expr, table *catalog.Object, ordinal int) *logical.Expr {
	if _, ok := e.(*ast.Default); ok {
		return DefaultOf(table, ordinal)
	}
	return b.assign(b.expr(c, e), table.Columns[ordinal], "expression", start(e))
}

// Insert binds the rows to add to table, with all of its columns.
func (b *Binder) Insert(table *catalog.Object, n *ast.Insert) *Relation {
	b.with(n.With)
	fields := b.Fields(table, n.Columns)
	if b.err != nil {
		return noRelation()
	}
	if n.Rows == nil {
		return b.insertValues(table, n, nil, &ast.Values{Rows: [][]ast.Expr{nil}})
	}
	q := n.Rows
	if values, ok := q.Body.(*ast.Values); ok && q.With == nil && q.OrderBy == nil && q.Offset == nil && q.Limit == nil {
		return b.insertValues(table, n, fields, values)
	}
	source := b.limited(b.query(q))
	if !b.fits(n, fields, len(source.Columns), source.position) {
		return noRelation()
	}
	row := defaultRow(table)
	for i, column := range source.Columns {
		row[fields[i]] = b.assign(column.Expr, table.Columns[fields[i]], "expression", source.position(i))
	}
	return b.computed(source.Node, table, row)
}

// fits reports whether a row of the given width suits the columns of an INSERT.
func (b *Binder) fits(n *ast.Insert, fields []int, width int, position func(int) int) bool {
	if width > len(fields) {
		b.Failf(position(len(fields)), sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	} else if width < len(n.Columns) {
		b.Failf(n.Columns[width].Position(), sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	return b.err == nil
}

func defaultRow(table *catalog.Object) []*logical.Expr {
	row := make([]*logical.Expr, len(table.Columns))
	for i := range row {
		row[i] = DefaultOf(table, i)
	}
	return row
}

// insertValues converts each value straight to its column's type, where a VALUES
// in a query would first find one type for each column.
func (b *Binder) insertValues(table *catalog.Object, n *ast.Insert, fields []int, list *ast.Values) *Relation {
	if !b.rectangular(list) || !b.fits(n, fields, len(list.Rows[0]), func(i int) int { return start(list.Rows[0][i]) }) {
		return noRelation()
	}
	values := &logical.Values{Rows: make([][]*logical.Expr, len(list.Rows))}
	c, defaults := withoutColumns("VALUES"), defaultRow(table)
	for i, given := range list.Rows {
		values.Rows[i] = slices.Clone(defaults)
		for j, e := range given {
			values.Rows[i][fields[j]] = b.stored(c, e, table, fields[j])
		}
	}
	r := &Relation{Node: values}
	for _, column := range table.Columns {
		id := b.Plan.NewColumn(logical.Column{Name: column.Name, Type: column.Type})
		values.Columns, r.Columns = append(values.Columns, id), append(r.Columns, Column{column.Name, b.Plan.Read(id)})
	}
	return r
}

// computed returns the relation of the given expressions over input. They are
// the columns of table, once or more.
func (b *Binder) computed(input logical.Node, table *catalog.Object, row []*logical.Expr) *Relation {
	project := &logical.Project{Input: input}
	r := &Relation{Node: project, Columns: make([]Column, len(row))}
	for i, e := range row {
		name := table.Columns[i%len(table.Columns)].Name
		r.Columns[i] = Column{name, b.Plan.Read(b.Plan.Compute(project, name, e))}
	}
	return r
}

// matching binds the rows of table that an UPDATE or DELETE picks.
func (b *Binder) matching(table *catalog.Object, alias ast.Alias, where ast.Expr) fromItem {
	from := b.aliased(b.readObject(table, 0), table.Name, alias, table)
	from.node = logical.Filtered(from.node, b.conditions(context{scope: from.scope, clause: "WHERE"}, where, "WHERE"))
	return from
}

// Delete binds the rows to remove from table.
func (b *Binder) Delete(table *catalog.Object, n *ast.Delete) *Relation {
	from := b.matching(table, n.Table.Alias, n.Where)
	return &Relation{Node: from.node, Columns: from.scope.columns}
}

// Update binds the old and the new columns of each row to change, and returns
// the positions of those that are assigned.
func (b *Binder) Update(table *catalog.Object, n *ast.Update) (r *Relation, assigned []int) {
	from := b.matching(table, n.Table.Alias, n.Where)
	width := len(table.Columns)
	row := make([]*logical.Expr, 2*width)
	for i, column := range from.scope.columns {
		row[i], row[width+i] = column.Expr, column.Expr
	}
	for _, assignment := range n.Set {
		i := b.ordinal(table, assignment.Column)
		if slices.Contains(assigned, i) {
			b.Failf(0, sqlerr.SyntaxError, `multiple assignments to same column "%s"`, assignment.Column.Name)
		}
		if b.err != nil {
			return noRelation(), nil
		}
		row[width+i] = b.stored(context{scope: from.scope, clause: "UPDATE"}, assignment.Value, table, i)
		assigned = append(assigned, i)
	}
	return b.computed(from.node, table, row), assigned
}
