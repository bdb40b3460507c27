package testserver

import (
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
)

// ErrNotInstalled is in the chain of the error for a missing program.
var ErrNotInstalled = errors.New("not installed")

// require ends the test if err is set: by skipping it, where a program is
// missing and servers are optional.
func require(tb testing.TB, err error) {
	tb.Helper()
	switch {
	case err == nil:
	case errors.Is(err, ErrNotInstalled) && os.Getenv("FRESHET_REQUIRE_SERVERS") != "1":
		tb.Skip(err)
	default:
		tb.Fatal(err)
	}
}

// freePort returns a loopback port that was free a moment ago.
func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
