package ast

// At is a 1-based byte offset in the parsed text, or 0 if there is none.
type At int

// Position returns the offset at which errors about a node point.
func (a At) Position() int { return int(a) }

// Expr is a scalar expression: one of the types in this file, call.go or composite.go.
type Expr interface{ Position() int }

// ColumnRef names a column. Table is empty if the name is not qualified.
type ColumnRef struct {
	At
	Schema, Table, Name string
}

// Star is *, table.* or (Row).*.
type Star struct {
	At
	Schema, Table string
	Row           Expr
}

// LiteralKind is the lexical class of a Literal.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral   LiteralKind = iota
	BoolLiteral               // "true" or "false"
	NumberLiteral             // decimal, perhaps with a sign, a point or an exponent
	StringLiteral             // without quotes or escapes
	BitLiteral                // b and binary digits, or x and hexadecimal ones
)

// Literal is a constant, not yet typed.
type Literal struct {
	At
	Kind LiteralKind
	Text string
}

// Parameter is $Number.
type Parameter struct {
	At
	Number int
}

// Default is the keyword DEFAULT in place of a value.
type Default struct{ At }

// Operator applies an operator by its PostgreSQL symbol, so LIKE is "~~". Left
// is nil for a prefix operator.
type Operator struct {
	At
	Symbol      string
	Left, Right Expr
}

// Logical is a flat list of terms joined by AND, or by OR.
type Logical struct {
	At
	Or    bool
	Terms []Expr
}

// Not is NOT Arg.
type Not struct {
	At
	Arg Expr
}

// Test is what follows IS [NOT], as SQL spells it.
type Test string

// The tests.
const (
	IsNull    Test = "NULL"
	IsTrue    Test = "TRUE"
	IsFalse   Test = "FALSE"
	IsUnknown Test = "UNKNOWN"
)

// Is is Arg IS [NOT] Test.
type Is struct {
	At
	Arg     Expr
	Test    Test
	Negated bool
}

// DistinctFrom is Left IS [NOT] DISTINCT FROM Right.
type DistinctFrom struct {
	At
	Left, Right Expr
	Negated     bool
}

// Between is Arg [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	At
	Arg, Low, High     Expr
	Negated, Symmetric bool
}

// InList is Arg [NOT] IN (List).
type InList struct {
	At
	Arg     Expr
	List    []Expr
	Negated bool
}

// ScalarSubquery is a query that stands for its one value.
type ScalarSubquery struct {
	At
	Query *Query
}

// ArraySubquery is ARRAY(Query).
type ArraySubquery struct {
	At
	Query *Query
}

// Exists is EXISTS (Query).
type Exists struct {
	At
	Query *Query
}

// Quantified is Arg Symbol ANY (Query), or the same with ALL. IN is = ANY.
type Quantified struct {
	At
	Arg    Expr
	Symbol string
	All    bool
	Query  *Query
}

// Case is CASE [Operand] WHEN … END. Operand and Else may be nil.
type Case struct {
	At
	Operand  Expr
	Branches []Branch
	Else     Expr
}

// Branch is one arm of a Case.
type Branch struct {
	At
	When, Then Expr
}

// Coalesce is COALESCE(Args).
type Coalesce struct {
	At
	Args []Expr
}

// NullIf is NULLIF(Left, Right).
type NullIf struct {
	At
	Left, Right Expr
}

// Extreme is GREATEST(Args) or LEAST(Args).
type Extreme struct {
	At
	Least bool
	Args  []Expr
}

// Cast is CAST(Arg AS Type), or a typed literal.
type Cast struct {
	At
	Arg  Expr
	Type TypeName
	// Try gives NULL for a value that cannot be converted.
	Try bool
}

// Collate is Arg COLLATE Name.
type Collate struct {
	At
	Arg  Expr
	Name string
}

// TypeName is a type by its name in PostgreSQL's catalog, such as int4.
type TypeName struct {
	At
	Schema, Name string
	// Modifiers are a length, or a precision and perhaps a scale.
	Modifiers []int32
	// Fields, unless it is 0, is the mask of an interval's fields, as in PostgreSQL's type modifier.
	Fields int32
	// Array makes it an array of that type.
	Array bool
}
