package freshet

import (
	"database/sql/driver"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// encoderFor returns what stores Go values of a type in a vector, or nil if the types do not match.
func encoderFor(goType reflect.Type, sqlType types.Type) codec {
	encode := valueEncoder(goType, sqlType)
	if encode == nil || !isNilable(goType) {
		return encode
	}
	return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
		if value.IsNil() {
			v.SetNull(row)
			return nil
		}
		return encode(v, row, value, zone)
	}
}

// encodeDynamic is the encoder of a value whose type is not known beforehand.
func encodeDynamic(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
	if !value.IsValid() {
		v.SetNull(row)
		return nil
	}
	encode := encoderFor(value.Type(), v.Type)
	if encode == nil {
		return mismatch(value.Type(), v.Type)
	}
	return encode(v, row, value, zone)
}

func valueEncoder(goType reflect.Type, sqlType types.Type) codec {
	switch kind := sqlType.Kind; {
	case goType.Kind() == reflect.Interface:
		return throughElem(encodeDynamic)
	case goType.Implements(valuerType):
		return encodeValuer
	case goType.Kind() == reflect.Pointer:
		return throughElem(encoderFor(goType.Elem(), sqlType))
	case goType.Kind() == reflect.String:
		return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
			return v.SetText(row, []byte(value.String()), zone)
		}
	case goType.Kind() == reflect.Bool && kind == types.Bool:
		return encodeBool
	case isInteger(goType) && (kind.IsInteger() || kind.IsFloat() || kind == types.Numeric || kind == types.OID):
		return encodeInteger
	case isFloat(goType) && (kind.IsFloat() || kind == types.Numeric):
		return encodeFloat
	case goType == timeType && isMoment(kind):
		return encodeTime
	case goType == durationType && (kind == types.Interval || kind == types.Time):
		return encodeDuration
	case goType == intervalType && kind == types.Interval:
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			i, _ := reflect.TypeAssert[Interval](value)
			return v.SetSpan(row, types.Span{Months: i.Months, Days: i.Days, Micros: i.Microseconds})
		}
	case isUUID(goType) && kind == types.UUID:
		return func(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
			id, _ := reflect.TypeAssert[[16]byte](value.Convert(uuidType))
			v.SetBytes(row, id[:])
			return nil
		}
	case isBytes(goType) && (kind == types.Bytea || kind.IsJSON() || kind.IsString()):
		return encodeBytes
	case isFloatList(goType) && kind == types.Embedding:
		return encodeEmbedding
	case isDimension(goType, sqlType.Element()) && kind == types.Array:
		return arrayEncoder(goType, sqlType.Element())
	case kind.IsJSON():
		return encodeJSON
	}
	return nil
}

func throughElem(encode codec) codec {
	if encode == nil {
		return nil
	}
	return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
		return encode(v, row, value.Elem(), zone)
	}
}

func encodeValuer(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
	var plain driver.Value
	err := callUser(value.Type().String(), func() (err error) {
		plain, err = value.Interface().(driver.Valuer).Value()
		return err
	})
	if err != nil {
		return err
	}
	if !driver.IsValue(plain) {
		return mismatch(value.Type(), v.Type)
	}
	return encodeDynamic(v, row, reflect.ValueOf(plain), zone)
}

func encodeBool(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	if v.Words[row] = 0; value.Bool() {
		v.Words[row] = 1
	}
	return nil
}

func encodeInteger(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	var n int64
	switch kind := v.Type.Kind; {
	case value.CanInt():
		n = value.Int()
	case value.Uint() <= math.MaxInt64:
		n = int64(value.Uint())
	case kind == types.Numeric:
		return v.SetText(row, strconv.AppendUint(nil, value.Uint(), 10), nil)
	default:
		return doesNotFit(value, v.Type)
	}
	switch kind := v.Type.Kind; {
	case kind == types.Numeric:
		return v.SetText(row, strconv.AppendInt(nil, n, 10), nil)
	case kind.IsFloat():
		f := float64(n)
		if kind == types.Float4 {
			f = float64(float32(n))
		}
		if back, ok := types.FloatToInt64(f); ok && back == n {
			v.Floats()[row] = f
			return nil
		}
	case kind == types.OID && n == int64(uint32(n)), kind != types.OID && kind.Holds(n):
		v.Words[row] = n
		return nil
	}
	return doesNotFit(n, v.Type)
}

