package dataflow

import (
	"fmt"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
)

func (b *builder) build(p plan.Node) *node {
	if b.built[p] == nil {
		if b.built == nil {
			b.built = map[plan.Node]*node{}
		}
		n := b.buildNew(p)
		b.addSweepers(p, n)
		b.built[p], n.origin = n, p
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
		return b.buildMap(p)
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
		onlyGrows := b.onlyGrows(p.Input)
		return b.addOperator("top-k", p, 1, func(s *site) operator { return newTopK(s, p, onlyGrows) })
	case *plan.OrderedReduce:
		return b.addOperator("ordered reduce", p, 1, func(s *site) operator { return newOrderedReduce(s, p, env) })
	case *plan.Window:
		return b.buildWindow(p)
	case *plan.Sessions:
		return b.addOperator("sessions", p, 2, func(s *site) operator { return newSessions(s, p) })
	case *plan.Outlet:
		return b.build(p.Input)
	case *plan.Threshold:
		if p.Rises {
			return b.addOperator("threshold", p, 2, func(s *site) operator { return newExpiry(s, p) })
		}
		return b.addOperator("threshold", p, 2, func(s *site) operator { return &threshold{twoSided: newTwoSided(s, p.Keys), spec: p} })
	case *pairsInRange:
		onlyGrows := [2]bool{b.onlyGrows(p.left), b.onlyGrows(p.right)}
		return b.addOperator("range join", p, 2, func(s *site) operator { return newRangeJoin(s, p, onlyGrows, env) })
	case *plan.AsOfJoin:
		return b.addOperator("as-of join", p, 2, func(s *site) operator {
			return &asOfJoin{twoSided: newTwoSided(s, p.Keys), spec: p, order: order.New(p.Order[:1], p.Order[1:], len(p.Right.Types()))}
		})
	case *plan.NearestJoin:
		return b.addOperator("nearest join", p, 3, func(s *site) operator { return newNearestJoin(s, p, env) })
	case *plan.Search:
		return b.buildSearch(p)
	case *plan.Scoring:
		return b.buildScoring(p)
	case *plan.Await:
		return b.buildAwait(p)
	case *plan.Generate:
		// The order of a query's rows shows.
		mergesTwins := b.maintained
		return b.addOperator("generate", p, 0, func(s *site) operator { return newGenerator(s, p, mergesTwins, env) })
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

func (b *builder) buildMap(p *plan.Map) *node {
	env := b.env
	n := &node{kind: "map", types: p.Schema, create: func(s *site) operator {
		m := newMapper(s, p, env)
		if p.Volatile {
			return &volatileMapper{mapper: m, rowByRow: p.RowByRow}
		}
		return m
	}}
	if scan, isScan := p.Input.(*plan.Scan); isScan && b.maintained && scan.Relation != plan.ClockID {
		if selects := selectionOf(p, scan); selects != nil {
			n.inputs = []*node{b.buildScan(scan)}
			n.inputs[0].selects = selects
			return b.add(n, 0)
		}
	}
	n.inputs = []*node{b.build(p.Input)}
	return b.add(n, 0)
}

func (b *builder) buildScan(p *plan.Scan) *node {
	if rows := b.given[p.Relation]; rows != nil {
		return b.addOperator("scan", p, 0, func(s *site) operator { return &given{to: newPicker(s, p.Columns), rows: rows} })
	}
	r := b.relation(p.Relation)
	b.borrowed = append(b.borrowed, r.rows)
	return b.add(&node{kind: scanKind, origin: p, types: p.Schema, scanned: p.Columns, inputs: []*node{r.changes}, reads: []*node{r.rows}, create: func(s *site) operator {
		return newScan(s, p.Columns)
	}}, 0)
}

var joinNames = [...]string{
	plan.Inner: "inner join", plan.LeftOuter: "left join", plan.RightOuter: "right join",
	plan.FullOuter: "full join", plan.Semi: "semi join", plan.Anti: "anti join",
}

func horizonsOf(p *plan.Join) [2]plan.Horizon { return [2]plan.Horizon{p.ForgetLeft, p.ForgetRight} }

func (b *builder) buildJoin(p *plan.Join) *node {
	if len(p.Filters) > 0 {
		return b.build(expandFilters(p))
	}
	spec := &joinSpec{kind: p.Kind}
	keys := spec.setKeys(p.Keys, p.Left.Types())
	var reads []*node
	var stored []joinOutput
	for side, key := range keys {
		arranged, columns := b.arrangedForgetting(p, side, key)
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
