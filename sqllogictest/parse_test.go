package sqllogictest

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const text = `# A comment.
hash-threshold 8
onlyif MSSQL # not here
halt

statement ok
CREATE TABLE t (
# A comment inside.
  a int)
 	
skipif mysql # not compatible
skipif oracle
statement error relation "t"  has error #1
DROP TABLE u

query IT rowsort label-1 # why
SELECT 1
----
1
two words
3	(empty)

query error # any
SELECT x

query R
SELECT 1 WHERE false`
	want := []Record{
		{Kind: HashThreshold, Line: 2, Threshold: 8},
		{Kind: Halt, Line: 4, OnlyIf: []string{"mssql"}},
		{Line: 6, SQL: "CREATE TABLE t (\n  a int)"},
		{Line: 13, SkipIf: []string{"mysql", "oracle"}, Fails: true, Message: `relation "t"  has error #1`, SQL: "DROP TABLE u"},
		{Kind: Query, Line: 16, Types: "IT", Sort: RowSort, Label: "label-1", SQL: "SELECT 1", Expected: []string{"1", "two words", "3", "(empty)"}},
		{Kind: Query, Line: 23, Sort: NoSort, Fails: true, SQL: "SELECT x"},
		{Kind: Query, Line: 26, Types: "R", Sort: NoSort, SQL: "SELECT 1 WHERE false"},
	}
	for _, variant := range []string{text, text + "\n\n", "\ufeff" + strings.ReplaceAll(text+"\n", "\n", "\r\n")} {
		if got := parse(t, variant).Records; !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", variant, got, want)
		}
	}
}

func TestParseErrorsGiveTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nselect 1":                       `x.slt:2: unknown record "select"`,
		"skipif mysql\n\nhalt":             "x.slt:1: a condition must stand directly above",
		"onlyif\nhalt":                     "x.slt:1: onlyif takes the name of one engine",
		"hash-threshold -1":                "x.slt:1: hash-threshold takes a number",
		"hash-threshold":                   "x.slt:1: hash-threshold takes a number",
		"statement maybe\nSELECT 1":        `x.slt:1: expected "statement ok"`,
		"statement ok\n\nSELECT 1":         "x.slt:1: the record has no SQL",
		"statement ok\nSELECT 1\n----\n1":  "x.slt:1: only a query with column types",
		"skipif a\nquery IXI\nSELECT 1":    `x.slt:2: expected "query TYPES`,
		"query\nSELECT 1":                  `x.slt:1: expected "query TYPES`,
		"query I sideways\nSELECT 1":       `x.slt:1: unknown sort mode "sideways"`,
		"query I nosort one two\nSELECT 1": `x.slt:1: expected "query TYPES`,
	} {
		if _, err := Parse("x.slt", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a/b/one.test", "a/notes.txt", "a/two.slt", "c/notes.txt"} {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, nil, 0o600))
	}
	if got, err := Find("a", "c/notes.txt"); err != nil || !slices.Equal(got, []string{"a/b/one.test", "a/two.slt", "c/notes.txt"}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, path := range []string{"c", "missing"} {
		if got, err := Find(path); err == nil {
			t.Errorf("%s: got %v and no error", path, got)
		}
	}
}
