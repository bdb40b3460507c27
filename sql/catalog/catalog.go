package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/sql/functions"
)

type qualifiedName struct {
	namespace    Namespace
	schema, name string
}

func nameOf(o *Object) qualifiedName { return qualifiedName{o.Kind.Namespace(), o.Schema, o.Name} }

// Catalog is one version of the set of objects. The zero value is empty.
type Catalog struct {
	lastID ID
	byID   map[ID]*Object
	byName map[qualifiedName][]ID
	// dependents has, for each object, those that depend on it, in id order.
	dependents map[ID][]ID
	supplied   []*functions.Function
}

// LastID returns the highest id that has been in use.
func (c *Catalog) LastID() ID { return c.lastID }

// Reserving returns a catalog whose LastID is at least id.
func (c *Catalog) Reserving(id ID) *Catalog {
	next := *c
	next.lastID = max(c.lastID, id)
	return &next
}

// ByID returns an object, or nil.
func (c *Catalog) ByID(id ID) *Object {
	if id.IsPostgresRelation() {
		c = postgresCatalog()
	}
	return c.byID[id]
}

// ByName returns a relation, or nil. An empty schema means the public one.
func (c *Catalog) ByName(schema, name string) *Object {
	return c.Find(Relations, nil, cmp.Or(schema, PublicSchema), name)
}

// Named returns the objects with a name: at most one, unless they are functions.
func (c *Catalog) Named(namespace Namespace, schema, name string) []*Object {
	c = c.holding(schema)
	return c.objects(c.byName[qualifiedName{namespace, schema, name}])
}

// Find returns the object with a name in a schema or, if that is empty, the
// first along a search path. It returns nil if there is none.
func (c *Catalog) Find(namespace Namespace, path []string, schema, name string) *Object {
	if schema != "" || namespace.Global() {
		path = []string{schema}
	} else {
		path = SearchOrder(path, name)
	}
	for _, schema := range path {
		c := c.holding(schema)
		if ids := c.byName[qualifiedName{namespace, schema, name}]; len(ids) > 0 {
			return c.byID[ids[0]]
		}
	}
	return nil
}

// HasSchema reports whether a schema exists.
func (c *Catalog) HasSchema(name string) bool {
	return name == PublicSchema || name == SystemSchema || c.Find(Schemas, nil, "", name) != nil
}

// Objects returns every object in order of creation.
func (c *Catalog) Objects() []*Object {
	return slices.SortedFunc(maps.Values(c.byID), byID)
}

// Dependents returns the objects that depend directly on one, in order of creation.
func (c *Catalog) Dependents(id ID) []*Object { return c.objects(c.dependents[id]) }

// Parts returns the objects of a kind that are part of a relation, in order of creation.
func (c *Catalog) Parts(relation ID, kind Kind) []*Object {
	return c.dependentsWhere(relation, func(o *Object) bool { return o.On == relation && o.Kind == kind })
}

// Indexes returns the indexes of a relation, in order of creation.
func (c *Catalog) Indexes(relation ID) []*Object { return c.Parts(relation, Index) }

// UniqueIndexes returns those of a table's indexes that are unique.
func (c *Catalog) UniqueIndexes(table ID) []*Object {
	return c.dependentsWhere(table, func(o *Object) bool { return o.On == table && o.Unique })
}

// ForeignKeys returns the foreign keys of a table.
func (c *Catalog) ForeignKeys(table ID) []*Object {
	return c.dependentsWhere(table, func(o *Object) bool { return o.On == table && o.References != nil })
}

// Referrers returns the foreign keys that refer to a table.
func (c *Catalog) Referrers(table ID) []*Object {
	return c.dependentsWhere(table, func(o *Object) bool { return o.References != nil && o.References.Table == table })
}

// DefaultOf returns the default of a column, or nil.
func (c *Catalog) DefaultOf(table ID, ordinal int) *Object { return c.PartOf(table, ordinal, Default) }

// PartOf returns the object of a kind that gives a column its values, or nil.
func (c *Catalog) PartOf(table ID, ordinal int, kind Kind) *Object {
	for _, id := range c.dependents[table] {
		if o := c.byID[id]; o.Kind == kind && o.On == table && o.Covers[0] == ordinal {
			return o
		}
	}
	return nil
}

