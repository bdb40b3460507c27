package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// tidyFile has long runs, between records of every sort that ends one.
func (w writer) tidyFile(format string, rows int) string {
	lineEnd, quotes := w.pick("\n", "\n", "\r\n", "\r"), w.pick("", "", `"`)
	lines := []string{"id,name,code,at,amount,spare"}
	for row := range rows {
		values := []any{
			w.mostly(w.digits(17), "", "0", "-4", "x", "Total", "id", " ", "#1", "\ufeff1", w.digits(25)),
			w.mostly(w.pick("Al", "sixteen letters.", "a rather longer name", "Zoë"), "", "NA", "0", "a, b", `5""`, `\n`, "tab\t", "Zo\xeb", "\x00", strings.Repeat("x", 33_000)),
			w.mostly(w.digits(3), "", "abcd"),
			w.mostly(fmt.Sprintf("2025-01-02 03:04:05.%04d", row/3*5), "", w.day(), "1999-12-31 23:59:59.9995", "2025-01-02 24:00:01"),
			w.mostly(w.digits(4)+"."+w.digits(2), "", "null", "true", "[1]", "1e2"),
		}
		line := fmt.Sprintf("%s,"+quotes+"%s"+quotes+",%s,%s,%s,", values...)
		if format == JSON {
			line = fmt.Sprintf(`{"id":`+quotes+"%s"+quotes+`,"name":"%s","code":"%s", "at": "%s","amount":%s}`, values...)
		}
		lines = append(lines, w.mostly(line, "", line+",", line[:len(line)/2], `"`+line))
	}
	return strings.Join(lines[map[string]int{JSON: 1}[format]:], lineEnd) + lineEnd
}

func TestRunsChangeNothing(t *testing.T) {
	for _, format := range []string{CSV, JSON} {
		for seed := range uint64(24) {
			w, with := writer{rand.New(rand.NewPCG(seed, 2)), []int{60, 600}[seed%2]}, ""
			if format == CSV {
				with = w.pick("", "", "null=NA", "null=0", "comment=#", `escape=\`)
			}
			spec := newSpec(t, format, "id "+w.pick("int8", "int4", "text")+", name text"+w.pick("", " not-null")+", code varchar, at timestamp, amount numeric", with)
			spec.Columns[2].Type.Limited, spec.Columns[2].Type.Precision = true, 3
			spec.Columns[3].Type.Limited, spec.Columns[3].Type.Precision = true, 3
			input := w.tidyFile(format, 250)
			checkPaces(t, spec, input, pace{planEvery: 1})
			checkPaces(t, spec, input, pace{planEvery: 2, workers: 2, blockBytes: 3000})
		}
	}
}

func TestTidyRecordsAreReadInLongRuns(t *testing.T) {
	for _, file := range [][3]string{{CSV, "n,name\n", "12,Zoë\n"}, {CSV, "n,name\r\n", "12,\"a, b\"\r\n"}, {JSON, "", `{"n": 12, "name": "Al"}` + "\n"}} {
		spec, body := newSpec(t, file[0], "n int8, name text", ""), strings.Repeat(file[2], 1000)
		d, p := NewDecoder(spec, strings.NewReader(file[1]+body), int64(len(file[1]+body)), Position{}, true), NewPiece(spec)
		if _, err := d.Next(p); err != nil {
			t.Fatal(err)
		}
		d.run.rest, d.run.window = 0, mostWindow
		if records, length := d.appendRun(p, []byte(body), len(body), 0); records != mostRunRecords || length != records*len(file[2]) {
			t.Errorf("%q: a run of %d records and %d bytes", file[2], records, length)
		}
	}
}
