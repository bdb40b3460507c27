package ast

import "github.com/freshet-db/freshet/sql/types"

// The nodes in this file let a dialect put off a choice until names and types
// are known, so that the planner needs no rules but PostgreSQL's. Their
// functions may be called many times, and at once.

// ByType stands for the expression that Choose makes of Args, once each is bound.
// Every subquery of it is among Args.
type ByType struct {
	At
	Args   []Expr
	Choose func(args []*Operand) (Expr, error)
}

// Operand is a bound argument of a ByType, for use in what Choose returns, though
// not inside an aggregate or a subquery there.
type Operand struct {
	At
	Written Expr
	// Type is Unknown for a bare string, NULL or parameter.
	Type types.Type
	// Bound is the planner's own.
	Bound any
}

// ForColumn is a value that a write gives a column. It stands for the expression
// that Choose returns for the column's type.
type ForColumn struct {
	At
	Choose func(column types.Type) Expr
}

// ColumnOr is Column if the FROM clause has it, and otherwise Else.
type ColumnOr struct {
	At
	Column *ColumnRef
	Else   Expr
}

// SetText replaces what Text returns.
func (s *Source) SetText(sql string) { s.SQL = sql }
