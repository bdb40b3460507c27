package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestABackupUnderLoadIsOfOneMoment(t *testing.T) {
	t.Parallel()
	server := Serve(t, t.TempDir())
	c, writer := server.Connect(t), server.Connect(t)
	c.Query(`CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts VALUES (1, 0), (2, 0);
		CREATE TABLE bulk AS SELECT i, repeat(md5(i::text), 10) AS filler FROM generate_series(1, 30000) i;
		CREATE MATERIALIZED VIEW total AS SELECT sum(balance), max(balance) FROM accounts; CREATE ROLE reader LOGIN`)
	var load sync.WaitGroup
	done := make(chan struct{})
	load.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				_, _ = writer.Try("BEGIN; UPDATE accounts SET balance = balance + 1 WHERE id = 1; UPDATE accounts SET balance = balance - 1 WHERE id = 2; COMMIT")
			}
		}
	})
	before := c.Query("SELECT max FROM total")
	backup := server.Backup()
	close(done)
	load.Wait()
	restored := server.Restored(backup).Connect(t)
	restored.Expect("SELECT sum, max >= "+before+" FROM total", "0|t")
	const digest = "SELECT count(*), md5(string_agg(filler, '' ORDER BY i)) FROM bulk"
	restored.Expect(digest, c.Query(digest))
	for _, name := range []string{"", "MANIFEST.json", "part-00000001"} {
		info, err := os.Stat(filepath.Join(backup, name))
		if Check(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", name, info.Mode())
		}
	}

	refused := func(message string, args ...string) {
		t.Helper()
		Contains(t, Freshet(t, server.Cmd.Dir, args...).Exits(1).Stderr.String(), message)
	}
	refused("is not empty", "backup", "--url", string(server.Database), backup)
	refused("must be superuser", "backup", "--url", strings.Replace(string(server.Database), "freshet@", "reader@", 1), "denied")
	refused("is not empty", "restore", backup, "--data", "freshet-data")
	refused("there is no backup", "restore", "denied", "--data", "new")
	part := filepath.Join(backup, "part-00000001")
	Write(t, part, Read(t, part)[1:])
	refused("part-00000001 of the backup at "+backup+" is damaged", "restore", backup, "--data", "new")
	Check(t, os.Remove(part))
	refused("is missing", "restore", backup, "--data", "new")
	Check(t, os.Remove(filepath.Join(backup, "MANIFEST.json")))
	refused("was not finished", "restore", backup, "--data", "new")
}

func outputs(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	Check(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = Read(t, path)
		}
		return err
	}))
	return files
}

