package freshet

import (
	"reflect"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// isFloatList reports whether a Go type stands for a value of SQL's type vector.
func isFloatList(t reflect.Type) bool { return t.Kind() == reflect.Slice && isFloat(t.Elem()) }

func encodeEmbedding(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	elements := types.Floats(v.Data[len(v.Data):])
	for i := range value.Len() {
		elements = elements.Append(float32(value.Index(i).Float()))
	}
	return v.SetEmbedding(row, elements)
}

func decodeEmbedding(v *types.Vector, row int, value reflect.Value, _ *time.Location) error {
	elements := types.Floats(v.Bytes(row))
	value.Set(reflect.MakeSlice(value.Type(), elements.Len(), elements.Len()))
	for i := range elements.Len() {
		value.Index(i).SetFloat(float64(elements.At(i)))
	}
	return nil
}
