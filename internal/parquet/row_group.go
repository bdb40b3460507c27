package parquet

import (
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// chunkBytes is the size that a chunk of long rows aims for.
const chunkBytes = 4 << 20

// span is the rows of a row group that are to be read.
type span struct {
	group *rowGroup
	// first numbers the group's first row within the file, and skip rows are left out.
	first, skip int64
}

type fieldReader struct {
	plan      *fieldPlan
	columns   []columnReader
	assembler assembler
}

// groupReader decodes one row group at a time, and keeps its buffers for the next.
type groupReader struct {
	fields []fieldReader
	span   span
	// done counts the rows that were read.
	done       int64
	chunkBytes int
}

func (r *Reader) newGroupReader() *groupReader {
	const allReadBytes, leastReadBytes, mostReadBytes = 8 << 20, 32 << 10, 2 << 20
	leaves := 1
	for _, plan := range r.plans {
		leaves += len(plan.leaves)
	}
	g := &groupReader{chunkBytes: r.file.buffer(4*chunkBytes) / 4}
	for _, plan := range r.plans {
		f := fieldReader{plan: plan, assembler: assembler{plan: plan, zone: r.zone}}
		for _, l := range plan.leaves {
			f.columns = append(f.columns, columnReader{
				leaf:   l.leaf,
				pages:  pageReader{file: r.file, readBytes: min(max(r.file.buffer(allReadBytes)/leaves, leastReadBytes), mostReadBytes)},
				values: valueReader{leaf: l.leaf, conversion: l.conversion},
			})
			f.assembler.cursors = append(f.assembler.cursors, cursor{entries: entries{values: types.Vector{Type: l.conversion.to}}})
		}
		g.fields = append(g.fields, f)
	}
	return g
}

func (g *groupReader) start(s span) { g.span, g.done = s, 0 }

func (g *groupReader) finished() bool { return g.span.group == nil || g.done == g.span.group.Rows }

// next fills c with more of the rows.
func (g *groupReader) next(c *Chunk) (err error) {
	defer refuseOnPanic(&err)
	if g.done == 0 {
		err = g.eachColumn(func(column *columnReader) error { return column.start(g.span.group) })
	}
	for err == nil && g.done < g.span.skip {
		err = g.read(g.span.skip-g.done, c)
	}
	if err == nil {
		err = g.read(g.span.group.Rows-g.done, c)
	}
	if err != nil || !g.finished() {
		return err
	}
	return g.eachColumn(func(column *columnReader) error {
		if !column.exhausted() {
			return damaged("it has more values than its rows need")
		}
		return nil
	})
}

func (g *groupReader) eachColumn(visit func(*columnReader) error) error {
	for _, f := range g.fields {
		for i := range f.columns {
			if err := visit(&f.columns[i]); err != nil {
				return f.plan.concerning(err)
			}
		}
	}
	return nil
}

func (p *fieldPlan) concerning(err error) error {
	if IsRefusal(err) {
		return fmt.Errorf("field %q: %w", p.name, err)
	}
	return err
}

func (g *groupReader) read(most int64, c *Chunk) error {
	rowBytes := 1
	if err := g.eachColumn(func(column *columnReader) error {
		err := column.advance()
		rowBytes += min(column.rowBytes(), chunkBytes)
		return err
	}); err != nil {
		return err
	}
	n := int(min(most, batch.Size, int64(max(g.chunkBytes/rowBytes, 1))))
	failed := faults(c.Faults[:0])
	for i := range g.fields {
		f, first := &g.fields[i], len(failed)
		if err := f.read(n, &c.Rows.Columns[i], &failed); err != nil {
			return f.plan.concerning(err)
		}
		for j := first; j < len(failed); j++ {
			failed[j].Column = i
		}
	}
	slices.SortStableFunc(failed, func(a, b Fault) int { return a.Row - b.Row })
	c.First, c.Faults = g.span.first+g.done, failed
	c.Rows.Diffs, _ = grow(c.Rows.Diffs[:0], n)
	fill(c.Rows.Diffs, 1)
	g.done += int64(n)
	return nil
}

func (f *fieldReader) read(n int, out *types.Vector, failed *faults) error {
	switch {
	case len(f.columns) == 0:
		repeat(out, types.Null, n)
		return nil
	case f.plan.root == nil:
		return f.columns[0].readFlat(n, out, failed)
	}
	for i := range f.columns {
		if err := f.columns[i].readNested(n, &f.assembler.cursors[i].entries); err != nil {
			return err
		}
	}
	return f.assembler.assemble(n, out, failed)
}

// repeat makes v so many rows of one value.
func repeat(v *types.Vector, value types.Value, n int) {
	v.Reset()
	v.AppendValue(value)
	v.Words, _ = grow(v.Words, n-1)
	if fill(v.Words, v.Words[0]); value.Null {
		v.Nulls, _ = grow(v.Nulls[:0], n>>6+1)
		fill(v.Nulls, ^uint64(0))
		v.Truncate(n)
	}
}

func fill[T any](s []T, value T) {
	if len(s) > 0 {
		s[0] = value
	}
	for n := 1; n < len(s); n *= 2 {
		copy(s[n:], s[:n])
	}
}
