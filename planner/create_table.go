package planner

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (p *planner) column(definition ast.ColumnDefinition) types.Column {
	column := types.Column{Name: definition.Name, Type: p.Type(definition.Type), NotNull: definition.NotNull || definition.Identity != nil}
	p.refuseReferences(column)
	return column
}

// refuseReferences keeps regclass and its kin, whose names hold for one statement, out of a stored column.
func (p *planner) refuseReferences(column types.Column) {
	if column.Type.Contains(types.Type.IsReference) {
		p.Fail(0, sqlerr.Unsupported("storing type %s in column %q", column.Type, column.Name).WithHint("Store the oid, or the name as text."))
	}
}

// addTable adds a table that has only its columns, or returns nil.
func (d *definer) addTable(s ast.Create, columns []types.Column) *catalog.Object {
	table := d.create(s, catalog.Table, columns).Object
	if d.dependOnTypes(table); !d.addNamed(s, table) {
		return nil
	}
	d.stale = append(d.stale, table.ID)
	return table
}

// dependOnTypes makes a table depend on just the types of its columns, which it
// holds by id and not by name.
func (p *planner) dependOnTypes(table *catalog.Object) {
	p.TakeNames(table)
	table.Names, table.DependsOn = nil, nil
	for _, column := range table.Columns {
		p.refuseReferences(column)
		t := column.Type
		if t.Kind == types.Array {
			t = t.Element()
		}
		switch t.Kind {
		case types.Enum:
			table.DependsOn = append(table.DependsOn, catalog.ID(t.EnumID()))
		case types.Row:
			p.Fail(0, sqlerr.Unsupported("storing rows in column %q", column.Name).WithHint("Store its fields as columns, or as jsonb."))
		}
	}
}

func (d *definer) createTable(s *ast.CreateTable) {
	d.Define("a table")
	columns := make([]types.Column, len(s.Columns))
	for i, definition := range s.Columns {
		columns[i] = d.column(definition)
	}
	table := d.addTable(s.Create, columns)
	if table == nil {
		return
	}
	d.setComment(table.ID, "", s.Comment)
	for ordinal, definition := range s.Columns {
		d.completeColumn(table.ID, ordinal, definition)
	}
	for _, index := range s.Indexes {
		if !d.failed() {
			d.addIndex(d.cat().ByID(table.ID), &index, true)
		}
	}
	d.addConstraints(table.ID, s.Constraints)
	d.resolveAwaiting(table.ID)
}

func (d *definer) createTableAs(s *ast.CreateTableAs) {
	r := d.Nested(s.Query)
	columns := r.Describe()
	if len(s.Columns) > len(columns) {
		d.Failf(0, sqlerr.SyntaxError, "too many column names were specified")
	}
	for i := range min(len(s.Columns), len(columns)) {
		columns[i].Name = s.Columns[i]
	}
	rows := d.physical(r)
	table := d.addTable(s.Create, columns)
	if d.Tag = "CREATE TABLE AS"; table != nil && !s.NoData {
		d.Fill = &Write{Table: table, Rows: rows}
	}
}

// completeColumn gives a column that a table has gained its values and its comment.
func (d *definer) completeColumn(table catalog.ID, ordinal int, definition ast.ColumnDefinition) {
	switch {
	case d.failed():
		return
	case definition.Identity != nil:
		d.addIdentity(d.cat().ByID(table), ordinal, *definition.Identity)
	case definition.Default != nil:
		d.addDefault(d.cat().ByID(table), ordinal, definition.Default)
	case definition.Generated != nil:
		d.addGeneration(d.cat().ByID(table), ordinal, definition.Generated)
	}
	if definition.OnUpdate != nil {
		d.Default(definition.OnUpdate, d.cat().ByID(table).Columns[ordinal])
		d.addExpression(catalog.OnUpdate, d.cat().ByID(table), ordinal, definition.OnUpdate)
	}
	d.setComment(table, definition.Name, definition.Comment)
}

func (d *definer) addDefault(table *catalog.Object, ordinal int, e ast.Expr) {
	d.Default(e, table.Columns[ordinal])
	d.addExpression(catalog.Default, table, ordinal, e)
}

// addExpression adds a part that gives a column its values, once it has been bound.
func (d *definer) addExpression(kind catalog.Kind, table *catalog.Object, ordinal int, e ast.Expr) {
	part := newPart(kind, table, "", ordinal)
	part.Expressions, part.Bound = d.positions(e), e
	d.TakeNames(part)
	d.add(part)
}

// keyColumns returns the positions of the columns of a primary key or a UNIQUE constraint.
func (p *planner) keyColumns(table *catalog.Object, key ast.Constraint, what string) (columns []int) {
	for _, name := range key.Columns {
		switch ordinal := table.Ordinal(name); {
		case ordinal < 0:
			p.Failf(key.Position(), sqlerr.UndefinedColumn, `column "%s" named in key does not exist`, name)
		case slices.Contains(columns, ordinal):
			p.Failf(key.Position(), sqlerr.DuplicateColumn, `column "%s" appears twice in %s constraint`, name, what)
		default:
			columns = append(columns, ordinal)
			p.checkComparable(table.Columns[ordinal].Type)
		}
	}
	return columns
}

// primaryKey gives one to a table or source that is being edited.
func (p *planner) primaryKey(object *catalog.Object, key ast.Constraint) {
	if len(object.Key) > 0 {
		p.Failf(key.Position(), sqlerr.InvalidTableDefinition, `multiple primary keys for %s "%s" are not allowed`, object.Kind, object.Name)
	}
	if object.KeyName = key.Name; key.Name == "" || key.LocalName {
		object.KeyName = freeName(func(name string) bool { return p.cat().ByName(object.Schema, name) != nil }, "_pkey", object.Name)
	}
	object.Key = p.keyColumns(object, key, "primary key")
	for _, ordinal := range object.Key {
		object.Columns[ordinal].NotNull = true
	}
}
