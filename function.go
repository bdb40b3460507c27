package freshet

import (
	"reflect"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Function is a Go function that SQL can call: see [Options].
type Function struct {
	// Func is a func with one result, or with one and an error. Its Go types decide
	// the SQL ones: int is bigint, time.Time is timestamptz, json.RawMessage is jsonb.
	//
	// A parameter that is a pointer gets nil for NULL. If any other is NULL, so is the
	// result, without a call. A nil result is NULL. An error or a panic is the error
	// of that row, with SQLSTATE 38000 unless it is an [*Error].
	//
	// It is called from many goroutines, any number of times for a row, and must not use the database.
	Func any
	// Volatile says that the result may differ between calls with the same arguments,
	// which keeps the function out of materialized views and subscriptions. Otherwise it must not,
	// and nor may its error, as a row is retracted by computing it again.
	Volatile bool

	_ struct{}
}

func (f Function) compile(name string) (engine.Function, error) {
	compiled := engine.Function{Name: name, Volatile: f.Volatile}
	fn := reflect.ValueOf(f.Func)
	invalid := func(format string, args ...any) (engine.Function, error) {
		return compiled, sqlerr.New(sqlerr.InvalidFunctionDefinition, "function "+name+" "+format, args...)
	}
	if fn.Kind() != reflect.Func || fn.IsNil() || fn.Type().IsVariadic() {
		return invalid("must be a func that is not nil or variadic, and is %T", f.Func)
	}
	signature := fn.Type()
	fails := signature.NumOut() == 2 && signature.Out(1) == reflect.TypeFor[error]()
	if signature.NumOut() != 1 && !fails {
		return invalid("must return a value, or a value and an error")
	}
	var decoders []codec
	var strict []int
	for in := range signature.Ins() {
		sqlType, ok := sqlTypeOf(in)
		if !ok {
			return invalid("takes %s, which has no SQL type", in)
		}
		if in.Kind() == reflect.Pointer {
			compiled.SeesNulls = true
		} else {
			strict = append(strict, len(decoders))
		}
		compiled.Args, decoders = append(compiled.Args, sqlType), append(decoders, decoderFor(in, sqlType))
	}
	var ok bool
	if compiled.Result, ok = sqlTypeOf(signature.Out(0)); !ok {
		return invalid("returns %s, which has no SQL type", signature.Out(0))
	}
	encode := encoderFor(signature.Out(0), compiled.Result)
	compiled.Row = func(args []*types.Vector, out *types.Vector, row int) error {
		for _, i := range strict {
			if args[i].IsNull(row) {
				out.SetNull(row)
				return nil
			}
		}
		values := make([]reflect.Value, len(args))
		for i, decode := range decoders {
			values[i] = reflect.New(signature.In(i)).Elem()
			if err := decode(args[i], row, values[i], time.UTC); err != nil {
				return err
			}
		}
		err := callUser(name, func() error {
			if values = fn.Call(values); fails && !values[1].IsNil() {
				return values[1].Interface().(error)
			}
			return nil
		})
		if err != nil {
			return err
		}
		return encode(out, row, values[0], time.UTC)
	}
	return compiled, nil
}
