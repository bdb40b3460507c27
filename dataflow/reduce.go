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
// Of an input that never retracts, it holds only the winners: see extremes.go.
type reduce struct {
	groupRows
	groups  grouper
	partial *aggregate.Partial
	// foreign has, for each other worker, the totals of its groups that were seen here.
	foreign []foreignTotals
	// extremes stands in for the ranked values of an input that only inserts.
	extremes []extremes
	winners  winners

	// entries and rankedEntries have a chunk of groups in the two arrangements,
	// and numbers their numbers. rowGroups has the group of each output row.
	entries, rankedEntries []arrangement.Entry
	numbers, rowGroups     []int32
	// arrived has keys that have come with totals.
	arrived *batch.Batch
	_       arrangement.Apart
}

// foreignTotals is what one worker sends another of its groups.
type foreignTotals struct {
	// groups has their numbers on the sender, and keys borrows their values from its grouper, which only appends.
	groups []int32
	keys   []types.Vector
	// encoded has the totals of each, up to its place in ends.
	encoded []byte
	ends    []int
	_       arrangement.Apart
}

func newReduce(s *site, spec *reduceSpec) *reduce {
	keyTypes := s.types[:len(spec.keys)]
	r := &reduce{
		groupRows: newGroupRows(s, s.node, spec), groups: newGrouper(keyTypes), arrived: batch.New(keyTypes),
		partial: aggregate.NewPartial(spec.inputs), foreign: make([]foreignTotals, s.run.workers),
	}
	if s.seesOnlyInserts(spec.onlyGrows) {
		r.extremes = make([]extremes, len(spec.ranked))
	}
	return r
}

// assign returns the group of each row, with room in the partial.
func (r *reduce) assign(vectors []types.Vector, columns []int, rows int) []int32 {
	groups := r.groups.assign(vectors, columns, rows)
	r.partial.Grow(r.groups.count())
	return groups
}

func (r *reduce) push(_ int, b *batch.Batch) error {
	groups := r.assign(b.Columns, r.spec.keys, b.Len())
	r.partial.Add(b, groups)
	for place, input := range r.spec.ranked {
		v := &b.Columns[r.spec.inputs[input].Column]
		if r.extremes != nil {
			r.extremes[place].consider(place, v, groups, r.groups.count())
			continue
		}
		r.groups.encodeKeys()
		for row, group := range groups {
			if !v.IsNull(row) {
				key := r.groups.key(int(group))
				r.scratch = appendRanked(r.scratch[:0], place, v, row)
				r.outbox(key).Add(key, r.scratch, b.Diffs[row])
			}
		}
	}
	return nil
}

// appendRanked appends the item of a value of the ranked input at some place.
func appendRanked(dst []byte, place int, v *types.Vector, row int) []byte {
	return batch.PackValue(types.AppendKey(binary.BigEndian.AppendUint16(dst, uint16(place)), v, row), v, row)
}

func (r *reduce) seal() {
	if r.run.filling && !r.draining && r.worker == 0 && len(r.spec.keys) == 0 {
		// Without keys there is a group even if no row came.
		r.assign(nil, nil, 1)
	}
	if r.groups.encodeKeys(); r.run.workers == 1 && len(r.extremes) == 0 {
		return
	}
	for group := range r.groups.count() {
		key := r.groups.key(group)
		if owner := key.Worker(r.run.workers); owner != r.worker {
			f := &r.foreign[owner]
			f.encoded = r.partial.Append(f.encoded, group)
			f.groups, f.ends = append(f.groups, int32(group)), append(f.ends, len(f.encoded))
		}
		r.sendExtremes(key, group)
	}
	for owner := range r.foreign {
		f := &r.foreign[owner]
		if len(f.groups) > 0 && f.keys == nil {
			f.keys = batch.New(r.arrived.Types()).Columns
		}
		for i := range f.keys {
			f.keys[i].Gather(&r.groups.values[i], f.groups)
		}
	}
}

func (r *reduce) sendExtremes(key arrangement.Key, group int) {
	for place := range r.extremes {
		r.extremes[place].send(r.outbox(key), key, group, r.partial.Count(r.spec.ranked[place], group))
	}
}

// gather adds what the other workers saw of this one's groups.
func (r *reduce) gather() {
	for _, sender := range r.sites {
		f, start := &sender.operator.(*reduce).foreign[r.worker], 0
		if len(f.groups) == 0 {
			continue
		}
		for i, group := range r.assign(f.keys, r.spec.leading, len(f.groups)) {
			r.partial.Merge(group, f.encoded[start:f.ends[i]])
			start = f.ends[i]
		}
	}
	r.groups.encodeKeys()
}

