package pgcatalog

import (
	"slices"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
)

// Session is what a statement can see of the engine. It is the functions.System of its Env.
type Session interface {
	functions.System
	Catalog() *catalog.Catalog
	SearchPath() []string
	// User returns the current role, and SessionUser the one that logged in.
	User() *catalog.Object
	SessionUser() *catalog.Object
	ProcessID() uint32
	// Started is when the engine opened, in microseconds since 1970.
	Started() int64
	Setting(name string) (string, error)
	// Set changes a setting. A nil value resets it.
	Set(name string, value *string, local bool) error
	// LastValue returns the one that a sequence last gave, if it has given any.
	LastValue(sequence *catalog.Object) (value int64, given bool)
	// Bytes returns the memory that the committed rows of a relation, an index or a foreign key take.
	Bytes(id catalog.ID) int64

	// These give the rows of pg_settings, pg_prepared_statements, pg_cursors and pg_stat_activity.
	Settings() []Row
	PreparedStatements() []Row
	Cursors() []Row
	Activity() []Row
}

// system is a session with its catalog at hand.
type system struct {
	catalog.Namer
	session Session
}

func systemOf(session Session) system {
	return system{catalog.Namer{Catalog: session.Catalog(), Path: session.SearchPath()}, session}
}

func (s system) describer(pretty bool) planner.Describer {
	return planner.Describer{Namer: s.Namer, Pretty: pretty}
}

// all returns the objects of some kinds, in order of creation.
func (s system) all(kinds ...catalog.Kind) []*catalog.Object {
	return slices.DeleteFunc(s.Objects(), func(o *catalog.Object) bool { return !slices.Contains(kinds, o.Kind) })
}

// object returns the one with an object id, if it is of one of the kinds.
func (s system) object(oid uint32, kinds ...catalog.Kind) *catalog.Object {
	for id, fixed := range fixedOIDs {
		if fixed == oid {
			oid = id.OID(catalog.Itself)
		}
	}
	if object, facet := s.ByOID(oid); object != nil && facet == catalog.Itself && slices.Contains(kinds, object.Kind) {
		return object
	}
	return nil
}

// The object ids that are the same in every PostgreSQL, and that clients rely on.
const (
	superuserOID         uint32 = 10
	postgresSchemaOID    uint32 = 11
	heapOID              uint32 = 2
	btreeOID             uint32 = 403
	internalLanguageOID  uint32 = 12
	sqlLanguageOID       uint32 = 14
	httpLanguageOID      uint32 = 8052
	defaultCollationOID  uint32 = 100
	cCollationOID        uint32 = 950
	defaultTablespaceOID uint32 = 1663
	utf8Encoding                = 6
)

// Freshet's own, below those of the objects in the catalog.
const (
	informationSchemaOID uint32 = 8000 + iota
	systemSchemaOID
	// extensionOID is that of the extension that holds schema freshet, which keeps it out of dumps.
	extensionOID
)

var fixedOIDs = map[catalog.ID]uint32{
	catalog.SuperuserID: superuserOID, catalog.PublicSchemaID: 2200,
	catalog.DatabaseOwnerID: 6171, catalog.ReadAllDataID: 6181, catalog.WriteAllDataID: 6182,
}

// OID returns the object id of the object with an id, which may be catalog.Public.
func OID(id catalog.ID) uint32 {
	if fixed, ok := fixedOIDs[id]; ok || id == catalog.Public {
		return fixed
	}
	return id.OID(catalog.Itself)
}

// systemSchemas are those that have no Object.
var systemSchemas = map[string]uint32{
	catalog.PostgresSchema: postgresSchemaOID, catalog.InformationSchema: informationSchemaOID, catalog.SystemSchema: systemSchemaOID,
}

// schemaOID is zero if there is no such schema.
func (s system) schemaOID(name string) uint32 {
	if schema := s.Find(catalog.Schemas, nil, "", name); schema != nil {
		return OID(schema.ID)
	}
	return systemSchemas[name]
}

func (s system) schemaName(oid uint32) string {
	for name, known := range systemSchemas {
		if known == oid {
			return name
		}
	}
	if schema := s.object(oid, catalog.Schema); schema != nil {
		return schema.Name
	}
	return ""
}

func (s system) ownerOID(o *catalog.Object) uint32 { return OID(s.OwnerOf(o)) }

func (s system) ownerName(o *catalog.Object) string { return s.ByID(s.OwnerOf(o)).Name }

// classOID returns the object id of one of the relations of pg_catalog.
func classOID(name string) uint32 {
	return new(catalog.Catalog).ByName(catalog.PostgresSchema, name).ID.OID(catalog.Itself)
}

// must is for writing a stored definition in a row. That binds it again, which
// has succeeded against this very catalog.
func must(text string, err error) string {
	if err != nil {
		panic(err)
	}
	return text
}

// orNull is NULL for the zero value.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
