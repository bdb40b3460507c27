package planner

import (
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Options are the settings under which a statement is planned.
type Options struct {
	// Zone is the session's TimeZone.
	Zone *time.Location
	// Parameters are the types that the client gave; Unknown ones are inferred.
	Parameters []types.Type
	// DisabledRules names rewrite rules to leave out. Results do not change.
	DisabledRules []string
}

// Planned is a statement ready to run. It is immutable, holds no parameter's
// value and no reading of the clock, and stays valid while the catalog's version
// and the zone stay the same.
type Planned struct {
	Statement  Statement
	Parameters []types.Type
}

// Statement is one of the types in this file.
type Statement interface{ planned() }

// Query gives rows to a client.
type Query struct {
	// Plan has Columns first, then any that only Order needs.
	Plan    plan.Node
	Columns []types.Column
	// Order, Offset and Limit are left for the caller to apply.
	Order []plan.SortKey
	// Offset and Limit are bigint and read no column. Either may be nil, which
	// means the same as NULL.
	Offset, Limit plan.Expr
}

// Insert adds Rows, which have the table's columns and exact types.
type Insert struct {
	Table *catalog.Object
	Rows  plan.Node
}

// Update replaces rows. Rows has the table's columns twice: old, then new.
type Update struct {
	Table *catalog.Object
	Rows  plan.Node
	// ChangesKey says that a column of the primary key is assigned.
	ChangesKey bool
}

// Delete removes Rows, which have the table's columns.
type Delete struct {
	Table *catalog.Object
	Rows  plan.Node
}

// CopyFrom is COPY FROM STDIN.
type CopyFrom struct {
	Table  *catalog.Object
	Format types.CopyFormat
	// Fields are the table's columns that a line of input gives.
	Fields []int
	// Row computes each of the table's columns from Fields, by position in
	// Fields. It is nil when Fields is every column in order.
	Row []plan.Expr
}

// CopyTo is COPY TO STDOUT.
type CopyTo struct {
	// Rows is a *Query or a *Subscribe.
	Rows   Statement
	Format types.CopyFormat
}

// Live is a collection to follow: a table, source or materialized view, or else
// a plan that a view could maintain.
type Live struct {
	// Relation is nil when Plan is set.
	Relation *catalog.Object
	Plan     plan.Node
	Columns  []types.Column
}

// Subscribe follows changes.
type Subscribe struct {
	Live
	Snapshot, Progress bool
	// After and UpTo are bigint, read no column, and may be nil.
	After, UpTo plan.Expr
	// DependsOn lists the objects that the statement names.
	DependsOn []catalog.ID
}

// Create is what the CREATE statements share. The planner has not checked that
// the name is free, though a name that it chose itself is.
type Create struct {
	// Object lacks only its ID.
	Object      *catalog.Object
	IfNotExists bool
}

// CreateTable makes a table.
type CreateTable struct{ Create }

// CreateView makes a view, which the planner expands wherever it is read.
type CreateView struct{ Create }

// CreateMaterializedView makes a maintained view.
type CreateMaterializedView struct {
	Create
	// Plan has exactly the object's columns, and no Lookup or Parameter.
	Plan plan.Node
	// Retain is the retain option, or zero.
	Retain time.Duration
}

// CreateIndex arranges a relation by other keys.
type CreateIndex struct {
	Create
	// Key reads the columns of the relation.
	Key []plan.Expr
	// Unique is set only for columns of a table, which the object's Key then lists.
	Unique bool
}

// Connection is how a source or sink reaches the outside. Names are in lower
// case, and option values are as typed, without quotes.
type Connection struct {
	Kind, Address, Format, Envelope string
	Options                         map[string]string
}

// CreateSource makes a source. Its Object has only the declared columns, and a
// key among them, until the engine has asked the connector.
type CreateSource struct {
	Create
	Connection
	// Defaults has for each declared column its constant DEFAULT, or nil.
	Defaults []*types.Value
	Include  []Include
}

// Include names a piece of metadata and the column that holds it.
type Include struct{ Metadata, Column string }

// CreateSink sends a collection's changes out.
type CreateSink struct {
	Create
	Connection
	Live
	// Key is the envelope's KEY, as positions in Columns.
	Key []int
}

// Explain has its answer ready, one line a row.
type Explain struct{ Lines []string }

func (*Query) planned()     {}
func (*Insert) planned()    {}
func (*Update) planned()    {}
func (*Delete) planned()    {}
func (*CopyFrom) planned()  {}
func (*CopyTo) planned()    {}
func (*Subscribe) planned() {}
func (*Create) planned()    {}
func (*Explain) planned()   {}
