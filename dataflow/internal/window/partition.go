package window

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// span is the ranks from first up to end.
type span struct{ first, end int64 }

func (s span) size() int64 { return max(s.end-s.first, 0) }

// partition is one state of a partition, whose rows it knows by rank.
type partition struct {
	*Spec
	rows, groups *arrangement.Sequence
	// nulls stands in for a row that could not be read.
	nulls []byte
	key   []byte
	// fields has a scratch vector for each input column, and results for each call.
	fields, results []types.Vector
	// lastPeers is the group of peers that was last asked for.
	lastPeers span

	// totals has, for each frame, the rows before and after those that it excludes.
	totals   [][2]slider
	combined *aggregate.Summarizer
	summary  []byte
	folds    []folder
}

func newPartition(spec *Spec, rows, groups *arrangement.Sequence, env *functions.Env) *partition {
	p := &partition{
		Spec: spec, rows: rows, groups: groups, fields: batch.New(spec.input).Columns, combined: spec.NewSummarizer(),
		results: make([]types.Vector, len(spec.calls)), folds: make([]folder, len(spec.calls)), totals: make([][2]slider, len(spec.frames)),
	}
	for range spec.input {
		p.nulls = batch.PackNull(p.nulls)
	}
	for i, c := range spec.calls {
		if p.results[i].Type = c.result; c.Func == plan.Folded {
			p.folds[i].Folder = aggregate.NewFolder(c.Fold, c.Args[:c.Arity], spec.input, c.result, env)
		}
	}
	for i := range p.totals {
		p.totals[i] = [2]slider{{Summarizer: spec.NewSummarizer()}, {Summarizer: spec.NewSummarizer()}}
	}
	return p
}

// forget drops what was remembered of another partition.
func (p *partition) forget() {
	p.lastPeers = span{}
	for i := range p.totals {
		p.totals[i][0].valid, p.totals[i][1].valid = false, false
	}
	for i := range p.folds {
		p.folds[i].valid = false
	}
}

// row returns the packed row at a rank, valid until the next is read.
func (p *partition) row(rank int64) []byte {
	if item := p.rows.At(rank); item != nil {
		return order.Row(item)
	}
	return p.nulls
}

// field returns a vector whose one row is a value of the row at a rank.
func (p *partition) field(rank int64, column int) *types.Vector {
	v := &p.fields[column]
	v.Reset()
	batch.UnpackValue(v, batch.Field(p.row(rank), column))
	return v
}

// keyAt returns the key that the row at a rank shares with its peers.
func (p *partition) keyAt(rank int64) []byte {
	p.key = append(p.key[:0], order.Leading(p.rows.At(rank))...)
	return p.key
}

func (p *partition) peers(rank int64) span {
	if rank >= p.lastPeers.first && rank < p.lastPeers.end {
		return p.lastPeers
	}
	key, peers := p.keyAt(rank), span{rank, rank + 1}
	if rank != p.lastPeers.end {
		peers.first = p.rows.Below(key)
	}
	if bytes.HasPrefix(p.rows.At(rank+1), key) {
		peers.end = p.rows.Through(key)
	}
	p.lastPeers = peers
	return peers
}

// bounds returns a row's frame before exclusions. Both of its ends ascend with
// the rank, and they may cross.
func (p *partition) bounds(f *frame, rank int64) span {
	return span{p.bound(f, f.Start, 0, rank), p.bound(f, f.End, 1, rank)}
}

// bound returns the first rank of a frame, or with an end of 1 the rank past it.
func (p *partition) bound(f *frame, bound plan.FrameBound, end, rank int64) int64 {
	size := p.rows.Len()
	switch {
	case bound.Unbounded:
		return end * size
	case f.Unit == plan.Rows:
		return min(max(rank+bound.Offset+end, 0), size)
	case f.Unit == plan.Groups && bound.Offset != 0:
		group := p.groups.Below(p.keyAt(rank)) + bound.Offset + end
		if group >= p.groups.Len() {
			return size
		}
		return p.rows.Below(p.groups.At(max(group, 0)))
	case bound.Arg == 0 || batch.IsPackedNull(batch.Field(p.row(rank), p.order[0].Column)):
		if end == 0 {
			return p.peers(rank).first
		}
		return p.peers(rank).end
	}
	p.key = types.AppendSortKey(p.key[:0], p.field(rank, f.limits[end]), 0, p.order[0].Descending, p.order[0].NullsFirst)
	if end == 0 {
		return p.rows.Below(p.key)
	}
	return p.rows.Through(p.key)
}

// pieces is a frame after exclusions: the rows before the excluded ones, the
// current row if it is kept among those, and the rows after them.
type pieces [3]span

func (p *partition) pieces(f *frame, rank int64) pieces {
	whole, excluded := p.bounds(f, rank), span{rank, rank + 1}
	switch f.Exclude {
	case plan.ExcludeNone:
		return pieces{whole}
	case plan.ExcludeGroup, plan.ExcludeTies:
		excluded = p.peers(rank)
	}
	kept := pieces{0: {whole.first, min(whole.end, excluded.first)}, 2: {max(whole.first, excluded.end), whole.end}}
	if f.Exclude == plan.ExcludeTies && rank >= whole.first && rank < whole.end {
		kept[1] = span{rank, rank + 1}
	}
	return kept
}

func (f pieces) size() int64 { return f[0].size() + f[1].size() + f[2].size() }

// at returns the rank of a frame's row by its number from zero, or -1.
func (f pieces) at(number int64) int64 {
	for _, piece := range f {
		if number >= 0 && number < piece.size() {
			return piece.first + number
		}
		number -= piece.size()
	}
	return -1
}

// slider has the aggregates of a span, which it moves by adding and removing rows
// where that is cheaper than reading the tree's summaries.
type slider struct {
	*aggregate.Summarizer
	span
	valid bool
}

// maxSlide is the most rows that a slider removes one by one.
const maxSlide = 32

func (p *partition) slide(s *slider, to span, watched []int) {
	to.end = max(to.end, to.first)
	s.valid = s.valid && to.first >= s.first && to.first <= min(s.end, s.first+maxSlide) && to.end >= s.end
	for ; s.valid && s.first < to.first; s.first++ {
		s.valid = s.Remove(p.row(s.first), 1, watched)
	}
	if !s.valid {
		s.Reset()
		s.end = to.first
	}
	if to.end == s.end+1 {
		s.Add(p.row(s.end), 1)
	} else {
		p.rows.Fold(s.end, to.end, s.Summarizer)
	}
	s.span, s.valid = to, true
}
