package clients

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts Freshet, and returns its URL and a way to stop it before the test ends.
func serve(t *testing.T, options engine.Options) (url string, stop func()) {
	t.Helper()
	e, err := engine.Open(options)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server, served := pgwire.NewServer(e, nil), make(chan error)
	go func() { served <- server.Serve(listener) }()
	stop = sync.OnceFunc(func() { must(t, errors.Join(server.Close(), <-served, e.Close())) })
	t.Cleanup(stop)
	return "postgres://freshet@" + listener.Addr().String() + "/freshet?sslmode=disable", stop
}

// freshet returns the URL of an empty database in memory.
func freshet(t *testing.T) string {
	t.Helper()
	url, _ := serve(t, engine.Options{Workers: 2})
	return url
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// execute runs statements on a connection of their own.
func execute(t *testing.T, url, sql string) {
	t.Helper()
	conn := connect(t, url)
	_, err := conn.Exec(t.Context(), sql)
	must(t, errors.Join(err, conn.Close(t.Context())))
}

// command runs a program, such as testserver.Python gives, that finds its database in
// DATABASE_URL, in JDBC_URL and in libpq's variables.
func command(t *testing.T, database string, program []string, args ...string) *exec.Cmd {
	t.Helper()
	parsed, err := url.Parse(database)
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	c := exec.CommandContext(ctx, program[0], slices.Concat(program[1:], args)...)
	user := parsed.User.Username()
	c.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PG") }),
		"DATABASE_URL="+database, "JDBC_URL=jdbc:postgresql://"+parsed.Host+parsed.Path+"?sslmode=disable&user="+user,
		"PGHOST="+parsed.Hostname(), "PGPORT="+parsed.Port(), "PGUSER="+user, "PGDATABASE="+parsed.Path[1:], "TZ=UTC", "LC_ALL=C.UTF-8")
	return c
}

// run requires a command to succeed, and returns what it printed.
func run(t *testing.T, database string, program []string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	c := command(t, database, program, args...)
	c.Stderr = &stderr
	output, err := c.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", c.Args, err, output, &stderr)
	}
	return string(output)
}
