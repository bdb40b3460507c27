package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/freshet-db/freshet/console"
	"github.com/freshet-db/freshet/engine"
)

const (
	defaultHTTPAddress = "127.0.0.1:5455"
	webhooksLine       = "Webhooks are at %s/v1/sources/NAME\n"
)

// httpFlag is --http.
type httpFlag struct {
	// address is nil for off.
	address *net.TCPAddr
	given   bool
	// anyPort has a free port taken if the default one is not.
	anyPort bool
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
	// url has no slash at its end.
	url    string
	logger *slog.Logger
}

// open goes without HTTP if the default address is taken.
func (f *httpFlag) open(options console.Options) (httpAPI, error) {
	if f.address == nil {
		return httpAPI{}, nil
	}
	listener, err := net.ListenTCP("tcp", f.address)
	if errors.Is(err, syscall.EADDRINUSE) && !f.given && f.anyPort {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: f.address.IP})
	}
	scheme := "http"
	switch {
	case errors.Is(err, syscall.EADDRINUSE) && !f.given:
		options.Logger.Warn("going on without HTTP, so there is no console and WEBHOOK sources get no requests: its address is taken; choose another with --http", "address", f.address)
		return httpAPI{}, nil
	case err != nil:
		return httpAPI{}, fmt.Errorf("%w; choose another address with --http, or pass off", err)
	case options.Certificate != nil:
		scheme = "https"
	case !f.address.IP.IsLoopback():
		options.Logger.Warn("serving HTTP beyond loopback without TLS, so passwords, tokens and rows can be read on the network")
	}
	host, port := dialled(listener)
	return httpAPI{console.NewServer(options), listener, scheme + "://" + net.JoinHostPort(host, port), options.Logger}, nil
}

// start answers requests until close. Those that came since open have been waiting.
func (a httpAPI) start() {
	if a.server == nil {
		return
	}
	go func() {
		if err := a.server.Serve(a.listener); err != nil {
			a.logger.Error("HTTP has stopped", "error", err)
		}
	}()
}

// attach makes the server ready.
func (a httpAPI) attach(e *engine.Engine) {
	if a.server != nil {
		a.server.Attach(e)
	}
}

// close may be called again.
func (a httpAPI) close() {
	if a.server != nil {
		// Either fails only if it was closed already.
		_, _ = a.server.Close(), a.listener.Close()
	}
}
