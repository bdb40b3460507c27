package eval

import (
	"fmt"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Env is what expressions read besides their row.
type Env struct {
	functions.Env
	Parameters []types.Value
	// Tape, if set, stands between volatile functions and their callers.
	Tape *Tape
	// SearchBreadth, if set, is how many near vectors a search keeps as it goes.
	SearchBreadth int
	// Warn, if set, takes the warnings of a query.
	Warn func(error)
}

// Warning passes one on, if anyone takes them.
func (e *Env) Warning(warning error) {
	if e.Warn != nil {
		e.Warn(warning)
	}
}

// frame is the batch being evaluated.
type frame struct {
	columns []types.Vector
	length  int
	// number tells a frame from the one before it.
	number int
	// failures may name a row more than once; its first error counts. A failed
	// row goes on as NULL until the caller drops it.
	failures []functions.Failure
	// warnings are the failures that leave their row in.
	warnings []functions.Failure
}

// evaluator computes an expression for some rows of a frame, which ascend and
// are never empty. The result has the frame's length, means nothing in other
// rows, and is valid until the next call.
type evaluator interface {
	eval(f *frame, rows []int32) *types.Vector
}

// compiler makes the evaluators of one frame.
type compiler struct {
	env *Env
	// calls may be shared: see shared.go.
	calls []*call
}

func (c *compiler) compile(expr plan.Expr) evaluator {
	out := types.Vector{Type: expr.ResultType()}
	switch e := expr.(type) {
	case *plan.Column:
		return column(e.Index)
	case *plan.Constant:
		return &constant{value: e.Value, out: out}
	case *plan.Parameter:
		return &constant{value: c.env.Parameters[e.Index], out: out}
	case *plan.Call:
		return c.compileCall(e)
	case *plan.And:
		return &junction{terms: c.compileAll(e.Terms), decisive: 0, out: out}
	case *plan.Or:
		return &junction{terms: c.compileAll(e.Terms), decisive: 1, out: out}
	case *plan.Not:
		return &not{arg: c.compile(e.Arg), out: out}
	case *plan.IsNull:
		return &isNull{arg: c.compile(e.Arg), out: out}
	case *plan.In:
		return newInList(e, c.compile(e.Arg))
	case *plan.Case:
		cases := &choice{otherwise: c.compile(e.Else), out: out}
		for _, branch := range e.Branches {
			cases.whens, cases.thens = append(cases.whens, c.compile(branch.When)), append(cases.thens, c.compile(branch.Then))
		}
		return cases
	case *plan.Coalesce:
		return &coalesce{args: c.compileAll(e.Args), out: out}
	}
	panic(fmt.Sprintf("no evaluator for %T", expr))
}

func (c *compiler) compileAll(exprs []plan.Expr) []evaluator {
	compiled := make([]evaluator, len(exprs))
	for i, expr := range exprs {
		compiled[i] = c.compile(expr)
	}
	return compiled
}

func (c *compiler) compileCall(e *plan.Call) *call {
	if twin := c.twinOf(e); twin != nil {
		twin.covered = &coverage{}
		return twin
	}
	made := &call{expr: e, function: e.Function, args: c.compileAll(e.Args), out: types.Vector{Type: e.ResultType()}}
	if e.Function.Volatility == functions.Volatile {
		made.tape = c.env.Tape
	}
	made.call = functions.Call{Env: &c.env.Env, Args: make([]*types.Vector, len(e.Args)), Out: &made.out}
	if len(c.calls) < mostShared {
		c.calls = append(c.calls, made)
	}
	return made
}

type column int

func (c column) eval(f *frame, _ []int32) *types.Vector { return &f.columns[c] }

type constant struct {
	value types.Value
	out   types.Vector
}

func (c *constant) eval(f *frame, _ []int32) *types.Vector {
	if c.out.Len() == 0 {
		c.out.AppendValue(c.value)
	}
	for c.out.Len() < f.length {
		if c.value.Null {
			c.out.AppendNull()
		} else {
			c.out.AppendWord(c.out.Words[0])
		}
	}
	c.out.Truncate(f.length)
	return &c.out
}

type call struct {
	expr     *plan.Call
	function *functions.Function
	args     []evaluator
	call     functions.Call
	out      types.Vector
	present  []int32
	tape     *Tape
	// covered is nil unless the call is shared.
	covered *coverage
}

func (c *call) eval(f *frame, rows []int32) *types.Vector {
	if c.covered != nil && !c.covered.renew(f, rows) {
		return &c.out
	}
	c.out.Resize(f.length)
	for i, arg := range c.args {
		c.call.Args[i] = arg.eval(f, rows)
	}
	if !c.function.SeesNulls {
		rows = c.withoutNulls(rows)
	}
	if len(rows) == 0 {
		return &c.out
	}
	if c.call.Failures = c.call.Failures[:0]; c.tape != nil {
		c.tape.play(c, rows)
	} else {
		c.compute(rows)
	}
	for _, failure := range c.call.Failures {
		if c.out.SetNull(int(failure.Row)); sqlerr.IsWarning(failure.Err) {
			f.warnings = append(f.warnings, failure)
		} else {
			f.failures = append(f.failures, failure)
		}
	}
	return &c.out
}

// withoutNulls makes NULL the rows that have a NULL argument, and returns the others.
func (c *call) withoutNulls(rows []int32) []int32 {
	for _, arg := range c.call.Args {
		if !arg.MayHaveNulls() {
			continue
		}
		c.present = c.present[:0]
		for _, row := range rows {
			if arg.IsNull(int(row)) {
				c.out.SetNull(int(row))
			} else {
				c.present = append(c.present, row)
			}
		}
		rows = c.present
	}
	return rows
}

func (c *call) compute(rows []int32) {
	if c.run(rows) != nil {
		c.runRowByRow(rows)
	}
}

func (c *call) run(rows []int32) error {
	return sqlerr.Guard(func() error {
		c.call.Rows = rows
		c.function.Kernel(&c.call)
		return nil
	})
}

// runRowByRow finds the rows on which a kernel panics. They become errors of
// their view, which heals when they go, instead of refusing every later write.
func (c *call) runRowByRow(rows []int32) {
	c.call.Failures, c.call.Cache = c.call.Failures[:0], nil
	for i, row := range rows {
		if err := c.run(rows[i : i+1]); err != nil {
			c.call.Fail(row, err)
		}
	}
}
