package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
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
func worstStatesInPostgres(c Connection, flights, airports string) string {
	c.Query(`BEGIN; CREATE TABLE flights (delay bigint, origin text);
		CREATE TABLE airports (iata text, name text, city text, state text, country text, latitude numeric, longitude numeric)`)
	defer c.Query("ROLLBACK")
	_, err := c.CopyFrom(c.T.Context(), strings.NewReader(airports), "COPY airports FROM STDIN (FORMAT csv, HEADER)")
	Check(c.T, err)
	_, err = c.ExecParams(c.T.Context(), "INSERT INTO flights SELECT * FROM json_populate_recordset(NULL::flights, $1)",
		[][]byte{[]byte(flights)}, nil, nil, nil).Close()
	Check(c.T, err)
	return c.Query(worstStates)
}

func TestConformanceVegaWorstStatesEqualPostgres(t *testing.T) {
	data := os.Getenv("FRESHET_TEST_DATA")
	if data == "" {
		t.Skip("set FRESHET_TEST_DATA to the directory that holds vega/, as make conformance does")
	}
	t.Parallel()
	flights, airports := Read(t, filepath.Join(data, "vega/flights-20k.json")), Read(t, filepath.Join(data, "vega/airports.csv"))
	dir := Directory(t, "flights-20k.json", flights, "airports.csv", airports, "worst.sql", worstStatesScript)
	oracle := Database(testserver.Postgres(t)).Connect(t)
	s := Serve(t, dir)
	Equal(t, "psql's errors", s.Psql(t, worstStatesScript).Stderr.String(), "")
	c := s.Connect(t)

	compare := func() string {
		want := worstStatesInPostgres(oracle, flights, airports)
		Equal(t, "PostgreSQL's row count", fmt.Sprint(1+strings.Count(want, "\n")), "10")
		c.Query("SYNC")
		c.Expect(readWorstStates, want)
		run := Freshet(t, t.TempDir(), "run", filepath.Join(dir, "worst.sql"), "--format", "csv").Exits(0)
		Equal(t, "freshet run", run.Stdout.String(), "state,mean_delay,flights\n"+strings.ReplaceAll(want, "|", ",")+"\n")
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
