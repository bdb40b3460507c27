package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/types"
)

// ID identifies an object for good: ids are never reused.
type ID uint32

// Kind is the kind of an object, as SQL spells it.
type Kind string

// The kinds of object.
const (
	Table            Kind = "table"
	Source           Kind = "source"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	Index            Kind = "index"
	Sink             Kind = "sink"
	Sequence         Kind = "sequence"
	// Status is a read-only table computed when read, which no view can follow.
	Status   Kind = "system table"
	Schema   Kind = "schema"
	Function Kind = "function"
	Type     Kind = "type"
	// Constraint is a CHECK or a foreign key. A UNIQUE constraint is an Index,
	// and a primary key is part of its table.
	Constraint Kind = "constraint"
	// Default is the DEFAULT of one column.
	Default Kind = "default value"
	// Generation is the expression of a generated column.
	Generation Kind = "generation expression"
	// OnUpdate is what one column becomes when an update changes others.
	OnUpdate Kind = "update value"
	Role     Kind = "role"
	Database Kind = "database"
	Secret   Kind = "secret"
)

// WithArticle returns the kind as a message names one.
func (k Kind) WithArticle() string {
	if k == Index {
		return "an index"
	}
	return "a " + string(k)
}

// OfColumn reports whether objects of the kind give one column of a table its values.
func (k Kind) OfColumn() bool { return k == Default || k == Generation || k == OnUpdate }

// Namespace is a set of kinds whose names must differ within a schema.
type Namespace string

// The namespaces. Functions may share a name.
const (
	Relations Namespace = "relation"
	Schemas   Namespace = "schema"
	Functions Namespace = "function"
	Types     Namespace = "type"
	Roles     Namespace = "role"
	Databases Namespace = "database"
	Secrets   Namespace = "secret"
)

// Global reports whether the names are outside any schema.
func (n Namespace) Global() bool { return n == Schemas || n == Roles || n == Databases }

// Namespace is empty for a kind that is found through its table.
func (k Kind) Namespace() Namespace {
	switch k {
	case Schema, Function, Type, Role, Database, Secret:
		return Namespace(k)
	case Constraint, Default, Generation, OnUpdate:
		return ""
	}
	return Relations
}

// The schemas that are always there. Only the public one has an Object, among BuiltIn.
const (
	PublicSchema = "public"
	SystemSchema = "freshet"
)

// Object is anything that can be created. It does not change once it is in a
// catalog: ALTER puts an edited copy, with the same ID, in its place.
type Object struct {
	ID   ID
	Kind Kind
	// Schema is empty if the kind's namespace is Global.
	Schema string
	Name   string

	// Owner is a role. Catalog.OwnerOf knows who that is where it is zero.
	Owner ID
	// Grants is nil until something is granted or revoked: see Catalog.GrantsOn.
	Grants []Grant
	// Role is set for a role, and Secret for a secret.
	Role   *RoleAttributes
	Secret *SecretValue
	// Service is set for a function in LANGUAGE http. Its Columns and Key are then those of its stored results.
	Service *Service

	// Statement is the one that made the object, with its text as typed. It is nil
	// for what is built in, and for a role.
	Statement ast.Statement
	// Zone is the TimeZone in which the object was created.
	Zone *time.Location
	// Names has what each name in the statement stood for.
	Names []Binding
	// DependsOn lists the objects that this one cannot be without.
	DependsOn []ID
	// Altered has the text of each ALTER of the object.
	Altered []string

	// Columns are those of a relation, or of what a sink sends.
	Columns []types.Column
	// Key lists columns that are unique and by which the relation can be looked
	// up: the PRIMARY KEY of a table or source, or a key derived for a
	// materialized view.
	Key []int
	// KeyName is the name of the PRIMARY KEY constraint.
	KeyName string

	// On is the relation that the object is a part of, and is dropped with.
	On ID
	// Covers lists columns of On: those of a foreign key or of an index on plain
	// columns, or the one that is given values or owns a sequence.
	Covers []int
	// Expressions are those of a CHECK, a column or an index on expressions, as
	// positions in ast.Expressions(Statement).
	Expressions []int
	// Unique is set for an index, and Constrains if a UNIQUE constraint made it.
	Unique, Constrains bool
	// NotValid says that the rows from before a constraint have not been checked.
	NotValid bool
	// References is set for a foreign key.
	References *References
	// Counting is set for a sequence.
	Counting *Counting
	// Identity is set for a default that is the next value of the sequence Counter.
	Identity ast.IdentityKind
	Counter  ID

	// Comments has the object's own under "", and else those of its columns.
	Comments map[string]string
	// KeyComment is that of the PRIMARY KEY constraint.
	KeyComment string

	// Bound is the planner's own form of the definition, such as a view's query
	// or an index's expressions.
	Bound any

	// original is the object that this one is but for grants and comments, or nil.
	original *Object
}

