package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A page ends with the row that brings it to one of these.
const (
	pageBytes   = 1 << 20
	pageEntries = 32 << 10
)

// The definition levels of a list.
const (
	nullList = iota
	emptyList
	nullElement
	listElement
)

// boundary is a place between two rows of a column chunk.
type boundary struct{ entries, values, bytes int }

// columnWriter holds a column of a row group.
type columnWriter struct {
	storage
	options *WriterOptions
	schema  []meta.SchemaElement
	path    []string
	list    bool

	plain                    []byte
	values                   int
	repetitions, definitions []uint8
	// pages has the start of each.
	pages                     []boundary
	body, scratch, compressed []byte
}

func newColumnWriter(column types.Column, options *WriterOptions) *columnWriter {
	stored := StoredType(column.Type, options.Delta)
	c := &columnWriter{options: options, path: []string{column.Name}, list: stored.Kind == types.Array, pages: []boundary{{}}}
	optional, one := thrift.New(meta.Optional), thrift.New[int32](1)
	if c.list {
		stored, c.path = stored.Element(), append(c.path, "list", "element")
		c.schema = []meta.SchemaElement{
			{
				Name: column.Name, RepetitionType: optional, NumChildren: one,
				ConvertedType: thrift.New(deprecated.List), LogicalType: meta.LogicalType{Value: &meta.ListType{}},
			},
			{Name: "list", RepetitionType: thrift.New(meta.Repeated), NumChildren: one},
		}
	}
	c.storage = storageOf(stored)
	element := meta.SchemaElement{
		Name: c.path[len(c.path)-1], RepetitionType: optional, Type: thrift.New(c.physical),
		TypeLength: thrift.Null[int32]{V: c.width, Valid: c.width > 0}, ConvertedType: c.legacy, LogicalType: meta.LogicalType{Value: c.annotation},
	}
	if stored.Kind == types.Numeric {
		element.Precision, element.Scale = thrift.New(stored.Precision), thrift.New(stored.Scale)
	}
	c.schema = append(c.schema, element)
	return c
}

func (c *columnWriter) end() boundary { return boundary{len(c.definitions), c.values, len(c.plain)} }

func (c *columnWriter) add(v *types.Vector, from, to int) (err error) {
	for row := from; row < to && err == nil; row++ {
		if page := c.pages[len(c.pages)-1]; len(c.plain)-page.bytes >= pageBytes || len(c.definitions)-page.entries >= pageEntries {
			c.pages = append(c.pages, c.end())
		}
		before := len(c.plain)
		if c.list {
			err = c.addList(v, row)
		} else {
			err = c.addValue(v, row, 1)
		}
		if most := maxPageBytes / 2; len(c.plain)-before > most {
			return sqlerr.New(sqlerr.StringDataRightTruncation, "a value is over the limit of %d MiB", most>>20)
		}
	}
	return err
}

func (c *columnWriter) addValue(v *types.Vector, row int, defined uint8) (err error) {
	if v.IsNull(row) {
		c.definitions = append(c.definitions, defined-1)
		return nil
	}
	c.definitions, c.values = append(c.definitions, defined), c.values+1
	c.plain, err = c.put(c.plain, v, row, c.options)
	return err
}

func (c *columnWriter) addList(v *types.Vector, row int) error {
	if v.IsNull(row) {
		c.repetitions, c.definitions = append(c.repetitions, 0), append(c.definitions, nullList)
		return nil
	}
	if v.Type.Kind == types.Embedding {
		return c.addElements(types.Floats(v.Bytes(row)).Elements())
	}
	array := types.DecodeArray(v.Bytes(row))
	switch {
	case array.Len() == 0:
		c.repetitions, c.definitions = append(c.repetitions, 0), append(c.definitions, emptyList)
	case len(array.Dimensions) > 1 || array.Dimensions[0].Lower != 1:
		return sqlerr.New(sqlerr.ArraySubscriptError,
			"an array with the bounds %s is not a list: write the column with to_jsonb, or cast it to text", array.AppendBounds(nil))
	}
	return c.addElements(array.Elements(v.Type.Element()))
}

func (c *columnWriter) addElements(elements *types.Vector) error {
	for i := range elements.Len() {
		c.repetitions = append(c.repetitions, uint8(min(i, 1)))
		if err := c.addValue(elements, i, listElement); err != nil {
			return err
		}
	}
	return nil
}

// appendChunk appends all that is held to dst, which begins at offset in the file.
func (c *columnWriter) appendChunk(dst []byte, offset int64) (_ []byte, chunk meta.ColumnMetaData, err error) {
	chunk = meta.ColumnMetaData{
		Type: c.physical, PathInSchema: c.path, Codec: meta.Snappy, NumValues: int64(len(c.definitions)),
		Encoding: []meta.Encoding{meta.Plain, meta.RLE}, Statistics: c.statistics(),
	}
	start, encoding := len(dst), meta.Plain
	dictionary, size, indexes := c.dictionary()
	if indexes != nil {
		encoding, chunk.DictionaryPageOffset = meta.RLEDictionary, offset+int64(start)
		chunk.Encoding = append(chunk.Encoding, encoding)
		dst, err = c.appendPage(dst, dictionary, &chunk, &meta.PageHeader{
			Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{NumValues: int32(size)}),
		})
	}
	chunk.DataPageOffset = offset + int64(len(dst))
	c.pages = append(c.pages, c.end())
	for i := 1; i < len(c.pages) && err == nil; i++ {
		from, to := c.pages[i-1], c.pages[i]
		if err = c.encodePage(from, to, indexes, max(bits.Len(uint(size-1)), 1)); err == nil {
			dst, err = c.appendPage(dst, c.body, &chunk, &meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(meta.DataPageHeader{
				NumValues: int32(to.entries - from.entries), Encoding: encoding, DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE,
				Statistics: meta.Statistics{NullCount: int64(to.entries - from.entries - (to.values - from.values))},
			})})
		}
	}
	chunk.TotalCompressedSize = int64(len(dst) - start)
	c.plain, c.values, c.repetitions, c.definitions, c.pages = c.plain[:0], 0, c.repetitions[:0], c.definitions[:0], c.pages[:1]
	return dst, chunk, err
}

