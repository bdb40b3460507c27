package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Sorter orders rows and adds up the diffs of equal ones. Ties break by the
// whole row, as in a maintained ORDER BY with LIMIT.
type Sorter struct {
	columns []types.Type
	order   order.Order
	keep    int64
	rows    changeBuffer
	// charge has no budget if the rows stay in memory.
	charge
	// cutoff is an item at or after which no row can be among the first keep.
	cutoff  []byte
	scratch []byte
}

// NewSorter returns a sorter that needs to give only its first keep rows right,
// or all of them for plan.NoLimit. With a limit, diffs must be positive.
func NewSorter(columns []types.Type, keys []plan.SortKey, keep int64) *Sorter {
	return &Sorter{columns: columns, order: order.New(keys, nil, len(columns)), keep: keep}
}

// NewSorter returns one that uses files for what passes the graph's budget. The caller closes it.
func (g *Graph) NewSorter(columns []types.Type, keys []plan.SortKey, keep int64) *Sorter {
	s := NewSorter(columns, keys, keep)
	s.budget = g.budget
	return s
}

// Close lets go of the rows.
func (s *Sorter) Close() {
	s.rows.overflow.Release()
	s.set(0)
}

// Add takes a copy of b's rows.
func (s *Sorter) Add(b *batch.Batch) error {
	for row, diff := range b.Diffs {
		s.scratch = s.order.AppendItem(s.scratch[:0], b, row)
		if s.cutoff == nil || string(s.scratch) < string(s.cutoff) {
			s.rows.Add(arrangement.Key{}, s.scratch, diff)
		}
	}
	if s.keep != plan.NoLimit && int64(s.rows.Len()-batch.Size)/2 >= s.keep {
		s.trim()
	}
	if s.budget == nil || int64(s.rows.Bytes()) < s.budget.fillBytes/64 {
		return nil
	}
	if s.set(2 * int64(s.rows.Bytes())); int64(s.rows.Bytes()) <= s.budget.fillBytes {
		return nil
	}
	return s.rows.overflow.Take(s.budget.disk.Store, &s.rows.Changes)
}

// trim drops the rows in memory that cannot be among the first.
func (s *Sorter) trim() {
	s.rows.Sort()
	var kept arrangement.Changes
	for i := range s.rows.Len() {
		item, diff := s.rows.At(i)
		if int64(i) == s.keep {
			s.cutoff = slices.Clone(item)
			break
		}
		kept.Add(arrangement.Key{}, item, diff)
	}
	s.rows.Changes = kept
}

// Emit lends the rows to emit, in order.
func (s *Sorter) Emit(emit func(*batch.Batch) error) error {
	if err := s.rows.seal(s.budget); err != nil {
		return err
	}
	out := batch.New(s.columns)
	err := s.rows.eachChunk(arrangement.AnyCut, func(chunk *arrangement.Changes) error {
		for i := range chunk.Len() {
			item, diff := chunk.At(i)
			if out.AppendPacked(order.Row(item), diff); out.Full() {
				if err := emit(out); err != nil {
					return err
				}
				out.Reset()
			}
		}
		return nil
	})
	if err != nil || out.Len() == 0 {
		return err
	}
	return emit(out)
}
