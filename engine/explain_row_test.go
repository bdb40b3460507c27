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
		"nested WHERE id = 2":                          "c2 " + in + "nested, they were lost to the condition NOT EXISTS (subquery).",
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

func TestExplainRowTellsPaddingFromNullsAndNamesTheStepAsItWasWritten(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE TABLE a (id int, k int); INSERT INTO a VALUES (1, 1), (2, 0), (3, NULL); CREATE TABLE n (k int); INSERT INTO n VALUES (1), (7), (NULL);
		CREATE MATERIALIZED VIEW lefts AS SELECT id FROM a LEFT JOIN n ON a.k = n.k;
		CREATE MATERIALIZED VIEW alike AS SELECT id FROM a LEFT JOIN n ON a.k IS NOT DISTINCT FROM n.k;
		CREATE MATERIALIZED VIEW rights AS SELECT id FROM (SELECT k, count(*) FROM n GROUP BY k) g RIGHT JOIN a ON a.k = g.k;
		CREATE MATERIALIZED VIEW fulls AS SELECT id, n.k FROM n FULL JOIN a ON a.k = n.k;
		CREATE MATERIALIZED VIEW guarded AS SELECT id, 10 / k AS tenth FROM a WHERE k <> 0;
		CREATE MATERIALIZED VIEW matched AS SELECT id, 10 / a.k AS tenth FROM a JOIN n USING (k);
		CREATE MATERIALIZED VIEW less AS SELECT k FROM a EXCEPT TABLE n;
		CREATE MATERIALIZED VIEW common AS SELECT k FROM a INTERSECT ALL TABLE n;
		CREATE MATERIALIZED VIEW among AS SELECT id FROM a WHERE k IN (TABLE n)`)
	const in, untraced = "In materialized view ", " That cannot be traced to the inputs: add a condition on a column that comes from one."
	for what, want := range map[string]string{
		"lefts WHERE id = 2":                   "a2",
		"alike WHERE id = 2":                   "a2",
		"alike WHERE id = 3":                   "a3 nnull",
		"rights WHERE id = 2":                  "a2",
		"rights WHERE id = 1":                  "a1 n1",
		"fulls WHERE id = 3":                   "a3",
		"fulls WHERE id IS NULL AND k IS NULL": "nnull",

		"guarded WHERE tenth = 5":            in + "guarded, no row has (10 / a.k) = 5." + untraced,
		"matched WHERE tenth = 5":            in + "matched, no row has (10 / a.k) = 5." + untraced,
		"guarded WHERE tenth = 5 AND id = 2": "a2 " + in + "guarded, they were lost to the condition a.k <> 0.",
		"less WHERE k = 1":                   "a1 " + in + "less, they were lost to EXCEPT: the other side has them too. n1 " + in + "less, they were lost to EXCEPT: the other side has them too.",
		"less WHERE k = 7":                   "a Never there: no row of table a has a.k = 7.",
		"common WHERE k = 7":                 "n7 " + in + "common, they were lost to INTERSECT: only one side has them.",
		"among WHERE id = 2":                 "a2 " + in + "among, they were lost to the condition (a.k = ANY (subquery)).",
	} {
		if got := c.explained(what); got != want {
			t.Errorf("%s:\n got %s\nwant %s", what, got, want)
		}
	}
}

func TestExplainRowShowsNoHiddenRowOfASystemTable(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE TABLE t (n int); CREATE SINK hidden FROM t INTO DISCARD; CREATE VIEW counted AS SELECT count(*) FROM freshet.sinks;
		CREATE ROLE guest; GRANT SELECT ON counted TO guest; CREATE ROLE auditor; GRANT pg_read_all_data TO auditor`)
	c.run("SET ROLE guest")
	c.expectError("EXPLAIN ROW FROM freshet.sinks WHERE name = 'hidden'", sqlerr.InsufficientPrivilege, "")
	c.expectError("EXPLAIN ROW FROM counted", sqlerr.InsufficientPrivilege, "")
	c.run("SET ROLE auditor")
	if got := c.explained("freshet.sinks WHERE name = 'other'"); !strings.Contains(got, "Never there") {
		t.Errorf("got %s", got)
	}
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
