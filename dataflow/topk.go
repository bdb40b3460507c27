package dataflow

import (
	"bytes"
	"math"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// topK keeps each group's rows in an ordered arrangement. Its output is the
// first offset+limit rows minus the first offset. The change to the first n rows
// is the changes that sort before both the old and the new row n, plus the rows
// that cross between those two, so a change costs O(log rows) whatever n is.
type topK struct {
	orderedGroups
	spec  *plan.TopK
	items *order.Reader
	// result consolidates the output of one group.
	result arrangement.Changes
	before []byte
	// rows finds the end of the ties.
	rows       arrangement.Sequence
	boundaries [2][]byte
}

// rankedGroup is a group before and after a run of changes, by arrangement.When.
type rankedGroup struct {
	key     arrangement.Key
	states  [2][]byte
	changes *arrangement.Changes
	run     *arrangement.Run
}

func newTopK(s *site, p *plan.TopK, onlyGrows bool) operator {
	t := &topK{orderedGroups: newOrderedGroups(s, p.Keys, order.New(p.Order, nil, len(p.Schema))), spec: p}
	if t.items = t.order.NewReader(p.Schema); !s.seesOnlyInserts(onlyGrows) || p.Limit <= 0 || p.Limit > math.MaxInt32-p.Offset {
		return t
	}
	return newGrowingTopK(t)
}

func (t *topK) flush() error {
	changes, end := t.collect(), int64(math.MaxInt64)
	if t.spec.Limit != plan.NoLimit {
		end = t.spec.Offset + min(t.spec.Limit, end-t.spec.Offset)
	}
	err := eachRun(changes, t.handle, arrangement.Now, &t.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		t.before = append(t.before[:0], e.Value...)
		now, err := t.handle.Merge(e, changes, int(run.First), int(run.End))
		if err != nil {
			return err
		}
		group := rankedGroup{key: e.Key, states: [2][]byte{arrangement.Now: now, arrangement.Before: t.before}, changes: changes, run: run}
		t.result.Reset()
		ends, err := t.withTies(&group, end)
		if err != nil {
			return err
		}
		if err := t.addPrefixChange(&group, ends, 1); err != nil {
			return err
		}
		if err := t.addPrefixChange(&group, [2]int64{t.spec.Offset, t.spec.Offset}, -1); err != nil {
			return err
		}
		t.result.Sort()
		return t.addResult(e.Key, now)
	})
	if err != nil {
		return err
	}
	return t.emitRest()
}

// addResult outputs the change to a group that is now as given.
func (t *topK) addResult(key arrangement.Key, now []byte) error {
	if t.isNumbered() && t.result.Len() > 0 {
		return t.addNumbered(key, now)
	}
	for i := range t.result.Len() {
		item, diff := t.result.At(i)
		if err := t.add(t.items.Row(item), nil, diff); err != nil {
			return err
		}
	}
	return nil
}

// withTies returns, for each state, the end of the output that the limit puts at end.
func (t *topK) withTies(g *rankedGroup, end int64) (ends [2]int64, err error) {
	for when := range ends {
		if ends[when] = end; !t.spec.WithTies {
			continue
		}
		t.rows.Open(t.handle, g.key, g.states[when], arrangement.When(when))
		if last := t.rows.At(end - 1); last != nil {
			t.key = append(t.key[:0], order.Leading(last)...)
			ends[when] = t.rows.Through(t.key)
		}
		if t.rows.Err != nil {
			return ends, t.rows.Err
		}
	}
	return ends, nil
}

// addPrefixChange adds sign times the change to a group's first rows, of which n
// has the number in each state.
func (t *topK) addPrefixChange(g *rankedGroup, n [2]int64, sign int64) (err error) {
	if n == [2]int64{} {
		return nil
	}
	// ranks has the number of rows before each state's first row past n.
	var ranks [2]int64
	for when := range t.boundaries {
		t.boundaries[when], ranks[when], err = t.handle.ItemAt(t.boundaries[when][:0], g.key, g.states[when], arrangement.When(when), n[when])
		if err != nil {
			return err
		}
	}
	// An empty boundary is past the end of its group.
	lower := arrangement.Now
	if now, before := t.boundaries[arrangement.Now], t.boundaries[arrangement.Before]; len(now) == 0 || len(before) > 0 && bytes.Compare(before, now) < 0 {
		lower = arrangement.Before
	}
	boundary, growth := t.boundaries[lower], int64(0)
	for i := g.run.First; i < g.run.End; i++ {
		item, diff := g.changes.At(int(i))
		if len(boundary) > 0 && bytes.Compare(item, boundary) >= 0 {
			break
		}
		growth += diff
		t.result.Add(arrangement.Key{}, item, sign*diff)
	}
	if len(boundary) == 0 {
		return nil
	}
	if lower == arrangement.Now {
		ranks[arrangement.Before] = ranks[arrangement.Now] - growth
	} else {
		ranks[arrangement.Now] = ranks[arrangement.Before] + growth
	}
	if err := t.addRanks(g, arrangement.Before, ranks[arrangement.Before], n[arrangement.Before], -sign); err != nil {
		return err
	}
	return t.addRanks(g, arrangement.Now, ranks[arrangement.Now], n[arrangement.Now], sign)
}

// addRanks adds sign times the rows of one state from rank first up to end.
func (t *topK) addRanks(g *rankedGroup, when arrangement.When, first, end, sign int64) error {
	if first >= end {
		return nil
	}
	remaining := end - first
	return t.handle.Walk(g.key, g.states[when], when, first, func(item []byte, count int64) bool {
		t.result.Add(arrangement.Key{}, item, sign*min(count, remaining))
		remaining -= count
		return remaining > 0
	})
}
