package sqllogictest

import (
	"errors"
	"fmt"
	"net"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

// startEmbedded serves a new database in memory, on a free loopback port.
func startEmbedded(options engine.Options) (url string, stop func() error, err error) {
	e, err := engine.Open(options)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, errors.Join(err, e.Close())
	}
	server := pgwire.NewServer(e, nil)
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	stop = func() error { return errors.Join(server.Close(), <-served, e.Close()) }
	return fmt.Sprintf("postgres://freshet@%s/freshet?sslmode=disable&timezone=UTC", listener.Addr()), stop, nil
}
