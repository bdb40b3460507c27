package dataflow

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// growingTopK is topK for an input that never retracts, where a row that has lost has lost
// for good. Each worker drops such rows before the exchange, as far as it can tell them. Without
// an offset or ties, a group stores only its output, and a change costs O(log limit). No item
// has to be found again to be retracted, so they are bare.
type growingTopK struct {
	*topK
	contest contest
}

func newGrowingTopK(t *topK) *growingTopK {
	return &growingTopK{topK: t, contest: contest{spec: t.spec, places: int(t.spec.Offset + t.spec.Limit), groups: newGrouper(typesAt(t.types, t.keys))}}
}

func (t *growingTopK) push(_ int, b *batch.Batch) error {
	for _, row := range t.contest.contenders(b) {
		changes, item := t.begin(b, int(row))
		changes.End(t.order.AppendBareItem(item, b, int(row)), b.Diffs[row])
	}
	return nil
}

func (t *growingTopK) flush() error {
	if t.spec.Offset > 0 || t.spec.WithTies {
		return t.topK.flush()
	}
	changes := t.collect()
	err := eachRun(changes, t.handle, arrangement.Now, &t.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		if err := t.admit(changes, run, e); err != nil || t.result.Len() == 0 {
			return err
		}
		if t.isNumbered() {
			t.before = append(t.before[:0], e.Value...)
		}
		now, err := t.handle.Merge(e, &t.result, 0, t.result.Len())
		if err != nil {
			return err
		}
		return t.addResult(e.Key, now)
	})
	if err != nil {
		return err
	}
	return t.emitRest()
}

// admit sets result to what a run of arrivals changes among the first rows of a group, in order.
func (t *growingTopK) admit(changes *arrangement.Changes, run *arrangement.Run, e *arrangement.Entry) error {
	limit, arrived := t.spec.Limit, int64(0)
	for i := run.First; i < run.End && arrived < limit; i++ {
		_, copies := changes.At(int(i))
		arrived += copies
	}
	// The stored rows before this rank stay, whatever arrives. The rest compete for the room that they leave.
	safe := min(arrangement.Count(e.Value), max(limit-arrived, 0))
	room, unwalked, next := limit-safe, limit-safe, run.First
	t.result.Reset()
	// enter takes in the arrivals before an item, or all if it is nil, and returns the copies of the item itself.
	enter := func(before []byte) (twins int64) {
		for ; next < run.End && room > 0; next++ {
			item, copies := changes.At(int(next))
			if before != nil && string(item) >= string(before) {
				if string(item) == string(before) {
					twins = copies
					next++
				}
				break
			}
			t.result.Add(arrangement.Key{}, item, min(copies, room))
			room -= min(copies, room)
		}
		return twins
	}
	err := t.handle.Walk(e.Key, e.Value, arrangement.Now, safe, func(item []byte, count int64) bool {
		count = min(count, unwalked)
		twins := enter(item)
		staying := min(count+twins, room)
		if room, unwalked = room-staying, unwalked-count; staying != count {
			t.result.Add(arrangement.Key{}, item, staying-count)
		}
		return unwalked > 0
	})
	enter(nil)
	return err
}

func (t *growingTopK) reset() {
	t.topK.reset()
	t.contest.reset()
}

// contest finds rows that cannot be among the first of their group. It compares scores, which
// are the first eight bytes of the sort keys: a row has lost if so many others have a lower one.
type contest struct {
	spec   *plan.TopK
	places int
	groups grouper
	// leaders has a heap of so many places for each group, highest score first, of which filled are in use.
	leaders []uint64
	filled  []int32

	scores []uint64
	rows   []int32
	key    []byte
}

// contestScores bounds the memory of a contest, which starts again when it is full.
const contestScores = 1 << 16

// contenders returns the rows of b that may yet win.
func (c *contest) contenders(b *batch.Batch) []int32 {
	c.rows = c.rows[:0]
	if c.groups.count()*c.places > contestScores {
		c.reset()
	}
	groups := c.groups.assign(b.Columns, c.spec.Keys, b.Len())
	if count := c.groups.count(); count*c.places > 2*contestScores {
		for row := range b.Diffs {
			c.rows = append(c.rows, int32(row))
		}
		return c.rows
	} else if count > len(c.filled) {
		c.filled = append(c.filled, make([]int32, count-len(c.filled))...)
		c.leaders = slices.Grow(c.leaders, count*c.places-len(c.leaders))[:count*c.places]
	}
	c.scores = c.scores[:0]
	for row, group := range groups {
		c.scores = append(c.scores, c.score(b, row))
		c.consider(int(group), c.scores[row])
	}
	for row, group := range groups {
		if int(c.filled[group]) < c.places || c.scores[row] <= c.leaders[int(group)*c.places] {
			c.rows = append(c.rows, int32(row))
		}
	}
	return c.rows
}

func (c *contest) score(b *batch.Batch, row int) uint64 {
	key := c.key[:0]
	for i := 0; i < len(c.spec.Order) && len(key) < 8; i++ {
		by := &c.spec.Order[i]
		key = types.AppendSortKey(key, &b.Columns[by.Column], row, by.Descending, by.NullsFirst)
	}
	c.key = binary.BigEndian.AppendUint64(key, 0)
	return binary.BigEndian.Uint64(c.key)
}

func (c *contest) consider(group int, score uint64) {
	heap, at := c.leaders[group*c.places:][:c.places], int(c.filled[group])
	if at < len(heap) {
		for c.filled[group]++; at > 0 && heap[(at-1)/2] < score; at = (at - 1) / 2 {
			heap[at] = heap[(at-1)/2]
		}
		heap[at] = score
		return
	}
	if score >= heap[0] {
		return
	}
	for at = 0; 2*at+1 < len(heap); {
		child := 2*at + 1
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= score {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = score
}

func (c *contest) reset() {
	c.groups.reset()
	c.leaders, c.filled = c.leaders[:0], c.filled[:0]
}
