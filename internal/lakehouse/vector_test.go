package lakehouse

import (
	"path/filepath"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestVectorsPassThroughFilesAndDelta(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := Serve(t, dir, "--data", "data", "--http", "off").Connect(t)
	const columns = " (id int, v vector(2), many vector[]) "
	c.Query("CREATE TABLE t" + columns + `; INSERT INTO t VALUES (1, '[0.1,-3e38]', '{"[1,2]",NULL}'), (2, NULL, NULL), (3, '[5,6]', '{}')`)
	places := map[string][2]string{
		"csv":     {"FILE 't.csv' ENVELOPE DIFF", "FILES 't.csv' ENVELOPE DIFF"},
		"jsonl":   {"FILE 't.jsonl' ENVELOPE DIFF", "FILES 't.jsonl' ENVELOPE DIFF"},
		"parquet": {"FILE 't.parquet' ENVELOPE SNAPSHOT", "FILES 't.parquet'"},
		"delta":   {"DELTA 'lake'", "DELTA 'lake'"},
	}
	for name, place := range places {
		c.Query("CREATE SINK to_" + name + " FROM t INTO " + place[0])
	}
	for _, statement := range []string{"SYNC", "UPDATE t SET v = v + v WHERE id = 3", "SYNC"} {
		c.Query(statement)
	}
	for name, place := range places {
		c.Query("CREATE SOURCE from_" + name + columns + "FROM " + place[1])
		c.Query("SYNC")
		c.Expect("SELECT * FROM from_"+name+" ORDER BY id", `1|[0.1,-3e+38]|{"[1,2]",NULL}`, "2||", "3|[10,12]|{}")
	}
	Contains(t, Read(t, filepath.Join(dir, "t.jsonl")), `"v":[10,12]`)
	Contains(t, startDeltaPeer(t, nil).run(t, "rows = table(%q).to_pyarrow_table().sort_by('id'); print(rows['v'].type.value_type, rows['v'][2].as_py())",
		filepath.Join(dir, "lake")), "float [10.0, 12.0]")
}

func TestSourcesListTheVectorsThatDoNotFit(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in.jsonl", `{"v": [0.10000000000000001, 2], "many": [[1, 2], null, "[3]"]}
{"v": "[3,4]"}
{"v": [1]}
{"v": [1, null]}
{"v": [1, NaN]}
`)
	c := Serve(t, dir, "--http", "off").Connect(t)
	c.Query("CREATE SOURCE s (v vector(2), many vector[]) FROM FILES 'in.jsonl'")
	c.Query("SYNC")
	c.Expect("SELECT * FROM s ORDER BY v", `[0.1,2]|{"[1,2]",NULL,[3]}`, "[3,4]|")
	Contains(t, c.Query("SELECT reason FROM freshet.source_errors"), "expected 2 dimensions, not 1", "invalid input syntax for type vector", "NaN not allowed")
}
