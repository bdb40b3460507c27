package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
)

// carryConstants filters both sides of a join when one is filtered on a column
// that they equate: from a.x = 1 and a.x = b.y it adds b.y = 1. What it adds is
// implied by what is there, so it is free to add nothing.
func carryConstants(q *logical.Query) {
	q.RewriteTrees(func(root logical.Node) logical.Node { return carry(q, root, nil) })
}

// pin says that a column equals a constant or a parameter, or is IN a list.
type pin struct {
	column    logical.ColumnID
	condition *logical.Expr
}

func pinOf(e *logical.Expr) (pin, bool) {
	if e.Op == logical.OpIn && e.Args[0].Bare().Op == logical.OpColumn {
		return pin{e.Args[0].Bare().Column, e}, true
	}
	if subject, value, ok := fixedEquality(e); ok && subject.Op == logical.OpColumn && len(value.Args) == 0 {
		return pin{subject.Column, e}, true
	}
	return pin{}, false
}

func findPin(pins []pin, column logical.ColumnID) int {
	return slices.IndexFunc(pins, func(p pin) bool { return p.column == column })
}

// pinsOf returns the pins that hold for every row of node.
func pinsOf(node logical.Node) (pins []pin) {
	switch n := node.(type) {
	case *logical.Filter:
		pins = pinsOf(n.Input)
		for _, condition := range n.Conditions {
			if p, ok := pinOf(condition); ok {
				pins = append(pins, p)
			}
		}
	case *logical.Project, *logical.Reduce, *logical.TopK:
		// A column that keeps its id keeps its value.
		pins = pinsOf(*n.Inputs()[0])
	case *logical.Join:
		if !n.KeepsRight() {
			pins = pinsOf(n.Left)
		}
		if !n.KeepsLeft() {
			pins = append(pins, pinsOf(n.Right)...)
		}
	}
	return pins
}

// carry returns node, from which rows that break the given pins may be dropped.
func carry(q *logical.Query, node logical.Node, wanted []pin) logical.Node {
	n, ok := node.(*logical.Join)
	if !ok {
		node = logical.RewriteInputs(node, func(input logical.Node) logical.Node { return carry(q, input, nil) })
		if len(wanted) == 0 {
			return node
		}
		var added []*logical.Expr
		held, columns := pinsOf(node), outputSet(node)
		for _, p := range wanted {
			if columns.Has(p.column) && findPin(held, p.column) < 0 {
				held, added = append(held, p), append(added, p.condition)
			}
		}
		return logical.Filtered(node, added)
	}
	var left, right []pin
	for _, p := range wanted {
		if !n.KeepsRight() {
			left = append(left, p)
		}
		if !n.KeepsLeft() {
			right = append(right, p)
		}
	}
	if !n.KeepsLeft() {
		// A pin that is only wanted may not come to hold, and an outer join would
		// then pad the rows that break it.
		known := pinsOf(n.Right)
		if !n.KeepsRight() {
			known = append(known, right...)
		}
		left = append(left, across(q, n, n.Right, known)...)
	}
	n.Left = carry(q, n.Left, left)
	if !n.KeepsRight() {
		right = append(right, across(q, n, n.Left, pinsOf(n.Left))...)
	}
	n.Right = carry(q, n.Right, right)
	return n
}

// across returns what the pins of one side of a join imply for the other.
func across(q *logical.Query, n *logical.Join, side logical.Node, pins []pin) (implied []pin) {
	if len(pins) == 0 {
		return nil
	}
	columns := outputSet(side)
	for _, condition := range n.Conditions {
		from, to, ok := condition.ColumnEquality()
		if columns.Has(to) {
			from, to = to, from
		}
		if i := findPin(pins, from); ok && i >= 0 && columns.Has(from) && !columns.Has(to) {
			if moved := repin(pins[i].condition, q.Read(to)); moved != nil {
				implied = append(implied, pin{to, moved})
			}
		}
	}
	return implied
}

// repin returns a pin's condition on another column of the same key encoding.
func repin(condition, column *logical.Expr) *logical.Expr {
	if condition.Op == logical.OpIn {
		if !logical.ShareKeyEncoding(condition.Args[0].Type.Kind, column.Type.Kind) {
			return nil
		}
		wider := column.Type
		if other := condition.Args[0].Type; other.Kind > wider.Kind {
			wider = other
		}
		return condition.WithArgs([]*logical.Expr{logical.Relabel(column, wider.Plain())})
	}
	_, value, _ := fixedEquality(condition)
	given := logical.TypesOf(column, value)
	equals, err := functions.ResolveOperator("=", given)
	if err != nil {
		return nil
	}
	sides, err := equals.Parameters(given)
	if err != nil || !logical.ShareKeyEncoding(sides[0].Kind, column.Type.Kind) {
		return nil
	}
	return logical.Call(equals, logical.Relabel(column, sides[0]), logical.Relabel(value, sides[1]))
}
