package functions

import (
	"errors"

	"github.com/freshet-db/freshet/sql/types"
)

// sqlType connects a kind with the Go type that scalar functions see it as.
// Its set applies the vector's modifier.
type sqlType[T any] struct {
	kind types.Kind
	get  func(v *types.Vector, row int) T
	set  func(v *types.Vector, row int, value T) error
}

var (
	boolean = sqlType[bool]{
		types.Bool,
		func(v *types.Vector, row int) bool { return v.Words[row] != 0 },
		func(v *types.Vector, row int, value bool) error { v.Words[row] = bit(value); return nil },
	}
	numeric = sqlType[types.Decimal]{
		types.Numeric,
		func(v *types.Vector, row int) types.Decimal { return types.DecodeDecimal(v.Bytes(row)) },
		(*types.Vector).SetDecimal,
	}
	interval = sqlType[types.Span]{
		types.Interval,
		func(v *types.Vector, row int) types.Span { return types.DecodeSpan(v.Bytes(row)) },
		(*types.Vector).SetSpan,
	}
	text   = sqlType[[]byte]{types.Text, (*types.Vector).Bytes, (*types.Vector).SetString}
	bytea  = sqlType[[]byte]{types.Bytea, (*types.Vector).Bytes, (*types.Vector).SetString}
	bpchar = sqlType[[]byte]{
		types.Char,
		func(v *types.Vector, row int) []byte { return types.TrimPadding(v.Bytes(row)) },
		(*types.Vector).SetString,
	}
	array       = arrayType(types.Array)
	record      = sqlType[[]byte]{types.Row, (*types.Vector).Bytes, (*types.Vector).SetString}
	json, jsonb = documentType(types.JSON), documentType(types.JSONB)

	smallint, integer, bigint = wordType(types.Int2), wordType(types.Int4), wordType(types.Int8)
	float4, float8            = floatType(types.Float4), floatType(types.Float8)
	date, timeOfDay           = wordType(types.Date), wordType(types.Time)
	timestamp, timestamptz    = wordType(types.Timestamp), wordType(types.TimestampTZ)

	integers   = []sqlType[int64]{smallint, integer, bigint}
	floats     = []sqlType[float64]{float4, float8}
	timestamps = []sqlType[int64]{timestamp, timestamptz}
)

func wordType(kind types.Kind) sqlType[int64] {
	return sqlType[int64]{
		kind,
		func(v *types.Vector, row int) int64 { return v.Words[row] },
		func(v *types.Vector, row int, value int64) error {
			v.Words[row] = v.Type.FitTimestamp(value) // No other word has a modifier.
			return nil
		},
	}
}

func floatType(kind types.Kind) sqlType[float64] {
	return sqlType[float64]{
		kind,
		func(v *types.Vector, row int) float64 { return v.Floats()[row] },
		func(v *types.Vector, row int, value float64) error { v.Floats()[row] = value; return nil },
	}
}

func arrayType(kind types.Kind) sqlType[types.ArrayValue] {
	return sqlType[types.ArrayValue]{
		kind,
		func(v *types.Vector, row int) types.ArrayValue { return types.DecodeArray(v.Bytes(row)) },
		(*types.Vector).SetArray,
	}
}

// documentType takes a nil result for NULL.
func documentType(kind types.Kind) sqlType[types.Document] {
	return sqlType[types.Document]{
		kind,
		func(v *types.Vector, row int) types.Document { return types.DocumentOf(v.Bytes(row)) },
		func(v *types.Vector, row int, value types.Document) error {
			if value == nil {
				return errNull
			}
			v.SetBytes(row, value)
			return nil
		},
	}
}

func bit(value bool) int64 {
	if value {
		return 1
	}
	return 0
}

// errNull is how a scalar function returns NULL.
var errNull = errors.New("the result is NULL")

// scratch returns an empty buffer to build one result in. It is the spare room
// of the output, so in the steady state building allocates nothing.
func (c *Call) scratch() []byte { return c.Out.Data[len(c.Out.Data):] }

