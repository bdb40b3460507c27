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
	// out has the input's columns only while it is emitted, from the row of it that rows has for each.
	out  *batch.Batch
	rows []int32
}

// maxBufferedValues bounds a set that is not streamed.
const maxBufferedValues = 1 << 26

var errSetTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "a set beside another has more than %d rows", maxBufferedValues).
	WithHint("Put the largest set last.")

func newGenerator(s *site, p *plan.Generate, env *Env) *generator {
	g := &generator{site: s, sets: p.Sets, env: env, out: batch.New(s.types)}
	for i, set := range p.Sets {
		out := &types.Vector{Type: s.types[len(p.Input.Types())+i]}
		g.calls = append(g.calls, functions.Call{Env: &env.Env, Args: make([]*types.Vector, len(set.Args)), Out: out})
	}
	return g
}

func (g *generator) push(_ int, b *batch.Batch) error {
	g.clear()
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
	g.rows = g.rows[:0]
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
	number := 0
	addRow := func() bool {
		g.rows = append(g.rows, int32(row))
		for i := range g.calls {
			values, at := g.calls[i].Out, number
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
		number++
		g.out.Columns[len(g.out.Columns)-1].AppendWord(int64(number))
		if g.out.Diffs = append(g.out.Diffs, b.Diffs[row]); g.out.Full() {
			err = g.emitFrom(b)
		}
		return err == nil
	}
	for failure = g.generate(last, row, addRow); failure == nil && err == nil && number < longest; {
		addRow()
	}
	return failure, err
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
