package catalog

import (
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// ID identifies an object for good: ids are never reused.
type ID uint32

// Kind is the kind of an object, as SQL spells it.
type Kind string

// The kinds of object. They share one namespace in each schema.
const (
	Table            Kind = "table"
	Source           Kind = "source"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	Index            Kind = "index"
	Sink             Kind = "sink"
	// Status is a read-only table computed when read, which no view can follow.
	Status Kind = "system table"
)

// WithArticle returns the kind as a message names one.
func (k Kind) WithArticle() string {
	if k == Index {
		return "an index"
	}
	return "a " + string(k)
}

// The schemas.
const (
	PublicSchema = "public"
	SystemSchema = "freshet"
)

// Object is anything with a name. It does not change once it is in a catalog.
type Object struct {
	ID     ID
	Kind   Kind
	Schema string
	Name   string
	// SQL is the CREATE statement as typed, without its semicolon.
	SQL string
	// Zone is the TimeZone in which the object was created.
	Zone *time.Location
	// DependsOn lists the objects that the statement names.
	DependsOn []ID

	// Columns are those of a relation, or of what a sink sends.
	Columns []types.Column
	// Key lists columns that are unique and by which the relation can be looked
	// up: the PRIMARY KEY of a table or source, or a key derived for a
	// materialized view. For a unique index, it lists columns of its relation.
	Key []int
	// KeyName is the name of the PRIMARY KEY constraint.
	KeyName string
	// On is the relation of an index.
	On ID
	// Bound is the planner's own form of the definition, such as a view's query,
	// a table's defaults or an index's expressions.
	Bound any
}

// Stored reports whether the dataflow holds the object's rows.
func (o *Object) Stored() bool {
	return o.Kind == Table || o.Kind == Source || o.Kind == MaterializedView
}
