package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// dataExceptions is the class of the SQLSTATEs of expressions that fail.
const dataExceptions = "22"

// lost names the step at or under a node, none of whose rows meets some conditions, that lost the last rows which did.
func (t *tracer) lost(at place, node logical.Node, conditions []*logical.Expr) {
	if t.err != nil {
		return
	}
	before := len(t.findings)
	t.lostIn(at, node, conditions)
	// A condition may fail on rows that the step keeps from it. It is then followed no further.
	safe := slices.DeleteFunc(slices.Clone(conditions), func(e *logical.Expr) bool { return !e.Harmless() })
	if len(safe) == len(conditions) || t.err == nil || !strings.HasPrefix(string(sqlerr.From(t.err).Code), dataExceptions) {
		return
	}
	if t.findings, t.err = t.findings[:before], nil; t.has(at, node, safe) {
		t.untraced(at, node, slices.DeleteFunc(slices.Clone(conditions), (*logical.Expr).Harmless), safe)
	} else {
		t.lost(at, node, safe)
	}
}

func (t *tracer) lostIn(at place, node logical.Node, conditions []*logical.Expr) {
	switch n := node.(type) {
	case *logical.Scan:
		if n.Relation.Kind == catalog.MaterializedView {
			inside, definition := t.expand(at, n)
			t.lost(inside, definition, conditions)
		} else if len(conditions) == 0 {
			t.findings = append(t.findings, Finding{Relation: n.Relation, Note: fmt.Sprintf("Never there: %s %s is empty.", n.Relation.Kind, n.Relation.Label())})
		} else {
			t.findings = append(t.findings, Finding{Relation: n.Relation, Note: fmt.Sprintf("Never there: no row of %s %s has %s.", n.Relation.Kind, n.Relation.Label(), t.Show(conditions))})
		}
	case *logical.Project:
		t.lost(at, n.Input, substituted(conditions, n.Definitions()))
	case *logical.Ref:
		t.lost(at, n.Shared.Root, substituted(conditions, t.q.Rename(nil, n.Sources, n.Columns).Definitions()))
	case *logical.Union:
		for _, part := range n.Parts {
			t.lost(at, t.q.Rename(part.Input, part.Sources, n.Columns), conditions)
		}
	case *logical.Filter:
		if n.SetOperator != "" {
			t.lostInSetOperation(at, n, conditions)
		} else {
			t.lostInFilter(at, n, conditions)
		}
	case *logical.Join:
		t.lostInJoin(at, n, conditions)
	case *logical.Values, *logical.Recursion:
		t.untraced(at, node, conditions, nil)
	default:
		t.lostInUnary(at, node, conditions)
	}
}

func substituted(conditions []*logical.Expr, definitions map[logical.ColumnID]*logical.Expr) (result []*logical.Expr) {
	for _, e := range conditions {
		result = append(result, e.Substitute(definitions).Conjuncts()...)
	}
	return result
}

// split parts conditions into those that read only some columns, and the others.
func split(conditions []*logical.Expr, columns []logical.ColumnID) (within, others []*logical.Expr) {
	for _, e := range conditions {
		if logical.ColumnsOf(e).SubsetOf(logical.SetOf(columns...)) {
			within = append(within, e)
		} else {
			others = append(others, e)
		}
	}
	return within, others
}

// blame lists the input rows behind a few rows of a node, with a remark.
func (t *tracer) blame(at place, node logical.Node, conditions []*logical.Expr, format string, args ...any) {
	before := len(t.findings)
	t.note = fmt.Sprintf("In %s %s, %s.", at.view.Kind, at.view.Label(), fmt.Sprintf(format, args...))
	t.behind(at, node, t.rowsOf(at, logical.Filtered(node, conditions), mostCandidates))
	if len(t.findings) == before {
		t.findings = append(t.findings, Finding{Note: t.note})
	}
	t.note = ""
}

// untraced reports conditions on what a step computes, with the rows that meet the traced ones, if there are such.
func (t *tracer) untraced(at place, node logical.Node, computed, traced []*logical.Expr) {
	if len(traced) > 0 {
		t.blame(at, node, traced, "there are rows with %s, but none has %s", t.Show(traced), t.Show(computed))
		return
	}
	t.findings = append(t.findings, Finding{Note: fmt.Sprintf("In %s %s, no row has %s. That cannot be traced to the inputs: add a condition on a column that comes from one.",
		at.view.Kind, at.view.Label(), t.Show(computed))})
}

func (t *tracer) lostInUnary(at place, node logical.Node, conditions []*logical.Expr) {
	input := *node.Inputs()[0]
	traced, computed := split(conditions, logical.SetOf(node.Output()...).Filter(input.Output()))
	switch top, limits := node.(*logical.TopK); {
	case len(computed) > 0 && t.has(at, node, traced):
		t.untraced(at, node, computed, traced)
	case !t.has(at, input, traced):
		t.lost(at, input, traced)
	case limits && top.Limit == 1 && len(top.Keys) > 0:
		t.blame(at, input, traced, "they were lost to DISTINCT ON: another row comes first")
	case limits:
		t.blame(at, input, traced, "they were lost to LIMIT or OFFSET")
	default:
		step := "EXCEPT or INTERSECT"
		if generate, ok := node.(*logical.Generate); ok {
			step = generate.Sets[0].Function.Name + "(), which gave no rows for them"
		}
		t.blame(at, input, traced, "they were lost to %s", step)
	}
}

