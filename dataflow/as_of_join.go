package dataflow

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// asOfJoin keeps both inputs in the order of the right one, so that a left row's
// matches are the first right rows from its own place on. A right row can be among
// those only for the left rows between it and the right row so many places
// earlier. A change costs O(log rows) for each left row whose matches it changes.
type asOfJoin struct {
	twoSided
	spec  *plan.AsOfJoin
	order order.Order
	// suspect has spans of the left rows that were there before the step.
	suspect [][2]int64
	// matches adds up the right rows of one left row.
	matches arrangement.Changes
}

func (j *asOfJoin) push(side int, b *batch.Batch) error {
	v := &b.Columns[[2]int{j.spec.Column, j.spec.Order[0].Column}[side]]
	for row := range b.Diffs {
		if v.IsNull(row) {
			continue
		}
		j.route(side, b, row, func(dst []byte) []byte {
			if side == rightSide {
				return j.order.AppendItem(dst, b, row)
			}
			start := len(dst)
			dst = types.AppendSortKey(dst, v, row, j.spec.Order[0].Descending, false)
			return order.AppendRow(dst, len(dst)-start, b, row)
		})
	}
	return nil
}

func (j *asOfJoin) flush() error {
	return j.reviseEach(func() error {
		left, next := &j.rows[leftSide][arrangement.Before], int64(0)
		for _, suspect := range j.findSuspects(left) {
			err := left.Each(max(next, suspect[0]), suspect[1], func(item []byte, count int64) error {
				return j.addMatches(item, count, bothStates[:])
			})
			if next = max(next, suspect[1]); err != nil {
				return err
			}
		}
		return j.eachChange(leftSide, func(item []byte, diff int64) error { return j.addMatches(item, diff, bothStates[1:]) })
	})
}

func (j *asOfJoin) findSuspects(left *arrangement.Sequence) [][2]int64 {
	// seeing counts the left rows that consider a right row.
	seeing := func(right []byte) int64 {
		if j.spec.Strict {
			return left.Below(order.Leading(right))
		}
		return left.Through(order.Leading(right))
	}
	j.suspect = j.suspect[:0]
	for i := j.changed[rightSide].First; i < j.changed[rightSide].End && left.Len() > 0; i++ {
		item, diff := j.changes.At(int(i))
		right := &j.rows[rightSide][arrangement.Now]
		if diff < 0 {
			right = &j.rows[rightSide][arrangement.Before]
		}
		suspect := [2]int64{0, seeing(item)}
		if earlier := right.At(right.Through(item) - max(diff, -diff) - j.spec.Offset - j.spec.Limit); earlier != nil {
			suspect[0] = seeing(earlier)
		}
		j.suspect = append(j.suspect, suspect)
	}
	slices.SortFunc(j.suspect, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	return j.suspect
}

// addMatches outputs a left row with its matches in the given states, less those that cancel.
func (j *asOfJoin) addMatches(item []byte, count int64, states []arrangement.When) error {
	j.matches.Reset()
	for _, when := range states {
		right, value := &j.rows[rightSide][when], order.Leading(item)
		first := right.Below(value)
		if j.spec.Strict && bytes.HasPrefix(right.At(first), value) {
			first = right.Through(value)
		}
		first += j.spec.Offset
		err := right.Each(first, first+j.spec.Limit, func(match []byte, copies int64) error {
			j.matches.Add(arrangement.Key{}, order.Row(match), when.Sign()*copies)
			return nil
		})
		if err != nil {
			return err
		}
	}
	j.matches.Sort()
	for i := range j.matches.Len() {
		match, copies := j.matches.At(i)
		if err := j.addProduct([2][]byte{order.Row(item), match}, count, copies); err != nil {
			return err
		}
	}
	return nil
}
