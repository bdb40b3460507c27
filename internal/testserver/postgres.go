package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// PostgresServer is a running PostgreSQL with a directory of its own.
type PostgresServer struct {
	// URL names an empty database, for the superuser postgres.
	URL string

	supervised
}

// Postgres returns the URL of an empty database on a new server, which is
// stopped when the test ends. It has the C locale, UTF-8 and the zone UTC.
func Postgres(tb testing.TB) string {
	tb.Helper()
	server, err := StartPostgres(false)
	require(tb, err)
	tb.Cleanup(server.Stop)
	return server.URL
}

// Psql returns the path of psql.
func Psql(tb testing.TB) string {
	tb.Helper()
	return Program(tb, "psql")
}

// Program returns the path of one of PostgreSQL's programs, such as pg_dump.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := postgresProgram(name)
	require(tb, err)
	return path
}

// StartPostgres starts a server like that of Postgres. A durable one keeps
// PostgreSQL's default of syncing each commit. A setting is given as --name=value.
func StartPostgres(durable bool, settings ...string) (*PostgresServer, error) {
	initdb, err := postgresProgram("initdb")
	if err != nil {
		return nil, err
	}
	return startPostgresFrom(filepath.Dir(initdb), durable, settings)
}

func startPostgresFrom(bin string, durable bool, settings []string) (_ *PostgresServer, err error) {
	// Another process may take the port before the server binds it.
	for range startAttempts {
		server := &PostgresServer{}
		if err = server.start(bin, durable, settings); err == nil {
			return server, nil
		}
		server.Stop()
	}
	return nil, err
}

func (s *PostgresServer) start(bin string, durable bool, settings []string) error {
	made, err := unprivileged("mktemp", "-d", filepath.Join(os.TempDir(), "freshet-postgres-XXXXXX")).CombinedOutput()
	if err != nil {
		return fmt.Errorf("make a directory for PostgreSQL: %w: %s", err, made)
	}
	s.dir = strings.TrimSpace(string(made))
	data := filepath.Join(s.dir, "data")
	initdb := unprivileged(filepath.Join(bin, "initdb"), "-D", data,
		"--locale=C", "-E", "UTF8", "-U", "postgres", "-A", "trust", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, output)
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	args := []string{"-c", supervisor, "sh", s.dir, "QUIT", filepath.Join(bin, "postgres"), "-D", data,
		"--listen_addresses=127.0.0.1", fmt.Sprintf("--port=%d", port), "--unix_socket_directories=", "--TimeZone=UTC"}
	if !durable {
		args = append(args, "--fsync=off", "--full_page_writes=off", "--jit=off")
	}
	s.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
	return s.launch("PostgreSQL", unprivileged("sh", append(args, settings...)...), "ready to accept connections", "FATAL")
}

// unprivileged returns a command that does not run as root, which PostgreSQL refuses.
func unprivileged(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	if os.Geteuid() == 0 {
		command = exec.Command("runuser", append([]string{"-u", "postgres", "--", program}, args...)...)
	}
	command.Dir = os.TempDir()
	command.Env = append(os.Environ(), "LC_ALL=C")
	return command
}

// postgresProgram finds one of PostgreSQL's programs, preferring version 15.
func postgresProgram(name string) (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name) // The pattern is well formed.
	slices.Reverse(debian)
	for _, candidate := range append([]string{"/usr/lib/postgresql/15/bin/" + name, name}, debian...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.EvalSymlinks(path)
		}
	}
	return "", fmt.Errorf("%s is %w: install PostgreSQL 15 (apt-get install postgresql, "+
		"or brew install postgresql@15) and put its programs on PATH", name, ErrNotInstalled)
}
