package format

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	ordinaryColumns = "name text, zip text, amount numeric, due_day date, qty int8, note text"
	ordinaryRows    = "Zoë|01234|1234.50|2024-03-04|NULL|two\nlines / Al|00501|-7.25|2024-03-25|12|NULL"
	cleanCSV        = "name,zip,amount,due_day,qty,note\nZoë,01234,1234.50,2024-03-04,,\"two\nlines\"\nAl,00501,-7.25,2024-03-25,12,\n"
	cleanJSON       = `{"name":"Zoë","zip":"01234","amount":1234.50,"due_day":"2024-03-04","qty":null,"note":"two\nlines"}` + "\n" +
		`{"name":"Al","zip":"00501","amount":-7.25,"due_day":"2024-03-25","qty":12,"note":null}` + "\n"
)

func inUTF16(text string, bigEndian bool) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		pair := []byte{byte(unit), byte(unit >> 8)}
		if bigEndian {
			slices.Reverse(pair)
		}
		encoded = append(encoded, pair...)
	}
	return string(encoded)
}

type form struct{ name, input string }

// ordinaryForms returns the clean file of a format as people save it.
func ordinaryForms(format string) []form {
	clean, noQuantity, between := cleanCSV, "04,", "04,"
	if format == JSON {
		clean, noQuantity, between = cleanJSON, `"qty":null`, `"qty":`
	} else if format != CSV {
		return nil
	}
	change := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	lineEnds := func(end string) string { return change("two\n", "two\n", "\n", end) }
	amounts := func(first, second string) string { return change("1234.50", `"`+first+`"`, "-7.25", `"`+second+`"`) }
	days := func(first, second string) string {
		return change(`"2024-03-04"`, `"`+first+`"`, "2024-03-04", `"`+first+`"`, `"2024-03-25"`, `"`+second+`"`, "2024-03-25", `"`+second+`"`)
	}
	absent := func(word string) string { return change(noQuantity, between+`"`+word+`"`) }
	forms := []form{
		{"clean", clean}, {"byte-order mark", "\ufeff" + clean}, {"no final newline", strings.TrimSpace(clean)},
		{"UTF-16", inUTF16("\ufeff"+clean, false)}, {"UTF-16 BE", inUTF16("\ufeff"+clean, true)}, {"bare UTF-16", inUTF16(clean, false)},
		{"Windows-1252", change("ë", "\xeb")}, {"Windows-1252 euros", strings.ReplaceAll(amounts("\x801234.50", "-\x807.25"), "ë", "\xeb")},
		{"CRLF", lineEnds("\r\n")}, {"CR", lineEnds("\r")}, {"empty rows", "\n" + lineEnds("\n\n  \n")},
		{"names in capitals", change("name", "NAME", "due_day", "DUE_DAY")}, {"names with spaces", change("zip", " zip ", "due_day", "Due Day")},
		{"decimal commas", amounts("1234,50", "-7,25")}, {"thousands commas", amounts("1,234.50", "-7.25")},
		{"thousands points", amounts("1.234,50", "-7,25")}, {"thousands spaces", amounts("1\u00a0234,50", "\u22127,25")},
		{"thousands apostrophes", amounts("1'234.50", "-7.25")}, {"dollars", amounts("$1,234.50", "-$7.25")},
		{"euros", amounts("1.234,50 €", "-7,25 €")}, {"parentheses", amounts("1234.50", "(7.25)")},
		{"francs", amounts("CHF 1'234.50", "CHF -7.25")}, {"crowns", amounts("1 234,50 kr", "-7,25 kr")},
		{"accountants' pounds", amounts(" £ 1,234.50 ", " £ (7.25)")}, {"trailing minus", amounts("1234.50", "7.25-")},
		{"NA", absent("NA")}, {"n/a", absent("n/a")}, {"#N/A", absent("#N/A")}, {"NULL", absent("NULL")}, {"empty text", absent("")},
		{"day first", days("04/03/2024", "25/03/2024")}, {"month first", days("3/4/2024", "3/25/2024")},
		{"dashes", days("04-03-2024", "25-03-2024")}, {"points", days("04.03.2024", "25.03.2024")},
		{"year first", days("2024/03/04", "2024/3/25")}, {"month names", days("4 Mar 2024", "25-MAR-2024")},
		{"ordinals", days("March 4th, 2024", "25th of March 2024")}, {"abbreviations", days("Mar. 4, 2024", "25. Mar. 2024")},
		{"packed dates", days("04Mar2024", "25MAR2024")}, {"short years", days("3/4/24", "3/25/24")},
		{"long dates", days("March 4, 2024", "Monday, March 25, 2024")},
	}
	if format == JSON {
		return append(forms,
			form{"array", "[" + strings.Replace(clean, "\n", ",", 1) + "]"},
			form{"indented", change("{", "{\n  ", `,"`, ",\n  \"", "}", "\n}")},
			form{"escapes", change("ë", `\u00eb`)},
			form{"another order", change(`"name":"Al","zip":"00501"`, `"zip":"00501","name":"Al"`, `"name":"Zoë",`, "", `lines"`, `lines","name":"Zoë"`)},
			form{"absent keys", change(`,"qty":null`, "", `,"note":null`, "")},
			form{"array in lines", "[\n" + strings.Replace(clean, "\n", ",\n", 1) + "]\n"},
		)
	}
	return append(forms,
		form{"semicolons", change(",", ";")}, form{"tabs", change(",", "\t")}, form{"sep line", "sep=|\n" + change(",", "|")},
		form{"semicolons and decimal commas", change(",", ";", "1234.50", "1.234,50", "7.25", "7,25")},
		form{"title", "Report for March\n\n" + clean}, form{"title directly above", "Report for March\n" + clean},
		form{"title as wide as the table", "Sales, by name, zip, day, quantity, and note\n" + clean},
		form{"padded title", "Report,,,,,\n" + clean + ",,,,,\n"}, form{"bare NA", change(noQuantity, between+"NA")},
		form{"another order", change("name,zip", "zip,name", "Zoë,01234", "01234,Zoë", "Al,00501", "00501,Al")},
		form{"spaces after commas", change(",", ", ")}, form{"trailing commas", lineEnds(",\n")},
		form{"trailing commas below the header", change("note\n", "note\n", "lines\"", "lines\",", "12,", "12,,")},
		form{"all quoted", `"` + strings.TrimSuffix(change("\"two\nlines\"", "two\nlines", ",", `","`, "\n", "\"\n\""), `"`)},
	)
}

