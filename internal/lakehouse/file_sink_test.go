package lakehouse

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// filesBelow lists the files at any depth, hidden ones included.
func filesBelow(t *testing.T, dir string) string {
	t.Helper()
	var names []string
	Check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return strings.Join(names, " ")
}

func TestOthersReadTheParquetThatASinkWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := Serve(t, dir).Connect(t)
	c.Query(`CREATE TABLE every_type AS SELECT n, n % 2 = 0 AS b, n::int2 AS i2, n * 10000000000 AS i8, (n / 7.0)::float4 AS f4, n / 7.0::float8 AS f8,
			(n / -8.0)::numeric(9,3) AS small, (n * 1e9 / 7)::numeric(18,2) AS medium, (n * -1e25 / 7)::numeric(38,6) AS large, n / 4.0 AS free,
			'naïve ' || n % 5 AS repeated, md5(n::text) AS "Unique", decode(md5(n::text), 'hex') AS bytes, md5(n::text)::uuid AS id,
			date '1960-01-01' + n AS day, time '00:00' + n * interval '1.001 s' AS clock, timestamp '1969-12-31' + n * interval '99.000001 s' AS moment,
			timestamptz '2025-03-01 00:00+02' + n * interval '1 h' AS instant, jsonb_build_object('n', n) AS document,
			CASE WHEN n % 3 = 0 THEN '{}' ELSE ARRAY[n, NULL] END AS numbers, ARRAY['a', n::text] AS words
		FROM generate_series(1, 1500) AS n;
		INSERT INTO every_type (n) VALUES (0);
		INSERT INTO every_type (n, f4, f8, repeated) VALUES (-1, 'NaN', '-Infinity', '')`)
	c.Query("CREATE SINK typed FROM (SELECT * FROM every_type ORDER BY n) INTO FILE 'typed.parquet' ENVELOPE SNAPSHOT")
	c.Query("CREATE SINK empty FROM (SELECT * FROM every_type WHERE false) INTO FILE 'empty.parquet'")
	c.Query("CREATE SINK long FROM (SELECT n, 'k' || n % 10 AS k FROM generate_series(1, 300000) AS n) INTO FILE 'long.parquet'")
	c.Query("SYNC")
	Equal(t, "differences", pyarrowDisagrees(t, map[string]string{
		filepath.Join(dir, "typed.parquet"): c.Query("SELECT to_json(r) FROM every_type AS r ORDER BY n"),
		filepath.Join(dir, "empty.parquet"): "",
	}), "")
	// Filters make readers trust the statistics.
	Equal(t, "the long file", pythonPrints(t, dir, nil, "-c", `
import duckdb, pyarrow.parquet as pq
print(pq.ParquetFile("long.parquet").num_row_groups > 1, pq.read_table("long.parquet", filters=[("n", ">", 299990), ("k", "=", "k9")])["n"].to_pylist())
print(duckdb.sql("SELECT count(DISTINCT _time), sum(n * _diff), count(DISTINCT k) FROM 'long.parquet'").fetchone())
print(duckdb.sql("SELECT count(*), min(small)::text FROM 'typed.parquet' WHERE small < -187 AND day > '1964-01-01'").fetchone())`),
		"True [299999]\n(1, 45000150000, 10)\n(4, '-187.500')\n")
}

const salesTotals = `CREATE SOURCE IF NOT EXISTS sales (region text, amount int) FROM FILES 'in' FORMAT CSV;
	CREATE MATERIALIZED VIEW IF NOT EXISTS totals AS SELECT region, sum(amount) AS total FROM sales GROUP BY region ORDER BY total DESC;
`

