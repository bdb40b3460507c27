package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A row group ends at the first of these.
const (
	groupRows  = 128 << 10
	groupBytes = 32 << 20
)

// WriterOptions are the choices of a Writer.
type WriterOptions struct {
	// Delta keeps to the types and values that Delta Lake has: see StoredType.
	Delta bool
	// GroupBytes, unless it is zero, ends row groups sooner.
	GroupBytes int
}

// Writer writes one file, compressed with Snappy. It holds one row group in
// memory. Every column is optional. After an error the file is of no use.
type Writer struct {
	out     io.Writer
	options WriterOptions
	columns []*columnWriter
	footer  meta.FileMetaData
	written int64
	// pendingRows are those of the row group that is held.
	pendingRows int64
	encoded     []byte
	err         error
}

// NewWriter returns a writer of at least one column. Their names must differ.
func NewWriter(out io.Writer, columns []types.Column, options WriterOptions) *Writer {
	w := &Writer{out: out, options: options, encoded: []byte(magic)}
	w.footer = meta.FileMetaData{
		Version: 1, CreatedBy: "freshet", RowGroups: []meta.RowGroup{},
		Schema: []meta.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
	}
	for _, column := range columns {
		c := newColumnWriter(column, &w.options)
		w.columns, w.footer.Schema = append(w.columns, c), append(w.footer.Schema, c.schema...)
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, meta.ColumnOrder{Value: &meta.TypeDefinedOrder{}})
	}
	return w
}

// Write adds each row of b once, whatever its diff. Columns of b beyond the
// writer's are left out. A value that cannot be stored exactly is an error of
// SQLSTATE class 22 that names its column.
func (w *Writer) Write(b *batch.Batch) error {
	for from := 0; from < b.Len() && w.err == nil; from += batch.Size {
		to := min(from+batch.Size, b.Len())
		for i, c := range w.columns {
			if err := c.add(&b.Columns[i], from, to); err != nil {
				cause := sqlerr.From(err)
				w.err = sqlerr.New(cause.Code, "column %q: %s", c.path[0], cause.Message)
				return w.err
			}
		}
		if w.pendingRows += int64(to - from); w.pendingRows >= groupRows || w.Bytes()-w.written >= int64(min(groupBytes, cmp.Or(w.options.GroupBytes, groupBytes))) {
			w.flushGroup()
		}
	}
	return w.err
}

// Rows returns the number of rows so far.
func (w *Writer) Rows() int64 { return w.footer.NumRows + w.pendingRows }

// Bytes returns the size of the file after Close. Before, it counts the rows that
// are held as if they were not compressed.
func (w *Writer) Bytes() int64 {
	total := w.written
	for _, c := range w.columns {
		total += int64(len(c.plain) + len(c.definitions))
	}
	return total
}

func (w *Writer) flushGroup() {
	if w.pendingRows == 0 {
		return
	}
	group := meta.RowGroup{NumRows: w.pendingRows, Ordinal: int16(len(w.footer.RowGroups))}
	for _, c := range w.columns {
		if w.err != nil {
			return
		}
		var chunk meta.ColumnMetaData
		w.encoded, chunk, w.err = c.appendChunk(w.encoded, w.written)
		group.Columns = append(group.Columns, meta.ColumnChunk{MetaData: chunk})
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
		w.flushEncoded()
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows, w.pendingRows = w.Rows(), 0
}

func (w *Writer) flushEncoded() {
	if w.err == nil {
		_, w.err = w.out.Write(w.encoded)
		w.written, w.encoded = w.written+int64(len(w.encoded)), w.encoded[:0]
	}
}

// Close ends the file, and leaves the output open.
func (w *Writer) Close() error {
	if w.flushGroup(); w.err != nil {
		return w.err
	}
	footer, err := thrift.Marshal(compact, &w.footer)
	w.encoded = append(binary.LittleEndian.AppendUint32(append(w.encoded, footer...), uint32(len(footer))), magic...)
	w.err = err
	w.flushEncoded()
	err, w.err = w.err, errors.New("the Parquet writer is closed")
	return err
}
