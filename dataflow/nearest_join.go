package dataflow

import (
	"crypto/sha256"
	"encoding/binary"
	"math"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// nearestJoin keeps both inputs, and a shortlist for each left row. A right change costs one distance for each
// left row. A new left row, or one whose shortlist has run out, costs one for each right row. It is exact.
//
// A left item is a packed row. A right item is the sort keys of its ties, its packed row, and as a uint32 the length of those keys.
type nearestJoin struct {
	twoSided
	spec       *plan.NearestJoin
	shortlists *arrangement.Handle
	// filters is nil if there are none. Pair is what it is shown.
	filters *eval.Projection
	pair    *batch.Batch
	encoded []byte
	// matches adds up the right rows of one left row.
	matches arrangement.Changes
}

func newNearestJoin(s *site, p *plan.NearestJoin, env *Env) *nearestJoin {
	j := &nearestJoin{twoSided: newTwoSided(s, p.Keys), spec: p, shortlists: s.open(s.node, 2)}
	if len(p.Filters) > 0 {
		j.filters, j.pair = eval.NewProjection(p.Filters, nil, nil, env), batch.New(p.Schema)
	}
	return j
}

func (j *nearestJoin) push(side int, b *batch.Batch) error {
	for row := range b.Diffs {
		j.route(side, b, row, func(dst []byte) []byte {
			if side == leftSide {
				return batch.PackRow(dst, b.Columns, row)
			}
			start := len(dst)
			for _, tie := range j.spec.Ties {
				dst = types.AppendSortKey(dst, &b.Columns[tie.Column], row, tie.Descending, tie.NullsFirst)
			}
			return binary.LittleEndian.AppendUint32(batch.PackRow(dst, b.Columns, row), uint32(len(dst)-start))
		})
	}
	return nil
}

func rowOfRightItem(item []byte) []byte {
	end := len(item) - 4
	return item[binary.LittleEndian.Uint32(item[end:]):end]
}

func (j *nearestJoin) flush() error {
	return j.eachKey(func(groups [2]*arrangement.Entry) (err error) {
		var now [2]arrangement.Entry
		for side, run := range j.changed {
			if now[side] = *groups[side]; run.Len() > 0 && err == nil {
				now[side].Value, err = j.handles[side].Merge(groups[side], j.changes, int(run.First), int(run.End))
			}
		}
		if err != nil {
			return err
		}
		revisesAll := j.changed[rightSide].Len() > 0
		err = j.eachChange(leftSide, func(left []byte, diff int64) error {
			stored, err := j.fetchShortlist(now[leftSide].Key, left)
			copies := copiesIn(stored.Value) + diff
			if err != nil || revisesAll && copies > 0 {
				return err
			}
			return j.revise(stored, left, copies, &now[rightSide])
		})
		if err != nil || !revisesAll {
			return err
		}
		return walkRows(j.handles[leftSide], now[leftSide].Key, now[leftSide].Value, arrangement.Now, func(left []byte, copies int64) error {
			stored, err := j.fetchShortlist(now[leftSide].Key, left)
			if err != nil {
				return err
			}
			return j.revise(stored, left, copies, &now[rightSide])
		})
	})
}

// fetchShortlist finds it in the shard of the row's group, so that both have one writer.
func (j *nearestJoin) fetchShortlist(group arrangement.Key, left []byte) (*arrangement.Entry, error) {
	const shardBits = 0xff << 24
	digest := sha256.Sum256(left)
	entry := []arrangement.Entry{{Key: arrangement.Key{Bytes: digest[:], Hash: group.Hash&shardBits | binary.LittleEndian.Uint32(digest[:])&^shardBits}}}
	if err := j.run.ctx.Err(); err != nil {
		return &entry[0], err
	}
	return &entry[0], j.shortlists.Fetch(entry, arrangement.Now)
}

// revise brings a left row's shortlist and output up to date, given its copies and the right rows after the step.
func (j *nearestJoin) revise(stored *arrangement.Entry, left []byte, copies int64, rights *arrangement.Entry) error {
	// The spare rows let as many be withdrawn, with none arriving, before the right rows are read again.
	const fewestSpare = 8
	old, most := decodeShortlist(stored.Value), int(2*j.spec.Limit+fewestSpare)
	list, vector := old.reopened(copies, most), batch.Field(left, j.spec.LeftVector)
	offer := func(right []byte, diff int64) error {
		row := rowOfRightItem(right)
		if rank := j.rank(vector, batch.Field(row, j.spec.RightVector)); list.reaches(rank, right) && j.passes(left, row) {
			list.change(rank, right, diff)
		}
		return nil
	}
	if old.copies > 0 && copies > 0 {
		_ = j.eachChange(rightSide, offer) // It cannot fail.
		if !list.changed && copies == old.copies {
			return nil
		}
	}
	if copies > 0 && (old.copies == 0 || !list.complete && list.rows() < j.spec.Limit) {
		list = shortlist{copies: copies, complete: true, most: most}
		if err := walkRows(j.handles[rightSide], rights.Key, rights.Value, arrangement.Now, offer); err != nil {
			return err
		}
	}
	j.matches.Reset()
	for when, l := range [2]*shortlist{arrangement.Before: &old, arrangement.Now: &list} {
		l.eachFirst(j.spec.Limit, func(right []byte, count int64) {
			j.matches.Add(arrangement.Key{}, rowOfRightItem(right), arrangement.When(when).Sign()*count*l.copies)
		})
	}
	j.encoded = list.encode(j.encoded[:0])
	j.shortlists.Put(stored, j.encoded)
	j.matches.Sort()
	for i := range j.matches.Len() {
		right, diff := j.matches.At(i)
		if err := j.addPair(left, right, diff); err != nil {
			return err
		}
	}
	return nil
}

// rank sorts as the distance between two packed vectors does, with NaN and then NULL last.
func (j *nearestJoin) rank(a, b []byte) uint64 {
	if batch.IsPackedNull(a) || batch.IsPackedNull(b) {
		return math.MaxUint64
	}
	const sign = 1 << 63
	switch d := j.spec.Metric.Between(batch.BytesOf(a), batch.BytesOf(b)); {
	case math.IsNaN(d):
		return math.MaxUint64 - 1
	case d < 0:
		return ^math.Float64bits(d)
	default:
		return math.Float64bits(d) | sign
	}
}

func (j *nearestJoin) passes(left, right []byte) bool {
	if j.filters == nil {
		return true
	}
	j.pair.Reset()
	j.row = append(append(j.row[:0], left...), right...)
	j.pair.AppendPacked(j.row, 1)
	passed, _ := j.filters.Apply(j.pair)
	return passed.Len() > 0
}
