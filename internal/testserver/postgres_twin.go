package testserver

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresAsFreshet is Postgres with the names that Freshet has: its one superuser
// and its database are both called freshet, so the two catalogs can be compared.
func PostgresAsFreshet(tb testing.TB) string {
	tb.Helper()
	url := Postgres(tb)
	as := func(user string) string { return strings.Replace(url, "//postgres@", "//"+user+"@", 1) }
	// A role cannot rename itself.
	for _, step := range [][2]string{
		{"postgres", "CREATE ROLE renamer LOGIN SUPERUSER"}, {"renamer", "ALTER ROLE postgres RENAME TO freshet"},
		{"freshet", "DROP ROLE renamer"}, {"freshet", "CREATE DATABASE freshet"},
	} {
		conn, err := pgconn.Connect(context.Background(), as(step[0]))
		require(tb, err)
		_, err = conn.Exec(context.Background(), step[1]).ReadAll()
		require(tb, err)
		require(tb, conn.Close(context.Background()))
	}
	return strings.Replace(as("freshet"), "/postgres?", "/freshet?", 1)
}
