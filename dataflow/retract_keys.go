package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// A change can name rows by their keys. Each worker then reads its own of them from the input's
// arrangement, takes them out as they are packed, and unpacks only what the views scan.

// keyRetraction is one such change.
type keyRetraction struct {
	rows *instance
	// wanted has, for each worker, the keys that it has found for each.
	wanted [][]*arrangement.Changes
	// scanned lists the columns that the input's other consumers read.
	scanned []int
}

// Retracted returns how many rows the changes by key of the last step have found.
func (g *Graph) Retracted() int64 { return g.live.retracted.Load() }

func (r *run) retractKeys(of *relation, keys []*batch.Batch) error {
	input, k := r.instances[of.changes], &keyRetraction{rows: r.instances[of.rows], wanted: make([][]*arrangement.Changes, r.workers)}
	for _, e := range input.consumers() {
		if e.to.kind == scanKind {
			k.scanned = append(k.scanned, e.to.scanned...)
		} else if e.to != k.rows {
			k.scanned = append(k.scanned, sequence(0, len(input.types))...)
		}
	}
	slices.Sort(k.scanned)
	k.scanned = slices.Compact(k.scanned)
	for worker := range k.wanted {
		for range r.workers {
			wanted := spareKeys.Get().(*arrangement.Changes)
			defer spareKeys.Put(wanted)
			wanted.Reset()
			k.wanted[worker] = append(k.wanted[worker], wanted)
		}
	}
	parallel, all := countChanges(keys) >= parallelRows, sequence(0, len(keys[0].Columns))
	err := r.phase(input, parallel, func(s *site) error {
		encoded := &k.at(s).keys
		for _, b := range keys {
			for first, end := b.Len()*s.worker/r.workers, b.Len()*(s.worker+1)/r.workers; first < end; first += keyStretch {
				for _, key := range encoded.of(b, all, first, end) {
					k.wanted[s.worker][key.Worker(r.workers)].Add(key, nil, 1)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.phase(input, parallel, k.retract)
}

// at returns the input's arrange operator on the worker of a site.
func (k *keyRetraction) at(s *site) *arrange { return k.rows.sites[s.worker].operator.(*arrange) }

func (k *keyRetraction) retract(s *site) error {
	wanted, a := k.wanted[s.worker][s.worker], k.at(s)
	for sender := range k.wanted {
		if sender != s.worker {
			wanted.Append(k.wanted[sender][s.worker])
		}
	}
	wanted.Sort()
	if a.leaving == nil || !slices.Equal(a.leavingColumns, k.scanned) {
		a.leaving, a.leavingColumns = batch.NewUnpacker(s.types, k.scanned), k.scanned
	}
	defer a.leaving.Reset()
	for first := 0; first < len(wanted.Runs); first += arrangement.FetchSize {
		a.entries = wanted.Entries(a.entries, first)
		if err := a.handle.Fetch(a.entries, arrangement.Now); err != nil {
			return err
		}
		if err := k.takeOut(s, a); err != nil {
			return err
		}
	}
	return k.emit(s, a)
}

// takeOut retracts the rows of the entries that have been fetched.
func (k *keyRetraction) takeOut(s *site, a *arrange) error {
	// An arrangement that passes its changes on has to take them as changes.
	passesOn, hasViews, found := len(a.readers) > 0 || a.hasConsumers(), len(s.outputs) > 1 || len(s.switchboards) > 0, 0
	for i := range a.entries {
		e := &a.entries[i]
		row, count, only := arrangement.OnlyItem(e.Value)
		if e.Value, e.Unchanged = nil, !only; !only {
			continue
		}
		if found++; passesOn {
			a.received().Add(e.Key, row, -count)
		}
		if !hasViews {
			continue
		}
		if a.leaving.Add(row, -count); a.leaving.Full() {
			if err := k.emit(s, a); err != nil {
				return err
			}
		}
	}
	if found == 0 {
		return s.run.ctx.Err()
	}
	s.run.retracted.Add(int64(found))
	s.rowsOut.Add(int64(found))
	a.rowsIn.Add(int64(found))
	if !passesOn {
		// It has nothing to flush, and yet its step has to be ended or undone.
		s.wake(k.rows, 1)
		a.handle.PutAll(a.entries)
		a.rowsOut.Add(int64(found))
	} else if s.wake(k.rows, found); a.bounded {
		return a.bound()
	}
	return s.run.ctx.Err()
}

// emit sends the rows that are leaving to every consumer but the arrangement.
func (k *keyRetraction) emit(s *site, a *arrange) (err error) {
	if a.leaving.Len() == 0 {
		return nil
	}
	defer a.leaving.Reset()
	b := a.leaving.Rows()
	for i := 0; i < len(s.switchboards) && err == nil; i++ {
		err = s.dispatch(s.switchboards[i], b)
	}
	for i := 0; i < len(s.outputs) && err == nil; i++ {
		if s.outputs[i].to != k.rows {
			err = s.send(s.outputs[i], b)
		}
	}
	return err
}
