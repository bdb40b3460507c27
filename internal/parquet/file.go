package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerBytes follow the footer: its length, and the magic.
	trailerBytes = 8
	// tailBytes are read at once from a file's end, so that a small file costs one request.
	tailBytes = 256 << 10
)

// footer is the part of a file's metadata that reading needs. Statistics, which
// are most of it, are left out.
type footer struct {
	Schema    []meta.SchemaElement `thrift:"2,required"`
	RowGroups []rowGroup           `thrift:"4,required"`
}

type rowGroup struct {
	Columns []columnChunk `thrift:"1,required"`
	Rows    int64         `thrift:"3,required"`
}

type columnChunk struct {
	FilePath string                `thrift:"1,optional"`
	Layout   chunkLayout           `thrift:"3,optional"`
	Crypto   thrift.Null[struct{}] `thrift:"8,optional"`
}

type chunkLayout struct {
	Type              meta.Type             `thrift:"1,required"`
	Codec             meta.CompressionCodec `thrift:"4,required"`
	Entries           int64                 `thrift:"5,required"`
	UncompressedBytes int64                 `thrift:"6,required"`
	StoredBytes       int64                 `thrift:"7,required"`
	DataOffset        int64                 `thrift:"9,required"`
	DictionaryOffset  int64                 `thrift:"11,optional"`
}

// File is an open Parquet file.
type File struct {
	// BufferBytes, if it is set before Read, is about the most that a reader should decode ahead.
	BufferBytes int
	// Fields are the top-level fields.
	Fields []*Field
	// Rows is the number of rows.
	Rows int64

	input  io.ReaderAt
	size   int64
	groups []rowGroup
}

// Open reads the footer of a file. Readers call input from several goroutines.
func Open(input io.ReaderAt, size int64) (_ *File, err error) {
	defer refuseOnPanic(&err)
	f := &File{input: input, size: size}
	encoded, err := f.readFooter()
	if err != nil {
		return nil, err
	}
	var decoded footer
	if _, err := decodeThrift(encoded, &decoded); err != nil {
		return nil, damaged("its footer cannot be decoded: %v", err)
	}
	var leaves int
	if f.Fields, leaves, err = readSchema(decoded.Schema); err != nil {
		return nil, err
	}
	f.groups = decoded.RowGroups
	for i, group := range f.groups {
		if group.Rows < 0 || group.Rows > math.MaxInt64-f.Rows || group.Rows > 0 && len(group.Columns) != leaves {
			return nil, damaged("row group %d does not fit the schema", i+1)
		}
		// Even a reader of no field relies on the count of rows.
		for _, chunk := range group.Columns {
			if !chunk.Crypto.Valid && chunk.Layout.Entries < group.Rows {
				return nil, damaged("row group %d has more rows than values", i+1)
			}
		}
		if leaves > 0 {
			f.Rows += group.Rows
		}
	}
	return f, nil
}

func (f *File) readFooter() ([]byte, error) {
	if f.size < int64(len(magic)+trailerBytes) {
		return nil, refuse("this is not a Parquet file: it has only %d bytes", f.size)
	}
	tail := make([]byte, min(f.size, tailBytes))
	if err := f.readAt(tail, f.size-int64(len(tail))); err != nil {
		return nil, err
	}
	if f.size <= tailBytes {
		f.input = bytes.NewReader(tail)
	}
	end := len(tail) - trailerBytes
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	switch ending := string(tail[end+4:]); {
	case ending == encryptedMagic:
		return nil, refuse("the Parquet file is encrypted, which is not supported")
	case ending != magic:
		return nil, refuse("this is not a whole Parquet file: it does not end with %s", magic)
	case length > f.size-int64(len(magic)+trailerBytes):
		return nil, damaged("its footer is longer than the file")
	case length > maxFooterBytes:
		return nil, tooLarge("the Parquet file's footer", maxFooterBytes)
	case length <= int64(end):
		return tail[end-int(length) : end], nil
	}
	encoded := make([]byte, length)
	return encoded, f.readAt(encoded, f.size-trailerBytes-length)
}

func (f *File) readAt(into []byte, offset int64) error {
	n, err := f.input.ReadAt(into, offset)
	switch {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return cmp.Or(err, io.ErrUnexpectedEOF)
}
