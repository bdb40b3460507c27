package ast

// Create is what the CREATE statements share.
type Create struct {
	Source
	Name        Name
	IfNotExists bool
}

// ColumnDefinition declares a column. Default may be nil.
type ColumnDefinition struct {
	Identifier
	Type    TypeName
	NotNull bool
	Default Expr
}

// PrimaryKey is a PRIMARY KEY constraint. Name may be empty.
type PrimaryKey struct {
	Identifier
	Columns []string
}

// Shape is the declared columns of a table or source.
type Shape struct {
	Columns []ColumnDefinition
	// PrimaryKeys has every such constraint written, though only one is valid.
	PrimaryKeys []PrimaryKey
}

// CreateTable is CREATE TABLE.
type CreateTable struct {
	Create
	Shape
}

// CreateView is CREATE [MATERIALIZED] VIEW.
type CreateView struct {
	Create
	Materialized bool
	Columns      []string
	Options      []Option
	Query        *Query
}

// CreateIndex is CREATE INDEX. Its name may be empty.
type CreateIndex struct {
	Create
	On     Name
	Key    []Expr
	Unique bool
}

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
