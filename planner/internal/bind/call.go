package bind

import (
	"cmp"
	"strings"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// keywordFunctions are the keywords that stand for a function of another name.
var keywordFunctions = map[string]string{"user": "current_user", "current_role": "current_user", "current_catalog": "current_database"}

func (b *Binder) call(c context, n *ast.Call) *logical.Expr {
	if e := b.catalogCall(c, n); e != nil {
		return e
	}
	switch n.Schema {
	case "", "pg_catalog":
	case catalog.InformationSchema:
		// These are registered with their schema.
		qualified := *n
		qualified.Name = n.Schema + "." + n.Name
		n = &qualified
	case catalog.PublicSchema, catalog.SystemSchema:
		if n.Schema == catalog.SystemSchema || !functions.IsOfVectors(n.Name) {
			return b.Fail(n.Position(), noSuchFunction(n.Schema+"."+n.Name, b.exprs(c, n.Args)))
		}
	default:
		return b.Failf(n.Position(), sqlerr.InvalidSchemaName, `schema "%s" does not exist`, n.Schema)
	}
	if n.Over != nil || isAggregate(n.Name) || windowFunctions[n.Name].arities != nil {
		return b.aggregateOrWindow(c, n)
	}
	var e *logical.Expr
	switch target, isCast := b.castTarget(n); {
	case n.Variadic:
		e = b.spread(n.Name, n.Position(), b.arguments(c, n))
	case isCast:
		e = b.cast(b.expr(c, n.Args[0]), target, n.Position())
	case n.Name == "pg_typeof" && len(n.Args) == 1:
		e = b.typeOf(b.expr(c, n.Args[0]))
	default:
		e = b.function(cmp.Or(keywordFunctions[n.Name], n.Name), n.Position(), b.arguments(c, n))
	}
	if e.ReturnsSet() {
		b.allowSet(c, n)
	}
	switch {
	case n.Star:
		b.notAggregate(n, n.Name+"(*)")
	case n.Distinct:
		b.notAggregate(n, "DISTINCT")
	case n.WithinGroup:
		b.notAggregate(n, "WITHIN GROUP")
	case len(n.OrderBy) > 0:
		b.notAggregate(n, "ORDER BY")
	case n.Filter != nil:
		b.notAggregate(n, "FILTER")
	}
	return e
}

// castTarget returns the type that a call such as date(x) is named for.
func (b *Binder) castTarget(n *ast.Call) (types.Type, bool) {
	switch kind, builtIn := types.KindByName(n.Name); {
	case len(n.Args) != 1:
		return types.Type{}, false
	case builtIn || functions.Exists(n.Name) || b.Plan.Catalog.SuppliedNamed(n.Name) != nil:
		return types.Of(kind), kind != types.Unknown
	}
	return b.userType(ast.TypeName{At: n.At, Schema: n.Schema, Name: n.Name})
}

// typeOf pairs the name with the value, which must still give its errors and its rows.
func (b *Binder) typeOf(value *logical.Expr) *logical.Expr {
	return b.selectField(b.anonymousRow([]*logical.Expr{b.typeReference(value.Type), value}), 0)
}

func (b *Binder) notAggregate(n *ast.Call, modifier string) {
	b.Failf(n.Position(), sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", modifier, n.Name)
}

func noSuchFunction(name string, args []*logical.Expr) error {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.Plain().String()
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", name, strings.Join(names, ", ")).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

func (b *Binder) function(name string, position int, args []*logical.Expr) *logical.Expr {
	if supplied := b.Plan.Catalog.SuppliedNamed(name); supplied != nil {
		return b.apply(supplied.ResolveAlone, name, position, args)
	}
	return b.apply(functions.ResolveFunction, name, position, args)
}

func (b *Binder) operator(symbol string, position int, args ...*logical.Expr) *logical.Expr {
	return b.apply(functions.ResolveOperator, symbol, position, args)
}

// apply chooses an overload and converts the arguments to it, in place.
func (b *Binder) apply(resolve func(string, []types.Type) (*functions.Function, error), name string, position int, args []*logical.Expr) *logical.Expr {
	if b.err != nil {
		return placeholder()
	}
	for i, arg := range args {
		args[i] = b.current(arg)
	}
	given := logical.TypesOf(args...)
	f, err := resolve(name, given)
	if err != nil {
		return b.Fail(position, err)
	}
	parameters, err := f.Parameters(given)
	if err != nil {
		return b.Fail(position, err)
	}
	if b.Plan.Maintained && f.Volatility > functions.ZoneDependent && !logical.TellsTime(f) {
		return b.Fail(position, b.unmaintainable(f))
	}
	if f.Volatility == functions.Volatile {
		b.volatileCalls++
	}
	b.Plan.Scores = b.Plan.Scores || f == functions.BM25
	for i, arg := range args {
		args[i] = b.widened(arg, parameters[i], position)
	}
	call := logical.Call(f, args...)
	if logical.TellsTime(f) {
		// Whether a view can follow it is known only once the plan is complete.
		call.Position = position
	}
	return call
}

func (b *Binder) unmaintainable(f *functions.Function) error {
	if f == functions.BM25 {
		return sqlerr.Unsupported("bm25() in %s", b.definition).WithDetail("Every insert shifts every BM25 score, so each change would revise every row.").
			WithHint("Call it in a query or a plain view. A search by vector distance can be maintained.")
	}
	reason := "Its value depends on when and by whom it is called, so rows would change with no change of the input."
	if f.Volatility == functions.Volatile {
		reason = "It gives another value on each call, so a row could not be retracted as it was inserted."
	}
	return sqlerr.Unsupported("%s() in %s", f.Name, b.definition).WithDetail("%s", reason).
		WithHint("Store the value in a table column, or call the function in the query that reads the result.")
}
