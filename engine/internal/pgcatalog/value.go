package pgcatalog

import (
	"fmt"
	"math"
	"reflect"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Row has values by the names of their columns. One that is left out is NULL or,
// in a column that is NOT NULL, zero or empty.
//
// A value is nil, a types.Value, a bool, an integer or a string, or a slice of such
// for an array, where a nil slice is NULL. A regclass or its kin is an object id.
type Row = map[string]any

// Rows returns the present ones of a relation among catalog.PostgresRelations.
func Rows(session Session, relation *catalog.Object) *batch.Batch {
	s, result := systemOf(session), batch.New(types.ColumnTypes(relation.Columns))
	list := tables[relation.Schema][relation.Name]
	if list == nil {
		return result
	}
	values := make([]types.Value, len(relation.Columns))
	list(s, func(row Row) {
		found := 0
		for i, column := range relation.Columns {
			value, given := row[column.Name]
			if given {
				found++
			} else if column.NotNull {
				value = zeroOf(column.Type)
			}
			values[i] = s.value(column.Type, value)
		}
		if found < len(row) {
			panic(fmt.Sprintf("%s lacks a column of %v", relation.Name, row))
		}
		result.AppendValues(1, values...)
	})
	return result
}

func zeroOf(t types.Type) any {
	switch {
	case t.Kind == types.Array:
		return []int{}
	case t.Kind.IsBytes() && !t.IsReference():
		return ""
	}
	return 0
}

// value converts one of a Row's to a type.
func (s system) value(t types.Type, value any) types.Value {
	if ready, ok := value.(types.Value); ok {
		return ready
	}
	var word int64
	switch v := reflect.ValueOf(value); {
	case value == nil, v.Kind() == reflect.Slice && v.IsNil():
		return types.Null
	case v.Kind() == reflect.Slice:
		return s.array(t, v)
	case v.Kind() == reflect.String && t.Kind == types.Byte:
		word = types.ByteOf([]byte(v.String()))
	case v.Kind() == reflect.String:
		return types.Value{Bytes: v.String()}
	case v.Kind() == reflect.Bool:
		word = pick[int64](v.Bool(), 1, 0)
	case v.CanUint():
		word = int64(v.Uint())
	default:
		word = v.Int()
	}
	switch {
	case t.IsReference():
		return types.Reference(uint32(word), s.nameOf(t.Kind, uint32(word)))
	case t.Kind.IsFloat():
		word = int64(math.Float64bits(float64(word)))
	}
	return types.Value{Word: word}
}

func (s system) array(t types.Type, list reflect.Value) types.Value {
	elements, result := types.Vector{Type: t.Element()}, types.Vector{Type: t}
	for i := range list.Len() {
		elements.AppendValue(s.value(t.Element(), list.Index(i).Interface()))
	}
	result.Resize(1)
	dimension := types.Dimension{Lower: pick(t.IsVector(), 0, 1), Length: list.Len()}
	_ = result.SetArray(0, types.ArrayValue{Dimensions: []types.Dimension{dimension}, Items: elements.Items()}) // No list here is too long.
	return result.Value(0)
}
