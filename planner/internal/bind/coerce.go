package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// convert returns e as the given type, or false if the context allows no such
// cast. A literal or parameter of Unknown type takes the type.
func (b *Binder) convert(e *logical.Expr, to types.Type, how functions.CastContext) (*logical.Expr, bool) {
	switch {
	case e.Type.Kind != types.Unknown:
	case to.Kind == types.Interval && e.Op == logical.OpConstant:
		// The fields of an interval decide how its text is read.
		e = b.assume(e, to)
	default:
		e = b.assume(e, to.Plain())
	}
	if to.Element().Limited && e.Type.Kind != types.Array {
		// Text is read as a plain array, so that its elements are then cut as the context says.
		e, _ = b.convert(e, to.Plain(), how)
	}
	if e.Type == to || b.err != nil {
		return e, true
	}
	if oid := namedObjectID(e); oid != nil && to.Kind == types.OID {
		return oid, true
	}
	cast, ok := functions.Cast(e.Type, to, how)
	switch {
	case !ok:
		return e, false
	case cast == nil:
		return logical.Relabel(e, to), true
	case b.Plan.Maintained && cast.Volatility > functions.ZoneDependent:
		return b.Fail(e.Position, b.unmaintainable(cast)), true
	}
	call := logical.Call(cast, e)
	call.Type = to
	return call, true
}

// assume gives a type to a literal or parameter that has none.
func (b *Binder) assume(e *logical.Expr, t types.Type) *logical.Expr {
	typed := e.WithArgs(e.Args)
	typed.Type = t
	switch {
	case e.Op == logical.OpParameter:
		if known := b.parameters[e.Parameter]; known.Kind != types.Unknown && known.Plain() != t.Plain() {
			return b.Fail(e.Position, sqlerr.New(sqlerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", e.Parameter+1).
				WithDetail("%s versus %s", known, t))
		}
		b.parameters[e.Parameter] = typed.Type
		return b.lookedUp(typed)
	case e.Op == logical.OpConstant && !e.Value.Null && holdsReferences(t):
		return b.referenceLiteral(e, t)
	case e.Op == logical.OpConstant && !e.Value.Null:
		var err error
		if typed.Value, err = types.ParseValue(typed.Type, e.Value.Bytes, b.zone); err != nil {
			return b.Fail(e.Position, err)
		}
	}
	b.trace.noteConstant(e, typed)
	return typed
}

// typed returns e, as text if it has no type yet.
func (b *Binder) typed(e *logical.Expr) *logical.Expr {
	if e = b.current(e); e.Type.Kind == types.Unknown {
		return b.assume(e, types.Of(types.Text))
	}
	return e
}

// current gives a parameter the type that it has been found to have since it was bound.
func (b *Binder) current(e *logical.Expr) *logical.Expr {
	if e.Op == logical.OpParameter && e.Type.Kind == types.Unknown {
		return b.assume(e, b.parameters[e.Parameter])
	}
	return e
}

// argument binds the expression of a construct that needs one kind.
func (b *Binder) argument(c context, e ast.Expr, kind types.Kind, construct string) *logical.Expr {
	bound, ok := b.convert(b.expr(c, e), types.Of(kind), functions.Assignment)
	if !ok {
		return b.Failf(start(e), sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, kind, bound.Type.Plain())
	}
	return bound
}

func (b *Binder) condition(c context, e ast.Expr, construct string) *logical.Expr {
	return b.argument(c, e, types.Bool, construct)
}

// unify converts the alternatives of a construct such as CASE to one type, in
// place, and returns it. A modifier is kept only if all have the same.
func (b *Binder) unify(construct string, exprs []*logical.Expr, position func(i int) int) types.Type {
	common := exprs[0].Type
	if common.Kind != types.Unknown && !slices.ContainsFunc(exprs, func(e *logical.Expr) bool { return e.Type != common }) {
		return common
	}
	common = types.Type{}
	for i, e := range exprs {
		if e.Type.Kind == types.Unknown || e.Type == common {
			continue
		}
		next, ok := functions.CommonType(common, e.Type)
		if !ok {
			b.Failf(position(i), sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, e.Type.Plain())
			return common
		}
		common = next
	}
	if common.Kind == types.Unknown {
		common = types.Of(types.Text)
	}
	for i, e := range exprs {
		var ok bool
		if exprs[i], ok = b.convert(e, common, functions.Implicit); !ok {
			b.Failf(position(i), sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, e.Type.Plain(), common)
		}
	}
	return common
}

// assign converts a value for storing in a column. What names the value in messages.
func (b *Binder) assign(e *logical.Expr, column types.Column, what string, position int) *logical.Expr {
	converted, ok := b.convert(e, column.Type, functions.Assignment)
	if !ok {
		return b.Fail(position, sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`,
			column.Name, column.Type.Plain(), what, e.Type.Plain()).WithHint("You will need to rewrite or cast the expression."))
	}
	return converted
}

// start returns the position of the leftmost token of an expression.
func start(e ast.Expr) int {
	var first ast.Expr
	switch n := e.(type) {
	case *ast.Operator:
		first = n.Left
	case *ast.Logical:
		first = n.Terms[0]
	case *ast.Is:
		first = n.Arg
	case *ast.DistinctFrom:
		first = n.Left
	case *ast.Between:
		first = n.Arg
	case *ast.InList:
		first = n.Arg
	case *ast.Quantified:
		first = n.Arg
	case *ast.QuantifiedArray:
		first = n.Arg
	case *ast.Collate:
		first = n.Arg
	case *ast.Cast:
		first = n.Arg
	}
	if first == nil {
		return e.Position()
	}
	return min(e.Position(), start(first))
}
