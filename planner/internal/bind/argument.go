package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// givenArguments binds those of a call as they are written. A positional one has an empty name.
func (b *Binder) givenArguments(c context, n *ast.Call) (args []*logical.Expr, names []string) {
	for i, arg := range n.Args {
		name := ""
		named, isNamed := arg.(*ast.NamedArgument)
		switch {
		case isNamed && slices.Contains(names, named.Name):
			b.Failf(named.Position(), sqlerr.SyntaxError, `argument name "%s" used more than once`, named.Name)
		case isNamed:
			name, arg = named.Name, named.Arg
		case i > 0 && names[i-1] != "":
			b.Failf(start(arg), sqlerr.SyntaxError, "positional argument cannot follow named argument")
		}
		args, names = append(args, b.current(b.expr(c, arg))), append(names, name)
	}
	return args, names
}

// placeArguments returns the argument for each of some parameters, with nil for
// one that is not given. It returns nil if an argument has no place.
func placeArguments(args []*logical.Expr, names []string, parameters int, nameOf func(i int) string) []*logical.Expr {
	placed := make([]*logical.Expr, parameters)
	for i, arg := range args {
		place := i
		if names[i] != "" {
			for place = 0; place < parameters && nameOf(place) != names[i]; {
				place++
			}
		}
		if place >= parameters || placed[place] != nil {
			return nil
		}
		placed[place] = arg
	}
	return placed
}

// arguments binds those of a call of a built-in function, and puts named ones in their places.
func (b *Binder) arguments(c context, n *ast.Call) []*logical.Expr {
	args, names := b.givenArguments(c, n)
	if len(names) == 0 || names[len(names)-1] == "" {
		return args
	}
	parameters := functions.NamedParameters(n.Name)
	mismatch := sqlerr.New(sqlerr.UndefinedFunction, "function %s with these named arguments does not exist", n.Name)
	if len(parameters) > 0 {
		mismatch = mismatch.WithHint("Its parameters are %v.", parameters)
	}
	if args = placeArguments(args, names, len(parameters), func(i int) string { return parameters[i].Name }); args == nil {
		b.Fail(n.Position(), mismatch)
	}
	// A shorter overload stands for the parameters that are left out at the end.
	for len(args) > 0 && args[len(args)-1] == nil {
		args = args[:len(args)-1]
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
