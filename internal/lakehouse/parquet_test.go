package lakehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// readParquet returns a file's rows in order, as to_json shows them, and the causes for which any of it is refused.
func readParquet(c Connection, path string) (rows, causes string) {
	c.T.Helper()
	if _, err := c.Try(fmt.Sprintf("CREATE SOURCE file FROM FILES '%s' INCLUDE line AS row_in_file WITH (mode = 'static')", path)); err != nil {
		return "", err.Error()
	}
	defer c.Query("DROP SOURCE file")
	columns := c.Query(`SELECT string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
		FROM information_schema.columns WHERE table_name = 'file' AND column_name <> 'row_in_file'`)
	rows = c.Query("SELECT to_json(whole_row) FROM (SELECT " + columns + " FROM file ORDER BY row_in_file) AS whole_row")
	return rows, c.Query("SELECT DISTINCT reason FROM freshet.source_errors")
}

// expectPyarrowsRows holds all the Parquet files of a directory to pyarrow's reading, or to a part of the cause of their refusal.
func expectPyarrowsRows(t *testing.T, dir string, files int, refusals map[string]string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if err != nil || len(paths) < files {
		t.Fatalf("%s has %d files, and not %d: %v", dir, len(paths), files, err)
	}
	c, read := Serve(t, t.TempDir()).Connect(t), map[string]string{}
	for _, path := range paths {
		rows, causes := readParquet(c, path)
		if want := refusals[filepath.Base(path)]; (causes == "") != (want == "") || !strings.Contains(causes, want) {
			t.Errorf("%s is refused with %q, want %q", path, causes, want)
		} else if causes == "" {
			read[path] = rows
		}
	}
	Equal(t, "differences", pyarrowDisagrees(t, read), "")
	t.Logf("%d of %d files have the expected rows", len(read), len(paths))
}

func TestConformanceParquet(t *testing.T) {
	corpus := os.Getenv("FRESHET_TEST_CORPUS")
	if corpus == "" {
		t.Skip("FRESHET_TEST_CORPUS is not set")
	}
	// No file is refused, as docs/parquet.md says.
	expectPyarrowsRows(t, filepath.Join(corpus, "parquet-testing"), 58, nil)
}

func TestParquetIsReadAsOthersWriteIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pythonPrints(t, "", nil, "testdata/parquet_write.py", dir)
	expectPyarrowsRows(t, dir, 11, map[string]string{
		"cut_short.parquet": "not a whole Parquet file", "variant.parquet": "VARIANT, which is not supported",
	})
}

func TestTheComparisonWithPyarrowFindsADifference(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "job.sql", "CREATE SINK k FROM (SELECT ARRAY[0.1::float8] AS f) INTO FILE 'out.parquet' ENVELOPE SNAPSHOT")
	Freshet(t, dir, "run", "job.sql").Exits(0)
	Contains(t, pyarrowDisagrees(t, map[string]string{dir + "/out.parquet": `{"f":[0.10000000000000002]}`}), "row 1 of f")
}

func TestASourceReadsBackTheChangesThatASinkWrote(t *testing.T) {
	t.Parallel()
	c := Serve(t, t.TempDir()).Connect(t)
	c.Query("CREATE TABLE t (n int, s text); INSERT INTO t VALUES (1, 'a'), (1, 'a'), (2, ''), (3, NULL)")
	formats := []string{"parquet", "csv", "json"}
	for _, format := range formats {
		c.Query(fmt.Sprintf("CREATE SINK to_%s FROM t INTO FILE '%[1]s/' FORMAT %[1]s; SYNC", format))
		c.Query(fmt.Sprintf("CREATE SOURCE from_%s (n int, s text) FROM FILES '%[1]s' ENVELOPE DIFF", format))
	}
	for _, change := range []string{"UPDATE t SET n = n * 10 WHERE n < 3", "DELETE FROM t WHERE n = 20", "INSERT INTO t VALUES (2, '')"} {
		c.Query(change)
		c.Query("SYNC; SYNC")
		for _, format := range formats {
			const query = "SELECT n, quote_nullable(s) FROM %s ORDER BY n"
			c.Expect(fmt.Sprintf(query, "from_"+format), c.Query(fmt.Sprintf(query, "t")))
		}
	}
}
