package delta

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

var primitives = map[string]types.Kind{
	"boolean": types.Bool, "byte": types.Int2, "short": types.Int2, "integer": types.Int4, "long": types.Int8,
	"float": types.Float4, "double": types.Float8, "string": types.Text, "binary": types.Bytea,
	"date": types.Date, "timestamp": types.TimestampTZ, "timestamp_ntz": types.Timestamp,
	// A void has only NULLs.
	"void": types.Text,
}

// SQL returns the SQL type for t's values, and whether there is one. An array
// of a primitive type is an array, and anything else that is nested is jsonb.
func (t Type) SQL() (types.Type, bool) {
	switch t.Name {
	case "decimal":
		return types.Type{Kind: types.Numeric, Limited: true, Precision: t.Precision, Scale: t.Scale}, true
	case "array":
		if element, known := t.Fields[0].Type.SQL(); known && element.Kind != types.Array && element.Kind != types.JSONB {
			return types.ArrayOf(element), true
		}
		fallthrough
	case "struct", "map":
		unknown := slices.ContainsFunc(t.Fields, func(f Field) bool {
			_, known := f.Type.SQL()
			return !known
		})
		return types.Of(types.JSONB), !unknown
	}
	kind, known := primitives[t.Name]
	return types.Of(kind), known
}

// TypeOf is the inverse of SQL, for the types that come back as they are: it
// reports false for the others.
func TypeOf(t types.Type) (Type, bool) {
	switch {
	case t.Kind == types.Array:
		element, same := TypeOf(t.Element())
		return Type{Name: "array", Fields: []Field{{Type: element, Nullable: true}}}, same && !t.IsVector()
	case t.Kind == types.Numeric:
		same := t.Limited && t.Scale >= 0 && t.Scale <= t.Precision && t.Precision <= maxDecimalDigits
		return Type{Name: "decimal", Precision: t.Precision, Scale: t.Scale}, same
	case t.Limited:
		return Type{}, false
	}
	for name, kind := range primitives {
		if kind == t.Kind && name != "byte" && name != "void" {
			return Type{Name: name}, true
		}
	}
	return Type{}, false
}

// integerDigits has the digits of the integer types' greatest values.
var integerDigits = map[string]int32{"byte": 3, "short": 5, "integer": 10, "long": 19}

// Holds reports whether t has a value for each of another primitive type.
func (t Type) Holds(other Type) bool {
	digits, isInteger := integerDigits[other.Name]
	switch {
	case t.Name == "decimal" && other.Name == "decimal":
		return t.Scale >= other.Scale && t.Precision-t.Scale >= other.Precision-other.Scale
	case t.Name == "decimal":
		return isInteger && t.Precision-t.Scale >= digits
	case t.Name == "double" && other.Name != "double":
		return other.Name == "float" || isInteger && other.Name != "long"
	case isInteger:
		return integerDigits[t.Name] >= digits
	}
	return t.Name == other.Name || t.Name == "timestamp_ntz" && other.Name == "date"
}
