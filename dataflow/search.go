package dataflow

import (
	"cmp"
	"container/heap"
	"math"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/bm25"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// DefaultSearchBreadth is the SearchBreadth of an Env that has none.
const DefaultSearchBreadth = 100

// search gives the rows that an index ranks first, until enough of them have passed its filters. If the
// index leads to too few, it gives all the others. So it costs at worst about a scan, and never falls short.
type search struct {
	spec *plan.Search
	env  *Env
	// passed counts the rows that have come out of the filters, which are pushed through at once.
	passed int64

	*site
	index *node
	rows  rowReader
	// given has the keys of the rows that have been given, and entries those that are about to be.
	given   map[string]bool
	entries []arrangement.Entry
	hash    types.Vector
}

func (b *builder) buildSearch(p *plan.Search) *node {
	s := &search{spec: p, env: b.env, index: b.borrowIndex(p.Relation, p.Index), given: map[string]bool{}, hash: types.Vector{Type: types.Of(types.Int8)}}
	found := b.add(&node{kind: "search", types: p.Schema, reads: []*node{s.index.search.rows, s.index}, create: func(at *site) operator {
		s.site, s.rows = at, newRowReader(newPicker(at, p.Columns))
		return s
	}}, 0)
	if len(p.Filters) > 0 {
		filter := project(p, p.Filters, sequence(0, len(p.Schema)))
		found = b.add(&node{kind: "map", types: p.Schema, inputs: []*node{found}, create: func(at *site) operator { return newMapper(at, filter, s.env) }}, 0)
	}
	return b.add(&node{kind: "count", types: p.Schema, inputs: []*node{found}, create: func(at *site) operator {
		return output(func(rows *batch.Batch) error {
			for _, copies := range rows.Diffs {
				s.passed += copies
			}
			return at.emit(rows)
		})
	}}, 0)
}

func (b *builder) borrowIndex(relation, index plan.ID) *node {
	b.relation(relation)
	b.borrowed = append(b.borrowed, b.topology.indexes[index])
	return b.topology.indexes[index]
}

// buildScoring has the expressions that are built from here on score by one more index.
func (b *builder) buildScoring(p *plan.Scoring) *node {
	index, others := b.borrowIndex(p.Relation, p.Index), b.env.Score
	var postings *bm25.Reader
	b.env = new(*b.env)
	b.env.Score = func(id uint32, text, query []byte) (float64, error) {
		if plan.ID(id) != p.Index {
			return others(id, text, query)
		}
		if err := postings.Ask(query); err != nil {
			return 0, err
		}
		return postings.Score(text), nil
	}
	return b.add(&node{kind: "scoring", types: p.Schema, inputs: []*node{b.build(p.Input)}, reads: []*node{index}, create: func(s *site) operator {
		postings = s.openPostings(index)
		return forwarder{s}
	}}, 0)
}

func (s *search) flush() error {
	wanted, err := s.wanted()
	if err != nil {
		return err
	}
	query, err := Evaluate(s.spec.Query, s.env)
	switch {
	case err != nil || query.Null:
		// The error is for the rows to meet, if there are any.
		return s.giveTheRest()
	case s.index.search.Language != "":
		return s.giveBestMatches([]byte(query.Bytes), wanted)
	}
	return s.giveNearest([]byte(query.Bytes), wanted)
}

// wanted returns how many rows have to pass.
func (s *search) wanted() (int64, error) {
	const all = math.MaxInt64 / 16
	counts := [2]int64{0, all}
	for i, e := range [2]plan.Expr{s.spec.Offset, s.spec.Limit} {
		if e == nil {
			continue
		}
		count, err := Evaluate(e, s.env)
		if err != nil {
			return 0, err
		}
		if !count.Null {
			counts[i] = min(max(count.Word, 0), all)
		}
	}
	return counts[0] + counts[1], nil
}

func (s *search) giveNearest(vector []byte, wanted int64) error {
	// A search looks at some ten vectors for each that it keeps, and at those out of order.
	const scanRatio, elementBytes = 16, 4
	graph := s.openGraph(s.index)
	size := graph.Len()
	breadth := max(int64(cmp.Or(s.env.SearchBreadth, DefaultSearchBreadth)), 2*wanted)
	for ; breadth < size/scanRatio && len(vector) == elementBytes*int(s.index.search.key.Precision); breadth *= 4 {
		found := graph.Nearest(vector, int(breadth))
		if int64(len(found)) < breadth {
			break
		}
		// The far half of what a search finds has too many gaps.
		for i, id := range found[:breadth/2] {
			if s.want(uint64(id)); int64(len(s.entries)) < wanted-s.passed && i+1 < len(found)/2 {
				continue
			}
			if err := s.give(); err != nil || s.passed >= wanted {
				return err
			}
		}
	}
	if err := graph.TakeErr(); err != nil {
		return err
	}
	return s.giveTheRest()
}

func (s *search) giveBestMatches(query []byte, wanted int64) error {
	postings := s.openPostings(s.index)
	if err := postings.Ask(query); err != nil {
		return err
	}
	matches, err := postings.Matches(s.run.ctx.Err)
	if err != nil {
		return err
	}
	best := (*matchHeap)(&matches)
	heap.Init(best)
	// Rows that tie with the last are given too, since the rest of an order may choose among them.
	for last := math.Inf(1); len(matches) > 0 && (s.passed < wanted || matches[0].Score >= last); {
		last = matches[0].Score
		s.want(uint64(matches[0].ID))
		heap.Pop(best)
		if pending := int64(len(s.entries)); pending >= min(max(wanted-s.passed, int64(len(s.given)/4)), arrangement.FetchSize) {
			if err := s.give(); err != nil {
				return err
			}
		}
	}
	if err := s.give(); err != nil || s.passed >= wanted || s.spec.OnlyMatches {
		return err
	}
	return s.giveTheRest()
}

// want has the rows with a hash given next, unless they have been.
func (s *search) want(hash uint64) {
	s.hash.Reset()
	s.hash.AppendWord(int64(hash))
	if key := types.AppendKey(nil, &s.hash, 0); !s.given[string(key)] {
		s.given[string(key)], s.entries = true, append(s.entries, arrangement.Entry{Key: arrangement.KeyOf(key)})
	}
}

func (s *search) give() error {
	entries := s.entries
	s.entries = s.entries[:0]
	if err := readEntries(s.rows, entries); err != nil {
		return err
	}
	return s.rows.finish()
}

func (s *search) giveTheRest() error {
	err := s.rows.source().Scan(0, arrangement.Shards, func(key, group []byte) error {
		if s.given[string(key)] {
			return nil
		}
		return s.rows.add(arrangement.KeyOf(key), group)
	})
	if err != nil {
		return err
	}
	return s.rows.finish()
}

// matchHeap has the highest score first. Pop gives nothing.
type matchHeap []bm25.Match

func (h matchHeap) Len() int           { return len(h) }
func (h matchHeap) Less(i, j int) bool { return h[i].Score > h[j].Score }
func (h matchHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *matchHeap) Push(match any)    { *h = append(*h, match.(bm25.Match)) }

func (h *matchHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
