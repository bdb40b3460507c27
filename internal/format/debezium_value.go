package format

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/sql/types"
)

// convertEncoded is convert for a value in one of Debezium's encodings. schema may be nil.
func (d *Decoder) convertEncoded(v *types.Vector, c *cell, schema *connectSchema) (err error) {
	if c.kind == jsonNull {
		return d.convert(v, c)
	}
	if isPlaceholder(c) {
		return errors.New("the event has a placeholder for its value: give the upstream table REPLICA IDENTITY FULL")
	}
	if d.spec.Transcoded {
		return d.convert(v, c)
	}
	if schema == nil {
		if schema, err = d.presumeSchema(v.Type, c); err != nil {
			return err
		}
	}
	plain, err := schema.decode(*c, v.Type.Kind)
	if err != nil {
		return err
	}
	return d.convert(v, &plain)
}

// checkDocument refuses what the scanner lets through, and types.Document does not.
func checkDocument(text []byte) error {
	_, err := types.AppendJSONB(nil, text)
	return err
}

var shapeKinds = map[types.Shape]cellKind{
	types.NullShape: jsonNull, types.StringShape: jsonString, types.NumberShape: jsonNumber,
	types.ArrayShape: jsonNested, types.ObjectShape: jsonNested, types.BooleanShape: jsonBool,
}

func cellOf(d types.Document) cell {
	c := cell{text: d, raw: d, kind: shapeKinds[d.Shape()]}
	if c.kind == jsonString {
		c.text = d.Text()
	}
	return c
}

// decode returns a value in PostgreSQL's spelling, for a column of a kind. A
// count of time stays a number in a column of numbers.
func (s *connectSchema) decode(c cell, target types.Kind) (cell, error) {
	t := s.logical()
	switch {
	case c.kind == jsonNumber && (t.kind == types.Date || t.perSecond != 0) && !isNumeric(target):
		text, err := t.spell(c.text)
		return cell{text: text, kind: jsonString}, err
	case c.kind == jsonString && t.kind == types.JSONB:
		return cell{text: c.text, kind: jsonNested}, checkDocument(c.text)
	case c.kind == jsonString && (t.kind == types.Numeric || t.kind == types.Bytea || t.kind == types.Varbit):
		return s.decodeBase64(c.text, target)
	case c.kind == jsonNested && (t.kind == types.Numeric || s.Items != nil || s.Fields != nil):
		if err := checkDocument(c.text); err != nil {
			return c, err
		}
		if t.kind == types.Numeric {
			return decodeScaled(c.text)
		}
		return s.decodeNested(c.text)
	}
	return c, nil
}

// Debezium's counts for PostgreSQL's infinite timestamps, in any unit.
var infiniteCounts = map[string]string{"9223372036825200000": "infinity", "-9223372036832400000": "-infinity"}

// spell returns the text of a count of time.
func (t logicalType) spell(count []byte) ([]byte, error) {
	switch t.kind {
	case types.Date:
		days, err := strconv.ParseInt(string(count), 10, 32)
		if days += types.UnixEpochMicros / types.MicrosPerDay; err != nil || !types.ValidDate(days) {
			return nil, fmt.Errorf("%s is not a count of days since 1970", excerpt(count))
		}
		return appendWordText(nil, types.Date, days), nil
	case types.Timestamp:
		if name, infinite := infiniteCounts[string(count)]; infinite {
			return []byte(name), nil
		}
		word, err := unixTimestamp(count, t.perSecond)
		if err != nil {
			return nil, err
		}
		return appendWordText(nil, types.Timestamp, word), nil
	}
	// As an interval, so that MySQL's times beyond a day can be read as one.
	micros, err := countMicros(count, t.perSecond)
	span := types.Vector{Type: types.Of(types.Interval)}
	span.AppendTail(types.AppendSpan(nil, types.Span{Micros: micros}))
	return types.FormatText(nil, &span, 0, nil), err
}

func (s *connectSchema) decodeBase64(text []byte, target types.Kind) (cell, error) {
	const mostBits = 1 << 20
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	switch {
	case err != nil:
		return cell{}, fmt.Errorf("%q is not base64", excerpt(text))
	case s.kind() == types.Numeric:
		return decodeDecimal(data, s.Parameters.Scale)
	case s.kind() == types.Bytea || target == types.Bytea:
		return cell{text: hex.AppendEncode([]byte(`\x`), data), kind: jsonString}, nil
	}
	// Bits have their least significant byte first. Without a limit, their length is not written.
	slices.Reverse(data)
	bits := new(big.Int).SetBytes(data)
	if isNumeric(target) && len(data) <= mostBits/8 {
		return cell{text: bits.Append(nil, 10), kind: jsonNumber}, nil
	}
	length, err := strconv.Atoi(s.Parameters.Length)
	if err != nil || length < bits.BitLen() || length > mostBits {
		return cell{}, errors.New("the schema does not give the length of the bit string: declare the column as bytea")
	}
	digits := bytes.TrimLeft(bits.Append(nil, 2), "0")
	return cell{text: append(bytes.Repeat([]byte{'0'}, length-len(digits)), digits...), kind: jsonString}, nil
}

// decodeDecimal reads a coefficient in two's complement, its most significant byte first.
func decodeDecimal(data []byte, scaleText string) (cell, error) {
	scale, err := strconv.ParseInt(scaleText, 10, 16)
	if err != nil || len(data) == 0 || len(data) > types.MaxIntegerDigits {
		return cell{}, errors.New("the decimal has no valid scale or digits")
	}
	coefficient := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return cell{text: []byte(types.NewDecimal(coefficient, 0).Shift(int32(-scale)).String()), kind: jsonNumber}, nil
}

// decodeScaled reads a decimal that has its own scale.
func decodeScaled(d types.Document) (cell, error) {
	if d.Shape() == types.ObjectShape {
		scale, value := d.Member([]byte("scale")), d.Member([]byte("value"))
		if value != nil && value.Shape() == types.StringShape {
			if data, err := base64.StdEncoding.AppendDecode(nil, value.Text()); err == nil {
				return decodeDecimal(data, string(scale))
			}
		}
	}
	return cell{}, fmt.Errorf("%s is not a number", excerpt(d))
}

// decodeNested decodes the elements of an array, or the fields of a struct.
func (s *connectSchema) decodeNested(d types.Document) (_ cell, err error) {
	text, closing := []byte{d[0]}, byte('}')
	if d.Shape() == types.ArrayShape {
		closing = ']'
		for item := range d.Elements() {
			if text, err = s.Items.appendDecoded(text, item); err != nil {
				return cell{}, err
			}
		}
	} else {
		for key, value := range d.Members() {
			if text, err = s.field(key).appendDecoded(append(types.AppendJSONString(text, key), ':'), value); err != nil {
				return cell{}, err
			}
		}
	}
	return cell{text: append(bytes.TrimSuffix(text, []byte(",")), closing), kind: jsonNested}, nil
}

// appendDecoded appends a value as JSON, and a comma. s may be nil.
func (s *connectSchema) appendDecoded(dst []byte, d types.Document) (_ []byte, err error) {
	c := cellOf(d)
	if s != nil {
		c, err = s.decode(c, types.JSONB)
	}
	if c.kind == jsonString {
		return append(types.AppendJSONString(dst, c.text), ','), err
	}
	return append(append(dst, c.text...), ','), err
}
