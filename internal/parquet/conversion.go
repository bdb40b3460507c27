package parquet

import (
	"slices"
	"time"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/types"
)

// Fault is a value that does not fit its type. NULL stands in its place.
type Fault struct {
	// Row is counted within the chunk, and Column among those selected.
	Row, Column int
	// Value shows what the file has.
	Value string
	Err   error
}

type faults []Fault

// add notes a row of v that failed, and makes it NULL.
func (f *faults) add(v *types.Vector, row int, err error) {
	shown := v
	if v.Type.Kind == types.Text && types.CheckEncoding(v.Bytes(row)) != nil {
		shown = &types.Vector{Type: types.Of(types.Bytea), Words: v.Words, Data: v.Data}
	}
	*f = append(*f, Fault{Row: row, Value: string(types.FormatText(nil, shown, row, time.UTC)), Err: err})
	v.SetNull(row)
}

// step converts the values of in, in place or into spare, and returns the vector
// that has them. It skips NULL rows, which are those that failed an earlier step.
type step func(in, spare *types.Vector, failed *faults) *types.Vector

// eachValue is the step that calls set for each row.
func eachValue(to types.Type, set func(out, in *types.Vector, row int) error) step {
	return func(in, out *types.Vector, failed *faults) *types.Vector {
		out.Type = to
		out.Resize(in.Len())
		for row := range in.Words {
			if in.IsNull(row) {
				continue
			}
			if err := set(out, in, row); err != nil {
				failed.add(in, row, err)
			}
		}
		return out
	}
}

// stage is a step, and the type of its result.
type stage struct {
	step step
	to   types.Type
}

// conversion turns a leaf's stored values into those of a SQL type.
type conversion struct {
	stored, to types.Type
	stages     []stage
}

// convertLeaf returns false if no value of the leaf could have the type.
func convertLeaf(l *leaf, to types.Type, zone *time.Location) (*conversion, bool) {
	c := &conversion{stored: types.Of(physicalKinds[l.physical]), to: to}
	from := l.declared.Plain()
	switch clock := from.Kind == types.Time || from.Kind == types.Timestamp || from.Kind == types.TimestampTZ; {
	case l.alwaysNull:
		c.stages = []stage{{eachValue(to, func(_, _ *types.Vector, _ int) error { return errUnfit(l.declared) }), to}}
		return c, true
	case clock && l.physical == meta.Int64 && to.Kind == types.Int8:
		return c, true
	case from.Kind == types.JSONB && (isCharacters(to.Kind) || to.Kind == types.JSON):
		from = types.Of(types.Text)
		c.stages = []stage{{checkText, from}}
	case l.physical == meta.Int96 && to.Kind == types.TimestampTZ:
		from = to.Plain()
		fallthrough
	default:
		c.stages = []stage{{l.interpret, from}}
	}
	casts, ok := castStages(from, to, zone)
	c.stages = append(c.stages, casts...)
	return c, ok
}

// apply converts stored values, and may overwrite both vectors. The rows that
// fail are NULL in the result, and are added to failed in order.
func (c *conversion) apply(values, spare *types.Vector, failed *faults) *types.Vector {
	first := len(*failed)
	values.Type = c.stored
	for _, s := range c.stages {
		if s.step != nil {
			if result := s.step(values, spare, failed); result != values {
				values, spare = result, values
			}
		}
		values.Type = s.to
		for _, fault := range (*failed)[first:] {
			values.Words[fault.Row] = 0
			values.SetNull(fault.Row)
		}
	}
	slices.SortFunc((*failed)[first:], func(a, b Fault) int { return a.Row - b.Row })
	return values
}