func (r *reduce) flush() error {
	r.gather()
	ranked := r.collect()
	if r.draining {
		if err := r.takeShed(ranked); err != nil {
			return err
		}
	}
	groups, workers := r.groups.count(), r.run.workers
	size := min(arrangement.FetchSize, groups)
	r.entries, r.numbers = slices.Grow(r.entries[:0], size)[:size], slices.Grow(r.numbers[:0], size)[:size]
	for next := 0; next < groups; {
		taken := 0
		for ; next < groups && taken < size; next++ {
			if key := r.groups.key(next); key.Worker(workers) == r.worker {
				r.numbers[taken], r.entries[taken].Key = int32(next), key
				taken++
			}
		}
		if err := r.update(r.entries[:taken], ranked); err != nil {
			return err
		}
		if err := r.emitRows(); err != nil {
			return err
		}
	}
	return nil
}

// update applies the changes of a chunk of groups, and begins their old and new rows.
func (r *reduce) update(entries []arrangement.Entry, ranked *arrangement.Changes) error {
	if err := r.totals.Fetch(entries, arrangement.Now); err != nil {
		return err
	}
	always, rows := len(r.spec.keys) == 0, 0
	most := 2 * len(entries)
	states, diffs, groups := slices.Grow(r.states, most)[:most], slices.Grow(r.out.Diffs, most)[:most], slices.Grow(r.rowGroups, most)[:most]
	for i, number := range r.numbers[:len(entries)] {
		e := &entries[i]
		before, now, changed := r.arena.Advance(e.Value, r.partial, int(number))
		e.Value, e.Unchanged = now.Stored(), !changed
		if before.Rows() != 0 || always && !r.run.filling {
			states[rows], diffs[rows], groups[rows] = before, -1, number
			rows++
		}
		if now.Rows() != 0 || always {
			states[rows], diffs[rows], groups[rows] = now, 1, number
			rows++
		}
	}
	r.states, r.out.Diffs, r.rowGroups = states[:rows], diffs[:rows], groups[:rows]
	r.totals.PutAll(entries)
	if r.ordered == nil {
		return nil
	}
	return r.updateRanked(entries, ranked)
}

// updateRanked applies the changes to a chunk's ranked values, and gives each
// group's rows their extremes: the old one before, and the new one after.
func (r *reduce) updateRanked(entries []arrangement.Entry, ranked *arrangement.Changes) (err error) {
	r.rankedEntries = append(r.rankedEntries[:0], entries...)
	if err := r.ordered.Fetch(r.rankedEntries, arrangement.Now); err != nil {
		return err
	}
	row := 0
	addExtremes := func(entry int, values []byte, diff int64) error {
		if row == len(r.rowGroups) || r.rowGroups[row] != r.numbers[entry] || r.out.Diffs[row] != diff {
			return nil
		}
		row++
		return r.addExtremes(entries[entry].Key, r.states[row-1], values)
	}
	for i := range r.rankedEntries {
		e := &r.rankedEntries[i]
		values := e.Value
		if err := addExtremes(i, values, -1); err != nil {
			return err
		}
		if run := ranked.Find(e.Key); run != nil && r.extremes != nil && len(values) > 0 {
			values, err = r.winners.merge(r.ordered, e, ranked, run)
		} else if run != nil {
			values, err = r.ordered.Merge(e, ranked, int(run.First), int(run.End))
		}
		if err != nil {
			return err
		}
		if err := addExtremes(i, values, 1); err != nil {
			return err
		}
	}
	return nil
}

// emitRows emits the rows that were begun, but not those of a group whose row stays the same.
func (r *reduce) emitRows() error {
	defer r.clearChunk()
	keys, diffs := len(r.spec.keys), r.out.Diffs
	for column, input := range r.spec.inputOf[:keys] {
		if input < 0 {
			r.out.Columns[column].Gather(&r.groups.values[column], r.rowGroups)
		}
	}
	if err := r.complete(); err != nil {
		return err
	}
	for row := 1; row < len(diffs); row++ {
		if r.rowGroups[row-1] == r.rowGroups[row] && diffs[row-1]+diffs[row] == 0 && sameRows(r.out.Columns, row-1, r.out.Columns, row) {
			diffs[row-1], diffs[row] = 0, 0
		}
	}
	return r.emit(r.sieve.sift(r.out))
}

func (r *reduce) clearChunk() {
	r.clearRows()
	r.rowGroups = r.rowGroups[:0]
}

func (r *reduce) reset() {
	r.groups.reset()
	r.partial.Reset()
	r.clearChunk()
	for i := range r.foreign {
		f := &r.foreign[i]
		f.groups, f.encoded, f.ends = f.groups[:0], f.encoded[:0], f.ends[:0]
	}
	for i := range r.extremes {
		r.extremes[i].reset()
	}
}
