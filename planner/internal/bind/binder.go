package bind

import (
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Binder binds the parts of one statement. It keeps the first error and goes on
// with placeholders, so results mean nothing unless Err is nil.
type Binder struct {
	// ReadsStatus says that a computed table of schema freshet has been bound.
	ReadsStatus bool
	// Plan owns the column ids of everything bound.
	Plan *logical.Query
	// SearchPath lists the schemas in which names are looked for.
	SearchPath []string
	// Sequences may be nil for a plan that will not run.
	Sequences Sequences
	// Recursion replaces the usual limits where it is not zero.
	Recursion plan.RecursionLimit
	// Values has those of the parameters, if they are known. NeedsValues says that
	// one stands where the plan needs a constant.
	Values      []types.Value
	NeedsValues bool
	// Transient says that what is being defined ends with its statement, and so may have parameters.
	Transient bool
	// ResolveFiles returns the columns of a call of read_files.
	ResolveFiles func(FilesCall) ([]types.Column, error)

	naming
	access
	zone       *time.Location
	parameters []types.Type
	// definition is the kind of object being defined, if any. A definition
	// outlives its statement, so it has no parameters.
	definition string
	ctes       *cte
	// outer is the innermost of the enclosing queries. Lateral is the same list
	// with, in front, the items of FROM that a LATERAL subquery could read.
	outer, lateral *frame
	// scalarNames has the name of each scalar subquery's column.
	scalarNames map[*ast.ScalarSubquery]string
	// unlisted has the columns that can be named, but that * leaves out.
	unlisted logical.ColumnSet
	// inFunction says that $1 is the first parameter of a function.
	inFunction bool
	nesting    int
	relations  int
	filesCalls int
	// volatileCalls counts the calls of volatile functions bound so far.
	volatileCalls int
	// services has a call, without arguments, of each function in LANGUAGE http so far.
	services map[catalog.ID]*logical.Expr
	trace    *Trace
	err      *sqlerr.Error
}

// New returns a binder. Parameters of Unknown type, and any beyond those given,
// take their types from their uses.
func New(cat *catalog.Catalog, zone *time.Location, parameters []types.Type) *Binder {
	return &Binder{Plan: &logical.Query{Catalog: cat, Zone: zone}, zone: zone, parameters: slices.Clone(parameters)}
}

// Define says that what follows is kept as an object of the given kind.
func (b *Binder) Define(kind string) { b.definition = kind }

// Maintain is Define for a query that will follow changes.
func (b *Binder) Maintain(kind string) { b.definition, b.Plan.Maintained = kind, true }

// Err returns the first error.
func (b *Binder) Err() error {
	if b.err == nil {
		return nil
	}
	return b.err
}

// Fail records an error at a position, unless there is one already. It returns
// a placeholder for the expression that could not be bound.
func (b *Binder) Fail(position int, err error) *logical.Expr {
	if b.err == nil {
		b.err = sqlerr.From(err).At(position)
	}
	return placeholder()
}

// Failf is Fail with a new error.
func (b *Binder) Failf(position int, code sqlerr.Code, format string, args ...any) *logical.Expr {
	return b.Fail(position, sqlerr.New(code, format, args...))
}

func placeholder() *logical.Expr { return logical.Constant(types.Of(types.Unknown), types.Null) }

// Parameters returns the type of each parameter, all of which must be known by now.
func (b *Binder) Parameters() []types.Type {
	for i, t := range b.parameters {
		if t.Kind == types.Unknown {
			b.Failf(0, sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	return b.parameters
}

// The limits on what one statement may come to once its views are expanded.
const (
	maxRelations      = 5000
	maxNesting        = 2000
	maxJoined         = 300
	maxColumnIDs      = 100_000
	maxResultColumns  = 1664
	maxExpressionSize = 2_000_000
	maxParameters     = 65535
)

func (b *Binder) tooComplex(position int, why string) *logical.Expr {
	return b.Failf(position, sqlerr.StatementTooComplex, "statement is too complex: %s", why)
}