func TestRestoredFileAndDeltaSinksNeitherLoseNorRepeat(t *testing.T) {
	t.Parallel()
	// Each sink has a source that reads it back.
	sinks := map[string][2]string{
		"csv":     {"FILE 'out/a.csv'", "FILES 'out/a.csv' ENVELOPE DIFF"},
		"json":    {"FILE 'out/b.jsonl'", "FILES 'out/b.jsonl' ENVELOPE DIFF"},
		"parquet": {"FILE 'out/c.parquet'", "FILES 'out/c*.parquet' ENVELOPE DIFF"},
		"parts":   {"FILE 'out/d/' FORMAT CSV", "FILES 'out/d/*.csv' ENVELOPE DIFF"},
		"log":     {"DELTA 'out/e' ENVELOPE DIFF", "DELTA 'out/e' ENVELOPE DIFF"},
		"whole":   {"FILE 'out/f.csv' ENVELOPE SNAPSHOT", "FILES 'out/f.csv'"},
		"lake":    {"DELTA 'out/g'", "DELTA 'out/g'"},
	}
	dir := t.TempDir()
	original := Serve(t, dir)
	c := original.Connect(t)
	c.Query("CREATE TABLE t (n int, s text); INSERT INTO t VALUES (1, 'a,\"b'), (1, 'a,\"b'), (2, ''), (3, NULL)")
	c.Query("CREATE SINK arrivals FROM t INTO FILE 'out/arrivals.csv' ENVELOPE INSERTS")
	for name, sink := range sinks {
		c.Query("CREATE SINK " + name + " FROM t INTO " + sink[0])
	}
	agree := func(c Connection) {
		t.Helper()
		const rows = "SELECT n, quote_nullable(s) FROM %s ORDER BY 1, 2"
		c.Query("SYNC")
		for name, sink := range sinks {
			c.Query("CREATE SOURCE back (n int, s text) FROM " + sink[1])
			Equal(t, name, c.Query(fmt.Sprintf(rows, "back")), c.Query(fmt.Sprintf(rows, "t")))
			c.Query("DROP SOURCE back")
		}
	}
	c.Query("SYNC")
	backup := original.Backup()
	original.Stop()

	// Nothing has moved, so this one goes on, and plays the original for the next.
	successor := original.Restored(backup)
	c = successor.Connect(t)
	c.Expect("SELECT DISTINCT status FROM freshet.sinks", "paused")
	for name := range sinks {
		c.Query("ALTER SINK " + name + " RESUME")
	}
	c.Query("ALTER SINK arrivals RESUME; DELETE FROM t WHERE n = 2; INSERT INTO t VALUES (4, 'later')")
	agree(c)
	successor.Stop()

	written := outputs(t, filepath.Join(dir, "out"))
	c = original.Restored(backup).Connect(t)
	c.Query("INSERT INTO t VALUES (5, 'restored')")
	c.Refuses("ALTER SINK arrivals RESUME", "since the backup", "ALTER SINK arrivals RESYNC")
	for name := range sinks {
		c.Refuses("ALTER SINK "+name+" RESUME", "since the backup", "RESYNC")
	}
	Equal(t, "the destinations", fmt.Sprint(outputs(t, filepath.Join(dir, "out"))), fmt.Sprint(written))
	for name := range sinks {
		c.Query("ALTER SINK " + name + " RESYNC")
	}
	c.Query("ALTER SINK arrivals RESYNC")
	agree(c)
	c.Query("INSERT INTO t VALUES (6, 'last')")
	agree(c)
	for path, contents := range written {
		if !strings.HasPrefix(Read(t, path), contents) && filepath.Base(path) != "f.csv" {
			t.Errorf("%s has lost what the original wrote", path)
		}
	}
	arrivals := filepath.Join(dir, "out/arrivals.csv")
	Equal(t, "arrivals", Read(t, arrivals), written[arrivals]+"6,last\n")
	if log := filepath.Join(dir, "out/a.csv"); strings.Count(Read(t, log), "\n") != strings.Count(written[log], "\n")+4 {
		t.Errorf("more than the difference was written:\n%s", Read(t, log))
	}
}

func TestResyncOfALogThatIsRightChangesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := Serve(t, dir).Connect(t)
	c.Query(`CREATE TABLE t AS SELECT 1.50 AS n, 1.5::numeric(8,3) AS fixed, 0.1::float8 AS f, 'NaN'::float4 AS nan, true AS b, E' x\ny ' AS s, 'NULL' AS word, '\x00ff'::bytea AS bytes,
		date '2024-02-03' AS d, timestamptz '2024-02-03 04:05:06.789+02' AS at, interval '1 mon 2 days 3 s' AS i, '{"a": [1]}'::jsonb AS j, ARRAY[1, NULL] AS a, NULL::int AS nothing`)
	for i, into := range []string{"FILE 'a[1].csv'", "FILE 'b.jsonl'", "FILE 'c.parquet'", "DELTA 'd' ENVELOPE DIFF"} {
		c.Query(fmt.Sprintf("CREATE SINK s%d FROM t INTO %s; SYNC; ALTER SINK s%[1]d RESYNC", i, into))
	}
	c.Expect("SELECT rows_written FROM freshet.sinks WHERE name < 's2'", "1", "1")
	// Parquet gives a numeric a fixed scale, so the row is taken back and written again.
	c.Query("CREATE SOURCE c FROM FILES 'c*.parquet' ENVELOPE DIFF; CREATE SOURCE d FROM DELTA 'd' ENVELOPE DIFF")
	c.Expect("SELECT count(*) FROM c UNION ALL SELECT count(*) FROM d", "1", "1")
}

