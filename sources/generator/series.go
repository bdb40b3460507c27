package generator

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/types"
)

// event is what a row is made from.
type event struct {
	number int64 // from 0
	micros int64 // since 1970
	seed   uint64
}

// field is one column of a series. A name may have a field for each of several
// kinds; the first is the one used when no columns are declared.
type field struct {
	name   string
	kind   types.Kind
	append func(v *types.Vector, e event)
}

// table is what a source generates.
type table struct {
	fields []field
	// has picks the events that make a row. It is nil if all do.
	has func(number int64) bool
}

func (t table) columns() (columns []types.Column) {
	for _, f := range slices.CompactFunc(slices.Clone(t.fields), func(a, b field) bool { return a.name == b.name }) {
		columns = append(columns, types.Column{Name: f.name, Type: types.Of(f.kind), NotNull: true})
	}
	return columns
}

const sensorCount = 5

// series has the generators of one table.
var series = map[string][]field{
	"counter": {
		{"counter", types.Int8, func(v *types.Vector, e event) { v.AppendWord(e.number + 1) }},
	},
	"sensors": {
		{"sensor", types.Text, func(v *types.Vector, e event) {
			v.AppendTail(strconv.AppendInt(append(v.Data, 's'), e.number%sensorCount+1, 10))
		}},
		{"sensor", types.Int8, func(v *types.Vector, e event) { v.AppendWord(e.number%sensorCount + 1) }},
		{"ts", types.TimestampTZ, func(v *types.Vector, e event) { v.AppendWord(e.micros + types.UnixEpochMicros) }},
		{"value", types.Float8, func(v *types.Vector, e event) { v.AppendFloat(reading(e)) }},
	},
}

// reading wanders between 0 and 100: a slow and a fast drift, and some jitter.
func reading(e event) float64 {
	sensor, step := e.number%sensorCount, e.number/sensorCount
	value := 50 + 34*drift(e.seed, sensor, step, 24) + 13*drift(e.seed, sensor, step, 7) + 3*drift(e.seed, sensor, step, 1)
	return math.Round(value*10) / 10
}

// drift moves between random levels in [-1, 1), reaching one each period.
func drift(seed uint64, sensor, step, period int64) float64 {
	level := func(knot int64) float64 {
		var key [16]byte
		binary.LittleEndian.PutUint64(key[:], uint64(knot))
		binary.LittleEndian.PutUint64(key[8:], uint64(period*sensorCount+sensor))
		return float64(xxh3.HashSeed(key[:], seed)>>11)/(1<<52) - 1
	}
	from, to := level(step/period), level(step/period+1)
	return from + (to-from)*float64(step%period)/float64(period)
}
