package endtoend

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestCheckPrintsTheGraphAndMovesNoData(t *testing.T) {
	t.Parallel()
	const script = `CREATE SOURCE sales FROM FILES :'input';
		CREATE MATERIALIZED VIEW totals AS SELECT k, sum(v) FROM sales GROUP BY k;
		CREATE SINK report FROM totals INTO FILE 'out/totals.csv';
		SYNC;
		SELECT 1 / (count(*) - count(*)) FROM totals;`
	dir := Directory(t, "a.csv", "k,v\na,1\n", "job.sql", script, "wrong.sql", script+"\nSELECT missing FROM totals;")
	run := Freshet(t, dir, "run", "job.sql", "--check", "--set", "input=a.csv", "--data", "data").Exits(0)
	Contains(t, run.Stdout.String(), "source sales from FILES", "(k text, v bigint)", "materialized view totals from sales", "sink report from totals into FILE")
	Contains(t, Freshet(t, dir, "run", "wrong.sql", "--check", "--set", "input=a.csv").Exits(1).Stderr.String(), `column "missing" does not exist`)
	for _, made := range []string{"out", "data"} {
		if _, err := os.Stat(filepath.Join(dir, made)); err == nil {
			t.Errorf("--check made %s", made)
		}
	}
}

func TestALongLoadShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "job.sql", "CREATE SOURCE s FROM GENERATOR 'counter' WITH (count = 1000000000000, keep = 'none'); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s; TABLE v;")
	attach(t, Command(dir, Binary, "run", "job.sql")).Stdout.Await(t, `loading s: [1-9][\d,]+ rows`)
}
