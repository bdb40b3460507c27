package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/types"
)

func newSpec(t testing.TB, format, columns, with string) *Spec {
	t.Helper()
	r := options.Reader{Values: sourcetest.Options(with)}
	spec := &Spec{Format: format, Options: ReadOptions(&r), Columns: sourcetest.Columns(columns), RefuseChangeLog: true}
	if r.Err != nil {
		t.Fatal(r.Err)
	}
	return spec
}

type decoded struct {
	// rows and rejects begin with their line and a colon.
	rows, rejects []string
}

func (out *decoded) drain(t testing.TB, d *Decoder) {
	t.Helper()
	for p := NewPiece(d.spec); ; {
		more, err := d.Next(p)
		if err != nil {
			t.Fatal(err)
		}
		if !more {
			return
		}
		out.add(p)
	}
}

// add shows a row's diff unless it is 1.
func (out *decoded) add(p *Piece) {
	for row, line := range p.Lines {
		shown := fmt.Sprintf("%d:%s", line, sourcetest.ShowRow(p.Rows, row))
		if p.Rows.Diffs[row] != 1 {
			shown += fmt.Sprintf(" *%d", p.Rows.Diffs[row])
		}
		out.rows = append(out.rows, shown)
	}
	for _, reject := range p.Rejects {
		out.rejects = append(out.rejects, fmt.Sprintf("%d:%s", reject.Line, reject.Reason))
	}
}

func decode(t testing.TB, spec *Spec, input string) (out decoded) {
	t.Helper()
	out.drain(t, NewDecoder(spec, strings.NewReader(input), int64(len(input)), Position{}, true))
	return out
}

// decodeResumed reads a prefix, stores the position, and goes on in the whole input.
func decodeResumed(t testing.TB, spec *Spec, input string, cut int) (out decoded) {
	t.Helper()
	first := NewDecoder(spec, strings.NewReader(input), int64(cut), Position{}, false)
	out.drain(t, first)
	stored, err := json.Marshal(first.Position())
	var at Position
	if err != nil || json.Unmarshal(stored, &at) != nil {
		t.Fatal("the position cannot be stored")
	}
	if at.Provisional {
		return decode(t, spec, input)
	}
	out.drain(t, NewDecoder(spec, strings.NewReader(input), int64(len(input)), at, true))
	return out
}

func values(rows []string) string {
	var shown []string
	for _, row := range rows {
		_, value, _ := strings.Cut(row, ":")
		shown = append(shown, value)
	}
	return strings.Join(shown, " / ")
}

