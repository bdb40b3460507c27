package functions

import (
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// shownCharacters bounds each value in an error's detail.
const shownCharacters = 60

// explainFailures makes f's errors show the failing values, as spell joins them,
// since the reader of a broken view has nothing else to find the row by.
func (f *Function) explainFailures(spell func(args []string) string) {
	if f.Infallible || f.Kernel == nil {
		return
	}
	kernel := f.Kernel
	f.Kernel = func(c *Call) {
		earlier := len(c.Failures)
		kernel(c)
		for i := earlier; i < len(c.Failures); i++ {
			failure := &c.Failures[i]
			err := sqlerr.From(failure.Err)
			if err.Code == sqlerr.UnreadableDocument {
				continue // Its detail is the path, and nothing else.
			}
			args := make([]string, len(c.Args))
			for j, arg := range c.Args {
				args[j] = spellValue(arg, int(failure.Row))
			}
			failure.Err = err.WithDetail("%s", strings.TrimSpace(err.Detail+" Failing expression: "+spell(args)+"."))
		}
	}
}

func (f *Function) spellCall(args []string) string {
	if f.Name[0] >= 'a' && f.Name[0] <= 'z' {
		return f.Name + "(" + strings.Join(args, ", ") + ")"
	}
	return spellOperator(f.Name, args)
}

func spellOperator(symbol string, args []string) string {
	if len(args) == 1 {
		return symbol + " " + args[0]
	}
	return strings.Join(args, " "+symbol+" ")
}

func spellValue(v *types.Vector, row int) string {
	if v.IsNull(row) {
		return "NULL"
	}
	shown := types.FormatText(nil, v, row, time.UTC)
	if end := types.CharacterOffset(shown, shownCharacters); end < len(shown) {
		shown = append(shown[:end], "..."...)
	}
	if categoryOf(v.Type.Kind) == numberCategory {
		return string(shown)
	}
	return "'" + strings.ReplaceAll(string(shown), "'", "''") + "'"
}
