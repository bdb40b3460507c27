package catalog

import (
	"cmp"
	"maps"
	"slices"
)

type qualifiedName struct{ schema, name string }

// Catalog is one version of the set of objects. The zero value is empty.
type Catalog struct {
	version uint64
	byID    map[ID]*Object
	byName  map[qualifiedName]*Object
	// dependents has, for each object, those that name it, in id order.
	dependents map[ID][]*Object
}

// Version grows with every change, so plans can be checked for staleness.
func (c *Catalog) Version() uint64 { return c.version }

// ByID returns an object, or nil.
func (c *Catalog) ByID(id ID) *Object { return c.byID[id] }

// ByName returns an object, or nil. An empty schema means the public one.
func (c *Catalog) ByName(schema, name string) *Object {
	return c.byName[qualifiedName{cmp.Or(schema, PublicSchema), name}]
}

// Objects returns every object in order of creation.
func (c *Catalog) Objects() []*Object {
	return slices.SortedFunc(maps.Values(c.byID), byID)
}

// Indexes returns the indexes of a relation, in order of creation.
func (c *Catalog) Indexes(relation ID) []*Object {
	var indexes []*Object
	for _, dependent := range c.dependents[relation] {
		if dependent.Kind == Index {
			indexes = append(indexes, dependent)
		}
	}
	return indexes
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
// depth, in order of creation.
func (c *Catalog) Downstream(objects ...*Object) []*Object {
	found := map[ID]*Object{}
	for pending := slices.Clone(objects); len(pending) > 0; pending = pending[1:] {
		if object := pending[0]; found[object.ID] == nil {
			found[object.ID] = object
			pending = append(pending, c.dependents[object.ID]...)
		}
	}
	return slices.SortedFunc(maps.Values(found), byID)
}

// With returns a catalog that also has object, whose name is new and whose id
// is higher than those of its dependencies.
func (c *Catalog) With(object *Object) *Catalog {
	next := c.successor()
	next.byID[object.ID] = object
	next.byName[qualifiedName{object.Schema, object.Name}] = object
	for _, id := range object.DependsOn {
		if !slices.Contains(next.dependents[id], object) {
			next.dependents[id] = append(slices.Clip(next.dependents[id]), object)
		}
	}
	return next
}

// Without returns a catalog that lacks the given objects.
func (c *Catalog) Without(objects ...*Object) *Catalog {
	next := c.successor()
	for _, object := range objects {
		delete(next.byID, object.ID)
		delete(next.byName, qualifiedName{object.Schema, object.Name})
		delete(next.dependents, object.ID)
		for _, id := range object.DependsOn {
			if others, ok := next.dependents[id]; ok {
				next.dependents[id] = slices.DeleteFunc(slices.Clone(others), func(o *Object) bool { return o.ID == object.ID })
			}
		}
	}
	return next
}

func (c *Catalog) successor() *Catalog {
	if c.byID == nil {
		return &Catalog{1, map[ID]*Object{}, map[qualifiedName]*Object{}, map[ID][]*Object{}}
	}
	return &Catalog{c.version + 1, maps.Clone(c.byID), maps.Clone(c.byName), maps.Clone(c.dependents)}
}

func byID(a, b *Object) int { return cmp.Compare(a.ID, b.ID) }
