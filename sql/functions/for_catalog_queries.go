package functions

import (
	"strconv"

	"github.com/freshet-db/freshet/sql/types"
)

// CatalogHelpers returns functions that clients' catalog queries call, and that need no
// catalog. They are registered, and compared with PostgreSQL, along with those that do.
func CatalogHelpers() []*Function {
	return []*Function{
		total1("pg_size_pretty", bigint, text, prettySize),
		partial1("pg_size_pretty", numeric, text, func(d types.Decimal) ([]byte, error) {
			size, err := numericToInteger(d, types.Int8)
			return prettySize(size), err
		}),
		generating("information_schema._pg_expandarray", kinds(types.Array), sqlType[[]byte]{kind: numberedElement, set: record.set}, expandArray).infallible(),
	}
}

// prettySize takes the largest unit that leaves at least ten, and rounds a half away from zero.
func prettySize(size int64) []byte {
	const step, limit = 1024, 10 * 1024
	if size > -limit && size < limit {
		return append(strconv.AppendInt(nil, size, 10), " bytes"...)
	}
	units, halves := []string{" kB", " MB", " GB", " TB", " PB"}, size/(step/2)
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		units, halves = units[1:], halves/step
	}
	return append(strconv.AppendInt(nil, halves/2+halves%2, 10), units[0]...)
}

// expandArray gives each element with its position, counted from 1.
func expandArray(c *Call, row int, emit func([]byte) bool) error {
	position := int64(0)
	emitItems(array.get(c.Args[0], row).Items, func(item []byte) bool {
		position++
		return emit(types.AppendWordItem(item, position))
	})
	return nil
}
