package dataflow

import (
	"bytes"
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// recursion is differential iteration: time within an epoch is the round, which
// every row in the loop carries. Changes wait until their round is the earliest,
// and a round without changes costs nothing.
//
// With Distinct, a row has a count for each round that derives it, and is in the
// first of these. Its support is thus always from earlier rounds, so a cycle
// cannot hold itself up. A row that loses its round leaves at once, and returns
// in its next one only if that support outlasts the rounds between. A change
// costs the rows whose first round it changes, and their derivations.
//
// The loop's members work on every worker, and the recursion on the first.
type recursion struct {
	packedOutput
	spec *plan.Recursion
	// arrived has this worker's input. Its items are a round and a packed row.
	arrived arrangement.Changes
	key     []byte
	columns []int

	agenda agenda
	// absent has the keys of the rows that have left and may return in this step.
	absent      map[string]bool
	derivations *arrangement.Handle
	entries     []arrangement.Entry
	// leaders has the first derivation of a row, by arrangement.When.
	leaders [2][]byte
	// released has the changes that one flush makes to the rounds' rows.
	released arrangement.Changes
	budget   budget
	// settled says that the last flush found nothing to do.
	settled bool
}

const roundSize = 4

// reminder is an item, after those of every round, that has a row looked at again.
var reminder = []byte{0xff}

func roundOf(item []byte) int64 { return int64(binary.BigEndian.Uint32(item)) }

func newRecursion(s *site, p *plan.Recursion) *recursion {
	r := &recursion{packedOutput: newPackedOutput(s), spec: p, columns: sequence(0, len(s.types)-1), absent: map[string]bool{}}
	r.budget = budget{limit: p.Limit, handle: s.open(s.node, 0)}
	if p.Distinct {
		r.derivations = s.open(s.node, 1)
	}
	return r
}

func (r *recursion) push(port int, b *batch.Batch) error {
	width := len(r.columns)
	for row, diff := range b.Diffs {
		var key arrangement.Key
		if r.spec.Distinct {
			r.key = b.AppendKey(r.key[:0], r.columns, row)
			key.Bytes = r.key
		}
		round := uint32(0)
		if port > 0 {
			round = uint32(b.Columns[width].Words[row]) + 1
		}
		if r.spec.Rounds > 0 && int64(round) >= r.spec.Rounds {
			continue
		}
		r.arrived.End(batch.PackRow(binary.BigEndian.AppendUint32(r.arrived.Begin(key), round), b.Columns[:width], row), diff)
	}
	return nil
}

// gather moves every worker's input to the agenda.
func (r *recursion) gather() {
	for _, s := range r.sites {
		arrived := &s.operator.(*recursion).arrived
		for i := range arrived.Len() {
			item, diff := arrived.At(i)
			r.agenda.at(roundOf(item)).Add(arrangement.KeyOf(arrived.KeyAt(i)), item, diff)
		}
		arrived.Reset()
		s.pending = 0
	}
}

// flush gives the changes of the earliest round that has any. After the last, it
// gives the rows that were held back and now fit.
func (r *recursion) flush() error {
	if r.worker != 0 {
		return nil
	}
	r.released.Reset()
	round, changes := r.agenda.next()
	if changes == nil {
		return r.finish()
	}
	defer r.agenda.recycle(changes)
	r.settled = false
	if changes.Sort(); r.spec.Distinct {
		err := eachRun(changes, r.derivations, arrangement.Now, &r.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
			return r.reviseRow(round, changes, run, e)
		})
		if err != nil {
			return err
		}
		changes = &r.released
	}
	if err := r.budget.admit(changes, r.release); err != nil {
		return err
	}
	if r.private && r.budget.exceeded() {
		return r.budget.failure()
	}
	return r.emitRound()
}

func (r *recursion) finish() error {
	released, change, err := r.budget.settle(r.release)
	if r.settled = !released; err == nil && change != 0 {
		err = r.fail(r.budget.failure(), change)
	}
	if err != nil {
		return err
	}
	return r.emitRound()
}

// reviseRow applies one round's changes to the derivations of a row.
func (r *recursion) reviseRow(round int64, changes *arrangement.Changes, run *arrangement.Run, e *arrangement.Entry) (err error) {
	first, end, group := int(run.First), int(run.End), e.Value
	if item, _ := changes.At(end - 1); bytes.Equal(item, reminder) {
		end--
	}
	for _, when := range bothStates {
		if when == arrangement.Now && first < end {
			group, err = r.derivations.Merge(e, changes, first, end)
		}
		if err == nil {
			r.leaders[when], _, err = r.derivations.ItemAt(r.leaders[when][:0], e.Key, group, arrangement.Now, 0)
		}
		if err != nil {
			return err
		}
	}
	shown, leader := r.leaders[arrangement.Before], r.leaders[arrangement.Now]
	if r.absent[string(e.Bytes)] {
		shown = nil
		delete(r.absent, string(e.Bytes))
	}
	if bytes.Equal(shown, leader) {
		return nil
	}
	if len(shown) > 0 {
		r.released.Add(arrangement.Key{}, shown, -1)
	}
	if len(leader) > 0 && roundOf(leader) <= round {
		r.released.Add(arrangement.Key{}, leader, 1)
	} else if len(leader) > 0 {
		r.absent[string(e.Bytes)] = true
		r.agenda.at(roundOf(leader)).Add(e.Key, reminder, 1)
	}
	return nil
}

// release outputs a change to the rows of a round.
func (r *recursion) release(item []byte, diff int64) error {
	r.row = batch.PackWord(append(r.row[:0], item[roundSize:]...), roundOf(item))
	if r.out.Add(r.row, diff); !r.out.Full() {
		return nil
	}
	return r.emitRound()
}

func (r *recursion) emitRound() error {
	if working := r.loop.working; working != nil && r.out.Len() > 0 {
		if err := r.send(edge{to: r.run.instances[working]}, r.out.Rows()); err != nil {
			return err
		}
	}
	return r.emitRest()
}

func (r *recursion) reset() {
	r.out.Reset()
	r.arrived.Reset()
	r.agenda.clear()
	clear(r.absent)
	r.budget.loaded = false
}
