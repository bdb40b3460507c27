package aggregate

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Folder gathers the arguments of an aggregate that lists its input, and calls it.
type Folder struct {
	function *functions.Function
	columns  []int
	call     functions.Call
	bytes    int
}

// maxFoldedBytes is PostgreSQL's limit on one value.
const maxFoldedBytes = 1 << 30

var errFoldTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "the values that an aggregate lists exceed 1 GB").
	WithHint("Aggregate fewer rows in each group.")

// NewFolder returns a folder of some columns of rows with the given types.
func NewFolder(function *functions.Function, columns []int, input []types.Type, result types.Type, env *functions.Env) *Folder {
	f := &Folder{function: function, columns: columns, call: functions.Call{Env: env, Out: &types.Vector{Type: result}}}
	for _, column := range columns {
		f.call.Args = append(f.call.Args, &types.Vector{Type: input[column]})
	}
	return f
}

// Add adds copies of a packed row, after those added before.
func (f *Folder) Add(packed []byte, count int64) {
	const wordSize = 8
	for i, column := range f.columns {
		value := batch.Field(packed, column)
		for copies := count; copies > 0 && f.bytes <= maxFoldedBytes; copies-- {
			batch.UnpackValue(f.call.Args[i], value)
			f.bytes += wordSize + len(value)
		}
	}
}

// AppendResult appends the packed result, which is NULL for no rows, and forgets the rows.
func (f *Folder) AppendResult(dst []byte) (_ []byte, err error) {
	f.call.Out.Resize(1)
	switch {
	case f.bytes == 0:
		f.call.Out.SetNull(0)
	case f.bytes > maxFoldedBytes:
		err = errFoldTooLarge
	default:
		err = f.function.Fold(&f.call)
	}
	for _, arg := range f.call.Args {
		arg.Reset()
	}
	if f.bytes = 0; err != nil {
		return batch.PackNull(dst), err
	}
	return batch.PackValue(dst, f.call.Out, 0), nil
}
