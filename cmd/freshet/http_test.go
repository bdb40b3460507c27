package main

import (
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/console"
)

func TestATakenHTTPAddressIsAnErrorOnlyIfItWasAskedFor(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for _, given := range []bool{false, true} {
		var log strings.Builder
		flag := httpFlag{address: taken.Addr().(*net.TCPAddr), given: given}
		api, err := flag.open(console.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
		if api.server != nil || (err != nil) != given || strings.Contains(log.String(), "without HTTP") == given {
			t.Errorf("given %v: got %v, and the log %q", given, err, &log)
		}
	}
}
