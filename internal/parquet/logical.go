package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/types"
)

// logical is what a leaf's stored values mean.
type logical struct {
	// declared is the SQL type that holds them all.
	declared types.Type
	// interpret turns stored values into those of declared, without its modifier.
	// It is nil if they are the same.
	interpret step
	// alwaysNull is set for the type that has no values.
	alwaysNull bool
	unreadable string
}

const unixEpochDays = types.UnixEpochMicros / types.MicrosPerDay

var legacyAnnotations = map[deprecated.ConvertedType]meta.LogicalTypeValue{
	deprecated.UTF8:            &meta.StringType{},
	deprecated.Enum:            &meta.EnumType{},
	deprecated.Json:            &meta.JsonType{},
	deprecated.Date:            &meta.DateType{},
	deprecated.TimeMillis:      &meta.TimeType{Unit: meta.TimeUnit{Value: &meta.MilliSeconds{}}},
	deprecated.TimeMicros:      &meta.TimeType{Unit: meta.TimeUnit{Value: &meta.MicroSeconds{}}},
	deprecated.TimestampMillis: &meta.TimestampType{IsAdjustedToUTC: true, Unit: meta.TimeUnit{Value: &meta.MilliSeconds{}}},
	deprecated.TimestampMicros: &meta.TimestampType{IsAdjustedToUTC: true, Unit: meta.TimeUnit{Value: &meta.MicroSeconds{}}},
	deprecated.Uint8:           &meta.IntType{BitWidth: 8},
	deprecated.Uint16:          &meta.IntType{BitWidth: 16},
	deprecated.Uint32:          &meta.IntType{BitWidth: 32},
	deprecated.Uint64:          &meta.IntType{BitWidth: 64},
	deprecated.Int8:            &meta.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &meta.IntType{BitWidth: 16, IsSigned: true},
}

var physicalKinds = map[meta.Type]types.Kind{
	meta.Boolean: types.Bool, meta.Int32: types.Int4, meta.Int64: types.Int8, meta.Float: types.Float4,
	meta.Double: types.Float8, meta.ByteArray: types.Bytea, meta.FixedLenByteArray: types.Bytea, meta.Int96: types.Bytea,
}

func meaning(kind types.Kind, interpret step) logical {
	return logical{declared: types.Of(kind), interpret: interpret}
}

func logicalOf(e *meta.SchemaElement) logical {
	physical, annotation := e.Type.V, e.LogicalType.Value
	kind, known := physicalKinds[physical]
	if annotation == nil && e.ConvertedType.Valid {
		if annotation = legacyAnnotations[e.ConvertedType.V]; e.ConvertedType.V == deprecated.Decimal {
			annotation = &meta.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
		}
	}
	fixed := func(width int32) bool { return physical == meta.FixedLenByteArray && e.TypeLength.V == width }
	binaryType := kind == types.Bytea && physical != meta.Int96
	if !known || physical == meta.FixedLenByteArray && e.TypeLength.V <= 0 {
		return logical{declared: types.Of(types.Bytea), unreadable: "has an invalid type"}
	}
	switch a := annotation.(type) {
	case *meta.NullType:
		return logical{declared: types.Of(types.Text), alwaysNull: true}
	case *meta.StringType, *meta.EnumType:
		if binaryType {
			return meaning(types.Text, checkText)
		}
	case *meta.JsonType:
		if binaryType {
			return meaning(types.JSONB, parseAs(types.Of(types.JSONB), nil))
		}
	case *meta.UUIDType:
		if fixed(16) {
			return meaning(types.UUID, nil)
		}
	case *meta.Float16Type:
		if fixed(2) {
			return meaning(types.Float4, eachValue(types.Of(types.Float4), setFloat16))
		}
	case *meta.IntType:
		if kind.IsInteger() {
			return integerOf(kind, a)
		}
	case *meta.DecimalType:
		if (kind.IsInteger() || binaryType) && a.Scale >= 0 && a.Scale <= a.Precision && a.Precision > 0 && a.Precision <= maxDecimalDigits {
			return logical{declared: numeric(a.Precision, a.Scale), interpret: decimalsOf(a.Scale)}
		}
	case *meta.DateType:
		if kind == types.Int4 {
			return meaning(types.Date, interpretDates)
		}
	case *meta.TimeType:
		if kind.IsInteger() && a.Unit.Value != nil {
			return meaning(types.Time, timesOf(a.Unit.Value.Duration()))
		}
	case *meta.TimestampType:
		if kind == types.Int8 && a.Unit.Value != nil && a.IsAdjustedToUTC {
			return meaning(types.TimestampTZ, timestampsOf(a.Unit.Value.Duration()))
		} else if kind == types.Int8 && a.Unit.Value != nil {
			return meaning(types.Timestamp, timestampsOf(a.Unit.Value.Duration()))
		}
	default:
		switch {
		case physical == meta.Int96:
			return meaning(types.Timestamp, eachValue(types.Of(types.Timestamp), setInt96))
		case fixed(12) && e.ConvertedType.V == deprecated.Interval:
			return meaning(types.Interval, eachValue(types.Of(types.Interval), setInterval))
		}
		return meaning(kind, nil)
	}
	return logical{declared: types.Of(kind), unreadable: fmt.Sprintf("has the type %s on %s, which is not supported", annotation, physical)}
}

func numeric(precision, scale int32) types.Type {
	return types.Type{Kind: types.Numeric, Limited: true, Precision: precision, Scale: scale}
}

