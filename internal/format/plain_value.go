package format

import (
	"math"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// plainForm is the commonest spelling of a type's values.
type plainForm uint8

const (
	// ignored is the form of a field that no column reads.
	ignored plainForm = iota
	noPlainForm
	plainText
	plainInteger
	plainNumeric
	plainFloat
	plainBool
	plainDate
	plainTimestamp
)

var plainForms = map[types.Kind]plainForm{
	types.Text: plainText, types.Varchar: plainText, types.Int2: plainInteger, types.Int4: plainInteger,
	types.Int8: plainInteger, types.Numeric: plainNumeric, types.Float8: plainFloat, types.Bool: plainBool,
	types.Date: plainDate, types.Timestamp: plainTimestamp, types.TimestampTZ: plainTimestamp,
}

// plainColumn is the fast path's plan for a column.
type plainColumn struct {
	form            plainForm
	notNull, unused bool
	// zoned says that a timestamp without a Z is not in UTC.
	zoned bool
	// rejectsZeros says that a number with a leading zero is not plain.
	rejectsZeros bool
	index        int
	// most bounds the length of text, and the magnitude of an integer or of a numeric's coefficient.
	most int64
	// scale is a numeric's, or -1 if it is free.
	scale int
}

const plainDigits = types.PlainDigits

var powersOfTen = func() (powers [plainDigits + 1]int64) {
	for i, power := 0, int64(1); i < len(powers); i, power = i+1, power*10 {
		powers[i] = power
	}
	return powers
}()

func (d *Decoder) planColumn(index int) plainColumn {
	t := d.spec.Columns[index].Type
	c := plainColumn{
		form: max(plainForms[t.Kind], noPlainForm), index: index, most: math.MaxInt64, scale: -1,
		notNull: d.spec.Columns[index].NotNull, unused: index < len(d.spec.Unused) && d.spec.Unused[index],
		zoned:        t.Kind == types.TimestampTZ && d.zone.String() != time.UTC.String(),
		rejectsZeros: d.spec.Options.rejectsZeros && isNumeric(t.Kind),
	}
	switch {
	case t.Kind.IsInteger():
		c.most = t.Kind.MaxInteger()
	case !t.Limited, c.form == plainTimestamp:
	case t.Kind == types.Varchar:
		c.most = int64(t.Precision)
	case t.Kind == types.Numeric && t.Scale >= 0 && t.Scale <= plainDigits:
		c.most, c.scale = powersOfTen[min(t.Precision, plainDigits)]-1, int(t.Scale)
	default:
		c.form = noPlainForm
	}
	return c
}

// appendPlain appends what convert would, if text is in the column's plain form.
// mark is the decimal mark, or 0 while that is not known.
func (c *plainColumn) appendPlain(v *types.Vector, text []byte, mark byte) bool {
	if c.rejectsZeros && hasLeadingZero(text) {
		return false
	}
	var word int64
	var ok bool
	switch c.form {
	case plainText:
		if ok = int64(len(text)) <= c.most; ok && !c.unused {
			word = int64(len(v.Data))<<32 | int64(len(text))
			v.Data = append(v.Data, text...)
		}
	case plainInteger:
		negative, digits := cutMinus(text)
		word, ok = types.PlainInteger(digits)
		if ok = ok && word <= c.most; negative {
			word = -word
		}
	case plainNumeric:
		return c.appendNumeric(v, text, mark)
	case plainFloat:
		// Both parts are exact as floats, so their quotient is correctly rounded.
		negative, digits := cutMinus(text)
		coefficient, scale, valid := types.PlainFixed(digits, mark)
		value := float64(coefficient) / float64(powersOfTen[scale])
		if ok = valid && coefficient < 1<<53; negative {
			value = -value
		}
		word = int64(math.Float64bits(value))
	case plainBool:
		switch string(text) {
		case "true", "t", "True", "TRUE", "1":
			word, ok = 1, true
		case "false", "f", "False", "FALSE", "0":
			ok = true
		}
	case plainDate:
		if len(text) == types.PlainDateLength {
			word, ok = types.PlainDay(text)
		}
	case plainTimestamp:
		word, ok = types.PlainInstant(text, c.zoned)
		word = v.Type.FitTimestamp(word)
	}
	if ok {
		v.AppendWord(word)
	}
	return ok
}

func (c *plainColumn) appendNumeric(v *types.Vector, text []byte, mark byte) bool {
	negative, digits := cutMinus(text)
	coefficient, scale, ok := types.PlainFixed(digits, mark)
	if scale < c.scale && len(digits)+c.scale-scale <= plainDigits {
		coefficient, scale = coefficient*powersOfTen[c.scale-scale], c.scale
	}
	switch {
	case !ok || coefficient > c.most || c.scale >= 0 && scale != c.scale:
		return false
	case c.unused:
		v.AppendWord(0)
		return true
	case negative:
		coefficient = -coefficient
	}
	v.AppendTail(types.AppendDecimal(v.Data, types.Decimal{Small: coefficient, Scale: int32(scale)}))
	return true
}

// appendOther converts a value that is not plain, unless it is bad or would teach something.
func (d *Decoder) appendOther(c *plainColumn, v *types.Vector, value *cell) bool {
	if d.isNull(value) {
		v.AppendNull()
		return !c.notNull
	}
	known, guessing := d.lessons(), d.reader.guessing
	d.reader.guessing = true
	err := d.convert(v, value)
	if d.reader.guessing = guessing; d.lessons() != known {
		d.forget(known)
		return false
	}
	return err == nil && (!c.notNull || !v.IsNull(v.Len()-1))
}

func cutMinus(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && text[0] == '-' {
		return true, text[1:]
	}
	return false, text
}
