package planner

import (
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (d *definer) createIndex(s *ast.CreateIndex) {
	on := d.Object(s.On)
	switch d.Define("an index"); {
	case on == nil:
	case !on.Stored() || on.Schema == catalog.SystemSchema:
		d.Fail(s.On.Position, sqlerr.New(sqlerr.WrongObjectType, `cannot create index on relation "%s"`, on.Name).
			WithDetail("Only your own tables, sources and materialized views can have indexes."))
	case s.Unique && on.Kind != catalog.Table:
		d.Fail(0, sqlerr.Unsupported("a unique index on a %s", on.Kind).WithHint("Only writes to a table can be refused. Leave out UNIQUE."))
	default:
		d.RequireOwner(on)
		d.RequireInSchema(on.Schema, catalog.Create)
		d.addIndex(on, s, false)
	}
}

// addIndex adds the index that the statement names or, if local, one inside a CREATE or ALTER TABLE.
func (d *definer) addIndex(on *catalog.Object, s *ast.CreateIndex, local bool) {
	const maxParts = 32
	if len(s.Key) > maxParts {
		d.Failf(0, sqlerr.TooManyColumns, "cannot use more than %d columns in an index", maxParts)
	}
	index, stem := newPart(catalog.Index, on, s.Name.Name), []string{on.Name}
	for _, part := range d.IndexKey(on, s.Key) {
		if stem = append(stem, part.Name); part.Expr.Op == logical.OpColumn {
			index.Covers = append(index.Covers, int(part.Expr.Column))
		}
		if d.searchMethod(s, part.Expr.Type) == nil {
			d.checkComparable(part.Expr.Type)
		}
	}
	if d.TakeNames(index); len(index.Covers) < len(s.Key) {
		index.Covers, index.Expressions = nil, d.positions(s.Key...)
	}
	switch index.Unique = s.Unique; {
	case index.Name == "":
		index.Name = freeName(d.takenBeside(on), "_idx", stem...)
	case local:
		index.Name = d.localName(on, index.Name)
	}
	if local {
		d.add(index)
	} else if !d.addNamed(s.Create, index) {
		return
	}
	_, withTable := d.statement.(*ast.CreateTable)
	if d.stale = append(d.stale, index.ID); index.Unique && index.Covers == nil && !withTable {
		d.unchecked, d.constraints = on.ID, append(d.constraints, index.ID)
	}
}

// localName makes a name that only had to differ within its table differ within the schema.
func (p *planner) localName(table *catalog.Object, name string) string {
	if taken := p.takenBeside(table); taken(name) {
		return freeName(taken, "", table.Name, name)
	}
	return name
}

func (p *planner) checkComparable(t types.Type) {
	if t.Kind == types.JSON {
		p.Failf(0, sqlerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`, t)
	}
}

// buildIndex plans an index, or the one that a foreign key has on its own columns.
func (p *planner) buildIndex(object *catalog.Object) Build {
	p.Define("an index")
	on, definition := p.cat().ByID(object.On), &logical.IndexDefinition{}
	for _, ordinal := range object.Covers {
		definition.Key = append(definition.Key, bind.OfRow(on, ordinal))
	}
	for _, part := range p.IndexKey(on, expressionsOf(object)) {
		definition.Key = append(definition.Key, part.Expr)
	}
	if s, ok := object.Statement.(*ast.CreateIndex); ok && !p.failed() {
		definition.Search = p.searchMethod(s, definition.Key[0].Type)
	}
	object.Bound = definition
	index := &CreateIndex{Create: Create{object}, Search: definition.Search}
	for _, part := range definition.Key {
		index.Key = append(index.Key, p.overRow(on, part))
	}
	return index
}

// keyOf returns the key of an index, or the primary key of a table, in the terms of bind.OfRow.
func keyOf(object *catalog.Object) (key []*logical.Expr) {
	if object.Kind == catalog.Index {
		return object.Bound.(*logical.IndexDefinition).Key
	}
	for _, ordinal := range object.Key {
		key = append(key, bind.OfRow(object, ordinal))
	}
	return key
}
