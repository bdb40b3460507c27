package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// arranged returns an arrange node with the rows of input by key, and where it
// stores each of input's columns.
func (b *builder) arranged(input plan.Node, key []int) (*node, []int) {
	l := &layout{key: key}
	p, isScan := input.(*plan.Scan)
	if !isScan || b.given[p.Relation] != nil {
		return b.addArrange(b.build(input), input.Types(), l), sequence(0, len(input.Types()))
	}
	b.relation(p.Relation)
	l.columns = p.Columns
	for _, column := range key {
		l.keyColumns = append(l.keyColumns, p.Columns[column])
	}
	n := b.findShared(p.Relation, l)
	if n == nil {
		n = b.addShared(p, l, 0)
	}
	if !slices.Contains(b.added, n) {
		b.borrowed, b.placed = append(b.borrowed, n), append(b.placed, n.state[0])
	}
	b.placement.Shares = append(b.placement.Shares, storedShare{n.state[0].ID(), n.layout.columns, n.layout.keyColumns})
	columns, covers := sharedArrangement{p.Relation, n}.covers(p.Relation, l)
	if !covers {
		panic(errMisplaced)
	}
	return n, columns
}

// findShared returns an arrangement that can stand in for one with the wanted layout, or nil.
func (b *builder) findShared(relation plan.ID, wanted *layout) *node {
	if b.restoring != nil {
		return b.restoreShared(relation, takeFirst(&b.restoring.Shares))
	}
	for _, candidate := range slices.Concat(b.topology.shared[relation], b.shared) {
		if _, covers := candidate.covers(relation, wanted); covers {
			return candidate.node
		}
	}
	return nil
}

// restoreShared builds an arrangement for its first reader, if what it was built for is gone.
func (b *builder) restoreShared(relation plan.ID, stored storedShare) *node {
	if n := b.restoring.built[stored.ID]; n != nil {
		return n
	}
	scan, l := &plan.Scan{Relation: relation, Columns: stored.Columns}, &layout{columns: stored.Columns, keyColumns: stored.KeyColumns}
	for _, column := range stored.Columns {
		scan.Schema = append(scan.Schema, b.relation(relation).changes.types[column])
	}
	for _, column := range stored.KeyColumns {
		l.key = append(l.key, slices.Index(stored.Columns, column))
	}
	return b.addShared(scan, l, stored.ID)
}

// addShared gives an arrangement a scan of its own, and neither the view's health, since it may outlive the view.
func (b *builder) addShared(p *plan.Scan, l *layout, id uint64) *node {
	scan := b.buildScan(p)
	n := b.add(&node{kind: "arrange", types: p.Schema, inputs: []*node{scan}, layout: l, create: newArrange}, 0)
	scan.health, n.health, n.state = nil, nil, []*arrangement.Arrangement{b.newArrangement(id)}
	b.share(p.Relation, n)
	return n
}

// share offers an arrangement of a relation to later joins.
func (b *builder) share(relation plan.ID, n *node) {
	if b.shared = append(b.shared, sharedArrangement{relation: relation, node: n}); b.restoring != nil {
		b.restoring.built[n.state[0].ID()] = n
	}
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
