package functions

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// The loops for constants must give what the rows give when each has its own copy of the constant.
func TestConstantArgumentsChangeNoTime(t *testing.T) {
	var usual []string
	for i := range 200 {
		at := time.Date(2025, 3, 9, 6, 59, 58, 0, time.UTC).Add(time.Duration(i/2-i%7) * 45 * time.Millisecond)
		usual = append(usual, at.Format("2006-01-02 15:04:05.000Z"), at.AddDate(-30, 0, 0).Format("2006-01-02 15:04:05.000Z"))
	}
	slices.SortStableFunc(usual, func(a, b string) int { return strings.Compare(a[:4], b[:4]) })
	intervals := []string{"1.5 seconds", "-2 hours", "1 day", "1 day -1 hour", "1 month", "0", "90000 days"}
	const varying = "?"
	for name, choices := range map[string][][]string{
		"to_char":   {{varying}, {"YYYY-MM-DD HH24:MI:SS", "SS.MS", "ss.us", "FF2", ""}},
		"extract":   {{"hour", "MINUTE", "second", "epoch", "year", "nonsense"}, {varying}},
		"date_part": {{"hour", "milliseconds", "dow"}, {varying}},
		"date_bin":  {intervals, {varying}, {"1970-01-01", "2030-01-01 00:00:00.25", "infinity"}},
		"+":         {{varying}, intervals},
		"-":         {{varying}, intervals},
	} {
		combinations := [][]string{nil}
		for _, values := range choices {
			var longer [][]string
			for _, combination := range combinations {
				for _, value := range values {
					longer = append(longer, append(slices.Clone(combination), value))
				}
			}
			combinations = longer
		}
		for _, kind := range []types.Kind{types.Timestamp, types.TimestampTZ} {
			args, resolve := make([]types.Type, len(choices)), ResolveFunction
			for i, values := range choices {
				switch args[i] = types.Of(kind); {
				case values[0] == intervals[0]:
					args[i] = types.Of(types.Interval)
				case values[0] != varying && len(choices) == 2:
					args[i] = types.Of(types.Text)
				}
			}
			if len(name) == 1 {
				resolve = ResolveOperator
			}
			f, err := resolve(name, args)
			if err != nil {
				t.Fatal(err)
			}
			for _, combination := range combinations {
				for _, odd := range []string{usual[0], null, "infinity", "294276-12-31 23:59:59Z", "4714-11-24 00:00:01Z BC"} {
					var rows [][]string
					for _, at := range append(slices.Clone(usual), odd, odd) {
						rows = append(rows, slices.Clone(combination))
						rows[len(rows)-1][slices.Index(combination, varying)] = at
					}
					checkWithConstants(t, f, args, rows, slices.Index(combination, varying))
				}
			}
		}
	}
}

func checkWithConstants(t *testing.T, f *Function, args []types.Type, rows [][]string, varying int) {
	zone := mustLoadZone(t, "America/New_York")
	want := evaluate(t, f, args, types.Of(f.Result), rows, zone)
	c := newCall(t, f, args, types.Of(f.Result), rows, zone)
	for i, arg := range c.Args {
		for row := 0; i != varying && row < arg.Len(); row++ {
			arg.Words[row] = arg.Words[0]
		}
	}
	f.Kernel(c)
	failures := map[int]outcome{}
	for _, failure := range c.Failures {
		failures[int(failure.Row)] = failed(failure.Err)
	}
	for row := range rows {
		got, fails := failures[row]
		if !fails {
			got.value = textOf(c, row)
		}
		if got != want[row] {
			t.Fatalf("%s%v of %q: got %v, want %v", f.Name, args, rows[row], got, want[row])
		}
	}
}

func TestTextLoopsAgreeWithTheStandardLibrary(t *testing.T) {
	const sample = "/A`z{/@Zé[a//日本語/MiXeD case\x7f/0./last"
	ascii := func(change func(rune) rune) func(rune) rune {
		return func(r rune) rune { return map[bool]rune{true: change(r), false: r}[r < 0x80] }
	}
	lower := ascii(func(r rune) rune { return rune(strings.ToLower(string(r))[0]) })
	upper := ascii(func(r rune) rune { return rune(strings.ToUpper(string(r))[0]) })
	for from := range sample {
		for to := range sample[from:] + "." {
			s := sample[from : from+to]
			got := fmt.Sprintf("%d %s %s", characterCount([]byte(s)), appendLower(nil, []byte(s)), appendUpper(nil, []byte(s)))
			if want := fmt.Sprintf("%d %s %s", len([]rune(s)), strings.Map(lower, s), strings.Map(upper, s)); got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
			for i, want := range append(strings.Split(s, "/"), "") {
				if got := nthField([]byte(s), '/', int64(i+1)); string(got) != want {
					t.Fatalf("field %d of %q is %q", i+1, s, got)
				}
			}
		}
	}
}
