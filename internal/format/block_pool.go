package format

import (
	"slices"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// blockBuffers outlive their decoder, so that a directory of files is read in the same memory.
type blockBuffers struct {
	data   []byte
	pieces []blockPiece
	marks  []uint32
}

var spareBuffers = sync.Pool{New: func() any { return &blockBuffers{} }}

// takeBuffers returns buffers with data of a size, and only pieces that suit the columns.
func takeBuffers(size int, columns []types.Column) *blockBuffers {
	b := spareBuffers.Get().(*blockBuffers)
	if cap(b.data) != size {
		return &blockBuffers{data: make([]byte, size)}
	}
	b.pieces = slices.DeleteFunc(b.pieces, func(p blockPiece) bool { return !hasColumns(p.Rows, columns) })
	return b
}

func hasColumns(rows *batch.Batch, columns []types.Column) bool {
	return slices.EqualFunc(rows.Columns, columns, func(v types.Vector, c types.Column) bool { return v.Type == c.Type })
}
