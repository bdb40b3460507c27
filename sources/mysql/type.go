package mysql

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// family is how some of MySQL's types are read.
type family struct {
	kind types.Kind
	// selected is what a snapshot asks for, with ? for the column. It is a string, and a reader makes the same one of the log's value.
	selected string
	// respell, if set, appends PostgreSQL's spelling of that string, or any one spelling where the two ways differ.
	respell func(dst, text []byte) ([]byte, error)
	// bits is an integer's size.
	bits int
}

const (
	asItIs = "?"
	// asNumber drops the zeros of ZEROFILL, and asFloat keeps the digits that MySQL would round away.
	asNumber = "CONCAT(? + 0)"
	asFloat  = "CONCAT(CAST(? AS DOUBLE))"
	asLabel  = "CONVERT(? USING utf8mb4)"
)

// families lacks the types that are text, if they have a character set, and otherwise bytea.
var families = map[string]family{
	"tinyint":   {kind: types.Int2, selected: asNumber, bits: 8},
	"smallint":  {kind: types.Int2, selected: asNumber, bits: 16},
	"mediumint": {kind: types.Int4, selected: asNumber, bits: 24},
	"int":       {kind: types.Int4, selected: asNumber, bits: 32},
	"bigint":    {kind: types.Int8, selected: asNumber, bits: 64},
	"year":      {kind: types.Int2, selected: asNumber, bits: 16},
	"bit":       {kind: types.Int8, selected: asNumber, bits: 64},
	"decimal":   {kind: types.Numeric, selected: asNumber},
	"float":     {kind: types.Float4, selected: asFloat, respell: respellFloat(32)},
	"double":    {kind: types.Float8, selected: asFloat, respell: respellFloat(64)},
	"date":      {kind: types.Date, selected: asItIs},
	"datetime":  {kind: types.Timestamp, selected: asItIs, respell: respellTime("")},
	"timestamp": {kind: types.TimestampTZ, selected: asItIs, respell: respellTime("+00")},
	"time":      {kind: types.Interval, selected: asItIs, respell: respellTime("")},
	"json":      {kind: types.JSONB, selected: asItIs, respell: respellJSON},
	"enum":      {kind: types.Text, selected: asLabel},
	"set":       {kind: types.Text, selected: asLabel},
}

func (c column) base() string {
	end := strings.IndexAny(c.Type+" ", " (")
	return c.Type[:end]
}

func (c column) family() family {
	if f, listed := families[c.base()]; listed {
		return f
	}
	if c.Charset != "" {
		return family{kind: types.Text, selected: asItIs}
	}
	return family{kind: types.Bytea, selected: asItIs}
}

func (c column) unsigned() bool { return c.base() == "bit" || strings.Contains(c.Type, " unsigned") }

// sizes returns the numbers in the type's parentheses, with 0 for those it lacks.
func (c column) sizes() (precision, scale int32) {
	_, _ = fmt.Sscanf(c.Type[len(c.base()):], "(%d,%d)", &precision, &scale) // It reads as many as there are.
	return precision, scale
}

// inferred returns the narrowest of our types that holds every value. Strings have no limit, since the upstream's may be raised.
func (c column) inferred() types.Type {
	f := c.family()
	precision, scale := c.sizes()
	switch {
	case f.kind == types.Numeric:
		return types.Type{Kind: f.kind, Limited: true, Precision: precision, Scale: scale}
	case !c.unsigned() || c.base() == "bit" && precision < 64:
	case f.bits == 16:
		return types.Of(types.Int4)
	case f.bits == 32:
		return types.Of(types.Int8)
	case f.bits == 64:
		return types.Type{Kind: types.Numeric, Limited: true, Precision: 20}
	}
	return types.Of(f.kind)
}

func respellFloat(bits int) func(dst, text []byte) ([]byte, error) {
	return func(dst, text []byte) ([]byte, error) {
		value, err := strconv.ParseFloat(string(text), 64)
		format := byte('g')
		if size := math.Abs(value); 1e-4 <= size && size < 1e15 {
			format = 'f'
		}
		return strconv.AppendFloat(dst, value, format, -1, bits), err
	}
}

func respellTime(zone string) func(dst, text []byte) ([]byte, error) {
	return func(dst, text []byte) ([]byte, error) {
		if bytes.IndexByte(text, '.') >= 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		return append(append(dst, text...), zone...), nil
	}
}

func respellJSON(dst, text []byte) ([]byte, error) {
	if len(text) == 0 {
		// The log has this for the null that a NOT NULL column gets by default.
		return append(dst, "null"...), nil
	}
	return types.AppendJSONB(dst, text)
}
