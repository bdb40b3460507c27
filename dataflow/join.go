package dataflow

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// join matches two arrangements on their keys, and has no state of its own:
//
//	Δ(L ⋈ R) = old L ⋈ ΔR + ΔL ⋈ new R
//
// A row has a match exactly when the other side's group is not empty. So a
// changed row is kept alone according to that same state of the other side, and
// when a group becomes empty or stops being so, the other side's group flips.
// A change costs one probe plus its output.
type join struct {
	*site
	spec    *joinSpec
	sides   [2]joinSide
	out     *batch.Batch
	entries []arrangement.Entry
	// pickedBytes bounds the size of the pairs in out.
	pickedBytes int
	// narrowed is for narrow.
	narrowed arrangement.Changes
}

type joinSpec struct {
	kind plan.JoinKind
	// keyKinds and nullsMatch describe each part of the key.
	keyKinds   []types.Kind
	nullsMatch []bool
	outputs    []joinOutput
}

// setKeys returns the key columns of each side.
func (spec *joinSpec) setKeys(keys []plan.JoinKey, left []types.Type) (columns [2][]int) {
	for _, key := range keys {
		columns[leftSide], columns[rightSide] = append(columns[leftSide], key.Left), append(columns[rightSide], key.Right)
		spec.keyKinds, spec.nullsMatch = append(spec.keyKinds, left[key.Left].Kind), append(spec.nullsMatch, key.NullsMatch)
	}
	return columns
}

// outputsOf returns the stored columns of a side that are output.
func (spec *joinSpec) outputsOf(side int) (columns []int) {
	for _, output := range spec.outputs {
		if output.side == side {
			columns = append(columns, output.column)
		}
	}
	return columns
}

// joinOutput is a stored column of one side.
type joinOutput struct{ side, column int }

const (
	leftSide  = 0
	rightSide = 1
)

type joinSide struct {
	rows   *batch.Unpacker
	handle *arrangement.Handle
	// keepsUnmatched and keepsMatched say which of its rows are output alone.
	keepsUnmatched, keepsMatched bool
	// picked has this side's row for each output row.
	picked []int32
	// nullRow is a row of NULLs among rows, plus one; or zero.
	nullRow int
	// seen is the flush of the side's arrangement whose changes were last taken.
	seen uint64
}

func newJoin(s *site, spec *joinSpec) *join {
	j := &join{site: s, spec: spec, out: batch.New(s.types)}
	for side := range j.sides {
		j.sides[side] = joinSide{rows: batch.NewUnpacker(s.reads[side].types, spec.outputsOf(side)), handle: s.open(s.reads[side], 0)}
	}
	j.sides[leftSide].keepsUnmatched = spec.kind == plan.LeftOuter || spec.kind == plan.FullOuter || spec.kind == plan.Anti
	j.sides[leftSide].keepsMatched = spec.kind == plan.Semi
	j.sides[rightSide].keepsUnmatched = spec.kind == plan.RightOuter || spec.kind == plan.FullOuter
	return j
}

func (spec *joinSpec) givesPairs() bool { return spec.kind != plan.Semi && spec.kind != plan.Anti }

// flush takes first the side that decides which rows are kept alone, so that a
// row which arrives together with its match is never given without it.
func (j *join) flush() error {
	first := rightSide
	if j.spec.kind == plan.RightOuter {
		first = leftSide
	}
	changes := [2]*arrangement.Changes{j.unseenChanges(leftSide), j.unseenChanges(rightSide)}
	otherState := arrangement.Before
	if changes[1-first].Len() == 0 {
		otherState = arrangement.Now
	}
	if err := j.probe(first, changes[first], otherState, j.spec.givesPairs()); err != nil {
		return err
	}
	return j.probe(1-first, changes[1-first], arrangement.Now, j.spec.givesPairs())
}

var noChanges arrangement.Changes

// unseenChanges returns the changes of a side, once. A join in a loop is flushed
// many times for each flush of an arrangement outside it.
func (j *join) unseenChanges(side int) *arrangement.Changes {
	arranged := j.run.instances[j.reads[side]]
	if arranged == nil || arranged.flushCount == j.sides[side].seen {
		return &noChanges
	}
	j.sides[side].seen = arranged.flushCount
	return arranged.sites[j.worker].received()
}

func (j *join) fill(firstShard, endShard int) error {
	driver := leftSide
	if j.spec.kind == plan.RightOuter || j.spec.kind == plan.Inner && j.sides[rightSide].handle.Bytes() < j.sides[leftSide].handle.Bytes() {
		driver = rightSide
	}
	err := j.probeWithAll(driver, firstShard, endShard, j.spec.givesPairs())
	if err == nil && j.spec.kind == plan.FullOuter {
		err = j.probeWithAll(rightSide, firstShard, endShard, false)
	}
	return err
}

// probeWithAll treats every row of one side as an insertion.
func (j *join) probeWithAll(side, firstShard, endShard int, pairs bool) error {
	var changes arrangement.Changes
	probe := func() error {
		changes.Sort()
		defer changes.Reset()
		return j.probe(side, &changes, arrangement.Now, pairs)
	}
	h := j.sides[side].handle
	err := h.Scan(firstShard, endShard, func(keyBytes, group []byte) error {
		key := arrangement.KeyOf(keyBytes)
		return walkRows(h, key, group, arrangement.Now, func(row []byte, count int64) error {
			if changes.Add(key, row, count); changes.Len() < batch.Size {
				return nil
			}
			return probe()
		})
	})
	if err != nil {
		return err
	}
	return probe()
}

