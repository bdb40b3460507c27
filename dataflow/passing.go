package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// A join keeps one side's rows only for the other side's changes. Once the inputs under that
// other side have ended, the rows of a stream are looked up in it and let go.

// endingUnder returns the inputs whose end lets a join do without the rows of a side, or nil if there are none such.
func (b *builder) endingUnder(p *plan.Join, side int) (ending []plan.ID) {
	keepsOtherAlone := [2]bool{p.Kind == plan.RightOuter || p.Kind == plan.FullOuter, p.Kind != plan.Inner && p.Kind != plan.RightOuter}
	if !b.maintained || keepsOtherAlone[side] || !b.onlyGrows(p.Inputs()[side]) {
		return nil
	}
	isStream, allEnd := false, true
	plan.Walk(p.Inputs()[side], func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			isStream = isStream || b.topology.relations[scan.Relation].isStream
		}
	})
	plan.Walk(p.Inputs()[1-side], func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Working, *plan.Await:
			allEnd = false
		case *plan.Scan:
			allEnd, ending = allEnd && b.topology.relations[n.Relation].ends, append(ending, n.Relation)
		}
	})
	if !isStream || !allEnd {
		return nil
	}
	return ending
}

// passing is an arrangement for such a side.
type passing struct {
	*arrange
	dismissed bool
	// prober is set from then on, if the join gives pairs, and declined is for the rows that it leaves.
	prober   *prober
	declined *batch.Batch
}

func (b *builder) addPassing(input plan.Node, key []int, ending []plan.ID) *node {
	n := b.add(&node{kind: "arrange", types: input.Types(), inputs: []*node{b.build(input)}, layout: &layout{key: key}, create: func(s *site) operator {
		return &passing{arrange: newArrange(s).(*arrange)}
	}}, 1)
	b.addSweeper(sweep{holder: n, arrangements: []int{0}, ending: ending, visit: dropGroup})
	return n
}

func (p *passing) dismiss(own *sweeper, promises Promises) {
	if !own.findHorizon(promises) || p.dismissed {
		return
	}
	p.dismissed = true
	j := p.readers[0].sites[p.worker].operator.(*join)
	if side := slices.Index(j.reads, p.node); j.spec.givesPairs() {
		p.prober, p.declined = newProber(j.site, j.spec, side, p.layout.key, p.types, j.reads[1-side].types, j.sides[1-side].handle), batch.New(p.types)
		p.prober.keepsUnmatched = j.sides[side].keepsUnmatched
	}
}

func (p *passing) push(port int, b *batch.Batch) error {
	if !p.prober.isReady() {
		return p.arrange.push(port, b)
	}
	rows, err := p.prober.probe(b, nil, nil)
	if err != nil || len(rows) == 0 {
		return err
	}
	p.declined.Gather(b, rows)
	return p.arrange.push(port, p.declined)
}

func (p *passing) flush() error {
	if !p.dismissed {
		return p.arrange.flush()
	}
	changes := p.exchange()
	changes.Group()
	return p.passOn(changes)
}

// ReliesOnEnd reports whether a view lets go of rows once an input has ended.
func (g *Graph) ReliesOnEnd(id plan.ID) bool {
	return slices.ContainsFunc(g.live.sweepers, func(in *instance) bool { return slices.Contains(sweeperAt(in.sites[0]).ending, id) })
}
