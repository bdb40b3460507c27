package bind

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// naming resolves names. In a new statement they go by the search path, and a
// definition notes what it found. In a stored definition they go by those notes.
type naming struct {
	// stored is the object whose definition is being bound again, or nil.
	stored   *catalog.Object
	bindings []catalog.Binding
	// boundColumns has the place in bindings of each column that is in scope.
	boundColumns map[logical.ColumnID]*catalog.BoundColumn
	origins      map[logical.ColumnID]Origin
	// Expanded lists the objects, such as views and functions, whose definitions have become part of the statement.
	Expanded []catalog.ID
}

// Rebind says that what follows is the definition of an object that exists.
func (b *Binder) Rebind(object *catalog.Object) { b.stored = object }

// Rebinding returns the object given to Rebind, or nil.
func (b *Binder) Rebinding() *catalog.Object { return b.stored }

// Named returns the objects that a definition names, in order of first use.
func (b *Binder) Named() (ids []catalog.ID) {
	for _, binding := range b.bindings {
		if !slices.Contains(ids, binding.Object) {
			ids = append(ids, binding.Object)
		}
	}
	return ids
}

// TakeNames gives an object the names that have been bound since the last call.
func (b *Binder) TakeNames(object *catalog.Object) {
	for _, id := range b.Named() {
		if id != object.ID && !slices.Contains(object.DependsOn, id) {
			object.DependsOn = append(object.DependsOn, id)
		}
	}
	object.Names, b.bindings, b.boundColumns = b.bindings, nil, nil
}

// within calls bind as if in the statement that made an object: with its names
// and zone, and with nothing of the present statement in scope.
func (b *Binder) within(object *catalog.Object, position int, bind func()) {
	if b.err != nil {
		return
	}
	if !slices.Contains(b.Expanded, object.ID) {
		b.Expanded = append(b.Expanded, object.ID)
	}
	ctes, outer, lateral, zone, stored, inFunction := b.ctes, b.outer, b.lateral, b.zone, b.stored, b.inFunction
	b.ctes, b.outer, b.lateral, b.zone, b.stored, b.inFunction = nil, nil, nil, cmp.Or(object.Zone, zone), object, false
	bind()
	b.ctes, b.outer, b.lateral, b.zone, b.stored, b.inFunction = ctes, outer, lateral, zone, stored, inFunction
	if b.err != nil {
		// The error's own position is in the text of the definition.
		b.err = b.err.WithWhere(`%s "%s"`, object.Kind, object.Name)
		b.err.Position = position
	}
}

// candidates returns the objects that a name may stand for, nearest first.
func (b *Binder) candidates(namespace catalog.Namespace, name ast.Name) (found []*catalog.Object) {
	if b.stored == nil {
		path := catalog.SearchOrder(b.SearchPath, name.Name)
		if name.Schema != "" {
			path = []string{name.Schema}
			b.RequireInSchema(name.Schema, catalog.Usage)
		}
		for _, schema := range path {
			found = append(found, b.Plan.Catalog.Named(namespace, schema, name.Name)...)
		}
		return found
	}
	for _, binding := range b.stored.Names {
		if binding.Namespace == namespace && binding.Name == name.Name && (name.Schema == binding.Schema || name.Schema == "" && !binding.Qualified) {
			found = append(found, asNamed(b.Plan.Catalog.ByID(binding.Object), binding))
		}
	}
	return found
}

// asNamed returns an object under the name that a definition knows it by.
func asNamed(object *catalog.Object, binding catalog.Binding) *catalog.Object {
	if object.Schema != binding.Schema || object.Name != binding.Name {
		object = object.Copy()
		object.Schema, object.Name = binding.Schema, binding.Name
	}
	return object
}

// note records, for a new definition, that a name stands for an object.
func (b *Binder) note(name ast.Name, object *catalog.Object) {
	if b.stored != nil || b.definition == "" {
		return
	}
	if i := slices.IndexFunc(b.bindings, func(other catalog.Binding) bool { return other.Object == object.ID }); i >= 0 {
		b.bindings[i].Qualified = b.bindings[i].Qualified && name.Schema != ""
		return
	}
	binding := catalog.Binding{Namespace: object.Kind.Namespace(), Schema: object.Schema, Name: object.Name, Qualified: name.Schema != "", Object: object.ID}
	for ordinal, column := range object.Columns {
		binding.Columns = append(binding.Columns, catalog.BoundColumn{Name: column.Name, Ordinal: ordinal})
	}
	b.bindings = append(b.bindings, binding)
}

// resolve returns the object with a name, or nil.
func (b *Binder) resolve(namespace catalog.Namespace, name ast.Name) *catalog.Object {
	found := b.candidates(namespace, name)
	if len(found) == 0 {
		return nil
	}
	b.note(name, found[0])
	return found[0]
}

// Object returns the relation with a name, or nil after an error.
func (b *Binder) Object(name ast.Name) *catalog.Object {
	object := b.resolve(catalog.Relations, name)
	if object == nil {
		err := sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name)
		if name.Schema == "" && b.Plan.Catalog.ByName(catalog.SystemSchema, name.Name) != nil {
			err = err.WithHint("Perhaps you meant %s.%s.", catalog.SystemSchema, name.Name)
		}
		b.Fail(name.Position, err)
	}
	return object
}

// readNamed is readObject with the columns that the definition knows.
func (b *Binder) readNamed(object *catalog.Object, position int) *Relation {
	if object.Kind == catalog.Sequence {
		return b.readSequence(b.Plan.Catalog.ByID(object.ID), position)
	}
	r, bindings := b.readObject(object, position), b.bindings
	if b.stored != nil {
		bindings = b.stored.Names
	} else if b.err == nil {
		b.noteOrigins(object, r.Columns)
	}
	i := slices.IndexFunc(bindings, func(binding catalog.Binding) bool { return binding.Object == object.ID })
	if i < 0 || b.err != nil {
		return r
	}
	known, present := bindings[i].Columns, r.Columns
	if b.stored == nil {
		if b.boundColumns == nil {
			b.boundColumns = map[logical.ColumnID]*catalog.BoundColumn{}
		}
		for ordinal, column := range present {
			b.boundColumns[column.Expr.Column] = &known[ordinal]
		}
		return r
	}
	r.Columns = make([]Column, len(known))
	for j, column := range known {
		if column.Ordinal == catalog.Dropped {
			// Nothing reads it, but it keeps its place for aliases that go by position.
			r.Columns[j] = Column{column.Name, b.Plan.Read(b.Plan.NewColumn(logical.Column{Name: column.Name, Type: types.Of(types.Text)}))}
		} else {
			r.Columns[j] = Column{column.Name, present[column.Ordinal].Expr}
		}
	}
	return r
}

// noteRead records that a new definition has named a column, and so depends on it.
func (b *Binder) noteRead(e *logical.Expr) *logical.Expr {
	b.checkRead(e)
	if column := b.boundColumns[e.Column]; e.Op == logical.OpColumn && column != nil {
		column.Read = true
	}
	return e
}

func (b *Binder) noteReads(columns []Column) []Column {
	for _, column := range columns {
		b.noteRead(column.Expr)
	}
	return columns
}
