package plan

import (
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Expr is a scalar expression over the columns of one input row. A pointer that
// occurs twice is evaluated twice.
type Expr interface {
	ResultType() types.Type
}

// Column is the input column at a position.
type Column struct {
	Index int
	Type  types.Type
}

// Constant is a fixed value.
type Constant struct {
	Value types.Value
	Type  types.Type
}

// Parameter is a statement's parameter; $1 has Index 0.
type Parameter struct {
	Index int
	Type  types.Type
}

// Call applies a function, operator or cast.
type Call struct {
	Function *functions.Function
	Args     []Expr
	Type     types.Type
}

// And is three-valued. A term sees only rows that no earlier term made false.
type And struct{ Terms []Expr }

// Or is three-valued. A term sees only rows that no earlier term made true.
type Or struct{ Terms []Expr }

// Not negates a boolean, and keeps NULL.
type Not struct{ Arg Expr }

// IsNull is true where Arg is NULL, and false elsewhere.
type IsNull struct{ Arg Expr }

// In is Arg IN (Values), three-valued and by hashing. The values have Arg's type.
type In struct {
	Arg    Expr
	Values []types.Value
}

// Case gives the Then of the first branch whose When is true, or else Else.
// Each part sees only the rows that reach it. Else is never nil.
type Case struct {
	Branches []Branch
	Else     Expr
	Type     types.Type
}

// Branch is one arm of a Case.
type Branch struct{ When, Then Expr }

// Coalesce gives its first argument that is not NULL, and evaluates no later one.
type Coalesce struct {
	Args []Expr
	Type types.Type
}

// ResultType implements Expr.
func (e *Column) ResultType() types.Type { return e.Type }

// ResultType implements Expr.
func (e *Constant) ResultType() types.Type { return e.Type }

// ResultType implements Expr.
func (e *Parameter) ResultType() types.Type { return e.Type }

// ResultType implements Expr.
func (e *Call) ResultType() types.Type { return e.Type }

// ResultType implements Expr.
func (*And) ResultType() types.Type { return types.Of(types.Bool) }

// ResultType implements Expr.
func (*Or) ResultType() types.Type { return types.Of(types.Bool) }

// ResultType implements Expr.
func (*Not) ResultType() types.Type { return types.Of(types.Bool) }

// ResultType implements Expr.
func (*IsNull) ResultType() types.Type { return types.Of(types.Bool) }

// ResultType implements Expr.
func (*In) ResultType() types.Type { return types.Of(types.Bool) }

// ResultType implements Expr.
func (e *Case) ResultType() types.Type { return e.Type }

// ResultType implements Expr.
func (e *Coalesce) ResultType() types.Type { return e.Type }
