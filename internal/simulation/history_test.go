package simulation

import (
	"fmt"
	"maps"
	"slices"
)

// epoch is the changes of a relation at one time.
type epoch struct {
	time    int64
	changes bag
}

// history has every epoch of a relation that anyone has been sent, in any life.
type history map[int64]bag

// add fails unless the epoch is new, or as it was before.
func (h history) add(e epoch) error {
	if before, seen := h[e.time]; seen && !maps.Equal(before, e.changes) {
		return fmt.Errorf("epoch %d was %v, and is now %v", e.time, before, e.changes)
	}
	h[e.time] = e.changes
	return nil
}

// replica is a snapshot of a relation, followed by its epochs.
type replica []epoch

// extend adds epochs, and fails if they repeat or skip any, or differ from the history.
func (r *replica) extend(h history, epochs []epoch) error {
	for _, e := range epochs {
		if len(*r) > 0 {
			last := r.time()
			if e.time <= last {
				return fmt.Errorf("epoch %d came after %d", e.time, last)
			}
			for time := range h {
				if last < time && time < e.time {
					return fmt.Errorf("epoch %d is missing between %d and %d", time, last, e.time)
				}
			}
			if err := h.add(e); err != nil {
				return err
			}
		}
		*r = append(*r, e)
	}
	for row, count := range r.sum() {
		if count < 0 {
			return fmt.Errorf("%s was retracted and is not there", row)
		}
	}
	return nil
}

func (r replica) time() int64 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1].time
}

func (r replica) sum() bag {
	sum := bag{}
	for _, e := range r {
		for row, diff := range e.changes {
			sum.add(row, diff)
		}
	}
	return sum
}

// appendChange adds a change to the last of some epochs, or to a new one.
func appendChange(epochs []epoch, time int64, row string, diff int) []epoch {
	if len(epochs) == 0 || epochs[len(epochs)-1].time != time {
		epochs = append(slices.Clip(epochs), epoch{time, bag{}})
	}
	epochs[len(epochs)-1].changes.add(row, diff)
	return epochs
}
