package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// arranged returns an arrange node with the rows of input by key, and where it
// stores each of input's columns.
func (b *builder) arranged(input plan.Node, key []int) (*node, []int) {
	l, inPlace := &layout{key: key}, sequence(0, len(input.Types()))
	p, isScan := input.(*plan.Scan)
	if !isScan || b.given[p.Relation] != nil {
		return b.addArrange(b.build(input), input.Types(), l), inPlace
	}
	b.relation(p.Relation)
	l.columns = p.Columns
	for _, column := range key {
		l.keyColumns = append(l.keyColumns, p.Columns[column])
	}
	for _, candidate := range slices.Concat(b.topology.shared[p.Relation], b.shared) {
		if columns, covers := candidate.covers(p.Relation, l); covers {
			if !slices.Contains(b.added, candidate.node) {
				b.borrowed = append(b.borrowed, candidate.node)
			}
			return candidate.node, columns
		}
	}
	// The arrangement gets a scan of its own, since it may outlive this view.
	n := b.addArrange(b.buildScan(p), p.Schema, l)
	b.shared = append(b.shared, sharedArrangement{relation: p.Relation, node: n})
	return n, inPlace
}

// sharedArrangement is an arrangement of some columns of a relation.
type sharedArrangement struct {
	relation plan.ID
	node     *node
}

// covers reports whether the arrangement can stand in for one with the wanted
// layout, and where it stores each wanted column.
func (s sharedArrangement) covers(relation plan.ID, wanted *layout) ([]int, bool) {
	if s.relation != relation || !slices.Equal(s.node.layout.keyColumns, wanted.keyColumns) {
		return nil, false
	}
	stored := make([]int, len(wanted.columns))
	for i, column := range wanted.columns {
		if stored[i] = slices.Index(s.node.layout.columns, column); stored[i] < 0 {
			return nil, false
		}
	}
	return stored, true
}
