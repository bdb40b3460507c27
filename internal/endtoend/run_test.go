package endtoend

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// runScript gives freshet run a script on standard input.
func runScript(t *testing.T, dir, script string, args ...string) *Process {
	t.Helper()
	c := Command(dir, Binary, append([]string{"run", "-"}, args...)...)
	c.Stdin = strings.NewReader(script)
	return Start(t, c)
}

func withoutTimes(output string) string {
	return regexp.MustCompile(`\d{16}`).ReplaceAllString(output, "T")
}

func TestRunPrintsWhatPsqlAndPostgresDo(t *testing.T) {
	t.Parallel()
	const setup = `SET TimeZone = 'Europe/Paris';
CREATE TABLE :"table" (id int, "a b" text, price numeric, ratio float8, ok boolean, seen timestamptz, day timestamp);
COPY :"table" FROM STDIN; -- an apostrophe, a semicolon and a variable are only data here
1	it's; :who	1.50	0.25	t	2025-01-31 12:00:00.5	0044-03-15 12:00 BC
2	say "<hi>", 世界\\	-20	NaN	f	0044-03-15 12:00 BC	infinity
3	\N	\N	1e100	\N	\N	2025-01-31
\.
INSERT INTO :"table" (id, "a b") VALUES (:id::int, :'who'), (5, ':who;' /* :'unset'; /* ; */ */ || $x$;:who$x$ || E'\';'), (6, '');
`
	const query = `SELECT * FROM :"table" ORDER BY id`
	const copies = `COPY (` + query + `) TO STDOUT (DELIMITER ' ', NULL 'nil'); COPY (SELECT E'a\tb\nc', '\.') TO STDOUT;
		COPY (` + query + `) TO STDOUT (FORMAT csv, HEADER, DELIMITER ';', QUOTE '''', ESCAPE '\');`
	variables := []string{"--set", `table=My "T"`, "--set", `who=O'Brien, \n=1`, "--set", "id=4"}
	url := testserver.Postgres(t)
	for _, c := range []struct{ format, ours, theirs string }{
		{"table", query + "; SELECT 1 AS one; SELECT 1 AS none WHERE false", ""},
		{"table", copies, ""},
		{"csv", query, "COPY (" + query + ") TO STDOUT (FORMAT csv, HEADER)"},
		{"json", query, "\\a\n\\t\nSELECT to_json(r) FROM (" + query + ") r"},
	} {
		if c.theirs == "" {
			c.theirs = c.ours
		}
		psql := Command("", testserver.Psql(t), append([]string{"-X", "-q", "-v", "ON_ERROR_STOP=1", url}, variables...)...)
		psql.Stdin = strings.NewReader("BEGIN;" + setup + c.theirs)
		want := Start(t, psql).Exits(0).Stdout.String()
		if c.theirs == c.ours && c.ours != copies {
			want = regexp.MustCompile(` +\n`).ReplaceAllString(want, "\n")
		}
		run := runScript(t, t.TempDir(), setup+c.ours, append(variables, "--format", c.format)...).Exits(0)
		Equal(t, c.ours, run.Stdout.String()+run.Stderr.String(), want)
	}
}

func TestNestedValuesGoThroughCopySinksAndSources(t *testing.T) {
	t.Parallel()
	const (
		columns = "(a int[], s text[], j jsonb, w json, u uuid, c char(3), at time)"
		row     = `{{1},{NULL}}	{"a,b","\\"",""}	{"k": ["é", 1.50]}	"x"	a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11	a  	10:11:12.5` + "\n"
	)
	dir := t.TempDir()
	runScript(t, dir, "CREATE TABLE t "+columns+"; COPY t FROM STDIN;\n"+row+`\.
		CREATE SINK a FROM t INTO FILE 'out.csv'; CREATE SINK b FROM t INTO FILE 'out.jsonl';`).Exits(0)
	for _, file := range []string{"out.csv", "out.jsonl"} {
		run := runScript(t, dir, "CREATE SOURCE s "+columns+" FROM FILES '"+file+"' ENVELOPE APPEND; COPY (TABLE s) TO STDOUT").Exits(0)
		Equal(t, file, run.Stdout.String(), row)
	}
	const query = "SELECT a, j, E'[1,\\n2]'::json AS w, (j['k'][1]::numeric, s[1]) AS r FROM s"
	run := runScript(t, dir, "CREATE SOURCE s FROM FILES 'out.jsonl' ENVELOPE APPEND;"+query, "--format", "json").Exits(0)
	Equal(t, query, run.Stdout.String(), `{"a":[[1], [null]],"j":{"k": ["é", 1.50]},"w":[1, 2],"r":{"f1":1.50,"f2":"\""}}`+"\n")
}

