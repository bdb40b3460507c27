package pgwire

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// answering returns a function that runs a statement and describes its warnings and its last result.
func answering(t *testing.T, url string) func(sql string) string {
	config, err := pgconn.ParseConfig(url)
	must(t, err)
	var answer strings.Builder
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.Severity == "WARNING" {
			fmt.Fprintf(&answer, "warning %s; ", notice.Code)
		}
	}
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return func(sql string) string {
		answer.Reset()
		results, err := conn.Exec(t.Context(), strings.ReplaceAll(sql, ":database", config.Database)).ReadAll()
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			return fmt.Sprint("error ", failure.Code, strings.HasPrefix(failure.Code, "23") && failure.Detail != "")
		}
		must(t, err)
		if len(results) > 0 {
			result := results[len(results)-1]
			fmt.Fprintf(&answer, "%s %s", result.CommandTag, result.Rows)
		}
		return answer.String()
	}
}

func TestRolesAndPrivilegesBehaveAsInPostgreSQL(t *testing.T) {
	script, err := os.ReadFile("testdata/privileges.sql")
	must(t, err)
	url, _ := serve(t)
	ours, theirs, denied := answering(t, url), answering(t, postgres(t)), 0
	for i, sql := range strings.Split(strings.TrimSpace(string(script)), "\n") {
		if user, ok := strings.CutPrefix(sql, "as "); ok {
			sql = "SET SESSION AUTHORIZATION " + user
		}
		got, want := ours(sql), theirs(sql)
		if got != want {
			t.Errorf("line %d: %s: got %s, want %s", i+1, sql, got, want)
		}
		if strings.HasPrefix(want, "error 42501") {
			denied++
		}
	}
	if denied < 80 {
		t.Errorf("PostgreSQL denied only %d statements, so the script is not running as its users", denied)
	}
}
