package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"syscall"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

const defaultAddress = "127.0.0.1:5454"

// resolveLoopback refuses an address that other machines could reach.
func resolveLoopback(text string) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, fmt.Errorf("--listen needs a host and a port, such as %s: %w", defaultAddress, err)
	}
	if !address.IP.IsLoopback() {
		return nil, fmt.Errorf("will not listen on %s: there is no authentication yet, so whoever reached the port could read and write "+
			"your data and files; use a loopback address such as %s, and an SSH tunnel from other machines", text, defaultAddress)
	}
	return address, nil
}

func listen(address *net.TCPAddr) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("%w; choose another port with --listen", err)
	}
	return listener, err
}

func psqlCommand(listener *net.TCPListener) string {
	address := listener.Addr().(*net.TCPAddr)
	return fmt.Sprintf("psql -h %s -p %d -U freshet", address.IP, address.Port)
}

// serveUntilDone answers clients until ctx ends or something fails, and then
// closes the engine and the listener.
func serveUntilDone(ctx context.Context, e *engine.Engine, listener net.Listener, logger *slog.Logger) (err error) {
	server := pgwire.NewServer(e, logger)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case <-ctx.Done():
	case <-e.Done():
		err = engineFailure(e)
	case err = <-served:
	}
	// The server goes first, since the engine would wait for a client that has stopped reading.
	return errors.Join(err, server.Close(), e.Close())
}

func engineFailure(e *engine.Engine) error {
	return fmt.Errorf("the database has stopped: %w", e.Err())
}
