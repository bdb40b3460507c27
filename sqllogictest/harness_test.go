package sqllogictest

import (
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

var (
	postgresServer *testserver.PostgresServer
	startPostgres  = sync.OnceValue(func() (err error) {
		postgresServer, err = testserver.StartPostgres(false)
		return err
	})
)

func TestMain(m *testing.M) {
	status := m.Run()
	if postgresServer != nil {
		postgresServer.Stop()
	}
	os.Exit(status)
}

// sharedPostgres returns the URL of a server that the tests have in common.
func sharedPostgres(t *testing.T) string {
	t.Helper()
	err := startPostgres()
	if errors.Is(err, testserver.ErrNotInstalled) {
		return testserver.Postgres(t) // It knows whether to skip or to fail.
	}
	must(t, err)
	return postgresServer.URL
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string) *Script {
	t.Helper()
	script, err := Load(path)
	must(t, err)
	return script
}

func parse(t *testing.T, text string) *Script {
	t.Helper()
	script, err := Parse("test.slt", text)
	must(t, err)
	return script
}

func run(t *testing.T, script *Script, options Options) (outcomes []Outcome) {
	t.Helper()
	must(t, Run(t.Context(), script, options, func(o Outcome) { outcomes = append(outcomes, o) }))
	return outcomes
}

// pass runs a script in which nothing may fail, and something must pass.
func pass(t *testing.T, script *Script, options Options) []Outcome {
	t.Helper()
	outcomes := run(t, script, options)
	for _, outcome := range outcomes {
		if outcome.Status == Failed {
			t.Error(outcome)
		}
	}
	if tally(outcomes).Passed == 0 {
		t.Errorf("%s: nothing passed", script.Path)
	}
	return outcomes
}

func tally(outcomes []Outcome) (counts Tally) {
	for _, outcome := range outcomes {
		counts.Add(outcome.Status)
	}
	return counts
}
