package parquet

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

func isNumber(k types.Kind) bool { return k.IsInteger() || k.IsFloat() || k == types.Numeric }

func isCalendar(k types.Kind) bool {
	return k == types.Date || k == types.Timestamp || k == types.TimestampTZ
}

func isCharacters(k types.Kind) bool { return k == types.Text || k == types.Varchar || k == types.Char }

func errUnfit(t types.Type) error { return fmt.Errorf("the type %s cannot hold the value exactly", t) }

// castStages returns the way from a type without a modifier to another type, if
// there is one. Unlike SQL's casts, it fails for a value that it would round.
func castStages(from, to types.Type, zone *time.Location) ([]stage, bool) {
	plain := to.Plain()
	var stages []stage
	add := func(s step, result types.Type) { stages = append(stages, stage{s, result}) }
	switch a, b := from.Kind, to.Kind; {
	case from == plain:
	case a == types.Float4 && b == types.Float8, a == types.Text && b == types.Bytea, a == types.UUID && b == types.Bytea:
		add(nil, plain)
	case a.IsInteger() && b.IsInteger():
		add(checkRange(b), plain)
	case a.IsInteger() && b == types.Numeric:
		add(decimalsOfIntegers, plain)
	case a.IsInteger() && b.IsFloat():
		add(eachValue(plain, setIntegerAsFloat), plain)
	case a.IsFloat() && b.IsInteger():
		add(eachValue(plain, setFloatAsInteger), plain)
	case a == types.Bytea && b == types.UUID:
		add(eachValue(plain, setBytesAsUUID), plain)
	case a == types.Bytea && isCharacters(b):
		add(nil, types.Of(types.Text))
		add(checkText, plain)
	case a == types.Text && isCharacters(b):
		add(nil, plain)
	case a == types.Text || a == types.Bytea:
		add(parseAs(plain, zone), plain)
	case a == types.JSONB && b != types.JSON && !isCharacters(b):
		add(eachValue(plain, func(out, in *types.Vector, row int) error { return setDocument(out, row, in.Bytes(row), zone) }), plain)
	case b.IsJSON():
		add(eachValue(plain, func(out, in *types.Vector, row int) error {
			return out.SetText(row, types.FormatJSON(nil, in, row, zone), zone)
		}), plain)
	case isCharacters(b):
		add(eachValue(plain, func(out, in *types.Vector, row int) error {
			out.SetTail(row, types.FormatText(out.Data, in, row, zone))
			return nil
		}), plain)
	case a.IsInteger() && (b == types.Bool || b == types.OID || b == types.XID):
		add(eachValue(plain, func(out, in *types.Vector, row int) error {
			return out.SetText(row, types.FormatText(nil, in, row, zone), zone)
		}), plain)
	case isCalendar(a) && isCalendar(b):
		add(eachValue(plain, func(out, in *types.Vector, row int) error { return setCalendar(out, in, row, zone) }), plain)
	case isNumber(a) && isNumber(b):
		add(throughText(from, plain, zone), plain)
	default:
		return nil, false
	}
	switch {
	case to == plain:
	case to.Kind == types.Numeric:
		add(fitDecimals(to), to)
	case to.Kind == types.Varchar || to.Kind == types.Char:
		add(eachValue(to, func(out, in *types.Vector, row int) error { return out.SetString(row, in.Bytes(row)) }), to)
	default:
		add(throughText(plain, to, zone), to)
	}
	return stages, true
}

// holdsAll reports whether every value of one type is also one of another.
func holdsAll(to, from types.Type) bool {
	switch a, b := from.Kind, to.Kind; {
	case to == from || to == from.Plain():
		return true
	case a == types.Numeric && b == types.Numeric:
		return from.Limited && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case a.IsInteger() && b.IsInteger():
		return b > a
	case to.Limited:
		return false
	case a.IsInteger() && b == types.Numeric, a != types.Bytea && isCharacters(b):
		return true
	}
	return to.Kind == types.Float8 && (from.Kind == types.Float4 || from.Kind == types.Int2 || from.Kind == types.Int4)
}

func checkRange(kind types.Kind) step {
	if kind == types.Int8 {
		return nil
	}
	most := kind.MaxInteger()
	return func(v, _ *types.Vector, failed *faults) *types.Vector {
		for row, word := range v.Words {
			if word > most || word < -most-1 {
				failed.add(v, row, fmt.Errorf("the value is out of range for type %s", kind))
			}
		}
		return v
	}
}

