package rules

import (
	"math"
	"math/bits"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/estimate"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// maxWeighed bounds the inputs of a run, whose orders are found in up to 3ⁿ steps.
const maxWeighed = 10

// weighJoins gives each run of inner joins the order that arranges the fewest rows, of those
// that join only by equalities. A condition that can fail stays above all the same relations.
func weighJoins(q *logical.Query) {
	e := estimate.New(q)
	if e == nil {
		return
	}
	var visit func(logical.Node) logical.Node
	visit = func(node logical.Node) logical.Node {
		root, ok := node.(*logical.Join)
		if !ok || !commutes(root) {
			return logical.RewriteInputs(node, visit)
		}
		run := &joinRun{q: q, estimator: e}
		if run.add(root, visit); len(run.inputs) < 3 || len(run.inputs) > maxWeighed {
			return root
		}
		run.link()
		if best := run.cheapest(); best != nil {
			best.Conditions = append(best.Conditions, run.last...)
			return best
		}
		return root
	}
	q.RewriteTrees(visit)
}

// joinOrder is the cheapest known way to join a set of inputs.
type joinOrder struct {
	node       logical.Node
	rows, cost float64
}

// cheapest returns nil if equalities do not connect the inputs, or the size of one is unknown.
func (r *joinRun) cheapest() *logical.Join {
	best := make([]*joinOrder, 1<<len(r.inputs))
	for i, input := range r.inputs {
		if best[1<<i] = (&joinOrder{node: input, rows: r.estimator.Rows(input)}); math.IsNaN(best[1<<i].rows) {
			return nil
		}
	}
	for set := inputSet(1); int(set) < len(best); set++ {
		first := inputSet(1) << bits.TrailingZeros(uint(set))
		for left := (set - 1) & set; left > 0; left = (left - 1) & set {
			right := set &^ left
			if left&first == 0 || best[left] == nil || best[right] == nil {
				continue
			}
			if joined := r.join(left, right, best[left], best[right]); joined != nil && (best[set] == nil || joined.cost < best[set].cost) {
				best[set] = joined
			}
		}
	}
	if all := best[len(best)-1]; all != nil {
		return all.node.(*logical.Join)
	}
	return nil
}

// join returns nil if no equality connects the two sets.
func (r *joinRun) join(leftSet, rightSet inputSet, left, right *joinOrder) *joinOrder {
	n, sides := &logical.Join{Left: left.node, Right: right.node}, [2]estimate.Side{{Rows: left.rows}, {Rows: right.rows}}
	var others []*logical.Expr
	var classes []int
	for _, l := range r.links {
		if l.inputs&^(leftSet|rightSet) != 0 || l.inputs&leftSet == 0 || l.inputs&rightSet == 0 || slices.Contains(classes, l.class) {
			continue
		}
		if n.Conditions = append(n.Conditions, l.condition); l.class != noClass {
			classes = append(classes, l.class)
		}
		if onLeft, onRight, ok := l.keyOf(leftSet, rightSet); ok {
			sides[0].Columns, sides[1].Columns = append(sides[0].Columns, onLeft...), append(sides[1].Columns, onRight...)
		} else {
			others = append(others, l.condition)
		}
	}
	if len(others) == len(n.Conditions) {
		return nil
	}
	pairs := r.estimator.Pairs(sides[0], sides[1])
	cost := left.cost + right.cost + r.sideCost(left.node, sides[0], pairs) + r.sideCost(right.node, sides[1], pairs) + pairCost*pairs
	return &joinOrder{node: n, rows: max(pairs*r.estimator.Selectivity(others), 1), cost: cost}
}

// sideCost is that of having an input arranged, or of doing without as probeTables does.
func (r *joinRun) sideCost(node logical.Node, side estimate.Side, pairs float64) float64 {
	t := asTableInput(r.q, node)
	if t == nil {
		return side.Rows
	}
	scanned := r.estimator.Rows(t.scan)
	if t.keptKey(r.q, side.Columns) == nil {
		return arrangingCost(scanned, side.Rows)
	}
	return min(arrangingCost(scanned, side.Rows), unfilteredCost(scanned, side.Rows, pairs))
}
