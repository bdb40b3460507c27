package freshet

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"math"
	"reflect"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// decoderFor returns what sets Go values of a type from a vector, or nil if the types do not match.
func decoderFor(goType reflect.Type, sqlType types.Type) codec {
	if reflect.PointerTo(goType).Implements(scannerType) {
		return decodeScanner
	}
	decode := valueDecoder(goType, sqlType)
	if decode == nil {
		return nil
	}
	nilable := isNilable(goType)
	return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
		switch {
		case !v.IsNull(row):
			return decode(v, row, value, zone)
		case !nilable:
			return sqlerr.New(sqlerr.NullValueNotAllowed, "NULL does not fit in %s", goType).WithHint("Use *%s, or coalesce.", goType)
		}
		value.SetZero()
		return nil
	}
}

func valueDecoder(goType reflect.Type, sqlType types.Type) codec {
	switch kind := sqlType.Kind; {
	case goType.Kind() == reflect.Interface && goType.NumMethod() == 0:
		return decodeDynamic
	case goType.Kind() == reflect.Pointer:
		return pointerDecoder(goType.Elem(), sqlType)
	case goType.Kind() == reflect.String:
		return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
			value.SetString(string(types.FormatText(nil, v, row, zone)))
			return nil
		}
	case goType.Kind() == reflect.Bool && kind == types.Bool:
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			value.SetBool(v.Words[row] != 0)
			return nil
		}
	case isInteger(goType) && (kind.IsInteger() || kind == types.Numeric || kind == types.OID):
		return decodeInteger
	case isFloat(goType) && (kind.IsInteger() || kind == types.Numeric || kind.IsFloat()):
		return decodeFloat
	case goType == timeType && isMoment(kind):
		return decodeTime
	case goType == durationType && (kind == types.Interval || kind == types.Time):
		return decodeDuration
	case goType == intervalType && kind == types.Interval:
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			span := types.DecodeSpan(v.Bytes(row))
			value.Set(reflect.ValueOf(Interval{Months: span.Months, Days: span.Days, Microseconds: span.Micros}))
			return nil
		}
	case isUUID(goType) && kind == types.UUID:
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			copy(value.Bytes(), v.Bytes(row))
			return nil
		}
	case isBytes(goType) && (kind == types.Bytea || kind.IsJSON() || kind.IsString()):
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			value.SetBytes(append([]byte{}, v.Bytes(row)...))
			return nil
		}
	case isFloatList(goType) && kind == types.Embedding:
		return decodeEmbedding
	case isDimension(goType, sqlType.Element()) && kind == types.Array:
		return arrayDecoder(goType, sqlType.Element())
	case kind.IsJSON():
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			value.SetZero()
			if err := json.Unmarshal(v.Bytes(row), value.Addr().Interface()); err != nil {
				return sqlerr.New(sqlerr.DataException, "%v", err)
			}
			return nil
		}
	}
	return nil
}

func pointerDecoder(target reflect.Type, sqlType types.Type) codec {
	decode := decoderFor(target, sqlType)
	if decode == nil {
		return nil
	}
	return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
		value.Set(reflect.New(target))
		return decode(v, row, value.Elem(), zone)
	}
}

// decodeDynamic sets an interface. An array becomes []any, or slices of those.
func decodeDynamic(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
	goType := cmp.Or(goTypesByKind[v.Type.Kind], reflect.TypeFor[string]())
	if v.Type.Kind == types.Array {
		goType = reflect.TypeFor[any]()
		for range max(1, len(types.DecodeArray(v.Bytes(row)).Dimensions)) {
			goType = reflect.SliceOf(goType)
		}
	}
	held := reflect.New(goType).Elem()
	err := valueDecoder(goType, v.Type)(v, row, held, zone)
	value.Set(held)
	return err
}

func decodeScanner(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
	var plain any
	if !v.IsNull(row) {
		if err := decodeDynamic(v, row, reflect.ValueOf(&plain).Elem(), zone); err != nil {
			return err
		}
		if document, ok := plain.(json.RawMessage); ok {
			plain = []byte(document)
		} else if !driver.IsValue(plain) {
			plain = string(types.FormatText(nil, v, row, zone))
		}
	}
	return callUser(value.Type().String(), func() error { return value.Addr().Interface().(sql.Scanner).Scan(plain) })
}

