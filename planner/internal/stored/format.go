package stored

import (
	"reflect"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// version rises only when something that is already in the format gets another
// meaning. Additions do not need it, since a reader refuses what it does not know.
const version = 1

// document is a plan as JSON. It is flat, however deep the plan is.
//
// A field holds a type, a function, a node or an expression as its position, from
// 0, in Types, Functions or Parts. A field with Go's zero value is left out, so the
// zero value of a new field must mean what plans meant without it. A string that is
// not UTF-8 is {"base64": …}.
type document struct {
	Version int `json:"version"`
	// Types are as Type.Encode gives them.
	Types     []string        `json:"types,omitempty"`
	Functions []functions.Ref `json:"functions,omitempty"`
	// Parts has each node and expression once, after those that it refers to, as {"Name": {fields}}.
	Parts []map[string]any `json:"parts,omitempty"`
	Root  any              `json:"root,omitempty"`
	Exprs any              `json:"exprs,omitempty"`
}

const base64Key = "base64"

// partTypes has every type of package plan that a plan holds by pointer.
var partTypes = byName(
	plan.Values{}, plan.Scan{}, plan.Lookup{}, plan.Map{}, plan.Join{}, plan.Reduce{}, plan.TopK{},
	plan.Union{}, plan.Repeat{}, plan.Generate{}, plan.OrderedReduce{}, plan.Threshold{},
	plan.AsOfJoin{}, plan.Sessions{}, plan.Recursion{}, plan.Working{}, plan.Window{}, plan.Outlet{},
	plan.Await{}, plan.NearestJoin{}, plan.Search{}, plan.Scoring{},

	plan.Column{}, plan.Constant{}, plan.Parameter{}, plan.Call{}, plan.And{}, plan.Or{},
	plan.Not{}, plan.IsNull{}, plan.In{}, plan.Case{}, plan.Coalesce{},
)

// lastValues has the highest value of each enumeration, so that one from a later version is refused.
var lastValues = byType(plan.Anti, plan.BitXor, plan.Folded, plan.Groups, plan.ExcludeTies)

var (
	sqlType      = reflect.TypeFor[types.Type]()
	functionType = reflect.TypeFor[*functions.Function]()
)

func byName(examples ...any) map[string]reflect.Type {
	named := map[string]reflect.Type{}
	for _, example := range examples {
		named[reflect.TypeOf(example).Name()] = reflect.TypeOf(example)
	}
	return named
}

func byType(values ...any) map[reflect.Type]uint64 {
	numbers := map[reflect.Type]uint64{}
	for _, value := range values {
		numbers[reflect.TypeOf(value)] = reflect.ValueOf(value).Uint()
	}
	return numbers
}

// isKnown reports whether an unsigned number is a value of its type, if that is an enumeration.
func isKnown(v reflect.Value) bool {
	last, enumerated := lastValues[v.Type()]
	return !enumerated || v.Uint() <= last
}
