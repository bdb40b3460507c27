package functions

import (
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// enumFunctions read only the type of an argument that is NULL.
func enumFunctions() []*Function {
	label := wordType(types.Enum)
	end := func(name string, pick func(count int64) int64) *Function {
		return rowwise(name, kinds(types.Enum), label, func(c *Call, _ int) (int64, error) {
			t := c.Args[0].Type
			if len(t.Labels()) == 0 {
				return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "enum %s contains no values", t)
			}
			return pick(int64(len(t.Labels()))), nil
		}).seeingNulls()
	}
	return []*Function{
		end("enum_first", func(int64) int64 { return 0 }),
		end("enum_last", func(count int64) int64 { return count - 1 }),
		rowwise("enum_range", kinds(types.Enum), array, enumRange).seeingNulls().infallible(),
		rowwise("enum_range", kinds(types.Enum, types.Enum), array, enumRange).seeingNulls().infallible(),
	}
}

func enumRange(c *Call, row int) (types.ArrayValue, error) {
	bounds := [...]int64{0, int64(len(c.Args[0].Type.Labels())) - 1}
	for i, arg := range c.Args {
		if len(c.Args) == len(bounds) && !arg.IsNull(row) {
			bounds[i] = arg.Words[row]
		}
	}
	var items []byte
	for position := bounds[0]; position <= bounds[1]; position++ {
		items = types.AppendWordItem(items, position)
	}
	return types.ListOf(items, int(max(bounds[1]-bounds[0]+1, 0))), nil
}
