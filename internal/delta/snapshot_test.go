package delta

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/objects"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// tableWith takes pairs of name and content.
func tableWith(tb testing.TB, files ...string) *Table {
	tb.Helper()
	table, err := Open(tb.TempDir(), objects.Options{})
	check(tb, err)
	for pair := range slices.Chunk(files, 2) {
		check(tb, table.Put(tb.Context(), pair[0], []byte(pair[1])))
	}
	return table
}

const (
	oneColumn = `{"type":"struct","fields":[{"name":"id","type":"long","nullable":true,"metadata":{}}]}`
	addA      = `{"add":{"path":"a","size":1,"dataChange":true}}`
	addB      = `{"add":{"path":"b%20c","partitionValues":{"p":null},"stats":"{}","deletionVector":{"storageType":"u","pathOrInlineDv":"x","offset":1}}}`
)

var creation = fmt.Sprintf(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"one","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[]}}
`, oneColumn)

func TestReplayFindsTheLiveFilesOrSaysWhyNot(t *testing.T) {
	v := CommitName
	parts := versionPrefix(1) + ".checkpoint.0000000001.0000000002.parquet"
	named := versionPrefix(5) + ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"unknown actions":           {[]string{v(0), creation + `{"commitInfo":[1]}{"cdc":{"path":"c"}}` + addA}, "0 [a]"},
		"a removal":                 {[]string{v(0), creation + addA + addB, v(1), `{"remove":{"path":"%61"}}`}, "1 [b c]"},
		"another deletion vector":   {[]string{v(0), creation + addB, v(1), `{"remove":{"path":"b%20c"}}`}, "1 [b c]"},
		"half of a checkpoint":      {[]string{v(0), creation, v(1), addA, parts, "not read"}, "1 [a]"},
		"a hint that leads nowhere": {[]string{v(0), creation, v(1), addA, hintName, `{"version":9}`}, "1 [a]"},
		"only a checkpoint":         {[]string{named, creation + addA, v(6), addB}, "6 [a b c]"},
		"no log":                    {nil, "there is no Delta table"},
		"a gap":                     {[]string{v(0), creation, v(2), addA}, "lacks version 1"},
		"no schema":                 {[]string{v(0), addA}, "no protocol or no schema"},
		"half of a commit":          {[]string{v(0), creation + addA[:9]}, "is cut short"},
		"nonsense":                  {[]string{v(0), creation + `{"add":7}`}, "is damaged"},
		"a way out":                 {[]string{v(0), creation + `{"add":{"path":"a/%2e%2e/../b"}}`}, "outside its location"},
		"another bucket":            {[]string{v(0), creation + `{"add":{"path":"s3://other/b"}}`}, "outside its location"},
		"a later reader":            {[]string{v(0), creation, v(1), `{"protocol":{"minReaderVersion":4}}`}, "reader version 4"},
		"an unknown feature": {
			[]string{v(0), creation, v(1), `{"protocol":{"minReaderVersion":3,"readerFeatures":["v2Checkpoint","catalogManaged"]}}`}, `"catalogManaged"`,
		},
	} {
		s, err := tableWith(t, c.files...).Snapshot(t.Context(), Latest, ForReading)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(s.Version, slices.Sorted(maps.Keys(s.Files)))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// checkpointed returns a table that has only a checkpoint, and the snapshot that it was written from.
func checkpointed(tb testing.TB) (*Table, *Snapshot) {
	tb.Helper()
	now := time.Now()
	table := tableWith(tb, CommitName(0), creation+addA+addB+fmt.Sprintf(`{"txn":{"appId":"job","version":7}}
{"remove":{"path":"expired","deletionTimestamp":1}}{"remove":{"path":"recent","deletionTimestamp":%d}}`, now.UnixMilli()))
	s, err := table.Snapshot(tb.Context(), Latest, ForWriting)
	check(tb, err)
	check(tb, s.WriteCheckpoint(tb.Context(), now))
	check(tb, table.Store.Delete(tb.Context(), CommitName(0)))
	return table, s
}

func TestCheckpointHoldsTheSnapshotLessExpiredTombstones(t *testing.T) {
	table, written := checkpointed(t)
	read, err := table.Snapshot(t.Context(), Latest, ForWriting)
	check(t, err)
	if len(read.Files) != 2 || !reflect.DeepEqual(read.Files["b c"].DeletionVector, written.Files["b c"].DeletionVector) || read.Files["b c"].Stats != "{}" ||
		read.Transactions["job"].Version != 7 || read.Metadata.SchemaString != oneColumn ||
		len(read.Tombstones) != 1 || read.Tombstones[[2]string{"recent"}] == nil {
		t.Errorf("read %+v, wrote %+v", read, written)
	}
}

func TestOnlyOneWriterMakesAVersion(t *testing.T) {
	table := tableWith(t)
	var won []bool
	for _, path := range []string{"first", "second", "first"} {
		commit, err := table.WriteCommit(t.Context(), 0, []Action{{Add: &Add{Path: path}}})
		check(t, err)
		won = append(won, commit != nil)
	}
	if !slices.Equal(won, []bool{true, false, true}) {
		t.Errorf("the commits that count are %v", won)
	}
}
