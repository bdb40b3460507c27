package dataflow

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/types"
)

// reduce is GROUP BY. For each group that a step touches, it retracts the row of
// the old state and inserts that of the new, unless they are the same.
//
// Counts and sums live in an accumulator arrangement, and are added up on each
// worker before the exchange, so a change costs O(1) and a hot key crosses once.
// The values under min and max live in an ordered one, at O(log n) a change.
type reduce struct {
	groupRows
	groups  grouper
	partial *aggregate.Partial
	// foreign has, for each other worker, the totals of its groups that were seen here.
	foreign []arrangement.Changes
	// extremes stands in for the ranked values in a run that only inserts.
	extremes []extremes

	// numbers has the group of each entry being fetched.
	numbers []int32
	// runs has, for each group, the run of changes to its ranked values.
	runs []arrangement.Run
}

func newReduce(s *site, spec *reduceSpec) *reduce {
	r := &reduce{groupRows: newGroupRows(s, s.node, spec), partial: aggregate.NewPartial(spec.inputs), foreign: make([]arrangement.Changes, s.run.workers)}
	if s.run.insertOnly {
		r.extremes = make([]extremes, len(spec.ranked))
	}
	return r
}

func (r *reduce) push(_ int, b *batch.Batch) error {
	groups := r.groups.assign(b, r.spec.keys)
	r.partial.Grow(r.groups.count())
	r.partial.Add(b, groups)
	for place, input := range r.spec.ranked {
		v := &b.Columns[r.spec.inputs[input].Column]
		for row, group := range groups {
			if v.IsNull(row) {
				continue
			}
			r.scratch = binary.BigEndian.AppendUint16(r.scratch[:0], uint16(place))
			r.scratch = batch.PackValue(types.AppendKey(r.scratch, v, row), v, row)
			if r.extremes != nil {
				r.extremes[place].consider(int(group), r.scratch)
			} else {
				key := r.groups.key(int(group))
				r.outbox(key).Add(key, r.scratch, b.Diffs[row])
			}
		}
	}
	return nil
}

func (r *reduce) seal() {
	if r.run.filling && r.worker == 0 && len(r.spec.keys) == 0 {
		// Without keys there is a group even if no row came.
		r.groups.number(nil)
		r.partial.Grow(1)
	}
	if r.run.workers == 1 && len(r.extremes) == 0 {
		return
	}
	for group := range r.groups.count() {
		key := r.groups.key(group)
		if owner := key.Worker(r.run.workers); owner != r.worker {
			changes := &r.foreign[owner]
			changes.End(r.partial.Append(changes.Begin(key), group), 1)
		}
		for place := range r.extremes {
			r.extremes[place].send(r.outbox(key), key, group, r.partial.Count(r.spec.ranked[place], group))
		}
	}
}

// gather adds what the other workers saw of this one's groups, and returns the
// changes to their ranked values.
func (r *reduce) gather() *arrangement.Changes {
	for _, sender := range r.sites {
		totals := &sender.operator.(*reduce).foreign[r.worker]
		for i := range totals.Len() {
			group := r.groups.number(totals.KeyAt(i))
			r.partial.Grow(r.groups.count())
			encoded, _ := totals.At(i)
			r.partial.Merge(group, encoded)
		}
	}
	ranked := r.collect()
	if r.ordered != nil {
		r.runs = append(r.runs[:0], make([]arrangement.Run, r.groups.count())...)
		for i, run := range ranked.Runs {
			r.runs[r.groups.number(ranked.Key(i).Bytes)] = run
		}
	}
	return ranked
}

func (r *reduce) flush() error {
	ranked := r.gather()
	for next := 0; next < r.groups.count(); {
		r.numbers = r.numbers[:0]
		r.entries = slices.Grow(r.entries[:0], min(arrangement.FetchSize, r.groups.count()))
		for ; next < r.groups.count() && len(r.numbers) < arrangement.FetchSize; next++ {
			if key := r.groups.key(next); key.Worker(r.run.workers) == r.worker {
				r.numbers, r.entries = append(r.numbers, int32(next)), r.entries[:len(r.entries)+1]
				r.entries[len(r.entries)-1].Key = key
			}
		}
		if err := r.fetch(); err != nil {
			return err
		}
		for i, number := range r.numbers {
			if err := r.update(i, int(number), ranked); err != nil {
				return err
			}
		}
		if err := r.emitIfFull(r.out); err != nil {
			return err
		}
	}
	return r.emitAndReset(r.out)
}

// update applies a group's changes to the entry fetched for it.
func (r *reduce) update(entry, number int, ranked *arrangement.Changes) (err error) {
	totals, values := &r.entries[entry], r.rankedValues(entry)
	always, first := len(r.spec.keys) == 0, r.out.Len()
	if r.state.Load(totals.Value); r.state.Rows != 0 || always && !r.run.filling {
		if err := r.appendRow(totals.Key, values, -1); err != nil {
			return err
		}
	}
	r.state.Add(r.partial, number)
	if r.ordered != nil && r.runs[number].End > 0 {
		if values, err = r.ordered.Merge(&r.rankedEntries[entry], ranked, int(r.runs[number].First), int(r.runs[number].End)); err != nil {
			return err
		}
	}
	if r.scratch = r.state.Append(r.scratch[:0]); string(r.scratch) != string(totals.Value) {
		r.totals.Put(totals, r.scratch)
	}
	if r.state.Rows != 0 || always {
		if err := r.appendRow(totals.Key, values, 1); err != nil {
			return err
		}
	}
	if r.out.Len() == first+2 && sameRow(r.out, first, first+1) {
		r.out.Truncate(first)
	}
	return nil
}

func sameRow(b *batch.Batch, i, j int) bool {
	for column := len(b.Columns) - 1; column >= 0; column-- {
		switch v := &b.Columns[column]; {
		case v.IsNull(i) || v.IsNull(j):
			if v.IsNull(i) != v.IsNull(j) {
				return false
			}
		case v.Type.Kind.IsBytes():
			if string(v.Bytes(i)) != string(v.Bytes(j)) {
				return false
			}
		case v.Words[i] != v.Words[j]:
			return false
		}
	}
	return true
}

func (r *reduce) reset() {
	r.groups.reset()
	r.partial.Reset()
	r.out.Reset()
	for i := range r.foreign {
		r.foreign[i].Reset()
	}
}

// extremes has the least and the greatest item of each group.
type extremes struct{ least, greatest [][]byte }

func (e *extremes) consider(group int, item []byte) {
	for group >= len(e.least) {
		e.least, e.greatest = append(e.least, nil), append(e.greatest, nil)
	}
	if e.least[group] == nil || string(item) < string(e.least[group]) {
		e.least[group] = append(e.least[group][:0], item...)
	}
	if string(item) > string(e.greatest[group]) {
		e.greatest[group] = append(e.greatest[group][:0], item...)
	}
}

// send lets the greatest item stand for every value but the least, so that ranks still hold.
func (e *extremes) send(changes *arrangement.Changes, key arrangement.Key, group int, count int64) {
	if count > 0 {
		changes.Add(key, e.least[group], 1)
	}
	if count > 1 {
		changes.Add(key, e.greatest[group], count-1)
	}
}