func (c *Catalog) dependentsWhere(id ID, wanted func(*Object) bool) (found []*Object) {
	for _, dependent := range c.dependents[id] {
		if o := c.byID[dependent]; wanted(o) {
			found = append(found, o)
		}
	}
	return found
}

func (c *Catalog) objects(ids []ID) (found []*Object) {
	for _, id := range ids {
		found = append(found, c.byID[id])
	}
	return found
}

// Upstream returns the given objects and all that they depend on at any depth,
// in order of creation.
func (c *Catalog) Upstream(ids ...ID) []*Object {
	found := map[ID]*Object{}
	for pending := slices.Clone(ids); len(pending) > 0; pending = pending[1:] {
		if object := c.byID[pending[0]]; object != nil && found[object.ID] == nil {
			found[object.ID] = object
			pending = append(pending, object.DependsOn...)
		}
	}
	return slices.SortedFunc(maps.Values(found), byID)
}

// Downstream returns the given objects and all that depend on them at any
// depth, in the order of Ordered.
func (c *Catalog) Downstream(objects ...*Object) []*Object {
	found := map[ID]*Object{}
	for pending := slices.Clone(objects); len(pending) > 0; pending = pending[1:] {
		if object := pending[0]; found[object.ID] == nil {
			found[object.ID] = object
			pending = append(pending, c.Dependents(object.ID)...)
		}
	}
	return Ordered(found)
}

// Ordered returns objects so that each comes after those that it depends on, and
// otherwise in order of creation.
func Ordered(objects map[ID]*Object) (ordered []*Object) {
	seen := map[ID]bool{}
	var visit func(ID)
	visit = func(id ID) {
		if object := objects[id]; object != nil && !seen[id] {
			seen[id] = true
			for _, needed := range object.DependsOn {
				visit(needed)
			}
			ordered = append(ordered, object)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		visit(id)
	}
	return ordered
}

// With returns a catalog that has the given objects, in place of any with their ids.
func (c *Catalog) With(objects ...*Object) *Catalog {
	next := c.successor()
	for _, object := range objects {
		next.remove(object.ID)
		next.byID[object.ID], next.lastID = object, max(next.lastID, object.ID)
		if object.Kind.Namespace() != "" {
			include(next.byName, nameOf(object), object.ID)
		}
		for _, id := range object.DependsOn {
			include(next.dependents, id, object.ID)
		}
	}
	return next
}

// Without returns a catalog that lacks the given objects.
func (c *Catalog) Without(objects ...*Object) *Catalog {
	next := c.successor()
	for _, object := range objects {
		next.remove(object.ID)
	}
	return next
}

// Since returns the objects that are new or edited since an earlier version, and
// those of it that are gone, each in order of creation.
func (c *Catalog) Since(earlier *Catalog) (changed, dropped []*Object) {
	for id, object := range c.byID {
		if earlier.byID[id] != object {
			changed = append(changed, object)
		}
	}
	for id, object := range earlier.byID {
		if c.byID[id] == nil {
			dropped = append(dropped, object)
		}
	}
	slices.SortFunc(changed, byID)
	slices.SortFunc(dropped, byID)
	return changed, dropped
}

func (c *Catalog) remove(id ID) {
	if object := c.byID[id]; object != nil {
		delete(c.byID, id)
		exclude(c.byName, nameOf(object), id)
		for _, needed := range object.DependsOn {
			exclude(c.dependents, needed, id)
		}
	}
}

// include and exclude replace a sorted list, which earlier versions share.
func include[K comparable](lists map[K][]ID, key K, id ID) {
	if i, found := slices.BinarySearch(lists[key], id); !found {
		lists[key] = slices.Insert(slices.Clip(lists[key]), i, id)
	}
}

func exclude[K comparable](lists map[K][]ID, key K, id ID) {
	list := lists[key]
	if i, found := slices.BinarySearch(list, id); found && len(list) == 1 {
		delete(lists, key)
	} else if found {
		lists[key] = slices.Concat(list[:i], list[i+1:])
	}
}

func (c *Catalog) successor() *Catalog {
	if c.byID == nil {
		return &Catalog{c.lastID, map[ID]*Object{}, map[qualifiedName][]ID{}, map[ID][]ID{}, c.supplied}
	}
	return &Catalog{c.lastID, maps.Clone(c.byID), maps.Clone(c.byName), maps.Clone(c.dependents), c.supplied}
}

func byID(a, b *Object) int { return cmp.Compare(a.ID, b.ID) }
