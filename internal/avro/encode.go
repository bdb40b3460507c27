package avro

import (
	"encoding/binary"
	"math"
	"math/big"
	"regexp"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Schema is a schema, or a field of one, as it is marshalled to JSON.
type Schema = map[string]any

// Record returns the schema of a record.
func Record(name string, fields ...Schema) Schema {
	return Schema{"type": "record", "name": name, "namespace": "freshet", "fields": fields}
}

// Field returns a field that always has a value.
func Field(name string, schema any) Schema { return Schema{"name": name, "type": schema} }

// Optional returns a field whose value follows AppendPresence.
func Optional(name string, schema any) Schema {
	return Schema{"name": name, "type": []any{"null", schema}, "default": nil}
}

// AppendFrame begins a message.
func AppendFrame(dst []byte, id int32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(id))
}

// AppendPresence says whether an Optional field has a value.
func AppendPresence(dst []byte, present bool) []byte {
	if present {
		return AppendLong(dst, 1)
	}
	return AppendLong(dst, 0)
}

// AppendLong appends an int or a long.
func AppendLong(dst []byte, v int64) []byte { return binary.AppendVarint(dst, v) }

// AppendBytes appends bytes or a string.
func AppendBytes(dst, data []byte) []byte { return append(AppendLong(dst, int64(len(data))), data...) }

// encoding is how the values of a type are written. write reports whether Avro can hold one.
type encoding struct {
	schema any
	write  func(dst []byte, v *types.Vector, row int) ([]byte, bool)
}

func logical(written, name string) Schema { return Schema{"type": written, "logicalType": name} }

func writeWord(dst []byte, v *types.Vector, row int) ([]byte, bool) {
	return AppendLong(dst, v.Words[row]), true
}

func writeBytes(dst []byte, v *types.Vector, row int) ([]byte, bool) {
	return AppendBytes(dst, v.Bytes(row)), true
}

func writeText(dst []byte, v *types.Vector, row int) ([]byte, bool) {
	return AppendBytes(dst, types.FormatText(nil, v, row, time.UTC)), true
}

func writeTimestamp(dst []byte, v *types.Vector, row int) ([]byte, bool) {
	micros, fits := types.SubInt64(v.Words[row], types.UnixEpochMicros)
	return AppendLong(dst, micros), fits && types.IsFinite(v.Words[row])
}

var documents = encoding{Schema{"type": "string", "connect.name": "io.debezium.data.Json"}, func(dst []byte, v *types.Vector, row int) ([]byte, bool) {
	return AppendBytes(dst, types.FormatJSONLine(nil, v, row, time.UTC)), true
}}

var encodings = map[types.Kind]encoding{
	types.Int2: {"int", writeWord}, types.Int4: {"int", writeWord}, types.Int8: {"long", writeWord},
	types.Text: {"string", writeBytes}, types.Varchar: {"string", writeBytes}, types.Bytea: {"bytes", writeBytes},
	types.Char: {"string", writeText}, types.Enum: {"string", writeText}, types.UUID: {logical("string", "uuid"), writeText},
	types.JSON: documents, types.JSONB: documents, types.Array: documents, types.Row: documents,
	types.Time:        {logical("long", "time-micros"), writeWord},
	types.Timestamp:   {logical("long", "local-timestamp-micros"), writeTimestamp},
	types.TimestampTZ: {logical("long", "timestamp-micros"), writeTimestamp},
	types.Date: {logical("int", "date"), func(dst []byte, v *types.Vector, row int) ([]byte, bool) {
		return AppendLong(dst, v.Words[row]-types.UnixEpochMicros/types.MicrosPerDay), types.IsFinite(v.Words[row])
	}},
	types.Bool: {"boolean", func(dst []byte, v *types.Vector, row int) ([]byte, bool) {
		return append(dst, byte(v.Words[row])), true
	}},
	types.Float4: {"float", func(dst []byte, v *types.Vector, row int) ([]byte, bool) {
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats()[row]))), true
	}},
	types.Float8: {"double", func(dst []byte, v *types.Vector, row int) ([]byte, bool) {
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats()[row])), true
	}},
}

func encodingOf(t types.Type) encoding {
	if t.Kind == types.Numeric && t.Limited && t.Scale >= 0 && t.Scale <= t.Precision {
		return encoding{Schema{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}, decimalWriter(t.Scale)}
	}
	if e, known := encodings[t.Kind]; known {
		return e
	}
	return encoding{Schema{"type": "string", typeProperty: t.Kind.ShortName()}, writeText}
}

// decimalWriter writes a coefficient of some scale in two's complement.
func decimalWriter(scale int32) func([]byte, *types.Vector, int) ([]byte, bool) {
	return func(dst []byte, v *types.Vector, row int) ([]byte, bool) {
		d := types.DecodeDecimal(v.Bytes(row))
		if d.Form != types.Finite {
			return dst, false
		}
		coefficient := d.Round(scale).Coefficient()
		size := coefficient.BitLen()/8 + 1
		if coefficient.Sign() < 0 {
			coefficient = new(big.Int).Add(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
		}
		return AppendBytes(dst, coefficient.FillBytes(make([]byte, size))), true
	}
}

// RowEncoder writes some columns of rows as the fields of a record.
type RowEncoder struct {
	// Fields are all Optional, so that a relation's later schema can be compatible.
	Fields []Schema

	columns   []types.Column
	positions []int
	encodings []encoding
}

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// NewRowEncoder writes the columns at some positions.
func NewRowEncoder(columns []types.Column, positions []int) (*RowEncoder, error) {
	e := &RowEncoder{columns: columns, positions: positions}
	for _, position := range positions {
		column := columns[position]
		if !validName.MatchString(column.Name) {
			return nil, sqlerr.New(sqlerr.InvalidName, "%q cannot be the name of a field in Avro", column.Name).
				WithHint("Give the column a name of ASCII letters, digits and underscores, with AS.")
		}
		own := encodingOf(column.Type)
		e.Fields, e.encodings = append(e.Fields, Optional(column.Name, own.schema)), append(e.encodings, own)
	}
	return e, nil
}

// Append appends a row's fields.
func (e *RowEncoder) Append(dst []byte, b *batch.Batch, row int) ([]byte, error) {
	for i, position := range e.positions {
		v, fits := &b.Columns[position], true
		if dst = AppendPresence(dst, !v.IsNull(row)); !v.IsNull(row) {
			dst, fits = e.encodings[i].write(dst, v, row)
		}
		if !fits {
			return nil, sqlerr.New(sqlerr.DataException, "Avro cannot hold the value %s of the column %q", types.FormatText(nil, v, row, time.UTC), e.columns[position].Name).
				WithHint("Cast the column to text, or leave such rows out.")
		}
	}
	return dst, nil
}
