package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

const worstStates = `SELECT a.state, avg(f.delay) AS mean_delay, count(*) AS flights
FROM flights f JOIN airports a ON a.iata = f.origin
GROUP BY a.state ORDER BY mean_delay DESC, a.state LIMIT 10`

const readWorstStates = "SELECT * FROM worst_states ORDER BY mean_delay DESC, state"

const worstStatesScript = `CREATE SOURCE flights FROM FILES 'flights-20k.json';
CREATE SOURCE airports FROM FILES 'airports.csv';
CREATE MATERIALIZED VIEW worst_states AS ` + worstStates + ";\n" + readWorstStates + ";\n"

// worstStatesInPostgres loads the files' contents with PostgreSQL's own decoders.
func worstStatesInPostgres(c connection, flights, airports string) string {
	c.query(`BEGIN; CREATE TABLE flights (delay bigint, origin text);
		CREATE TABLE airports (iata text, name text, city text, state text, country text, latitude numeric, longitude numeric)`)
	defer c.query("ROLLBACK")
	_, err := c.CopyFrom(c.t.Context(), strings.NewReader(airports), "COPY airports FROM STDIN (FORMAT csv, HEADER)")
	check(c.t, err)
	_, err = c.ExecParams(c.t.Context(), "INSERT INTO flights SELECT * FROM json_populate_recordset(NULL::flights, $1)",
		[][]byte{[]byte(flights)}, nil, nil, nil).Close()
	check(c.t, err)
	return c.query(worstStates)
}

func TestConformanceVegaWorstStatesEqualPostgres(t *testing.T) {
	data := os.Getenv("FRESHET_TEST_DATA")
	if data == "" {
		t.Skip("set FRESHET_TEST_DATA to the directory that holds vega/, as make conformance does")
	}
	t.Parallel()
	flights, airports := read(t, filepath.Join(data, "vega/flights-20k.json")), read(t, filepath.Join(data, "vega/airports.csv"))
	dir := directory(t, "flights-20k.json", flights, "airports.csv", airports, "worst.sql", worstStatesScript)
	oracle := database(testserver.Postgres(t)).connect(t)
	s := serve(t, dir)
	equal(t, "psql's errors", s.psql(t, worstStatesScript).stderr.String(), "")
	c := s.connect(t)

	compare := func() string {
		want := worstStatesInPostgres(oracle, flights, airports)
		equal(t, "PostgreSQL's row count", fmt.Sprint(1+strings.Count(want, "\n")), "10")
		c.query("SYNC")
		c.expect(readWorstStates, want)
		run := freshet(t, t.TempDir(), "run", filepath.Join(dir, "worst.sql"), "--format", "csv").exits(0)
		equal(t, "freshet run", run.stdout.String(), "state,mean_delay,flights\n"+strings.ReplaceAll(want, "|", ",")+"\n")
		return want
	}
	before := compare()
	// The worst state's airports move to Texas, and New York City becomes a state of its own.
	worst, _, _ := strings.Cut(before, "|")
	airports = strings.NewReplacer(","+worst+",USA,", ",TX,USA,", ",New York,NY,", ",New York,ZZ,").Replace(airports)
	saveByRenaming(t, filepath.Join(dir, "airports.csv"), airports)
	if compare() == before {
		t.Fatal("the edit did not change the answer")
	}
}
