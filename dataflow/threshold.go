package dataflow

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// threshold keeps rows in the order of the value that is compared, those that pass
// first and NULLs last. When the limit moves, only the rows that it crosses
// change, so a tick of the clock costs O(log rows) plus the rows that expire.
type threshold struct {
	twoSided
	spec *plan.Threshold
	// limits has the key of each state's limit, or nothing.
	limits [2][]byte
}

// The packed values of a comparison.
var (
	packedTrue    = batch.PackWord(nil, 1)
	packedFalse   = batch.PackWord(nil, 0)
	packedUnknown = batch.PackNull(nil)
)

// nullKey is the sort key of a NULL that comes last.
var nullKey = types.AppendKey(nil, &types.Vector{Words: []int64{0}, Nulls: []uint64{1}}, 0)

func (t *threshold) push(side int, b *batch.Batch) error {
	v := &b.Columns[[2]int{t.spec.Column, t.spec.Limit}[side]]
	for row := range b.Diffs {
		if side == rightSide && v.IsNull(row) {
			continue
		}
		t.route(side, b, row, func(dst []byte) []byte {
			start := len(dst)
			if dst = types.AppendSortKey(dst, v, row, t.spec.Greater, false); side == rightSide {
				return dst
			}
			return order.AppendRow(dst, len(dst)-start, b, row)
		})
	}
	return nil
}

func (t *threshold) flush() error {
	return t.reviseEach(func() error {
		for when := range t.limits {
			t.limits[when] = append(t.limits[when][:0], t.rows[rightSide][when].At(0)...)
		}
		if err := t.moveLimit(); err != nil {
			return err
		}
		return t.eachChange(leftSide, func(item []byte, diff int64) error {
			return t.addPair(order.Row(item), t.compare(item, arrangement.Now), diff)
		})
	})
}

// moveLimit revises the rows that were there before the step.
func (t *threshold) moveLimit() error {
	rows := &t.rows[leftSide][arrangement.Before]
	var passing [2]int64
	for when, limit := range t.limits {
		if passing[when] = rows.Through(limit); t.spec.Strict {
			passing[when] = rows.Below(limit)
		}
	}
	first, end := min(passing[0], passing[1]), max(passing[0], passing[1])
	if len(t.limits[0]) == 0 != (len(t.limits[1]) == 0) {
		first, end = 0, rows.Below(nullKey)
	}
	t.run.crossings.Add(end - first)
	return rows.Each(first, end, func(item []byte, count int64) error {
		for _, when := range bothStates {
			if err := t.addPair(order.Row(item), t.compare(item, when), when.Sign()*count); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *threshold) compare(item []byte, when arrangement.When) []byte {
	value, limit := order.Leading(item), t.limits[when]
	switch sorts := bytes.Compare(value, limit); {
	case len(limit) == 0 || bytes.Equal(value, nullKey):
		return packedUnknown
	case sorts < 0 || sorts == 0 && !t.spec.Strict:
		return packedTrue
	}
	return packedFalse
}
