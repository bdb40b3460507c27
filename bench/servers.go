package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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
	// pid is set for Freshet.
	pid  int
	stop func()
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

func startFreshet(ctx context.Context, binary string) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	dir, err := os.MkdirTemp("", "freshet-bench-")
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	command := exec.Command(binary, "serve", "--data", filepath.Join(dir, "data"), "--listen", address, "--http", "off")
	if err := command.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: run make build first", err), os.RemoveAll(dir))
	}
	s := &server{dir: dir, pid: command.Process.Pid, url: "postgres://freshet@" + address + "/freshet?sslmode=disable", stop: func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		_ = os.RemoveAll(dir)
	}}
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if s.PgConn, err = pgconn.Connect(ctx, s.url); err == nil {
			return s, nil
		}
	}
	s.stop()
	return nil, err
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