// rowwise makes a function from one that computes a row. The helpers below fetch
// the arguments too: totalN for a Go function that cannot fail, partialN for one
// that can, and contextualN for one that needs the Call's zone, cache or scratch.
func rowwise[R any](name string, args []types.Kind, result sqlType[R], compute func(c *Call, row int) (R, error)) *Function {
	return &Function{Name: name, Args: args, Result: result.kind, Kernel: func(c *Call) {
		for _, row := range c.Rows {
			value, err := compute(c, int(row))
			if err == nil {
				err = result.set(c.Out, int(row), value)
			}
			switch {
			case err == nil:
			case errors.Is(err, errNull):
				c.Out.SetNull(int(row))
			default:
				c.Fail(row, err)
			}
		}
	}}
}

func kinds(list ...types.Kind) []types.Kind { return list }

func total0[R any](name string, r sqlType[R], f func(*Env) R) *Function {
	return rowwise(name, nil, r, func(c *Call, _ int) (R, error) { return f(c.Env), nil }).infallible()
}

func total1[A, R any](name string, a sqlType[A], r sqlType[R], f func(A) R) *Function {
	return rowwise(name, kinds(a.kind), r, func(c *Call, row int) (R, error) {
		return f(a.get(c.Args[0], row)), nil
	}).infallible()
}

func total2[A, B, R any](name string, a sqlType[A], b sqlType[B], r sqlType[R], f func(A, B) R) *Function {
	return rowwise(name, kinds(a.kind, b.kind), r, func(c *Call, row int) (R, error) {
		return f(a.get(c.Args[0], row), b.get(c.Args[1], row)), nil
	}).infallible()
}

func partial1[A, R any](name string, a sqlType[A], r sqlType[R], f func(A) (R, error)) *Function {
	return rowwise(name, kinds(a.kind), r, func(c *Call, row int) (R, error) {
		return f(a.get(c.Args[0], row))
	})
}

func partial2[A, B, R any](name string, a sqlType[A], b sqlType[B], r sqlType[R], f func(A, B) (R, error)) *Function {
	return rowwise(name, kinds(a.kind, b.kind), r, func(c *Call, row int) (R, error) {
		return f(a.get(c.Args[0], row), b.get(c.Args[1], row))
	})
}

func partial3[A, B, C, R any](name string, a sqlType[A], b sqlType[B], third sqlType[C], r sqlType[R],
	f func(A, B, C) (R, error)) *Function {
	return contextual3(name, a, b, third, r, func(_ *Call, x A, y B, z C) (R, error) { return f(x, y, z) })
}

func contextual1[A, R any](name string, a sqlType[A], r sqlType[R], f func(*Call, A) (R, error)) *Function {
	return rowwise(name, kinds(a.kind), r, func(c *Call, row int) (R, error) {
		return f(c, a.get(c.Args[0], row))
	})
}

func contextual2[A, B, R any](name string, a sqlType[A], b sqlType[B], r sqlType[R], f func(*Call, A, B) (R, error)) *Function {
	return rowwise(name, kinds(a.kind, b.kind), r, func(c *Call, row int) (R, error) {
		return f(c, a.get(c.Args[0], row), b.get(c.Args[1], row))
	})
}

func contextual3[A, B, C, R any](name string, a sqlType[A], b sqlType[B], third sqlType[C], r sqlType[R],
	f func(*Call, A, B, C) (R, error)) *Function {
	return rowwise(name, kinds(a.kind, b.kind, third.kind), r, func(c *Call, row int) (R, error) {
		return f(c, a.get(c.Args[0], row), b.get(c.Args[1], row), third.get(c.Args[2], row))
	})
}

// withDenseLoop gives a function of one or two arguments a loop to try first when every row is
// wanted. If the loop reports a doubt, such as an overflow, the rows are redone
// one by one.
func (f *Function) withDenseLoop(loop func(out, a, b *types.Vector) (sure bool)) *Function {
	careful := f.Kernel
	f.Kernel = func(c *Call) {
		if !c.Dense() || !loop(c.Out, c.Args[0], c.Args[len(c.Args)-1]) {
			careful(c)
		}
	}
	return f
}

// cached returns build(key), which it remembers while the key stays the same.
func cached[T any](c *Call, key []byte, build func(key string) (T, error)) (T, error) {
	type entry struct {
		key   string
		value T
		err   error
	}
	last, ok := c.Cache.(*entry)
	if !ok || last.key != string(key) {
		last = &entry{key: string(key)}
		last.value, last.err = build(last.key)
		c.Cache = last
	}
	return last.value, last.err
}

func identity[T any](value T) T { return value }
