package dataflow

import (
	"errors"
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// sweep says how to forget the state of one node.
type sweep struct {
	holder *node
	// arrangements are the holder's that it writes. It scans the first.
	arrangements []int
	// ending has the inputs whose end makes all of the state dead. Without those or marks, the holder is an outlet.
	ending []plan.ID
	// kind is that of the times that are compared with the marks.
	marks []plan.Mark
	kind  types.Kind
	// visit deletes what is dead of one entry.
	visit func(w *sweeper, key arrangement.Key, value []byte) error
}

// sweeper goes round its worker's shards of another node's state. Each deletion was
// paid for by an insertion, and what survives is paid for with credit that the
// holder earns as it works, so forgetting adds O(1) to a change.
//
// Its fields only pace it: without them it starts another round.
type sweeper struct {
	*site
	sweep
	handles []*arrangement.Handle
	// horizon is the first time that stays, in the unit of its kind.
	horizon int64
	// swept is the horizon at which the latest round began, and done how many shards that round is past.
	swept int64
	done  int
	// midway says that a round has begun and not ended.
	midway bool
	// credit is in items, and touched is how much of the holder's work has been turned into it.
	credit, touched int64
	// allowance is how many more items the step may delete.
	allowance int64
	due       bool

	entry   [1]arrangement.Entry
	dropped arrangement.Changes
	time    types.Vector
}

func (b *builder) addSweeper(spec sweep) {
	if !b.maintained {
		return
	}
	b.add(&node{kind: forgetKind, create: func(s *site) operator {
		w := &sweeper{site: s, sweep: spec, swept: math.MinInt64, time: types.Vector{Type: types.Of(spec.kind)}}
		for _, index := range spec.arrangements {
			w.handles = append(w.handles, s.open(spec.holder, index))
		}
		return w
	}}, 0)
}

func sweeperAt(s *site) *sweeper { return s.operator.(*sweeper) }

func (w *sweeper) findHorizon(promises Promises) (known bool) {
	if w.horizon = math.MaxInt64; len(w.ending) > 0 {
		return !slices.ContainsFunc(w.ending, func(id plan.ID) bool { return !slices.Contains(promises.Ended, id) })
	} else if len(w.marks) == 0 {
		return slices.Contains(promises.Unread, w.owner)
	}
	w.horizon, known = promises.horizon(w.marks, w.kind)
	return known
}

func (w *sweeper) wakeIfDue(promises Promises) {
	holder, touched := w.run.instances[w.holder], int64(0)
	for _, h := range holder.sites[w.worker].handles {
		touched += h.Touched
	}
	worked := max(touched-w.touched, 0)
	w.touched = touched
	moved := w.findHorizon(promises) && (w.midway || w.horizon > w.swept)
	if w.credit = min(w.credit+worked*entryItems/2+baseCredit, max(worked*entryItems, baseAllowance*entryItems)); !moved || w.credit <= 0 {
		return
	}
	w.due, w.allowance = true, baseAllowance+4*entryItems*worked
	w.wake(w.instance, int(1+min(worked, parallelRows)))
	// The holder takes part, without input, so that its state is committed or undone with the step.
	w.wake(holder, 0)
}

func (w *sweeper) flush() error {
	if !w.due {
		return nil
	}
	if !w.midway {
		w.swept, w.midway = w.horizon, true
	}
	first, end := arrangement.FirstShard(w.worker, w.run.workers), arrangement.FirstShard(w.worker+1, w.run.workers)
	for ; first+w.done < end; w.done++ {
		err := errEnough
		if w.credit > 0 {
			err = w.handles[0].Scan(first+w.done, first+w.done+1, func(key, value []byte) error {
				if w.allowance <= 0 {
					return errEnough
				}
				return w.visit(w, arrangement.KeyOf(key), value)
			})
		}
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	w.done, w.midway = 0, false
	return nil
}

func (w *sweeper) reset() { w.due = false }

func (w *sweeper) fetch(h *arrangement.Handle, key arrangement.Key) (*arrangement.Entry, error) {
	w.entry[0].Key = key
	return &w.entry[0], h.Fetch(w.entry[:], arrangement.Now)
}

// keep accounts for an entry that stays.
func (w *sweeper) keep() error {
	w.credit -= entryItems
	return nil
}

// erase deletes an entry that is not a group.
func (w *sweeper) erase(h *arrangement.Handle, key arrangement.Key) error {
	e, err := w.fetch(h, key)
	if err == nil {
		h.Put(e, nil)
		w.allowance--
	}
	return err
}

// drop deletes the items of a group that dead picks, to which it shows each once, in order. Where a sweep
// has one arrangement it may stop halfway; the parts of a key in several go together.
func (w *sweeper) drop(h *arrangement.Handle, key arrangement.Key, dead func(item []byte, count int64) bool) error {
	for rank := int64(0); ; {
		e, err := w.fetch(h, key)
		if err != nil {
			return err
		}
		w.dropped.Reset()
		err = h.Walk(key, e.Value, arrangement.Now, rank, func(item []byte, count int64) bool {
			if dead(item, count) {
				w.dropped.Add(key, item, -count)
			} else {
				rank, w.credit = rank+count, w.credit-1
			}
			return w.dropped.Len() < batch.Size
		})
		if err == nil && w.dropped.Len() > 0 {
			_, err = h.Merge(e, &w.dropped, 0, w.dropped.Len())
		}
		switch w.allowance -= int64(w.dropped.Len()); {
		case err != nil:
			return err
		case w.dropped.Len() < batch.Size && rank > 0:
			return w.keep()
		case w.dropped.Len() < batch.Size:
			return nil
		case w.allowance <= 0 && len(w.handles) == 1:
			return errEnough
		}
	}
}

// dropFrom is drop for a sweep of one arrangement, given the group as it was scanned. Dead may be shown an item twice.
// Most groups are small, and stay or go whole.
func (w *sweeper) dropFrom(key arrangement.Key, group []byte, dead func(item []byte, count int64) bool) error {
	h := w.handles[0]
	if !arrangement.IsLeaf(group) {
		return w.drop(h, key, dead)
	}
	var items, deadItems int64
	// A leaf needs no read.
	_ = h.Walk(key, group, arrangement.Now, 0, func(item []byte, count int64) bool {
		if items++; dead(item, count) {
			deadItems++
		}
		return true
	})
	switch deadItems {
	case 0:
		w.credit -= items
		return w.keep()
	case items:
		w.allowance -= items - 1
		return w.erase(h, key)
	}
	return w.drop(h, key, dead)
}

func dropGroup(w *sweeper, key arrangement.Key, _ []byte) error {
	return w.drop(w.handles[0], key, everyItem)
}

func everyItem([]byte, int64) bool { return true }

// field returns a time in a packed row, with infinity for NULL.
func (w *sweeper) field(row []byte, column int) int64 {
	w.time.Reset()
	if batch.UnpackValue(&w.time, batch.Field(row, column)); w.time.IsNull(0) {
		return types.Infinity
	}
	return w.time.Words[0]
}

func (w *sweeper) fieldIsBehind(row []byte, column int) bool { return w.field(row, column) < w.horizon }

// keyIsBehind is fieldIsBehind for the part of a key that follows those of the given kinds.
func (w *sweeper) keyIsBehind(key []byte, earlier []types.Kind) bool {
	for _, kind := range earlier {
		length, _ := types.SplitKey(key, kind)
		key = key[length:]
	}
	w.time.Reset()
	w.time.AppendFromKey(key)
	return !w.time.IsNull(0) && w.time.Words[0] < w.horizon
}
