package lakehouse

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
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

// nightly runs a script, as written, on the data directory "state".
func nightly(t *testing.T, dir, script string, status int) *Process {
	t.Helper()
	Write(t, dir+"/job.sql", script)
	return Freshet(t, dir, "run", "job.sql", "--rerun", "--data", "state", "--format", "csv").Exits(status)
}

// logsHold compares the changes in each log, with their times as ranks.
func logsHold(t *testing.T, dir, want string) {
	t.Helper()
	for _, source := range []string{"FILES 'out/lines.csv'", "FILES 'out/parts'", "DELTA 'out/table'"} {
		Write(t, dir+"/read.sql", "CREATE SOURCE log FROM "+source+` ENVELOPE APPEND;
			SELECT dense_rank() OVER (ORDER BY _time) AS run, _diff, total FROM log ORDER BY 1, 2`)
		Equal(t, source, Freshet(t, dir, "run", "read.sql", "--format", "csv").Exits(0).Stdout.String(), "run,_diff,total\n"+want)
	}
}

const loggedTotals = salesTotals + `CREATE SINK lines FROM totals INTO FILE 'out/lines.csv';
	CREATE SINK parts FROM totals INTO FILE 'out/parts/' FORMAT PARQUET;
	CREATE SINK log FROM totals INTO DELTA 'out/table' ENVELOPE DIFF;`

func TestAResumedStaticRunWritesOneConsolidatedChange(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/1.csv", "region,amount\neast,1\n")
	nightly(t, dir, loggedTotals+"CREATE SINK keyed FROM sales INTO DELTA 'out/keyed' ENVELOPE UPSERT (KEY (region))", 0)
	Write(t, dir+"/in/2.csv", "region,amount\neast,500\n")
	Equal(t, "the error", nightly(t, dir, "", 1).Stderr.String(), `ERROR: sink "keyed" has failed: two rows have the key (region)=(east)
HINT: Make the key unique in the relation, or use ENVELOPE SNAPSHOT, which needs none.
`)
	logsHold(t, dir, "1,1,1\n")
	Check(t, os.Remove(dir+"/in/2.csv"))
	Write(t, dir+"/in/1.csv", "region,amount\neast,2\n")
	Equal(t, "messages", nightly(t, dir, "", 0).Stderr.String(), "")
	logsHold(t, dir, "1,1,1\n2,-1,1\n2,1,2\n")
}

func TestAStaticRunDoesNotConsolidateWhatTheDestinationHas(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/1.csv", "region,amount\neast,1\n")
	nightly(t, dir, salesTotals+`CREATE SINK parts FROM sales INTO FILE 'out/parts/' FORMAT CSV ENVELOPE INSERTS;
		CREATE SINK log FROM sales INTO DELTA 'out/table' ENVELOPE INSERTS;`, 0)
	Write(t, dir+"/in/2.csv", "region,amount\neast,2\n")
	nightly(t, dir, "SYNC SOURCE sales; SELECT 1 / 0", 1)
	// Going back to this state is a crash between the commits and the record of them.
	Check(t, os.CopyFS(dir+"/before", os.DirFS(dir+"/state")))
	nightly(t, dir, "", 0)
	Check(t, os.RemoveAll(dir+"/state"))
	Check(t, os.Rename(dir+"/before", dir+"/state"))
	Write(t, dir+"/in/3.csv", "region,amount\neast,3\n")
	nightly(t, dir, "", 0)
	Equal(t, "amounts", nightly(t, dir, `CREATE SOURCE written FROM DELTA 'out/table';
		SELECT amount FROM written UNION ALL SELECT amount FROM read_files('out/parts') ORDER BY 1`, 0).Stdout.String(), "amount\n1\n1\n2\n2\n3\n3\n")
}

func TestASnapshotThatWasTakenAwayIsWrittenAgain(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "in/1.csv", "region,amount\neast,1\n")
	nightly(t, dir, salesTotals+"CREATE SINK report FROM totals INTO FILE 'out/report.csv' ENVELOPE SNAPSHOT", 0)
	Check(t, os.RemoveAll(dir+"/out"))
	nightly(t, dir, "", 0)
	Equal(t, "the report", Read(t, dir+"/out/report.csv"), "region,total\neast,1\n")
}
