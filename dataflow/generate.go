package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// generator applies set-returning functions. It is linear: a retracted row
// generates its values again. The last set is streamed, and any others are
// computed first, to go beside it.
type generator struct {
	*site
	sets  []plan.SetCall
	env   *Env
	calls []functions.Call
	// twins is nil if identical rows are to be expanded one by one.
	twins *twinMerger
	// out has the input's columns only while it is emitted, from the row of it that rows has for each.
	out  *batch.Batch
	rows []int32
	// bytes is the size of those, and rowBytes that of the latest.
	bytes, rowBytes int

	// The row that is being expanded has had so many values. More is addRow, bound once.
	input       *batch.Batch
	row, number int
	err         error
	more        func() bool
}

// maxBufferedValues bounds a set that is not streamed.
const maxBufferedValues = 1 << 26

var errSetTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "a set beside another has more than %d rows", maxBufferedValues).
	WithHint("Put the largest set last.")

func newGenerator(s *site, p *plan.Generate, mergesTwins bool, env *Env) *generator {
	g := &generator{site: s, sets: p.Sets, env: env, out: batch.New(s.types)}
	for i, set := range p.Sets {
		out := &types.Vector{Type: s.types[len(p.Input.Types())+i]}
		g.calls = append(g.calls, functions.Call{Env: &env.Env, Args: make([]*types.Vector, len(set.Args)), Out: out})
	}
	if g.more = g.addRow; mergesTwins {
		g.twins = &twinMerger{}
	}
	return g
}

func (g *generator) push(_ int, b *batch.Batch) error {
	if g.clear(); g.twins != nil {
		b = g.twins.merge(b)
	}
	for i, set := range g.sets {
		for arg, column := range set.Args {
			g.calls[i].Args[arg] = &b.Columns[column]
		}
	}
	for row := range b.Diffs {
		failure, err := g.expand(b, row)
		if failure != nil && err == nil {
			err = g.failRow(failure, b, row, g.env)
		}
		if err != nil {
			return err
		}
	}
	return g.emitFrom(b)
}

func (g *generator) emitFrom(b *batch.Batch) error {
	defer g.clear()
	for i := range b.Columns {
		g.out.Columns[i].Gather(&b.Columns[i], g.rows)
	}
	return g.emit(g.out)
}

func (g *generator) clear() {
	g.out.Reset()
	g.rows, g.bytes = g.rows[:0], 0
}

// expand outputs the values for one row, as far as the row's own failure.
func (g *generator) expand(b *batch.Batch, row int) (failure, err error) {
	last, longest := len(g.sets)-1, 0
	for i := range last {
		values := g.calls[i].Out
		if failure = g.generate(i, row, func() bool { return values.Len() <= maxBufferedValues }); failure != nil {
			return failure, nil
		}
		if longest = max(longest, values.Len()); longest > maxBufferedValues {
			return errSetTooLarge, nil
		}
	}
	g.input, g.row, g.number, g.err = b, row, 0, nil
	g.rowBytes = 0
	for i := range b.Columns {
		if v := &b.Columns[i]; v.Type.Kind.IsBytes() && !v.IsNull(row) {
			g.rowBytes += len(v.Bytes(row))
		}
	}
	for failure = g.generate(last, row, g.more); failure == nil && g.err == nil && g.number < longest; {
		g.addRow()
	}
	return failure, g.err
}

// addRow outputs the next values, and reports whether to go on.
func (g *generator) addRow() bool {
	b, row, last := g.input, g.row, len(g.sets)-1
	for i := range g.calls {
		values, at := g.calls[i].Out, g.number
		if i == last {
			at = 0
		}
		if out := &g.out.Columns[len(b.Columns)+i]; at < values.Len() {
			out.AppendFrom(values, at)
		} else {
			out.AppendNull()
		}
	}
	g.calls[last].Out.Reset()
	g.number, g.rows, g.bytes = g.number+1, append(g.rows, int32(row)), g.bytes+g.rowBytes
	g.out.Columns[len(g.out.Columns)-1].AppendWord(int64(g.number))
	if g.out.Diffs = append(g.out.Diffs, b.Diffs[row]); g.out.Len() >= batch.Size || g.bytes >= batch.MaxBytes || g.generatedBytes() >= batch.MaxBytes {
		g.err = g.emitFrom(b)
	}
	return g.err == nil
}

func (g *generator) generatedBytes() (bytes int) {
	for i := range g.calls {
		bytes += len(g.out.Columns[len(g.input.Columns)+i].Data)
	}
	return bytes
}

func (g *generator) generate(set, row int, more func() bool) error {
	c, function := &g.calls[set], g.sets[set].Function
	c.Out.Reset()
	for _, arg := range c.Args {
		if !function.SeesNulls && arg.IsNull(row) {
			return nil
		}
	}
	return function.Generate(c, int32(row), more)
}
