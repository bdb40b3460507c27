package engine

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// inDirectory opens an engine whose relative paths start at a new directory with in/a.csv.
func inDirectory(t *testing.T, content string) (c *client, options Options, file string) {
	options = Options{DataDir: t.TempDir(), BaseDir: t.TempDir()}
	file = filepath.Join(options.BaseDir, "in", "a.csv")
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile(t, file, content)
	return connect(t, openEngine(t, options)), options, file
}

func (c *client) restart(options Options) *client {
	if err := c.engine.Close(); err != nil {
		c.t.Fatal(err)
	}
	return connect(c.t, openEngine(c.t, options))
}

func TestAPausedSourceStaysPausedAcrossARestart(t *testing.T) {
	c, options, file := inDirectory(t, "n\n1\n")
	c.expect("CREATE SOURCE s FROM FILES 'in'; TABLE s", "1")
	c.run("ALTER SOURCE s PAUSE")
	writeFile(t, file, "n\n2\n")
	c = c.restart(options)
	c.expect("SELECT n, status, lag > '0' FROM s, freshet.sources", "1|paused|t")
	c.expectError("SYNC SOURCE s", sqlerr.ObjectNotInPrerequisiteState, `source "s" is paused`)
	c.expect("ALTER SOURCE s RESUME; SYNC; SELECT n, status, rows_read FROM s, freshet.sources", "2|running|2")
}

func TestRejectedRecordsAreListedAndWarnedOf(t *testing.T) {
	c, options, file := inDirectory(t, "n\n1\nx\n")
	c.run("CREATE SOURCE s (n int) FROM FILES 'in'; CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM s")
	c = c.restart(options)
	if c.expect("TABLE v", "1"); len(c.notices) != 1 || !strings.Contains(c.notices[0], "1 rejected record") {
		t.Fatalf("the notices are %q", c.notices)
	}
	c.expect("SELECT source, record FROM freshet.source_errors", "s|x")
	writeFile(t, file, "n\n1\n2\n")
	if c.expect("SYNC; TABLE v", "3"); len(c.notices) != 0 {
		t.Fatalf("the notices are %q", c.notices)
	}
	writeFile(t, file, "n\ny\n")
	c.expect("SYNC; SELECT record FROM freshet.source_errors", "y")
	c.expect("DROP SOURCE s CASCADE; TABLE freshet.source_errors", "")
	c.restart(options).expect("TABLE freshet.source_errors", "")
}

func TestASourceThatStopsSaysSoUntilItIsResumed(t *testing.T) {
	c, _, file := inDirectory(t, "n\nx\n")
	c.run("CREATE SOURCE s (n int) FROM FILES 'in' WITH (on_error = 'stop')")
	if _, err := c.try(t.Context(), "TABLE s"); err == nil || !strings.Contains(err.Error(), `source "s" has stopped`) {
		t.Fatalf("got %v", err)
	}
	writeFile(t, file, "n\n1\n")
	c.expect("SELECT status FROM freshet.sources", "failed")
	c.expect("ALTER SOURCE s RESUME; TABLE s", "1")
}

func TestAMissingDirectoryStallsItsSource(t *testing.T) {
	c, options, file := inDirectory(t, "n\n1\n")
	c.run("CREATE SOURCE s FROM FILES 'in'; SYNC; ALTER SOURCE s PAUSE")
	dir := filepath.Dir(file)
	if err := os.Rename(dir, dir+".away"); err != nil {
		t.Fatal(err)
	}
	c.run("ALTER SOURCE s RESUME")
	c = c.restart(options)
	if c.expect("TABLE s", "1"); len(c.notices) != 1 || !strings.Contains(c.notices[0], "is stalled") {
		t.Fatalf("the notices are %q", c.notices)
	}
	if _, err := c.try(t.Context(), "SYNC"); err == nil || !strings.Contains(err.Error(), "is stalled") {
		t.Fatalf("SYNC gave %v", err)
	}
	if err := os.Rename(dir+".away", dir); err != nil {
		t.Fatal(err)
	}
	c.expect("SYNC; SELECT status FROM freshet.sources", "running")
}

