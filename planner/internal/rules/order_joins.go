package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// orderJoins rebuilds each run of inner joins greedily, so that it has no cross
// product that its conditions can avoid. It knows no sizes: it prefers a join
// on a key, which cannot multiply rows, and otherwise keeps the order written.
// A condition that can fail stays where it is, above all the same relations.
func orderJoins(q *logical.Query) { q.RewriteTrees(reorder) }

func reorder(node logical.Node) logical.Node {
	root, ok := node.(*logical.Join)
	if !ok || !commutes(root) {
		return logical.RewriteInputs(node, reorder)
	}
	var g joinGraph
	g.add(root)
	// First the groups that equalities hold together, and then those with each other.
	var groups []operand
	for len(g.operands) > 0 {
		groups = append(groups, g.grow(byEquality))
	}
	g.operands = groups
	top := g.grow(unconnected).node.(*logical.Join)
	// What could not move is still to be placed, among the top join's own in order.
	own := map[*logical.Expr]bool{}
	for _, e := range top.Conditions {
		own[e] = true
	}
	top.Conditions = slices.DeleteFunc(g.written, func(e *logical.Expr) bool { return e.Harmless() && !own[e] })
	return top
}

func commutes(n *logical.Join) bool { return n.Kind == plan.Inner && len(n.Keys) == 0 }

// joinGraph is the inputs and conditions of a run of inner joins.
type joinGraph struct {
	operands []operand
	// written has every condition in order, and pending the movable ones not yet placed.
	written []*logical.Expr
	pending []edge
}

type operand struct {
	node    logical.Node
	columns logical.ColumnSet
	facts   logical.Facts
}

type edge struct {
	condition *logical.Expr
	columns   logical.ColumnSet
	// sides has the columns of each side of an equality, and is else empty.
	sides [2]logical.ColumnSet
	plain bool
}

func (g *joinGraph) add(n *logical.Join) {
	for _, input := range []logical.Node{n.Left, n.Right} {
		join, ok := input.(*logical.Join)
		if ok && commutes(join) && allHarmless(join.Conditions) {
			g.add(join)
			continue
		}
		input = reorder(input)
		g.operands = append(g.operands, operand{node: input, columns: outputSet(input), facts: logical.Derive(input)})
	}
	for _, condition := range n.Conditions {
		if g.written = append(g.written, condition); !condition.Harmless() {
			continue
		}
		e := edge{condition: condition, columns: logical.ColumnsOf(condition)}
		if left, right, _, ok := keyEquality(condition); ok {
			e.sides = [2]logical.ColumnSet{logical.ColumnsOf(left), logical.ColumnsOf(right)}
			_, _, e.plain = condition.ColumnEquality()
		}
		g.pending = append(g.pending, e)
	}
}

// affinity says how well two operands join.
type affinity int

const (
	unconnected affinity = iota
	byCondition
	byEquality
	byKey
)

// grow takes the first operand, and joins to it the best of the others for as
// long as one has the least affinity given.
func (g *joinGraph) grow(least affinity) operand {
	current := g.operands[0]
	for g.operands = g.operands[1:]; ; {
		best, highest := -1, least-1
		for i, candidate := range g.operands {
			if a := g.affinity(current, candidate); a > highest {
				best, highest = i, a
			}
		}
		if best < 0 {
			return current
		}
		current = g.join(current, g.operands[best])
		g.operands = slices.Delete(g.operands, best, best+1)
	}
}

func (g *joinGraph) affinity(current, candidate operand) affinity {
	result, both := unconnected, current.columns.Union(candidate.columns)
	var equated logical.ColumnSet
	for _, e := range g.pending {
		if !e.columns.Intersects(candidate.columns) || !e.columns.Intersects(current.columns) || !e.columns.SubsetOf(both) {
			continue
		}
		result = max(result, byCondition)
		for i, side := range e.sides {
			if !side.Empty() && side.SubsetOf(candidate.columns) && e.sides[1-i].SubsetOf(current.columns) {
				if result = byEquality; e.plain {
					equated = equated.Union(side)
				}
			}
		}
	}
	if result == byEquality && candidate.facts.Unique(equated) {
		return byKey
	}
	return result
}

func (g *joinGraph) join(left, right operand) operand {
	join, columns := &logical.Join{Left: left.node, Right: right.node}, left.columns.Union(right.columns)
	g.pending = slices.DeleteFunc(g.pending, func(e edge) bool {
		ready := e.columns.SubsetOf(columns)
		if ready {
			join.Conditions = append(join.Conditions, e.condition)
		}
		return ready
	})
	return operand{node: join, columns: columns}
}