func TestRunStopsAtAnErrorAndShowsItsPlace(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "n.csv", "n\n1\n", "bad.sql", `CREATE SOURCE s FROM FILES 'n.csv';
CREATE SINK copy FROM s INTO FILE 'out.csv';
SELECT * FROM s;
SELECT n,
	:'label', nn FROM s;
SELECT 2;`)
	run := Freshet(t, dir, "run", "bad.sql", "--format", "csv", "--set", "label=a long value").Exits(1)
	Equal(t, "results", run.Stdout.String(), "n\n1\n")
	Contains(t, run.Stderr.String(), "bad.sql:5: ERROR: column \"nn\" does not exist\n     :'label', nn FROM s;\n               ^\n")
	if published, _ := os.ReadFile(filepath.Join(dir, "out.csv")); len(published) > 0 {
		t.Errorf("a failed run published %q", published)
	}

	for script, want := range map[string]string{
		"CREATE TABLE t (n int PRIMARY KEY);\nINSERT INTO t VALUES (1), (1)":                "<stdin>:2: ERROR: duplicate key value violates unique constraint \"t_pkey\"\nDETAIL: Key (n)=(1)",
		"CREATE TABLE t (n int);\nCOPY t FROM STDIN;\n1\nx\n\\.":                            "CONTEXT: COPY t, line 2",
		"CREATE TABLE t (n int);\nBEGIN;\nINSERT INTO t VALUES (1);":                        "<stdin>:2: ERROR: the script ended inside this transaction",
		"BEGIN; SUBSCRIBE (SELECT 1); COMMIT":                                               "HINT: Commit first",
		"SELECT 1;\nSELEC 2":                                                                "<stdin>:2: ERROR: syntax error",
		"CREATE TABLE t (); SUBSCRIBE t AFTER 1":                                            "HINT: Add UP TO",
		"CREATE SOURCE s (n int) FROM FILES 'bad.sql' FORMAT JSON WITH (on_error = 'stop')": `source "s" has stopped`,
	} {
		run := runScript(t, dir, script).Exits(1)
		Contains(t, run.Stderr.String(), want)
		Equal(t, "results", run.Stdout.String(), "")
	}
}

func TestStoppedSourceSaysOnceHowToResume(t *testing.T) {
	t.Parallel()
	run := runScript(t, Directory(t, "n.csv", "n\nx\n"), "CREATE SOURCE s (n int) FROM FILES 'n.csv' WITH (on_error = 'stop'); TABLE s").Exits(1)
	Contains(t, run.Stderr.String(),
		"HINT: With on_error = 'quarantine', a source reads on past bad records. Fix the cause, then run ALTER SOURCE s RESUME.\n")
}

func TestStaticRunFinishesItsSinksAndLeavesNothingElse(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/a.csv", "n\n1\n2\n", "in/b.csv", "n\n3\n", "sum.sql",
		"CREATE SOURCE s FROM FILES 'in'; CREATE SINK total FROM (SELECT sum(n) FROM s) INTO FILE 'total.csv'")
	elsewhere := t.TempDir()
	c := Command(elsewhere, Binary, "run", filepath.Join(dir, "sum.sql"))
	c.Env = append(c.Env, "TMPDIR="+elsewhere)
	run := Start(t, c).Exits(0)
	Equal(t, "the sink", withoutTimes(Read(t, filepath.Join(dir, "total.csv"))), "_time,_diff,sum\nT,1,6\n")
	Equal(t, "files", listing(t, dir), "in sum.sql total.csv ")
	Equal(t, "output and stray files", run.Stdout.String()+run.Stderr.String()+listing(t, elsewhere), "")
}

func TestRunWithDataGoesOnFromTheLastRun(t *testing.T) {
	t.Parallel()
	const script = `CREATE SOURCE IF NOT EXISTS s FROM FILES 'in';
		CREATE SINK IF NOT EXISTS total FROM (SELECT sum(n) FROM s) INTO FILE 'total.csv'`
	dir := Directory(t, "in/a.csv", "n\n1\n2\n")
	runScript(t, dir, script, "--data", "kept").Exits(0)
	Write(t, filepath.Join(dir, "in/b.csv"), "n\n4\n")
	runScript(t, dir, script, "--data", "kept").Exits(0)
	Equal(t, "the sink", withoutTimes(Read(t, filepath.Join(dir, "total.csv"))), "_time,_diff,sum\nT,1,3\nT,-1,3\nT,1,7\n")
}

func TestStreamingRunGoesOnUntilASignal(t *testing.T) {
	t.Parallel()
	const script = "CREATE SOURCE s FROM FILES 'n.csv'; CREATE SINK copy FROM s INTO FILE 'copy.csv';"
	for _, subscribes := range []bool{true, false} {
		dir := Directory(t, "n.csv", "n\n1\n")
		sink, ending := filepath.Join(dir, "copy.csv"), ""
		if subscribes {
			ending = "SUBSCRIBE s"
		}
		run := runScript(t, dir, script+ending, "--mode", "streaming", "--format", "csv")
		if !Eventually(func() bool { content, _ := os.ReadFile(sink); return strings.HasSuffix(string(content), ",1,1\n") }) {
			t.Fatalf("the sink never started:\n%s", &run.Stderr)
		}
		if subscribes {
			run.Stdout.Await(t, `,1,1\n`)
		}
		saveByRenaming(t, filepath.Join(dir, "n.csv"), "n\n2\n")
		const want = "_time,_diff,n\nT,1,1\nT,-1,1\nT,1,2\n"
		if subscribes {
			run.Stdout.Await(t, `,1,2\n`)
			Equal(t, "changes", withoutTimes(run.Stdout.String()), want)
		}
		run.Signal(os.Interrupt).Exits(0)
		Equal(t, "the sink", withoutTimes(Read(t, sink)), want)
	}
	unreachable := runScript(t, t.TempDir(), "SUBSCRIBE (SELECT 1); SELECT 2", "--mode", "streaming").Exits(1)
	Contains(t, unreachable.Stderr.String(), "Make SUBSCRIBE the last statement")
}

func TestAlertsExamplePrintsItsSnapshotAndExits(t *testing.T) {
	t.Parallel()
	run := Freshet(t, "../..", "run", "examples/alerts/alerts.sql", "--format", "csv").Exits(0)
	Equal(t, "alerts", withoutTimes(run.Stdout.String()), `_time,_diff,sensor,measured_at,value
T,1,boiler,2025-03-01 08:05:00+00,83.9
T,1,freezer,2025-03-01 08:05:00+00,-13.7
T,1,pump,2025-03-01 08:00:00+00,61.5
`)
}
