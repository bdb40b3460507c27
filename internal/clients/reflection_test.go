package clients

import (
	"os"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

// TestToolsReadTheCatalogAsOnPostgres runs each tool on both servers, over one schema, and compares what it prints.
func TestToolsReadTheCatalogAsOnPostgres(t *testing.T) {
	t.Parallel()
	schema, err := os.ReadFile("../endtoend/testdata/catalog/shop.sql")
	must(t, err)
	ours, theirs := freshet(t), testserver.PostgresAsFreshet(t)
	execute(t, ours, string(schema))
	execute(t, theirs, string(schema))
	python := func(modules ...string) func(*testing.T) []string {
		return func(t *testing.T) []string { return testserver.Python(t, modules...) }
	}
	for _, tool := range []struct {
		script  string
		program func(*testing.T) []string
		// mentions is something that the output must have.
		mentions string
	}{
		{"sqlalchemy_reflects.py", python("sqlalchemy", "psycopg"), "notes_customer_placed_fkey"},
		{"sqlalchemy_orm.py", python("sqlalchemy", "psycopg"), "tables left: []"},
		{"python_introspects.py", python("psycopg", "asyncpg"), "très bien"},
		{"JdbcMetadata.java", func(t *testing.T) []string { return testserver.Java(t) }, "orders_customer_fkey"},
	} {
		t.Run(tool.script, func(t *testing.T) {
			program, script := tool.program(t), "testdata/"+tool.script
			got, want := run(t, ours, program, script), run(t, theirs, program, script)
			if !strings.Contains(got, tool.mentions) {
				t.Errorf("%q is not in:\n%s", tool.mentions, got)
			}
			gotLines, wantLines := strings.Split(got+"<end>", "\n"), strings.Split(want+"<end>", "\n")
			for i := range min(len(gotLines), len(wantLines)) {
				if gotLines[i] != wantLines[i] {
					t.Fatalf("line %d\nFreshet:    %s\nPostgreSQL: %s", i+1, gotLines[i], wantLines[i])
				}
			}
		})
	}
}
