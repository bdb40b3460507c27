package dataflow

import (
	"bytes"
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// expiry is a threshold whose limit rises with the clock. It keeps, in ascending
// order, only the rows at or above the floor: the greatest that the limit less its
// slack has been. The comparison of any other row is settled for good.
//
// The limit is the last one inserted, so it outlasts a step that only retracts it.
type expiry struct {
	packedOutput
	spec *plan.Threshold
	// rows has one group, and levels one entry.
	rows, levels *arrangement.Handle
	entry        [1]arrangement.Entry
	// limits has the key of each state's limit, or nothing.
	limits  [2][]byte
	floor   []byte
	stored  arrangement.Sequence
	kept    arrangement.Changes
	scratch []byte
}

var errLimitFell = sqlerr.New(sqlerr.InternalError, "a limit that follows the clock has fallen back among rows that were let go")

var onlyKey = arrangement.KeyOf(nil)

func newExpiry(s *site, p *plan.Threshold) *expiry {
	return &expiry{packedOutput: newPackedOutput(s), spec: p, rows: s.open(s.node, 0), levels: s.open(s.node, 1)}
}

func (x *expiry) push(side int, b *batch.Batch) error {
	v, changes := &b.Columns[[2]int{x.spec.Column, x.spec.Limit}[side]], x.outbox(onlyKey)
	for row, diff := range b.Diffs {
		x.scratch = types.AppendKey(x.scratch[:0], v, row)
		switch {
		case side == leftSide:
			changes.End(order.AppendRow(append(append(changes.Begin(onlyKey), leftSide), x.scratch...), len(x.scratch), b, row), diff)
		case !v.IsNull(row):
			floor := x.scratch
			if x.spec.Slack > 0 {
				floor = types.AppendWordKey(nil, v.Words[row]-x.spec.Slack)
			}
			changes.End(appendLevels(append(changes.Begin(onlyKey), rightSide), x.scratch, floor), diff)
		}
	}
	return nil
}

func appendLevels(dst, limit, floor []byte) []byte {
	return append(append(binary.BigEndian.AppendUint32(dst, uint32(len(limit))), limit...), floor...)
}

func splitLevels(levels []byte) (limit, floor []byte) {
	if len(levels) == 0 {
		return nil, nil
	}
	end := 4 + binary.BigEndian.Uint32(levels)
	return levels[4:end], levels[end:]
}

func (x *expiry) flush() error {
	changes := x.collect()
	if changes.Len() == 0 {
		return nil
	}
	if err := x.moveLevels(changes); err != nil {
		return err
	}
	if x.kept.Reset(); !bytes.Equal(x.limits[0], x.limits[1]) {
		if err := x.crossRows(); err != nil {
			return err
		}
	}
	for i := range changes.Len() {
		item, diff := changes.At(i)
		if item[0] != leftSide {
			break
		}
		if item = item[1:]; bytes.Compare(order.Leading(item), x.floor) >= 0 && !bytes.Equal(order.Leading(item), nullKey) {
			x.kept.Add(onlyKey, item, diff)
		}
		if err := x.addPair(order.Row(item), x.compare(item, arrangement.Now), diff); err != nil {
			return err
		}
	}
	if x.kept.Len() > 0 {
		// The rows that fell below the floor sort before all the others.
		if err := x.fetch(x.rows); err != nil {
			return err
		}
		if _, err := x.rows.Merge(&x.entry[0], &x.kept, 0, x.kept.Len()); err != nil {
			return err
		}
	}
	return x.emitRest()
}

func (x *expiry) fetch(h *arrangement.Handle) error {
	x.entry[0].Key = onlyKey
	return h.Fetch(x.entry[:], arrangement.Now)
}

// moveLevels sets the limits and the floor.
func (x *expiry) moveLevels(changes *arrangement.Changes) error {
	if err := x.fetch(x.levels); err != nil {
		return err
	}
	limit, floor := splitLevels(x.entry[0].Value)
	x.limits[arrangement.Before] = append(x.limits[arrangement.Before][:0], limit...)
	for i := changes.Len() - 1; i >= 0; i-- {
		item, diff := changes.At(i)
		if item[0] != rightSide {
			break
		}
		if diff > 0 {
			var least []byte
			if limit, least = splitLevels(item[1:]); bytes.Compare(least, floor) > 0 {
				floor = least
			}
			break
		}
	}
	if bytes.Compare(limit, floor) < 0 {
		return errLimitFell
	}
	x.limits[arrangement.Now], x.floor = append(x.limits[arrangement.Now][:0], limit...), append(x.floor[:0], floor...)
	if !bytes.Equal(x.limits[0], x.limits[1]) {
		x.scratch = appendLevels(x.scratch[:0], limit, floor)
		x.levels.Put(&x.entry[0], x.scratch)
	}
	return nil
}

// crossRows revises the rows between the two limits, and takes out those below the floor.
func (x *expiry) crossRows() error {
	if err := x.fetch(x.rows); err != nil {
		return err
	}
	rows := &x.stored
	rows.Open(x.rows, onlyKey, x.entry[0].Value, arrangement.Now)
	var passed [2]int64
	for when, limit := range x.limits {
		if passed[when] = rows.Below(limit); x.passesEqual() {
			passed[when] = rows.Through(limit)
		}
	}
	first, end := min(passed[0], passed[1]), max(passed[0], passed[1])
	if len(x.limits[arrangement.Before]) == 0 {
		first, end = 0, rows.Len()
	}
	x.run.crossings.Add(end - first)
	err := rows.Each(first, end, func(item []byte, count int64) error {
		for _, when := range bothStates {
			if err := x.addPair(order.Row(item), x.compare(item, when), when.Sign()*count); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return rows.Each(0, rows.Below(x.floor), func(item []byte, count int64) error {
		x.kept.Add(onlyKey, item, -count)
		return nil
	})
}

// passesEqual reports whether a value that equals the limit compares as those below it do.
func (x *expiry) passesEqual() bool { return x.spec.Greater == x.spec.Strict }

func (x *expiry) compare(item []byte, when arrangement.When) []byte {
	value, limit := order.Leading(item), x.limits[when]
	if len(limit) == 0 || bytes.Equal(value, nullKey) {
		return packedUnknown
	}
	if sorts := bytes.Compare(value, limit); (sorts < 0 || sorts == 0 && x.passesEqual()) == x.spec.Greater {
		return packedFalse
	}
	return packedTrue
}
