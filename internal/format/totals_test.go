package format

import (
	"fmt"
	"strings"
	"testing"
)

func TestRowsOfTotals(t *testing.T) {
	const top = "name,note,n\na,x,0.1\nb,y,0.2\n"
	for _, c := range []struct{ name, with, input, rows, rejected string }{
		{"closing", "", top + "Total,,0.3\n", "a b", "4"},
		{"no final newline", "", top + "GRAND TOTAL:,,0.30000000000000004", "a b", "4"},
		{"label in a later field", "", top + ",Sum,0.3\n", "a b", "4"},
		{"sections", "", top + "Subtotal,,0.3\nc,z,-5\nSubtotal,,-5\nTotal,,-4.7\n", "a b c", "4 6 7"},
		{"decimal commas", "", "name;n\na;1.200\nb;0,5\nSumme;1.200,50\n", "a b", "4"},
		{"money", "", "name,n\na,\"$1,200.00\"\nb,($0.50)\nTotal,\"$1,199.50\"\n", "a b", "4"},
		{"one row and a new gap", "", "name,note,n\na,x,5\nTotal,,5\n", "a", "3"},
		{"skip", "totals=skip", top + "Total,,0.3\n", "a b", ""},
		{"keep", "totals=keep", top + "Total,,0.3\n", "a b Total", ""},
		{"a company with a note", "", top + "Total,oil,0.3\n", "a b Total", ""},
		{"a company with another number", "", top + "Total,,0.31\n", "a b Total", ""},
		{"a longer name", "", top + "Totally,,0.3\n", "a b Totally", ""},
		{"a longer label", "", top + "Total for March,,0.3\n", "a b", "4"},
		{"a spreadsheet's groups", "", top + "North Total,,0.3\nc,z,5\n2024 Total,,5\nGrand Total,,5.3\n", "a b c", "4 6 7"},
		{"beside an average", "", "name,mean,n\na,1,1\nb,2,2\nc,3,4\nTotal,2,7\n", "a b c", "5"},
		{"currencies in letters", "", "name,n\na,CHF 1.50\nb,CHF 2\nTotal,CHF 3.50\n", "a b", "4"},
		{"one sum of two", "", "name,m,n\na,1,1\nb,2,2\nTotal,4,3\n", "a b Total", ""},
		{"off by one in billions", "", "name,n\na,5000000000\nb,5000000000\nTotal,10000000001\n", "a b Total", ""},
		{"the sum of the whole numbers only", "", "name,n\na,1.5\nb,2\nc,3\nTotal,5\n", "a b c Total", ""},
		{"the first row", "", "name,note,n\nTotal,,0\n", "Total", ""},
		{"zeros", "", "name,n\na,0\nb,0\nTotal,0\n", "a b Total", ""},
		{"one number repeated", "", "name,note,n\na,,5\nTotal,,5\n", "a Total", ""},
		{"no numbers", "", top + "Total,,\n", "a b Total", ""},
		{"numbers too large to sum", "", "name,n\na,1e308\nb,1e308\nTotal,1\n", "a b Total", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := newSpec(t, CSV, "name text", c.with)
			got := decode(t, spec, c.input)
			var lines []string
			for _, reject := range got.rejects {
				lines = append(lines, strings.TrimSuffix(reject, ":"+totalsProblem))
			}
			if strings.ReplaceAll(values(got.rows), " / ", " ") != c.rows || strings.Join(lines, " ") != c.rejected {
				t.Fatalf("got %q", got)
			}
			for cut := range len(c.input) {
				if resumed := decodeResumed(t, spec, c.input, cut); fmt.Sprint(resumed) != fmt.Sprint(got) {
					t.Fatalf("resumed after %d bytes: %q", cut, resumed)
				}
			}
		})
	}
}

func TestTotalsDoNotDecideInferredTypes(t *testing.T) {
	if got, err := infer(t, CSV, "", "day,n\n2025-01-30,1\n2025-01-31,2\nTotal,3\n"); got != "day date, n int8" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRowsReadTwiceAreSummedOnce(t *testing.T) {
	// The first date makes the decoder look ahead, and the unfinished line is read again.
	const input = "day,n\n01/02/2025,1\n02/02/2025,2\n13/02/2025,40\nTotal,43\n"
	spec, cut := newSpec(t, CSV, "day date, n int4", ""), strings.Index(input, "0\nTotal")
	first := NewDecoder(spec, strings.NewReader(input), int64(cut), Position{}, true)
	new(decoded).drain(t, first)
	for _, from := range []Position{{}, first.Position(), first.Position()} {
		var got decoded
		got.drain(t, NewDecoder(spec, strings.NewReader(input), int64(len(input)), from, true))
		if fmt.Sprint(got.rejects) != "[5:"+totalsProblem+"]" {
			t.Errorf("from %+v: got %q", from, got)
		}
	}
}
