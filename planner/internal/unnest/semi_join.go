package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// semiJoin filters the rows by EXISTS, IN or their negations with one join and no
// domain, and reports whether it could. That takes a subquery in which only
// conditions read the outer row or can fail.
func (r *outerRows) semiJoin(condition *logical.Expr) bool {
	kind := plan.Semi
	if condition.Op == logical.OpNot {
		kind, condition = plan.Anti, condition.Args[0]
	}
	if condition.Op != logical.OpSubquery || slices.ContainsFunc(condition.Args, (*logical.Expr).HasSubquery) {
		return false
	}
	s := condition.Subquery
	isIn := s.Kind == logical.Any && s.Comparison.Name == "=" && (kind == plan.Semi || r.comparesNoNull(condition))
	if s.Kind != logical.Exists && !isIn {
		return false
	}
	if r.once(&s.Root); r.err != nil || r.volatile.In(s.Root) {
		return false
	}
	root, result := s.Root, r.q.Read(s.Result)
	for project, ok := root.(*logical.Project); ok; project, ok = root.(*logical.Project) {
		if root = project.Input; isIn {
			if result = result.Substitute(project.Definitions()); !result.Harmless() && !r.shifts.Excused(result) || result.Size() > maxInlined {
				return false
			}
		}
	}
	right, conditions := r.liftConditions(root, logical.Reading(s.Parameters...))
	if right == nil {
		return false
	}
	if isIn {
		conditions = append(conditions, logical.Call(s.Comparison, r.harmless(condition.Args[len(s.Parameters)]), result))
	}
	for i, e := range conditions {
		conditions[i] = substitute(e, s.Parameters, func(i int) *logical.Expr { return condition.Args[i] })
	}
	r.node = &logical.Join{Kind: kind, Left: r.node, Right: right, Conditions: conditions}
	return true
}

// comparesNoNull reports whether neither side of an IN can be NULL, so that NOT IN is NOT EXISTS.
func (r *outerRows) comparesNoNull(in *logical.Expr) bool {
	s := in.Subquery
	operand, result, ok := logical.Call(s.Comparison, in.Args[len(s.Parameters)], r.q.Read(s.Result)).ColumnEquality()
	return ok && logical.Derive(r.node).NotNull.Has(operand) && logical.Derive(s.Root).NotNull.Has(result)
}

// maxInlined bounds the size of a select list's item, which each projection could double.
const maxInlined = 100

// harmless returns e, computed beforehand if that is what lets it be a join key.
func (r *outerRows) harmless(e *logical.Expr) *logical.Expr {
	if e.Harmless() {
		return e
	}
	return r.q.Read(r.column(e, nil))
}

// liftConditions splits a plan into a copy that reads no parameter and cannot
// fail, and the conditions that remain to be applied to it. The copy is nil if
// there is no such split.
func (u *unnester) liftConditions(node logical.Node, correlated *logical.Search) (logical.Node, []*logical.Expr) {
	fixed := func(node logical.Node) bool { return !correlated.In(node) && !u.fallible.In(node) }
	if fixed(node) {
		return u.copyTree(node), nil
	}
	switch n := logical.Copy(node).(type) {
	case *logical.Filter:
		input, conditions := u.liftConditions(n.Input, correlated)
		return input, append(conditions, n.Conditions...)
	case *logical.Join:
		stays := !slices.ContainsFunc(n.Conditions, func(e *logical.Expr) bool { return correlated.InExpr(e) || !e.Harmless() })
		if n.KeepsRight() || !fixed(n.Right) || !stays {
			break
		}
		if left, conditions := u.liftConditions(n.Left, correlated); left != nil {
			n.Left, n.Right = left, u.copyTree(n.Right)
			return n, conditions
		}
	}
	return nil, nil
}
