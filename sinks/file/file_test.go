package file

import (
	"os"
	"path/filepath"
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

func create(t *testing.T, path, columns, with string) (s *sink, err error) {
	s = &sink{t: t}
	def := sinks.Definition{Address: filepath.Base(path), Columns: sourcetest.Columns(columns), Options: sourcetest.Options(with)}
	if s.def, s.state, err = (Connector{}).Resolve(t.Context(), def, filepath.Dir(path)); err != nil {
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

// deliver writes and commits one row, and returns the state without storing it.
func (s *sink) deliver(epoch, diff int64, texts ...string) ([]byte, error) {
	b := batch.New(types.ColumnTypes(s.def.Columns))
	for i, text := range texts {
		if text == "NULL" {
			b.Columns[i].AppendNull()
		} else {
			s.must(b.Columns[i].AppendText([]byte(text), time.UTC))
		}
	}
	b.Diffs = append(b.Diffs, diff)
	s.must(s.writer.Write(epoch, b))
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
