package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// onlyGrows reports whether a plan is known never to retract a row.
func (b *builder) onlyGrows(p plan.Node) bool {
	grows, known := b.growing[p]
	if known {
		return grows
	}
	if scan, isScan := p.(*plan.Scan); isScan {
		r := b.topology.relations[scan.Relation]
		return r != nil && r.onlyGrows
	}
	grows = keepsGrowing(p) && !slices.ContainsFunc(p.Inputs(), func(input plan.Node) bool { return !b.onlyGrows(input) })
	if b.growing == nil {
		b.growing = map[plan.Node]bool{}
	}
	b.growing[p] = grows
	return grows
}

// keepsGrowing reports whether an operator retracts nothing while its inputs do not.
func keepsGrowing(p plan.Node) bool {
	switch p := p.(type) {
	case *plan.Values, *plan.Map, *plan.Union, *plan.Generate:
		return true
	case *plan.Join:
		return p.Kind == plan.Inner || p.Kind == plan.Semi
	case *plan.Reduce:
		// A key that is not exact is shown as the least of its forms, which can change.
		return len(p.Aggregates) == 0 && len(newReduceSpec(p).ranked) == 0
	}
	return false
}

// seesOnlyInserts reports whether the operator, whose input is or is not known to only grow, may forget the rows that lose.
func (s *site) seesOnlyInserts(inputOnlyGrows bool) bool {
	return (s.run.insertOnly || inputOnlyGrows) && len(s.within) == 0
}
