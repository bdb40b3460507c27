package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
)

// orderedGroups is the part that operators share which keep each group of their
// one input in order, in their first arrangement.
type orderedGroups struct {
	packedOutput
	keys    []int
	order   order.Order
	handle  *arrangement.Handle
	key     []byte
	entries []arrangement.Entry
}

func newOrderedGroups(s *site, keys []int, o order.Order) orderedGroups {
	return orderedGroups{packedOutput: newPackedOutput(s), keys: keys, order: o, handle: s.open(s.node, 0)}
}

func (g *orderedGroups) push(_ int, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		changes, item := g.begin(b, row)
		changes.End(g.order.AppendItem(item, b, row), diff)
	}
	return nil
}

// begin starts a change for the owner of a row's group.
func (g *orderedGroups) begin(b *batch.Batch, row int) (*arrangement.Changes, []byte) {
	g.key = b.AppendKey(g.key[:0], g.keys, row)
	key := arrangement.KeyOf(g.key)
	changes := g.outbox(key)
	return changes, changes.Begin(key)
}

// reviseEach applies the step's changes a group at a time, calls visit while rows
// has the two states of that group, and emits what remains of the output.
func (g *orderedGroups) reviseEach(rows *arrangement.Revision, visit func(arrangement.Key, *arrangement.Changes, *arrangement.Run) error) error {
	changes := g.collect()
	err := eachRun(changes, g.handle, arrangement.Now, &g.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		if err := rows.Revise(g.handle, e, changes, run); err != nil {
			return err
		}
		if err := visit(e.Key, changes, run); err != nil {
			return err
		}
		return rows.Err()
	})
	if err != nil {
		return err
	}
	return g.emitRest()
}

// keySet is an ordered set of keys for each group, in an arrangement of its own.
type keySet struct {
	handle  *arrangement.Handle
	changes arrangement.Changes
	entry   [1]arrangement.Entry
}

// note records whether a key is in the set in each state. A key is noted once.
func (k *keySet) note(key []byte, present [2]bool) {
	if present[arrangement.Now] && !present[arrangement.Before] {
		k.changes.Add(arrangement.Key{}, key, 1)
	} else if present[arrangement.Before] && !present[arrangement.Now] {
		k.changes.Add(arrangement.Key{}, key, -1)
	}
}

// revise applies what was noted to a group's set, and opens both of its states.
func (k *keySet) revise(group arrangement.Key, into *arrangement.Revision) error {
	defer k.changes.Reset()
	k.changes.Sort()
	return reviseGroup(k.handle, &k.entry, group, &k.changes, k.changes.Find(arrangement.Key{}), into)
}

// reviseGroup fetches one group into entry, and then is Revision.Revise.
func reviseGroup(h *arrangement.Handle, entry *[1]arrangement.Entry, key arrangement.Key,
	changes *arrangement.Changes, run *arrangement.Run, into *arrangement.Revision) error {
	entry[0].Key = key
	if err := h.Fetch(entry[:], arrangement.Now); err != nil {
		return err
	}
	return into.Revise(h, &entry[0], changes, run)
}

// bothStates lists the states of a group so that retractions come first.
var bothStates = [2]arrangement.When{arrangement.Before, arrangement.Now}
