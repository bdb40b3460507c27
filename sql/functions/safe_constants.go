package functions

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// SafeWith reports whether a function that is not Infallible is kept from failing
// by its constant arguments. Constant gives an argument's value, if it is one.
func (f *Function) SafeWith(constant func(arg int) (types.Value, bool)) bool {
	guard, guarded := guards[f.Name]
	if !guarded || f.recipe.origin != "" || guard.arg >= len(f.Args) {
		return false
	}
	value, known := constant(guard.arg)
	return known && !value.Null && guard.safe(f, value)
}

// guards has, for the functions that only one argument can make fail, the values of it that do not.
var guards = map[string]struct {
	arg  int
	safe func(*Function, types.Value) bool
}{
	"~~": {1, isWholePattern}, "!~~": {1, isWholePattern}, "~~*": {1, isWholePattern}, "!~~*": {1, isWholePattern},
	"substr": {2, isLength}, "substring": {2, isLength},
	"extract": {0, isField},
	"/":       {1, isDivisor}, "%": {1, isDivisor}, "mod": {1, isDivisor},
}

func isWholePattern(_ *Function, pattern types.Value) bool {
	return !strings.HasSuffix(pattern.Bytes, `\`)
}

func isLength(f *Function, length types.Value) bool {
	return slices.Equal(f.Args, kinds(types.Text, types.Int4, types.Int4)) && length.Word >= 0
}

func isField(f *Function, name types.Value) bool {
	_, err := fieldByName(name.Bytes, f.Args[1])
	return err == nil
}

func isDivisor(f *Function, divisor types.Value) bool {
	return f.Args[0].IsInteger() && f.Args[1].IsInteger() && divisor.Word > 0
}
