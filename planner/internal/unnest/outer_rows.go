package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// outerRows is the input of some expressions. It gains columns as their
// subqueries are unnested.
type outerRows struct {
	*unnester
	node  logical.Node
	known []knownValue
}

// guard is the conditions, in order, under which an expression is evaluated.
// It is used as a stack, so whoever keeps one must copy it.
type guard []*logical.Expr

// knownValue is what stands for a subquery in the rows that pass a guard.
type knownValue struct {
	subquery, value *logical.Expr
	guard           guard
}

// expr returns e with columns in place of its subqueries.
func (r *outerRows) expr(e *logical.Expr, g guard) *logical.Expr {
	if !e.HasSubquery() {
		return e
	}
	for _, known := range r.known {
		if known.subquery.Equal(e) && len(known.guard) <= len(g) && slices.Equal(known.guard, g[:len(known.guard)]) {
			return known.value
		}
	}
	written := e
	if e.Op == logical.OpSubquery && r.q.Maintained && !r.done[&e.Subquery.Root] {
		e = r.hoistFromSubquery(e)
	}
	args, reached := make([]*logical.Expr, len(e.Args)), g
	for i, arg := range e.Args {
		if e.Op == logical.OpCase && i%2 == 1 {
			args[i] = r.expr(arg, append(reached, args[i-1]))
			reached = append(reached, logical.IsNotTrue(args[i-1]))
			continue
		}
		switch args[i] = r.expr(arg, reached); e.Op {
		case logical.OpAnd:
			reached = append(reached, coalesce(args[i], logical.Bool(true)))
		case logical.OpOr:
			reached = append(reached, logical.IsNotTrue(args[i]))
		case logical.OpCoalesce:
			reached = append(reached, logical.Predicate(logical.OpIsNull, args[i]))
		}
	}
	if e.Op != logical.OpSubquery {
		return e.WithArgs(args)
	}
	if e.IsAwaited() {
		return r.remember(written, r.await(e, args[0], g), g)
	}
	if r.once(&e.Subquery.Root); r.err != nil {
		return e
	}
	if !r.fallible.In(e.Subquery.Root) && !slices.ContainsFunc(args, r.fallible.InExpr) {
		g = nil
	}
	if slices.ContainsFunc(g, (*logical.Expr).Volatile) {
		r.refuseVolatile("deciding whether a subquery that can fail is evaluated")
	}
	return r.remember(written, r.value(e.Subquery, args, g), g)
}

func (r *outerRows) remember(subquery, value *logical.Expr, g guard) *logical.Expr {
	r.known = append(r.known, knownValue{subquery, value, slices.Clone(g)})
	return value
}

// column makes the rows give e, where the guard holds, as a column.
func (r *outerRows) column(e *logical.Expr, g guard) logical.ColumnID {
	if e.Op == logical.OpColumn {
		return e.Column
	}
	if len(g) > 0 && !e.Harmless() {
		e = logical.When(logical.Predicate(logical.OpAnd, slices.Clone(g)...), e)
	}
	project := r.q.Keep(r.node, r.node.Output())
	r.node = project
	return r.define(project, "", e)
}

// evaluated is the rows of a subquery for all outer rows. Those of one outer row
// have its columns outer in their columns inner.
type evaluated struct {
	node         logical.Node
	outer, inner []logical.ColumnID
}

// evaluate plans a subquery for the rows that pass the guard. It leaves root as it is.
func (r *outerRows) evaluate(root logical.Node, parameters []logical.ColumnID, args []*logical.Expr, g guard) evaluated {
	if len(parameters) == 0 && !r.fallible.In(root) {
		return evaluated{node: r.copyTree(root)}
	}
	if len(parameters) > 0 && r.volatile.In(root) {
		// It would be called for each distinct value, and not for each row.
		r.refuseVolatile("in a correlated subquery")
	}
	var keys []logical.ColumnID
	for i := range parameters {
		key := r.column(args[i], g)
		if slices.Contains(keys, key) {
			key = r.column(coalesce(args[i], args[i]), g)
		}
		keys = append(keys, key)
	}
	r.node, keys = r.identify(r.node, keys)
	rows := logical.Share(r.node)
	r.node = rows
	asking := logical.Filtered(logical.Copy(rows), slices.Clone(g))
	node, inner := r.newDomain(asking, keys, parameters).push(root)
	return evaluated{node: node, outer: keys, inner: inner[:len(keys)]}
}
