package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

func negatedIf(negated bool, e *logical.Expr) *logical.Expr {
	if negated {
		return logical.Predicate(logical.OpNot, e)
	}
	return e
}

func (b *Binder) logical(c context, n *ast.Logical) *logical.Expr {
	e, construct := logical.Predicate(logical.OpAnd), "AND"
	if n.Or {
		e.Op, construct = logical.OpOr, "OR"
	}
	for _, term := range n.Terms {
		e.Args = append(e.Args, b.condition(c, term, construct))
	}
	return e
}

func (b *Binder) is(c context, n *ast.Is) *logical.Expr {
	if n.Test == ast.IsNull {
		switch arg := b.expr(c, n.Arg); {
		case arg.Type.Kind != types.Row:
			return negatedIf(n.Negated, b.isNull(arg))
		case n.Negated:
			return logical.Call(functions.RowIsNotNull, arg)
		default:
			return logical.Call(functions.RowIsNull, arg)
		}
	}
	construct := "IS " + string(n.Test)
	if n.Negated {
		construct = "IS NOT " + string(n.Test)
	}
	arg := b.condition(c, n.Arg, construct)
	if n.Test == ast.IsUnknown {
		return negatedIf(n.Negated, b.isNull(arg))
	}
	holds := logical.Predicate(logical.OpCoalesce, negatedIf(n.Test == ast.IsFalse, arg), logical.Bool(false))
	return negatedIf(n.Negated, holds)
}

// isNull leaves a parameter's type open, for a later use to settle.
func (b *Binder) isNull(arg *logical.Expr) *logical.Expr {
	if arg.Op != logical.OpParameter {
		arg = b.typed(arg)
	}
	return logical.Predicate(logical.OpIsNull, arg)
}

func (b *Binder) distinctFrom(c context, n *ast.DistinctFrom) *logical.Expr {
	left, right := b.comparand(c, n.Left, 2), b.comparand(c, n.Right, 2)
	if !left.isRow || !right.isRow {
		left.fields, right.fields = []*logical.Expr{b.valueOf(left)}, []*logical.Expr{b.valueOf(right)}
		// This asks whether there is a value, so it needs no equality.
		for i, side := range []ast.Expr{n.Left, n.Right} {
			if literal, ok := side.(*ast.Literal); ok && literal.Kind == ast.NullLiteral {
				return negatedIf(!n.Negated, b.isNull(slices.Concat(right.fields, left.fields)[i]))
			}
		}
	}
	terms := b.pairwise("=", n.Position(), left.fields, right.fields)
	if b.err != nil {
		return placeholder()
	}
	for i, equal := range terms {
		terms[i] = logical.NotDistinct(equal)
	}
	return negatedIf(!n.Negated, junction(logical.OpAnd, terms))
}

// junction joins any number of terms by AND or OR.
func junction(op logical.Op, terms []*logical.Expr) *logical.Expr {
	switch len(terms) {
	case 0:
		return logical.Bool(op == logical.OpAnd)
	case 1:
		return terms[0]
	}
	return logical.Predicate(op, terms...)
}

func (b *Binder) between(c context, n *ast.Between) *logical.Expr {
	arg, low, high := b.comparand(c, n.Arg, 4), b.comparand(c, n.Low, 2), b.comparand(c, n.High, 2)
	both, either, above, below := logical.OpAnd, logical.OpOr, ">=", "<="
	if n.Negated {
		both, either, above, below = either, both, "<", ">"
	}
	within := func(low, high comparand) *logical.Expr {
		return logical.Predicate(both, b.compare(above, n.Position(), arg, low), b.compare(below, n.Position(), arg, high))
	}
	if n.Symmetric {
		return logical.Predicate(either, within(low, high), within(high, low))
	}
	return within(low, high)
}

// inList follows PostgreSQL: the items that read no column are brought to one
// type with the argument if they can be, and the others are compared one by one.
func (b *Binder) inList(c context, n *ast.InList) *logical.Expr {
	if _, isRow := n.Arg.(*ast.Row); isRow {
		return b.rowInList(c, n)
	}
	arg, items := b.expr(c, n.Arg), b.exprs(c, n.List)
	readsColumn := func(e *logical.Expr) bool { return !logical.ColumnsOf(e).Empty() }
	fixed := slices.DeleteFunc(slices.Clone(items), readsColumn)
	var terms []*logical.Expr
	common, ok := functions.CommonType(append(logical.TypesOf(arg), logical.TypesOf(fixed...)...)...)
	for _, item := range fixed {
		_, converts := functions.Cast(item.Type, common, functions.Implicit)
		ok = ok && converts
	}
	if ok && len(fixed) > 1 && common.Comparable() && common.Kind != types.Array {
		items = slices.DeleteFunc(items, func(e *logical.Expr) bool { return !readsColumn(e) })
		set := logical.Predicate(logical.OpIn, b.widened(arg, common, n.Position()))
		var folder logical.Folder
		for _, item := range fixed {
			if item = folder.Fold(b.widened(item, common, n.Position())); item.Op == logical.OpConstant {
				set.Values = append(set.Values, item.Value)
			} else {
				items = append(items, item)
			}
		}
		if len(set.Values) > 0 {
			terms = append(terms, set)
		}
	}
	arg = b.repeated(arg, len(items)+1, n.Position())
	for _, item := range items {
		terms = append(terms, b.operator("=", n.Position(), arg, item))
	}
	return negatedIf(n.Negated, junction(logical.OpOr, terms))
}

func (b *Binder) rowInList(c context, n *ast.InList) *logical.Expr {
	arg := b.comparand(c, n.Arg, len(n.List))
	var terms []*logical.Expr
	for _, item := range n.List {
		terms = append(terms, b.compare("=", n.Position(), arg, b.comparand(c, item, 1)))
	}
	return negatedIf(n.Negated, junction(logical.OpOr, terms))
}

// widened converts e to a type that it has in common with others, unless they
// differ only in a modifier.
func (b *Binder) widened(e *logical.Expr, to types.Type, position int) *logical.Expr {
	if e = b.current(e); e.Type.Plain() == to {
		return e
	}
	return b.cast(e, to, position)
}
