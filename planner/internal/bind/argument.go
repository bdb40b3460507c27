package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// arguments binds those of a call of a built-in function, and puts named ones in their places.
func (b *Binder) arguments(c context, n *ast.Call) []*logical.Expr {
	isNamed := func(arg ast.Expr) bool { _, named := arg.(*ast.NamedArgument); return named }
	first := slices.IndexFunc(n.Args, isNamed)
	if first < 0 {
		return b.exprs(c, n.Args)
	}
	parameters := functions.NamedParameters(n.Name)
	mismatch := sqlerr.New(sqlerr.UndefinedFunction, "function %s with these named arguments does not exist", n.Name)
	if len(parameters) > 0 {
		mismatch = mismatch.WithHint("Its parameters are %v.", parameters)
	}
	args := b.exprs(c, n.Args[:first])
	for _, arg := range n.Args[first:] {
		named, ok := arg.(*ast.NamedArgument)
		if !ok {
			b.Failf(start(arg), sqlerr.SyntaxError, "positional argument cannot follow named argument")
			return nil
		}
		i := slices.IndexFunc(parameters, func(p functions.NamedParameter) bool { return p.Name == named.Name })
		switch args = append(args, make([]*logical.Expr, max(i+1-len(args), 0))...); {
		case i < first:
			b.Fail(n.Position(), mismatch)
		case args[i] != nil:
			b.Failf(named.Position(), sqlerr.SyntaxError, `argument name "%s" used more than once`, named.Name)
		default:
			args[i] = b.expr(c, named.Arg)
		}
	}
	for i, arg := range args {
		switch {
		case arg != nil:
		case parameters[i].Default == "":
			args[i] = b.Fail(n.Position(), mismatch)
		default:
			args[i] = logical.Constant(types.Type{}, types.Value{Bytes: parameters[i].Default})
		}
	}
	return args
}

// spread binds a call whose last argument is marked VARIADIC.
func (b *Binder) spread(name string, position int, args []*logical.Expr) *logical.Expr {
	if b.err != nil {
		return placeholder()
	}
	last := len(args) - 1
	list := b.current(args[last])
	if list.Type.Kind != types.Array && list.Type.Kind != types.Unknown {
		return b.Failf(position, sqlerr.DatatypeMismatch, "VARIADIC argument must be an array")
	}
	// The function is chosen for a stand-in, which it converts as each element must be.
	e := b.function(name, position, append(slices.Clone(args[:last]), logical.Constant(list.Type.Element(), types.Null)))
	switch {
	case b.err != nil:
		return e
	case !e.Function.Variadic || len(e.Function.Args) != len(args):
		return b.Fail(position, noSuchFunction(name, args))
	}
	e.Function, e.Args[last] = e.Function.Spread(), b.widened(list, types.ArrayOf(e.Args[last].Type.Plain()), position)
	return e
}