func TestAStaticRunWritesOneFileForEachSink(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/1.csv", "region,amount\neast,1\nwest,5\n", "in/2.csv", "region,amount\neast,2\n", "job.sql", salesTotals+`
		CREATE SINK report FROM totals INTO FILE 'out/report.csv' ENVELOPE SNAPSHOT;
		CREATE SINK keyed FROM (SELECT * FROM totals ORDER BY region) INTO FILE 'out/keyed.jsonl' ENVELOPE UPSERT (KEY (region));
		CREATE SINK changes FROM totals INTO FILE 'out/changes.parquet';
		CREATE SINK parts FROM totals INTO FILE 'out/parts/' FORMAT CSV ENVELOPE INSERTS;`)
	Freshet(t, dir, "run", "job.sql").Exits(0)
	out := filepath.Join(dir, "out")
	Equal(t, "files", filesBelow(t, out), "changes.parquet keyed.jsonl parts/part-0000000000000000.csv report.csv")
	Equal(t, "report", Read(t, out+"/report.csv"), "region,total\nwest,5\neast,3\n")
	Equal(t, "part", Read(t, out+"/parts/part-0000000000000000.csv"), "region,total\nwest,5\neast,3\n")
	Equal(t, "keyed", Read(t, out+"/keyed.jsonl"), `{"region":"east","total":3}`+"\n"+`{"region":"west","total":5}`+"\n")
	Contains(t, Freshet(t, dir, "run", "job.sql").Exits(1).Stderr.String(), "report.csv\" already holds data", "if_exists")
}

func TestAStaticRunThatFailsPublishesNothing(t *testing.T) {
	t.Parallel()
	for cause, failing := range map[string]string{
		"two rows have the key (region)=(east)": "CREATE SINK bad FROM sales INTO FILE 'out/bad.csv' ENVELOPE UPSERT (KEY (region))",
		"division by zero":                      "CREATE SINK bad FROM (SELECT 1 / (amount - 2) AS n FROM sales) INTO FILE 'out/bad.csv'",
		"does not fit decimal(38,20)":           "CREATE SINK bad FROM (SELECT amount * 1e30 AS n FROM sales) INTO FILE 'out/bad.parquet'",
		"invalid input syntax":                  "CREATE SOURCE bad (region int) FROM FILES 'in' FORMAT CSV WITH (on_error = 'stop')",
	} {
		dir := Directory(t, "in/1.csv", "region,amount\neast,1\neast,2\n", "out/report.csv", "last night's\n", "job.sql", salesTotals+`
			CREATE SINK report FROM totals INTO FILE 'out/report.csv' ENVELOPE SNAPSHOT WITH (if_exists = 'replace');
			CREATE SINK changes FROM totals INTO FILE 'out/changes.jsonl';
			CREATE SINK parts FROM totals INTO FILE 'out/parts' FORMAT PARQUET;`+failing)
		Contains(t, Freshet(t, dir, "run", "job.sql").Exits(1).Stderr.String(), cause)
		Equal(t, cause, filesBelow(t, dir+"/out")+": "+Read(t, dir+"/out/report.csv"), "report.csv: last night's\n")
	}
}

func TestAStaticRunGoesOnFromItsDataDirectoryOnlyIfItSucceeds(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/1.csv", "region,amount\neast,1\n", "job.sql", salesTotals+`
		CREATE SINK IF NOT EXISTS report FROM totals INTO FILE 'out/report.csv' ENVELOPE SNAPSHOT;
		CREATE SINK IF NOT EXISTS arrivals FROM sales INTO FILE 'out/arrivals.csv' ENVELOPE INSERTS;
		CREATE SINK IF NOT EXISTS keyed FROM sales INTO FILE 'out/keyed.csv' ENVELOPE UPSERT (KEY (amount));`)
	run := func(status int, want string) {
		t.Helper()
		Freshet(t, dir, "run", "job.sql", "--data", "state").Exits(status)
		Equal(t, "output", Read(t, dir+"/out/report.csv")+Read(t, dir+"/out/arrivals.csv"), want)
	}
	const first = "region,total\neast,1\nregion,amount\neast,1\n"
	run(0, first)
	run(0, first)
	Write(t, dir+"/in/2.csv", "region,amount\nwest,1\n")
	run(1, first)
	Write(t, dir+"/in/1.csv", "region,amount\neast,2\n")
	run(0, "region,total\neast,2\nwest,1\nregion,amount\neast,1\nwest,1\neast,2\n")
}

func TestADuplicateKeyStallsASinkUntilItIsGone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := Serve(t, dir).Connect(t)
	c.Query("CREATE TABLE t (k int, v text); INSERT INTO t VALUES (1, 'a')")
	c.Query("CREATE SINK keyed FROM t INTO FILE 'out.csv' ENVELOPE UPSERT (KEY (k)); SYNC")
	c.Query("INSERT INTO t VALUES (1, 'b')")
	_, err := c.Try("SYNC")
	Contains(t, fmt.Sprint(err), "(k)=(1)", "23505")
	Contains(t, c.Query("SELECT status, error FROM freshet.sinks"), "stalled|", "(k)=(1)")
	Equal(t, "the last good state", Read(t, dir+"/out.csv"), "k,v\n1,a\n")
	c.Query("DELETE FROM t WHERE v = 'a'")
	c.Query("SYNC")
	Equal(t, "the healed state", Read(t, dir+"/out.csv"), "k,v\n1,b\n")
}

func TestASinkRefusesWhatItsOwnSourceReads(t *testing.T) {
	t.Parallel()
	dir, store := Directory(t, "in/1.csv", "n\n1\n"), testserver.MinIO(t)
	Check(t, os.Symlink("in", dir+"/link"))
	store.Put("in/1.csv", "n\n1\n")
	c := Serve(t, dir).Connect(t)
	for _, attempt := range []struct {
		source, sink string
		refused      bool
	}{
		{"in", "in/deep/out.parquet", true},
		{"in/*.csv", "link/out.csv", true},
		{"in/*.csv", "in/", true},
		{"in/*.csv", "in/out.jsonl", false},
		{store.URL("in"), store.URL("in/out.csv"), true},
		{store.URL("in/1*.csv"), store.URL("in/1.csv"), true},
		{store.URL("in/"), store.URL("input/"), false},
	} {
		c.Query(fmt.Sprintf("CREATE SOURCE s FROM FILES '%s' WITH (%s); CREATE VIEW v AS SELECT * FROM s", attempt.source, store.With()))
		_, err := c.Try(fmt.Sprintf("CREATE SINK k FROM v INTO FILE '%s' FORMAT CSV WITH (if_exists = 'replace', %s)", attempt.sink, store.With()))
		if attempt.refused != (err != nil) || err != nil && !strings.Contains(err.Error(), `its own source "s" reads`) {
			t.Errorf("%+v: %v", attempt, err)
		}
		c.Query("DROP SOURCE s CASCADE")
	}
}
