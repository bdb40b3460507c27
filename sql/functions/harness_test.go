package functions

import (
	"slices"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// null stands for NULL among values in text form.
const null = "<null>"

// outcome is a value in text form, or an error.
type outcome struct {
	value   string
	code    sqlerr.Code
	message string
}

func failed(err error) outcome {
	known := sqlerr.From(err)
	return outcome{code: known.Code, message: known.Message}
}

// The tests name a type by a kind, as a signature does. These are their enum and their row.
var (
	mood = types.EnumOf(1, "mood", list("sad|ok|très bien|NULL|"))
	pair = types.RowOf([]types.Field{{Name: "n", Type: types.Of(types.Numeric)}, {Name: "é s", Type: types.Of(types.Text)}})
)

const createTestTypes = `CREATE TYPE mood AS ENUM ('sad', 'ok', 'très bien', 'NULL', ''); CREATE TYPE pair AS (n numeric, "é s" text)`

func typeOf(kind types.Kind) types.Type {
	switch {
	case kind&arrayBit != 0:
		return types.ArrayOf(typeOf(kind &^ arrayBit))
	case kind == types.Enum:
		return mood
	case kind == types.Row:
		return pair
	}
	return types.Of(kind)
}

func sqlName(kind types.Kind) string {
	switch {
	case kind&arrayBit != 0:
		return sqlName(kind&^arrayBit) + "[]"
	case kind == types.Enum:
		return "mood"
	case kind == types.Row:
		return "pair"
	case kind == types.Bit, kind == types.Byte:
		return `"` + kind.ShortName() + `"`
	}
	return kind.ShortName()
}

func typesOf(list []types.Kind) []types.Type {
	result := make([]types.Type, len(list))
	for i, kind := range list {
		result[i] = typeOf(kind)
	}
	return result
}

// newCall prepares a call on rows of text as the engine would.
func newCall(tb testing.TB, f *Function, args []types.Type, result types.Type, rows [][]string, zone *time.Location) *Call {
	tb.Helper()
	c := &Call{Env: &Env{Zone: zone}, Out: &types.Vector{Type: result}}
	for _, t := range args {
		c.Args = append(c.Args, &types.Vector{Type: t})
	}
	c.Out.Resize(len(rows))
	for i, row := range rows {
		for j, value := range row {
			if value == null {
				if c.Args[j].AppendNull(); !f.SeesNulls {
					c.Out.SetNull(i)
				}
			} else if err := c.Args[j].AppendText([]byte(value), zone); err != nil {
				tb.Fatalf("argument %q: %v", value, err)
			}
		}
		if !c.Out.IsNull(i) {
			c.Rows = append(c.Rows, int32(i))
		}
	}
	return c
}

// evaluate runs f over rows in one batch.
func evaluate(tb testing.TB, f *Function, args []types.Type, result types.Type, rows [][]string, zone *time.Location) []outcome {
	tb.Helper()
	if f.Fold != nil {
		return foldEach(tb, f, args, result, rows, zone)
	}
	c := newCall(tb, f, args, result, rows, zone)
	if f.Generate != nil {
		return generateEach(tb, f, c)
	}
	if len(c.Rows) > 0 {
		f.Kernel(c)
	}
	outcomes := make([]outcome, len(rows))
	for _, failure := range c.Failures {
		if outcomes[failure.Row] = failed(failure.Err); f.Infallible {
			tb.Errorf("%s%v is marked infallible but fails on %q", f.Name, args, rows[failure.Row])
		}
	}
	for i := range outcomes {
		if outcomes[i].code == "" {
			outcomes[i].value = textOf(c, i)
		}
	}
	return outcomes
}

func textOf(c *Call, row int) string {
	if c.Out.IsNull(row) {
		return null
	}
	return string(types.FormatText(nil, c.Out, row, c.Env.Zone))
}

// The values of a set are compared up to setLimit, each followed by endOfValue.
const (
	setLimit   = 12
	endOfValue = "\x1e"
)

func generateEach(tb testing.TB, f *Function, c *Call) []outcome {
	outcomes := make([]outcome, c.Out.Len())
	for _, row := range c.Rows {
		count := 0
		c.Out.Reset()
		err := f.Generate(c, row, func() bool {
			outcomes[row].value += textOf(c, 0) + endOfValue
			c.Out.Reset()
			count++
			return count < setLimit
		})
		if err != nil {
			if outcomes[row] = failed(err); f.Infallible {
				tb.Errorf("%s is marked infallible but fails: %v", f.Name, err)
			}
		}
	}
	return outcomes
}

// foldEach takes each row for a group: the arguments of its rows, one after another.
func foldEach(tb testing.TB, f *Function, args []types.Type, result types.Type, groups [][]string, zone *time.Location) (outcomes []outcome) {
	for _, group := range groups {
		c := newCall(tb, f, args, result, slices.Collect(slices.Chunk(group, len(args))), zone)
		c.Out.Resize(1)
		if err := f.Fold(c); err != nil {
			outcomes = append(outcomes, failed(err))
		} else {
			outcomes = append(outcomes, outcome{value: textOf(c, 0)})
		}
	}
	return outcomes
}

func mustLoadZone(tb testing.TB, name string) *time.Location {
	tb.Helper()
	zone, err := types.LoadZone(name)
	if err != nil {
		tb.Fatal(err)
	}
	return zone
}
