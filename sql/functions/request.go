package functions

import "github.com/freshet-db/freshet/sql/types"

// Request writes the arguments of a function in LANGUAGE http as a JSON array, and StrictRequest gives NULL if
// any is NULL. Results are stored under a hash of that text, so it must stay as it is.
var (
	Request       = requestFunction("request").seeingNulls()
	StrictRequest = requestFunction("strict_request")
)

func requestFunction(name string) *Function {
	return rowwise(name, kinds(types.Unknown), text, buildArray).variadic().with(ZoneDependent)
}
