package functions

import "github.com/freshet-db/freshet/sql/types"

func nullCounters() []*Function {
	counter := func(name string, wanted bool) *Function {
		return rowwise(name, kinds(types.Unknown), integer, func(c *Call, row int) (count int64, _ error) {
			for _, arg := range c.Args {
				count += bit(arg.IsNull(row) == wanted)
			}
			return count, nil
		}).variadic().seeingNulls().infallible()
	}
	return []*Function{counter("num_nulls", true), counter("num_nonnulls", false)}
}
