package dataflow

import (
	"maps"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// Operator is what users are shown of one. The counts of a live one leave out its fill.
type Operator struct {
	// Owner is the relation or index that it serves.
	Owner plan.ID
	ID    uint64
	Kind  string
	// Origin is the part of the plan whose rows it gives, or nil.
	Origin plan.Node
	// Inputs has the operators that feed it.
	Inputs []uint64
	// RowsIn and RowsOut count changes, also those of steps that were taken back.
	RowsIn, RowsOut int64
	// StateRows is the rows of the relation that it holds, or else its entries in memory.
	StateRows int64
	Size
	// Busy is added up over the workers: see timing.go.
	Busy time.Duration
}

type stateSize struct {
	entries int64
	Size
}

func (n *node) stateSize() stateSize {
	size := stateSize{Size: sizeOf([]*node{n})}
	for _, a := range n.state {
		size.entries += int64(a.Entries())
	}
	return size
}

func (in *instance) notePeak() {
	now := in.stateSize()
	in.peak = stateSize{max(in.peak.entries, now.entries), Size{max(in.peak.Memory, now.Memory), max(in.peak.Disk, now.Disk)}}
}

// feeders leaves out the rows that a scan read in its fill.
func (n *node) feeders() []*node {
	if n.kind == scanKind {
		return n.inputs
	}
	return slices.Compact(slices.Concat(n.inputs, n.reads))
}

// observe reads only what any goroutine may.
func (in *instance) observe(state stateSize) Operator {
	o := Operator{Owner: in.owner, ID: in.order, Kind: in.kind, Origin: in.origin, StateRows: state.entries, Size: state.Size}
	if in.census != nil && len(in.state) > 0 {
		o.StateRows = in.census.rows.Load()
	}
	for _, s := range in.sites {
		o.RowsIn, o.RowsOut, o.Busy = o.RowsIn+s.rowsIn.Load(), o.RowsOut+s.rowsOut.Load(), o.Busy+time.Duration(s.busy.Load())
	}
	if in.kind == inputKind {
		o.RowsIn = o.RowsOut
	}
	for _, feeder := range in.feeders() {
		if feeder.owner != plan.ClockID {
			o.Inputs = append(o.Inputs, feeder.order)
		}
	}
	return o
}

// observe describes the operators of a query, with the most state that each had.
func (r *run) observe(nodes []*node) (all []Operator) {
	for _, n := range nodes {
		if in := r.instances[n]; in != nil && n.kind != outputKind {
			in.notePeak()
			all = append(all, in.observe(in.peak))
		}
	}
	return all
}

// Operators describes those of the snapshot's relations and indexes as they are now, upstream ones first.
// It waits for no step. One that has outlived what it was built for belongs to its oldest user.
func (s *Snapshot) Operators() (all []Operator) {
	s.graph.mutex.Lock()
	listed := maps.Clone(s.graph.listed)
	s.graph.mutex.Unlock()
	owners, heirs := map[*node]plan.ID{}, map[*node]plan.ID{}
	for id, r := range s.topology.relations {
		for _, n := range r.nodes {
			owners[n] = id
		}
	}
	for id, index := range s.topology.indexes {
		for pending := []*node{index}; len(pending) > 0; pending = pending[1:] {
			if n := pending[0]; n.owner == id {
				owners[n], pending = id, append(pending, n.inputs...)
			}
		}
	}
	for _, n := range slices.Backward(inOrder(maps.Keys(listed))) {
		owner, owned := owners[n]
		if !owned {
			owner, owned = heirs[n]
		}
		if !owned || owner == plan.ClockID {
			continue
		}
		for _, feeder := range n.feeders() {
			heirs[feeder] = owner
		}
		// A view's collection of errors is of interest once it has had one.
		if o := listed[n].observe(n.stateSize()); n.kind != errorsKind || o.RowsIn+o.StateRows+o.Disk > 0 {
			o.Owner = owner
			all = append(all, o)
		}
	}
	slices.Reverse(all)
	return all
}

// PlanOf returns the plan that a view runs, or nil.
func (s *Snapshot) PlanOf(view plan.ID) plan.Node {
	if r := s.topology.relations[view]; r != nil {
		return r.plan
	}
	return nil
}
