package bind

import (
	"math"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (b *Binder) subscript(c context, n *ast.Subscript) *logical.Expr {
	arg := b.expr(c, n.Arg)
	sliced := slices.ContainsFunc(n.Indexes, func(index ast.Index) bool { return index.Slice })
	switch {
	case arg.Type.Kind == types.JSONB && sliced:
		return b.Failf(n.Position(), sqlerr.DatatypeMismatch, "jsonb subscript does not support slices")
	case arg.Type.Kind == types.JSONB:
		steps, _ := b.jsonbSteps(c, n.Indexes)
		return b.function("jsonb_extract_path", n.Position(), slices.Insert(steps, 0, arg))
	case arg.Type.Kind == types.Name && !sliced && len(n.Indexes) == 1:
		return logical.Call(functions.NameByte, arg, b.arrayIndex(c, n.Indexes[0].Upper, 0))
	case arg.Type.Kind != types.Array:
		return b.notSubscriptable(arg.Type, n.Position())
	case len(n.Indexes) > types.MaxDimensions:
		return b.Failf(n.Position(), sqlerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(n.Indexes), types.MaxDimensions)
	}
	e := &logical.Expr{Op: logical.OpCall, Type: arg.Type.Element(), Function: functions.Subscript, Args: []*logical.Expr{arg}}
	if sliced {
		e.Type, e.Function = types.ArrayOf(arg.Type.Element()), functions.Slice
	}
	for _, index := range n.Indexes {
		if index.Slice {
			e.Args = append(e.Args, b.arrayIndex(c, index.Lower, math.MinInt32))
		} else if sliced {
			e.Args = append(e.Args, integerConstant(1))
		}
		e.Args = append(e.Args, b.arrayIndex(c, index.Upper, math.MaxInt32))
	}
	return e
}

func (b *Binder) arrayIndex(c context, e ast.Expr, omitted int64) *logical.Expr {
	if e == nil {
		return integerConstant(omitted)
	}
	index, ok := b.convert(b.expr(c, e), types.Of(types.Int4), functions.Assignment)
	if !ok {
		return b.Failf(start(e), sqlerr.DatatypeMismatch, "array subscript must have type integer")
	}
	return index
}

// jsonbSteps binds subscripts as text, and reports whether the first is an integer.
func (b *Binder) jsonbSteps(c context, indexes []ast.Index) (steps []*logical.Expr, startsInArray bool) {
	for i, index := range indexes {
		step := b.typed(b.expr(c, index.Upper))
		kind := step.Type.Kind
		if !kind.IsString() && kind != types.Char && kind != types.Int2 && kind != types.Int4 {
			b.Fail(start(index.Upper), sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", step.Type.Plain()).
				WithHint("jsonb subscript must be coercible to either integer or text."))
		}
		startsInArray = startsInArray || i == 0 && kind.IsInteger()
		steps = append(steps, b.widened(step, types.Of(types.Text), start(index.Upper)))
	}
	return steps, startsInArray
}

// assignPart returns whole with the value of an assignment at its subscripts.
func (b *Binder) assignPart(c context, whole *logical.Expr, n ast.Assignment) *logical.Expr {
	e, part := &logical.Expr{Op: logical.OpCall, Type: whole.Type}, types.Column{Name: n.Column.Name, Type: whole.Type}
	var subscripts []*logical.Expr
	switch whole.Type.Kind {
	case types.Array:
		e.Function, part.Type = functions.AssignElement, whole.Type.Element()
		for _, index := range n.Indexes {
			subscripts = append(subscripts, b.arrayIndex(c, index.Upper, 0))
		}
	case types.JSONB:
		empty := types.Value{Bytes: "{}"}
		steps, startsInArray := b.jsonbSteps(c, n.Indexes)
		if startsInArray {
			empty.Bytes = "[]"
		}
		e.Function, subscripts = functions.AssignMember, steps
		whole = &logical.Expr{Op: logical.OpCoalesce, Type: e.Type, Args: []*logical.Expr{whole, logical.Constant(e.Type, empty)}}
	default:
		return b.notSubscriptable(whole.Type, n.Column.Position())
	}
	e.Args = append([]*logical.Expr{whole, b.assign(b.expr(c, n.Value), part, "expression", start(n.Value))}, subscripts...)
	return e
}

func (b *Binder) notSubscriptable(t types.Type, position int) *logical.Expr {
	return b.Failf(position, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.Plain())
}
