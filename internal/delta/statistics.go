package delta

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// Statistics gathers those of one data file, by which readers skip it. A bound
// that some reader might take for a tighter one is widened. Every column has
// bounds or none has, because deltalake takes a missing one to exclude all values.
type Statistics struct {
	rows    int64
	columns []columnStatistics
}

type columnStatistics struct {
	types.Column
	nulls int64
	// least and most have one row, once there is a value.
	least, most types.Vector
	// unordered says that there is a NaN, which readers sort differently.
	unordered bool
}

const boundCharacters = 32

// NewStatistics takes columns of the types that TypeOf knows.
func NewStatistics(columns []types.Column) *Statistics {
	s := &Statistics{}
	for _, column := range columns {
		s.columns = append(s.columns, columnStatistics{Column: column, least: types.Vector{Type: column.Type}, most: types.Vector{Type: column.Type}})
	}
	return s
}

// Add counts each row once.
func (s *Statistics) Add(rows *batch.Batch) {
	s.rows += int64(rows.Len())
	for i := range s.columns {
		s.columns[i].add(&rows.Columns[i])
	}
}

func (c *columnStatistics) add(v *types.Vector) {
	kind := c.Type.Kind
	bounded := kind != types.Array && kind != types.Bytea
	for row := range v.Len() {
		switch {
		case v.IsNull(row):
			c.nulls++
		case !bounded:
		case kind.IsFloat() && math.IsNaN(v.Floats()[row]):
			c.unordered = true
		default:
			widen(&c.least, v, row, -1)
			widen(&c.most, v, row, 1)
		}
	}
}

func widen(bound, v *types.Vector, row, direction int) {
	if bound.Len() == 0 || compare(v, row, bound) == direction {
		bound.Reset()
		bound.AppendFrom(v, row)
	}
}

func compare(v *types.Vector, row int, bound *types.Vector) int {
	switch kind := v.Type.Kind; {
	case kind == types.Numeric:
		return types.DecodeDecimal(v.Bytes(row)).Cmp(types.DecodeDecimal(bound.Bytes(0)))
	case kind.IsBytes():
		return bytes.Compare(v.Bytes(row), bound.Bytes(0))
	case kind.IsFloat():
		return cmp.Compare(v.Floats()[row], bound.Floats()[0])
	}
	return cmp.Compare(v.Words[row], bound.Words[0])
}

// String returns the JSON of an Add's Stats.
func (s *Statistics) String() string {
	least, most, nulls := map[string]any{}, map[string]any{}, map[string]int64{}
	bounded := true
	for _, c := range s.columns {
		if nulls[c.Name], bounded = c.nulls, bounded && !c.unordered; c.least.Len() > 0 {
			least[c.Name], most[c.Name] = boundOf(&c.least, -1), boundOf(&c.most, 1)
			bounded = bounded && least[c.Name] != nil && most[c.Name] != nil
		}
	}
	stats := map[string]any{"numRecords": s.rows, "nullCount": nulls}
	if bounded {
		stats["minValues"], stats["maxValues"] = least, most
	}
	// Bounds are strings and finite numbers, which always encode.
	encoded, _ := json.Marshal(stats)
	return string(encoded)
}

// boundOf returns a JSON value that is v's, or lies beyond it in a direction, or nil.
func boundOf(v *types.Vector, direction int) any {
	switch kind := v.Type.Kind; kind {
	case types.Bool:
		return v.Words[0] != 0
	case types.Float4, types.Float8:
		value := v.Floats()[0]
		if math.IsInf(value, 0) {
			return nil
		}
		if value == 0 {
			value = math.Copysign(0, float64(direction))
		}
		return json.Number(strconv.FormatFloat(value, 'e', -1, 64))
	case types.Numeric:
		return json.Number(types.DecodeDecimal(v.Bytes(0)).String())
	case types.Text:
		return textBound(v.Bytes(0), direction)
	case types.Date, types.Timestamp, types.TimestampTZ:
		return calendarBound(kind, v.Words[0], direction)
	}
	return v.Words[0]
}

func textBound(text []byte, direction int) any {
	cut := text[:types.CharacterOffset(text, boundCharacters)]
	if direction < 0 || len(cut) == len(text) {
		return string(cut)
	}
	for runes := []rune(string(cut)); len(runes) > 0; runes = runes[:len(runes)-1] {
		if last := &runes[len(runes)-1]; utf8.ValidRune(*last + 1) {
			*last++
			return string(runes)
		}
	}
	return nil
}

var calendarLayouts = map[types.Kind]string{
	types.Date: time.DateOnly, types.Timestamp: "2006-01-02T15:04:05.000", types.TimestampTZ: "2006-01-02T15:04:05.000Z",
}

// calendarBound has whole milliseconds, as the protocol says, and a year of four digits.
func calendarBound(kind types.Kind, word int64, direction int) any {
	const millisPerDay = types.MicrosPerDay / 1000
	if !types.IsFinite(word) {
		return nil
	}
	millis := word * millisPerDay
	if kind != types.Date {
		var rest int64
		if millis, rest = types.FloorDiv(word, 1000); rest > 0 && direction > 0 {
			millis++
		}
	}
	moment := time.UnixMilli(millis - types.UnixEpochMicros/1000).UTC()
	if moment.Year() < 1 || moment.Year() > 9999 {
		return nil
	}
	return moment.Format(calendarLayouts[kind])
}
