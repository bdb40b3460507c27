package endtoend

import (
	"path/filepath"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestPsqlCopiesToAndFromFiles(t *testing.T) {
	t.Parallel()
	const rows = "id,note\n1,\"a, \"\"quoted\"\"\nnote\"\n2,\n"
	dir := Directory(t, "in.csv", rows)
	in, out := filepath.Join(dir, "in.csv"), filepath.Join(dir, "out.csv")
	load(t, Serve(t, dir).Database, "CREATE TABLE notes (id int, note text);\n"+
		`\copy notes FROM '`+in+"' WITH (FORMAT csv, HEADER)\n"+
		`\copy (SELECT * FROM notes ORDER BY id) TO '`+out+"' CSV HEADER\n")
	Equal(t, "the copy", Read(t, out), rows)
}

func TestPsqlWatchesAViewAndCancelsAQuery(t *testing.T) {
	t.Parallel()
	s := Serve(t, t.TempDir())
	c := s.Connect(t)
	c.Query("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW total AS SELECT 'total ' || coalesce(sum(n), 0) FROM t")
	term := interactive(t, s.Database)
	term.press("TABLE total \\watch 0.05\n")
	term.Stdout.Await(t, `total 0`)
	c.Query("INSERT INTO t VALUES (42)")
	term.Stdout.Await(t, `total 42`)
	term.press("\x03")
	term.Stdout.Await(t, `(?s)total 42.*freshet=# $`)

	term.press("SELECT count(*) FROM generate_series(1, 1e15::bigint);\n")
	if !Eventually(func() bool {
		return c.Query("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%1e15%' AND pid <> pg_backend_pid()") == "1"
	}) {
		t.Fatal("the query never shows as active")
	}
	term.press("\x03")
	term.Stdout.Await(t, `(?s)generate_series.*canceling statement due to user request.*freshet=# $`)
	term.press("SELECT 6 * 111;\n")
	term.Stdout.Await(t, `666`)
}

func TestPsqlCompletesNames(t *testing.T) {
	t.Parallel()
	s := Serve(t, t.TempDir())
	load(t, s.Database, catalogScript(t, "shop.sql"))
	c := Command("", testserver.Psql(t), "-X", string(s.Database))
	c.Env = append(c.Environ(), "TERM=dumb", "INPUTRC=/dev/null", "PSQL_HISTORY=/dev/null")
	term := onTerminal(t, c)
	for typed, completed := range map[string]string{
		"SELECT * FROM big_": "big_orders", "TABLE archive.be": "archive.best", "UPDATE orders SET quan": "quantity", "DROP FUNCTION with_": "with_tax",
		"DROP INDEX orders_by": "orders_by_day", "SET ROLE audi": "auditors", "ALTER FUNCTION with_tax (": "numeric, numeric", "DROP TYPE moo": "mood", "SHOW statement_t": "statement_timeout",
		"ALTER TABLE orders DROP CONSTRAINT one_": "one_a_day", "DROP SCHEMA arch": "SCHEMA archive", "REFRESH MATERIALIZED VIEW spen": "spending",
	} {
		term.press(typed + "\t")
		term.Stdout.Await(t, completed)
		// This erases the line.
		term.press("\x15")
	}
}
