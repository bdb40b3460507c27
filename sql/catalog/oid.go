package catalog

import "github.com/freshet-db/freshet/sql/types"

// Facet is one of the things that PostgreSQL's catalogs list for an object. Each
// has an object id of its own.
type Facet uint32

// The facets. Clients may keep object ids, so the numbers do not change.
const (
	Itself Facet = iota
	// ArrayType is that of an enum, or of a relation's RowType.
	ArrayType
	RowType
	// KeyIndex is the index of a primary key.
	KeyIndex
	// KeyConstraint is the primary key of a table, or the constraint of a unique index.
	KeyConstraint
	// Rule is the query of a view.
	Rule
)

// The objects that are always there have ids below firstUserID, and object ids
// from firstSystemOID to types.FirstUserOID.
const (
	firstUserID    ID = 1000
	firstSystemOID    = types.FirstUserOID - types.OIDsPerObject*uint32(firstUserID)
)

// OID returns the object id of a facet of the object with an id.
func (id ID) OID(facet Facet) uint32 {
	base := uint32(types.FirstUserOID)
	if id < firstUserID {
		base = firstSystemOID
	}
	if facet == Itself && id.IsPostgresRelation() {
		return postgresCatalog().byID[id].Bound.(PostgresRelation).OID
	}
	return base + types.OIDsPerObject*uint32(id) + uint32(facet)
}

// IsSystem reports whether an id is that of an object that is always there.
func (id ID) IsSystem() bool { return id < firstUserID }

// ByOID returns the object that an object id is a facet of, or nil. The caller
// checks that such an object has that facet.
func (c *Catalog) ByOID(oid uint32) (*Object, Facet) {
	base := uint32(types.FirstUserOID)
	if oid < base {
		base = firstSystemOID
		for _, relation := range postgresCatalog().byID {
			if relation.Bound.(PostgresRelation).OID == oid {
				return relation, Itself
			}
		}
	}
	id, facet := ID((oid-base)/types.OIDsPerObject), Facet(oid%types.OIDsPerObject)
	if object := c.ByID(id); oid >= base && object != nil && id.OID(facet) == oid {
		return object, facet
	}
	return nil, Itself
}

// KeyNamed returns the table or source whose primary key has a name, as Find would
// if the key's index were an object.
func (c *Catalog) KeyNamed(path []string, schema, name string) *Object {
	if schema != "" {
		path = []string{schema}
	}
	for _, schema := range path {
		for _, object := range c.byID {
			if object.KeyName == name && object.Schema == schema && object.HasPrimaryKey() {
				return object
			}
		}
	}
	return nil
}

// HasPrimaryKey reports whether the object's Key was declared.
func (o *Object) HasPrimaryKey() bool { return len(o.Key) > 0 && (o.Kind == Table || o.Kind == Source) }
