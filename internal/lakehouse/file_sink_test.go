package lakehouse

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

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

func TestALogThatIsStuckOnAValueSaysSoAndKeepsNoOtherSinkWaiting(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := Serve(t, dir).Connect(t)
	c.Query("CREATE TABLE t (n numeric); CREATE SINK stuck FROM t INTO FILE 'out.parquet'")
	c.Query("CREATE SINK slow FROM t INTO FILE 'out.csv' ENVELOPE INSERTS WITH (commit_interval = '1 hour')")
	c.Query("SYNC")
	c.Query("INSERT INTO t VALUES ('NaN')")
	c.Query("DELETE FROM t")
	var told *pgconn.PgError
	if _, err := c.Try("SYNC"); !errors.As(err, &told) {
		t.Fatal(err)
	}
	Contains(t, told.Message+told.Hint, "NaN does not fit", "deleting the row does not help")
	Eventually(func() bool { return Read(t, dir+"/out.csv") != "n\n" })
	Equal(t, "the other sink", Read(t, dir+"/out.csv"), "n\nNaN\n")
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
	c.Query("CREATE SOURCE s FROM FILES 'in/1.csv'")
	_, err := c.Try("CREATE SINK k FROM s INTO DELTA 'in' WITH (if_exists = 'replace')")
	Contains(t, fmt.Sprint(err), `its own source "s" reads`)
	_, err = c.Try("CREATE SINK k FROM s INTO DELTA 'in/1.csv'")
	Contains(t, fmt.Sprint(err), "1.csv is a file, and a Delta table is a directory")
}
