package types

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// AppendText parses PostgreSQL's text form of v.Type, applies the modifier as
// an assignment does, and adds a row. On an error it adds nothing. The zone is
// that of a timestamptz that names none; nil means UTC.
func (v *Vector) AppendText(text []byte, zone *time.Location) error {
	if v.Type.Kind.IsInteger() {
		if value, ok := parseDigits(text); ok && value <= v.Type.Kind.MaxInteger() {
			v.AppendWord(value)
			return nil
		}
	}
	v.AppendWord(0)
	row := len(v.Words) - 1
	err := v.SetText(row, text, zone)
	if err != nil {
		v.Words = v.Words[:row]
	}
	return err
}

// parseDigits reads the commonest integers: too few digits to overflow, and nothing else.
func parseDigits(text []byte) (value int64, ok bool) {
	const safeDigits = 18
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		value = value*10 + int64(c)
	}
	return value, len(text) > 0 && len(text) <= safeDigits
}

// SetText is AppendText for a row that exists.
func (v *Vector) SetText(row int, text []byte, zone *time.Location) error {
	// The parsers keep no part of their input, so they can borrow it.
	err := v.setText(row, unsafe.String(unsafe.SliceData(text), len(text)), zone)
	if err != nil {
		// A message quotes the input, so it is fit to send only if that is.
		if encodingErr := CheckEncoding(text); encodingErr != nil {
			return encodingErr
		}
	}
	return err
}

func (v *Vector) setText(row int, text string, zone *time.Location) (err error) {
	switch kind := v.Type.Kind; kind {
	case Int2, Int4, Int8:
		v.Words[row], err = parseInteger(text, kind)
	case Float4, Float8:
		v.Floats()[row], err = parseFloat(text, kind)
	case Bool:
		v.Words[row], err = parseBool(text)
	case Date:
		v.Words[row], err = parseDate(text)
	case Timestamp, TimestampTZ:
		var word int64
		word, err = parseTimestamp(text, kind, zone)
		v.Words[row] = v.Type.FitTimestamp(word)
	case Numeric:
		d, err := ParseDecimal(text)
		if err != nil {
			return err
		}
		return v.SetDecimal(row, d)
	case Interval:
		span, err := ParseSpan(text, v.Type.Scale)
		if err != nil {
			return err
		}
		return v.SetSpan(row, span)
	case Bytea:
		data, err := appendParsedBytea(v.Data, text)
		if err != nil {
			return err
		}
		v.SetTail(row, data)
	case Time:
		var word int64
		word, err = parseTime(text)
		v.Words[row] = v.Type.FitTimestamp(word)
	case Enum:
		v.Words[row], err = v.Type.parseLabel(text)
	case UUID:
		return v.setUUID(row, text)
	case JSON, JSONB:
		return v.setJSON(row, borrowBytes(text))
	case Bit, Varbit:
		return v.setBitsText(row, text)
	case Embedding:
		return v.setEmbeddingText(row, text)
	case JSONPath:
		return v.setPath(row, text)
	case OID, XID:
		v.Words[row], err = parseOID(text, kind)
	case Byte:
		v.Words[row] = ByteOf(borrowBytes(text))
	case Name:
		if err = CheckEncoding(borrowBytes(text)); err == nil {
			v.SetBytes(row, CutName(borrowBytes(text)))
		}
	case Void:
		v.SetBytes(row, nil)
	case NodeTree:
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot accept a value of type %s", kind)
	case RegClass, RegType, RegProc, RegProcedure, RegNamespace, RegRole:
		if err = CheckEncoding(borrowBytes(text)); err == nil {
			v.SetBytes(row, borrowBytes(Reference(0, text).Bytes))
		}
	case Array:
		if v.Type.IsVector() {
			return v.setVectorText(row, text)
		}
		return v.setArrayText(row, text, zone)
	case Row:
		return v.setRowText(row, text, zone)
	default:
		return v.setCheckedString(row, borrowBytes(text))
	}
	return err
}

func borrowBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

func (v *Vector) setCheckedString(row int, text []byte) error {
	if err := CheckEncoding(text); err != nil {
		return err
	}
	return v.SetString(row, text)
}

// FormatText appends PostgreSQL's text form of a row that is not NULL.
func FormatText(dst []byte, v *Vector, row int, zone *time.Location) []byte {
	switch kind, word := v.Type.Kind, v.Words[row]; kind {
	case Int2, Int4, Int8, OID, XID:
		return strconv.AppendInt(dst, word, 10)
	case Float4, Float8:
		return appendFloatText(dst, math.Float64frombits(uint64(word)), kind)
	case Bool:
		return append(dst, "ft"[word])
	case Date, Timestamp, TimestampTZ:
		return appendDatetimeText(dst, word, kind, zone)
	case Numeric:
		return DecodeDecimal(v.Bytes(row)).appendText(dst)
	case Interval:
		return DecodeSpan(v.Bytes(row)).appendText(dst)
	case Bytea:
		return appendByteaText(dst, v.Bytes(row))
	case Time:
		return appendClock(dst, uint64(word))
	case Enum:
		return append(dst, v.Type.Labels()[word]...)
	case UUID:
		return appendUUIDText(dst, v.Bytes(row))
	case Embedding:
		return Floats(v.Bytes(row)).appendText(dst)
	case Byte:
		return appendByteText(dst, word)
	case RegClass, RegType, RegProc, RegProcedure, RegNamespace, RegRole:
		return appendReferenceText(dst, v.Bytes(row))
	case Array:
		if v.Type.IsVector() {
			return appendVectorText(dst, DecodeArray(v.Bytes(row)).Elements(v.Type.Element()))
		}
		return DecodeArray(v.Bytes(row)).appendText(dst, v.Type.Element(), zone)
	case Row:
		return appendRowText(dst, v.Type.FieldValues(v.Bytes(row)), zone)
	}
	return append(dst, v.Bytes(row)...)
}

// ParseValue is AppendText for one value.
func ParseValue(t Type, text string, zone *time.Location) (Value, error) {
	v := Vector{Type: t}
	if err := v.AppendText([]byte(text), zone); err != nil {
		return Value{}, err
	}
	return v.Value(0), nil
}

// FormatValue is FormatText for one value. It spells a NULL as NULL.
func FormatValue(t Type, value Value, zone *time.Location) string {
	if value.Null {
		return "NULL"
	}
	v := Vector{Type: t}
	v.AppendValue(value)
	return string(FormatText(nil, &v, 0, zone))
}

// CheckEncoding returns an error unless text is UTF-8 without NUL.
func CheckEncoding(text []byte) error {
	for len(text) >= 8 {
		if word := binary.LittleEndian.Uint64(text); (word|(word-lowBits))&highBits != 0 {
			break
		}
		text = text[8:]
	}
	for i := 0; i < len(text); {
		if text[i]-1 < utf8.RuneSelf-1 {
			i++
			continue
		}
		_, size := utf8.DecodeRune(text[i:])
		if size == 1 {
			return invalidEncoding(text[i:])
		}
		i += size
	}
	return nil
}

// invalidEncoding shows as many bytes as the first one announces.
func invalidEncoding(text []byte) error {
	length := 1
	switch first := text[0]; {
	case first>>5 == 0b110:
		length = 2
	case first>>4 == 0b1110:
		length = 3
	case first>>3 == 0b11110:
		length = 4
	}
	shown := fmt.Sprintf("% #x", text[:min(length, len(text))])
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`, shown)
}

func invalidSyntax(kind Kind, text string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, kind, text)
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }

func trimSpace(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text string) (digits, rest string) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[:end], text[end:]
}

// equalsWord compares text with a lower-case ASCII word, ignoring case.
func equalsWord(text, word string) bool {
	return len(text) == len(word) && strings.EqualFold(text, word)
}
