package dataflow

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// nodeOrder numbers the nodes of every graph and query.
var nodeOrder atomic.Uint64

// builder turns a plan into nodes, for one view, index or query.
type builder struct {
	topology *topology
	owner    plan.ID
	env      *Env
	// maintained says that the state follows changes, which a query's does not. Graph is set if it is to be live.
	maintained bool
	graph      *Graph
	definition Definition
	health     *health
	// restoring is set if the state exists already.
	restoring *restoring
	// given has the rows of the relations that a query brought with it.
	given  map[plan.ID]Rows
	errors *node

	built map[plan.Node]*node
	// growing has what onlyGrows has found.
	growing map[plan.Node]bool
	// added lists the new nodes in order, and borrowed the existing ones that they read.
	added, borrowed []*node
	// shared lists the new arrangements that later views can use.
	shared []sharedArrangement
	// upstreamErrors lists the error nodes of the views that the plan reads.
	upstreamErrors []*node
	// read has the relations that the plan reads, and defined what it makes. That has only rows for an index.
	read    map[plan.ID]*relation
	defined *relation
	// placed has the arrangements that placement names.
	placement placement
	placed    []*arrangement.Arrangement
}

// add completes a node and gives it the next place in the order.
func (b *builder) add(n *node, arrangements int) *node {
	n.order, n.owner, n.private, n.health = nodeOrder.Add(1), b.owner, !b.maintained, b.health
	if n.layout == nil && len(n.reads) == 0 {
		// Readers raise no errors of their own, and a shared one may outlive the view.
		n.errors = b.errors
	}
	for range arrangements {
		id := uint64(0)
		if b.restoring != nil {
			id = takeFirst(&b.restoring.State)
		}
		a := b.newArrangement(id)
		n.state, b.placement.State = append(n.state, a), append(b.placement.State, a.ID())
	}
	if n.joinLoops(); len(n.within) > 0 {
		for _, a := range n.state {
			a.Iterate()
		}
	}
	b.added = append(b.added, n)
	return n
}

// newArrangement takes a new id, unless it is given one.
func (b *builder) newArrangement(id uint64) (a *arrangement.Arrangement) {
	switch disk := &b.topology.budget.disk; {
	case b.graph == nil:
		a = arrangement.NewPrivate(uint64(len(b.placed)), disk)
	case id == 0:
		a = arrangement.New(b.graph.lastArrangement.Add(1), b.graph.options.Workers, disk)
	default:
		a = arrangement.New(id, b.graph.options.Workers, disk)
	}
	b.placed = append(b.placed, a)
	return a
}

func (b *builder) addArrange(input *node, stored []types.Type, l *layout) *node {
	return b.add(&node{kind: "arrange", types: stored, inputs: []*node{input}, layout: l, create: newArrange}, 1)
}

// relation returns a relation that the plan reads, whose errors become the plan's.
func (b *builder) relation(id plan.ID) *relation {
	r := b.topology.relations[id]
	if r == nil {
		panic(fmt.Sprintf("relation %d is not in the graph", id))
	}
	if b.borrowed = append(b.borrowed, r.changes); b.graph != nil {
		if b.read == nil {
			b.read = map[plan.ID]*relation{}
		}
		b.read[id] = r
	}
	for _, errors := range r.errors {
		if !slices.Contains(b.upstreamErrors, errors) {
			b.upstreamErrors = append(b.upstreamErrors, errors)
		}
	}
	return r
}
