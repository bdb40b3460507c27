package bind

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// FunctionDefinition is the Bound of a function, whose body takes the place of each call.
type FunctionDefinition struct {
	Syntax     *ast.CreateFunction
	Parameters []types.Type
	// Result has one column, with no name, unless the function RETURNS TABLE.
	Result []types.Column
}

// FunctionOf returns the definition of a function.
func FunctionOf(object *catalog.Object) *FunctionDefinition {
	return object.Bound.(*FunctionDefinition)
}

// ParameterType resolves a type in a function's signature, where a modifier means nothing.
func (b *Binder) ParameterType(name ast.TypeName) types.Type {
	if name.Modifiers, name.Fields = nil, 0; slices.Contains(pseudoTypes, name.Name) {
		b.Fail(name.Position(), sqlerr.Unsupported("type %s in an SQL function", name.Name))
	}
	return b.Type(name)
}

var pseudoTypes = strings.Fields("any anyarray anycompatible anycompatiblearray anyelement anyenum anynonarray trigger void")

// namesRelation reports whether a name stands for the rows of a relation, and for no other type.
func (b *Binder) namesRelation(t ast.TypeName) bool {
	name := ast.Name{Schema: t.Schema, Name: t.Name}
	_, builtIn := types.KindByName(t.Name)
	return !builtIn && !t.Array && len(b.candidates(catalog.Types, name)) == 0 && len(b.candidates(catalog.Relations, name)) > 0
}

// Signature writes a function's name and the types of its parameters.
func Signature(name string, parameters []types.Type) string {
	names := make([]string, len(parameters))
	for i, t := range parameters {
		names[i] = t.String()
	}
	return name + "(" + strings.Join(names, ", ") + ")"
}

// Function checks the definition of a function.
func (b *Binder) Function(n *ast.CreateFunction) *FunctionDefinition {
	f := &FunctionDefinition{Syntax: n}
	var args []*logical.Expr
	for i, parameter := range n.Parameters {
		t := b.ParameterType(parameter.Type)
		switch earlier := n.Parameters[:i]; {
		case parameter.Name != "" && slices.ContainsFunc(earlier, func(p ast.ColumnDefinition) bool { return p.Name == parameter.Name }):
			b.Failf(0, sqlerr.InvalidFunctionDefinition, `parameter name "%s" used more than once`, parameter.Name)
		case parameter.Default != nil:
			b.Default(parameter.Default, types.Column{Name: parameter.Name, Type: t})
		case i > 0 && earlier[i-1].Default != nil:
			b.Failf(0, sqlerr.InvalidFunctionDefinition, "input parameters after one with a default value must also have defaults")
		}
		f.Parameters, args = append(f.Parameters, t), append(args, b.Plan.Read(b.Plan.NewColumn(logical.Column{Type: t})))
	}
	for _, column := range n.Table {
		f.Result = append(f.Result, types.Column{Name: column.Name, Type: b.ParameterType(column.Type)})
	}
	if rows := (ast.Name{Schema: n.Returns.Schema, Name: n.Returns.Name}); n.SetOf && b.namesRelation(n.Returns) {
		f.Result = b.All(rows).Describe()
	} else if n.Table == nil {
		f.Result = []types.Column{{Type: b.ParameterType(n.Returns)}}
	}
	switch {
	case n.Service != nil:
		b.checkSignature(f)
	case n.SetOf:
		b.setBody(f, args)
	default:
		b.scalarBody(f, args)
	}
	return f
}

// catalogCall binds a call that needs the catalog, or returns nil for any other.
func (b *Binder) catalogCall(c context, n *ast.Call) *logical.Expr {
	if !isPlain(n) {
		return nil
	}
	before := b.volatileCalls
	function, args := b.userFunction(c, n)
	switch {
	case b.err != nil:
		return placeholder()
	case function == nil && (n.Schema == "" || n.Schema == "pg_catalog"):
		return b.sequenceFunction(c, n)
	case function == nil:
		return nil
	case FunctionOf(function).Syntax.SetOf:
		return b.Fail(n.Position(), sqlerr.Unsupported("a set-returning SQL function outside FROM"))
	}
	e := placeholder()
	b.inline(function, n, args, func(args []*logical.Expr) {
		if function.Service != nil {
			e = b.serviceCall(function, args)
		} else {
			e = b.scalarBody(FunctionOf(function), args)
		}
	})
	if e = b.repeated(e, 1, n.Position()); b.volatileCalls == before && e.HasSubquery() {
		return c.scope.firstWritten(n, e)
	}
	return e
}

