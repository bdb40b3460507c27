package ast

// Create is what the CREATE statements share.
type Create struct {
	Source
	Name        Name
	IfNotExists bool
}

// CreateView is CREATE [MATERIALIZED] VIEW.
type CreateView struct {
	Create
	Materialized bool
	OrReplace    bool
	Columns      []string
	Options      []Option
	Query        *Query
}

// CreateIndex is CREATE INDEX. Its name may be empty.
type CreateIndex struct {
	Create
	On  Name
	Key []Expr
	// Order has the direction written for each of Key, if any were. No plan depends on it.
	Order  []SortKey
	Unique bool
	// Method is empty unless the index ranks rows, and then Class is the operator class of its key, if it has one.
	Method, Class string
	Options       []Option
}

// The methods of the indexes that rank rows.
const (
	HNSW = "hnsw"
	BM25 = "bm25"
)

// CreateSchema is CREATE SCHEMA.
type CreateSchema struct {
	Create
	// Owner is AUTHORIZATION, or nil. Without a name, the schema takes that of its owner.
	Owner *RoleName
}

// CreateExtension is CREATE EXTENSION. Its name has the schema that was asked for, if any.
type CreateExtension struct{ Create }

// CreateSequence is CREATE SEQUENCE.
type CreateSequence struct {
	Create
	Options SequenceOptions
}

// SequenceOptions are those of a sequence or an identity column. Nil is an
// option that was not given.
type SequenceOptions struct {
	Type                                         *TypeName
	Start, Increment, Min, Max, Cache, RestartAt *int64
	NoMin, NoMax                                 bool
	// Restart is RESTART, with or without RestartAt.
	Restart bool
	Cycle   *bool
	// OwnedBy has no Table for OWNED BY NONE.
	OwnedBy *ColumnRef
	// Name is the SEQUENCE NAME of an identity column, or empty.
	Name Name
}

// CreateEnum is CREATE TYPE … AS ENUM.
type CreateEnum struct {
	Create
	Labels []string
}

// CreateFunction is CREATE FUNCTION.
type CreateFunction struct {
	Create
	OrReplace bool
	// Parameters may lack names.
	Parameters []ColumnDefinition
	// Returns is unset if Table has the columns of RETURNS TABLE.
	Returns TypeName
	Table   []ColumnDefinition
	// SetOf is set for RETURNS SETOF and RETURNS TABLE.
	SetOf  bool
	Strict bool
	// Service stands in for Body in LANGUAGE http.
	Service *Connection
	// Body is SELECT expression for the RETURN form.
	Body *Query
	// Form says how Body was written, and Quoted has its text if that was in quotes.
	Form   BodyForm
	Quoted string
	// Volatility and Parallel are the words that were declared, or empty. No plan depends on them.
	Volatility, Parallel string
}

// BodyForm is a way of writing the body of a function.
type BodyForm uint8

// The forms.
const (
	QuotedBody BodyForm = iota
	ReturnBody
	AtomicBody
)

// Connection is how a source or sink reaches the outside. Kind and Format are
// in lower case.
type Connection struct {
	Kind, Address, Format string
	Envelope              Envelope
	Options               []Option
}

// CreateSource is CREATE SOURCE.
type CreateSource struct {
	Create
	Shape
	Connection
	Include []Include
}

// Include is one item of INCLUDE. Column is the metadata's name unless AS was given.
type Include struct {
	Metadata string
	Column   Identifier
}

// CreateSink is CREATE SINK.
type CreateSink struct {
	Create
	Connection
	From Collection
}
