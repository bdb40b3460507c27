package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/types"
)

// prober pairs rows with the other side of their join on the worker that has them, so they are neither
// packed, exchanged nor stored. It is for rows that no change of that side will meet, in this step or later.
// It reads any worker's shards, which nobody writes while the join's input is being pushed.
type prober struct {
	*site
	spec *joinSpec
	// side is that of the probing rows, and keys has their key columns.
	side   int
	keys   []int
	handle *arrangement.Handle
	// keepsUnmatched outputs a row without a match beside NULLs.
	keepsUnmatched bool
	// rowOf, if set, gives the packed row of a stored item.
	rowOf func(item []byte) []byte

	groups  grouper
	entries []arrangement.Entry
	// others has the stored rows under a batch's keys, items each of them as it is stored, and spans those of each key.
	others *batch.Unpacker
	items  [][]byte
	spans  []itemSpan
	// picked has each output row's row on the probing side and in others, and pickedBytes bounds their size.
	picked      [2][]int32
	pickedBytes int
	out         *batch.Batch
	// declined has the rows that are left to the join.
	declined []int32
}

// itemSpan has a negative first for a group that is left to the join.
type itemSpan struct{ first, end int32 }

// A larger group is better paired a key at a time.
const mostProbedItems = 16

func newProber(s *site, spec *joinSpec, side int, keys []int, own, other []types.Type, state *arrangement.Handle) *prober {
	return &prober{
		site: s, spec: spec, side: side, keys: keys, handle: state.Onlooker(),
		groups: newGrouper(typesAt(own, keys)), others: batch.NewUnpacker(other, spec.outputsOf(1-side)), out: batch.New(s.types),
	}
}

// isReady reports whether p, which may be nil, can probe. Only the owner of a key can bring it back into memory.
func (p *prober) isReady() bool { return p != nil && p.handle.IsResident() }

// probe emits the pairs of the rows that are eligible, and returns the rows that it has not dealt with.
// Either function may be nil for one that is always true.
func (p *prober) probe(b *batch.Batch, eligible func(row int) bool, matches func(row int, item []byte) bool) (declined []int32, err error) {
	defer p.reset()
	groups := p.groups.assign(b.Columns, p.keys, b.Len())
	if err := p.fetch(); err != nil {
		return nil, err
	}
	nulls, counts, rowBytes := int32(p.others.Len()-1), p.others.Diffs(), b.Bytes()/b.Len()
	p.declined = p.declined[:0]
	for row, group := range groups {
		span, diff := p.spans[group], b.Diffs[row]
		if span.first < 0 || diff > (1<<maxCountBits)/mostProbedItems || eligible != nil && !eligible(row) {
			p.declined = append(p.declined, int32(row))
			continue
		}
		for other := span.first; other < span.end; other++ {
			if item := p.items[other]; matches == nil || matches(row, item) {
				p.pick(row, other, diff*counts[other], rowBytes+len(item))
			}
		}
		if p.keepsUnmatched && span.first == span.end {
			p.pick(row, nulls, diff, rowBytes)
		}
		if p.out.Len() >= batch.Size || p.pickedBytes >= batch.MaxBytes {
			if err := p.emitPicked(b); err != nil {
				return nil, err
			}
		}
	}
	return p.declined, p.emitPicked(b)
}

// fetch sets the span of each key, and ends others with a row of NULLs.
func (p *prober) fetch() error {
	p.groups.encodeKeys()
	bytes := 0
	add := func(item []byte, count int64) bool {
		if p.items = append(p.items, item); p.rowOf != nil {
			item = p.rowOf(item)
		}
		p.others.Add(item, count)
		return true
	}
	for first := 0; first < p.groups.count(); first += arrangement.FetchSize {
		count := min(arrangement.FetchSize, p.groups.count()-first)
		p.entries = slices.Grow(p.entries[:0], count)[:count]
		for i := range p.entries {
			p.entries[i].Key = p.groups.key(first + i)
		}
		if err := p.handle.Fetch(p.entries, arrangement.Now); err != nil {
			return err
		}
		for i := range p.entries {
			e, span := &p.entries[i], itemSpan{first: int32(len(p.items))}
			switch {
			case len(e.Value) == 0 || !p.spec.canMatch(e.Bytes):
			case bytes > batch.MaxBytes || !arrangement.IsLeaf(e.Value) || arrangement.Count(e.Value) > mostProbedItems:
				span.first = -1
			default:
				bytes += len(e.Value)
				_ = p.handle.Walk(e.Key, e.Value, arrangement.Now, 0, add) // A leaf needs no read.
			}
			span.end = int32(len(p.items))
			p.spans = append(p.spans, span)
		}
	}
	p.others.AddNulls(0)
	return nil
}

func (p *prober) pick(row int, other int32, diff int64, bytes int) {
	p.picked[0], p.picked[1] = append(p.picked[0], int32(row)), append(p.picked[1], other)
	p.out.Diffs, p.pickedBytes = append(p.out.Diffs, diff), p.pickedBytes+bytes
}

func (p *prober) emitPicked(b *batch.Batch) error {
	defer p.clearPicked()
	others := p.others.Rows()
	for i, output := range p.spec.outputs {
		if output.side == p.side {
			p.out.Columns[i].Gather(&b.Columns[output.column], p.picked[0])
		} else {
			p.out.Columns[i].Gather(&others.Columns[output.column], p.picked[1])
		}
	}
	return p.emit(p.out)
}

func (p *prober) clearPicked() {
	p.picked[0], p.picked[1], p.out.Diffs, p.pickedBytes = p.picked[0][:0], p.picked[1][:0], p.out.Diffs[:0], 0
}

func (p *prober) reset() {
	p.clearPicked()
	p.groups.reset()
	p.others.Reset()
	clear(p.items)
	p.items, p.spans = p.items[:0], p.spans[:0]
}
