package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Views that each begin with "column = constant", as one for each tenant does, are found
// from a row's value. So a change costs nothing in those that it cannot pass.

// selection says that a scan's only consumer drops every row whose column, in the relation, has another hash.
type selection struct {
	column int
	hash   uint64
}

// selectionOf returns that of a map over a scan, or nil. Only the first filter counts, since a later one sees no error that an earlier raises.
func selectionOf(m *plan.Map, scan *plan.Scan) *selection {
	if len(m.Filters) == 0 {
		return nil
	}
	call, isCall := m.Filters[0].(*plan.Call)
	if !isCall || call.Function.Name != "=" || len(call.Args) != 2 {
		return nil
	}
	for side, arg := range call.Args {
		column, isColumn := arg.(*plan.Column)
		constant, isConstant := call.Args[1-side].(*plan.Constant)
		if !isColumn || !isConstant {
			continue
		}
		if a, b := column.Type.Kind, constant.Type.Kind; a == b && a.KeyIsExact() || a.IsInteger() && b.IsInteger() {
			value, hash := types.Vector{Type: constant.Type}, [1]uint64{}
			value.AppendValue(constant.Value)
			mixValues(hash[:], &value)
			return &selection{scan.Columns[column.Index], hash[0]}
		}
	}
	return nil
}

// switchboard has the consumers of an instance that select by one column.
type switchboard struct {
	column int
	edges  []edge
	byHash map[uint64][]edge
}

func (in *instance) connect(e edge) {
	selects := e.to.selects
	if selects == nil {
		in.outputs = append(in.outputs, e)
		return
	}
	i := slices.IndexFunc(in.switchboards, func(s *switchboard) bool { return s.column == selects.column })
	if i < 0 {
		i, in.switchboards = len(in.switchboards), append(in.switchboards, &switchboard{column: selects.column, byHash: map[uint64][]edge{}})
	}
	s := in.switchboards[i]
	s.edges, s.byHash[selects.hash] = append(s.edges, e), append(s.byHash[selects.hash], e)
}

func (in *instance) disconnect(consumer *instance) {
	leads := func(e edge) bool { return e.to == consumer }
	if in.outputs = slices.DeleteFunc(in.outputs, leads); consumer.selects == nil {
		return
	}
	hash := consumer.selects.hash
	in.switchboards = slices.DeleteFunc(in.switchboards, func(s *switchboard) bool {
		if s.edges, s.byHash[hash] = slices.DeleteFunc(s.edges, leads), slices.DeleteFunc(s.byHash[hash], leads); len(s.byHash[hash]) == 0 {
			delete(s.byHash, hash)
		}
		return len(s.edges) == 0
	})
}

func (in *instance) hasConsumers() bool { return len(in.outputs)+len(in.switchboards) > 0 }

// consumers returns the edges that batches are sent on.
func (in *instance) consumers() []edge {
	all := slices.Clone(in.outputs)
	for _, s := range in.switchboards {
		all = append(all, s.edges...)
	}
	return all
}

// dispatcher is one worker's scratch for sending a batch through a switchboard.
type dispatcher struct {
	hashes []uint64
	// order has the rows, each under the top half of its hash.
	order []uint64
	rows  []int32
	part  *batch.Batch
}

// dispatch sends each consumer on a switchboard the rows that may pass it.
func (s *site) dispatch(board *switchboard, b *batch.Batch) error {
	// Up to so many filters cost less than sorting the rows among them.
	const few = 8
	if len(board.edges) <= few {
		return s.sendAll(board.edges, b)
	}
	if s.dispatcher == nil {
		s.dispatcher = &dispatcher{part: batch.New(s.types)}
	}
	d := s.dispatcher
	d.hashes, d.order = slices.Grow(d.hashes[:0], b.Len())[:b.Len()], d.order[:0]
	clear(d.hashes)
	mixValues(d.hashes, &b.Columns[board.column])
	for row, hash := range d.hashes {
		if board.byHash[hash] != nil {
			d.order = append(d.order, hash>>32<<32|uint64(row))
		}
	}
	slices.Sort(d.order)
	for rest := d.order; len(rest) > 0; rest = rest[len(d.rows):] {
		hash := d.hashes[uint32(rest[0])]
		d.rows, d.part.Diffs = d.rows[:0], d.part.Diffs[:0]
		for i := 0; i < len(rest) && d.hashes[uint32(rest[i])] == hash; i++ {
			d.rows, d.part.Diffs = append(d.rows, int32(rest[i])), append(d.part.Diffs, b.Diffs[uint32(rest[i])])
		}
		for i := range d.part.Columns {
			// One that nobody scans may be empty.
			if b.Columns[i].Len() > 0 {
				d.part.Columns[i].Gather(&b.Columns[i], d.rows)
			}
		}
		if err := s.sendAll(board.byHash[hash], d.part); err != nil {
			return err
		}
	}
	return nil
}
