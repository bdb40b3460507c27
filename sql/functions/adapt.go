package functions

import (
	"slices"
	"sync"

	"github.com/freshet-db/freshet/sql/types"
)

// recipe is all that a function which is built on demand is built from: another
// function, or the types of a cast.
type recipe struct {
	origin   Origin
	of       *Function
	from, to types.Type
}

// made holds those functions by recipe. Expressions are equal only if their
// functions are the same pointer.
var made sync.Map

func makeOnce(r recipe, build func() *Function) *Function {
	f, known := made.Load(r)
	if !known {
		built := build()
		built.recipe = r
		f, _ = made.LoadOrStore(r, built)
	}
	return f.(*Function)
}

// Quantified returns x f ANY (array), or the same with ALL, for an operator that gives a boolean.
func (f *Function) Quantified(all bool) *Function {
	name, origin, decisive := f.Name+" ANY", quantifiedAny, int64(1)
	if all {
		name, origin, decisive = f.Name+" ALL", quantifiedAll, 0
	}
	return makeOnce(recipe{origin: origin, of: f}, func() *Function {
		quantified := rowwise(name, kinds(types.Unknown, types.Unknown), boolean, func(c *Call, row int) (bool, error) {
			if c.Args[1].IsNull(row) {
				return false, errNull
			}
			each, _ := c.Cache.(*Call)
			if each == nil {
				each = &Call{Env: c.Env, Args: []*types.Vector{{}, nil}, Out: &types.Vector{Type: types.Of(types.Bool)}}
				c.Cache = each
			}
			each.Args[1] = elementsOf(c.Args[1], row)
			count := each.Args[1].Len()
			each.Args[0].Type = c.Args[0].Type
			each.Args[0].Gather(c.Args[0], slices.Repeat([]int32{int32(row)}, count))
			f.applyToAll(each, count)
			var undecided error
			for i := range count {
				switch {
				case len(each.Failures) > 0 && int(each.Failures[0].Row) == i:
					return false, each.Failures[0].Err
				case each.Out.IsNull(i):
					undecided = errNull
				case each.Out.Words[i] == decisive:
					return !all, nil
				}
			}
			return all, undecided
		})
		byKeys := f.Args[0] == f.Args[1] || f.Args[0].IsInteger() && f.Args[1].IsInteger()
		if compareEach := quantified.Kernel; byKeys && (name == "= ANY" || name == "<> ALL") {
			quantified.Kernel = func(c *Call) {
				if !lookUpInOneArray(c, decisive) {
					compareEach(c)
				}
			}
		}
		quantified.Infallible = f.Infallible
		return quantified.seeingNulls().with(f.Volatility)
	})
}

// lookUpInOneArray hashes the second argument if every row has the same array, as
// a parameter does, and reports whether it did. Found is the word for a value that is in it.
func lookUpInOneArray(c *Call, found int64) bool {
	arrays, first := c.Args[1], int(c.Rows[0])
	differs := func(row int32) bool { return arrays.IsNull(int(row)) || arrays.Words[row] != arrays.Words[first] }
	if len(c.Rows) == 1 || slices.ContainsFunc(c.Rows, differs) {
		return false
	}
	elements := elementsOf(arrays, first)
	keys := elementKeys(elements)
	var key []byte
	for _, row := range c.Rows {
		switch key = types.AppendKey(key[:0], c.Args[0], int(row)); {
		case keys[string(key)]:
			c.Out.Words[row] = found
		case elements.MayHaveNulls(), elements.Len() > 0 && c.Args[0].IsNull(int(row)):
			c.Out.SetNull(int(row))
		default:
			c.Out.Words[row] = 1 - found
		}
	}
	return true
}

// Spread returns a variadic f as it is called with VARIADIC: its last argument is
// an array of those that f repeats.
func (f *Function) Spread() *Function {
	return makeOnce(recipe{origin: spreadOrigin, of: f}, func() *Function {
		last := len(f.Args) - 1
		spread := setting(f.Name, append(slices.Clone(f.Args[:last]), types.Unknown), f.Result, func(c *Call, row int) error {
			// Only format takes a NULL array for an empty one.
			if c.Args[last].IsNull(row) && f.Name != "format" {
				return errNull
			}
			one := Call{Env: c.Env, Out: &types.Vector{Type: c.Out.Type}}
			pick := func(v *types.Vector, row int) {
				picked := &types.Vector{Type: v.Type}
				picked.Gather(v, []int32{int32(row)})
				one.Args = append(one.Args, picked)
			}
			for _, arg := range c.Args[:last] {
				pick(arg, row)
			}
			elements := elementsOf(c.Args[last], row)
			for i := range elements.Len() {
				pick(elements, i)
			}
			if f.applyToAll(&one, 1); len(one.Failures) > 0 {
				return one.Failures[0].Err
			}
			c.Out.SetFrom(row, one.Out, 0)
			return nil
		})
		spread.Infallible = f.Infallible
		return spread.seeingNulls().with(f.Volatility)
	})
}

// Lenient returns f with NULL in place of its errors.
func (f *Function) Lenient() *Function {
	if f.Infallible {
		return f
	}
	return makeOnce(recipe{origin: lenientOrigin, of: f}, func() *Function {
		lenient := f.named("try_" + f.Name)
		lenient.Kernel = func(c *Call) {
			f.Kernel(c)
			for _, failure := range c.Failures {
				c.Out.SetNull(int(failure.Row))
			}
			c.Failures = c.Failures[:0]
		}
		return lenient.infallible()
	})
}
