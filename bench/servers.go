package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
)

// server is a durable database in a directory of its own, with one connection.
type server struct {
	*pgconn.PgConn
	// dir has room for files that the benchmark makes.
	dir string
	url string
	// command and pid are set for Freshet.
	command *exec.Cmd
	pid     int
	stop    func()
}

func startPostgres(ctx context.Context, settings ...string) (*server, error) {
	postgres, err := testserver.StartPostgres(true, settings...)
	if err != nil {
		return nil, err
	}
	s := &server{url: postgres.URL, stop: postgres.Stop}
	if s.PgConn, err = pgconn.Connect(ctx, postgres.URL); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func startFreshet(ctx context.Context, binary string, flags ...string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	dir, err := os.MkdirTemp("", "freshet-bench-")
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	s := &server{dir: dir, url: "postgres://freshet@" + address + "/freshet?sslmode=disable"}
	s.command = exec.Command(binary, append([]string{"serve", "--data", filepath.Join(dir, "data"), "--listen", address, "--http", "off"}, flags...)...)
	s.stop = func() { _, _ = s.halt(syscall.SIGKILL), os.RemoveAll(dir) }
	if err := s.start(ctx); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// start runs Freshet on its directory, and connects.
func (s *server) start(ctx context.Context) (err error) {
	s.command = exec.Command(s.command.Path, s.command.Args[1:]...)
	if err := s.command.Start(); err != nil {
		return fmt.Errorf("%w: run make build first", err)
	}
	s.pid = s.command.Process.Pid
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var conn *pgconn.PgConn
		if conn, err = pgconn.Connect(ctx, s.url); err == nil {
			s.PgConn = conn
			return nil
		}
	}
	return err
}

// halt ends Freshet, which must exit with 0 unless it is killed.
func (s *server) halt(signal syscall.Signal) error {
	if s.command.Process == nil {
		return nil
	}
	if err := errors.Join(s.command.Process.Signal(signal), s.command.Wait()); signal != syscall.SIGKILL {
		return err
	}
	return nil
}

// startBoth returns PostgreSQL, with some settings, and Freshet.
func startBoth(ctx context.Context, s *settings, postgresSettings ...string) (postgres, freshet *server, err error) {
	if postgres, err = startPostgres(ctx, postgresSettings...); err != nil {
		return nil, nil, err
	}
	if freshet, err = startFreshet(ctx, s.binary); err != nil {
		postgres.close()
	}
	return postgres, freshet, err
}

// connect opens more connections, which last as long as the server.
func (s *server) connect(ctx context.Context, count int) (conns []*pgconn.PgConn, err error) {
	stop := s.stop
	s.stop = func() {
		for _, conn := range conns {
			_ = conn.Close(context.Background())
		}
		stop()
	}
	for range count {
		conn, err := pgconn.Connect(ctx, s.url)
		if err != nil {
			return conns, err
		}
		conns = append(conns, conn)
	}
	return conns, nil
}

func (s *server) close() {
	_ = s.Close(context.Background())
	s.stop()
}

// exec runs statements, and returns the rows of the last as text.
func (s *server) exec(ctx context.Context, statements ...string) (string, error) {
	var rows [][][]byte
	for _, sql := range statements {
		results, err := s.Exec(ctx, sql).ReadAll()
		if err != nil {
			return "", fmt.Errorf("%s: %w", sql, err)
		}
		rows = results[0].Rows
	}
	return fmt.Sprintf("%s", rows), nil
}
