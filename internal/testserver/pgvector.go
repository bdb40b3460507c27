package testserver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Pgvector is Postgres for a server on which CREATE EXTENSION vector works.
func Pgvector(tb testing.TB, settings ...string) string {
	tb.Helper()
	server, err := StartPgvector(false, settings...)
	require(tb, err)
	tb.Cleanup(server.Stop)
	return server.URL
}

// StartPgvector is StartPostgres for such a server, whose programs are in the
// directory FRESHET_TEST_PGVECTOR. Under root, the user postgres must be able to read them.
func StartPgvector(durable bool, settings ...string) (*PostgresServer, error) {
	initdb, err := filepath.EvalSymlinks(filepath.Join(os.Getenv("FRESHET_TEST_PGVECTOR"), "initdb"))
	if err != nil {
		return nil, fmt.Errorf("pgvector is %w: run micromamba create -p DIR -c conda-forge postgresql pgvector, "+
			"and set FRESHET_TEST_PGVECTOR to DIR/bin", ErrNotInstalled)
	}
	return startPostgresFrom(filepath.Dir(initdb), durable, settings)
}
