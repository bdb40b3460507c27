package format

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/types"
)

// envelopeCase is JSON unless it has a format, and has its first column as a key if keyed.
type envelopeCase struct {
	name, format, columns, with string
	keyed                       bool
	input, rows, reject         string
}

func (c envelopeCase) spec(t testing.TB, envelope string) *Spec {
	spec := newSpec(t, cmp.Or(c.format, JSON), c.columns, c.with)
	if spec.Envelope = envelope; c.keyed {
		spec.Key = []int{0}
	}
	return spec
}

var diffCases = []envelopeCase{
	{name: "CSV", format: CSV, columns: "a text, n int4", input: "_time,_diff,a,n\n5,1,x,1\n6,-1,x,1\n6,0,y,2\n6,3,,\n7,1,z,3\n",
		rows: "x|1 / x|1 *-1 / NULL|NULL *3 / z|3", reject: "4:_diff must be"},
	{name: "JSON", columns: "a text", input: strings.Repeat(`{"_time":5,"_diff":-2,"a":"x"}`+"\n", 3) + `{"_time":6,"a":"y"}`,
		rows: "x *-2 / x *-2 / x *-2", reject: "4:_diff must be"},
	{name: "no _time", format: CSV, columns: "a text", input: "a,_diff\nx,-1\ny,0.5\n", rows: "x *-1", reject: `3:column "_diff"`},
	{name: "no _diff", format: CSV, columns: "a text", input: "a,diff\nx,1\n", reject: "1:the header has no field _diff"},
	{name: "no header", format: CSV, columns: "a text", with: "header=false", input: "5,-1,x\n", rows: "x *-1"},
	{name: "columns like the fields", format: CSV, columns: "time int4, diff int4", input: "_diff,Time,Diff\n-1,2,3\n", rows: "2|3 *-1"},
	{name: "keys like the fields", columns: "time int4, diff int4", input: `{"_time":1,"_diff":2,"Time":3}`, rows: "3|NULL *2"},
	{name: "no totals", format: CSV, columns: "a text, n int4", input: "a,n,_diff\nx,1,1\ny,2,1\nTotal,3,2\n", rows: "x|1 / y|2 / Total|3 *2"},
	{name: "no columns", columns: "a text", input: `{"_time":1,"_diff":1,"b":"x"}`, reject: "none of the source's columns"},
}

func TestDiffs(t *testing.T) {
	for _, c := range diffCases {
		t.Run(c.name, func(t *testing.T) { checkRecords(t, c.spec(t, Diff), c.input, c.rows, c.reject) })
	}
}

func TestTheFieldsOfADiffAreNotColumns(t *testing.T) {
	for _, c := range []struct{ format, columns, input, want string }{
		{CSV, "", "_time,_diff,a\n1,1,2\n", "a int8"},
		{JSON, "", `{"_time":1,"_diff":1,"a":2}`, "a int8"},
		{JSON, "a int4", `{"_time":1,"_diff":1,"a":2}`, "a int4"},
		{JSON, "", `{"a":2}`, "the data has no field _diff"},
		{JSON, "_time int8, a int4", `{"_time":1,"_diff":1,"a":2}`, "_time is not a column"},
	} {
		columns, err := resolve(envelopeCase{format: c.format, columns: c.columns}.spec(t, Diff), c.input)
		if got := sourcetest.ShowColumns(columns); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v", c.input, got, err)
		}
	}
}

// The FILE sink writes CSV as COPY does, and JSON as to_json does.
func TestEveryValueOfASinkReadsBackExactly(t *testing.T) {
	texts := []string{"", " ", " a ", "NA", "null", `\N`, `\.`, "a,b;c", `"`, "'a'", "x\r\ny\r", "\ufeff\ufffdé", "Total", "=1", "#5"}
	zone := time.FixedZone("-03:30", -12600)
	for kind, samples := range map[string][]string{
		"text": texts, "varchar": texts, "name": texts, "char": {"a", " ", "N"}, "bytea": {"", `\x00ff`}, "bool": {"t", "f"},
		"varbit": {"", "0010"}, "int8": {"0", "-9223372036854775808", "9223372036854775807"}, "oid": {"4294967295"},
		"numeric":     {"1.234", "1.000", "-0.10", "NaN", "-Infinity", "123456789012345678901234567890.000"},
		"float8":      {"1.234", "-0", "1e+300", "5e-324", "0.30000000000000004", "NaN", "Infinity", "-Infinity"},
		"float4":      {"1.234", "3.4028235e+38", "-0"},
		"date":        {"2025-03-04", "0001-02-03 BC", "0012-11-10", "12345-01-02", "infinity", "-infinity"},
		"timestamp":   {"2025-03-04 05:06:07.000008", "0044-03-15 12:00:00 BC", "infinity"},
		"timestamptz": {"2025-03-04 05:06:07+00", "0044-03-15 12:00:00+00 BC", "-infinity"},
		"time":        {"24:00:00", "01:02:03.5"}, "interval": {"0", "-1 year 2 days -03:00:00.5"}, "uuid": {"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		"jsonb":  {`"NA"`, `""`, "1.50", "true", `{"a": [null]}`, `"[1]"`},
		"json":   {`{"b":1,  "a":2,"a":3}`, `"\u00e9\/"`, "1e2"},
		"text[]": {"{}", `{"",NULL,"NULL"," a","\""}`}, "numeric[]": {"{{1.0,NaN},{NULL,2}}"}, "timestamptz[]": {`{"2025-03-04 05:06:07+00"}`},
	} {
		columns := sourcetest.Columns("v " + kind)
		v := types.Vector{Type: columns[0].Type}
		for _, sample := range samples {
			if err := v.AppendText([]byte(sample), zone); err != nil {
				t.Fatal(err)
			}
		}
		v.AppendNull()
		inputs := map[string][]byte{CSV: []byte("_time,_diff,v\n")}
		for i := range 40 * v.Len() {
			row, csv := i%v.Len(), append(inputs[CSV], "1,1,"...)
			if !v.IsNull(row) {
				csv = types.CSVWithHeader.AppendField(csv, types.FormatText(nil, &v, row, zone), 3)
			}
			inputs[CSV] = append(csv, '\n')
			inputs[JSON] = fmt.Appendf(inputs[JSON], `{"_time":1,"_diff":1,"v":%s}`+"\n", types.FormatJSONLine(nil, &v, row, zone))
		}
		for format, input := range inputs {
			spec := &Spec{Format: format, Columns: columns, Envelope: Diff}
			d, p := NewDecoder(spec, strings.NewReader(string(input)), int64(len(input)), Position{}, true), NewPiece(spec)
			if _, err := d.Next(p); err != nil || p.Rows.Len() != 40*v.Len() {
				t.Errorf("%s in %s: %v, %.300v", kind, format, err, fmt.Sprint(p.Rejects))
				continue
			}
			for row := range p.Rows.Len() {
				if got, want := p.Rows.Columns[0].Value(row), v.Value(row%v.Len()); got != want {
					t.Errorf("%s in %s: got %+v, want %+v", kind, format, got, want)
					break
				}
			}
		}
	}
}