var recordCases = []struct{ name, format, columns, with, input, rows, reject string }{
	{"NA is text in text, and NULL in numbers", CSV, "a text, b int4", "", "a,b\nNA,NA\n,\n\"\",1\n,2\n", "NA|NULL / |1 / NULL|2", ""},
	{"null option", CSV, "a text, b int4", "null=-", "a,b\n-,-\n\"-\",\n", "NULL|NULL / -|NULL", ""},
	{"quotes", CSV, "a text, b text", "", "b,a\n\"x\n\"\"y\"\"\",5\" disk\n1\n", "5\" disk|x\n\"y\"", "4:expected 2 fields"},
	{"a stray quote costs one line", CSV, "a text, b text", "", "a,b\n1,\"x\n2,\"y\"\n", "2|y", "2:field 2 goes on"},
	{"open quote", CSV, "a text, b text", "", "a,b\n1,x\n2,\"y\n3,z\n", "1|x", "3:a quote is never closed"},
	{"extra field", CSV, "a text, b text", "", "a,b\nx,y,\n", "", "2:expected 2 fields"},
	{"records that end in a delimiter", CSV, "a text, b text", "", "a,b\nx,y,\nz,,\n", "x|y / z|NULL", ""},
	{"a value in the spare field", CSV, "a text, b text", "", "a,b\n" + strings.Repeat("x,y,\n", 16) + "z,z,w\n",
		strings.Repeat("x|y / ", 15) + "x|y", "18:expected 2 fields"},
	{"a stray delimiter in the first record", CSV, "a text, b text", "", "a,b\nx,y,\nz,w\n", "z|w", "2:expected 2 fields"},
	{"offsets from GMT", CSV, "d timestamptz", "",
		"d\n2024/01/02 3:04:05 PM GMT-5\nTue Jan 02 2024 03:04:05 GMT+0100 (Central European Time)\n25.01.2024 6:00\u202fAM UTC+5:30\n",
		"2024-01-02 20:04:05+00 / 2024-01-02 02:04:05+00 / 2024-01-25 00:30:00+00", ""},
	{"a rounded barcode", CSV, "n int8", "", "n\n1e+15\n1.5E+06\n4.00638E+12\n", "1000000000000000 / 1500000", "a spreadsheet has rounded"},
	{"blank lines of one column", CSV, "n int8", "", "n\n1\n\n2\n", "1 / 2", ""},
	{"blank lines as NULL", CSV, "n int8", "null=", "n\n\n1\n\n2\n", "NULL / 1 / NULL / 2", ""},
	{"leading zeros dropped", CSV, "n int8", "", "n\n007\n", "7", ""},
	{"leading zeros rejected", CSV, "n int8, m numeric", "leading_zeros=reject", "n,m\n" + strings.Repeat("0,0.5\n", 20) + "01234,1\n",
		strings.Repeat("0|0.5 / ", 19) + "0|0.5", `22:column "n": "01234" would lose its leading zero`},
	{"missing column", CSV, "a text, b text", "", "a,c\nx,y\n", "", `1:the header lacks the column "b"`},
	{"repeated column", CSV, "a text", "", "a,a\nx,y\n", "", "1:the header has two fields"},
	{"repeated header", CSV, "a text, b text", "", "a,b\nx,y\na,\"b\"\n", "x|y", "3:the record repeats the header"},
	{"a header twice", CSV, "a text, b text", "", "a,b\na,b\na,b\nx,y\n", "x|y", ""},
	{"joined files with marks", CSV, "a text, b text", "", "\ufeffa,b\né,y\n\ufeff\"a\",b\nz,w\n", "é|y / z|w", "3:the record repeats the header"},
	{"a rare delimiter", CSV, "a int4, b int4", "", "a^b\n1^2\n3^4\n", "", "delimiter"},
	{"dollars have thousands", CSV, "n numeric", "", "n\n\"$1,200\"\n $ -  \n", "1200 / 0", ""},
	{"euros among semicolons", CSV, "a text, n numeric", "", "a;n\nx;1.200 €\n", "x|1200", ""},
	{"reais", CSV, "n numeric", "", "n\n\"R$1,200\"\n", "", "set the option decimal"},
	{"a short year with the month first", CSV, "d date", "", "d\n3/4/24\n3/25/24\n", "2024-03-04 / 2024-03-25", ""},
	{"a short year, first or last", CSV, "d date", "", "d\n25/3/24\n25/3/2024\n", "2024-03-25", "short year"},
	{"a comma in seconds", JSON, "d timestamp", "", `{"d":"2024-03-04 10:11:12,5"}{"d":"04.03.2024 10:11:12,25"}`,
		"2024-03-04 10:11:12.5 / 2024-03-04 10:11:12.25", ""},
	{"no header", CSV, "a int4, b int4", "", "1,2\n", "", "1:no row names"},
	{"header option", CSV, "a int4, b int4", "header=false skip_rows=1", "junk\n1;2\n", "1|2", ""},
	{"quote option", CSV, "a text, b text", "quote=' delimiter=:", "a:b\n'x:y':\"z\n", "x:y|\"z", ""},
	{"NOT NULL", CSV, "a int4, b int4 not-null", "", "a,b\n1,\n2,3\n", "2|3", `2:column "b" has no value`},
	{"change log", CSV, "a int4", "", "_time,_diff,a\n1,1,1\n", "", "1:the data has _time and _diff"},
	{"ambiguous date", CSV, "d date", "", "d\n03/04/2025\n05/05/2025\n", "2025-05-05", "date_format"},
	{"date_format", CSV, "d timestamp", "date_format=DD/MM/YY", "d\n03/04/25 10:30\n", "2025-04-03 10:30:00", ""},
	{"mixed date orders", CSV, "d date", "", "d\n13/04/2025\n04/13/2025\n", "2025-04-13", "3:column \"d\": \"04/13/2025\" is not a valid"},
	{"a date that moves", CSV, "d date", "", "d\ntoday\n", "", "is not a date"},
	{"ambiguous number", CSV, "n numeric, m int4", "", "n;m\n1.234;1\n", "", "set the option decimal"},
	{"a later number decides", CSV, "n numeric, m int4", "", "n;m\n1.234;1\n0,5;2.000\n", "1234|1 / 0.5|2000", ""},
	{"a point is SQL's", CSV, "n numeric, m int4", "", "n,m\n1.234,\"1,500\"\n", "1.234|1500", ""},
	{"one or a thousand", CSV, "n int4", "", "n\n1.000\n", "", "set the option decimal"},
	{"decimal option", CSV, "n numeric", "decimal=, delimiter=;", "n\n1,234\n1.5\n", "1.234", "does not fit"},
	{"whole numbers", CSV, "n int4", "", "n\n12.0\n1e3\n1.5\n", "12 / 1000", "4:column \"n\": invalid input"},
	{"another script", CSV, "a text", "", "a\n\xcf\xf0\xe8\xe2\n", "", "set the option encoding"},
	{"encoding option", CSV, "a text", "encoding=windows-1251", "a\n\xcf\xf0\xe8\xe2\n", "Прив", ""},
	{"damaged UTF-8", CSV, "a text", "", "a\né\nx\xe9\n", "é", "3:the record is not valid UTF-8"},
	{"NUL", Text, "data text", "", "first\nx\x00\n", "first", "2:the record holds a NUL"},
	{"gzip", CSV, "a text", "", "\x1f\x8b\x08\x00\x00\x00", "", "gzip"},
	{"lines", Text, "data text", "", "a\r\n\n b", "a /  /  b", ""},
	{"whole text", Text, "data text", "split=file", "\ufeffa\nb\n", "a\nb\n", ""},
	{"bytes", Bytes, "data bytea", "", "\xff\xfe\x00", `\xfffe00`, ""},
	{"no bytes", Bytes, "data bytea", "", "", `\x`, ""},
	{"members", JSON, "a int4, b text", "", `{"b":{"c":[1, 2]},"A":9,"a":1.0}{"a":"2","b":"\ud83d\ude00\n"}{"a":null}`, `1|{"c":[1, 2]} / 2|😀` + "\n / NULL|NULL", ""},
	{"a cut line costs one line", JSON, "a int4", "", "{\"a\":\n{\"a\":2}\n{\"a\":3}\n", "2 / 3", "1:invalid JSON"},
	{"a broken indented object", JSON, "a int4", "", "{\n  \"a\": x,\n  \"b\":\n  {\"a\":2}\n}\n{\"a\":3}\n", "3", "1:invalid JSON"},
	{"objects within an object", JSON, "a int4", "", "{\"a\":1,\"b\":[\n{\"a\":2},\n{\"a\":3}]}\n", "1", ""},
	{"unknown keys only", JSON, "a int4", "", `{"b":1}`, "", "none of the source's columns"},
	{"keys alike", JSON, "ab int4", "", `{"AB":1,"a b":2}`, "", "both fit one column"},
	{"half a pair", JSON, "a text", "", `{"a":"\ud83d"}`, "", "half a surrogate"},
	{"element", JSON, "a int4", "", "[{\"a\":1},\n7,{\"a\":2}]", "1 / 2", "2:the record is not a JSON object"},
	{"Python's numbers", JSON, "a float8, b numeric", "", `[{"a":NaN,"b":-Infinity},{"a":Infinity,"b":NaN,"c":[NaN]}]`, "NaN|-Infinity / Infinity|NaN", ""},
	{"NaN is no integer", JSON, "a int4", "", `[{"a":NaN},{"a":2}]`, "2", `1:column "a": invalid input`},
	{"documents", JSON, "a jsonb, b json", "", `[{"a":{"z":1,"a":[1e1]},"b":[1,  2]},{"a":"[é]","b":NaN},{"a":true,"b":null}]`,
		`{"a": [10], "z": 1}|[1,  2] / "[é]"|"NaN" / true|NULL`, ""},
	{"documents in CSV", CSV, "a jsonb, b int4", "", "a,b\n\"{\"\"k\"\":1}\",1\nnull,2\n,3\nx,4\n", `{"k": 1}|1 / null|2 / NULL|3`, "type json"},
	{"arrays", JSON, "a int4[], b text[]", "", `[{"a":[[1],[null]],"b":["a b",1]},{"a":"{2}","b":[]},{"a":[NaN]}]`,
		`{{1},{NULL}}|{"a b",1} / {2}|{}`, `column "a": invalid input`},
	{"time, uuid and char", CSV, "a time, b uuid, c bpchar", "", "a,b,c\n1:02 PM,A0EEBC999C0B4EF8BB6D6BB9BD380A11,NA\n",
		"13:02:00|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|NA", ""},
	{"open array", JSON, "a int4", "", `[{"a":1},`, "1", "never closed"},
	{"broken array", JSON, "a int4", "", `[{"a":1} {"a":2}]`, "1", "the rest of the array"},
	{"nesting", JSON, "a int4", "", `{"b":` + strings.Repeat("[", MaxNesting) + "\n{\"a\":1}", "1", "nested deeper"},
	{"escape option", CSV, "a text, b text", `escape=\`, "a,b\n" + `"x\"y\\","C:\d""e"`, `x"y\|C:\d"e`, ""},
	{"an escape that was not named", CSV, "a text, b text", "", "a,b\n" + `"x\"y",z`, "", "set the option escape"},
	{"no escape", CSV, "a text, b text", "escape=", "a,b\n" + `"8" x 10"","say "hi" now"`, `8" x 10"|say "hi" now`, ""},
	{"a long delimiter", CSV, "a text, b text", "delimiter=||", "a||b\nx|y||\"z||\"\n\"q\"|||\n", "x|y|z|| / q||", ""},
	{"a delimiter beyond ASCII", CSV, "a text, b text", "delimiter=§", "a§b\n©§x\n", "©|x", ""},
	{"comments", CSV, "a text, b text", "comment=#", "# a,b \"\na,b\n#x,y\n\"#x\",#y\n", "#x|#y", ""},
	{"single quotes", CSV, "a text, b text", "", "'a','b'\n'x','y'\n", "", "1:fields are in single quotes"},
	{"single quotes kept", CSV, "a text", `quote="`, "'a'\n'x'\n", "'x'", ""},
	{"empty text where all is quoted", CSV, "a text, b text", `null=\N`, `"a","b"` + "\n" + `"","\N"`, "|NULL", ""},
	{"a failed formula", CSV, "a int4, b int4", "", "a,b\n1,#N/A\n2,#DIV/0!\n", "1|NULL", `3:column "b"`},
	{"time_unit", JSON, "a timestamptz, b date", "time_unit=ms", `{"a":1735732800123,"b":"-1"}{"a":"2025-01-02"}{"a":99999999999999999}`,
		"2025-01-01 12:00:00.123+00|1969-12-31 / 2025-01-02 00:00:00+00|NULL", "out of range"},
	{"seconds with decimals", CSV, "a timestamp", "time_unit=s", "a\n1735732800.5\n", "2025-01-01 12:00:00.5", ""},
	{"a count without its unit", JSON, "a timestamp", "", `{"a":1735732800}`, "", "set the option time_unit"},
	{"a value on each line", JSON, "data jsonb", "split=line", "[1]\n\nnull\n \"NA\" \n1 2\n{\"b\":1,\"a\":2}", `[1] / null / "NA" / {"a": 2, "b": 1}`,
		"5:invalid JSON: text follows"},
	{"elements", JSON, "data jsonb", "split=element", "[1,[2],\nNaN,{},null]", "1 / [2] / {} / null", "2:column"},
	{"no elements", JSON, "data jsonb", "split=element", `{"a":1}`, "", "not one JSON array"},
	{"one value", JSON, "data text", "split=file", " [1,\n2]\n", "[1,\n2]", ""},
	{"no value", JSON, "data jsonb", "split=file", "", "", ""},
	{"elements of text", Text, "data text", "split=element", "a\n", "", "text has no elements"},
	{"JSON change log", JSON, "a int4", "", `{"_time":1,"_diff":1,"a":1}`, "", "change log"},
}

func TestRecords(t *testing.T) {
	for _, c := range recordCases {
		t.Run(c.name, func(t *testing.T) {
			checkRecords(t, newSpec(t, c.format, c.columns, c.with), c.input, c.rows, c.reject)
		})
	}
}

// checkRecords expects rows, and one reject or none, wherever the input stood when it was first read.
func checkRecords(t *testing.T, spec *Spec, input, rows, reject string) {
	t.Helper()
	got := decode(t, spec, input)
	if values(got.rows) != rows || len(got.rejects) != min(len(reject), 1) || !strings.Contains(strings.Join(got.rejects, ""), reject) {
		t.Fatalf("got %q\nwant %q and %q", got, rows, reject)
	}
	for cut := range len(input) {
		if resumed := decodeResumed(t, spec, input, cut); fmt.Sprint(resumed) != fmt.Sprint(got) {
			t.Fatalf("resumed after %d bytes: %q", cut, resumed)
		}
	}
}

func TestAbsentFieldsTakeTheirDefault(t *testing.T) {
	for format, input := range map[string]string{CSV: "a\n1\n", JSON: `{"a":1}`} {
		spec := newSpec(t, format, "a int4, b int4", "")
		spec.Defaults = []*types.Value{nil, {Word: 7}}
		if got := decode(t, spec, input); values(got.rows) != "1|7" {
			t.Errorf("%s: got %q", format, got)
		}
	}
}

func TestOversizeRecordCostsOnlyItself(t *testing.T) {
	long := strings.Repeat("x", MaxRecordBytes+9)
	for format, input := range map[string]string{CSV: "a\n" + long + "\ny\n", JSON: "\n{\"a\":\"" + long + "\"}\n{\"a\":\"y\"}"} {
		if got := decode(t, newSpec(t, format, "a text", ""), input); fmt.Sprint(got) != "{[3:y] [2:the record is longer than the limit of 16 MiB]}" {
			t.Errorf("%s: got %.200q", format, got)
		}
	}
}

func TestAPositionStaysSmall(t *testing.T) {
	const fields = 4 * MaxColumns
	numbers := strings.Repeat(",1", fields) + "\n"
	input := strings.Repeat("n", 1<<20) + ",a" + strings.Repeat(",x", fields-1) + "\nx" + numbers + "Total" + numbers
	d := NewDecoder(newSpec(t, CSV, "a int4", ""), strings.NewReader(input), int64(len(input)), Position{}, true)
	new(decoded).drain(t, d)
	if stored, err := json.Marshal(d.Position()); err != nil || d.Position().Sums == nil || len(stored) > 64*MaxColumns {
		t.Errorf("the position takes %d bytes: %v", len(stored), err)
	}
}

func TestAPresumedMarkLeavesALargeFileSettled(t *testing.T) {
	input := "a,n\n" + strings.Repeat("x,\"1,500\"\n", 10_000)
	d := NewDecoder(newSpec(t, CSV, "a text, n int4", ""), strings.NewReader(input), int64(len(input)), Position{}, true)
	var got decoded
	if got.drain(t, d); len(got.rows) != 10_000 || got.rows[0] != "2:x|1500" || d.Position().Provisional {
		t.Errorf("got %d rows, and ended at %+v", len(got.rows), d.Position())
	}
}
