package testserver

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestPostgresServesUntilStopped(t *testing.T) {
	psql := Psql(t)
	server, err := StartPostgres(false)
	require(t, err)
	defer server.Stop()
	const query = "select current_setting('TimeZone'), current_setting('fsync'), 'a' < 'B', length('é')"
	output, err := exec.Command(psql, "-XAtc", query, server.URL).CombinedOutput()
	if got, want := strings.TrimSpace(string(output)), "UTC|off|f|1"; err != nil || got != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
	server.Stop()
	if _, err := os.Stat(server.dir); !os.IsNotExist(err) {
		t.Errorf("the directory outlived the server: %v", err)
	}
	if !server.process.ProcessState.Success() {
		t.Errorf("the supervisor ended with %v", server.process.ProcessState)
	}
}
