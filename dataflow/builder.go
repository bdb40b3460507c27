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
	// maintained says how to keep state that follows changes, and is nil for a query.
	maintained *Options
	// given has the rows of the relations that a query brought with it.
	given  map[plan.ID]Rows
	errors *node

	built map[plan.Node]*node
	// added lists the new nodes in order, and borrowed the existing ones that they read.
	added, borrowed []*node
	// shared lists the new arrangements that later views can use.
	shared []sharedArrangement
	// upstreamErrors lists the error nodes of the views that the plan reads.
	upstreamErrors []*node
	arrangements   uint64
}

// add completes a node and gives it the next place in the order.
func (b *builder) add(n *node, arrangements int) *node {
	n.order, n.owner, n.private = nodeOrder.Add(1), b.owner, b.maintained == nil
	if n.layout == nil && len(n.reads) == 0 {
		// Readers raise no errors of their own, and a shared one may outlive the view.
		n.errors = b.errors
	}
	for range arrangements {
		b.arrangements++
		if n.private {
			n.state = append(n.state, arrangement.New(b.arrangements, 1, nil))
		} else {
			n.state = append(n.state, arrangement.New(uint64(b.owner)<<32|b.arrangements, b.maintained.Workers, b.maintained.Store))
		}
	}
	if n.joinLoops(); len(n.within) > 0 {
		for _, a := range n.state {
			a.Iterate()
		}
	}
	b.added = append(b.added, n)
	return n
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
	b.borrowed = append(b.borrowed, r.changes)
	for _, errors := range r.errors {
		if !slices.Contains(b.upstreamErrors, errors) {
			b.upstreamErrors = append(b.upstreamErrors, errors)
		}
	}
	return r
}
