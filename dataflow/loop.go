package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// loop is the nodes that a recursion steps again in each round.
type loop struct {
	// working takes each round's rows. It is nil if nothing reads them.
	working *node
	// members are the nodes between working and the recursion, in order.
	members []*node
}

func (b *builder) buildWorking(p *plan.Working) *node {
	n := b.addOperator("working table", p, 0, newForwarder)
	n.within = []*node{n}
	return n
}

func (b *builder) buildRecursion(p *plan.Recursion) *node {
	// The first arrangement has the rows held back at the limit, and the second the derivations.
	arrangements := 1
	if p.Distinct {
		arrangements++
	}
	n := &node{kind: "recursion", types: p.Schema, inputs: []*node{b.build(p.Base), b.build(p.Step)}}
	n.loop, n.create = &loop{working: b.built[p.Working]}, func(s *site) operator { return newRecursion(s, p) }
	for _, member := range b.added {
		if slices.Contains(member.within, n.loop.working) {
			n.loop.members = append(n.loop.members, member)
		}
	}
	return b.add(n, arrangements)
}

// joinLoops puts a new node in the loops that its inputs are in, unless it ends them.
func (n *node) joinLoops() {
	for _, upstream := range slices.Concat(n.inputs, n.reads) {
		for _, working := range upstream.within {
			if !slices.Contains(n.within, working) && (n.loop == nil || n.loop.working != working) {
				n.within = append(n.within, working)
			}
		}
	}
}

// iterate flushes a recursion, and after each round that it gives, the members of
// its loop, until it has no more.
func (r *run) iterate(in *instance) error {
	members := make([]*instance, len(in.loop.members))
	for i, member := range in.loop.members {
		members[i] = r.instances[member]
	}
	driver := in.sites[0].operator.(*recursion)
	for held, rounds := r.loopBytes(in), 0; ; rounds++ {
		rows := 0
		for _, member := range members {
			rows += member.pendingRows()
			member.clearStep()
		}
		if rows >= parallelRows || rounds%parallelRows == parallelRows-1 {
			if err := r.checkLoopGrowth(in, r.loopBytes(in)-held); err != nil {
				return err
			}
		}
		driver.gather()
		if err := r.phase(in, false, flushSite); err != nil || driver.settled {
			return err
		}
		for _, member := range members {
			if err := r.flushIfWoken(member); err != nil {
				return err
			}
		}
	}
}

func (r *run) loopBytes(in *instance) (bytes int64) {
	if r.budget == nil {
		return 0
	}
	for _, member := range in.loop.members {
		bytes += member.memoryBytes()
	}
	return bytes + in.memoryBytes()
}

// checkLoopGrowth keeps a recursion within the budget. Nothing is evicted until it has settled.
func (r *run) checkLoopGrowth(in *instance, grown int64) error {
	const alwaysAllowed = 32 << 20
	if r.budget == nil || grown <= max(r.budget.limit/3, alwaysAllowed) || r.work.lifted {
		return nil
	}
	err := sqlerr.New(sqlerr.OutOfMemory, "a recursion has outgrown memory, needing over %d MiB at once", grown>>20).
		WithHint("Add a condition that stops it sooner, or raise --memory.")
	if r.work.number != 0 && in.health != nil {
		return &viewFault{in.health, err.WithHint("%s REFRESH MATERIALIZED VIEW then computes the view again.", err.Hint)}
	}
	return err
}