func TestAResyncThatFailsLeavesTheSinkPausedUntilAnotherFinishes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server, log := Serve(t, dir), filepath.Join(dir, "log.csv")
	c := server.Connect(t)
	c.Query("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); CREATE SINK k FROM t INTO FILE 'log.csv'; SYNC")
	Write(t, log, "_time,_diff,n\n5,1,1\n5,1,two\n")
	c.Refuses("ALTER SINK k RESYNC", "cannot be read", "log.csv:3")
	server.Kill()
	c = Serve(t, dir).Connect(t)
	c.Refuses("ALTER SINK k RESUME", "did not finish")
	Write(t, log, "_time,_diff,n\n5,1,1\n5,2,9\n")
	c.Query("ALTER SINK k RESYNC; INSERT INTO t VALUES (3); SYNC; CREATE SOURCE back FROM FILES 'log.csv' ENVELOPE DIFF")
	c.Expect("SELECT n FROM back ORDER BY 1", "1", "2", "3")
}

func TestRestoredSourcesCatchUpWithFilesDeltaAndAGenerator(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/a.csv", "n\n1\n", "in/b.csv", "n\n2\n")
	lake := Serve(t, dir, "--data", "lake-data").Connect(t)
	lake.Query("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); CREATE SINK k FROM t INTO DELTA 'lake'; SYNC")
	original := Serve(t, dir)
	c := original.Connect(t)
	c.Query(`CREATE SOURCE f FROM FILES 'in/*.csv'; CREATE SOURCE d FROM DELTA 'lake'; CREATE SOURCE once FROM FILES 'in/b.csv' WITH (mode = 'static');
		CREATE SOURCE hook (n int) FROM WEBHOOK; SYNC; CREATE SOURCE g FROM GENERATOR 'counter' WITH (count = 300, rate = 500)`)
	backup := original.Backup()
	Write(t, filepath.Join(dir, "in/a.csv"), "n\n1\n3\n")
	Check(t, os.Remove(filepath.Join(dir, "in/b.csv")))
	lake.Query("UPDATE t SET n = 3 WHERE n = 2; SYNC")
	c.Query("SYNC")

	restored := original.Restored(backup)
	c = restored.Connect(t)
	c.Expect("SELECT DISTINCT status FROM freshet.sources", "paused")
	c.Expect("SELECT sum(n) FROM f UNION ALL SELECT sum(n) FROM d", "3", "3")
	Check(t, os.Rename(filepath.Join(dir, "in"), filepath.Join(dir, "away")))
	c.Refuses("ALTER SOURCE f RESUME", "stays paused")
	Check(t, os.Rename(filepath.Join(dir, "away"), filepath.Join(dir, "in")))
	Contains(t, restored.Psql(t, "ALTER SOURCE hook RESUME").Stderr.String(), "WARNING", "lacks any requests that the original accepted")
	c.Query("ALTER SOURCE f RESUME; ALTER SOURCE d RESUME; ALTER SOURCE g RESUME; ALTER SOURCE once RESUME; SYNC")
	c.Expect("SELECT sum(n) FROM f UNION ALL SELECT sum(n) FROM d UNION ALL SELECT sum(n) FROM once ORDER BY 1", "2", "4", "4")
	Eventually(func() bool { return c.Query("SELECT count(*) >= 300 FROM g") == "t" })
	c.Expect("SELECT count(*), count(DISTINCT g::text) FROM g", "300|300")
}