// References is what a foreign key refers to. Its form in JSON is stored.
type References struct {
	// Table has Columns, one for each that the foreign key covers, as its primary
	// key or in the unique index Index.
	Table   ID    `json:"table,omitempty"`
	Index   ID    `json:"index,omitempty"`
	Columns []int `json:"columns,omitempty"`
	// Awaited takes their place until the table is created.
	Awaited *AwaitedTable `json:"awaited,omitempty"`

	MatchFull  bool       `json:"match_full,omitempty"`
	Deferrable bool       `json:"deferrable,omitempty"`
	Deferred   bool       `json:"deferred,omitempty"`
	OnDelete   ast.Action `json:"on_delete,omitempty"`
	OnUpdate   ast.Action `json:"on_update,omitempty"`
}

// AwaitedTable is a table that a foreign key refers to by name alone. Without
// Columns, it refers to the primary key.
type AwaitedTable struct {
	Schema  string   `json:"schema"`
	Name    string   `json:"name"`
	Columns []string `json:"columns,omitempty"`
}

// Counting is how a sequence counts. Its form in JSON is stored.
type Counting struct {
	// Bits is the width of its integer type.
	Bits      int   `json:"bits"`
	Start     int64 `json:"start"`
	Increment int64 `json:"increment"`
	Min       int64 `json:"min"`
	Max       int64 `json:"max"`
	Cycle     bool  `json:"cycle,omitempty"`
}

// IsInput reports whether the object's rows are written, and not computed.
func (o *Object) IsInput() bool { return o.Kind == Table || o.Kind == Source || o.Service != nil }

// Stored reports whether the object is a relation whose rows the dataflow holds.
func (o *Object) Stored() bool {
	return o.Kind == Table || o.Kind == Source || o.Kind == MaterializedView
}

// Label returns the name, with its schema unless that is the public one.
func (o *Object) Label() string {
	if o.Schema == "" || o.Schema == PublicSchema {
		return o.Name
	}
	return o.Schema + "." + o.Name
}

// Copy returns an object to edit. Its lists are its own; its Comments, its Grants
// and what it points to are not.
func (o *Object) Copy() *Object {
	c := *o
	c.original = nil
	c.Names, c.DependsOn, c.Altered = slices.Clone(o.Names), slices.Clone(o.DependsOn), slices.Clone(o.Altered)
	c.Columns, c.Key, c.Covers = slices.Clone(o.Columns), slices.Clone(o.Key), slices.Clone(o.Covers)
	return &c
}

// Annotated is Copy for an edit of grants or comments alone.
func (o *Object) Annotated() *Object {
	c := o.Copy()
	c.original = cmp.Or(o.original, o)
	return c
}

// SameMeaning reports whether two versions of an object, which may be nil, differ at most in grants and comments.
func SameMeaning(a, b *Object) bool {
	return a == b || a != nil && b != nil && cmp.Or(a.original, a) == cmp.Or(b.original, b)
}

// ColumnNames returns the names of the given columns.
func (o *Object) ColumnNames(ordinals []int) []string {
	names := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		names[i] = o.Columns[ordinal].Name
	}
	return names
}

// Ordinal returns the position of the column with a name, or -1.
func (o *Object) Ordinal(name string) int {
	return slices.IndexFunc(o.Columns, func(column types.Column) bool { return column.Name == name })
}

// KeyColumns returns the columns of a relation by which it, or this part of it,
// finds rows. It is nil for an index on expressions.
func (o *Object) KeyColumns() []int {
	if o.On == 0 {
		return o.Key
	}
	return o.Covers
}