// firstWritten returns one expression for the calls that are written alike, so that GROUP BY can repeat one.
func (s *scope) firstWritten(n *ast.Call, e *logical.Expr) *logical.Expr {
	for _, earlier := range s.subqueries {
		if sameSyntax(reflect.ValueOf(earlier.written), reflect.ValueOf(n)) {
			return earlier.bound
		}
	}
	s.subqueries = append(s.subqueries, writtenSubquery{written: n, bound: e})
	return e
}

func isPlain(n *ast.Call) bool {
	return n.Over == nil && n.Filter == nil && len(n.OrderBy) == 0 && !n.Star && !n.Distinct && !n.Variadic
}

// inline calls body, inside a function's definition, with every argument of a call.
func (b *Binder) inline(function *catalog.Object, n *ast.Call, args []*logical.Expr, body func(args []*logical.Expr)) {
	b.Require(function, catalog.Execute)
	f := FunctionOf(function)
	for i, arg := range args {
		if arg != nil {
			args[i], _ = b.convert(arg, f.Parameters[i], functions.Implicit)
		}
	}
	if b.nesting++; b.nesting > maxNesting {
		b.tooComplex(n.Position(), "its functions nest too deeply")
	}
	b.within(function, n.Position(), func() {
		for i, arg := range args {
			if arg == nil {
				args[i] = b.Default(f.Syntax.Parameters[i].Default, types.Column{Type: f.Parameters[i]})
			}
		}
		body(args)
	})
	b.nesting--
}

// userFunction returns the user's function that a call means, if any, and an
// argument for each parameter, which is nil for its default.
func (b *Binder) userFunction(c context, n *ast.Call) (*catalog.Object, []*logical.Expr) {
	name := ast.Name{Schema: n.Schema, Name: n.Name}
	candidates := b.candidates(catalog.Functions, name)
	builtIn := n.Schema == "" && (functions.Exists(n.Name) || isAggregate(n.Name)) || n.Schema == catalog.PublicSchema && functions.IsOfVectors(n.Name)
	if len(candidates) == 0 && (n.Schema == "" || !b.Plan.Catalog.HasSchema(n.Schema)) {
		return nil, nil
	}
	args, names := b.givenArguments(c, n)
	placedFor := func(f *FunctionDefinition) []*logical.Expr {
		return placeArguments(args, names, len(f.Parameters), func(i int) string { return f.Syntax.Parameters[i].Name })
	}
	var best []*catalog.Object
	top := 0
	for _, candidate := range candidates {
		f := FunctionOf(candidate)
		if fit := fitOf(f, placedFor(f)); fit > top {
			best, top = []*catalog.Object{candidate}, fit
		} else if fit > 0 && fit == top && !slices.Equal(FunctionOf(best[0]).Parameters, f.Parameters) {
			best = append(best, candidate)
		}
	}
	switch {
	case builtIn && (len(best) == 0 || isAggregate(n.Name) || builtInFits(n.Name, args, top)):
		return nil, nil
	case len(best) == 0:
		b.Fail(n.Position(), noSuchFunction(name.String(), args))
		return nil, nil
	case len(best) > 1:
		b.Fail(n.Position(), sqlerr.New(sqlerr.AmbiguousFunction, "function %s is not unique", Signature(name.String(), logical.TypesOf(args...))).
			WithHint("Could not choose a best candidate function. You might need to add explicit type casts."))
	}
	b.note(name, best[0])
	b.trace.noteObject(n, best[0])
	return best[0], placedFor(FunctionOf(best[0]))
}

// fitOf is zero if a function cannot take the arguments, and else the higher the better.
func fitOf(f *FunctionDefinition, args []*logical.Expr) int {
	if args == nil {
		return 0
	}
	fit := 1
	for i, arg := range args {
		switch {
		case arg == nil && f.Syntax.Parameters[i].Default == nil:
			return 0
		case arg == nil:
			continue
		}
		if _, casts := functions.Cast(arg.Type, f.Parameters[i], functions.Implicit); !casts && arg.Type.Kind != types.Unknown && arg.Type != f.Parameters[i] {
			return 0
		}
		fit += argumentFit(arg.Type.Kind, f.Parameters[i].Kind)
	}
	return fit
}

