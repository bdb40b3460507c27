package ast

// CreateTable is CREATE TABLE with a list of columns.
type CreateTable struct {
	Create
	Shape
	// Indexes are made with the table, which their On need not name. A name that
	// is taken gets the table's in front, as MySQL's are local to their table.
	Indexes []CreateIndex
	Comment string
}

// CreateTableAs is CREATE TABLE … AS, or SELECT … INTO.
type CreateTableAs struct {
	Create
	Columns []string
	Query   *Query
	NoData  bool
}

// Shape is the declared columns of a table or source.
type Shape struct {
	Columns []ColumnDefinition
	// Constraints has those of the columns too, in the order written.
	Constraints []Constraint
}

// ColumnDefinition declares a column. Its expressions and Identity may be nil.
type ColumnDefinition struct {
	Identifier
	Type     TypeName
	NotNull  bool
	Default  Expr
	Identity *Identity
	// Generated computes the column from the rest of its row, at every write.
	Generated Expr
	// OnUpdate is the column's value after an update that changes the row without assigning to it.
	OnUpdate Expr
	Comment  string
}

// Identity makes an integer column count, from a sequence of its own.
type Identity struct {
	Kind    IdentityKind
	Options SequenceOptions
}

// IdentityKind says what an identity column does with a value that it is given.
type IdentityKind string

// The kinds of identity column.
const (
	Serial    IdentityKind = "serial"     // takes it: the sequence is just its default
	ByDefault IdentityKind = "by default" // takes it
	Always    IdentityKind = "always"     // refuses it
	// AutoIncrement takes it and counts on from there. NULL asks for the next number.
	AutoIncrement IdentityKind = "auto increment"
)

// ConstraintKind is a kind of constraint, as SQL spells it.
type ConstraintKind string

// The kinds of constraint.
const (
	PrimaryKey ConstraintKind = "PRIMARY KEY"
	Unique     ConstraintKind = "UNIQUE"
	Check      ConstraintKind = "CHECK"
	ForeignKey ConstraintKind = "FOREIGN KEY"
)

// Constraint is a constraint on a table. Name may be empty.
type Constraint struct {
	Identifier
	Kind ConstraintKind
	// LocalName says that Name is local to the table, like those of CreateTable.Indexes.
	LocalName bool
	// Columns are those of a key of any kind.
	Columns []string
	// Condition is that of a CHECK.
	Condition Expr
	// References is set for a foreign key.
	References *References
	// NotValid leaves the rows that are already there unchecked.
	NotValid bool
}

// References is what a foreign key refers to: Columns, or else the primary key.
// While the setting foreign_key_checks is off, Table need not exist yet.
type References struct {
	Table              Name
	Columns            []string
	MatchFull          bool
	OnDelete, OnUpdate Action
	// Deferred puts the check off until COMMIT, and Deferrable lets SET CONSTRAINTS do so.
	Deferrable, Deferred bool
}

// Action is what happens to rows when the key that they refer to goes.
type Action string

// The actions.
const (
	NoAction   Action = ""
	Restrict   Action = "RESTRICT"
	Cascade    Action = "CASCADE"
	SetNull    Action = "SET NULL"
	SetDefault Action = "SET DEFAULT"
)
