package lakehouse

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestConformanceCSVSpectrum(t *testing.T) {
	c := openTextCorpus(t, "csv-spectrum", nil)
	c.each("csvs/*.csv", 11, func(c textCorpus) {
		var objects []map[string]string
		name := strings.TrimSuffix(filepath.Base(c.path), ".csv")
		Check(c.T, json.Unmarshal([]byte(Read(c.T, filepath.Join(c.dir, "json", name+".json"))), &objects))
		var names []string
		for name := range objects[0] {
			names = append(names, name)
		}
		want := make([][]string, len(objects))
		for i, object := range objects {
			for _, name := range names {
				want[i] = append(want[i], object[name])
			}
		}
		query := `SELECT "` + strings.Join(names, `", "`) + `" FROM file ORDER BY line`
		for _, columns := range []string{"", textColumns(names)} {
			c.read(columns, "CSV", func(whole bool) { c.compare(c.rows(query), want, whole) })
		}
	})
}

func textColumns(names []string) string { return `("` + strings.Join(names, `" text, "`) + `" text)` }

func TestConformanceCSVPollock(t *testing.T) {
	c := openTextCorpus(t, "csv-pollock/dialects", map[string]textRefusal{
		"file_escape_char_0x00.csv":     {"goes on after its closing quote", "escape = ''"},
		"file_escape_char_0x5C.csv":     {"goes on after its closing quote", `escape = '\'`},
		"file_field_delimiter_0x20.csv": {"delimiter", ""},
		"file_multitable_less.csv":      {"expected 9 fields, and found 8", ""},
		"file_multitable_more.csv":      {"expected 9 fields, and found 10", ""},
		"file_multitable_same.csv":      {"repeats the header", ""},
		"file_no_header.csv":            {"header = false", "header = false"},
		"file_quotation_char_0x27.csv":  {"single quotes", ""},
	})
	names := strings.Fields("date time qty productid price producttype productdescription url comments")
	c.each("csv/*.csv", 22, func(c textCorpus) {
		want, err := csv.NewReader(strings.NewReader(Read(c.T, filepath.Join(c.dir, "clean", filepath.Base(c.path))))).ReadAll()
		Check(c.T, err)
		if len(want) > 0 && strings.HasPrefix(want[0][0], "DATE") {
			want = want[1:]
		}
		check := func(whole bool) {
			got := c.fileRows()
			if strings.HasSuffix(c.path, "multitable_same.csv") {
				// Its second table is read as in files joined end to end, and has no expected contents.
				got, whole = got[:min(len(got), len(want))], true
			}
			c.compare(got, want, whole)
		}
		c.read(textColumns(names), "CSV", check)
		if len(want) == 0 {
			return
		}
		for _, row := range want {
			day := strings.Split(row[0], "/")
			row[0], row[4] = day[2]+"-"+day[1]+"-"+day[0], strings.TrimPrefix(row[4], "$")
		}
		c.read("", "CSV", check)
	})
}

// duckDBCase is an entry of expected.json.
type duckDBCase struct {
	File    string
	Options string `json:"duckdb_options"`
	Checks  []struct {
		Types, Query string
		Rows         [][]string
	}
}

func TestConformanceCSVDuckDB(t *testing.T) {
	refusals := map[string]textRefusal{
		"backslash_escape.csv":             {"header = false", `header = false, escape = '\'`},
		"missing_many_col.csv":             {"skip_rows", "skip_rows = 0"},
		"single_quote_backslash.csv":       {"single quotes", `header = false, quote = '''', escape = '\'`},
		"tab_single_quote.csv":             {"single quotes", "header = false, quote = ''''"},
		"tab_single_quote_varchar.csv":     {"header = false", "header = false, quote = ''''"},
		"time_date_timestamp_dd-mm-yy.csv": {"short year", "date_format = 'DD-MM-YY'"},
		"time_date_timestamp_yy.mm.dd.csv": {"short year", "date_format = 'YY.MM.DD'"},
	}
	for name := range strings.FieldsSeq(`empty_header leading_space_numerics mixed_single_line no_header pipe_delim pipe_delim_quote
		quote_escape rfc_conform rfc_conform_quote semicolon_delim semicolon_escape semicolon_quote single_numeric tab unnamed_columns`) {
		refusals[name+".csv"] = textRefusal{"header = false", "header = false"}
	}
	c := openTextCorpus(t, "csv-duckdb", refusals)
	var cases []duckDBCase
	Check(t, json.Unmarshal([]byte(Read(t, filepath.Join(c.dir, "expected.json"))), &cases))
	c.each("auto/*.csv", 43, func(c textCorpus) {
		expected := cases[slices.IndexFunc(cases, func(d duckDBCase) bool { return strings.HasSuffix(c.path, d.File) })]
		if expected.Options == "header = 0" {
			c.given = "header = false"
		}
		c.read("", "CSV", func(whole bool) {
			c.Query("CREATE VIEW test AS SELECT " + duckDBColumns(c) + " FROM file ORDER BY line")
			for _, check := range expected.Checks {
				if whole || !strings.Contains(check.Query, "typeof") {
					got := c.rows(strings.ReplaceAll(check.Query, "typeof", "pg_typeof"))
					c.compare(asDuckDBShows(got, check.Types), duckDBRows(check.Rows, len(check.Types)), whole)
				}
			}
		})
	})
}

// duckDBColumns returns a select list that names the file's columns as DuckDB
// does: it counts from 0, and numbers a name that is taken from 1.
func duckDBColumns(c textCorpus) string {
	own, taken := c.fileColumns(), map[string]bool{}
	numbered := regexp.MustCompile(`^(.*)_\d+$`)
	list := make([]string, len(own))
	for i, column := range own {
		base := column
		if column == fmt.Sprint("column_", i+1) {
			base = fmt.Sprintf("column%0*d", len(fmt.Sprint(len(own)-1)), i)
		} else if parts := numbered.FindStringSubmatch(column); parts != nil && !taken[column] {
			base = parts[1]
		}
		name := base
		for n := 1; taken[name]; n++ {
			name = fmt.Sprint(base, "_", n)
		}
		taken[name], list[i] = true, fmt.Sprintf("%q AS %q", column, name)
	}
	return strings.Join(list, ", ")
}

var duckDBTypes = map[string]string{
	"bigint": "BIGINT", "text": "VARCHAR", "numeric": "DOUBLE", "boolean": "BOOLEAN", "date": "DATE",
	"time without time zone": "TIME", "timestamp without time zone": "TIMESTAMP",
}

func asDuckDBShows(rows [][]string, types string) [][]string {
	for _, row := range rows {
		for i, value := range row {
			var number float64
			if _, err := fmt.Sscan(value, &number); err == nil && types[i] == 'R' {
				row[i] = fmt.Sprintf("%f", number)
			} else if name, isType := duckDBTypes[value]; isType {
				row[i] = name
			}
		}
	}
	return rows
}

// duckDBRows mends the results that are written one value a line, and were split at tabs.
func duckDBRows(written [][]string, width int) [][]string {
	var values []string
	for _, row := range written {
		if len(row) != width {
			row = []string{strings.Join(row, "\t")}
		}
		for _, value := range row {
			if value == "NULL" {
				value = ""
			}
			values = append(values, value)
		}
	}
	return slices.Collect(slices.Chunk(values, width))
}
