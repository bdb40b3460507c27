package types

import (
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// commonInput is what files are full of.
var commonInput = map[Kind]string{
	Bool: "true", Int4: "-123456", Float8: "1234.5678", Numeric: "1234.56", Text: "an ordinary short string",
	Date: "2020-02-29", Timestamp: "2001/01/01 00:47", TimestampTZ: "2020-02-29T10:11:12.345+05:30",
}

func TestTextIsReadAndWrittenAsInPostgres(t *testing.T) {
	paris, err := LoadZone("europe/paris")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		kind       Kind
		text, want string
	}{
		{Int2, " -32768 ", "-32768"},
		{Int2, "32768", "22003"},
		{Int4, "1.0", "22P02"},
		{Float8, "1e23", "9.999999999999999e+22"},
		{Float4, "1234567", "1.234567e+06"},
		{Float8, "1e-400", "22003"},
		{Numeric, "-1.50e-3", "-0.00150"},
		{Numeric, "1e131072", "22003"},
		{Text, "a\x00", "22021"},
		{Int4, "\xff", "22021"},
		{Bytea, `a\\\001`, `\x615c01`},
		{Date, "Jan 5 2020", "2020-01-05"},
		{Date, "2021-02-29", "22008"},
		{Date, "today", "0A000"},
		{Timestamp, "0044-03-15 BC", "0044-03-15 00:00:00 BC"},
		{TimestampTZ, "2021-03-28 02:30", "2021-03-28 03:30:00+02"},
		{TimestampTZ, "2021-10-31 02:30", "2021-10-31 02:30:00+01"},
		{Interval, "1.5 mons ago", "-1 mons -15 days"},
		{Interval, "P1Y-2DT3H", "1 year -2 days +03:00:00"},
	} {
		value, err := ParseValue(Of(test.kind), test.text, paris)
		var got string
		if err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = FormatValue(Of(test.kind), value, paris)
		}
		if got != test.want {
			t.Errorf("%s %q gives %s, want %s", test.kind, test.text, got, test.want)
		}
	}
}

func TestCommonInputAllocatesNothing(t *testing.T) {
	for kind, text := range commonInput {
		v, input, output := Vector{Type: Of(kind)}, []byte(text), make([]byte, 0, 64)
		allocations := testing.AllocsPerRun(10, func() {
			v.Reset()
			if err := v.AppendText(input, time.UTC); err != nil {
				t.Fatal(err)
			}
			FormatBinary(FormatText(output, &v, 0, time.UTC), &v, 0)
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", kind, allocations)
		}
	}
}

func TestZonesLoadAgainByTheirNames(t *testing.T) {
	for name, east := range map[string]int64{"utc": 0, "ASIA/KOLKATA": 19800, "-3.5": -12600, "utc+3": -10800, "etc/gmt-2": 7200} {
		zone, err := LoadZone(name)
		if err == nil {
			zone, err = LoadZone(zone.String())
		}
		if err != nil || ZoneOffset(0, zone) != east {
			t.Errorf("%s: %v, %v", name, zone, err)
		}
	}
	for _, name := range []string{"", "Local", "../zoneinfo/UTC", "NaN", "Europe"} {
		if zone, err := LoadZone(name); err == nil {
			t.Errorf("%q loads as %v", name, zone)
		}
	}
}

// FuzzInput checks that bad input adds nothing, and that good input survives
// being written and read again in both forms.
func FuzzInput(f *testing.F) {
	for _, values := range ascending {
		for text := range strings.SplitSeq(values, "|") {
			f.Add([]byte(text))
		}
	}
	f.Add([]byte("\x00\x01\x00\x00\x40\x00\x00\x02\x27\x0f"))
	f.Add([]byte("P1Y2M3DT4H5M6.5S"))
	f.Add([]byte("Sun, 05 Jan 2020 10:11:12 pm Europe/Paris"))
	f.Fuzz(func(t *testing.T, input []byte) {
		for kind := range kindCount {
			if kind.IsReference() {
				// It reads back only through a catalog.
				continue
			}
			v := &Vector{Type: Of(kind)}
			accepted := 0
			for _, err := range []error{v.AppendText(input, nil), v.AppendBinary(input)} {
				if err == nil {
					accepted++
				} else if sqlerr.From(err).Code == sqlerr.InternalError {
					t.Errorf("%s: %v", kind, err)
				}
			}
			if v.Len() != accepted {
				t.Fatalf("%s: %d rows from %d good inputs", kind, v.Len(), accepted)
			}
			for row := range accepted {
				checkRoundTrip(t, v, row)
			}
		}
	})
}

func checkRoundTrip(t *testing.T, v *Vector, row int) {
	again, text := &Vector{Type: v.Type}, FormatText(nil, v, row, nil)
	for i, err := range []error{again.AppendBinary(FormatBinary(nil, v, row)), again.AppendText(text, nil)} {
		if err != nil || string(FormatText(nil, again, i, nil)) != string(text) {
			t.Fatalf("%s %q does not read back: %v", v.Type, text, err)
		}
	}
}

func BenchmarkAppendText(b *testing.B) {
	for kind, text := range commonInput {
		b.Run(kind.ShortName(), func(b *testing.B) {
			v, input := Vector{Type: Of(kind)}, []byte(text)
			for b.Loop() {
				v.Reset()
				if err := v.AppendText(input, time.UTC); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
