package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// picker passes on some columns of each batch.
type picker struct {
	*site
	columns []int
	out     *batch.Batch
}

func newPicker(s *site, columns []int) *picker {
	return &picker{site: s, columns: columns, out: batch.New(s.types)}
}

func (p *picker) push(_ int, b *batch.Batch) error {
	for i, column := range p.columns {
		p.out.Columns[i] = b.Columns[column]
		p.out.Columns[i].Type = p.types[i]
	}
	p.out.Diffs = b.Diffs
	return p.emit(p.out)
}

// rowReader turns the entries of the node that holds a relation into its rows.
type rowReader interface {
	// source is the handle whose entries add takes.
	source() *arrangement.Handle
	add(key arrangement.Key, value []byte) error
	// finish passes on the rows that are still buffered.
	finish() error
}

func newRowReader(to *picker) rowReader {
	holder := to.reads[0]
	if holder.view != nil {
		return newGroupReader(to, holder)
	}
	return &arrangedReader{to: to, handle: to.open(holder, 0), stored: batch.NewUnpacker(holder.types, to.columns)}
}

// arrangedReader reads an arrange node.
type arrangedReader struct {
	to     *picker
	handle *arrangement.Handle
	stored *batch.Unpacker
}

func (r *arrangedReader) source() *arrangement.Handle { return r.handle }

func (r *arrangedReader) add(key arrangement.Key, group []byte) error {
	if row, count, only := arrangement.OnlyItem(group); only {
		return r.addRow(row, count)
	}
	return walkRows(r.handle, key, group, arrangement.Now, r.addRow)
}

func (r *arrangedReader) addRow(row []byte, count int64) error {
	if r.stored.Add(row, count); r.stored.Full() {
		return r.finish()
	}
	return nil
}

func (r *arrangedReader) finish() error {
	defer r.stored.Reset()
	if r.to.private && r.stored.Full() {
		yieldCore()
	}
	return r.to.push(0, r.stored.Rows())
}

const scanKind = "scan"

// scan gives some columns of a relation: its present rows in a fill, and then its changes.
type scan struct {
	*picker
	rows rowReader
}

func newScan(s *site, columns []int) operator {
	p := newPicker(s, columns)
	if !s.run.filling {
		return p
	}
	return &scan{picker: p, rows: newRowReader(p)}
}

func (c *scan) fill(firstShard, endShard int) error {
	err := c.rows.source().Scan(firstShard, endShard, func(key, value []byte) error {
		return c.rows.add(arrangement.KeyOf(key), value)
	})
	if err != nil {
		return err
	}
	return c.rows.finish()
}

// walkRows visits every row of a group until visit fails.
func walkRows(h *arrangement.Handle, key arrangement.Key, group []byte, when arrangement.When, visit func(row []byte, count int64) error) error {
	var visitErr error
	err := h.Walk(key, group, when, 0, func(row []byte, count int64) bool {
		visitErr = visit(row, count)
		return visitErr == nil
	})
	if err != nil {
		return err
	}
	return visitErr
}

// values gives fixed rows, once.
type values struct {
	*site
	rows [][]plan.Expr
	env  *Env
}

func (v *values) flush() error {
	if v.worker != 0 {
		return nil
	}
	out := batch.New(v.types)
	for _, row := range v.rows {
		var err error
		for i := 0; i < len(row) && err == nil; i++ {
			err = eval.AppendScalar(&out.Columns[i], row[i], v.env)
		}
		if err == nil {
			out.Diffs = append(out.Diffs, 1)
			err = v.emitIfFull(out)
		} else {
			out.Truncate(out.Len())
			err = v.fail(err, 1)
		}
		if err != nil {
			return err
		}
	}
	return v.emit(out)
}

// given is a scan of rows that a query brought with it.
type given struct {
	to   *picker
	rows Rows
}

func (g *given) flush() error {
	return g.rows(func(b *batch.Batch) error { return g.to.push(0, b) })
}
