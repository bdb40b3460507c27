package format

import (
	"cmp"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func infer(t testing.TB, format, with, input string) (string, error) {
	columns, err := resolve(newSpec(t, format, "", with), input)
	return sourcetest.ShowColumns(columns), err
}

// resolve checks declared columns, or infers some, as CREATE SOURCE does.
func resolve(spec *Spec, input string) ([]types.Column, error) {
	survey := NewSurvey(*spec)
	if err := cmp.Or(survey.Add(strings.NewReader(input), int64(len(input)), 1<<20, true), survey.CheckEnvelope()); err != nil {
		return nil, err
	}
	if len(spec.Columns) > 0 {
		return spec.Columns, survey.CheckKeys(spec)
	}
	return survey.Columns()
}

func TestInferredKinds(t *testing.T) {
	for cells, want := range map[string]string{
		"1 -2 NA": "int8", "1 2.5": "numeric", "$1 $2": "numeric", "1e3 2": "float8", "NaN 2.5": "float8",
		"12345678901234567890": "numeric", "007 8": "text", "+4912345678": "text", "10.200.100.101": "text",
		"TRUE false": "bool", "1 true": "text", "NA": "text", "1.2.3": "text", "2025-02-30": "text",
		"10-11-12": "text", "10-11-12 12-31-12": "date", "10-11-12T10:00": "timestamp", "$- $1": "numeric",
		"$1 €2": "text", "1 $2 £3": "text", "$1 2": "numeric", "12E3 45": "text", "1.2E3": "float8", "+1200000.00 -5": "numeric",
		"1 #DIV/0!": "int8", "10:11:12 23:59:59.5": "time", "10:11": "text", "25:00:00": "text",
		"2025-01-31": "date", "2025-01-31 2025-01-31T10:00": "timestamp", "2025-01-31T10:00Z": "timestamptz",
	} {
		input := "v,w\n" + strings.ReplaceAll(cells, " ", ",x\n") + ",x\n"
		if got, err := infer(t, CSV, "", input); got != "v "+want+", w text" {
			t.Errorf("%s: got %q, %v; want %s", cells, got, err, want)
		}
	}
}

func TestJSONStringsAreNumbersOnlyIfSomeCouldBeNothingElse(t *testing.T) {
	for cells, want := range map[string]string{
		`"1" "2"`: "text", `"1.10" "1.2"`: "text", `"1e5"`: "text", `"007" 8`: "text", `"1" 2`: "int8", `"1.5" 2`: "numeric",
		`"$1" "2"`: "numeric", `"1,234.50" "7"`: "numeric", `"(5)" "x"`: "text",
	} {
		if got, err := infer(t, JSON, "", `{"v":`+strings.ReplaceAll(cells, " ", `}{"v":`)+"}"); got != "v "+want {
			t.Errorf("%s: got %q, %v; want %s", cells, got, err, want)
		}
	}
}

func TestPythonsNumbersAreInferredAsFloats(t *testing.T) {
	if got, err := infer(t, JSON, "", `[{"a":1,"b":-Infinity},{"a":NaN,"b":2.5}]`); got != "a float8, b float8" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNestedValuesAreInferredAsJSONB(t *testing.T) {
	if got, err := infer(t, JSON, "", `[{"a":"x","b":[],"c":"[]"},{"a":{"k":1},"b":null}]`); got != "a jsonb, b jsonb, c text" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestKeysThatDifferOnlyInSpellingKeepTheirValues(t *testing.T) {
	for input, want := range map[string]string{
		`{"e":"x","E":1}`: "e text, E int8: x|1", `{"E":1,"e":"x"}`: "e text, E int8: x|1",
		`{"A b":1,"a-b":2}`: "a_b int8, a-b int8: 1|2", `{"E":1}{"e":2}`: "e int8: 1 / 2",
	} {
		spec := newSpec(t, JSON, "", "")
		columns, err := resolve(spec, input)
		spec.Columns = columns
		if got := sourcetest.ShowColumns(columns) + ": " + values(decode(t, spec, input).rows); got != want {
			t.Errorf("%s: got %q, %v", input, got, err)
		}
	}
}

func TestInferredHeaders(t *testing.T) {
	for _, c := range []struct{ with, input, want string }{
		{"", ",A b,a-b\n1,x,y\n", "column_1 int8, a_b text, a_b_2 text"},
		{"header=false", "1,x\n", "column_1 int8, column_2 text"},
		{"header=true", "land,2024\nx,1\n", "land text, 2024 int8"},
		{"", "1,x\n2,y\n", "Set header = true or header = false"},
		{"", "name\nAl,Jr\nBo,Sr\n", "Set skip_rows"},
		{"", "Sales, March\nname,n\nx,1\n", "name text, n int8"},
		{"", "Sales, March\n\nname,city\nx,a\n", "name text, city text"},
		{"", "Sales for March\nname,city\nx,a\n", "name text, city text"},
		{"", "Monthly sales\n\nn\n1\n2\n", "n int8"},
		{"", "# by,hand\n# more\na,b\n1,2\n3,4\n", "a int8, b int8"},
		{"", "a,b\n\nx,y\nz,w\n", "a text, b text"},
		{"", "full name\nAl B\nCy D\n", "full_name text"},
		{"", "a,b,c\n,kg,$\n1,2,3\n4,5,6\n", "a int8, b int8, c int8"},
		{"", "a,b\nx,unknown\ny,1\nz,2\n", "a text, b text"},
		{"", "a,b\n1,2\n3,4\nTotal,7\n", "a int8, b int8"},
		{"", "a,b\n1,2\n3,4\n,\nPrinted on Monday,\n", "a int8, b int8"},
		{"", "a,b\n1,2\n2025-01-31 10:00,\n", "a text, b int8"},
		{"", "amount\n1,50\n2,75\n", "set delimiter = ';'"},
		{"", "a,b,c,\n1,2,3,4\n5,6,7,8\n", "a int8, b int8, c int8, column_4 int8"},
		{"", "Monthly sales\n\nname\nx\ny\n", "Set skip_rows"},
		{"", "Sales,March\n\nname,n\nx,1\n", "Set skip_rows"},
		{"", "id,size,,price\nid,w,h,net\n1,2,3,4\n5,6,7,8\n", "Set skip_rows"},
		{"skip_rows=0", "a,,,\n1,,x,\n", "a int8, column_2 text, column_3 text"},
		{"", "a b c\n1 2 3\n4 5 6\n", "set the option delimiter"},
		{"delimiter=,", "a b c\n1 2 3\n4 5 6\n", "a_b_c text"},
		{"", "\n", "Declare the columns"},
	} {
		got, err := infer(t, CSV, c.with, c.input)
		if err != nil && !strings.Contains(err.Error()+sqlerr.From(err).Hint, c.want) || err == nil && got != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.input, got, err, c.want)
		}
	}
}
