package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// readSome reads the start of a file with inferred columns. Whatever its bytes,
// the decoder gives values that can be shown, or refuses it without having panicked.
func readSome(t *testing.T, file []byte) (rows []string) {
	const mostRows = 10_000
	columns, err := Columns(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		if !IsRefusal(err) || strings.Contains(err.Error(), panicked) {
			t.Fatal(err)
		}
		return nil
	}
	spec := &format.Spec{Columns: columns}
	d, piece := NewDecoder(spec, bytes.NewReader(file), int64(len(file)), format.Position{}), format.NewPiece(spec)
	defer d.Close()
	for more := true; more && d.Position().Offset < mostRows; {
		if more, err = d.Next(piece); err != nil {
			t.Fatal(err)
		}
		for row := range piece.Rows.Len() {
			rows = append(rows, showRow(piece.Rows, row))
			if err := types.CheckEncoding([]byte(rows[len(rows)-1])); err != nil {
				t.Fatal(err)
			}
		}
		for _, reject := range piece.Rejects {
			if strings.Contains(reject.Reason, panicked) {
				t.Fatal(reject.Reason)
			}
		}
	}
	return rows
}

func FuzzFile(f *testing.F) {
	for _, sample := range samples {
		f.Add(fileOf(f, []types.Column{column("c", sample.t)}, append([]string{"NULL"}, sample.values...)...))
	}
	for _, seed := range pageSeeds(f) {
		f.Add(seed.file(f))
	}
	f.Fuzz(func(t *testing.T, file []byte) { readSome(t, file) })
}

// onePage is a file of one leaf, with a dictionary page and a data page. They have
// no checksums, and their lengths are right, so that any bytes reach the decoders.
type onePage struct {
	physical, annotation, encoding, codec, nesting, entries, rows uint8
	dictionary, body                                              []byte
}

// schema has the leaf below a group for each pair of nesting's bits, which give its repetition.
func (p onePage) schema() []meta.SchemaElement {
	const legacyTypes, physicalTypes = 22, 8
	schema := []meta.SchemaElement{{Name: "root"}}
	for nesting := p.nesting; len(schema) == 1 || nesting > 0; nesting >>= 2 {
		schema[len(schema)-1].NumChildren = thrift.New[int32](1)
		schema = append(schema, meta.SchemaElement{Name: "f", RepetitionType: thrift.New(meta.FieldRepetitionType(nesting & 3 % 3))})
	}
	leaf := &schema[len(schema)-1]
	leaf.Type, leaf.TypeLength = thrift.New(meta.Type(p.physical%physicalTypes)), thrift.New(int32(p.physical/physicalTypes))
	leaf.Precision, leaf.Scale = thrift.New[int32](9), thrift.New[int32](2)
	if p.annotation < legacyTypes {
		leaf.ConvertedType = thrift.New(deprecated.ConvertedType(p.annotation))
	}
	return schema
}

func (p onePage) file(t testing.TB) []byte {
	file, schema := []byte(magic), p.schema()
	add := func(structure any) int {
		encoded, err := thrift.Marshal(compact, structure)
		if err != nil {
			t.Fatal(err)
		}
		file = append(file, encoded...)
		return len(encoded)
	}
	addPage := func(h *meta.PageHeader, body []byte) {
		h.CompressedPageSize, h.UncompressedPageSize = int32(len(body)), int32(len(body))
		add(h)
		file = append(file, body...)
	}
	if len(p.dictionary) > 0 {
		addPage(&meta.PageHeader{Type: meta.DictionaryPage, DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{NumValues: 2})}, p.dictionary)
	}
	levels := meta.RLE
	if p.encoding > math.MaxInt8 {
		levels = meta.BitPacked
	}
	addPage(&meta.PageHeader{Type: meta.DataPage, DataPageHeader: thrift.New(meta.DataPageHeader{
		NumValues: int32(p.entries), Encoding: meta.Encoding(p.encoding & 15), RepetitionLevelEncoding: levels, DefinitionLevelEncoding: levels,
	})}, p.body)
	length := add(&footer{Schema: schema, RowGroups: []rowGroup{{Rows: int64(p.rows), Columns: []columnChunk{{Layout: chunkLayout{
		Type: schema[len(schema)-1].Type.V, Codec: meta.CompressionCodec(p.codec), Entries: int64(p.entries),
		DataOffset: int64(len(magic)), StoredBytes: int64(len(file) - len(magic)),
	}}}}}})
	return append(binary.LittleEndian.AppendUint32(file, uint32(length)), magic...)
}

