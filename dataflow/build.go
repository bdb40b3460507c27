package dataflow

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/internal/order"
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

func (b *builder) build(p plan.Node) *node {
	if b.built[p] == nil {
		if b.built == nil {
			b.built = map[plan.Node]*node{}
		}
		n := b.buildNew(p)
		b.built[p] = n
	}
	return b.built[p]
}

func (b *builder) buildNew(p plan.Node) *node {
	env := b.env
	switch p := p.(type) {
	case *plan.Values:
		return b.addOperator("values", p, 0, func(s *site) operator { return &values{site: s, rows: p.Rows, env: env} })
	case *plan.Scan:
		return b.buildScan(p)
	case *plan.Lookup:
		index := b.relation(p.Relation).rows
		if p.Index != p.Relation {
			index = b.topology.indexes[p.Index]
		}
		b.borrowed = append(b.borrowed, index)
		return b.add(&node{kind: "lookup", types: p.Schema, reads: []*node{index}, create: func(s *site) operator {
			return &lookup{rows: newRowReader(newPicker(s, p.Columns)), keys: p.Keys, spreads: p.Spreads, env: env}
		}}, 0)
	case *plan.Map:
		return b.addOperator("map", p, 0, func(s *site) operator {
			m := &mapper{site: s, projection: eval.NewProjection(p.Filters, p.Outputs, p.Schema, env), env: env}
			if p.Volatile {
				return &volatileMapper{mapper: m, rowByRow: p.RowByRow}
			}
			return m
		})
	case *plan.Union:
		return b.addOperator("union", p, 0, newForwarder)
	case *plan.Repeat:
		return b.addOperator("repeat", p, 0, func(s *site) operator {
			return &repeater{site: s, countColumn: p.CountColumn, out: batch.New(s.types)}
		})
	case *plan.Join:
		return b.buildJoin(p)
	case *countMatches:
		return b.addOperator("count matches", p, 1, func(s *site) operator {
			return &matchCounter{site: s, keepMatched: p.keepMatched, handle: s.open(s.node, 0), out: batch.New(s.types)}
		})
	case *plan.Reduce:
		spec := newReduceSpec(p)
		spec.onlyGrows = b.onlyGrows(p.Input)
		return b.addOperator("reduce", p, 1+min(len(spec.ranked), 1), func(s *site) operator { return newReduce(s, spec) })
	case *plan.TopK:
		return b.addOperator("top-k", p, 1, func(s *site) operator {
			return &topK{orderedGroups: newOrderedGroups(s, p.Keys, order.New(p.Order, nil, len(p.Schema))), spec: p}
		})
	case *plan.OrderedReduce:
		return b.addOperator("ordered reduce", p, 1, func(s *site) operator { return newOrderedReduce(s, p, env) })
	case *plan.Window:
		return b.buildWindow(p)
	case *plan.Sessions:
		return b.addOperator("sessions", p, 2, func(s *site) operator { return newSessions(s, p) })
	case *plan.Threshold:
		return b.addOperator("threshold", p, 2, func(s *site) operator { return &threshold{twoSided: newTwoSided(s, p.Keys), spec: p} })
	case *pairsInRange:
		return b.addOperator("range join", p, 2, func(s *site) operator { return newRangeJoin(s, p, env) })
	case *plan.AsOfJoin:
		return b.addOperator("as-of join", p, 2, func(s *site) operator {
			return &asOfJoin{twoSided: newTwoSided(s, p.Keys), spec: p, order: order.New(p.Order[:1], p.Order[1:], len(p.Right.Types()))}
		})
	case *plan.Generate:
		return b.addOperator("generate", p, 0, func(s *site) operator { return newGenerator(s, p, env) })
	case *plan.Working:
		return b.buildWorking(p)
	case *plan.Recursion:
		return b.buildRecursion(p)
	}
	panic(fmt.Sprintf("no operator for %T", p))
}

func (b *builder) addOperator(kind string, p plan.Node, arrangements int, create func(*site) operator) *node {
	n := &node{kind: kind, types: p.Types(), create: create}
	for _, input := range p.Inputs() {
		n.inputs = append(n.inputs, b.build(input))
	}
	return b.add(n, arrangements)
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

// onlyGrows reports whether a plan is known never to retract a row.
func (b *builder) onlyGrows(p plan.Node) bool {
	switch p := p.(type) {
	case *plan.Scan:
		r := b.topology.relations[p.Relation]
		return r != nil && r.onlyGrows
	case *plan.Map, *plan.Union, *plan.Generate:
		return !slices.ContainsFunc(p.Inputs(), func(input plan.Node) bool { return !b.onlyGrows(input) })
	}
	return false
}

func (b *builder) buildScan(p *plan.Scan) *node {
	if rows := b.given[p.Relation]; rows != nil {
		return b.addOperator("scan", p, 0, func(s *site) operator { return &given{to: newPicker(s, p.Columns), rows: rows} })
	}
	r := b.relation(p.Relation)
	b.borrowed = append(b.borrowed, r.rows)
	return b.add(&node{kind: "scan", types: p.Schema, scanned: p.Columns, inputs: []*node{r.changes}, reads: []*node{r.rows}, create: func(s *site) operator {
		return newScan(s, p.Columns)
	}}, 0)
}

var joinNames = [...]string{
	plan.Inner: "inner join", plan.LeftOuter: "left join", plan.RightOuter: "right join",
	plan.FullOuter: "full join", plan.Semi: "semi join", plan.Anti: "anti join",
}

func (b *builder) buildJoin(p *plan.Join) *node {
	if len(p.Filters) > 0 {
		return b.build(expandFilters(p))
	}
	spec := &joinSpec{kind: p.Kind}
	var keys [2][]int
	for _, key := range p.Keys {
		keys[leftSide], keys[rightSide] = append(keys[leftSide], key.Left), append(keys[rightSide], key.Right)
		spec.keyKinds, spec.nullsMatch = append(spec.keyKinds, p.Left.Types()[key.Left].Kind), append(spec.nullsMatch, key.NullsMatch)
	}
	var reads []*node
	var stored []joinOutput
	for side, input := range p.Inputs() {
		arranged, columns := b.arranged(input, keys[side])
		reads = append(reads, arranged)
		for _, column := range columns {
			stored = append(stored, joinOutput{side: side, column: column})
		}
	}
	for _, column := range p.Outputs {
		spec.outputs = append(spec.outputs, stored[column])
	}
	return b.add(&node{kind: joinNames[p.Kind], types: p.Schema, reads: reads, create: func(s *site) operator { return newJoin(s, spec) }}, 0)
}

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
