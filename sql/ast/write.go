package ast

// Insert is INSERT. Rows is nil for DEFAULT VALUES.
type Insert struct {
	Source
	With  []CTE
	Table Name
	// Alias is what OnConflict and Returning call the table. It may be empty.
	Alias      string
	Columns    []Identifier
	Overriding Overriding
	Rows       *Query
	OnConflict *OnConflict
	Returning  []Target
}

// Overriding says whose value an identity column takes when both have one.
type Overriding uint8

// The OVERRIDING clauses.
const (
	NoOverriding Overriding = iota
	OverridingSystemValue
	OverridingUserValue
)

// OnConflict is ON CONFLICT: DO UPDATE if Set is not empty, else DO NOTHING. With
// neither Key nor Constraint it covers every unique key, even for DO UPDATE.
type OnConflict struct {
	At
	Key        []Expr
	Constraint string
	// Set and Where read the row that is there by the table's name, and the
	// proposed one as "excluded". Where may be nil.
	Set   []Assignment
	Where Expr
	// DuplicateKey marks MySQL's ON DUPLICATE KEY UPDATE: a bare column name is
	// the table's, and one statement may change a row many times.
	DuplicateKey bool
	// Replace marks MySQL's REPLACE, which sets every column to the proposed value.
	Replace bool
}

// Update is UPDATE. Where may be nil.
type Update struct {
	Source
	With      []CTE
	Table     Table
	Set       []Assignment
	From      []TableExpr
	Where     Expr
	Returning []Target
}

// Assignment is one column = value. For (a, b) = (SELECT …), each column has
// the same Row in place of a Value, and they take its columns in order.
type Assignment struct {
	Column Identifier
	// Indexes, if there are any, choose the part of the column that gets the value.
	Indexes []Index
	Value   Expr
	Row     *ScalarSubquery
}

// Delete is DELETE. Where may be nil.
type Delete struct {
	Source
	With      []CTE
	Table     Table
	Using     []TableExpr
	Where     Expr
	Returning []Target
}

// Truncate is TRUNCATE.
type Truncate struct {
	Source
	Tables                   []Name
	RestartIdentity, Cascade bool
}
