package planner

import (
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// ownRelation returns the relation with a name unless it is a system table, or nil after an error.
func (p *planner) ownRelation(name ast.Name) *catalog.Object {
	object := p.Object(name)
	if object != nil && object.InSystemSchema() {
		p.Failf(name.Position, sqlerr.InsufficientPrivilege, "permission denied: %q is a system table", name)
		return nil
	}
	return object
}

func (d *definer) alter(s *ast.Alter) {
	kind := catalog.Kind(s.Kind)
	d.Tag = "ALTER " + strings.ToUpper(string(kind))
	if s.IfExists && d.cat().Find(catalog.Relations, d.SearchPath, s.Name.Schema, s.Name.Name) == nil {
		d.Notices = append(d.Notices, notice(`relation "%s" does not exist, skipping`, s.Name.Name))
		return
	}
	object := d.ownRelation(s.Name)
	if object == nil {
		return
	}
	d.RequireOwner(object)
	d.altered = object
	if d.Define("a table"); object.Kind == catalog.Source || object.Kind == catalog.Sink || kind != catalog.Table && kind != object.Kind {
		d.Fail(0, sqlerr.New(sqlerr.WrongObjectType, "%q is not %s", object.Name, kind.WithArticle()).WithHint("It is %s.", object.Kind.WithArticle()))
	}
	// As in PostgreSQL, what is dropped goes first, and constraints wait for the columns.
	for pass := range lastPass + 1 {
		for _, change := range s.Changes {
			if passOf(change) == pass && !d.failed() {
				d.change(d.cat().ByID(object.ID), change)
			}
		}
	}
	if !d.failed() {
		d.edit(object.ID, func(object *catalog.Object) { object.Altered = append(object.Altered, s.SQL) })
	}
}

const lastPass = 2

func passOf(change ast.Change) int {
	switch c := change.(type) {
	case *ast.DropColumn, *ast.DropConstraint:
		return 0
	case *ast.AddColumn, *ast.RenameColumn, *ast.AlterType:
		return 1
	case *ast.AlterNotNull:
		if !c.NotNull {
			return 0
		}
	case *ast.AlterDefault:
		if c.Default == nil {
			return 0
		}
	}
	return lastPass
}

func (d *definer) change(object *catalog.Object, change ast.Change) {
	switch c := change.(type) {
	case *ast.Rename:
		d.RequireInSchema(object.Schema, catalog.Create)
		d.rename(object, object.Schema, c.To)
	case *ast.SetSchema:
		d.setSchema(object, c.Schema)
	case *ast.RenameColumn:
		d.renameColumn(object, c)
	case *ast.AlterSequence:
		d.configure(object.ID, object.Counting.Bits, c.Options)
	default:
		if object.Kind != catalog.Table {
			d.Fail(0, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", object.Name).WithHint("It is %s.", object.Kind.WithArticle()))
			return
		}
		d.changeTable(object, change)
	}
}

func (d *definer) rename(object *catalog.Object, schema, name string) {
	if object.Constrains && name != object.Name {
		d.checkConstraintName(d.cat().ByID(object.On), name, ast.Unique)
	}
	if object.Kind.Namespace() != "" && d.cat().ByName(schema, name) != nil {
		err := alreadyExists(d.cat().ByName(schema, name))
		if schema != object.Schema {
			err.Message += ` in schema "` + schema + `"`
		}
		d.Fail(0, err)
	}
	d.edit(object.ID, func(object *catalog.Object) { object.Schema, object.Name = schema, name })
	if object.Kind == catalog.Table {
		d.resolveAwaiting(object.ID)
	}
}

func (d *definer) setSchema(object *catalog.Object, schema string) {
	if object.On != 0 {
		d.Failf(0, sqlerr.FeatureNotSupported, "cannot move %s into another schema without its table", d.describe(object))
	}
	if d.targetSchema(ast.Name{Schema: schema}) == object.Schema {
		return
	}
	d.rename(object, schema, object.Name)
	for _, part := range d.cat().Dependents(object.ID) {
		if part.On == object.ID {
			d.rename(part, schema, part.Name)
		}
	}
}

func (d *definer) renameColumn(relation *catalog.Object, c *ast.RenameColumn) {
	switch ordinal := relation.Ordinal(c.Column); {
	case ordinal < 0:
		d.Failf(0, sqlerr.UndefinedColumn, `column "%s" does not exist`, c.Column)
	case relation.Ordinal(c.To) >= 0:
		d.Fail(0, columnExists(relation, c.To))
	default:
		d.edit(relation.ID, func(relation *catalog.Object) { relation.Columns[ordinal].Name = c.To })
		d.setComment(relation.ID, c.To, relation.Comments[c.Column])
		d.setComment(relation.ID, c.Column, "")
	}
}

func columnExists(relation *catalog.Object, name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, relation.Name)
}
