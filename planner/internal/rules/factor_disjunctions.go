package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// factorDisjunctions takes out of an OR the harmless terms that all of its arms
// have: (a AND b) OR (a AND c) becomes a AND (b OR c). So an equality that each
// arm repeats can join, and a filter that each repeats can move.
func factorDisjunctions(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		switch n := node.(type) {
		case *logical.Filter:
			n.Conditions = factorAll(n.Conditions)
		case *logical.Join:
			n.Conditions = factorAll(n.Conditions)
		}
		return node
	})
}

func factorAll(conditions []*logical.Expr) (factored []*logical.Expr) {
	if !slices.ContainsFunc(conditions, func(e *logical.Expr) bool { return e.Op == logical.OpOr }) {
		return conditions
	}
	for _, e := range conditions {
		factored = append(factored, factor(e)...)
	}
	return factored
}

// factor returns conditions that are all true exactly when e is. What remains of
// an arm sees only rows that the arm did: a common term was true for them, so it
// neither cut an arm short nor kept one from being true.
func factor(e *logical.Expr) (common []*logical.Expr) {
	if e.Op != logical.OpOr {
		return []*logical.Expr{e}
	}
	arms := armsOf(e)
	for _, term := range arms[0] {
		lacks := func(arm []*logical.Expr) bool { return !slices.ContainsFunc(arm, term.Equal) }
		if !slices.ContainsFunc(arms[1:], lacks) && lacks(common) && term.Harmless() {
			common = append(common, term)
		}
	}
	if len(common) == 0 {
		return []*logical.Expr{e}
	}
	for i, arm := range arms {
		arms[i] = slices.DeleteFunc(arm, func(term *logical.Expr) bool { return slices.ContainsFunc(common, term.Equal) })
		if len(arms[i]) == 0 {
			return common
		}
	}
	return append(common, disjunction(arms))
}

// armsOf returns the conjuncts of each arm of an OR.
func armsOf(e *logical.Expr) (arms [][]*logical.Expr) {
	if e.Op != logical.OpOr {
		return [][]*logical.Expr{e.Conjuncts()}
	}
	for _, arm := range e.Args {
		arms = append(arms, armsOf(arm)...)
	}
	return arms
}

// disjunction is the inverse of armsOf.
func disjunction(arms [][]*logical.Expr) *logical.Expr {
	or := logical.Predicate(logical.OpOr)
	for _, arm := range arms {
		if len(arm) > 1 {
			arm = []*logical.Expr{logical.Predicate(logical.OpAnd, arm...)}
		}
		or.Args = append(or.Args, arm[0])
	}
	return or
}