func TestOrdinaryFormsGiveTheCleanRows(t *testing.T) {
	for _, format := range []string{CSV, JSON} {
		for _, f := range ordinaryForms(format) {
			t.Run(format+" "+f.name+" declared", func(t *testing.T) {
				spec := newSpec(t, format, ordinaryColumns, "")
				if _, err := resolve(spec, f.input); err != nil {
					t.Fatal(err)
				}
				checkRecords(t, spec, f.input, ordinaryRows, "")
			})
			t.Run(format+" "+f.name+" inferred", func(t *testing.T) {
				spec := newSpec(t, format, "", "")
				columns, err := resolve(spec, f.input)
				place := func(c types.Column) int { return strings.Index(ordinaryColumns, c.Name) }
				slices.SortFunc(columns, func(a, b types.Column) int { return place(a) - place(b) })
				if shown := sourcetest.ShowColumns(columns); shown != ordinaryColumns {
					t.Fatalf("inferred %q, %v", shown, err)
				}
				spec.Columns = columns
				if got := decode(t, spec, f.input); values(got.rows) != ordinaryRows || len(got.rejects) > 0 {
					t.Fatalf("got %q", got)
				}
			})
		}
	}
}

func TestAmbiguousFilesNameTheOptionThatSettlesThem(t *testing.T) {
	for _, c := range []struct{ format, columns, input, cause, with, rows string }{
		{CSV, "d date", "d\n03/04/2025\n", "its day or its month first", "date_format=DD/MM/YYYY", "2025-04-03"},
		{JSON, "d date", `{"d":"03/04/2025"}`, "its day or its month first", "date_format=MM/DD/YYYY", "2025-03-04"},
		{CSV, "d date", "d\n03/04/25\n", "short year", "date_format=YY/MM/DD", "2003-04-25"},
		{JSON, "d date", `{"d":"03/04/25"}`, "short year", "date_format=DD/MM/YY", "2025-04-03"},
		{CSV, "a text, n numeric", "a;n\nx;1.234\n", "a decimal mark or a thousands separator", "decimal=,", "x|1234"},
		{CSV, "n numeric", "n\n\"1,234\"\n", "a decimal mark or a thousands separator", "decimal=,", "1.234"},
		{CSV, "n numeric", "n\n1.234 €\n", "a decimal mark or a thousands separator", "decimal=,", "1234"},
		{JSON, "n numeric", `{"n":"1,234"}`, "a decimal mark or a thousands separator", "decimal=.", "1234"},
		{CSV, "a text", "a\n\xcf\xf0\xe8\xe2\n", "not valid UTF-8", "encoding=windows-1251", "Прив"},
		{JSON, "a text", "{\"a\":\"\xcf\xf0\xe8\xe2\"}", "not valid UTF-8", "encoding=windows-1251", "Прив"},
		{CSV, "a int8, b text", "1,x\n2,y\n", "header", "header=false", "1|x / 2|y"},
		{CSV, "a text, b int8", "'a','b'\n'x,y',1\n", "single quotes", "quote='", "x,y|1"},
		{CSV, "a text, n int8", "a,n\nx,1\ny,2\nTotal,3\n", "the totals of the rows above", "totals=skip", "x|1 / y|2"},
	} {
		option, _, _ := strings.Cut(c.with, "=")
		for _, columns := range []string{c.columns, ""} {
			read := func(with string) (rows, refusal string) {
				spec := newSpec(t, c.format, columns, with)
				resolved, err := resolve(spec, c.input)
				if err != nil && columns == "" {
					return "", err.Error() + " " + sqlerr.From(err).Hint
				} else if columns == "" {
					spec.Columns = resolved
				}
				got := decode(t, spec, c.input)
				return values(got.rows), strings.Join(got.rejects, " ")
			}
			if _, refusal := read(""); !strings.Contains(refusal, c.cause) || !strings.Contains(refusal, option) {
				t.Errorf("%q into (%s): refused with %q", c.input, columns, refusal)
			}
			if rows, refusal := read(c.with); rows != c.rows || refusal != "" {
				t.Errorf("%q into (%s) with %s: got %q and %q", c.input, columns, c.with, rows, refusal)
			}
		}
	}
}

func TestAMissingColumnIsNotSilentlyNull(t *testing.T) {
	without := strings.NewReplacer(`"zip":"01234",`, "", `"zip":"00501",`, "").Replace(cleanJSON)
	for _, input := range []string{strings.ReplaceAll(cleanJSON, "zip", "postcode"), without} {
		spec := newSpec(t, JSON, ordinaryColumns, "")
		if _, err := resolve(spec, input); err == nil || !strings.Contains(err.Error(), `"zip"`) {
			t.Errorf("%s: got %v", input, err)
		}
		spec.Defaults = []*types.Value{nil, &types.Null}
		if _, err := resolve(spec, input); err != nil {
			t.Errorf("%s with a default: %v", input, err)
		}
	}
	checkRecords(t, newSpec(t, CSV, ordinaryColumns, ""), strings.ReplaceAll(cleanCSV, "zip", "postcode"), "", `lacks the column "zip"`)
}
