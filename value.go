package freshet

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"reflect"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Numeric is an exact numeric in its text form, such as "19.90" or "NaN".
type Numeric string

// Interval is an interval, whose three parts are independent: a month has no
// fixed number of days, nor a day of hours.
type Interval struct {
	Months, Days int32
	Microseconds int64
}

// codec copies between a row of a vector and a Go value, in one direction. The zone is that of text forms.
type codec func(v *types.Vector, row int, value reflect.Value, zone *time.Location) error

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
	intervalType = reflect.TypeFor[Interval]()
	numericType  = reflect.TypeFor[Numeric]()
	jsonType     = reflect.TypeFor[json.RawMessage]()
	uuidType     = reflect.TypeFor[[16]byte]()
	bytesType    = reflect.TypeFor[[]byte]()
	valuerType   = reflect.TypeFor[driver.Valuer]()
	scannerType  = reflect.TypeFor[sql.Scanner]()
)

// The SQL types of Go's, where SQL does not say: first by type, then by kind.
var (
	kindsByType = map[reflect.Type]types.Kind{
		timeType: types.TimestampTZ, durationType: types.Interval, intervalType: types.Interval, numericType: types.Numeric, jsonType: types.JSONB,
	}
	kindsByKind = map[reflect.Kind]types.Kind{
		reflect.Bool: types.Bool, reflect.String: types.Text, reflect.Float32: types.Float4, reflect.Float64: types.Float8,
		reflect.Int8: types.Int2, reflect.Int16: types.Int2, reflect.Int32: types.Int4, reflect.Int64: types.Int8, reflect.Int: types.Int8,
		reflect.Uint8: types.Int2, reflect.Uint16: types.Int4, reflect.Uint32: types.Int8, reflect.Uint64: types.Numeric, reflect.Uint: types.Numeric,
	}
)

func sqlTypeOf(goType reflect.Type) (types.Type, bool) {
	if kind, ok := kindsByType[goType]; ok {
		return types.Of(kind), true
	}
	switch {
	case goType.Kind() == reflect.Pointer:
		return sqlTypeOf(goType.Elem())
	case isBytes(goType):
		return types.Of(types.Bytea), true
	case isUUID(goType):
		return types.Of(types.UUID), true
	case goType.Kind() == reflect.Slice:
		if element, ok := sqlTypeOf(goType.Elem()); ok {
			return types.ArrayOf(element), true
		}
	}
	kind, ok := kindsByKind[goType.Kind()]
	return types.Of(kind), ok
}

// goTypesByKind has what a value becomes in an interface. The other kinds become strings.
var goTypesByKind = map[types.Kind]reflect.Type{
	types.Bool: reflect.TypeFor[bool](), types.Int2: reflect.TypeFor[int64](), types.Int4: reflect.TypeFor[int64](), types.Int8: reflect.TypeFor[int64](),
	types.Float4: reflect.TypeFor[float64](), types.Float8: reflect.TypeFor[float64](), types.Numeric: numericType, types.Bytea: bytesType,
	types.Date: timeType, types.Timestamp: timeType, types.TimestampTZ: timeType, types.Interval: intervalType, types.JSON: jsonType, types.JSONB: jsonType,
	types.Embedding: reflect.TypeFor[[]float32](),
}

func isBytes(t reflect.Type) bool { return t.Kind() == reflect.Slice && t.Elem() == bytesType.Elem() }
func isUUID(t reflect.Type) bool  { return t.Kind() == reflect.Array && t.ConvertibleTo(uuidType) }

// isDimension reports whether a Go type stands for a dimension of an array of some element.
func isDimension(t reflect.Type, element types.Type) bool {
	return t.Kind() == reflect.Slice && !isBytes(t) && (element.Kind != types.Embedding || !isFloatList(t))
}

func isInteger(t reflect.Type) bool {
	return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 && t != durationType
}

func isFloat(t reflect.Type) bool { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }

func isNilable(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface
}

func isMoment(kind types.Kind) bool {
	return kind == types.Date || kind == types.Timestamp || kind == types.TimestampTZ
}

func mismatch(goType reflect.Type, sqlType types.Type) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "Go's %s does not match SQL's %s", goType, sqlType).WithHint("Cast the value, or use a string, which matches any type.")
}

func doesNotFit(value, target any) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%v does not fit in %v", value, target)
}