func TestAStaticSourceIsReadOnce(t *testing.T) {
	c, options, file := inDirectory(t, "n\n1\n")
	c.expect("CREATE SOURCE s FROM FILES 'in' WITH (mode = 'static'); SYNC; TABLE s", "1")
	writeFile(t, file, "n\n2\n")
	c.restart(options).expect("SYNC; SELECT n, status FROM s, freshet.sources", "1|finished")
}

func TestShowCreateSourceMakesTheSameSource(t *testing.T) {
	c, _, _ := inDirectory(t, "order;Unit Price\n1;2,50\n")
	c.run("CREATE SOURCE s FROM FILES 'in' INCLUDE line")
	want := c.run("TABLE s")
	_, sql, _ := strings.Cut(c.run("SHOW CREATE SOURCE s"), "|")
	if c.expect("DROP SOURCE s; "+sql+"; TABLE s", want); want != "1|2.50|2" {
		t.Fatalf("the row is %s", want)
	}
}

func expectDiffs(t *testing.T, path, want string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if got := strings.Join(strings.Fields(regexp.MustCompile(`\d{16},`).ReplaceAllString(string(data), "")), " "); err != nil || got != want {
		t.Fatalf("the sink wrote %q, want %q: %v", got, want, err)
	}
}

func TestASinkSendsEachChangeOnce(t *testing.T) {
	c, options, _ := inDirectory(t, "")
	out := filepath.Join(options.BaseDir, "out.csv")
	c.run(`CREATE TABLE t (n int); INSERT INTO t VALUES (1);
		CREATE SINK k FROM (SELECT 12 / n AS q FROM t) INTO FILE 'out.csv' WITH (commit_interval = '1 hour');
		INSERT INTO t VALUES (2); SYNC`)
	want := "_time,_diff,q 1,12 1,6"
	expectDiffs(t, out, want)

	c.run("ALTER SINK k PAUSE; INSERT INTO t VALUES (3); DELETE FROM t WHERE n = 3")
	c = c.restart(options)
	c.expectError("SYNC", sqlerr.ObjectNotInPrerequisiteState, `sink "k" is paused`)
	c.run("ALTER SINK k RESUME; SYNC")
	want += " 1,4 -1,4"
	expectDiffs(t, out, want)

	// While its query is an error, the destination keeps its last good state.
	c.expectError("INSERT INTO t VALUES (0), (4); DELETE FROM t WHERE n = 1; SYNC", sqlerr.DivisionByZero, `sink "k" is stalled`)
	c = c.restart(options)
	c.expectError("SYNC", sqlerr.DivisionByZero, `sink "k" is stalled`)
	expectDiffs(t, out, want)
	c.expect("DELETE FROM t WHERE n = 0; SYNC; SELECT status, rows_written, lag FROM freshet.sinks", "running|6|00:00:00")
	expectDiffs(t, out, want+" -1,12 1,3")
}

func TestASinkWithoutASnapshotSkipsWhatWasThere(t *testing.T) {
	c, options, file := inDirectory(t, "n\n1\n")
	c.run("CREATE SOURCE s FROM FILES 'in'; CREATE SINK k FROM s INTO FILE 'out.csv' WITH (snapshot = false)")
	writeFile(t, file, "n\n1\n2\n")
	c.run("SYNC")
	expectDiffs(t, filepath.Join(options.BaseDir, "out.csv"), "_time,_diff,n 1,2")
	c.expectError("CREATE SINK loop FROM s INTO FILE 'in/b.csv'", sqlerr.InvalidObjectDefinition, "its own source")
	c.expectError("CREATE SINK own FROM s INTO FILE '"+options.DataDir+"/FORMAT'", sqlerr.InvalidObjectDefinition, "inside the data directory")
	c.expectError("DROP SOURCE s", sqlerr.DependentObjectsStillExist, "depend on it")
}
