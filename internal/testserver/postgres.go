package testserver

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	startTimeout  = time.Minute
	startAttempts = 3
)

// supervisor runs the command after its first argument until its own input
// closes, then removes the directory in that argument. The input closes however
// the test process ends, so not even a killed test leaves a server behind.
const supervisor = `dir=$1; shift
"$@" </dev/null >"$dir/log" 2>&1 &
server=$!
read -r _
kill -QUIT $server 2>/dev/null
wait $server
rm -rf "$dir"`

// PostgresServer is a running PostgreSQL with a directory of its own.
type PostgresServer struct {
	// URL names an empty database, for the superuser postgres.
	URL string

	dir      string
	process  *exec.Cmd
	lifeline io.Closer
	stop     sync.Once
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
	path, err := postgresProgram("psql")
	require(tb, err)
	return path
}

// StartPostgres starts a server like that of Postgres. A durable one keeps
// PostgreSQL's default of syncing each commit.
func StartPostgres(durable bool) (*PostgresServer, error) {
	initdb, err := postgresProgram("initdb")
	if err != nil {
		return nil, err
	}
	// Another process may take the port before the server binds it.
	for range startAttempts {
		server := &PostgresServer{}
		if err = server.start(filepath.Dir(initdb), durable); err == nil {
			return server, nil
		}
		server.Stop()
	}
	return nil, err
}

// Stop ends the server, waits for it, and removes its data.
func (s *PostgresServer) Stop() {
	s.stop.Do(func() {
		if s.process != nil {
			s.lifeline.Close()
			_ = s.process.Wait() // The status is that of the clean-up, repeated below.
		}
		os.RemoveAll(s.dir)
	})
}

func (s *PostgresServer) start(bin string, durable bool) error {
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
	args := []string{"-c", supervisor, "sh", s.dir, filepath.Join(bin, "postgres"), "-D", data,
		"--listen_addresses=127.0.0.1", fmt.Sprintf("--port=%d", port), "--unix_socket_directories=", "--TimeZone=UTC"}
	if !durable {
		args = append(args, "--fsync=off", "--full_page_writes=off", "--jit=off")
	}
	process := unprivileged("sh", args...)
	// In its own group, the supervisor outlives a Ctrl-C and can clean up.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.lifeline, err = process.StdinPipe(); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	s.process = process
	s.URL = fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", port)
	return s.awaitReady()
}

// awaitReady reads the log, since what answers on the port could be a stranger.
func (s *PostgresServer) awaitReady() error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(10 * time.Millisecond) {
		content, _ := os.ReadFile(filepath.Join(s.dir, "log")) // It may not exist yet.
		switch log := string(content); {
		case strings.Contains(log, "ready to accept connections"):
			return nil
		case strings.Contains(log, "FATAL"), time.Now().After(deadline):
			return fmt.Errorf("PostgreSQL did not start:\n%s", log)
		}
	}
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
