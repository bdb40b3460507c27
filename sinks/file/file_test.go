package file

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// sink plays the engine's part.
type sink struct {
	t      *testing.T
	def    sinks.Definition
	state  []byte
	writer sinks.Writer
}

func (s *sink) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// create takes the envelope as if it were an option. The key of UPSERT is the first column.
func create(t *testing.T, path, columns, with string) (s *sink, err error) {
	s = &sink{t: t}
	def := sinks.Definition{Address: path, Columns: sourcetest.Columns(columns), Options: sourcetest.Options(with)}
	if def.Envelope, def.Format = def.Options["envelope"], def.Options["format"]; def.Envelope == "upsert" {
		def.Key = []int{0}
	}
	delete(def.Options, "envelope")
	delete(def.Options, "format")
	if s.def, s.state, err = (Connector{}).Resolve(t.Context(), def, t.TempDir()); err != nil {
		return s, err
	}
	t.Cleanup(s.close)
	return s, s.reopen()
}

func (s *sink) close() {
	if s.writer != nil {
		s.must(s.writer.Close())
		s.writer = nil
	}
}

func (s *sink) reopen() (err error) {
	s.close()
	s.writer, err = Connector{}.Open(s.t.Context(), s.def, s.state)
	return err
}

func (s *sink) write(epoch, diff int64, texts ...string) error {
	b := batch.New(types.ColumnTypes(s.def.Columns))
	for i, text := range texts {
		if text == "NULL" {
			b.Columns[i].AppendNull()
		} else {
			s.must(b.Columns[i].AppendText([]byte(text), time.UTC))
		}
	}
	b.Diffs = append(b.Diffs, diff)
	return s.writer.Write(epoch, b)
}

// deliver writes and commits one row, and returns the state without storing it.
func (s *sink) deliver(epoch, diff int64, texts ...string) ([]byte, error) {
	s.must(s.write(epoch, diff, texts...))
	return s.writer.Commit()
}

func (s *sink) commit(epoch, diff int64, texts ...string) {
	s.t.Helper()
	var err error
	s.state, err = s.deliver(epoch, diff, texts...)
	s.must(err)
}

func (s *sink) want(contents string) {
	s.t.Helper()
	got, err := os.ReadFile(s.def.Address)
	if s.must(err); string(got) != contents {
		s.t.Fatalf("got:\n%s\nwant:\n%s", got, contents)
	}
}

