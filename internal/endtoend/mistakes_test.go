package endtoend

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

const accountsScript = `CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(balance) FROM accounts;
INSERT INTO accounts VALUES (1, 10), (2, 20);`

// send writes messages without reading what comes back.
func (c connection) send(messages ...pgproto3.FrontendMessage) {
	c.t.Helper()
	for _, message := range messages {
		c.Frontend().Send(message)
	}
	check(c.t, c.Frontend().Flush())
}

// awaitMessage reads up to the first message of a type.
func awaitMessage[M pgproto3.BackendMessage](c connection) {
	c.t.Helper()
	for {
		message, err := c.ReceiveMessage(c.t.Context())
		check(c.t, err)
		switch message.(type) {
		case M:
			return
		case *pgproto3.ErrorResponse, *pgproto3.ReadyForQuery:
			c.t.Fatalf("unexpected %+v", message)
		}
	}
}

func TestMistakesHarmNeitherServerNorData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serve(t, dir)
	bystander := s.connect(t)
	bystander.query(accountsScript)

	for _, mistake := range []struct{ name, sql, want string }{
		{"syntax", "SELECT 'é' FROM accounts WHERE WHERE;",
			"ERROR:  syntax error at or near \"WHERE\"\nLINE 1: SELECT 'é' FROM accounts WHERE WHERE;\n" + strings.Repeat(" ", 39) + "^\n"},
		{"unknown column", "SELECT id,\n  savings FROM accounts;",
			"ERROR:  column \"savings\" does not exist\nLINE 2:   savings FROM accounts;\n          ^\n"},
		{"bad value in COPY", "COPY accounts FROM STDIN;\n3\t30\n4\tforty\n\\.",
			"ERROR:  invalid input syntax for type integer: \"forty\"\nCONTEXT:  COPY accounts, line 2, column balance"},
		{"repeated key in COPY", "COPY accounts FROM STDIN;\n3\t30\n1\t5\n\\.", "Key (id)=(1) already exists"},
		{"failure on a later row", "UPDATE accounts SET balance = 100 / (2 - id);", "ERROR:  division by zero"},
		{"100,000 terms", "SELECT 1" + strings.Repeat("+1", 100_000) + ";", "ERROR:  statement is nested more than"},
	} {
		t.Run(mistake.name, func(t *testing.T) {
			psql := s.psql(t, mistake.sql+"\nSELECT * FROM total;\n")
			contains(t, psql.stderr.String(), mistake.want)
			equal(t, "the session's next result", psql.stdout.String(), "2|30\n")
		})
	}

	copier := s.connect(t)
	copier.send(&pgproto3.Query{String: "COPY accounts FROM STDIN"})
	awaitMessage[*pgproto3.CopyInResponse](copier)
	for id := 3; id < 10_000; id++ {
		copier.Frontend().Send(&pgproto3.CopyData{Data: fmt.Appendf(nil, "%d\t1\n", id)})
	}
	copier.send()
	subscriber := s.connect(t)
	subscriber.send(&pgproto3.Query{String: "SUBSCRIBE (SELECT id + 1 FROM accounts)"})
	awaitMessage[*pgproto3.DataRow](subscriber)
	writer := s.connect(t)
	writer.query("BEGIN; DELETE FROM accounts")
	for _, dropped := range []connection{copier, subscriber, writer} {
		check(t, dropped.Conn().Close())
	}

	bystander.query("INSERT INTO accounts VALUES (3, 5)")
	bystander.expect("SELECT * FROM total", "3|35")
	s.signal(syscall.SIGTERM).exits(0)
	serve(t, dir).connect(t).expect("SELECT * FROM total", "3|35")
}

func TestBadRecordIsReportedUntilItIsFixed(t *testing.T) {
	t.Parallel()
	const script = "CREATE SOURCE stock (item text, n int) FROM FILES 'stock.csv';\nSELECT sum(n) FROM stock;\n"
	dir := directory(t, "stock.sql", script, "stock.csv", "item,n\nnut,1\nbolt,two\nscrew,4\n")

	run := freshet(t, dir, "run", "stock.sql", "--format", "csv").exits(3)
	equal(t, "run's result", run.stdout.String(), "sum\n5\n")
	contains(t, run.stderr.String(), `stock.sql:2: WARNING: source "stock" has 1 rejected record`, "stock.csv:3: ", `"two"`)

	s := serve(t, dir)
	psql := s.psql(t, script+"SELECT source, location, record FROM freshet.source_errors;")
	contains(t, psql.stderr.String(), `WARNING:  source "stock" has 1 rejected record`, "freshet.source_errors")
	contains(t, psql.stdout.String(), "5\nstock|", "stock.csv:3|bolt,two\n")

	write(t, filepath.Join(dir, "stock.csv"), "item,n\nnut,1\nbolt,2\nscrew,4\n")
	psql = s.psql(t, "SYNC; SELECT sum(n) FROM stock; SELECT count(*) FROM freshet.source_errors;")
	equal(t, "psql's output", psql.stderr.String()+psql.stdout.String(), "7\n0\n")
	freshet(t, dir, "run", "stock.sql").exits(0)
}
