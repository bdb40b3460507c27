package functions

import (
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

func typesOf(list []types.Kind) []types.Type {
	result := make([]types.Type, len(list))
	for i, kind := range list {
		result[i] = types.Of(kind)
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
	c := newCall(tb, f, args, result, rows, zone)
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
		switch {
		case outcomes[i].code != "":
		case c.Out.IsNull(i):
			outcomes[i].value = null
		default:
			outcomes[i].value = string(types.FormatText(nil, c.Out, i, zone))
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