func encodeFloat(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	f := value.Float()
	switch v.Type.Kind {
	case types.Numeric:
		return v.SetText(row, strconv.AppendFloat(nil, f, 'g', -1, value.Type().Bits()), nil)
	case types.Float4:
		narrow := float64(float32(f))
		if math.IsInf(narrow, 0) != math.IsInf(f, 0) || (narrow == 0) != (f == 0) {
			return doesNotFit(f, v.Type)
		}
		f = narrow
	}
	v.Floats()[row] = f
	return nil
}

func encodeTime(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	// Beyond this year, microseconds since 1970 overflow.
	const lastYear = 294_246
	t, _ := reflect.TypeAssert[time.Time](value)
	if v.Type.Kind == types.Date {
		year, month, day := t.Date()
		if hour, minute, second := t.Clock(); hour+minute+second+t.Nanosecond() != 0 {
			return sqlerr.New(sqlerr.InvalidDatetimeFormat, "%v is not a date, as it has a time of day", t).WithHint("Pass midnight, in any zone.")
		}
		if v.Words[row] = (types.Civil{Year: int64(year), Month: int64(month), Day: int64(day)}).Days(); !types.ValidDate(v.Words[row]) {
			return types.ErrDateRange
		}
		return nil
	}
	word := t.Round(time.Microsecond).UnixMicro() + types.UnixEpochMicros
	if year := t.Year(); year > lastYear || year < -lastYear/2 || !types.ValidTimestamp(word) {
		return types.ErrTimestampRange
	}
	v.Words[row] = v.Type.FitTimestamp(word)
	return nil
}

func encodeDuration(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	micros := time.Duration(value.Int()).Round(time.Microsecond).Microseconds()
	if v.Type.Kind == types.Interval {
		return v.SetSpan(row, types.Span{Micros: micros})
	}
	if micros < 0 || micros > types.MicrosPerDay {
		return doesNotFit(value, v.Type)
	}
	v.Words[row] = v.Type.FitTimestamp(micros)
	return nil
}

func encodeBytes(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
	if v.Type.Kind != types.Bytea {
		return v.SetText(row, value.Bytes(), zone)
	}
	v.SetBytes(row, value.Bytes())
	return nil
}

func encodeJSON(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
	text, err := json.Marshal(value.Interface())
	if err != nil {
		return sqlerr.New(sqlerr.DataException, "%v", err)
	}
	return v.SetText(row, text, zone)
}

// arrayEncoder makes a dimension of each level of slices.
func arrayEncoder(goType reflect.Type, element types.Type) codec {
	depth := 0
	for ; isDimension(goType, element) && depth < types.MaxDimensions; depth++ {
		goType = goType.Elem()
	}
	encode := encoderFor(goType, element)
	if encode == nil {
		return nil
	}
	return func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error {
		var array types.ArrayValue
		elements := types.Vector{Type: element}
		var walk func(reflect.Value, int) error
		walk = func(part reflect.Value, level int) error {
			switch {
			case level == depth:
				elements.AppendWord(0)
				return encode(&elements, elements.Len()-1, part, zone)
			case level == len(array.Dimensions):
				array.Dimensions = append(array.Dimensions, types.Dimension{Lower: 1, Length: part.Len()})
			case part.Len() != array.Dimensions[level].Length:
				return sqlerr.New(sqlerr.ArraySubscriptError, "the slices in a multidimensional array must have one length")
			}
			for i := range part.Len() {
				if err := walk(part.Index(i), level+1); err != nil {
					return err
				}
			}
			return nil
		}
		if err := walk(value, 0); err != nil {
			return err
		}
		if array.Items = elements.Items(); elements.Len() == 0 {
			array.Dimensions = nil
		}
		return v.SetArray(row, array)
	}
}