// argumentFit ranks as PostgreSQL does: the argument's own kind, then text, then other preferred kinds.
func argumentFit(arg, parameter types.Kind) int {
	switch parameter {
	case arg:
		return 1 << 16
	case types.Text:
		return 1 << 8
	case types.Float8, types.TimestampTZ:
		return 1
	}
	return 0
}

// builtInFits reports whether a built-in function takes the arguments at least as well as fit.
func builtInFits(name string, args []*logical.Expr, fit int) bool {
	given := logical.TypesOf(args...)
	f, err := functions.ResolveFunction(name, given)
	if err != nil {
		return false
	}
	parameters, err := f.Parameters(given)
	if err != nil {
		return false
	}
	for i, arg := range args {
		fit -= argumentFit(arg.Type.Kind, parameters[i].Kind)
	}
	return fit <= 1
}

// parameterScope lets a body read its arguments by name and by number.
func parameterScope(f *FunctionDefinition, args []*logical.Expr) *scope {
	s := &scope{}
	for i, arg := range args {
		if arg.Volatile() {
			// A reference copies the outermost part, and a volatile call must stay one call.
			arg = &logical.Expr{Op: logical.OpRelabel, Type: arg.Type, Args: []*logical.Expr{arg}}
		}
		s.columns = append(s.columns, Column{f.Syntax.Parameters[i].Name, arg}, Column{"$" + strconv.Itoa(i+1), arg})
	}
	s.tables = []table{{name: f.Syntax.Name.Name, columns: s.columns}}
	return s
}

func (b *Binder) functionParameter(c context, n *ast.Parameter) *logical.Expr {
	e := b.columnRef(c, &ast.ColumnRef{At: n.At, Name: "$" + strconv.Itoa(n.Number)})
	if b.err != nil {
		b.err = sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", n.Number).At(n.Position())
	}
	return e
}

// allGiven is the condition under which a STRICT function runs.
func allGiven(f *FunctionDefinition, parameters *scope) (conditions []*logical.Expr) {
	for i := 0; i < len(parameters.columns) && f.Syntax.Strict; i += 2 {
		conditions = append(conditions, logical.Predicate(logical.OpNot, logical.Predicate(logical.OpIsNull, parameters.columns[i].Expr)))
	}
	return conditions
}

// scalarBody is the first column of the first row of a function's query.
func (b *Binder) scalarBody(f *FunctionDefinition, args []*logical.Expr) *logical.Expr {
	b.inFunction = true
	c := context{scope: parameterScope(f, args), clause: "the body of a function"}
	e := b.returned(b.expr(c, firstValue(f.Syntax.Body)), f.Result[0].Type)
	if conditions := allGiven(f, c.scope); len(conditions) > 0 {
		return logical.When(logical.Predicate(logical.OpAnd, conditions...), e)
	}
	return e
}

func firstValue(q *ast.Query) ast.Expr {
	s, ok := q.Body.(*ast.Select)
	if ok && len(s.Targets) == 1 && len(q.With)+len(s.From)+len(s.GroupBy) == 0 && s.Where == nil && s.Having == nil && q.Offset == nil && q.Limit == nil {
		if _, star := s.Targets[0].Expr.(*ast.Star); !star {
			return s.Targets[0].Expr
		}
	}
	first := *q
	if q.Limit != nil {
		first = ast.Query{Body: &ast.Select{Targets: []ast.Target{{Expr: &ast.Star{}}}, From: []ast.TableExpr{&ast.Subquery{Query: q}}}}
	}
	first.Limit = &ast.Literal{Kind: ast.NumberLiteral, Text: "1"}
	return &ast.ScalarSubquery{Query: &first}
}

func (b *Binder) returned(e *logical.Expr, declared types.Type) *logical.Expr {
	converted, ok := b.convert(e, declared, functions.Assignment)
	if !ok {
		return b.Fail(0, sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", declared).
			WithDetail("Actual return type is %s.", e.Type))
	}
	return converted
}
