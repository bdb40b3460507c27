package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
)

// mapper filters and projects. It is linear: Δf(A) = f(ΔA).
type mapper struct {
	*site
	projection *eval.Projection
	env        *Env
}

func (m *mapper) push(_ int, b *batch.Batch) error {
	out, failures := m.projection.Apply(b)
	for _, failure := range failures {
		if err := m.failRow(failure.Err, b, int(failure.Row), m.env); err != nil {
			return err
		}
	}
	return m.emit(out)
}

// volatileMapper is a mapper whose result may differ between the copies of a row.
// Only a query has one, so its diffs are positive.
type volatileMapper struct {
	*mapper
	rowByRow bool
}

func (m *volatileMapper) push(port int, b *batch.Batch) error {
	return b.EachSingly(func(b *batch.Batch) error {
		if !m.rowByRow {
			return m.mapper.push(port, b)
		}
		one := batch.New(b.Types())
		for row := range b.Diffs {
			one.Reset()
			one.AppendRow(b, row, 1)
			if err := m.mapper.push(port, one); err != nil {
				return err
			}
		}
		return nil
	})
}

// forwarder passes batches on: it is a union, and the input of a table.
type forwarder struct{ *site }

func newForwarder(s *site) operator { return forwarder{s} }

func (f forwarder) push(_ int, b *batch.Batch) error { return f.emit(b) }

// output hands a query's rows to its caller.
type output func(*batch.Batch) error

func (o output) push(_ int, b *batch.Batch) error { return o(b) }
