package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Shards is the number of parts in which waiting requests are listed.
const Shards = arrangement.Shards

// Waiting is a request that keeps rows out of a view.
type Waiting struct {
	View    plan.ID
	Request []byte
	// Failure is what the results have in place of a value, if anything.
	Failure string
}

// WaitingChanged reports whether requests may have come or gone since it was last called.
func (g *Graph) WaitingChanged() (changed bool) {
	changed, g.waitingChanged = g.waitingChanged, false
	return changed
}

// Waitlist is the requests that wait, as of a snapshot, for one relation of results.
type Waitlist struct {
	nodes   []*node
	waiting []*arrangement.Handle
	results *arrangement.Handle
	keys    requestKeys
}

// Waitlist returns one that is valid while s is. It leaves out views that have failed.
func (s *Snapshot) Waitlist(results plan.ID) *Waitlist {
	w := &Waitlist{}
	for _, r := range s.topology.relations {
		for _, n := range r.nodes {
			if n.awaits != nil && n.awaits.Results == results && n.health.failureAt(s.pin.Version) == nil {
				w.add(n, s.open)
			}
		}
	}
	return w
}

func (w *Waitlist) add(n *node, open func(*arrangement.Arrangement) *arrangement.Handle) {
	w.nodes, w.waiting, w.results = append(w.nodes, n), append(w.waiting, open(n.state[0])), open(n.reads[0].state[0])
}

// Operators returns how many there are in which requests may wait.
func (w *Waitlist) Operators() int { return len(w.nodes) }

// Each lends visit the requests of the shards from first up to end, once for each operator that has them.
func (w *Waitlist) Each(first, end int, visit func(Waiting) error) error {
	var row []byte
	for i, n := range w.nodes {
		err := w.waiting[i].Scan(first, end, func(key, group []byte) (err error) {
			found := []arrangement.Entry{{Key: arrangement.KeyOf(key)}}
			if row, _, err = w.waiting[i].ItemAt(row[:0], found[0].Key, group, arrangement.Now, 0); err != nil {
				return err
			}
			waiting := Waiting{View: n.owner, Request: batch.BytesOf(batch.Field(row, n.awaits.Request))}
			if err := w.results.Fetch(found, arrangement.Now); err != nil {
				return err
			}
			if result, err := resultIn(w.results, &found[0]); err != nil {
				return err
			} else if result != nil {
				waiting.Failure = string(batch.BytesOf(batch.Field(result, plan.ResultFailure)))
			}
			return visit(waiting)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// IsPending reports whether a request waits, and has not failed.
func (w *Waitlist) IsPending(key RequestKey) (bool, error) {
	entry := []arrangement.Entry{{Key: w.keys.encode(key)}}
	for _, h := range w.waiting {
		if err := h.Fetch(entry, arrangement.Now); err != nil {
			return false, err
		}
		if len(entry[0].Value) > 0 {
			err := w.results.Fetch(entry, arrangement.Now)
			return len(entry[0].Value) == 0, err
		}
	}
	return false, nil
}
