package dataflow

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// A reduce that overflows sends each group's totals as one more item beside its ranked
// values: totalsTag, which sorts after them, the packed key and the encoded totals.
var totalsTag = []byte{0xff, 0xff}

func (r *reduce) heldBytes() int {
	const groupBytes, inputBytes = 48, 32
	held := r.groups.count()*(groupBytes+inputBytes*(len(r.spec.inputs)+2*len(r.extremes))) + len(r.groups.data)
	for i := range r.groups.values {
		held += len(r.groups.values[i].Data)
	}
	return held
}

func (r *reduce) shed() {
	r.groups.encodeKeys()
	for group := range r.groups.count() {
		key := r.groups.key(group)
		changes := r.outbox(key)
		changes.End(r.partial.Append(batch.PackRow(append(changes.Begin(key), totalsTag...), r.groups.values, group), group), 1)
		r.sendExtremes(key, group)
	}
	r.reset()
}

func (r *reduce) shrink() {
	r.groups, r.partial = newGrouper(r.arrived.Types()), aggregate.NewPartial(r.spec.inputs)
	clear(r.foreign)
	clear(r.extremes)
}

// cutsBefore lets a fill store a group's ranked values ahead of its totals. Later on, the old row needs them as they were.
func (r *reduce) cutsBefore(item []byte) bool {
	return r.run.filling && !r.private && !bytes.HasPrefix(item, totalsTag)
}

// takeShed moves the totals out of a chunk of the backlog, which is left with the ranked values of their groups.
func (r *reduce) takeShed(chunk *arrangement.Changes) error {
	for number := range chunk.Runs {
		run := &chunk.Runs[number]
		key, end := chunk.Key(number), run.End
		for ; run.End > run.First; run.End-- {
			item, copies := chunk.At(int(run.End - 1))
			totals, isTotals := bytes.CutPrefix(item, totalsTag)
			if !isTotals {
				break
			}
			r.arrived.Reset()
			totals = batch.UnpackRow(r.arrived.Columns, totals)
			for group := r.assign(r.arrived.Columns, r.spec.leading, 1)[0]; copies > 0; copies-- {
				r.partial.Merge(group, totals)
			}
		}
		if run.End < end {
			continue
		}
		r.rankedEntries = append(r.rankedEntries[:0], arrangement.Entry{Key: key})
		if err := r.ordered.Fetch(r.rankedEntries, arrangement.Now); err != nil {
			return err
		}
		if _, err := r.ordered.Merge(&r.rankedEntries[0], chunk, int(run.First), int(run.End)); err != nil {
			return err
		}
	}
	r.groups.encodeKeys()
	return nil
}