func integerOf(stored types.Kind, a *meta.IntType) logical {
	switch {
	case stored == types.Int8 && a.IsSigned:
		return meaning(types.Int8, nil)
	case stored == types.Int8:
		return logical{declared: numeric(20, 0), interpret: eachValue(types.Of(types.Numeric), setUint64)}
	case a.BitWidth == 8 || a.BitWidth == 16 && a.IsSigned:
		return meaning(types.Int2, checkRange(types.Int2))
	case a.BitWidth == 16 || a.IsSigned:
		return meaning(types.Int4, nil)
	}
	return meaning(types.Int8, func(v, _ *types.Vector, _ *faults) *types.Vector {
		for i := range v.Words {
			v.Words[i] &= math.MaxUint32
		}
		return v
	})
}

func setUint64(out, in *types.Vector, row int) error {
	d := types.Decimal{Small: in.Words[row]}
	if d.Small < 0 {
		d = types.NewDecimal(new(big.Int).SetUint64(uint64(d.Small)), 0)
	}
	return out.SetDecimal(row, d)
}

func checkText(v, _ *types.Vector, failed *faults) *types.Vector {
	for row := range v.Words {
		if err := types.CheckEncoding(v.Bytes(row)); err != nil {
			failed.add(v, row, err)
		}
	}
	return v
}

func setFloat16(out, in *types.Vector, row int) error {
	bits := binary.LittleEndian.Uint16(in.Bytes(row))
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	var value float64
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		value = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		value = math.Inf(1)
	default:
		out.Words[row] = quietNaN
		return nil
	}
	if bits>>15 != 0 {
		value = -value
	}
	out.Floats()[row] = value
	return nil
}

func setInterval(out, in *types.Vector, row int) error {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(in.Bytes(row)[4*i:])) }
	span, err := types.NewSpan(part(0), part(1), part(2)*1000)
	if err != nil {
		return err
	}
	return out.SetSpan(row, span)
}

func decimalsOf(scale int32) step {
	return func(in, out *types.Vector, failed *faults) *types.Vector {
		out.Type = types.Of(types.Numeric)
		out.Resize(in.Len())
		isBytes := in.Type.Kind.IsBytes()
		for row, word := range in.Words {
			d := types.Decimal{Small: word, Scale: scale}
			if isBytes {
				stored := in.Bytes(row)
				if len(stored) == 0 || len(stored) > maxDecimalDigits {
					failed.add(in, row, errors.New("the value is not a valid decimal"))
					continue
				}
				d = twosComplement(stored, scale)
			}
			out.SetTail(row, types.AppendDecimal(out.Data, d))
		}
		return out
	}
}

// twosComplement reads a big-endian coefficient.
func twosComplement(stored []byte, scale int32) types.Decimal {
	sign := byte(int8(stored[0]) >> 7)
	for len(stored) > 8 && stored[0] == sign && (stored[1]^sign)&0x80 == 0 {
		stored = stored[1:]
	}
	if len(stored) <= 8 {
		small := int64(int8(sign))
		for _, b := range stored {
			small = small<<8 | int64(b)
		}
		return types.Decimal{Small: small, Scale: scale}
	}
	coefficient := new(big.Int).SetBytes(stored)
	if sign != 0 {
		coefficient.Sub(coefficient, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return types.NewDecimal(coefficient, scale)
}

// interpretDates and timestampsOf take the greatest stored value and its
// negative for the infinities, as DuckDB writes them.
func interpretDates(v, _ *types.Vector, failed *faults) *types.Vector {
	for row, days := range v.Words {
		switch {
		case types.ValidDate(days + unixEpochDays):
			v.Words[row] += unixEpochDays
		case days == math.MaxInt32:
			v.Words[row] = types.Infinity
		case days == -math.MaxInt32:
			v.Words[row] = types.NegativeInfinity
		default:
			failed.add(v, row, types.ErrDateRange)
		}
	}
	return v
}

func timestampsOf(unit time.Duration) step {
	return func(v, _ *types.Vector, failed *faults) *types.Vector {
		for row, count := range v.Words {
			micros, fits := toMicros(count, unit)
			micros, stillFits := types.AddInt64(micros, types.UnixEpochMicros)
			switch {
			case count == math.MaxInt64:
				v.Words[row] = types.Infinity
			case count == -math.MaxInt64:
				v.Words[row] = types.NegativeInfinity
			case fits && stillFits && types.ValidTimestamp(micros):
				v.Words[row] = micros
			default:
				failed.add(v, row, types.ErrTimestampRange)
			}
		}
		return v
	}
}

func timesOf(unit time.Duration) step {
	return func(v, _ *types.Vector, failed *faults) *types.Vector {
		for row, count := range v.Words {
			if micros, fits := toMicros(count, unit); fits && micros >= 0 && micros <= types.MicrosPerDay {
				v.Words[row] = micros
			} else {
				failed.add(v, row, errors.New("time out of range"))
			}
		}
		return v
	}
}

// toMicros drops what is finer than a microsecond.
func toMicros(count int64, unit time.Duration) (int64, bool) {
	switch unit {
	case time.Millisecond:
		return types.MulInt64(count, 1000)
	case time.Nanosecond:
		count, _ = types.FloorDiv(count, 1000)
	}
	return count, true
}

// setInt96 lets its sum wrap around, which undoes the overflow with which Spark
// writes its last few thousand years.
func setInt96(out, in *types.Vector, row int) error {
	stored := in.Bytes(row)
	micros, _ := toMicros(int64(binary.LittleEndian.Uint64(stored)), time.Nanosecond)
	days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - types.JulianEpoch
	if out.Words[row] = days*types.MicrosPerDay + micros; !types.ValidTimestamp(out.Words[row]) {
		return types.ErrTimestampRange
	}
	return nil
}
