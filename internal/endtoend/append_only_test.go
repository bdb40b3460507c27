package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func refused(c Connection, sql string, parts ...string) {
	c.T.Helper()
	_, err := c.Try(sql)
	Contains(c.T, fmt.Sprint(err), parts...)
}

func TestAnEditStopsAnAppendOnlySource(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "a.csv", "v\n1\n")
	c := Serve(t, dir).Connect(t)
	c.Query("CREATE SOURCE s FROM FILES 'a.csv' WITH (append_only = true)")
	c.Expect("SELECT v FROM s", "1")
	Write(t, filepath.Join(dir, "a.csv"), "v\n7\n2\n")
	refused(c, "SYNC", "append-only")
	c.Expect("SELECT v FROM s", "1")
	Write(t, filepath.Join(dir, "a.csv"), "v\n1\n2\n")
	c.Query("ALTER SOURCE s RESUME")
	c.Expect("SYNC; SELECT sum(v) FROM s", "3")
}

func TestASourceThatKeepsNoRowsFeedsItsViewsAcrossRestarts(t *testing.T) {
	t.Parallel()
	const many = 200_000
	dir := Directory(t, "in/a.csv", "k,v,note\n"+strings.Repeat("a,1,unused\n", many), "in/b.csv", "k,v,note\nb,2,x\nb,bad,x\n")
	server := Serve(t, dir, "--data", "data")
	restart := func() Connection {
		server.Kill()
		server = Serve(t, dir, "--data", "data")
		return server.Connect(t)
	}
	c := server.Connect(t)
	c.Query("CREATE SOURCE s (k text, v int, note text) FROM FILES 'in' WITH (keep = 'none', on_delete = 'keep')")
	c.Query("CREATE TABLE names (k text, name text); INSERT INTO names VALUES ('a', 'first')")
	c.Query("CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v), max(v) FROM s GROUP BY k")
	c = restart()
	c.Expect("SELECT status FROM freshet.sources", "paused")
	c.Query("CREATE MATERIALIZED VIEW named AS SELECT name, count(*) FROM s JOIN names USING (k) GROUP BY name")
	c.Query("ALTER SOURCE s RESUME")
	c.Expect("SELECT * FROM totals ORDER BY k", fmt.Sprintf("a|%d|1", many), "b|2|2")
	for _, needsRows := range []string{
		"SELECT count(*) FROM s", "SUBSCRIBE s", "CREATE INDEX ON s (k)", "CREATE MATERIALIZED VIEW late AS SELECT k FROM s",
		"CREATE TABLE copied AS SELECT * FROM s", "CREATE SINK out FROM s INTO FILE 'out.csv'",
		"SUBSCRIBE (SELECT k FROM s)",
	} {
		refused(c, needsRows, "55000")
	}

	Check(t, os.Remove(filepath.Join(dir, "in/a.csv")))
	Write(t, filepath.Join(dir, "in/c.csv"), "k,v,note\nb,5,x\n")
	c.Query("SYNC")
	c = restart()
	c.Query("INSERT INTO names VALUES ('b', 'second')")
	c.Expect("SELECT * FROM totals ORDER BY k", fmt.Sprintf("a|%d|1", many), "b|7|5")
	c.Expect("SELECT * FROM named ORDER BY name", fmt.Sprintf("first|%d", many), "second|2")
	c.Expect("SELECT count(*) FROM freshet.source_errors", "1")

	Write(t, filepath.Join(dir, "in/c.csv"), "k,v,note\nb,6,x\n")
	refused(c, "SYNC", "its rows cannot be retracted")
}

func TestRunStartsASourceThatKeepsNoRowsAtItsFirstRead(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "a.csv", "k,v\na,1\na,2", "job.sql", `CREATE SOURCE s FROM FILES 'a.csv' WITH (keep = 'none');
		CREATE MATERIALIZED VIEW total AS SELECT sum(v) FROM s;
		CREATE MATERIALIZED VIEW keys AS SELECT DISTINCT k FROM s;
		SELECT * FROM keys, total;`)
	Equal(t, "the result", Freshet(t, dir, "run", "job.sql", "--format", "csv").Exits(0).Stdout.String(), "k,sum\na,3\n")
}

func TestExtremesOfAnAppendOnlySourceAreThoseOfATable(t *testing.T) {
	t.Parallel()
	const columns, extremes = "(k numeric, n numeric, f float8, d date, s text)", "SELECT k, min(n) a, max(n) b, min(f) c, max(f) d, min(d) e, max(s) FROM %s GROUP BY k"
	dir := Directory(t, "in/.keep", "")
	c := Serve(t, dir).Connect(t)
	c.Query("CREATE TABLE plain " + columns + "; CREATE SOURCE s " + columns + " FROM FILES 'in' FORMAT CSV WITH (append_only = true)")
	for _, input := range []string{"plain", "s"} {
		c.Query("CREATE MATERIALIZED VIEW of_" + input + " AS " + fmt.Sprintf(extremes, input))
	}
	for i, lines := range []string{
		"1.0,5,0,2025-01-02,b\n1.00,4.50,-0,,\n1,4.75,1,2025-01-01,a\n1,4.5,NaN,1999-01-01,c", "1,4.500,-1,infinity,z\n2,,,,",
		"2,1e30,2,2025-01-01,x\n2,7,1,2025-01-01,y\n2,7.5,1,2025-01-01,y\n2,6,1,2025-01-01,y", "1,NaN,-Infinity,-infinity,A",
	} {
		Write(t, filepath.Join(dir, "in", fmt.Sprint(i, ".csv")), "k,n,f,d,s\n"+lines+"\n")
		c.Query(fmt.Sprintf("INSERT INTO plain SELECT * FROM read_files('in/%d.csv') AS f%s; SYNC", i, columns))
		c.Expect("SELECT * FROM of_s ORDER BY k", c.Query("SELECT * FROM of_plain ORDER BY k"))
	}
	c.Expect("SELECT k, a, b FROM of_s ORDER BY k", "1|4.5|NaN", "2|6|1"+strings.Repeat("0", 30))
}
