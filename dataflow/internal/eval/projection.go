package eval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Projection filters batches and computes their output columns, on one goroutine.
type Projection struct {
	filters, outputs []evaluator
	outputTypes      []types.Type
	frame            frame
	every, selected  []int32
	// whole lends the computed vectors as they are; narrowed has some of their rows.
	whole, narrowed *batch.Batch
}

// NewProjection compiles filters and outputs.
func NewProjection(filters, outputs []plan.Expr, outputTypes []types.Type, env *Env) *Projection {
	c := compiler{env: env}
	return &Projection{
		filters: c.compileAll(filters), outputs: c.compileAll(outputs), outputTypes: outputTypes,
		whole: batch.New(outputTypes), narrowed: batch.New(outputTypes),
	}
}

// Apply returns the output for the rows of in that pass and do not fail, and
// the first error of each row that fails. Both are valid while in is unchanged,
// until the next call.
func (p *Projection) Apply(in *batch.Batch) (*batch.Batch, []functions.Failure) {
	f := &p.frame
	f.columns, f.length, f.failures, f.warnings = in.Columns, in.Len(), f.failures[:0], f.warnings[:0]
	f.number++
	for len(p.every) < f.length {
		p.every = append(p.every, int32(len(p.every)))
	}
	rows := p.every[:f.length]
	for i := 0; i < len(p.filters) && len(rows) > 0; i++ {
		rows = p.passing(p.filters[i].eval(f, rows), rows)
	}
	for i := 0; i < len(p.outputs) && len(rows) > 0; i++ {
		p.whole.Columns[i] = *p.outputs[i].eval(f, rows)
		p.whole.Columns[i].Type = p.outputTypes[i]
	}
	if len(f.failures) > 0 {
		rows = p.dropFailed(rows)
	}
	if len(rows) == f.length && len(rows) > 0 {
		p.whole.Diffs = in.Diffs
		return p.whole, nil
	}
	for i := range p.narrowed.Columns {
		p.narrowed.Columns[i].Gather(&p.whole.Columns[i], rows)
	}
	p.narrowed.Diffs = p.narrowed.Diffs[:0]
	for _, row := range rows {
		p.narrowed.Diffs = append(p.narrowed.Diffs, in.Diffs[row])
	}
	return p.narrowed, f.failures
}

// Warnings returns those of the last Apply. Each comes once for a row, however often a shared call was computed.
func (p *Projection) Warnings() []functions.Failure {
	if len(p.frame.warnings) < 2 {
		return p.frame.warnings
	}
	compare := func(a, b functions.Failure) int {
		return cmp.Or(cmp.Compare(a.Row, b.Row), strings.Compare(a.Err.Error(), b.Err.Error()))
	}
	slices.SortStableFunc(p.frame.warnings, compare)
	p.frame.warnings = slices.CompactFunc(p.frame.warnings, func(a, b functions.Failure) bool { return compare(a, b) == 0 })
	return p.frame.warnings
}

func (p *Projection) passing(filter *types.Vector, rows []int32) []int32 {
	p.selected = slices.Grow(p.selected[:0], len(rows))[:len(rows)]
	selected, kept := p.selected, 0
	if filter.MayHaveNulls() {
		for _, row := range rows {
			selected[kept] = row
			kept += int(boolWord(holds(filter, row)))
		}
	} else {
		for _, row := range rows {
			selected[kept] = row
			kept += int(filter.Words[row])
		}
	}
	return selected[:kept]
}

func (p *Projection) dropFailed(rows []int32) []int32 {
	f := &p.frame
	slices.SortStableFunc(f.failures, func(a, b functions.Failure) int { return cmp.Compare(a.Row, b.Row) })
	f.failures = slices.CompactFunc(f.failures, func(a, b functions.Failure) bool { return a.Row == b.Row })
	failed := f.failures
	p.selected = p.selected[:0]
	for _, row := range rows {
		for len(failed) > 0 && failed[0].Row < row {
			failed = failed[1:]
		}
		if len(failed) == 0 || failed[0].Row != row {
			p.selected = append(p.selected, row)
		}
	}
	return p.selected
}

// AppendScalar evaluates an expression that reads no column, and appends its value to out.
func AppendScalar(out *types.Vector, expr plan.Expr, env *Env) error {
	switch e := expr.(type) {
	case *plan.Constant:
		out.AppendValue(e.Value)
	case *plan.Parameter:
		out.AppendValue(env.Parameters[e.Index])
	default:
		f := frame{length: 1}
		value := (&compiler{env: env}).compile(expr).eval(&f, []int32{0})
		if len(f.failures) > 0 {
			return f.failures[0].Err
		}
		for _, warning := range f.warnings {
			env.Warning(warning.Err)
		}
		out.AppendFrom(value, 0)
	}
	return nil
}
