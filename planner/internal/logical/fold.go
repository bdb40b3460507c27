package logical

import (
	"slices"
	"time"

	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Folder computes the parts of expressions that are the same for every row.
type Folder struct {
	// Zone, if set, lets calls that depend on it be computed too.
	Zone *time.Location
	// Err is the first error that a call gave. The call is left as it was, so
	// that it fails only if a row reaches it.
	Err error
}

// Fold returns e, simplified as far as its constants allow.
func (f *Folder) Fold(e *Expr) *Expr {
	e = e.MapArgs(f.Fold)
	switch e.Op {
	case OpCall:
		if e.ReturnsSet() {
			return e
		}
		return f.call(e)
	case OpAnd, OpOr:
		return foldLogical(e)
	case OpCase:
		return foldCase(e)
	case OpCoalesce:
		return foldCoalesce(e)
	case OpSubquery:
		return e
	}
	if len(e.Args) == 0 || e.Args[0].Op != OpConstant {
		return e
	}
	switch arg := e.Args[0]; {
	case e.Op == OpIsNull:
		return Bool(arg.Value.Null)
	case e.Op == OpRelabel, arg.Value.Null:
		return Constant(e.Type, arg.Value)
	case e.Op == OpNot:
		return Bool(!arg.IsTrue())
	}
	return e
}

func (f *Folder) call(e *Expr) *Expr {
	function := e.Function
	if function.Kernel == nil {
		return e
	}
	if !function.SeesNulls && slices.ContainsFunc(e.Args, (*Expr).IsNull) {
		return Constant(e.Type, types.Null)
	}
	fixed := function.Volatility == functions.Immutable || function.Volatility == functions.ZoneDependent && f.Zone != nil
	if !fixed || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != OpConstant }) {
		return e
	}
	call := functions.Call{Env: &functions.Env{Zone: f.Zone}, Out: &types.Vector{Type: e.Type}, Rows: []int32{0}}
	if f.Zone == nil {
		call.Env.Zone = time.UTC
	}
	for _, arg := range e.Args {
		vector := &types.Vector{Type: arg.Type}
		vector.AppendValue(arg.Value)
		call.Args = append(call.Args, vector)
	}
	call.Out.Resize(1)
	if function.Kernel(&call); len(call.Failures) == 0 {
		return Constant(e.Type, call.Out.Value(0))
	}
	if f.Err == nil {
		f.Err = call.Failures[0].Err
	}
	return e
}

func foldLogical(e *Expr) *Expr {
	decisive := e.Op == OpOr
	var terms []*Expr
	for _, term := range e.Args {
		if term.Op != OpConstant || term.Value.Null {
			terms = append(terms, term)
		} else if term.IsTrue() == decisive {
			return term
		}
	}
	switch {
	case len(terms) == 0:
		return Bool(!decisive)
	case len(terms) == 1:
		return terms[0]
	}
	return e.WithArgs(terms)
}

func foldCase(e *Expr) *Expr {
	var args []*Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		when, then := e.Args[i], e.Args[i+1]
		if when.IsTrue() {
			otherwise = then
			break
		}
		if when.Op != OpConstant {
			args = append(args, when, then)
		}
	}
	if args == nil {
		return Relabel(otherwise, e.Type)
	}
	return e.WithArgs(append(args, otherwise))
}

func foldCoalesce(e *Expr) *Expr {
	args := slices.DeleteFunc(slices.Clone(e.Args), (*Expr).IsNull)
	switch {
	case len(args) == 0:
		return Constant(e.Type, types.Null)
	case len(args) == 1 || args[0].Op == OpConstant:
		return Relabel(args[0], e.Type)
	}
	return e.WithArgs(args)
}

// Relabel returns e as a type that holds its values unchanged.
func Relabel(e *Expr, t types.Type) *Expr {
	switch e = e.Bare(); {
	case e.Type == t:
		return e
	case e.Op == OpConstant:
		return Constant(t, e.Value)
	}
	return &Expr{Op: OpRelabel, Type: t, Args: []*Expr{e}}
}