// probe emits what one side's changes do against the other side as of when.
func (j *join) probe(side int, changes *arrangement.Changes, when arrangement.When, pairs bool) error {
	mine, theirs := &j.sides[side], &j.sides[1-side]
	err := eachRun(changes, theirs.handle, when, &j.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		key, group := e.Key, e.Value
		matched := len(group) > 0 && j.spec.canMatch(key.Bytes)
		if matched && mine.keepsMatched || !matched && mine.keepsUnmatched {
			for i := run.First; i < run.End; i++ {
				row, diff := changes.At(int(i))
				if err := j.addAlone(side, row, diff); err != nil {
					return err
				}
			}
		}
		if !matched {
			return nil
		}
		if run.WasEmpty != run.IsEmpty && (theirs.keepsMatched || theirs.keepsUnmatched) {
			sign := int64(1)
			if run.WasEmpty == theirs.keepsUnmatched {
				sign = -1
			}
			err := walkRows(theirs.handle, key, group, when, func(row []byte, count int64) error {
				return j.addAlone(1-side, row, sign*count)
			})
			if err != nil {
				return err
			}
		}
		if !pairs {
			return nil
		}
		if run.End-run.First < 2 || j.run.filling || arrangement.Count(group) < manyMatches {
			return j.addPairs(side, changes, run, key, group, when)
		}
		j.narrow(mine, changes, run, key)
		return j.addPairs(side, &j.narrowed, &arrangement.Run{End: int32(j.narrowed.Len())}, key, group, when)
	})
	if err != nil {
		return err
	}
	return j.emitAll()
}

// manyMatches is the size of a group from which it pays to narrow the changes that meet it.
const manyMatches = 8

// narrow adds up a run's changes by the columns that are output. A shared
// arrangement has more, and an update of those must not cost a pair for each match.
func (j *join) narrow(side *joinSide, changes *arrangement.Changes, run *arrangement.Run, key arrangement.Key) {
	j.narrowed.Reset()
	for i := run.First; i < run.End; i++ {
		row, diff := changes.At(int(i))
		j.narrowed.End(side.rows.AppendWanted(j.narrowed.Begin(key), row), diff)
	}
	j.narrowed.Sort()
}

// canMatch reports whether a key has no NULL where NULLs differ.
func (spec *joinSpec) canMatch(key []byte) bool {
	if bytes.IndexByte(key, 0xff) < 0 {
		return true
	}
	for i, kind := range spec.keyKinds {
		length, null := types.SplitKey(key, kind)
		if null && !spec.nullsMatch[i] {
			return false
		}
		key = key[length:]
	}
	return true
}

// addPairs pairs a run with a group, unpacking each row once for a batch of output.
func (j *join) addPairs(side int, changes *arrangement.Changes, run *arrangement.Run, key arrangement.Key, group []byte, when arrangement.When) error {
	mine, theirs := &j.sides[side], &j.sides[1-side]
	for next := run.First; next < run.End; {
		first, widest := mine.rows.Len(), 0
		for more := true; more; more = next < run.End && !mine.rows.Full() {
			row, diff := changes.At(int(next))
			mine.rows.Add(row, diff)
			next, widest = next+1, max(widest, len(row))
		}
		err := walkRows(theirs.handle, key, group, when, func(row []byte, count int64) error {
			match := int32(theirs.rows.Len())
			theirs.rows.Add(row, count)
			for i, diff := range mine.rows.Diffs()[first:] {
				product, err := multiplyCounts(diff, count)
				if err != nil {
					return err
				}
				mine.picked, theirs.picked = append(mine.picked, int32(first+i)), append(theirs.picked, match)
				j.out.Diffs = append(j.out.Diffs, product)
				if j.pickedBytes += widest + len(row); j.pickedBytes >= batch.MaxBytes {
					if err := j.emitPicked(); err != nil {
						return err
					}
				}
			}
			if j.out.Len() < batch.Size && !theirs.rows.Full() {
				return nil
			}
			defer theirs.clear()
			return j.emitPicked()
		})
		if err == nil && mine.rows.Full() {
			err = j.emitAll()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addAlone outputs a row with NULL for the other side.
func (j *join) addAlone(side int, row []byte, diff int64) error {
	mine, theirs := &j.sides[side], &j.sides[1-side]
	if theirs.nullRow == 0 {
		theirs.rows.AddNulls(0)
		theirs.nullRow = theirs.rows.Len()
	}
	mine.picked, theirs.picked = append(mine.picked, int32(mine.rows.Len())), append(theirs.picked, int32(theirs.nullRow-1))
	mine.rows.Add(row, diff)
	if j.out.Diffs = append(j.out.Diffs, diff); j.out.Len() < batch.Size && !mine.rows.Full() {
		return nil
	}
	return j.emitAll()
}

func (j *join) emitPicked() error {
	for i, output := range j.spec.outputs {
		side := &j.sides[output.side]
		j.out.Columns[i].Gather(&side.rows.Rows().Columns[output.column], side.picked)
	}
	err := j.emit(j.out)
	j.clearPicked()
	return err
}

func (j *join) emitAll() error {
	defer j.reset()
	return j.emitPicked()
}

func (j *join) clearPicked() {
	j.out.Diffs, j.pickedBytes = j.out.Diffs[:0], 0
	for side := range j.sides {
		j.sides[side].picked = j.sides[side].picked[:0]
	}
}

func (j *join) reset() {
	j.clearPicked()
	for side := range j.sides {
		j.sides[side].clear()
	}
}

func (s *joinSide) clear() {
	s.rows.Reset()
	s.nullRow = 0
}
