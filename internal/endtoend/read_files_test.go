package endtoend

import (
	"fmt"
	"net"
	"path/filepath"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestReadFilesLooksOnceAtEachExecution(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/a.csv", "id;name\n1;x\n2;y\n", "tags.jsonl", `{"id": 2, "tags": ["p", "q"]}`)
	c := Serve(t, dir).Connect(t)
	c.Expect("SELECT name, tags FROM read_files('in') JOIN read_files('tags.jsonl') AS t(id int, tags text[]) USING (id)", "y|{p,q}")
	c.Expect("SELECT line, data FROM read_files('in/a.csv', format => 'text', include => 'line') WHERE line > 2", "3|2;y")
	c.Expect("SELECT g, (SELECT name FROM read_files('in') WHERE id = g) FROM generate_series(1, 3) g ORDER BY g", "1|x", "2|y", "3|")
	c.Expect("WITH f AS (SELECT * FROM read_files('in')) SELECT sum(a.id * b.id), max(b.name) FROM f a, f b", "9|y")

	c.Query("PREPARE total AS SELECT sum(id) FROM read_files('in', delimiter => ';')")
	c.Expect("EXECUTE total", "3")
	Write(t, filepath.Join(dir, "in/b.csv"), "id;name\n4;z\n")
	c.Expect("EXECUTE total", "7")

	c.Query("CREATE TABLE copied AS SELECT * FROM read_files('in')")
	c.Query("BEGIN; INSERT INTO copied SELECT id + 10, name FROM read_files('in/b.csv'); DELETE FROM copied WHERE id IN (SELECT id FROM read_files('tags.jsonl')); COMMIT")
	c.Query("UPDATE copied SET name = upper(f.name) FROM read_files('in/b.csv') f WHERE f.id = copied.id")
	c.Expect("SELECT * FROM copied ORDER BY id", "1|x", "4|Z", "14|z")
	Contains(t, c.Query("EXPLAIN SELECT id FROM read_files('in')"), "read_files")
}

func TestReadFilesRefusals(t *testing.T) {
	t.Parallel()
	c := Serve(t, Directory(t, "a.csv", "id\n1\n")).Connect(t)
	for sql, want := range map[string]string{
		"CREATE MATERIALIZED VIEW v AS SELECT * FROM read_files('a.csv')":                 "0A000",
		"CREATE VIEW v AS SELECT * FROM read_files('a.csv')":                              "0A000",
		"SUBSCRIBE (SELECT * FROM read_files('a.csv'))":                                   "0A000",
		"SELECT * FROM read_files('b.csv')":                                               "there is no file",
		"SELECT * FROM read_files('b*.csv') AS b(id int)":                                 "no file matches",
		"SELECT * FROM read_files('*.{csv,tsv}')":                                         "not a valid glob",
		"SELECT * FROM read_files('a.csv', ';')":                                          "by name",
		"SELECT * FROM read_files('a.csv', delimeter => ';')":                             "delimeter",
		"CREATE ROLE guest; SET ROLE guest; SELECT read_files.* FROM read_files('a.csv')": "42501",
	} {
		_, err := c.Try(sql)
		Contains(t, fmt.Sprint(sql, ": ", err)[len(sql):], want)
	}
}

func TestReadFilesReportsWhatItLeftOut(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "a.csv", "id\n1\nx\n", "job.sql", "SELECT count(*) FROM read_files('a.csv') AS a(id int);")
	run := Freshet(t, dir, "run", "job.sql", "--format", "csv").Exits(3)
	Equal(t, "the result", run.Stdout.String(), "count\n1\n")
	Contains(t, run.Stderr.String(), "read_files has 1 rejected record", "a.csv:3")
}

func TestReadFilesHidesItsKeysAndCanBeCutShortWhileItIsPlanned(t *testing.T) {
	t.Parallel()
	c := Serve(t, Directory(t, "a.csv", "id\n1\n")).Connect(t)
	c.Expect("SELECT query FROM pg_stat_activity, read_files('a.csv', access_key => 'me', secret_key => 'hush')", "SELECT …")

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer silent.Close()
	sql := fmt.Sprintf("SELECT * FROM read_files('s3://lake/in', endpoint => 'http://%s', access_key => 'me', secret_key => 'hush')", silent.Addr())
	go func() {
		if conn, err := silent.Accept(); err == nil {
			t.Cleanup(func() { conn.Close() })
			_ = c.CancelRequest(t.Context())
		}
	}()
	_, err = c.Try(sql)
	Contains(t, fmt.Sprint(err), "due to user request")
	c.Query("SET statement_timeout = '50ms'")
	_, err = c.Try(sql)
	Contains(t, fmt.Sprint(err), "due to statement timeout")
}

func TestReadFilesWidensTheNumbersOfParquetFiles(t *testing.T) {
	t.Parallel()
	c := Serve(t, t.TempDir()).Connect(t)
	c.Query("CREATE SINK a FROM (SELECT 1 AS n, 1 AS f, 1 AS d) INTO FILE 'in/a.parquet' ENVELOPE SNAPSHOT")
	c.Query("CREATE SINK b FROM (SELECT 5000000000 AS n, 0.5::real AS f, 2.5::numeric(2,1) AS d) INTO FILE 'in/b.parquet' ENVELOPE SNAPSHOT; SYNC")
	c.Expect("SELECT * FROM read_files('in') ORDER BY n", "1|1|1", "5000000000|0.5|2.5")
}
