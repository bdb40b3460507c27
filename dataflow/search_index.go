package dataflow

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/bm25"
	"github.com/freshet-db/freshet/dataflow/internal/hnsw"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/functions/terms"
	"github.com/freshet-db/freshet/sql/types"
)

// A search index is two things: the relation's rows, arranged by a hash of their key, and
// downstream of those a structure that ranks the hashes. Rows with one key share a place in it.

// searchIndex is what a query needs of the node that ranks.
type searchIndex struct {
	*plan.SearchMethod
	key  types.Type
	rows *node
}

var hashOfKey = &functions.Function{Name: "hash", Result: types.Int8, Infallible: true, Kernel: func(c *functions.Call) {
	for _, row := range c.Rows {
		c.Out.Words[row] = int64(xxh3.Hash(c.Args[0].Bytes(int(row))))
	}
}}

func (b *builder) defineSearchIndex(def Definition, all *plan.Map) {
	key, columns, env := def.Exprs[0], all.Input.Types(), b.env
	hash := &plan.Call{Function: hashOfKey, Args: []plan.Expr{key}, Type: types.Of(types.Int8)}
	all.Schema, all.Outputs = append(all.Schema, hash.Type), append(all.Outputs, hash)
	index := &searchIndex{def.Search, key.ResultType(), b.addArrange(b.build(all), columns, &layout{key: []int{len(columns)}})}
	keyed := &plan.Map{Schema: plan.Schema{index.key}, Outputs: []plan.Expr{key}, Filters: []plan.Expr{&plan.Not{Arg: &plan.IsNull{Arg: key}}}}
	keys := b.add(&node{kind: "map", types: keyed.Schema, inputs: []*node{index.rows}, create: func(s *site) operator { return newMapper(s, keyed, env) }}, 0)
	ranks, arrangements := &node{kind: "hnsw", inputs: []*node{keys}, search: index, create: newVectorIndex}, hnsw.Arrangements
	if index.Language != "" {
		ranks.kind, ranks.create, arrangements = "bm25", newTextIndex, 1
	}
	b.defined = &relation{rows: b.add(ranks, arrangements)}
}

func (s *site) openGraph(n *node) *hnsw.Graph {
	var handles [hnsw.Arrangements]*arrangement.Handle
	for i := range handles {
		handles[i] = s.open(n, i)
	}
	return hnsw.Open(handles, n.search.Metric, n.search.Links, n.search.BuildBreadth)
}

func (x *searchIndex) language() *terms.Language {
	language, known := terms.LanguageOf(x.Language)
	if !known {
		panic(errMisplaced)
	}
	return language
}

func (s *site) openPostings(n *node) *bm25.Reader {
	return &bm25.Reader{Handle: s.open(n, 0), Language: n.search.language(), K1: n.search.K1, B: n.search.B}
}

// vectorIndex keeps an HNSW graph. A change costs about a search. Links cross shards, so the first worker makes them all.
type vectorIndex struct {
	*site
	graph *hnsw.Graph
}

func newVectorIndex(s *site) operator { return &vectorIndex{s, s.openGraph(s.node)} }

func (x *vectorIndex) push(_ int, b *batch.Batch) error {
	var id [8]byte
	for row, diff := range b.Diffs {
		vector := b.Columns[0].Bytes(row)
		binary.LittleEndian.PutUint64(id[:], xxh3.Hash(vector))
		// In order of a hash, and so as if at random, whatever order they came in.
		x.outboxes[0].Add(arrangement.KeyOf(id[:]), vector, diff)
	}
	return nil
}

func (x *vectorIndex) flush() error {
	changes := x.collect()
	for i := range changes.Len() {
		vector, diff := changes.At(i)
		x.graph.Change(hnsw.ID(binary.LittleEndian.Uint64(changes.KeyAt(i))), vector, diff)
		if err := x.graph.TakeErr(); err != nil {
			return err
		}
		if err := x.run.ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// textIndex keeps the postings of BM25. A change costs O(log texts) for each of its distinct terms.
type textIndex struct {
	*site
	writer  bm25.Writer
	handle  *arrangement.Handle
	entries []arrangement.Entry
}

func newTextIndex(s *site) operator {
	return &textIndex{site: s, writer: bm25.Writer{Language: s.search.language(), Outbox: s.outbox}, handle: s.open(s.node, 0)}
}

func (*textIndex) cutsBefore([]byte) bool { return true }

func (x *textIndex) push(_ int, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		text := b.Columns[0].Bytes(row)
		x.writer.Change(bm25.ID(xxh3.Hash(text)), text, diff)
	}
	return nil
}

func (x *textIndex) flush() error {
	changes := x.collect()
	return eachRun(changes, x.handle, arrangement.Now, &x.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		_, err := x.handle.Merge(e, changes, int(run.First), int(run.End))
		return err
	})
}
