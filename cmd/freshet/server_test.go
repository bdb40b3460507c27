package main

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/pgwire"
)

// Nothing is bound or dialled: the server is stopped where it would bind.
func TestListeningBeyondLoopbackNeedsAPassword(t *testing.T) {
	wouldBind, dir := errors.New("would bind"), t.TempDir()
	file := filepath.Join(dir, "password")
	if err := os.WriteFile(file, []byte("top\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		data, address, variable, file string
		binds                         bool
	}{
		{data: "a", address: "127.0.0.1:0", binds: true},
		{data: "a", address: "[::1]:5454", binds: true},
		{data: "a", address: ""},
		{data: "a", address: ":5454"},
		{data: "a", address: "0.0.0.0:5454"},
		{data: "a", address: "[::]:5454"},
		{data: "a", address: "0.0.0.0:5454", variable: "top", binds: true},
		{data: "a", address: "0.0.0.0:5454", binds: true},
		{data: "b", address: "0.0.0.0:5454", file: file, binds: true},
	} {
		t.Setenv(passwordVariable, c.variable)
		flags := serveFlags{data: filepath.Join(dir, c.data), listen: c.address, access: accessFlags{
			passwordFile: c.file, Policy: pgwire.Policy{MaxConnections: 1, LoginTimeout: time.Second},
		}}
		err := serve(t.Context(), flags, func(*net.TCPAddr) (*net.TCPListener, error) { return nil, wouldBind })
		if errors.Is(err, wouldBind) != c.binds || !c.binds && !strings.Contains(err.Error(), passwordVariable) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestTLSFlagsThatCannotWorkAreRefused(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, f := range map[string]accessFlags{
		"needs both": {Policy: pgwire.Policy{RequireTLS: true}}, "TLS needs": {certificate: missing}, "cannot use": {certificate: missing, key: missing},
	} {
		f.MaxConnections, f.LoginTimeout = 1, time.Second
		if _, err := f.policy(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", f, err, want)
		}
	}
}
