package postgres

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sql/types"
)

// Rows reach a statement as a parameter for each column, an array of their text
// forms. The statement calls them s, with the columns c0, c1, …, and the table t.

// pile is rows, in batches of a statement's worth.
type pile struct {
	full *batch.Pile
	// last is nil until there is a row.
	last      *batch.Batch
	mostBytes int
}

func (w *writer) newPile() *pile {
	return &pile{full: batch.NewPile(w.Memory), mostBytes: w.Memory.Buffer(4*statementBytes) / 4}
}

func (p *pile) add(b *batch.Batch, row int, diff int64) {
	const statementRows = 1 << 16
	if p.last == nil {
		p.last = batch.New(b.Types())
	} else if p.last.Len() >= statementRows || p.last.Bytes() >= p.mostBytes {
		p.full.Add(p.last)
		p.last.Reset()
	}
	p.last.AppendRow(b, row, diff)
}

// drain lends visit the batches, once.
func (p *pile) drain(visit func(*batch.Batch) error) error {
	defer p.full.Reset()
	if err := p.full.Each(visit); err != nil || p.last == nil {
		return err
	}
	return visit(p.last)
}

func sentName(position int) string { return fmt.Sprintf("c%d", position) }

// sentRows is the FROM item of the parameters for some columns.
func sentRows(positions []int) string {
	number := 0
	arrays := list(positions, ", ", func(int) string { number++; return fmt.Sprintf("$%d::text[]", number) })
	return "unnest(" + arrays + ") AS s(" + list(positions, ", ", sentName) + ")"
}

// held, assigned and compared give a column's value in t, and in s for each of its uses.
func (t *table) held(i int) string     { return "t." + t.columns[i].name }
func (t *table) assigned(i int) string { return "s." + sentName(i) + "::" + t.columns[i].plainType }
func (t *table) compared(i int) string { return "s." + sentName(i) + "::" + t.columns[i].storedType }

// rowText tells apart any two rows that differ, whatever their types.
func (t *table) rowText(value func(int) string) string {
	return "ROW(" + list(t.all(), ", ", value) + `)::text COLLATE "C"`
}

// textArrays returns the parameters of sentRows, in binary form.
func textArrays(columns []types.Vector, positions []int) (arrays [][]byte) {
	for _, position := range positions {
		v := &columns[position]
		var array []byte
		// The dimensions, flags, element type, length and lower bound.
		for _, field := range []uint32{1, 0, types.Of(types.Text).OID(), uint32(v.Len()), 1} {
			array = binary.BigEndian.AppendUint32(array, field)
		}
		for row := range v.Len() {
			const null = math.MaxUint32
			if array = binary.BigEndian.AppendUint32(array, null); !v.IsNull(row) {
				start := len(array)
				array = types.FormatText(array, v, row, time.UTC)
				binary.BigEndian.PutUint32(array[start-4:], uint32(len(array)-start))
			}
		}
		arrays = append(arrays, array)
	}
	return arrays
}

// modify runs a statement with textArrays, and returns how many rows it affected.
func (s *session) modify(sql string, arrays [][]byte) (int64, error) {
	const binaryFormat = 1
	tag, err := s.conn.ExecParams(s.ctx, sql, arrays, nil, []int16{binaryFormat}, nil).Close()
	return tag.RowsAffected(), pgclient.Explain(err)
}
