package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/console"
	"github.com/freshet-db/freshet/engine"
)

const defaultHTTPAddress = "127.0.0.1:5455"

// httpFlag is --http.
type httpFlag struct {
	// address is nil for off.
	address *net.TCPAddr
	given   bool
}

func (f *httpFlag) register(flags *pflag.FlagSet, usage string) {
	f.address, _ = net.ResolveTCPAddr("tcp", defaultHTTPAddress) // It is valid.
	flags.Var(f, "http", usage)
}

func (f *httpFlag) Type() string { return "address" }

func (f *httpFlag) String() string {
	if f.address == nil {
		return "off"
	}
	return f.address.String()
}

func (f *httpFlag) Set(text string) (err error) {
	if f.address, f.given = nil, true; text == "off" {
		return nil
	}
	if f.address, err = net.ResolveTCPAddr("tcp", text); err != nil || text == "" {
		return fmt.Errorf("it needs a host and a port, such as %s, or off", defaultHTTPAddress)
	}
	return nil
}

// httpAPI is the HTTP server, with its port open. The zero value is none.
type httpAPI struct {
	server   *console.Server
	listener net.Listener
	scheme   string
	logger   *slog.Logger
}

// open goes without HTTP if the default address is taken.
func (f *httpFlag) open(e *engine.Engine, certificate *tls.Certificate, logger *slog.Logger) (httpAPI, error) {
	if f.address == nil {
		return httpAPI{}, nil
	}
	listener, err := net.ListenTCP("tcp", f.address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE) && !f.given:
		logger.Warn("going on without HTTP, so WEBHOOK sources get no requests: its address is taken; choose another with --http", "address", f.address)
		return httpAPI{}, nil
	case err != nil:
		return httpAPI{}, fmt.Errorf("%w; choose another address with --http, or pass off", err)
	case certificate != nil:
		return httpAPI{console.NewServer(e, certificate, logger), listener, "https", logger}, nil
	case !f.address.IP.IsLoopback():
		logger.Warn("serving HTTP beyond loopback without TLS, so tokens and rows can be read on the network")
	}
	return httpAPI{console.NewServer(e, nil, logger), listener, "http", logger}, nil
}

// start answers requests until close. Those that came since open have been waiting.
func (a httpAPI) start() {
	if a.server == nil {
		return
	}
	fmt.Fprintf(os.Stderr, "Webhooks are at %s://%s/v1/sources/NAME\n", a.scheme, a.listener.Addr())
	go func() {
		if err := a.server.Serve(a.listener); err != nil {
			a.logger.Error("HTTP has stopped", "error", err)
		}
	}()
}

// close may be called again.
func (a httpAPI) close() {
	if a.server != nil {
		// Either fails only if it was closed already.
		_, _ = a.server.Close(), a.listener.Close()
	}
}
