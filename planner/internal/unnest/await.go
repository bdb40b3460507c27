package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// await has the rows wait for the result of a call, where the guard holds.
func (r *outerRows) await(call, request *logical.Expr, g guard) *logical.Expr {
	if len(g) > 0 {
		request = logical.When(logical.Predicate(logical.OpAnd, slices.Clone(g)...), request)
	}
	n := &logical.Await{Function: call.Subquery.Function, Request: r.column(request, nil)}
	n.Input, r.node = r.node, n
	n.Result = r.q.NewColumn(logical.Column{Name: n.Function.Name, Type: call.Type})
	return r.q.Read(n.Result)
}

// hoistCalls makes parameters of the calls in distances at the top of a subquery that read nothing but its parameters, so
// that a nearest join can serve it. Each is then made even if the subquery has no rows, which is why other calls stay.
// It returns the plan, and the further parameters.
func (u *unnester) hoistCalls(node logical.Node, parameters []logical.Item) (_ logical.Node, hoisted []logical.Item) {
	if _, filters := node.(*logical.Filter); filters || len(node.Inputs()) != 1 || len(parameters) == 0 {
		return node, nil
	}
	ids := make([]logical.ColumnID, len(parameters))
	for i, parameter := range parameters {
		ids[i] = parameter.ID
	}
	readsOthers := func(e *logical.Expr) bool {
		return e.Op == logical.OpColumn || e.Op == logical.OpOuter && !slices.Contains(ids, e.Column) || e.Op == logical.OpSubquery && !e.IsAwaited()
	}
	var hoist, hoistFromDistances func(*logical.Expr) *logical.Expr
	hoist = func(e *logical.Expr) *logical.Expr {
		switch {
		case e.IsAwaited() && !e.Any(readsOthers):
			id := u.q.NewColumn(logical.Column{Name: e.Subquery.Function.Name, Type: e.Type})
			hoisted = append(hoisted, logical.Item{ID: id, Expr: substitute(e, ids, func(i int) *logical.Expr { return parameters[i].Expr })})
			return &logical.Expr{Op: logical.OpOuter, Type: e.Type, Column: id}
		case e.Op == logical.OpCall || e.Op == logical.OpRelabel:
			return e.MapArgs(hoist)
		}
		return e
	}
	hoistFromDistances = func(e *logical.Expr) *logical.Expr {
		switch {
		case e.Distance() != "":
			return hoist(e)
		case e.Op == logical.OpCall || e.Op == logical.OpRelabel:
			return e.MapArgs(hoistFromDistances)
		}
		return e
	}
	changed := logical.Copy(node)
	input := changed.Inputs()[0]
	*input, hoisted = u.hoistCalls(*input, parameters)
	if logical.RewriteExpressions(changed, hoistFromDistances); len(hoisted) == 0 {
		return node, nil
	}
	return changed, hoisted
}

// hoistFromLateral is hoistCalls for a join.
func (u *unnester) hoistFromLateral(n *logical.Join) {
	right, hoisted := u.hoistCalls(n.Right, n.Lateral)
	if len(hoisted) == 0 {
		return
	}
	left := u.q.Keep(n.Left, n.Left.Output())
	for _, item := range hoisted {
		n.Lateral = append(slices.Clip(n.Lateral), logical.Item{ID: item.ID, Expr: u.q.Read(u.define(left, u.q.Column(item.ID).Name, item.Expr))})
	}
	n.Left, n.Right = left, right
}

// hoistFromSubquery is hoistCalls for an expression that is a subquery.
func (u *unnester) hoistFromSubquery(e *logical.Expr) *logical.Expr {
	s := *e.Subquery
	parameters := make([]logical.Item, len(s.Parameters))
	for i, id := range s.Parameters {
		parameters[i] = logical.Item{ID: id, Expr: e.Args[i]}
	}
	root, hoisted := u.hoistCalls(s.Root, parameters)
	if len(hoisted) == 0 {
		return e
	}
	e = e.WithArgs(slices.Clone(e.Args))
	// Unnesting changes the plan, whose lower part another expression may share.
	e.Subquery, s.Root = &s, u.copyTree(root)
	for _, item := range hoisted {
		e.Args, s.Parameters = slices.Insert(e.Args, len(s.Parameters), item.Expr), append(slices.Clip(s.Parameters), item.ID)
	}
	return e
}
