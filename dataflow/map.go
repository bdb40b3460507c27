package dataflow

import (
	"math"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// mapper filters and projects. It is linear: Δf(A) = f(ΔA).
type mapper struct {
	*site
	projection *eval.Projection
	env        *Env
	// computed lists the outputs that can be far wider than the input. If there are any, it
	// takes at most stride rows at once, as many as its last output says will fit in a batch.
	computed []int
	stride   int
	part     *batch.Batch
	rows     []int32
}

func newMapper(s *site, p *plan.Map, env *Env) *mapper {
	const firstStride = 16
	m := &mapper{site: s, projection: eval.NewProjection(p.Filters, p.Outputs, p.Schema, env), env: env, stride: math.MaxInt}
	for i, output := range p.Outputs {
		if _, plain := output.(*plan.Column); !plain && p.Schema[i].Kind.IsBytes() && p.Schema[i].Kind != types.Numeric {
			m.computed, m.stride = append(m.computed, i), firstStride
		}
	}
	return m
}

func (m *mapper) push(_ int, b *batch.Batch) error {
	if b.Len() <= m.stride {
		return m.apply(b)
	}
	if m.part == nil {
		m.part = batch.New(b.Types())
	}
	for first := 0; first < b.Len(); first += len(m.rows) {
		m.rows = m.rows[:0]
		for row := range min(m.stride, b.Len()-first) {
			m.rows = append(m.rows, int32(first+row))
		}
		for i := range b.Columns {
			m.part.Columns[i].Gather(&b.Columns[i], m.rows)
		}
		m.part.Diffs = b.Diffs[first : first+len(m.rows)]
		if err := m.apply(m.part); err != nil {
			return err
		}
	}
	return nil
}

// adjustStride follows an output.
func (m *mapper) adjustStride(out *batch.Batch) {
	const batchBytes = 1 << 20
	bytes := 1
	for _, column := range m.computed {
		v := &out.Columns[column]
		if len(v.Data) < batchBytes/4 {
			bytes += len(v.Data)
			continue
		}
		// Its data may be that of a whole input.
		for row := range out.Len() {
			if !v.IsNull(row) {
				bytes += len(v.Bytes(row))
			}
		}
	}
	m.stride = max(batchBytes*out.Len()/bytes, 1)
}

func (m *mapper) apply(b *batch.Batch) error {
	out, failures := m.projection.Apply(b)
	if m.computed != nil && out.Len() > 0 {
		m.adjustStride(out)
	}
	for _, failure := range failures {
		if err := m.failRow(failure.Err, b, int(failure.Row), m.env); err != nil {
			return err
		}
	}
	for _, warning := range m.projection.Warnings() {
		if err := m.warn(warning.Err, b.Diffs[warning.Row], m.env); err != nil {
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
