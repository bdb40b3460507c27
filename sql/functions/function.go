package functions

import (
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// Volatility says what a function's result depends on besides its arguments.
type Volatility uint8

// The volatilities. A view may call only the first two.
const (
	Immutable     Volatility = iota
	ZoneDependent            // Env.Zone, which a view keeps from its creation
	PerStatement             // the rest of Env, as now() does
	Volatile                 // anything, as random() does
)

// Function is one overload of a function or operator, or one cast.
type Function struct {
	// Name is the function's name, the operator's symbol, or for a cast the
	// target's short name.
	Name string
	// Args and Result may be polymorphic: see Parameters and ResultType.
	Args []types.Kind
	// Variadic lets the last of Args repeat.
	Variadic bool
	Result   types.Kind
	// Columns are the fields of a Result that is a row of fixed shape.
	Columns []types.Field
	// ResultName, if set, names the one column that the function has in FROM, whatever its alias.
	ResultName string
	// SeesNulls makes the kernel responsible for NULL arguments. Otherwise a
	// row with one is NULL, and the kernel is not shown it.
	SeesNulls bool
	// Infallible promises that the kernel never calls Fail, so the planner may
	// show it rows that the query as written would not.
	Infallible bool
	Volatility Volatility
	// Interacts says that a call can change what a later call of it, or of another such function, gives.
	Interacts bool
	// A function has one of Kernel, Fold and Generate.
	Kernel func(*Call)
	// Fold makes it an aggregate whose result lists its input, as string_agg's
	// does. Args hold the rows of one group, at least one, in order and with
	// their NULLs. Fold sets or makes NULL row 0 of Out. It does not use Rows.
	Fold func(*Call) error
	// Generate makes it return a set. For one row of Args, it appends each value
	// to Out and then calls more, which may empty Out, until that is false. The
	// values of a function with several columns are rows. Unless it SeesNulls, a
	// row with a NULL argument has no values and must not be shown to it.
	Generate func(c *Call, row int32, more func() bool) error

	compares comparison
	// recipe is set for a function that is supplied or made on demand.
	recipe recipe
}

// Env is what a statement or view fixes for the functions it calls.
type Env struct {
	Zone *time.Location
	// Now is the start of the statement, as a timestamp word.
	Now int64
	// System is nil for a view.
	System System
	// Score gives that of a text for a query by a BM25 index, within a plan that names the index.
	Score func(index uint32, text, query []byte) (float64, error)
	// Services is nil for a view.
	Services Services
}

// Services answers the calls that a statement makes of functions in LANGUAGE http.
type Services interface {
	// Answer is the kernel of such a function. Its one argument is a JSON array of the call's.
	Answer(function uint32, c *Call)
}

// Call is one use of a function on one worker. It lives from batch to batch.
type Call struct {
	Env *Env
	// Args have as many rows as Out. The kernel must not change them.
	Args []*types.Vector
	// Out has been resized, and has the full result type with any modifier. The
	// kernel sets, makes NULL or fails each of Rows, and touches no other row.
	Out *types.Vector
	// Rows ascend and are never empty.
	Rows []int32
	// Cache is the kernel's own, for such things as a compiled pattern.
	Cache any
	// Failures are the rows that Fail was called for.
	Failures []Failure
	// key and items are a kernel's to build one value in.
	key, items []byte
	// matcher and dimension spare each row an allocation.
	matcher   *matcher
	dimension [1]types.Dimension
	// firsts is for oncePerRun.
	firsts []int32
}

// Failure is the error of one row.
type Failure struct {
	Row int32
	Err error
}

// Dense reports whether Rows is every row, so a kernel can range over the words.
func (c *Call) Dense() bool { return len(c.Rows) == c.Out.Len() }

// Fail makes one row an error; the kernel goes on with the others. The error
// must depend only on the row's arguments, since it is retracted by recurring.
// One for which sqlerr.IsWarning holds makes the result NULL instead, and is reported beside it.
func (c *Call) Fail(row int32, err error) {
	c.Failures = append(c.Failures, Failure{Row: row, Err: err})
}
