package batch

import (
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/types"
)

// Pile keeps batches for later, within an account. It must be Reset after use.
type Pile struct {
	records spill.Log
	types   []types.Type
	record  []byte
}

// NewPile takes an account that may be nil.
func NewPile(memory *spill.Account) *Pile { return &Pile{records: spill.Log{Memory: memory}} }

// Add adds a copy of b, whose types are those of the others.
func (p *Pile) Add(b *Batch) {
	if b.Len() > 0 {
		p.types, p.record = b.Types(), b.AppendRecord(p.record[:0])
		p.records.Add(p.record)
	}
}

// Each lends visit the batches, in order.
func (p *Pile) Each(visit func(*Batch) error) error {
	b := New(p.types)
	return p.records.Each(func(_ int64, record []byte) error {
		if err := b.DecodeRecord(record); err != nil {
			return err
		}
		return visit(b)
	})
}

// Reset empties the pile.
func (p *Pile) Reset() { p.records.Reset() }
