package endtoend

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

const accountsScript = `CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(balance) FROM accounts;
INSERT INTO accounts VALUES (1, 10), (2, 20);`

// send writes messages without reading what comes back.
func send(c Connection, messages ...pgproto3.FrontendMessage) {
	c.T.Helper()
	for _, message := range messages {
		c.Frontend().Send(message)
	}
	Check(c.T, c.Frontend().Flush())
}

// awaitMessage reads up to the first message of a type.
func awaitMessage[M pgproto3.BackendMessage](c Connection) {
	c.T.Helper()
	for {
		message, err := c.ReceiveMessage(c.T.Context())
		Check(c.T, err)
		switch message.(type) {
		case M:
			return
		case *pgproto3.ErrorResponse, *pgproto3.ReadyForQuery:
			c.T.Fatalf("unexpected %+v", message)
		}
	}
}

func TestMistakesHarmNeitherServerNorData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := Serve(t, dir)
	bystander := s.Connect(t)
	bystander.Query(accountsScript)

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
			psql := s.Psql(t, mistake.sql+"\nSELECT * FROM total;\n")
			Contains(t, psql.Stderr.String(), mistake.want)
			Equal(t, "the session's next result", psql.Stdout.String(), "2|30\n")
		})
	}

	copier := s.Connect(t)
	send(copier, &pgproto3.Query{String: "COPY accounts FROM STDIN"})
	awaitMessage[*pgproto3.CopyInResponse](copier)
	for id := 3; id < 10_000; id++ {
		copier.Frontend().Send(&pgproto3.CopyData{Data: fmt.Appendf(nil, "%d\t1\n", id)})
	}
	send(copier)
	subscriber := s.Connect(t)
	send(subscriber, &pgproto3.Query{String: "SUBSCRIBE (SELECT id + 1 FROM accounts)"})
	awaitMessage[*pgproto3.DataRow](subscriber)
	writer := s.Connect(t)
	writer.Query("BEGIN; DELETE FROM accounts")
	for _, dropped := range []Connection{copier, subscriber, writer} {
		Check(t, dropped.Conn().Close())
	}

	bystander.Query("INSERT INTO accounts VALUES (3, 5)")
	bystander.Expect("SELECT * FROM total", "3|35")
	s.Signal(syscall.SIGTERM).Exits(0)
	Serve(t, dir).Connect(t).Expect("SELECT * FROM total", "3|35")
}

func TestBadRecordIsReportedUntilItIsFixed(t *testing.T) {
	t.Parallel()
	const script = "CREATE SOURCE stock (item text, n int) FROM FILES 'stock.csv';\nSELECT sum(n) FROM stock;\n"
	dir := Directory(t, "stock.sql", script, "stock.csv", "item,n\nnut,1\nbolt,two\nscrew,4\n")

	run := Freshet(t, dir, "run", "stock.sql", "--format", "csv").Exits(3)
	Equal(t, "run's result", run.Stdout.String(), "sum\n5\n")
	Contains(t, run.Stderr.String(), `stock.sql:2: WARNING: source "stock" has 1 rejected record`, "stock.csv:3: ", `"two"`)

	s := Serve(t, dir)
	psql := s.Psql(t, script+"SELECT source, location, record FROM freshet.source_errors;")
	Contains(t, psql.Stderr.String(), `WARNING:  source "stock" has 1 rejected record`, "freshet.source_errors")
	Contains(t, psql.Stdout.String(), "5\nstock|", "stock.csv:3|bolt,two\n")

	Write(t, filepath.Join(dir, "stock.csv"), "item,n\nnut,1\nbolt,2\nscrew,4\n")
	psql = s.Psql(t, "SYNC; SELECT sum(n) FROM stock; SELECT count(*) FROM freshet.source_errors;")
	Equal(t, "psql's output", psql.Stderr.String()+psql.Stdout.String(), "7\n0\n")
	Freshet(t, dir, "run", "stock.sql").Exits(0)
}
