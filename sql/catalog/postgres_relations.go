package catalog

import (
	_ "embed" // for the list of relations
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/sql/types"
)

// The schemas of PostgreSQL's catalogs. They have no Object.
const (
	PostgresSchema    = "pg_catalog"
	InformationSchema = "information_schema"
)

// The ids that are set aside for the relations in those schemas.
const (
	firstPostgresID ID = 100
	lastPostgresID  ID = 499
)

// PostgresRelation is the Bound of one of PostgresRelations.
type PostgresRelation struct {
	OID uint32
	// IsView says that PostgreSQL lists it as a view.
	IsView bool
}

//go:embed postgres_relations.txt
var postgresRelationList string

// postgresCatalog is under every catalog and part of none, so that it costs nothing to make the next version.
var postgresCatalog = sync.OnceValue(func() *Catalog {
	const firstViewOID = 7000
	var relations []*Object
	for line := range strings.Lines(postgresRelationList) {
		switch fields := strings.Fields(line); line[0] {
		case '#', '\n':
		case '\t':
			relation := relations[len(relations)-1]
			for _, field := range fields {
				field, notNull := strings.CutSuffix(field, "!")
				name, typeName, _ := strings.Cut(field, ":")
				t, _ := types.Named(typeName)
				relation.Columns = append(relation.Columns, types.Column{Name: name, Type: t, NotNull: notNull})
			}
		default:
			id, _ := strconv.Atoi(fields[0])
			oid, err := strconv.Atoi(fields[2])
			if err != nil {
				oid = firstViewOID + id
			}
			schema, name, _ := strings.Cut(fields[1], ".")
			relations = append(relations, &Object{ID: ID(id), Kind: Status, Schema: schema, Name: name, Bound: PostgresRelation{uint32(oid), err != nil}})
		}
	}
	return new(Catalog).With(relations...)
})

// PostgresRelations returns those of pg_catalog and information_schema. Every
// catalog finds them by id and by name, and none lists them among its Objects.
func PostgresRelations() []*Object { return postgresCatalog().Objects() }

// IsPostgresSchema reports whether a schema is pg_catalog or information_schema.
func IsPostgresSchema(name string) bool { return name == PostgresSchema || name == InformationSchema }

// InSystemSchema reports whether the object is a relation that no statement may change.
func (o *Object) InSystemSchema() bool { return o.Schema == SystemSchema || IsPostgresSchema(o.Schema) }

// IsPostgresRelation reports whether an id is that of one of PostgresRelations.
func (id ID) IsPostgresRelation() bool { return id >= firstPostgresID && id <= lastPostgresID }

// holding returns the catalog whose maps have the objects of a schema.
func (c *Catalog) holding(schema string) *Catalog {
	if IsPostgresSchema(schema) {
		return postgresCatalog()
	}
	return c
}

// SearchOrder returns the schemas in which to look for a name. Unless the path
// places pg_catalog, it comes first.
func SearchOrder(path []string, name string) []string {
	if !strings.HasPrefix(name, "pg_") || slices.Contains(path, PostgresSchema) {
		return path
	}
	return slices.Concat([]string{PostgresSchema}, path)
}
