package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// buildArray returns the array of some values, which may be none, of one type.
// If that is an array type, the result has one more dimension than they do.
func buildArray(t types.Type, values []*logical.Expr) *logical.Expr {
	e := &logical.Expr{Op: logical.OpCall, Type: types.ArrayOf(t), Function: functions.BuildArray, Args: values}
	if t.Kind == types.Array {
		e.Function = functions.StackArrays
	}
	return e
}

func (b *Binder) array(c context, n *ast.Array) *logical.Expr {
	if len(n.Elements) == 0 {
		return b.Fail(n.Position(), sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
	}
	values, t := b.alternatives(c, "ARRAY", n.Elements)
	return buildArray(t, values)
}

// castArray binds ARRAY[…]::t, which casts each element without matching them first.
func (b *Binder) castArray(c context, n *ast.Array, to types.Type) *logical.Expr {
	values, each := make([]*logical.Expr, len(n.Elements)), to.Element()
	for i, element := range n.Elements {
		if nested, ok := element.(*ast.Array); ok {
			values[i] = b.castArray(c, nested, to)
		} else {
			values[i] = b.expr(c, element)
		}
		if values[i].Type.Kind == types.Array {
			each = to
		}
	}
	for i, value := range values {
		values[i] = b.cast(value, each, start(n.Elements[i]))
	}
	return buildArray(each, values)
}

func (b *Binder) quantifiedArray(c context, n *ast.QuantifiedArray) *logical.Expr {
	arg, list := b.expr(c, n.Arg), b.expr(c, n.Array)
	if list = b.current(list); list.Type.Kind != types.Array && list.Type.Kind != types.Unknown {
		return b.Failf(n.Position(), sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	// The operator is chosen for a stand-in, which it converts as each element must be.
	test := b.operator(n.Symbol, n.Position(), arg, logical.Constant(list.Type.Element(), types.Null))
	switch {
	case b.err != nil:
		return test
	case test.Type.Kind != types.Bool:
		return b.Failf(n.Position(), sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	case test.Args[1].Type.Kind == types.Array:
		return b.Failf(n.Position(), sqlerr.UndefinedObject, "could not find array type for data type %s", test.Args[1].Type.Plain())
	}
	arg, list = test.Args[0], b.widened(list, types.ArrayOf(test.Args[1].Type.Plain()), n.Position())
	if n.Symbol == "=" && !n.All || n.Symbol == "<>" && n.All {
		if set := b.constantSet(arg, list); set != nil {
			return negatedIf(n.All, set)
		}
	}
	return logical.Call(test.Function.Quantified(n.All), arg, list)
}

// constantSet returns arg = ANY (list) as IN, which can be looked up, or nil if it cannot.
func (b *Binder) constantSet(arg, list *logical.Expr) *logical.Expr {
	element := list.Type.Element()
	list = new(logical.Folder).Fold(list)
	if list.Op != logical.OpConstant || list.IsNull() || !logical.ShareKeyEncoding(arg.Type.Kind, element.Kind) {
		return nil
	}
	values := types.DecodeArray([]byte(list.Value.Bytes)).Elements(element)
	if values.Len() == 0 {
		return nil
	}
	common, _ := functions.CommonType(arg.Type, element)
	set := logical.Predicate(logical.OpIn, b.widened(arg, common, 0))
	for i := range values.Len() {
		set.Values = append(set.Values, values.Value(i))
	}
	return set
}
