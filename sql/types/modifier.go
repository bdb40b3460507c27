package types

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// SetDecimal stores d in a row, rounded to the vector's modifier, or fails if
// it does not fit.
func (v *Vector) SetDecimal(row int, d Decimal) error {
	if t := v.Type; t.Limited && d.Form != NaN {
		rounded := d.Round(t.Scale)
		if d.Form != Finite || rounded.Sign() != 0 && rounded.IntegerDigits() > t.Precision-t.Scale {
			return fieldOverflow(t, d)
		}
		d = rounded
	}
	if err := d.Validate(); err != nil {
		return err
	}
	v.SetTail(row, AppendDecimal(v.Data, d))
	return nil
}

func fieldOverflow(t Type, d Decimal) error {
	reason := "must round to an absolute value less than 10^" + strconv.Itoa(int(t.Precision-t.Scale))
	switch {
	case d.Form != Finite:
		reason = "cannot hold an infinite value"
	case t.Precision == t.Scale:
		reason = "must round to an absolute value less than 1"
	}
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", t.Precision, t.Scale, reason)
}

// SetString stores valid text in a row. Only spaces may exceed the vector's
// modifier, and they are dropped. A character(n) is padded.
func (v *Vector) SetString(row int, text []byte) error {
	if t := v.Type; t.Limited && len(text) > int(t.Precision) {
		end := CharacterOffset(text, int64(t.Precision))
		if len(bytes.TrimLeft(text[end:], " ")) > 0 {
			return sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
		}
		text = text[:end]
	}
	data := append(v.Data, text...)
	if v.Type.Kind == Char {
		for length := utf8.RuneCount(text); length < int(v.Type.Precision); length++ {
			data = append(data, ' ')
		}
	}
	v.SetTail(row, data)
	return nil
}

// TrimPadding returns a character(n) as text.
func TrimPadding(text []byte) []byte { return bytes.TrimRight(text, " ") }

// CharacterOffset returns the length in bytes of the first n characters of
// text, or of all of it if it has fewer.
func CharacterOffset(text []byte, n int64) int {
	if n >= int64(len(text)) {
		return len(text)
	}
	for i, c := range text {
		if utf8.RuneStart(c) {
			if n <= 0 {
				return i
			}
			n--
		}
	}
	return len(text)
}

// SetSpan stores s in a row, rounded to the vector's modifier.
func (v *Vector) SetSpan(row int, s Span) error {
	if v.Type.Scale != 0 {
		s = v.Type.cutSpan(s)
	}
	var fits bool
	if s.Micros, fits = v.Type.roundMicros(s.Micros); !fits {
		return ErrIntervalRange
	}
	v.SetTail(row, AppendSpan(v.Data, s))
	return nil
}

// FitTimestamp rounds a time or timestamp word to the type's modifier.
func (t Type) FitTimestamp(word int64) int64 {
	if t.Limited && IsFinite(word) {
		word, _ = t.roundMicros(word) // Timestamps end well before int64 does.
	}
	return word
}

func (t Type) roundMicros(micros int64) (int64, bool) {
	if !t.Limited || t.Precision >= fractionDigits {
		return micros, true
	}
	unit := powersOfTen[fractionDigits-t.Precision]
	half := unit / 2
	if micros < 0 {
		half = -half
	}
	micros, fits := AddInt64(micros, half)
	return micros / unit * unit, fits
}
