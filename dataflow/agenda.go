package dataflow

import (
	"container/heap"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// agenda has the changes that wait for their round of a recursion.
type agenda struct {
	changes map[int64]*arrangement.Changes
	rounds  roundQueue
	spare   *arrangement.Changes
}

func (a *agenda) at(round int64) *arrangement.Changes {
	changes := a.changes[round]
	if changes != nil {
		return changes
	}
	if changes, a.spare = a.spare, nil; changes == nil {
		changes = new(arrangement.Changes)
	}
	if a.changes == nil {
		a.changes = map[int64]*arrangement.Changes{}
	}
	a.changes[round] = changes
	heap.Push(&a.rounds, round)
	return changes
}

// next takes out the earliest round. Its changes are nil if there is none.
func (a *agenda) next() (int64, *arrangement.Changes) {
	if len(a.rounds) == 0 {
		return 0, nil
	}
	round := heap.Pop(&a.rounds).(int64)
	defer delete(a.changes, round)
	return round, a.changes[round]
}

func (a *agenda) recycle(changes *arrangement.Changes) {
	changes.Reset()
	a.spare = changes
}

func (a *agenda) clear() { a.changes, a.rounds = nil, a.rounds[:0] }

// roundQueue is a heap.
type roundQueue []int64

func (q roundQueue) Len() int           { return len(q) }
func (q roundQueue) Less(i, j int) bool { return q[i] < q[j] }
func (q roundQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *roundQueue) Push(round any)    { *q = append(*q, round.(int64)) }

func (q *roundQueue) Pop() any {
	last := len(*q) - 1
	round := (*q)[last]
	*q = (*q)[:last]
	return round
}
