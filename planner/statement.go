package planner

import (
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Options are the settings under which a statement is planned.
type Options struct {
	// Role is whose privileges are checked, and SessionRole is SESSION_USER. Nothing is checked if Role is zero.
	Role, SessionRole catalog.ID
	// Settings checks those of ALTER ROLE … SET.
	Settings interface {
		CheckSetting(name, value string) error
	}
	// BaseDir is where relative paths start.
	BaseDir string
	// ResolveFiles returns the columns of a call of read_files, whose rows the plan reads as given.
	ResolveFiles func(FilesCall) ([]types.Column, error)
	// SameAnswers reports whether the results that one service has given hold for another.
	SameAnswers func(a, b *catalog.Service) bool
	// Zone is the session's TimeZone.
	Zone *time.Location
	// SearchPath lists the schemas of names that have none. Nil stands for the public one.
	SearchPath []string
	// Sequences is what a plan that counts will call.
	Sequences Sequences
	// IgnoreForeignKeys is foreign_key_checks = off.
	IgnoreForeignKeys bool
	// ID, if set, is for the object that a CREATE names.
	ID catalog.ID
	// Parameters are the types that the client gave; Unknown ones are inferred.
	Parameters []types.Type
	// Values are those of the parameters, for a statement that NeedsValues.
	Values []types.Value
	// DisabledRules names rewrite rules to leave out. Results do not change.
	DisabledRules []string
	// Sample, if set, returns a sample of a relation, or nil. Plans that follow changes are then shaped by sizes.
	Sample func(*catalog.Object) *Sample
}

// Sample is a random part of a relation.
type Sample = logical.Sample

// FilesCall is a call of read_files.
type FilesCall = bind.FilesCall

// IsGiven reports whether a plan's caller brings the rows of a relation that is in no catalog.
func IsGiven(id plan.ID) bool { return bind.IsGiven(catalog.ID(id)) }

// Sequences is the state of sequences as one session sees it.
type Sequences = bind.Sequences

// Planned is a statement ready to run. It is immutable, holds no parameter's
// value and no reading of the clock, and stays valid while the catalog and the
// options stay the same.
type Planned struct {
	Statement  Statement
	Parameters []types.Type
	// NeedsValues says that a parameter shapes the plan, as a frame's offset does.
	// The plan then serves only the Values that it was made with, if any.
	NeedsValues bool
	// Expanded lists the views, functions and the like whose definitions are part of the plan.
	Expanded []catalog.ID
	// Needs has the privileges that were checked.
	Needs []catalog.Need
}

// Statement is a Definition, or one of the types in this file or in write.go.
type Statement interface{ planned() }

// Query gives rows to a client.
type Query struct {
	// Plan has Columns first, then any that only Order or Arrival needs.
	Plan    plan.Node
	Columns []types.Column
	// Origins says where each of Columns comes from.
	Origins []bind.Origin
	// Order, Offset and Limit are left for the caller to apply.
	Order []plan.SortKey
	// Arrival is the order in which a query without Order makes its rows, if it has
	// one. Rows come roughly so, and need to be sorted only as far as that is cheap.
	Arrival []plan.SortKey
	// Offset and Limit are bigint and read no column. Either may be nil, which
	// means the same as NULL.
	Offset, Limit plan.Expr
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
	// Order is that in which a reader expects all the rows.
	Order []plan.SortKey
}

// Subscribe follows changes.
type Subscribe struct {
	Live
	// Polled says that it reads a computed system table. Plan is then a query's, to be run again and again.
	Polled bool
	// Label names the relation, and is empty for a query.
	Label string
	// Key is that of ENVELOPE UPSERT, as positions in Columns, or nil.
	Key                []int
	Snapshot, Progress bool
	// After and UpTo are bigint, read no column, and may be nil.
	After, UpTo plan.Expr
	// DependsOn lists the objects that the statement names.
	DependsOn []catalog.ID
	// Needs has the privileges without which it must end.
	Needs []catalog.Need
}

// Build is how to give an object its operators: one of the types that embed Create.
type Build interface{ Built() *catalog.Object }

// Create is what every Build has.
type Create struct{ Object *catalog.Object }

// Built implements Build.
func (c *Create) Built() *catalog.Object { return c.Object }

// CreateTable makes an empty table.
type CreateTable struct{ Create }

// CreateMaterializedView makes a maintained view.
type CreateMaterializedView struct {
	Create
	// Plan has exactly the object's columns, and no Lookup or Parameter.
	Plan plan.Node
	// Retain is the retain option, or zero.
	Retain time.Duration
	// WorkLimit is the work_limit option, or zero.
	WorkLimit int64
}

// CreateIndex arranges a relation by other keys, for an index or a foreign key.
type CreateIndex struct {
	Create
	// Key reads the columns of the relation.
	Key []plan.Expr
	// Search is set if the index ranks rows by its key.
	Search *plan.SearchMethod
}

// Connection is how a source or sink reaches the outside. Names are in lower
// case, and option values are as typed, without quotes.
type Connection struct {
	Kind, Address, Format, Envelope string
	Options                         map[string]string
	// Secrets has the options whose values are secrets, which Options lacks.
	Secrets map[string]catalog.ID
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
type Explain struct {
	Lines []string
	// With ANALYZE, one of these has the operators whose figures go on the lines.
	Query *Query
	View  *catalog.Object
}

func (*Query) planned()     {}
func (*CopyTo) planned()    {}
func (*Subscribe) planned() {}
func (*Explain) planned()   {}
