package logical

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
)

// SubqueryKind says what value a Subquery makes of its rows.
type SubqueryKind uint8

// The kinds of subquery.
const (
	// Scalar is Result in the one row, NULL if there is none, and else an error.
	Scalar SubqueryKind = iota
	// Exists says whether there is a row.
	Exists
	// Any is the OR, over the rows, of comparing an operand with Result.
	Any
	// Compared is whether an operand stands in Inequality to Result in the one row,
	// and NULL if there is none. There are never more.
	Compared
	// Awaited is the result of Function for its operand, a request. It has no rows of its own.
	Awaited
)

// Subquery is a query inside an expression. The expression's Args are the value
// of each of Parameters and then, for the kinds that have one, the operand. Several expressions may
// hold one Subquery. None is left once package unnest has run.
type Subquery struct {
	Kind SubqueryKind
	Root Node
	// Parameters are read by OpOuter, at any depth under Root.
	Parameters []ColumnID
	Result     ColumnID
	// Comparison is one of =, <>, <, <=, > and >=.
	Comparison *functions.Function
	Inequality plan.Inequality
	Function   *catalog.Object
}

// HasSubquery reports whether any part of e is a subquery.
func (e *Expr) HasSubquery() bool {
	return e.Any(func(part *Expr) bool { return part.Op == OpSubquery })
}

// Expressions returns those that node itself evaluates. The caller must not change the list.
func Expressions(node Node) (exprs []*Expr) {
	var items []Item
	switch n := node.(type) {
	case *Values:
		return slices.Concat(n.Rows...)
	case *Filter:
		return n.Conditions
	case *Project:
		items = n.Items
	case *Join:
		exprs, items = slices.Clone(n.Conditions), n.Lateral
	}
	for _, item := range items {
		exprs = append(exprs, item.Expr)
	}
	return exprs
}

// RewriteExpressions replaces those of node's Expressions that it evaluates for its rows.
func RewriteExpressions(node Node, rewrite func(*Expr) *Expr) {
	each := func(exprs []*Expr) {
		for i, e := range exprs {
			exprs[i] = rewrite(e)
		}
	}
	switch n := node.(type) {
	case *Values:
		for _, row := range n.Rows {
			each(row)
		}
	case *Filter:
		each(n.Conditions)
	case *Project:
		for i, item := range n.Items {
			n.Items[i].Expr = rewrite(item.Expr)
		}
	case *Join:
		each(n.Conditions)
	}
}

// Search finds the plans that have, at any depth, a part of an expression that
// passes Test or a node that passes Leaf. Either may be nil. It remembers its answers, so plans must not change under it.
type Search struct {
	Test func(*Expr) bool
	Leaf func(Node) bool
	// Skip, if set, picks shared plans to leave out.
	Skip  func(*Shared) bool
	known map[Node]bool
}

// In searches a plan, with the shared plans and subqueries that it reads.
func (s *Search) In(node Node) bool {
	found, known := s.known[node]
	if known {
		return found
	}
	if ref, ok := node.(*Ref); ok {
		found = (s.Skip == nil || !s.Skip(ref.Shared)) && s.In(ref.Shared.Root)
	}
	found = found || s.Leaf != nil && s.Leaf(node) || slices.ContainsFunc(Expressions(node), s.InExpr) ||
		slices.ContainsFunc(node.Inputs(), func(input *Node) bool { return s.In(*input) })
	if s.known == nil {
		s.known = map[Node]bool{}
	}
	s.known[node] = found
	return found
}

// Or returns a search that also finds the nodes that pass leaf.
func (s *Search) Or(leaf func(Node) bool) *Search {
	return &Search{Test: s.Test, Skip: s.Skip, Leaf: func(node Node) bool { return leaf(node) || s.Leaf != nil && s.Leaf(node) }}
}

// InExpr searches an expression and its subqueries.
func (s *Search) InExpr(e *Expr) bool {
	return e.Any(func(part *Expr) bool {
		return s.Test != nil && s.Test(part) || part.Op == OpSubquery && s.In(part.Subquery.Root)
	})
}

// Reading returns a search for uses of the given parameters.
func Reading(parameters ...ColumnID) *Search {
	return &Search{Test: func(e *Expr) bool { return e.Op == OpOuter && slices.Contains(parameters, e.Column) }}
}
