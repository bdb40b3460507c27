package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestResolveInfersFormatAndColumns(t *testing.T) {
	f := newFixture(t, "").write("odd [1]/a.CSV", "Id,Due Day\n1,2025-01-31\n").write("odd [1]/b.csv", "due day;id\n;2,5\n")
	def, err := Connector{}.Resolve(t.Context(), sources.Definition{Address: "."}, f.path("odd [1]"))
	must(t, err)
	f.want("columns", sourcetest.ShowColumns(def.Columns), "id numeric, due_day date")
	host := sourcetest.New(def)
	must(t, host.Run(t.Context(), Connector{}.Run, true))
	f.want("rows", host.Rows(), "[1|2025-01-31 2.5|NULL]")
}

func TestAHalfWrittenLineDoesNotDecideAType(t *testing.T) {
	needLinux(t)
	f := newFixture(t, "")
	write, done := f.open("a.csv", os.O_APPEND)
	defer done()
	write("day\n2025-01-31\n2025-0")
	def, err := Connector{}.Resolve(t.Context(), sources.Definition{Address: "a.csv"}, f.dir)
	must(t, err)
	f.want("columns", sourcetest.ShowColumns(def.Columns), "day date")
}

func TestResolveRefusals(t *testing.T) {
	f := newFixture(t, "").write("a.csv", "k,v\na,1\n").write("log.csv", "_time,_diff,k\n1,1,a\n").write("a.json", `{"key":1}`)
	type definition = sources.Definition
	for want, def := range map[string]definition{
		"58P01 there is no file or directory":    {Address: "absent"},
		"58P01 there is no directory":            {Address: "absent/*.csv"},
		"0A000 an address on ftp://":             {Address: "ftp://host/a.csv"},
		"0A000 FORMAT AVRO":                      {Address: "*", Format: "avro"},
		"0A000 ENVELOPE DEBEZIUM in FORMAT CSV":  {Address: "a.csv", Envelope: "debezium"},
		"42P16 ENVELOPE UPSERT needs":            {Address: "a.csv", Envelope: "upsert"},
		"22023 option lateness needs option":     {Address: "a.csv", Options: sourcetest.Options("lateness=1s")},
		`22023 unknown option "header"`:          {Address: "a.json", Options: sourcetest.Options("header=true")},
		"22023 invalid value for option quote":   {Address: "a.csv", Options: sourcetest.Options("quote=ab")},
		"22023 cannot tell the format":           {Address: "."},
		`22023 "[a" is not a valid glob`:         {Address: "[a"},
		"42P16 cannot infer columns":             {Address: "z*.csv"},
		"42P16 FORMAT TEXT gives one column":     {Address: "a.csv", Format: "text", Columns: sourcetest.Columns("n int4")},
		"42P17 data with _time and _diff":        {Address: "log.csv", Columns: sourcetest.Columns("k text")},
		"42703 no object has a key":              {Address: "a.json", Columns: sourcetest.Columns("kye int4")},
		"42703 a FILES source has no metadata":   {Address: "a.csv", Include: []sources.Include{{Metadata: "offset"}}},
		`42701 column "path" specified more tha`: {Address: "a.csv", Include: []sources.Include{{Metadata: "path"}, {Metadata: "path"}}},
	} {
		_, err := Connector{}.Resolve(t.Context(), def, f.dir)
		if err == nil || !strings.HasPrefix(string(sqlerr.From(err).Code)+" "+err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	_, err := Connector{}.Resolve(t.Context(), definition{Address: "log.csv", Envelope: "append"}, f.dir)
	must(t, err)
}

func TestMatches(t *testing.T) {
	f := newFixture(t, "").write("real/a.csv", "")
	must(t, os.Symlink("real", f.path("link")))
	for pair, want := range map[string]bool{
		"d/ d/a.csv": true, "d/ d/e/a.csv": true, "d/ d2/a.csv": false, "d/ d/.e/a.csv": false, "d/ d/a.csv.tmp": false,
		"d/*.csv d/a.csv": true, "d/*.csv d/e/a.csv": false, "d/*.csv d/.a.csv": false, "d/*.tmp d/a.tmp": true,
		"d/**/*.csv d/a.csv": true, "d/**/*.csv d/e/f/a.csv": true, "d/**/*.csv d/e/a.json": false,
		"d/a.csv d/a.csv": true, "d/a.csv d/b.csv": false, "d/.a.csv d/.a.csv": true, `d/\[a].csv d/[a].csv`: true,
		"link/ real/new/b.csv": true, "real/ link/b.csv": true,
	} {
		address, path, _ := strings.Cut(pair, " ")
		if got := Matches(f.dir+"/"+address, f.path(path)); got != want {
			t.Errorf("%s: got %v", pair, got)
		}
	}
}

func TestALeadingZeroBeyondTheSampleIsNotDropped(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "", func(def *sources.Definition) {
		def.Columns = nil
		must(t, os.WriteFile(filepath.Join(def.Address, "a.csv"), []byte("zip\n90210\n"), 0o666))
	}).start()
	f.write("b.csv", "zip\n01234\n").wantChanges("[]")
	f.wantRejected("[b.csv:2]")
}
