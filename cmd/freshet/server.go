package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

const defaultAddress = "127.0.0.1:5454"

func resolveAddress(text string) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, fmt.Errorf("--listen needs a host and a port, such as %s: %w", defaultAddress, err)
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

// dialled returns where a client on this machine finds a listener.
func dialled(listener *net.TCPListener) (host, port string) {
	address := listener.Addr().(*net.TCPAddr)
	if host = address.IP.String(); address.IP.IsUnspecified() {
		host = "localhost"
	}
	return host, strconv.Itoa(address.Port)
}

func psqlCommand(listener *net.TCPListener) string {
	host, port := dialled(listener)
	return fmt.Sprintf("psql -h %s -p %s -U freshet", host, port)
}

// serveUntilDone answers clients until ctx ends or something fails, and then
// closes the listeners, lets the sinks catch up, and closes the engine.
func serveUntilDone(ctx context.Context, e *engine.Engine, server *pgwire.Server, listener net.Listener, api httpAPI) (err error) {
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case <-ctx.Done():
	case <-e.Done():
		err = engineFailure(e)
	case err = <-served:
	}
	api.close()
	// The server goes first, since the engine would wait for a client that has stopped reading.
	if err = errors.Join(err, server.Close()); e.Err() == nil {
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		e.Drain(draining)
	}
	return errors.Join(err, e.Close())
}

func engineFailure(e *engine.Engine) error {
	return fmt.Errorf("the database has stopped: %w", e.Err())
}