type pageSeed struct {
	onePage
	want []string
}

// pageSeeds has each encoding, as parquet-go writes it or as the format's description spells it out.
func pageSeeds(t testing.TB) []pageSeed {
	const bare, text, legacyLevels = math.MaxUint8, uint8(deprecated.UTF8), 128
	const required, optional, repeated = 0, 1, 2
	must := func(body []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return body
	}
	seed := func(physical meta.Type, annotation uint8, e meta.Encoding, nesting, entries uint8, body []byte, want ...string) pageSeed {
		return pageSeed{onePage{uint8(physical), annotation, uint8(e), 0, nesting, entries, uint8(len(want)), nil, body}, want}
	}
	words := func(e encoding.Encoding) pageSeed {
		return seed(meta.ByteArray, text, e.Encoding(), required, 2, must(e.EncodeByteArray(nil, []byte("axisaxle"), []uint32{0, 4, 8})), "axis", "axle")
	}
	floats := func(e encoding.Encoding) pageSeed {
		return seed(meta.Double, bare, e.Encoding(), required, 2, must(e.EncodeDouble(nil, []float64{1.25, -1e300})), "1.25", "-1e+300")
	}
	indexed := seed(meta.Int32, bare, meta.RLEDictionary, optional, 3, []byte{2, 0, 0, 0, 3, 0b101, 1, 3, 0b01}, "8", "NULL", "7")
	indexed.dictionary = []byte{7, 0, 0, 0, 8, 0, 0, 0}
	return []pageSeed{
		indexed, words(new(delta.ByteArrayEncoding)), words(new(delta.LengthByteArrayEncoding)),
		floats(new(bytestreamsplit.Encoding)), floats(new(alp.Encoding)),
		seed(meta.Int32, bare, meta.DeltaBinaryPacked, required, 2,
			must(new(delta.BinaryPackedEncoding).EncodeInt32(nil, []int32{math.MaxInt32, math.MinInt32})), "2147483647", "-2147483648"),
		seed(meta.Boolean, bare, meta.RLE, required, 2, []byte{2, 0, 0, 0, 4, 1}, "t", "t"),
		seed(meta.Boolean, bare, meta.Plain+legacyLevels, optional, 2, []byte{0b0100_0000, 1}, "NULL", "t"),
		seed(meta.Boolean, bare, meta.Plain, repeated|optional<<2, 3, []byte{2, 0, 0, 0, 3, 0b010, 3, 0, 0, 0, 3, 0b00_01_10, 0, 1}, `[{"f": true}, {"f": null}]`, "[]"),
	}
}

func TestEachEncodingIsRead(t *testing.T) {
	for _, seed := range pageSeeds(t) {
		expectRows(t, readSome(t, seed.file(t)), seed.want)
	}
}

func FuzzPage(f *testing.F) {
	for _, p := range pageSeeds(f) {
		f.Add(p.physical, p.annotation, p.encoding, p.codec, p.nesting, p.entries, p.rows, p.dictionary, p.body)
	}
	f.Fuzz(func(t *testing.T, physical, annotation, encoding, codec, nesting, entries, rows uint8, dictionary, body []byte) {
		readSome(t, onePage{physical, annotation, encoding, codec, nesting, entries, rows, dictionary, body}.file(t))
	})
}
