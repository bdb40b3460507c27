package unnest

import (
	"maps"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// numberRounds makes the step of each recursion in a plan work on all of its
// rounds at once. That is the rewrite of a subquery, with the rounds as its domain.
// Outer recursions come first, which leaves the round of each as its last column.
func (u *unnester) numberRounds(node logical.Node, seen map[*logical.Shared]bool) {
	switch n := node.(type) {
	case *logical.Ref:
		if !seen[n.Shared] {
			seen[n.Shared] = true
			u.numberRounds(n.Shared.Root, seen)
		}
	case *logical.Recursion:
		all := &logical.Working{Loop: n.Loop, Columns: u.fresh(n.Output())}
		d := &domain{
			unnester: u, values: &logical.Shared{Root: &logical.Reduce{Input: all, Keys: all.Columns[len(n.Columns):]}},
			dependent: &logical.Search{Leaf: n.Loop.IsWorking}, ungated: true,
			loops: map[*logical.Loop]*logical.Loop{n.Loop: n.Loop}, shared: map[*logical.Shared]sharedCopy{},
		}
		n.Step = d.pushPart(n.Step)
	}
	for _, input := range node.Inputs() {
		u.numberRounds(*input, seen)
	}
}

// pushRecursion starts a recursion from each row of the domain, which its rows then carry.
func (d *domain) pushRecursion(n *logical.Recursion) (logical.Node, []logical.ColumnID) {
	loop, step := *n.Loop, *d
	step.dependent = d.dependent.Or(n.Loop.IsWorking)
	step.loops = map[*logical.Loop]*logical.Loop{n.Loop: &loop}
	maps.Copy(step.loops, d.loops)
	columns := d.fresh(d.values.Root.Output())
	return &logical.Recursion{
		Base: d.pushPart(n.Base), Step: step.pushPart(n.Step), Columns: slices.Concat(n.Columns, columns), Round: n.Round, Loop: &loop,
	}, columns
}

func (d *domain) pushWorking(n *logical.Working) (logical.Node, []logical.ColumnID) {
	columns := d.fresh(d.values.Root.Output())
	return &logical.Working{Loop: d.loops[n.Loop], Columns: slices.Concat(n.Columns, columns)}, columns
}