func unfit(v *types.Vector, row int, value reflect.Value) error {
	return doesNotFit(string(types.FormatText(nil, v, row, time.UTC)), value.Type())
}

func decodeInteger(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	n := v.Words[row]
	if v.Type.Kind == types.Numeric {
		d := types.DecodeDecimal(v.Bytes(row))
		if d.Form != types.Finite || d.Truncate(0).Cmp(d) != 0 {
			return unfit(v, row, value)
		}
		switch whole := d.Truncate(0).Coefficient(); {
		case whole.IsInt64():
			n = whole.Int64()
		case whole.IsUint64() && value.CanUint() && !value.OverflowUint(whole.Uint64()):
			value.SetUint(whole.Uint64())
			return nil
		default:
			return unfit(v, row, value)
		}
	}
	switch {
	case value.CanInt() && !value.OverflowInt(n):
		value.SetInt(n)
	case value.CanUint() && n >= 0 && !value.OverflowUint(uint64(n)):
		value.SetUint(uint64(n))
	default:
		return unfit(v, row, value)
	}
	return nil
}

func decodeFloat(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	switch kind := v.Type.Kind; {
	case kind == types.Numeric:
		width, _ := sqlTypeOf(value.Type())
		f, err := types.DecodeDecimal(v.Bytes(row)).Float(width.Kind)
		value.SetFloat(f)
		return err
	case kind.IsFloat():
		f := v.Floats()[row]
		if value.SetFloat(f); value.Float() == f || math.IsNaN(f) {
			return nil
		}
	default:
		value.SetFloat(float64(v.Words[row]))
		if back, ok := types.FloatToInt64(value.Float()); ok && back == v.Words[row] {
			return nil
		}
	}
	return unfit(v, row, value)
}

func decodeTime(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	days, micros := v.Words[row], int64(0)
	if !types.IsFinite(days) {
		return unfit(v, row, value)
	}
	if v.Type.Kind != types.Date {
		days, micros = types.FloorDiv(v.Words[row], types.MicrosPerDay)
	}
	*value.Addr().Interface().(*time.Time) = time.Date(2000, time.January, 1+int(days), 0, 0, 0, 0, time.UTC).Add(time.Duration(micros) * time.Microsecond)
	return nil
}

// decodeDuration counts a day as 24 hours, as SQL does when it compares intervals.
func decodeDuration(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	span, exact := types.Span{Micros: v.Words[row]}, true
	if v.Type.Kind == types.Interval {
		whole := types.DecodeSpan(v.Bytes(row))
		span, exact = whole.InMicros()
		exact = exact && whole.Months == 0
	}
	nanos, fits := types.MulInt64(span.Micros, int64(time.Microsecond))
	if !exact || !fits {
		return unfit(v, row, value)
	}
	value.SetInt(nanos)
	return nil
}

// arrayDecoder needs a level of slices for each dimension.
func arrayDecoder(goType reflect.Type, element types.Type) codec {
	depth := 0
	for ; isDimension(goType, element) && depth < types.MaxDimensions; depth++ {
		goType = goType.Elem()
	}
	decode := decoderFor(goType, element)
	if decode == nil {
		return nil
	}
	return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
		array := types.DecodeArray(v.Bytes(row))
		if len(array.Dimensions) == 0 {
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
			return nil
		}
		if len(array.Dimensions) != depth {
			return sqlerr.New(sqlerr.DatatypeMismatch, "an array of %d dimensions does not fit in %s", len(array.Dimensions), value.Type())
		}
		elements, next := array.Elements(element), 0
		var fill func(reflect.Value, int) error
		fill = func(part reflect.Value, level int) error {
			if level == depth {
				next++
				return decode(elements, next-1, part, zone)
			}
			length := array.Dimensions[level].Length
			part.Set(reflect.MakeSlice(part.Type(), length, length))
			for i := range length {
				if err := fill(part.Index(i), level+1); err != nil {
					return err
				}
			}
			return nil
		}
		return fill(value, 0)
	}
}
