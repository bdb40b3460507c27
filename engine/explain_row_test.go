package engine

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// explained returns each row of EXPLAIN ROW as the first value of its row and then its note, if it has them.
func (c *client) explained(what string) string {
	c.t.Helper()
	c.run("EXPLAIN ROW FROM " + what)
	var found []string
	for _, row := range c.rows {
		fields := strings.SplitN(row, "|", 5)
		_, values, _ := strings.Cut(fields[2], ":")
		first, _, _ := strings.Cut(strings.TrimSuffix(values, "}"), ",")
		found = append(found, strings.TrimSpace(fields[0]+first+" "+fields[4]))
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

func TestExplainRowListsTheInputsBehindRowsAndWhereOthersWereLost(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE TABLE c (id int PRIMARY KEY, region text); INSERT INTO c VALUES (1, 'north'), (2, 'north'), (3, 'south'), (4, NULL), (5, 'west');
		CREATE TABLE o (id int, c int, amount numeric); INSERT INTO o VALUES (11, 1, 5), (12, 1, 50), (13, 2, 70), (14, 3, 1), (15, 9, 99), (16, 4, 80);
		CREATE TABLE e (id int, a int, b int); INSERT INTO e VALUES (1, 1, 2), (2, 2, 3), (3, 3, 2), (4, 7, 8), (5, 3, 4);
		CREATE MATERIALIZED VIEW large AS SELECT o.id, region, amount * 2 AS twice FROM o, c WHERE amount > 10 AND o.c = c.id;
		CREATE VIEW plain AS TABLE large;
		CREATE MATERIALIZED VIEW totals AS SELECT region, sum(twice) FROM plain GROUP BY 1 HAVING count(*) > 1 OR region IS NULL;
		CREATE MATERIALIZED VIEW joined AS SELECT c.id, o.id AS o FROM c JOIN o ON o.c = c.id AND amount > 10;
		CREATE MATERIALIZED VIEW padded AS SELECT c.id, o.id AS o FROM c LEFT JOIN o ON o.c = c.id;
		CREATE MATERIALIZED VIEW top AS SELECT id FROM o ORDER BY amount DESC LIMIT 1;
		CREATE MATERIALIZED VIEW latest AS SELECT c.id, l.amount FROM c, LATERAL (SELECT * FROM o WHERE o.c = c.id ORDER BY id DESC LIMIT 1) l;
		CREATE MATERIALIZED VIEW nested AS SELECT id, (SELECT count(*) FROM o WHERE o.c = c.id) FROM c WHERE id IN (SELECT a FROM e) AND NOT EXISTS (SELECT FROM o WHERE amount = c.id * 35);
		CREATE MATERIALIZED VIEW running AS SELECT id, sum(amount) OVER (PARTITION BY c ORDER BY id) FROM o;
		CREATE MATERIALIZED VIEW merged AS WITH w AS (SELECT id FROM c) SELECT id FROM w UNION SELECT c FROM o EXCEPT SELECT id + 4 FROM w;
		CREATE MATERIALIZED VIEW spread AS SELECT id, n FROM c, generate_series(3, id) n;
		CREATE MATERIALIZED VIEW reach AS WITH RECURSIVE r (n) AS (SELECT id FROM c WHERE id = 1 UNION SELECT b FROM r JOIN e ON a = n) TABLE r`)
	const in = "In materialized view "
	for what, want := range map[string]string{
		"o WHERE id = 11":               "o11",
		"large WHERE id = 12":           "c1 o12",
		"totals WHERE region = 'north'": "c1 c2 o12 o13",
		"totals WHERE region IS NULL":   "c4 o16",
		"plain WHERE twice = 140":       "c2 o13",
		"padded WHERE id = 5":           "c5",
		"padded WHERE o = 11":           "c1 o11",
		"top":                           "o15",
		"latest WHERE id = 1":           "c1 o12",
		"nested WHERE id = 1":           "c1 e1 o11 o12",
		"running WHERE id = 12":         "o11 o12",
		"merged WHERE id = 3":           "c3 o14",
		"spread WHERE n = 5":            "c5",
		"reach WHERE n = 3":             "c1 e1 e2 e3",

		"large WHERE id = 99":                          "o Never there: no row of table o has o.id = 99.",
		"large WHERE id = 15":                          "o15 " + in + "large, they were lost to the join on o.c = c.id: the other side has no match.",
		"totals WHERE region = 'west'":                 "c5 " + in + "large, they were lost to the join on o.c = c.id: the other side has no match.",
		"top WHERE id = 12":                            "o12 " + in + "top, they were lost to LIMIT or OFFSET.",
		"latest WHERE id = 5":                          "c5 " + in + "latest, they were lost to a function or a subquery in FROM, which gave no rows for them.",
		"spread WHERE id = 2":                          "c2 " + in + "spread, they were lost to a function or a subquery in FROM, which gave no rows for them.",
		"nested WHERE id = 2":                          "c2 " + in + "nested, they were lost to the condition NOT (subquery).",
		"running WHERE id = 15 AND sum = 1":            "o15 " + in + "running, there are rows with o.id = 15, but none has sum = 1.",
		"padded WHERE id = 3 AND o = 11":               "c3 " + in + "padded, there are rows with c.id = 3, but none has o.id = 11. o14 " + in + "padded, there are rows with c.id = 3, but none has o.id = 11.",
		"reach WHERE n = 8":                            in + "reach, no row has n = 8. That cannot be traced to the inputs: add a condition on a column that comes from one.",
		"totals WHERE region = 'south'":                "c3 " + in + "large, they were lost to the condition o.amount > 10. o14 " + in + "large, they were lost to the condition o.amount > 10.",
		"joined WHERE o = 14":                          "c3 " + in + "joined, they were lost to the condition o.amount > 10. o14 " + in + "joined, they were lost to the condition o.amount > 10.",
		"large WHERE twice = 7 AND region IS NOT NULL": "o Never there: no row of table o has (o.amount * 2) = 7.",
	} {
		if got := c.explained(what); got != want {
			t.Errorf("%s:\n got %s\nwant %s", what, got, want)
		}
	}
	c.run("BEGIN; DELETE FROM o WHERE id = 13")
	if got := c.explained("totals WHERE region = 'north'"); !strings.Contains(got, "o12 "+in+"totals, they were lost to the condition") {
		t.Errorf("HAVING: %s", got)
	}
	c.expectError("ROLLBACK; CREATE ROLE guest; GRANT SELECT ON large TO guest; SET ROLE guest; EXPLAIN ROW FROM large", sqlerr.InsufficientPrivilege, "")
}

func TestExplainRowIsBoundedAndFindsRowsInTheirFiles(t *testing.T) {
	c, dir := connect(t, openEngine(t, Options{})), t.TempDir()
	path := filepath.Join(dir, "a.csv")
	writeFile(t, path, "k,v\n1,x\n2,y\n1,z\n1,z\n")
	c.run(`CREATE SOURCE s FROM FILES '` + dir + `'; CREATE SOURCE placed FROM FILES '` + dir + `' INCLUDE path AS file, line;
		CREATE MATERIALIZED VIEW counts AS SELECT k, count(*) FROM s GROUP BY k;
		CREATE TABLE t AS SELECT generate_series(1, 1500) AS n; CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM t`)
	c.expect("EXPLAIN ROW FROM counts WHERE k = 1", `s|`+path+`:2|{"k":1,"v":"x"}|1| s|`+path+`:4|{"k":1,"v":"z"}|2|`)
	c.expect("EXPLAIN ROW FROM placed WHERE k = 2", `placed|`+path+`:3|{"k":2,"v":"y","file":"`+path+`","line":3}|1|`)
	if c.run("EXPLAIN ROW FROM total"); len(c.rows) != 1001 || !strings.Contains(c.rows[1000], "more rows") {
		t.Fatalf("got %d rows, ending with %s", len(c.rows), c.rows[len(c.rows)-1])
	}
}
