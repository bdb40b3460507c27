package engine

import (
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestARepeatedTextFollowsTheCatalogAndTheDialect(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	const query = `SELECT "a", * FROM t`
	c.run("CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
	first, _ := c.Parse(query)
	if again, err := c.Parse(query); err != nil || again[0] != first[0] {
		t.Fatalf("it was parsed again (%v)", err)
	}
	c.expect(query, "1|1")
	c.run("ALTER TABLE t ADD COLUMN b int DEFAULT 2")
	c.expect(query, "1|1|2")

	const quoted = `SELECT "a" FROM t`
	c.expect(quoted, "1")
	c.run("SET dialect = 'mysql'")
	c.expect(quoted, "a")
	c.run("DROP TABLE t")
	c.expectError(quoted, sqlerr.UndefinedTable, "t")
}
