package engine

import (
	"slices"

	"github.com/freshet-db/freshet/sql/catalog"
)

// rebase makes a change follow a catalog that others have changed since it was
// planned, unless the two have anything to do with each other.
func (c *catalogChange) rebase(onto *catalog.Catalog) error {
	if onto == c.before {
		return nil
	}
	changed, dropped := onto.Since(c.before)
	mine, theirs := edit{c.before, c.after, c.changed, c.dropped}, edit{c.before, onto, changed, dropped}
	if !c.reads.validIn(onto) || mine.disturbs(theirs) || theirs.disturbs(mine) {
		return errRedefined
	}
	c.before, c.after = onto, onto.Without(c.dropped...).With(c.changed...)
	return nil
}

// edit is the difference between two catalogs.
type edit struct {
	before, after    *catalog.Catalog
	changed, dropped []*catalog.Object
}

// disturbs reports whether another edit of the same catalog could have gone otherwise after e.
func (e edit) disturbs(other edit) bool {
	needed := slices.Concat(other.after.Upstream(idsOf(other.changed)...), other.before.Upstream(idsOf(other.dropped)...))
	for _, object := range slices.Concat(e.changed, e.dropped) {
		existed, namespace := e.before.ByID(object.ID) != nil, object.Kind.Namespace()
		clashes := func(theirs *catalog.Object) bool {
			return object.On != 0 && theirs.On == object.On ||
				namespace != "" && theirs.Kind.Namespace() == namespace && theirs.Schema == object.Schema && theirs.Name == object.Name
		}
		// Anything may rest on a schema, a role or the database without listing it.
		if existed && (namespace.Global() && len(needed) > 0 || slices.Contains(idsOf(needed), object.ID)) || slices.ContainsFunc(other.changed, clashes) {
			return true
		}
	}
	return false
}

func idsOf(objects []*catalog.Object) (ids []catalog.ID) {
	for _, object := range objects {
		ids = append(ids, object.ID)
	}
	return ids
}
