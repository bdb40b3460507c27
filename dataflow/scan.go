package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// scan gives some columns of a relation: its present rows in a fill, and then
// its changes. With keys, it gives only the rows under them.
type scan struct {
	*site
	columns []int
	handle  *arrangement.Handle
	stored  unpacker
	out     *batch.Batch
}

func newScan(s *site, columns []int) *scan {
	c := &scan{site: s, columns: columns, out: batch.New(s.types)}
	if s.run.filling && len(s.reads) > 0 {
		c.handle, c.stored = s.open(s.reads[0], 0), newUnpacker(s.reads[0].types, columns)
	}
	return c
}

func (c *scan) push(_ int, b *batch.Batch) error {
	for i, column := range c.columns {
		c.out.Columns[i] = b.Columns[column]
		c.out.Columns[i].Type = c.types[i]
	}
	c.out.Diffs = b.Diffs
	return c.emit(c.out)
}

func (c *scan) fill(firstShard, endShard int) error {
	err := c.handle.Scan(firstShard, endShard, func(key, group []byte) error {
		return c.addGroup(arrangement.KeyOf(key), group)
	})
	if err != nil {
		return err
	}
	return c.emitStored()
}

func (c *scan) addGroup(key arrangement.Key, group []byte) error {
	return walkRows(c.handle, key, group, arrangement.Now, func(row []byte, count int64) error {
		if c.stored.add(row, count); c.stored.rows.Full() {
			return c.emitStored()
		}
		return nil
	})
}

func (c *scan) emitStored() error {
	err := c.push(0, c.stored.rows)
	c.stored.rows.Reset()
	return err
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

// lookup gives the rows under some keys, at one probe for each.
type lookup struct {
	scan *scan
	keys [][]plan.Expr
	env  *Env
}

func (l *lookup) flush() error {
	var wanted arrangement.Changes
	for _, parts := range l.keys {
		key, err := l.encode(parts)
		if err != nil {
			return err
		}
		if key != nil {
			wanted.Add(arrangement.KeyOf(key), nil, 1)
		}
	}
	wanted.Sort()
	var keys []arrangement.Key
	err := eachRun(&wanted, l.scan.handle, arrangement.Now, &keys, func(_ *arrangement.Run, key arrangement.Key, group []byte) error {
		return l.scan.addGroup(key, group)
	})
	if err != nil {
		return err
	}
	return l.scan.emitStored()
}

// encode returns nil for a key with a NULL in it.
func (l *lookup) encode(parts []plan.Expr) ([]byte, error) {
	key := make([]byte, 0, 16)
	for _, part := range parts {
		value := types.Vector{Type: part.ResultType()}
		if err := eval.AppendScalar(&value, part, l.env); err != nil || value.IsNull(0) {
			return nil, err
		}
		key = types.AppendKey(key, &value, 0)
	}
	return key, nil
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
	scan *scan
	rows *batch.Batch
}

func (g *given) flush() error { return g.scan.push(0, g.rows) }
