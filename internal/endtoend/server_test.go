package endtoend

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
)

// database is the URL of Freshet or of PostgreSQL.
type database string

type server struct {
	*process
	database
}

// serve starts a server on a free port, with dir as its working directory.
func serve(t *testing.T, dir string, args ...string) server {
	t.Helper()
	p := freshet(t, dir, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	return server{p, announced(t, &p.stderr)}
}

// announced returns the database of the psql command that a process prints.
func announced(t *testing.T, output *transcript) database {
	t.Helper()
	port := output.await(t, `psql -h 127\.0\.0\.1 -p (\d+) -U freshet\n`)[1]
	return database("postgres://freshet@127.0.0.1:" + port + "/freshet")
}

// psql runs a script, going on after errors. Rows are printed bare, with | between values.
func (d database) psql(t *testing.T, script string) *process {
	t.Helper()
	c := command("", testserver.Psql(t), "-X", "-q", "-A", "-t", string(d))
	c.Stdin = strings.NewReader(script)
	return start(t, c).exits(0)
}

// connection has no need of psql.
type connection struct {
	t *testing.T
	*pgconn.PgConn
}

func (d database) connect(t *testing.T) connection {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), string(d))
	check(t, err)
	t.Cleanup(func() { conn.Conn().Close() })
	return connection{t, conn}
}

// try returns the rows of sql, a line each, with | between values.
func (c connection) try(sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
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

func (c connection) query(sql string) string {
	c.t.Helper()
	rows, err := c.try(sql)
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (c connection) expect(sql string, rows ...string) {
	c.t.Helper()
	equal(c.t, sql, c.query(sql), strings.Join(rows, "\n"))
}

// terminal is an interactive psql. On a pipe, psql would hold its output back.
type terminal struct {
	*process
	keyboard *os.File
}

func (d database) terminal(t *testing.T) terminal {
	t.Helper()
	return onTerminal(t, command("", testserver.Psql(t), "-X", "--no-readline", "-P", "pager=off", string(d)))
}

func onTerminal(t *testing.T, c *exec.Cmd) terminal {
	t.Helper()
	keyboard, device, err := pty.Open()
	check(t, err)
	defer device.Close()
	t.Cleanup(func() { keyboard.Close() })
	c.Stdin, c.Stdout, c.Stderr = device, device, device
	c.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := start(t, c)
	go func() { _, _ = io.Copy(&p.stdout, keyboard) }() // It ends with an error when psql does.
	p.stdout.await(t, `freshet=[#>] `)
	return terminal{p, keyboard}
}

func (term terminal) press(keys string) {
	term.t.Helper()
	_, err := term.keyboard.WriteString(keys)
	check(term.t, err)
}
