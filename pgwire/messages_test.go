package pgwire

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

type messages = []pgproto3.FrontendMessage

// exchange sends messages and describes the answers, up to the first ReadyForQuery.
func exchange(t *testing.T, frontend *pgproto3.Frontend, sent messages) string {
	for _, message := range sent {
		frontend.Send(message)
	}
	must(t, frontend.Flush())
	var answers []string
	for {
		message, err := frontend.Receive()
		must(t, err)
		answer := strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
		switch message := message.(type) {
		case *pgproto3.ReadyForQuery:
			return strings.Join(append(answers, string(message.TxStatus)), ", ")
		case *pgproto3.ErrorResponse:
			if answer = message.Code + constraintFields(message); strings.HasPrefix(message.Message, "syntax error") {
				t.Errorf("%+v: %s", sent[0], message.Message)
			}
		case *pgproto3.CopyData:
			answer = fmt.Sprintf("%q", message.Data)
		case *pgproto3.NoticeResponse:
			answer = message.Severity + " " + message.Code
		case *pgproto3.RowDescription:
			for _, field := range message.Fields {
				answer += fmt.Sprintf(" %s:%d:%d:%d", field.Name, field.DataTypeOID, field.TypeModifier, field.Format)
			}
		case *pgproto3.DataRow:
			answer = fmt.Sprintf("%q", message.Values)
		case *pgproto3.CommandComplete:
			answer = string(message.CommandTag)
		case *pgproto3.ParameterDescription, *pgproto3.ParameterStatus, *pgproto3.CopyInResponse, *pgproto3.CopyOutResponse:
			answer = fmt.Sprint(message)
		}
		answers = append(answers, answer)
	}
}

func constraintFields(e *pgproto3.ErrorResponse) string {
	if e.TableName == "" {
		return ""
	}
	return fmt.Sprintf(" %q", []string{e.SchemaName, e.TableName, e.ColumnName, e.ConstraintName})
}

func query(sql string) messages { return messages{&pgproto3.Query{String: sql}} }

// queries has a query for each line.
func queries(lines string) (sent []messages) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		sent = append(sent, query(strings.TrimSpace(line)))
	}
	return sent
}

// PostgreSQL describes rows before it runs a query, and Freshet once it has one.
var describedInVain = regexp.MustCompile(`RowDescription[^,]*, (\d\w{4}[, ])`)

// compare requires the same answers of both servers.
func compare(t *testing.T, conversation []messages) {
	t.Helper()
	url, _ := serve(t)
	ours, theirs := connect(t, url).PgConn().Frontend(), connect(t, postgres(t)).PgConn().Frontend()
	for i, sent := range conversation {
		if got, want := exchange(t, ours, sent), exchange(t, theirs, sent); got != want && got != describedInVain.ReplaceAllString(want, "$1") {
			t.Errorf("%d: %+v:\n got %.1000s\nwant %.1000s", i, sent[0], got, want)
		}
	}
}

func TestMessagesAreAnsweredAsPostgreSQLDoes(t *testing.T) {
	bind := func(statement, parameter string) *pgproto3.Bind {
		return &pgproto3.Bind{PreparedStatement: statement, Parameters: [][]byte{[]byte(parameter)}, ResultFormatCodes: []int16{1, 0}}
	}
	execute, sync := &pgproto3.Execute{}, &pgproto3.Sync{}
	compare(t, []messages{
		query(" ; "),
		query("CREATE TABLE t (n int PRIMARY KEY, s varchar(3))"),
		query("INSERT INTO t VALUES (1, 'a'), (2, NULL); INSERT INTO t VALUES (3, 'c'); SELECT * FROM t WHERE n > 5"),
		query("INSERT INTO t VALUES (4, 'd'); INSERT INTO t VALUES (1, 'e'); SELECT 1"),
		query("SELECT count(*) FROM t"),
		query("SELECT $1"),
		query("SET application_name = 'test'"),
		{&pgproto3.Parse{Name: "s", Query: "SELECT * FROM t WHERE n >= $1 ORDER BY n"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, sync},
		{bind("s", "1"), &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 2}, &pgproto3.Execute{MaxRows: 1}, execute, sync},
		{execute, sync},
		{bind("s", "x"), execute, &pgproto3.Parse{Query: "SELECT 1"}, sync},
		{bind("other", "1"), execute, sync},
		{&pgproto3.Bind{PreparedStatement: "s"}, sync},
		{&pgproto3.Parse{Name: "s", Query: "SELECT 1"}, sync},
		{&pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, sync},
		{&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, execute, sync},
		{&pgproto3.Parse{Query: "DELETE FROM t WHERE n = $1"}, bind("", "3"), &pgproto3.Describe{ObjectType: 'P'}, execute, sync},
		{&pgproto3.Query{String: "COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("8\ta\n")}, &pgproto3.CopyFail{Message: "no"}},
		{&pgproto3.Parse{Query: "COPY t FROM STDIN"}, &pgproto3.Bind{}, execute, sync, &pgproto3.CopyData{Data: []byte("9\ta\n")}, &pgproto3.CopyDone{}, sync},
		{&pgproto3.Parse{Query: "UPDATE t SET n = n + $1"}, bind("", "100"), execute, bind("", "2147483647"), execute, sync},
		{&pgproto3.Parse{Query: "UPDATE t SET n = n + $1"}, bind("", "100"), execute, &pgproto3.Flush{}, bind("", "-100"), execute, sync},
		query("INSERT INTO t VALUES (20); SHOW TimeZone; INSERT INTO t VALUES (20)"),
		query("INSERT INTO t VALUES (21); BEGIN; INSERT INTO t VALUES (22); ROLLBACK"),
		query("INSERT INTO t VALUES (23); COMMIT; INSERT INTO t VALUES (24); ROLLBACK; INSERT INTO t VALUES (25)"),
		query("BEGIN"),
		{&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", Parameters: [][]byte{{'1'}}}, &pgproto3.Execute{Portal: "p", MaxRows: 1}, sync},
		query("UPDATE t SET s = 'new'; SELECT 1 / (n - 1) FROM t WHERE n = 1"),
		query("SELECT 1"),
		{&pgproto3.Execute{Portal: "p", MaxRows: 1}, sync},
		query("COMMIT"),
		query("SELECT * FROM t ORDER BY n"),
		query("DEALLOCATE s"),
		{&pgproto3.Close{ObjectType: 'S', Name: "s"}, bind("s", "1"), sync},
	})
}

func TestViolationsNameWhatTheyConcern(t *testing.T) {
	compare(t, queries(`
		CREATE SCHEMA s; CREATE TABLE s.parent (id int PRIMARY KEY, code int UNIQUE NOT NULL CHECK (code > 0))
		CREATE TABLE child (parent int REFERENCES s.parent, name text); CREATE UNIQUE INDEX named ON child (lower(name))
		INSERT INTO s.parent VALUES (1, 1); INSERT INTO child VALUES (1, 'a')
		INSERT INTO s.parent VALUES (1, 2)
		INSERT INTO s.parent VALUES (2, 1)
		INSERT INTO s.parent VALUES (2, NULL)
		UPDATE s.parent SET code = 0
		INSERT INTO child VALUES (2, 'b')
		INSERT INTO child VALUES (1, 'A')
		DELETE FROM s.parent`))
}
