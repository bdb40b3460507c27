package clients

import (
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

// driver is a program, and the scripts that it runs.
type driver struct {
	program func(testing.TB) []string
	// compared must succeed, and print the same, on Freshet and on PostgreSQL.
	compared []string
	follows  string
}

func python(module string) func(testing.TB) []string {
	return func(tb testing.TB) []string { return testserver.Python(tb, module) }
}

var drivers = map[string]driver{
	"psycopg": {python("psycopg"), []string{"psycopg_types.py", "psycopg_session.py"}, "psycopg_follows.py"},
	"asyncpg": {python("asyncpg"), []string{"asyncpg_types.py", "asyncpg_session.py"}, "asyncpg_follows.py"},
	"node":    {testserver.Node, []string{"node_types.js"}, "node_follows.js"},
	"JDBC":    {testserver.Java, []string{"JdbcTypes.java", "JdbcSession.java"}, "JdbcFollows.java"},
}

func TestDriversGetWhatPostgreSQLGivesThem(t *testing.T) {
	postgres := testserver.Postgres(t)
	for name, d := range drivers {
		for _, script := range d.compared {
			t.Run(name+"/"+script, func(t *testing.T) {
				program := d.program(t)
				execute(t, postgres, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
				want := run(t, postgres, program, "testdata/"+script)
				if got := run(t, freshet(t), program, "testdata/"+script); got != want || got == "" {
					t.Fatalf("got:\n%s\nwant:\n%s", got, want)
				}
			})
		}
	}
}

func TestDriversFollowASubscription(t *testing.T) {
	for name, d := range drivers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := run(t, freshet(t), d.program(t), "testdata/"+d.follows); got != "followed\n" {
				t.Fatalf("got %q", got)
			}
		})
	}
}