// wantFiles takes the name and the contents of each file beside or below the address, hidden ones included.
func (s *sink) wantFiles(files ...string) {
	s.t.Helper()
	directory, _ := filepath.Split(s.def.Address)
	entries, err := os.ReadDir(directory)
	s.must(err)
	var got []string
	for _, entry := range entries {
		contents, err := os.ReadFile(directory + entry.Name())
		s.must(err)
		got = append(got, entry.Name(), string(contents))
	}
	if !slices.Equal(got, files) {
		s.t.Fatalf("got:\n%q\nwant:\n%q", got, files)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestFormats(t *testing.T) {
	for name, want := range map[string]string{
		"out.csv": "_time,_diff,s,n,b,ts\n5,1,\"a,\"\"b\"\"\n\x01\",1.50,t,2025-01-31 10:00:00+00\n6,-2,\"\",NaN,,infinity\n",
		"out.jsonl": `{"_time":5,"_diff":1,"s":"a,\"b\"\n\u0001","n":1.50,"b":true,"ts":"2025-01-31T10:00:00+00:00"}` + "\n" +
			`{"_time":6,"_diff":-2,"s":"","n":"NaN","b":null,"ts":"infinity"}` + "\n",
	} {
		s, err := create(t, filepath.Join(t.TempDir(), "new", "er", name), "s text, n numeric, b bool, ts timestamptz", "")
		s.must(err)
		s.commit(5, 1, "a,\"b\"\n\x01", "1.50", "true", "2025-01-31 10:00")
		s.commit(6, -2, "", "NaN", "NULL", "infinity")
		s.want(want)
	}
}

func TestAnEpochWhoseStateWasLostIsWrittenOnce(t *testing.T) {
	s, err := create(t, filepath.Join(t.TempDir(), "out.csv"), "n int4", "")
	s.must(err)
	for epoch := range int64(2) {
		_, err := s.deliver(epoch, 1, "7")
		s.must(err)
		s.must(s.reopen())
		s.commit(epoch, 1, "7")
	}
	s.want("_time,_diff,n\n0,1,7\n1,1,7\n")
}

func TestIfExists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.csv")
	for _, step := range []struct{ with, want string }{
		{"", "1,1,7\n"}, {"if_exists=append", "1,1,7\n1,1,7\n"}, {"if_exists=replace", "1,1,7\n"},
	} {
		s, err := create(t, path, "n int4", step.with)
		s.must(err)
		s.commit(1, 1, "7")
		s.want("_time,_diff,n\n" + step.want)
		_, err = create(t, path, "n int4", "if_exists=replace")
		wantError(t, err, "another sink")
		s.close()
	}
	for want, c := range map[string][2]string{
		"already holds data": {"n int4"}, "does not begin with": {"m int4", "if_exists=append"},
		"unknown option": {"n int4", "header=false"}, "two columns": {"_diff int4"},
	} {
		_, err := create(t, path, c[0], c[1])
		wantError(t, err, want)
	}
}

func TestTamperingIsAnErrorAndChangesNothing(t *testing.T) {
	for want, contents := range map[string]string{"shortened": "_time", "replaced": strings.Repeat("other data\n", 9)} {
		s, err := create(t, filepath.Join(t.TempDir(), "out.csv"), "n int4", "")
		s.must(err)
		s.commit(1, 1, "7")
		s.must(os.WriteFile(s.def.Address, []byte(contents), 0o666))
		_, err = s.deliver(2, 1, "8")
		wantError(t, err, want)
		wantError(t, s.reopen(), want)
		s.want(contents)
		s.must(os.Remove(s.def.Address))
		wantError(t, s.reopen(), "removed")
	}
}

func TestWhatIsNotCommittedIsTakenBack(t *testing.T) {
	long := strings.Repeat("x", flushBytes)
	for _, with := range []string{"if_exists=append", "if_exists=replace", "if_exists=replace envelope=snapshot"} {
		path := filepath.Join(t.TempDir(), "out.csv")
		const old = "_time,_diff,s\n1,1,old\n"
		if err := os.WriteFile(path, []byte(old), 0o666); err != nil {
			t.Fatal(err)
		}
		s, err := create(t, path, "s text", with)
		s.must(err)
		s.must(s.write(2, 1, long))
		s.close()
		s.wantFiles("out.csv", old)
	}
}

func TestInsertsWritesEachArrivingCopy(t *testing.T) {
	s, err := create(t, "out.jsonl", "n int4", "envelope=inserts")
	s.must(err)
	s.commit(1, 2, "7")
	s.commit(2, -1, "7")
	s.commit(3, batch.Size+1, "8")
	s.want(strings.Repeat(`{"n":7}`+"\n", 2) + strings.Repeat(`{"n":8}`+"\n", batch.Size+1))
}

func TestSpreadsheetSafeKeepsFormulasTextAndNumbersNumbers(t *testing.T) {
	s, err := create(t, "out.csv", "=s text, n numeric", "envelope=inserts spreadsheet_safe=true")
	s.must(err)
	for i, text := range []string{"=1+1", "+1", "-a,b", "@SUM(A1)", "\tx", " =x", "＝1", "a=b", ""} {
		s.commit(int64(i), 1, text, "-1.5")
	}
	s.want("'=s,n\n" + strings.Join([]string{"'=1+1", "'+1", `"'-a,b"`, "'@SUM(A1)", "'\tx", "' =x", "'＝1", "a=b", `""`, ""}, ",-1.5\n"))
}

func TestRefusedDefinitions(t *testing.T) {
	for want, c := range map[string][2]string{
		"does not tell the format": {"out"}, "FORMAT AVRO": {"out", "format=avro"}, "ENVELOPE DEBEZIUM": {"out.json", "envelope=debezium"},
		"needs FORMAT CSV": {"out.json", "spreadsheet_safe=true"}, "a .gz file": {"out.csv.gz", "format=csv"}, "gs://": {"gs://b/out.csv"},
		"neither append": {"out.csv", "envelope=snapshot if_exists=append"}, "nor skip the snapshot": {"out.csv", "envelope=upsert snapshot=false"},
		"not a regular file": {os.DevNull, "format=csv"},
	} {
		_, err := create(t, c[0], "n int4", c[1])
		wantError(t, err, want)
	}
}
