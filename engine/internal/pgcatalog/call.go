package pgcatalog

import (
	"strings"

	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// arguments are those of one call. A regclass has its object id in its Word.
type arguments []types.Value

func (a arguments) oid(i int) uint32 { return uint32(a[i].Word) }

func (a arguments) text(i int) string { return a[i].Bytes }

// flag is false for an argument that was left out.
func (a arguments) flag(i int) bool { return i < len(a) && !a[i].Null && a[i].Word != 0 }

// compute gives the result of a call, as one of a Row's values.
type compute func(s system, a arguments) (any, error)

func namedType(name string) types.Type {
	t, known := types.Named(name)
	if !known {
		panic("there is no type " + name)
	}
	return t
}

// declare reads a signature such as "f(oid text) bool", whose types have their names in pg_type.
func declare(signature string) *functions.Function {
	name, rest, _ := strings.Cut(signature, "(")
	parameters, result, _ := strings.Cut(rest, ") ")
	f := &functions.Function{Name: name, Volatility: functions.PerStatement}
	for parameter := range strings.FieldsSeq(parameters) {
		f.Args = append(f.Args, functions.Declare(namedType(parameter)))
	}
	if !strings.Contains(result, ":") {
		f.Result = functions.Declare(namedType(result))
		return f
	}
	for column := range strings.FieldsSeq(result) {
		name, t, _ := strings.Cut(column, ":")
		f.Result, f.Columns = types.Row, append(f.Columns, types.Field{Name: name, Type: namedType(t)})
	}
	return f
}

func argumentsOf(c *functions.Call, row int32) arguments {
	a := make(arguments, len(c.Args))
	for i, arg := range c.Args {
		if a[i] = arg.Value(int(row)); arg.Type.IsReference() && !a[i].Null {
			a[i].Word = int64(types.ReferencedOID(arg.Bytes(int(row))))
		}
	}
	return a
}

// function makes one that gives NULL for a NULL argument.
func function(signature string, compute compute) *functions.Function {
	f := declare(signature)
	f.Kernel = func(c *functions.Call) {
		session, ok := c.Env.System.(Session)
		one := types.Vector{Type: c.Out.Type}
		for _, row := range c.Rows {
			if !ok {
				c.Fail(row, functions.ErrNoSystem)
				continue
			}
			s := systemOf(session)
			result, err := compute(s, argumentsOf(c, row))
			if err != nil {
				c.Fail(row, err)
				continue
			}
			one.Reset()
			one.AppendValue(s.value(one.Type, result))
			c.Out.SetFrom(int(row), &one, 0)
		}
	}
	return f
}

// total is function for one that cannot fail, which the planner is then free to move.
func total(signature string, compute func(s system, a arguments) any) *functions.Function {
	f := function(signature, func(s system, a arguments) (any, error) { return compute(s, a), nil })
	f.Infallible = true
	return f
}

func seeingNulls(f *functions.Function) *functions.Function {
	f.SeesNulls = true
	return f
}

// rowsFunction makes one that returns a set. Its result is written as columns, each name:type.
func rowsFunction(signature string, rows func(s system, c *functions.Call, row int) [][]any) *functions.Function {
	f := declare(signature)
	f.Generate = func(c *functions.Call, row int32, more func() bool) error {
		session, ok := c.Env.System.(Session)
		if !ok {
			return functions.ErrNoSystem
		}
		s := systemOf(session)
		for _, values := range rows(s, c, int(row)) {
			var items []byte
			for i, field := range f.Columns {
				one := types.Vector{Type: field.Type}
				one.AppendValue(s.value(field.Type, values[i]))
				items = types.AppendItem(items, &one, 0)
			}
			if c.Out.AppendBytes(items); !more() {
				break
			}
		}
		return nil
	}
	return f
}

// eachElement is rowsFunction for one that gives rows for each element of an array of strings.
func eachElement(signature string, rows func(s system, element string) [][]any) *functions.Function {
	return rowsFunction(signature, func(s system, c *functions.Call, row int) (all [][]any) {
		elements := types.DecodeArray(c.Args[0].Bytes(row)).Elements(c.Args[0].Type.Element())
		for i := range elements.Len() {
			all = append(all, rows(s, elements.Value(i).Bytes)...)
		}
		return all
	})
}
