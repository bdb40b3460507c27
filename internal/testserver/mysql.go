package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
)

// MySQLServer is a running MySQL with a directory of its own.
type MySQLServer struct {
	// Port is on 127.0.0.1. The user root has no password.
	Port int

	bin string
	supervised
}

// MySQL returns a new server, which is stopped when the test ends. Its zone is
// UTC, and it compares text by bytes, as Freshet does. A setting is given as --name=value.
func MySQL(tb testing.TB, settings ...string) *MySQLServer {
	tb.Helper()
	mysqld, err := exec.LookPath("mysqld")
	if err != nil {
		require(tb, fmt.Errorf("mysqld is %w: install MySQL 9 (conda-forge's mysql-server and mysql-client) and put its programs on PATH", ErrNotInstalled))
	}
	// Another process may take the port before the server binds it.
	for range startAttempts {
		server := &MySQLServer{bin: filepath.Dir(mysqld)}
		if err = server.start(settings); err == nil {
			tb.Cleanup(server.Stop)
			return server
		}
		server.Stop()
	}
	tb.Fatal(err)
	return nil
}

// Client returns a command that runs mysql or mysqldump against the server.
func (s *MySQLServer) Client(program string, args ...string) *exec.Cmd {
	connection := []string{"--no-defaults", "--host=127.0.0.1", "--port=" + strconv.Itoa(s.Port), "--user=root", "--default-character-set=utf8mb4"}
	return exec.Command(filepath.Join(s.bin, program), append(connection, args...)...)
}

func (s *MySQLServer) start(settings []string) (err error) {
	if s.dir, err = os.MkdirTemp("", "freshet-mysql-"); err != nil {
		return err
	}
	server := []string{filepath.Join(s.bin, "mysqld"), "--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"),
		"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0", "--sync-binlog=0", "--innodb-redo-log-capacity=8M"}
	if os.Geteuid() == 0 {
		server = append(server, "--user=root")
	}
	if output, err := exec.Command(server[0], slices.Concat(server[1:], []string{"--initialize-insecure"})...).CombinedOutput(); err != nil {
		return fmt.Errorf("initialize MySQL: %w: %s", err, output)
	}
	if s.Port, err = freePort(); err != nil {
		return err
	}
	args := slices.Concat([]string{"-c", supervisor, "sh", s.dir, "KILL"}, server, []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.Port), "--socket=" + filepath.Join(s.dir, "socket"), "--mysqlx=OFF",
		"--default-time-zone=+00:00", "--character-set-server=utf8mb4", "--collation-server=utf8mb4_0900_bin"}, settings)
	return s.launch("MySQL", exec.Command("sh", args...), "ready for connections", "Aborting")
}