// encodePage sets body. Without indexes the values are plain.
func (c *columnWriter) encodePage(from, to boundary, indexes []int32, indexWidth int) (err error) {
	c.body = c.body[:0]
	greatest := uint8(1)
	if c.list {
		greatest, err = listElement, c.appendLevels(c.repetitions[from.entries:to.entries], 1)
	}
	if err == nil {
		err = c.appendLevels(c.definitions[from.entries:to.entries], greatest)
	}
	switch plain := c.plain[from.bytes:to.bytes]; {
	case err != nil:
	case indexes != nil:
		c.scratch, err = (&rle.Encoding{BitWidth: indexWidth}).EncodeInt32(c.scratch, indexes[from.values:to.values])
		c.body = append(append(c.body, byte(indexWidth)), c.scratch...)
	case c.physical == meta.Boolean:
		for i, bit := range plain {
			if i%8 == 0 {
				c.body = append(c.body, 0)
			}
			c.body[len(c.body)-1] |= bit << (i % 8)
		}
	default:
		c.body = append(c.body, plain...)
	}
	return err
}

func (c *columnWriter) appendLevels(levels []uint8, greatest uint8) (err error) {
	c.scratch, err = (&rle.Encoding{BitWidth: bits.Len8(greatest)}).EncodeLevels(c.scratch, levels)
	c.body = append(binary.LittleEndian.AppendUint32(c.body, uint32(len(c.scratch))), c.scratch...)
	return err
}

func (c *columnWriter) appendPage(dst, body []byte, chunk *meta.ColumnMetaData, h *meta.PageHeader) ([]byte, error) {
	c.compressed = s2.EncodeSnappy(c.compressed[:cap(c.compressed)], body)
	h.UncompressedPageSize, h.CompressedPageSize = int32(len(body)), int32(len(c.compressed))
	h.CRC = int32(crc32.ChecksumIEEE(c.compressed))
	header, err := thrift.Marshal(compact, h)
	chunk.TotalUncompressedSize += int64(len(header) + len(body))
	return append(append(dst, header...), c.compressed...), err
}

// cutValue splits the first byte array from plain ones, and leaves it its length.
func cutValue(plain []byte) (value, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(plain))
	return plain[:end], plain[end:]
}

// dictionary returns no indexes unless the values are byte arrays that repeat.
func (c *columnWriter) dictionary() (plain []byte, size int, indexes []int32) {
	if c.physical != meta.ByteArray {
		return nil, 0, nil
	}
	known := map[string]int32{}
	for rest := c.plain; len(rest) > 0; {
		var value []byte
		value, rest = cutValue(rest)
		index, found := known[string(value)]
		if !found {
			if len(plain)+len(value) > pageBytes || len(known) >= c.values/2 {
				return nil, 0, nil
			}
			index, plain = int32(len(known)), append(plain, value...)
			known[string(value)] = index
		}
		indexes = append(indexes, index)
	}
	return plain, len(known), indexes
}

// statistics gives bounds for what is stored as integers or short byte arrays,
// by which other readers skip row groups.
func (c *columnWriter) statistics() meta.Statistics {
	const longestBound = 64
	s := meta.Statistics{NullCount: int64(len(c.definitions) - c.values)}
	var least, most []byte
	switch c.physical {
	case meta.Int32:
		least, most = bounds(c.plain, 4, func(b []byte) int64 { return int64(int32(binary.LittleEndian.Uint32(b))) })
	case meta.Int64:
		least, most = bounds(c.plain, 8, func(b []byte) int64 { return int64(binary.LittleEndian.Uint64(b)) })
	case meta.ByteArray:
		for rest := c.plain; len(rest) > 0; {
			var value []byte
			if value, rest = cutValue(rest); least == nil || bytes.Compare(value[4:], least) < 0 {
				least = value[4:]
			}
			if bytes.Compare(value[4:], most) > 0 {
				most = value[4:]
			}
		}
	}
	if len(least) > 0 && max(len(least), len(most)) <= longestBound {
		s.MinValue, s.MaxValue = bytes.Clone(least), bytes.Clone(most)
	}
	return s
}

func bounds(plain []byte, width int, number func([]byte) int64) (least, most []byte) {
	var low, high int64
	for ; len(plain) > 0; plain = plain[width:] {
		n := number(plain)
		if least == nil || n < low {
			least, low = plain[:width], n
		}
		if most == nil || n > high {
			most, high = plain[:width], n
		}
	}
	return least, most
}
