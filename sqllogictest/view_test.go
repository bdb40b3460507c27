package sqllogictest

import (
	"slices"
	"strings"
	"testing"
)

// awkwardTables has what makes rows hard to take out and put back: keys, twins,
// equal numbers that differ in scale, quotes, and a view in between.
const awkwardTables = `statement ok
CREATE TABLE "Keyed ""one""" (id int PRIMARY KEY, note text NOT NULL DEFAULT 'none', at timestamptz)

statement ok
INSERT INTO "Keyed ""one""" VALUES (1, 'it''s \', '2020-01-01 10:00+02'), (2, '', NULL), (3, 'NULL', 'infinity')

statement ok
CREATE TABLE twins (id int, amount numeric, fine bool)

statement ok
INSERT INTO twins VALUES (1, 1.0, true), (1, 1.0, true), (1, 1.00, true), (NULL, NULL, NULL), (3, 2, false)

statement ok
CREATE VIEW joined AS SELECT k.id, note, amount FROM twins LEFT JOIN "Keyed ""one""" k USING (id)

`

const readJoined = `query ITT rowsort
SELECT * FROM joined
----
1	it's \	1.0
1	it's \	1.0
1	it's \	1.00
3	NULL	2
NULL	NULL	NULL

`

func TestFeedingRestoresTheTables(t *testing.T) {
	t.Parallel()
	script := parse(t, awkwardTables+strings.Repeat(readJoined, 40))
	pass(t, script, Options{Mode: IncrementalMode})
	pass(t, script, Options{Mode: IncrementalMode, URL: sharedPostgres(t)})
}

func TestWhichQueriesBecomeViews(t *testing.T) {
	t.Parallel()
	for record, want := range map[string]bool{
		"query III\nSELECT id, id, 1 + 1 FROM twins WHERE id = 3\n----\n3\t3\t2":                         true,
		"query T\nSELECT note FROM \"Keyed \"\"one\"\"\" WHERE id > 1 ORDER BY -id\n----\nNULL\n(empty)": true,
		"query I\n/* A comment. */ (VALUES (1));\n----\n1":                                               true,
		"query error division by zero\nSELECT 1 / (id - 3) FROM twins":                                   true,
		"query T\nSHOW VIEWS\n----\njoined":                                                              false,
		"query I\nSELECT count(*) FROM freshet.sources\n----\n0":                                         false,
		"query I\nSELECT count(*) FROM twins WHERE random() < 2\n----\n5":                                false,
		"statement ok\nBEGIN\n\nquery I\nSELECT count(*) FROM twins\n----\n5":                            false,
	} {
		for _, mode := range []Mode{ViewMode, IncrementalMode} {
			outcomes := pass(t, parse(t, awkwardTables+record), Options{Mode: mode})
			if got := outcomes[len(outcomes)-1].Viewed; got != want {
				t.Errorf("%s: %q: viewed is %t, want %t", mode, record, got, want)
			}
		}
	}
}

// PostgreSQL's own materialized views ignore changes.
func TestIncrementalModeNoticesAViewThatIgnoresChanges(t *testing.T) {
	t.Parallel()
	frozen := strings.NewReplacer("CREATE VIEW sqllogictest", "CREATE MATERIALIZED VIEW sqllogictest",
		"DROP VIEW sqllogictest", "DROP MATERIALIZED VIEW sqllogictest").Replace
	script := parse(t, awkwardTables+readJoined+"query I\nSELECT id FROM twins WHERE id > 0 ORDER BY id\n----\n1\n1\n1\n3")
	pass(t, script, Options{Mode: ViewMode, URL: sharedPostgres(t), rewrite: frozen})
	if got := tally(run(t, script, Options{Mode: IncrementalMode, URL: sharedPostgres(t), rewrite: frozen})); got.Failed != 2 {
		t.Errorf("got %v, want both queries to fail", got)
	}
}

// The runner's view reads a copy of the table that gets its inserts and not its deletes.
func TestIncrementalModeNoticesAViewThatIgnoresDeletes(t *testing.T) {
	t.Parallel()
	deaf := func(sql string) string {
		switch {
		case strings.HasPrefix(sql, "CREATE MATERIALIZED VIEW"):
			return "CREATE TABLE copied (id int, amount numeric, fine bool); " + strings.Replace(sql, "twins", "copied", 1)
		case strings.HasPrefix(sql, `INSERT INTO "twins"`):
			return sql + "; " + strings.Replace(sql, `"twins"`, "copied", 1)
		}
		return sql
	}
	script := parse(t, awkwardTables+"query II\nSELECT count(*) >= 5, count(*) > 5 FROM twins\n----\n1\t0")
	for seed := range uint64(5) {
		outcomes := run(t, script, Options{Mode: IncrementalMode, Seed: seed, rewrite: deaf})
		if last := outcomes[len(outcomes)-1]; last.Status != Failed || last.Got != "1\t1" {
			t.Errorf("seed %d: the extra rows went unnoticed: %+v", seed, last)
		}
	}
}

func TestSeedDecidesTheBatches(t *testing.T) {
	t.Parallel()
	writes := func(seed uint64) (sent []string) {
		pass(t, parse(t, awkwardTables+readJoined), Options{Mode: IncrementalMode, Seed: seed, rewrite: func(sql string) string {
			if mentions(sql, "insert") || mentions(sql, "delete") {
				sent = append(sent, sql)
			}
			return sql
		}})
		return sent
	}
	if first := writes(1); !slices.Equal(first, writes(1)) || slices.Equal(first, writes(2)) {
		t.Errorf("seed 1 does not repeat itself, or seed 2 repeats it: %q", first)
	}
}
