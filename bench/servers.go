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
	dir  string
	stop func()
}

func startPostgres(ctx context.Context) (*server, error) {
	postgres, err := testserver.StartPostgres(true)
	if err != nil {
		return nil, err
	}
	s := &server{stop: postgres.Stop}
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
	command := exec.Command(binary, "serve", "--data", filepath.Join(dir, "data"), "--listen", address)
	if err := command.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: run make build first", err), os.RemoveAll(dir))
	}
	s := &server{dir: dir, stop: func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		_ = os.RemoveAll(dir)
	}}
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if s.PgConn, err = pgconn.Connect(ctx, "postgres://freshet@"+address+"/freshet"); err == nil {
			return s, nil
		}
	}
	s.stop()
	return nil, err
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
