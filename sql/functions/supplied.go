package functions

import (
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Supplied is a scalar function that the program which opens a database gives to it.
type Supplied struct {
	Name string
	// Args and Result are types that types.Of gives, or arrays of them.
	Args     []types.Type
	Result   types.Type
	Volatile bool
	// SeesNulls is as in Function.
	SeesNulls bool
	// Row sets one row of out, or makes it NULL. It is called from many goroutines.
	Row func(args []*types.Vector, out *types.Vector, row int) error
}

// Function returns s as a kernel.
func (s Supplied) Function() *Function {
	f := &Function{Name: s.Name, Result: declaredKind(s.Result), SeesNulls: s.SeesNulls, Kernel: func(c *Call) {
		for _, row := range c.Rows {
			if err := s.Row(c.Args, c.Out, int(row)); err != nil {
				c.Fail(row, err)
			}
		}
	}}
	for _, arg := range s.Args {
		f.Args = append(f.Args, declaredKind(arg))
	}
	if s.Volatile {
		f.Volatility = Volatile
	}
	f.recipe.origin = suppliedOrigin
	f.explainFailures(f.spellCall)
	return f
}

// declaredKind is the inverse of declaredType.
func declaredKind(t types.Type) types.Kind {
	if t.Kind == types.Array {
		return arrayBit | t.Element().Kind
	}
	return t.Kind
}

// ResolveAlone is ResolveFunction for a function that has no other overloads.
func (f *Function) ResolveAlone(_ string, args []types.Type) (*Function, error) {
	if f.accepts(args) {
		return f, nil
	}
	var declared []types.Type
	for _, kind := range f.Args {
		declared = append(declared, declaredType(kind))
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", f.spellCall(names(args))).
		WithHint("There is %s. You might need to add explicit type casts.", f.spellCall(names(declared)))
}