var decimalsOfIntegers = decimalsOf(0)

func setIntegerAsFloat(out, in *types.Vector, row int) error {
	value := float64(in.Words[row])
	if out.Type.Kind == types.Float4 {
		value = float64(float32(value))
	}
	if back, fits := types.FloatToInt64(value); !fits || back != in.Words[row] {
		return errUnfit(out.Type)
	}
	out.Floats()[row] = value
	return nil
}

func setFloatAsInteger(out, in *types.Vector, row int) error {
	value := in.Floats()[row]
	whole, fits := types.FloatToInt64(value)
	if !fits || math.Trunc(value) != value || !out.Type.Kind.Holds(whole) {
		return errUnfit(out.Type)
	}
	out.Words[row] = whole
	return nil
}

func setBytesAsUUID(out, in *types.Vector, row int) error {
	if len(in.Bytes(row)) != 16 {
		return out.SetText(row, in.Bytes(row), nil)
	}
	out.SetBytes(row, in.Bytes(row))
	return nil
}

// setCalendar converts among dates and timestamps, by the clocks of zone.
func setCalendar(out, in *types.Vector, row int, zone *time.Location) error {
	word, fits := in.Words[row], true
	if out.Words[row] = word; !types.IsFinite(word) {
		return nil
	}
	switch in.Type.Kind {
	case types.Date:
		word, fits = types.JoinTimestamp(word, 0)
	case types.TimestampTZ:
		word = types.ToLocal(word, zone)
	}
	if fits && out.Type.Kind == types.TimestampTZ {
		word = types.FromLocal(word, zone)
	}
	if !fits || !types.ValidTimestamp(word) {
		return types.ErrTimestampRange
	}
	if out.Type.Kind == types.Date {
		var clock int64
		if word, clock = types.FloorDiv(word, types.MicrosPerDay); clock != 0 {
			return errUnfit(out.Type)
		}
	}
	out.Words[row] = word
	return nil
}

func setDocument(out *types.Vector, row int, document []byte, zone *time.Location) error {
	one := types.Vector{Type: out.Type}
	if err := one.AppendDocument(document, zone); err != nil {
		return err
	}
	out.SetFrom(row, &one, 0)
	return nil
}

func parseAs(to types.Type, zone *time.Location) step {
	return eachValue(to, func(out, in *types.Vector, row int) error { return out.SetText(row, in.Bytes(row), zone) })
}

// throughText converts the values whose result reads back as an equal value.
func throughText(from, to types.Type, zone *time.Location) step {
	return func(in, spare *types.Vector, failed *faults) *types.Vector {
		var text, keys []byte
		back := types.Vector{Type: from}
		return eachValue(to, func(out, in *types.Vector, row int) error {
			text = types.FormatText(text[:0], in, row, zone)
			if to.Kind.IsInteger() && bytes.IndexByte(text, '.') >= 0 {
				text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
			}
			if out.SetText(row, text, zone) != nil {
				return errUnfit(to)
			}
			back.Reset()
			if text = types.FormatText(text[:0], out, row, zone); back.AppendText(text, zone) != nil {
				return errUnfit(to)
			}
			keys = types.AppendKey(keys[:0], in, row)
			length := len(keys)
			if keys = types.AppendKey(keys, &back, 0); !bytes.Equal(keys[:length], keys[length:]) {
				return errUnfit(to)
			}
			return nil
		})(in, spare, failed)
	}
}

// fitDecimals leaves in place the values that have the scale already.
func fitDecimals(to types.Type) step {
	bound := int64(math.MaxInt64)
	if power := types.PowerOfTen(to.Precision); power.IsInt64() {
		bound = power.Int64()
	}
	return func(v, _ *types.Vector, failed *faults) *types.Vector {
		for row := range v.Words {
			if v.IsNull(row) {
				continue
			}
			d := types.DecodeDecimal(v.Bytes(row))
			if d.Big == nil && d.Form == types.Finite && d.Scale == to.Scale && d.Small < bound && d.Small > -bound {
				continue
			}
			if v.Type = to; d.Round(to.Scale).Cmp(d) != 0 || v.SetDecimal(row, d) != nil {
				failed.add(v, row, errUnfit(to))
			}
		}
		return v
	}
}
