package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A numeric without a modifier is stored with the most digits that all readers
// take, and with the scale that an average or a quotient usually has.
const (
	storedDigits = 38
	defaultScale = 20
)

// storage is how the values of one kind are written.
type storage struct {
	physical   meta.Type
	width      int32
	annotation meta.LogicalTypeValue
	legacy     thrift.Null[deprecated.ConvertedType]
	// delta names the type in Delta Lake, and is empty if it has none.
	delta string
	// put appends a value in the plain encoding, but a boolean as a whole byte.
	put func(dst []byte, v *types.Vector, row int, o *WriterOptions) ([]byte, error)
}

var micros = meta.TimeUnit{Value: &meta.MicroSeconds{}}

// storages has the kinds that Parquet has. All others are stored as their text.
var storages = map[types.Kind]storage{
	types.Bool:        {physical: meta.Boolean, delta: "boolean", put: putBool},
	types.Int2:        {physical: meta.Int32, annotation: &meta.IntType{BitWidth: 16, IsSigned: true}, legacy: thrift.New(deprecated.Int16), delta: "short", put: putInt32},
	types.Int4:        {physical: meta.Int32, delta: "integer", put: putInt32},
	types.Int8:        {physical: meta.Int64, delta: "long", put: putWord},
	types.Float4:      {physical: meta.Float, delta: "float", put: putFloat},
	types.Float8:      {physical: meta.Double, delta: "double", put: putWord},
	types.Numeric:     {delta: "decimal"}, // see decimalStorage
	types.Text:        {physical: meta.ByteArray, annotation: &meta.StringType{}, legacy: thrift.New(deprecated.UTF8), delta: "string", put: putText},
	types.Bytea:       {physical: meta.ByteArray, delta: "binary", put: putBytes},
	types.Date:        {physical: meta.Int32, annotation: &meta.DateType{}, legacy: thrift.New(deprecated.Date), delta: "date", put: putDate},
	types.Timestamp:   {physical: meta.Int64, annotation: &meta.TimestampType{Unit: micros}, delta: "timestamp_ntz", put: putTimestamp},
	types.TimestampTZ: {physical: meta.Int64, annotation: &meta.TimestampType{Unit: micros, IsAdjustedToUTC: true}, legacy: thrift.New(deprecated.TimestampMicros), delta: "timestamp", put: putTimestamp},
	types.Time:        {physical: meta.Int64, annotation: &meta.TimeType{Unit: micros}, put: putWord},
	types.UUID:        {physical: meta.FixedLenByteArray, width: 16, annotation: &meta.UUIDType{}, put: putFixed},
	types.JSON:        {physical: meta.ByteArray, annotation: &meta.JsonType{}, legacy: thrift.New(deprecated.Json), put: putBytes},
	types.JSONB:       {physical: meta.ByteArray, annotation: &meta.JsonType{}, legacy: thrift.New(deprecated.Json), put: putBytes},
}

// StoredType returns the type that a column of type t is written as: t's own
// kind, numeric(p,s) with p up to 38, text, or an array of one of these. With
// delta it is one that Delta Lake has.
func StoredType(t types.Type, delta bool) types.Type {
	s, known := storages[t.Kind]
	switch {
	case t.Kind == types.Embedding:
		return types.ArrayOf(types.Of(types.Float4))
	case t.Element().Kind == types.Embedding:
		return types.ArrayOf(types.Of(types.Text))
	case t.Kind == types.Array && !t.IsVector():
		return types.ArrayOf(StoredType(t.Element(), delta))
	case !known || delta && s.delta == "":
		return types.Of(types.Text)
	case t.Kind != types.Numeric:
		return t.Plain()
	case !t.Limited:
		return numeric(storedDigits, defaultScale)
	}
	scale := max(t.Scale, 0)
	if precision := max(t.Precision-t.Scale, 0) + scale; precision <= storedDigits {
		return numeric(precision, scale)
	}
	return types.Of(types.Text)
}

