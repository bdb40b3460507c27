package bind

import (
	"cmp"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// userSetFunction binds an item of FROM if it calls a user's function that returns a set.
func (b *Binder) userSetFunction(n *ast.Functions) (item fromItem, found bool) {
	call, ok := n.Calls[0].Call.(*ast.Call)
	if !ok || !isPlain(call) || !returnsSet(b.candidates(catalog.Functions, ast.Name{Schema: call.Schema, Name: call.Name})) {
		return item, false
	}
	defer func(outer *frame) { b.outer = outer }(b.outer)
	b.outer = b.lateral
	function, args := b.userFunction(withoutColumns("functions in FROM"), call)
	if function == nil || !FunctionOf(function).Syntax.SetOf {
		return item, false
	}
	if len(n.Calls) > 1 || n.Ordinality || n.Calls[0].Columns != nil {
		b.Fail(call.Position(), sqlerr.Unsupported("ROWS FROM, WITH ORDINALITY or a column definition list with an SQL function"))
	}
	r := noRelation()
	b.inline(function, call, args, func(args []*logical.Expr) { r = b.setBody(FunctionOf(function), args) })
	for i := range r.Columns {
		r.Columns[i].Name = cmp.Or(r.Columns[i].Name, n.Alias.Name, call.Name)
	}
	return b.aliased(r, call.Name, n.Alias, nil), true
}

func returnsSet(candidates []*catalog.Object) bool {
	for _, function := range candidates {
		if FunctionOf(function).Syntax.SetOf {
			return true
		}
	}
	return false
}

// setBody joins one row of arguments to a function's query, laterally.
func (b *Binder) setBody(f *FunctionDefinition, args []*logical.Expr) *Relation {
	b.inFunction = true
	arguments := &logical.Project{Input: logical.OneRow()}
	for i, arg := range args {
		args[i] = b.Plan.Read(b.Plan.Compute(arguments, f.Syntax.Parameters[i].Name, arg))
	}
	left := fromItem{scope: parameterScope(f, args)}
	left.node = logical.Filtered(arguments, allGiven(f, left.scope))
	body, lateral := b.itemAfter(left, &ast.Subquery{Query: f.Syntax.Body, Lateral: true})
	if b.err != nil || len(body.scope.columns) != len(f.Result) {
		b.Fail(0, sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function %s", f.Syntax.Name.Name).
			WithDetail("Its query gives %d columns, and it is declared to return %d.", len(body.scope.columns), len(f.Result)))
		return noRelation()
	}
	project := &logical.Project{Input: &logical.Join{Left: left.node, Right: body.node, Lateral: lateral}}
	r := &Relation{Node: project, Order: body.order}
	for i, column := range f.Result {
		e := b.returned(body.scope.columns[i].Expr, column.Type)
		r.Columns = append(r.Columns, Column{column.Name, b.Plan.Read(b.Plan.Compute(project, column.Name, e))})
	}
	for _, key := range r.Order {
		b.Plan.Compute(project, "", b.Plan.Read(key.Column))
	}
	return r
}