func (t *tracer) lostInSetOperation(at place, n *logical.Filter, conditions []*logical.Expr) {
	union := n.Input.(*logical.Reduce).Input.(*logical.Union)
	candidates, reason := logical.Node(union), "only one side has them"
	if n.SetOperator == string(ast.Except) {
		candidates, reason = t.q.Rename(union.Parts[0].Input, union.Parts[0].Sources, union.Columns), "the other side has them too"
	}
	if t.has(at, candidates, conditions) {
		t.blame(at, n.Input, conditions, "they were lost to %s: %s", n.SetOperator, reason)
	} else {
		t.lost(at, candidates, conditions)
	}
}

func (t *tracer) lostInFilter(at place, n *logical.Filter, conditions []*logical.Expr) {
	input, tests := n.Input, []*logical.Expr(nil)
	for _, test := range n.Conditions {
		if joined := withEquality(input, test); joined != nil {
			input = joined
		} else {
			tests = append(tests, test)
		}
	}
	if len(tests) == 0 || !t.has(at, input, conditions) {
		t.lost(at, input, conditions)
		return
	}
	t.lostToOneOf(at, input, conditions, tests)
}

// lostToOneOf finds the first of some tests after which none of the rows with the conditions is left.
func (t *tracer) lostToOneOf(at place, input logical.Node, conditions, tests []*logical.Expr) {
	passed := 0
	// The tests come first, since one may guard a condition that can fail.
	for passed < len(tests)-1 && t.has(at, input, slices.Concat(tests[:passed+1], conditions)) {
		passed++
	}
	t.blame(at, input, slices.Concat(tests[:passed], conditions), "they were lost to the condition %s", t.Show(tests[passed:passed+1]))
}

// withEquality returns a tree of inner joins with an equality of WHERE in the join whose sides it compares, or nil.
func withEquality(node logical.Node, test *logical.Expr) logical.Node {
	original, joins := node.(*logical.Join)
	if _, _, equates := test.Equality(); !joins || !equates || original.Kind != plan.Inner || test.HasSubquery() {
		return nil
	}
	n := logical.Copy(original).(*logical.Join)
	for _, input := range n.Inputs() {
		if logical.ColumnsOf(test).SubsetOf(logical.SetOf((*input).Output()...)) {
			if *input = withEquality(*input, test); *input == nil {
				return nil
			}
			return n
		}
	}
	n.Conditions = append(n.Conditions, test)
	return n
}

func (t *tracer) lostInJoin(at place, n *logical.Join, conditions []*logical.Expr) {
	var sides [2][]*logical.Expr
	mixed := conditions
	for side, input := range n.Inputs() {
		sides[side], mixed = split(mixed, (*input).Output())
	}
	onSides, padded := slices.Concat(sides[:]...), [2]bool{n.KeepsRight(), n.KeepsLeft()}
	if len(mixed) > 0 && t.has(at, n, onSides) {
		t.untraced(at, n, mixed, onSides)
		return
	}
	// The right side of a lateral join has no rows of its own.
	inputs := n.Inputs()[:2-min(len(n.Lateral), 1)]
	for side, input := range inputs {
		if (!padded[side] || !logical.NullsRejected(sides[side]...).Empty()) && !t.has(at, *input, sides[side]) {
			t.lost(at, *input, sides[side])
			return
		}
	}
	var equalities, tests []*logical.Expr
	for _, test := range n.Conditions {
		if _, _, equates := test.Equality(); equates && len(tests) == 0 {
			equalities = append(equalities, test)
		} else {
			tests = append(tests, test)
		}
	}
	partners := &logical.Join{Left: n.Left, Right: n.Right, Conditions: equalities, Lateral: n.Lateral}
	switch {
	case n.Kind == plan.Inner && len(tests) > 0 && t.has(at, partners, onSides):
		t.lostToOneOf(at, partners, onSides, tests)
	case len(sides[1]) > 0 && (len(sides[0]) > 0 || len(inputs) == 1 || padded[1] && logical.NullsRejected(sides[1]...).Empty()) && t.has(at, n, sides[0]):
		t.untraced(at, n, sides[1], sides[0])
	case len(inputs) == 1:
		t.blame(at, n.Left, sides[0], "they were lost to a function or a subquery in FROM, which gave no rows for them")
	default:
		t.lostForNoMatch(at, n, sides, equalities)
	}
}

// lostForNoMatch shows the rows of the side that the conditions are about.
func (t *tracer) lostForNoMatch(at place, n *logical.Join, sides [2][]*logical.Expr, equalities []*logical.Expr) {
	candidates, conditions := n.Left, sides[0]
	if len(sides[0]) == 0 && len(sides[1]) > 0 {
		candidates, conditions = n.Right, sides[1]
	}
	if n.Kind != plan.Inner || len(equalities) == 0 {
		equalities = n.Conditions
	}
	t.blame(at, candidates, conditions, "they were lost to the join on %s: the other side has no match", t.Show(equalities))
}
