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
type pile []*batch.Batch

func (p *pile) add(b *batch.Batch, row int, diff int64) {
	const statementRows = 1 << 16
	if n := len(*p); n == 0 || (*p)[n-1].Len() >= statementRows || (*p)[n-1].Bytes() >= statementBytes {
		*p = append(*p, batch.New(b.Types()))
	}
	(*p)[len(*p)-1].AppendRow(b, row, diff)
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