func storageOf(stored types.Type) storage {
	if stored.Kind == types.Numeric {
		return decimalStorage(stored)
	}
	return storages[stored.Kind]
}

func decimalStorage(stored types.Type) storage {
	s := storage{
		annotation: &meta.DecimalType{Precision: stored.Precision, Scale: stored.Scale}, legacy: thrift.New(deprecated.Decimal),
		delta: fmt.Sprintf("decimal(%d,%d)", stored.Precision, stored.Scale),
	}
	switch {
	case stored.Precision <= 9:
		s.physical = meta.Int32
	case stored.Precision <= 18:
		s.physical = meta.Int64
	default:
		// Spark wants no more bytes than the precision needs.
		s.physical, s.width = meta.FixedLenByteArray, int32(types.PowerOfTen(stored.Precision).BitLen()/8+1)
	}
	s.put = func(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
		exact := types.DecodeDecimal(v.Bytes(row))
		d := exact.Round(stored.Scale)
		switch {
		case d.Form != types.Finite || d.Cmp(exact) != 0 || d.Sign() != 0 && d.IntegerDigits() > stored.Precision-stored.Scale:
			return dst, sqlerr.New(sqlerr.NumericValueOutOfRange, "the value %s does not fit %s: cast the column to a numeric(p,s) that suits it, or to text", exact, s.delta)
		case s.physical == meta.FixedLenByteArray:
			return appendTwosComplement(dst, d.Coefficient(), int(s.width)), nil
		}
		small, _ := d.Shift(d.Scale).Int64()
		if s.physical == meta.Int32 {
			return binary.LittleEndian.AppendUint32(dst, uint32(small)), nil
		}
		return binary.LittleEndian.AppendUint64(dst, uint64(small)), nil
	}
	return s
}

func appendTwosComplement(dst []byte, n *big.Int, width int) []byte {
	dst, added := grow(dst, width)
	if n.Sign() >= 0 {
		n.FillBytes(added)
		return dst
	}
	new(big.Int).Not(n).FillBytes(added)
	for i := range added {
		added[i] ^= 0xff
	}
	return dst
}

func putBool(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	return append(dst, byte(v.Words[row])), nil
}

func putInt32(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	return binary.LittleEndian.AppendUint32(dst, uint32(v.Words[row])), nil
}

func putWord(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(dst, uint64(v.Words[row])), nil
}

func putFloat(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats()[row]))), nil
}

func putFixed(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	return append(dst, v.Bytes(row)...), nil
}

func putBytes(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(v.Bytes(row)))), v.Bytes(row)...), nil
}

func putText(dst []byte, v *types.Vector, row int, _ *WriterOptions) ([]byte, error) {
	start := len(dst)
	dst = types.FormatText(append(dst, 0, 0, 0, 0), v, row, time.UTC)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, nil
}

func putDate(dst []byte, v *types.Vector, row int, o *WriterOptions) ([]byte, error) {
	days, err := sinceUnixEpoch(v, row, unixEpochDays, math.MaxInt32, o)
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), err
}

func putTimestamp(dst []byte, v *types.Vector, row int, o *WriterOptions) ([]byte, error) {
	count, err := sinceUnixEpoch(v, row, types.UnixEpochMicros, math.MaxInt64, o)
	return binary.LittleEndian.AppendUint64(dst, uint64(count)), err
}

func sinceUnixEpoch(v *types.Vector, row int, epoch, infinity int64, o *WriterOptions) (int64, error) {
	word := v.Words[row]
	switch count, fits := types.SubInt64(word, epoch); {
	case types.IsFinite(word) && fits && count < infinity:
		return count, nil
	case word == types.Infinity && !o.Delta:
		return infinity, nil
	case word == types.NegativeInfinity && !o.Delta:
		return -infinity, nil
	}
	return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "the %s %s cannot be stored: leave it out, or cast the column to text",
		v.Type.Kind, types.FormatText(nil, v, row, time.UTC))
}
