package functions

import (
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Besides the plain kinds, a function's Args and Result may hold these, which
// are PostgreSQL's pseudo-types. Unknown takes any type as it is. Within one
// call, anyElement, anyNonArray, Enum, Row and the elements of Array stand for
// one type, and the compatible ones for the type common to their arguments.
const (
	anyElement types.Kind = 0x40 + iota
	anyNonArray
	anyCompatible
	anyCompatibleArray
	// numberedElement, as a result, is the row (x anyElement, n integer).
	numberedElement

	// arrayBit, added to a plain kind, makes it an array of that kind.
	arrayBit     types.Kind = 0x80
	textArray               = arrayBit | types.Text
	integerArray            = arrayBit | types.Int4
)

func isPolymorphic(kind types.Kind) bool {
	return kind.IsConstructed() || kind >= anyElement && kind <= anyCompatibleArray
}

func isCompatibleKind(kind types.Kind) bool {
	return kind == anyCompatible || kind == anyCompatibleArray
}

func isAnyArray(kind types.Kind) bool { return kind == types.Array || kind == anyCompatibleArray }

// declaredType returns the type that a kind which is not polymorphic stands for.
func declaredType(kind types.Kind) types.Type {
	if kind&arrayBit != 0 {
		return types.ArrayOf(types.Of(kind &^ arrayBit))
	}
	return types.Of(kind)
}

func isExactly(arg types.Type, parameter types.Kind) bool {
	return !isPolymorphic(parameter) && arg.Plain() == declaredType(parameter)
}

// takes reports whether one argument suits a parameter, whatever the others are.
func takes(parameter types.Kind, arg types.Type) bool {
	switch {
	case parameter == types.Unknown, arg.Kind == types.Unknown, parameter == anyElement, parameter == anyCompatible:
		return true
	case parameter == anyNonArray:
		return arg.Kind != types.Array
	case parameter == anyCompatibleArray:
		return arg.Kind == types.Array
	case parameter.IsConstructed():
		return arg.Kind == parameter
	}
	return castsImplicitly(arg, declaredType(parameter))
}

// element returns the type that f's polymorphic parameters stand for, which is
// Unknown if only literals fill them, and whether the arguments agree on one.
func (f *Function) element(args []types.Type) (element types.Type, agreed bool) {
	var found []types.Type
	compatible := false
	for i, arg := range args {
		parameter := f.argKind(i)
		if compatible = compatible || isCompatibleKind(parameter); !isPolymorphic(parameter) || arg.Kind == types.Unknown {
			continue
		}
		if isAnyArray(parameter) {
			arg = arg.Element()
		}
		found = append(found, arg.Plain())
	}
	found = slices.Compact(found)
	switch {
	case len(found) == 1:
		element = found[0]
	case compatible || len(found) > 1 && found[0].Kind == types.Row:
		element, agreed = CommonType(found...)
		if !agreed || slices.ContainsFunc(found, func(t types.Type) bool { return !castsImplicitly(t, element) }) {
			return element, false
		}
	case len(found) > 1:
		return element, false
	}
	needs := func(kind types.Kind) bool { return slices.Contains(f.Args, kind) }
	nested := element.Kind == types.Array && (needs(types.Array) || needs(anyCompatibleArray))
	return element, !nested && (!needs(types.Enum) || element.Kind == types.Enum)
}

// Parameters returns the types to which the arguments of a resolved call must be
// converted. They have no modifiers: an argument that differs only in one is left as it is.
func (f *Function) Parameters(args []types.Type) ([]types.Type, error) {
	element, _ := f.element(args)
	switch {
	case element.Kind == types.Unknown && slices.Contains(f.Args, types.Row) && f.Result != types.Row:
		element = types.Of(types.Row)
	case element.Kind == types.Array && isAnyArray(f.Result) && slices.Contains(f.Args, anyElement):
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", element)
	}
	parameters := make([]types.Type, len(args))
	for i, arg := range args {
		switch kind := f.argKind(i); {
		case kind == types.Unknown && arg.Kind == types.Unknown:
			parameters[i] = types.Of(types.Text)
		case kind == types.Unknown:
			parameters[i] = arg.Plain()
		case isPolymorphic(kind) && element.Kind == types.Unknown:
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
		default:
			parameters[i] = instantiate(kind, element)
		}
	}
	if f.compares != "" && !element.Comparable() {
		if element.Kind == types.Row {
			element = types.Of(types.JSON)
		}
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "could not identify %s for type %s", f.compares, element)
	}
	return parameters, nil
}

// ResultType returns the type of a call whose arguments have been converted. It
// is Of(Row) for a row whose fields the caller must define.
func (f *Function) ResultType(args []types.Type) types.Type {
	switch {
	case f.Columns != nil:
		return types.RowOf(f.Columns)
	case f.Result == numberedElement:
		return types.RowOf([]types.Field{{Name: "x", Type: args[0].Element()}, {Name: "n", Type: types.Of(types.Int4)}})
	case !isPolymorphic(f.Result):
		return declaredType(f.Result)
	}
	element, _ := f.element(args)
	if f.Result == types.Row && element.Kind != types.Row {
		return types.Of(types.Row)
	}
	return instantiate(f.Result, element)
}

func instantiate(kind types.Kind, element types.Type) types.Type {
	switch {
	case isAnyArray(kind):
		return types.ArrayOf(element)
	case isPolymorphic(kind):
		return element
	}
	return declaredType(kind)
}

// comparison names, as PostgreSQL's errors do, what a function needs of its polymorphic type.
type comparison string

const (
	byEquality comparison = "an equality operator"
	byOrder    comparison = "a comparison function"
)

func (f *Function) comparing(how comparison) *Function {
	f.compares = how
	return f
}
