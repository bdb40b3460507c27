package testbinary

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
)

// Database is the URL of Freshet or of PostgreSQL.
type Database string

// Server is a running freshet serve.
type Server struct {
	*Process
	Database
}

// Serve starts a server on free ports, with dir as its working directory.
func Serve(t *testing.T, dir string, args ...string) Server {
	t.Helper()
	p := Freshet(t, dir, append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, args...)...)
	return Server{p, Announced(t, &p.Stderr)}
}

// Announced returns the database of the psql command that a process prints.
func Announced(t *testing.T, output *Transcript) Database {
	t.Helper()
	port := output.Await(t, `psql -h 127\.0\.0\.1 -p (\d+) -U freshet\n`)[1]
	return Database("postgres://freshet@127.0.0.1:" + port + "/freshet")
}

// Webhooks returns the URL to which a source's name is added, once a process has printed it.
func Webhooks(t *testing.T, output *Transcript) string {
	t.Helper()
	return output.Await(t, `Webhooks are at (\S+/)NAME\n`)[1]
}

// Psql runs a script, going on after errors. Rows are printed bare, with | between values.
func (d Database) Psql(t *testing.T, script string) *Process {
	t.Helper()
	c := Command("", testserver.Psql(t), "-X", "-q", "-A", "-t", string(d))
	c.Stdin = strings.NewReader(script)
	return Start(t, c).Exits(0)
}

// Connection has no need of psql.
type Connection struct {
	T *testing.T
	*pgconn.PgConn
}

// Connect opens a connection, which is closed when the test ends.
func (d Database) Connect(t *testing.T) Connection {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), string(d))
	Check(t, err)
	t.Cleanup(func() { conn.Conn().Close() })
	return Connection{t, conn}
}

// Try returns the rows of sql, a line each, with | between values.
func (c Connection) Try(sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	results, err := c.Exec(ctx, sql).ReadAll()
	var rows []string
	for _, result := range results {
		for _, row := range result.Rows {
			rows = append(rows, string(bytes.Join(row, []byte("|"))))
		}
	}
	return strings.Join(rows, "\n"), err
}

// Query is Try, and ends the test on an error.
func (c Connection) Query(sql string) string {
	c.T.Helper()
	rows, err := c.Try(sql)
	if err != nil {
		c.T.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// Expect ends the test unless sql gives these rows.
func (c Connection) Expect(sql string, rows ...string) {
	c.T.Helper()
	Equal(c.T, sql, c.Query(sql), strings.Join(rows, "\n"))
}
