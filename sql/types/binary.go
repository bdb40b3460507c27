package types

import (
	"encoding/binary"
	"math"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

var (
	errBinaryShort = sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")
	errBinaryLong  = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format")
)

// jsonbVersion precedes the text of a jsonb or jsonpath in its binary form.
const jsonbVersion = 1

// AppendBinary is AppendText for the protocol's binary form.
func (v *Vector) AppendBinary(data []byte) error {
	v.AppendWord(0)
	row := len(v.Words) - 1
	err := v.setBinary(row, data)
	if err != nil {
		v.Words = v.Words[:row]
	}
	return err
}

func (v *Vector) setBinary(row int, data []byte) error {
	kind := v.Type.Kind
	if size := int(kind.Size()); size > 0 && kind != Enum && kind != Name && kind != ACLItem && kind != Void {
		if err := checkBinaryLength(data, size); err != nil {
			return err
		}
	}
	switch {
	case kind == Numeric:
		d, err := parseBinaryDecimal(data)
		if err != nil {
			return err
		}
		return v.SetDecimal(row, d)
	case kind == Interval:
		return v.SetSpan(row, DecodeSpan(data))
	case kind == Array:
		return v.setArrayBinary(row, data)
	case kind == Bit, kind == Varbit:
		return v.setBitsBinary(row, data)
	case kind == Embedding:
		return v.setEmbeddingBinary(row, data)
	case kind == Row:
		return v.setRowBinary(row, data)
	case kind == JSONB, kind == JSONPath:
		if len(data) == 0 || data[0] != jsonbVersion {
			return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "unsupported %s version number", kind)
		}
		return v.SetText(row, data[1:], nil)
	case kind == JSON, kind == Enum, kind == Name, kind == NodeTree, kind == Void:
		return v.SetText(row, data, nil)
	case kind == Bytea, kind == UUID, kind.IsReference():
		v.SetBytes(row, data)
		return nil
	case kind.IsBytes():
		return v.setCheckedString(row, data)
	}
	word := int64(int8(data[0]))
	for _, b := range data[1:] {
		word = word<<8 | int64(b)
	}
	var err error
	v.Words[row], err = wordFromWire(v.Type, word)
	return err
}

func checkBinaryLength(data []byte, want int) error {
	switch {
	case len(data) < want:
		return errBinaryShort
	case len(data) > want:
		return errBinaryLong
	}
	return nil
}

// wordFromWire converts the signed integer that the protocol carries.
func wordFromWire(t Type, wire int64) (int64, error) {
	switch t.Kind {
	case Bool:
		return int64(min(uint64(wire), 1)), nil
	case OID, XID:
		return int64(uint32(wire)), nil
	case Byte:
		return int64(byte(wire)), nil
	case Float4:
		return int64(math.Float64bits(float64(math.Float32frombits(uint32(wire))))), nil
	case Date:
		switch {
		case wire == math.MaxInt32:
			return Infinity, nil
		case wire == math.MinInt32:
			return NegativeInfinity, nil
		case !ValidDate(wire):
			return 0, ErrDateRange
		}
	case Time:
		if wire < 0 || wire > MicrosPerDay {
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
		}
		return t.FitTimestamp(wire), nil
	case Timestamp, TimestampTZ:
		if IsFinite(wire) && !ValidTimestamp(wire) {
			return 0, ErrTimestampRange
		}
		return t.FitTimestamp(wire), nil
	}
	return wire, nil
}

// FormatBinary appends the protocol's binary form of a row that is not NULL.
func FormatBinary(dst []byte, v *Vector, row int) []byte {
	switch word := v.Words[row]; v.Type.Kind {
	case Bool, Byte:
		return append(dst, byte(word))
	case OID, XID:
		return binary.BigEndian.AppendUint32(dst, uint32(word))
	case RegClass, RegType, RegProc, RegProcedure, RegNamespace, RegRole:
		return binary.BigEndian.AppendUint32(dst, ReferencedOID(v.Bytes(row)))
	case Int2:
		return binary.BigEndian.AppendUint16(dst, uint16(word))
	case Int4, Date:
		return binary.BigEndian.AppendUint32(dst, uint32(min(max(word, math.MinInt32), math.MaxInt32)))
	case Float4:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(math.Float64frombits(uint64(word)))))
	case Int8, Float8, Time, Timestamp, TimestampTZ:
		return binary.BigEndian.AppendUint64(dst, uint64(word))
	case Numeric:
		return DecodeDecimal(v.Bytes(row)).appendBinary(dst)
	case Bit, Varbit:
		return appendBitsBinary(dst, v.Bytes(row))
	case Embedding:
		return Floats(v.Bytes(row)).appendBinary(dst)
	case Enum:
		return FormatText(dst, v, row, nil)
	case JSONB, JSONPath:
		dst = append(dst, jsonbVersion)
	case Array:
		array := DecodeArray(v.Bytes(row))
		if v.Type.IsVector() && array.Len() == 0 {
			array.Dimensions = []Dimension{{}}
		}
		return array.appendBinary(dst, v.Type.Element())
	case Row:
		return appendRowBinary(dst, v.Type.FieldValues(v.Bytes(row)))
	}
	return append(dst, v.Bytes(row)...)
}
