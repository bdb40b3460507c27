package functions

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func mustResolve(tb testing.TB, name string, args ...types.Kind) *Function {
	tb.Helper()
	f, err := resolve(name, args)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

func TestAnswers(t *testing.T) {
	const n, s = types.Numeric, types.Text
	for _, test := range []struct {
		name      string
		args      []types.Kind
		row, want string
	}{
		{"/", kinds(n, n), "1|3", "0.33333333333333333333"},
		{"sqrt", kinds(n), "2.0", "1.414213562373095"},
		{"power", kinds(n, n), "1.5|2", "2.2500000000000000"},
		{"power", kinds(n, n), "-1|NaN", "NaN"},
		{"log", kinds(types.Float8), "1000", "3"},
		{">", kinds(types.Float4, types.Float8), "0.1|0.1", "t"},
		{"<", kinds(types.Date, types.Timestamp), "5874897-12-31|infinity", "t"},
		{"||", kinds(s, types.Bool), "a|t", "atrue"},
		{"greatest", kinds(n, n, n), null + "|1.0|1.00", "1.0"},
		{"regexp_replace", kinds(s, s, s, s), "abc|b*|X|g", "XaXXcX"},
		{"+", kinds(types.Date, types.Interval), "2021-01-31|1 mon", "2021-02-28 00:00:00"},
		{"date", kinds(types.Timestamp), "1999-12-31 23:59", "1999-12-31"},
	} {
		f := mustResolve(t, test.name, test.args...)
		got := evaluate(t, f, typesOf(test.args), types.Of(f.Result), [][]string{list(test.row)}, time.UTC)[0]
		if got != (outcome{value: test.want}) {
			t.Errorf("%s(%s) = %q, want %s", test.name, test.row, got, test.want)
		}
	}
}

func TestLongTextsAndRunawayPatterns(t *testing.T) {
	args, long := kinds(types.Text, types.Text), strings.Repeat("ab,", 100_000)
	for pattern, want := range map[string]outcome{
		`^(?:(a|ab).*?,)*$`:           {value: "{ab}"},
		`^(.*?),.*(,)(?!.)`:           {value: `{ab,","}`},
		`(.)\1+|(,a)(b,a)\3`:          {value: `{NULL,",a","b,a"}`},
		`^(a)(?:\1|.)*$`:              failed(errMatchSteps),
		strings.Repeat(`(a*)*`, 2000): failed(errTooComplex),
	} {
		f := mustResolve(t, "regexp_match", args...)
		if got := evaluate(t, f, typesOf(args), typeOf(textArray), [][]string{{long, pattern}}, time.UTC)[0]; got != want {
			t.Errorf("%.20s gives %.100q, want %q", pattern, got, want)
		}
	}
}

func TestFailuresShowTheirValues(t *testing.T) {
	narrowing, _ := Cast(types.Of(types.Int8), types.Of(types.Int2), Assignment)
	for want, test := range map[string]struct {
		f   *Function
		row string
	}{
		"10 / 0":                      {mustResolve(t, "/", types.Int4, types.Int4), "10|0"},
		"1 + '5874897-12-31'":         {mustResolve(t, "+", types.Int4, types.Date), "1|5874897-12-31"},
		"split_part('it''s', ',', 0)": {mustResolve(t, "split_part", types.Text, types.Text, types.Int4), "it's|,|0"},
		"CAST(40000 AS smallint)":     {narrowing, "40000"},
	} {
		c := newCall(t, test.f, typesOf(test.f.Args), types.Of(test.f.Result), [][]string{list(test.row)}, time.UTC)
		test.f.Kernel(c)
		if len(c.Failures) != 1 || sqlerr.From(c.Failures[0].Err).Detail != "Failing expression: "+want+"." {
			t.Errorf("%s failed with %#v", want, c.Failures)
		}
	}
}

func TestKernelsLeaveOtherRowsAlone(t *testing.T) {
	const untouched = 0x5a5a5a5a5a5a
	for name, named := range overloads {
		for _, f := range keep(named, func(f *Function) bool { return f.Kernel != nil }) {
			args := argumentLists(f)[0]
			c := newCall(t, f, typesOf(args), f.ResultType(typesOf(args)), rowsFor(name, args, 30), time.UTC)
			c.Rows = keep(c.Rows, func(row int32) bool { return row%3 != 1 })
			for row := range c.Out.Words {
				c.Out.Words[row] = untouched
			}
			f.Kernel(c)
			for row, word := range c.Out.Words {
				if word != untouched && !slices.Contains(c.Rows, int32(row)) {
					t.Errorf("%s%v wrote row %d", name, args, row)
				}
			}
		}
	}
}

func TestSessionFunctionsReadTheEnvironment(t *testing.T) {
	zone := mustLoadZone(t, "Asia/Tokyo")
	for name, want := range map[string]string{
		"now": "2000-01-02 05:00:00+09", "statement_timestamp": "2000-01-02 05:00:00+09",
		"localtimestamp": "2000-01-02 05:00:00", "localtime": "05:00:00", "current_date": "2000-01-02", "age": "1 day",
	} {
		var args []types.Kind
		var row []string
		if name == "age" {
			args, row = kinds(types.TimestampTZ), list("2000-01-01")
		}
		f := mustResolve(t, name, args...)
		c := newCall(t, f, typesOf(args), types.Of(f.Result), [][]string{row}, zone)
		c.Env.Now = 20 * types.MicrosPerHour
		f.Kernel(c)
		if got := string(types.FormatText(nil, c.Out, 0, zone)); got != want || f.Volatility != PerStatement {
			t.Errorf("%s = %s with volatility %d, want %s per statement", name, got, f.Volatility, want)
		}
	}
}

func TestCastsThatChangeNothingHaveNoFunction(t *testing.T) {
	for _, test := range []struct {
		from, to types.Type
		free     bool
	}{
		{types.Of(types.Int2), types.Of(types.Int8), true},
		{limited(types.Varchar, 3, 0), types.Of(types.Text), true},
		{limited(types.Numeric, 4, 2), limited(types.Numeric, 6, 2), true},
		{limited(types.Numeric, 4, 2), limited(types.Numeric, 6, 3), false},
		{types.Of(types.Text), limited(types.Varchar, 3, 0), false},
		{types.Of(types.Float4), types.Of(types.Float8), false},
	} {
		if f, ok := Cast(test.from, test.to, Implicit); !ok || (f == nil) != test.free {
			t.Errorf("%s to %s: function %v, allowed %v", test.from, test.to, f, ok)
		}
	}
}

func TestOnlyExplicitCastsCutStrings(t *testing.T) {
	to := limited(types.Varchar, 3, 0)
	tooLong := outcome{code: sqlerr.StringDataRightTruncation, message: "value too long for type character varying(3)"}
	for _, from := range typesOf(kinds(types.Unknown, types.Text, types.Int4)) {
		for context, want := range map[CastContext]outcome{Explicit: {value: "123"}, Assignment: tooLong} {
			f, _ := Cast(from, to, context)
			got := evaluate(t, f, []types.Type{from}, to, cross(list("1234|123  ")), time.UTC)
			if got[0] != want || got[1].value != "123" {
				t.Errorf("from %s in context %d: %q", from, context, got)
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	rows := make([][]string, 2048)
	for i := range rows {
		rows[i] = []string{strconv.Itoa(i * 7919 % 1000), strconv.Itoa(i%500 + 1)}
	}
	for _, kind := range kinds(types.Int4, types.Float8, types.Numeric, types.Text) {
		for _, symbol := range list("=|<|+|*|/|~~") {
			f, err := resolve(symbol, kinds(kind, kind))
			if err != nil {
				continue
			}
			b.Run(kind.ShortName()+symbol, func(b *testing.B) {
				c := newCall(b, f, typesOf(f.Args), types.Of(f.Result), rows, time.UTC)
				for b.Loop() {
					c.Out.Resize(len(rows))
					f.Kernel(c)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
			})
		}
	}
}
