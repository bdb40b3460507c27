package endtoend

import (
	"path/filepath"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

func TestPsqlCopiesToAndFromFiles(t *testing.T) {
	t.Parallel()
	const rows = "id,note\n1,\"a, \"\"quoted\"\"\nnote\"\n2,\n"
	dir := directory(t, "in.csv", rows)
	in, out := filepath.Join(dir, "in.csv"), filepath.Join(dir, "out.csv")
	serve(t, dir).load(t, "CREATE TABLE notes (id int, note text);\n"+
		`\copy notes FROM '`+in+"' WITH (FORMAT csv, HEADER)\n"+
		`\copy (SELECT * FROM notes ORDER BY id) TO '`+out+"' CSV HEADER\n")
	equal(t, "the copy", read(t, out), rows)
}

func TestPsqlWatchesAViewAndCancelsAQuery(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	c := s.connect(t)
	c.query("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW total AS SELECT 'total ' || coalesce(sum(n), 0) FROM t")
	term := s.terminal(t)
	term.press("TABLE total \\watch 0.05\n")
	term.stdout.await(t, `total 0`)
	c.query("INSERT INTO t VALUES (42)")
	term.stdout.await(t, `total 42`)
	term.press("\x03")
	term.stdout.await(t, `(?s)total 42.*freshet=# $`)

	term.press("SELECT count(*) FROM generate_series(1, 1e15::bigint);\n")
	if !eventually(func() bool {
		return c.query("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE '%1e15%' AND pid <> pg_backend_pid()") == "1"
	}) {
		t.Fatal("the query never shows as active")
	}
	term.press("\x03")
	term.stdout.await(t, `(?s)generate_series.*canceling statement due to user request.*freshet=# $`)
	term.press("SELECT 6 * 111;\n")
	term.stdout.await(t, `666`)
}

func TestPsqlCompletesNames(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.load(t, catalogScript(t, "shop.sql"))
	c := command("", testserver.Psql(t), "-X", string(s.database))
	c.Env = append(c.Environ(), "TERM=dumb", "INPUTRC=/dev/null", "PSQL_HISTORY=/dev/null")
	term := onTerminal(t, c)
	for typed, completed := range map[string]string{
		"SELECT * FROM big_": "big_orders", "TABLE archive.be": "archive.best", "UPDATE orders SET quan": "quantity", "DROP FUNCTION with_": "with_tax",
		"DROP INDEX orders_by": "orders_by_day", "SET ROLE audi": "auditors", "ALTER FUNCTION with_tax (": "numeric, numeric", "DROP TYPE moo": "mood", "SHOW statement_t": "statement_timeout",
		"ALTER TABLE orders DROP CONSTRAINT one_": "one_a_day", "DROP SCHEMA arch": "SCHEMA archive", "REFRESH MATERIALIZED VIEW spen": "spending",
	} {
		term.press(typed + "\t")
		term.stdout.await(t, completed)
		// This erases the line.
		term.press("\x15")
	}
}
