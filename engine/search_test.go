package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// searchConfigurations returns options for state in memory, and for state that is mostly on disk.
func searchConfigurations(t *testing.T) map[string]Options {
	return map[string]Options{
		"resident": {DataDir: t.TempDir(), Workers: 1},
		"evicting": {DataDir: t.TempDir(), Workers: 3, Memory: 512 << 10, Testing: Testing{SmallBuffers: true, BufferBytes: 16 << 10, CheckpointEvery: 5}},
	}
}

func (c *client) reopen(options Options) *client {
	if err := c.engine.Close(); err != nil {
		c.t.Fatal(err)
	}
	return connect(c.t, openEngine(c.t, options))
}

func (c *client) expectPlan(query, operator string) {
	c.t.Helper()
	if plan := c.run("EXPLAIN " + query); !strings.Contains(plan, operator) {
		c.t.Fatalf("%s has no %s: %s", query, operator, plan)
	}
}

// directScores computes BM25 from the rows alone. Its words need no stemming.
const directScores = `WITH words AS (SELECT id, unnest(string_to_array(body, ' ')) AS word FROM docs),
	lengths AS (SELECT id, cardinality(string_to_array(body, ' '))::float8 AS length FROM docs WHERE body IS NOT NULL),
	counts AS (SELECT id, word, count(*)::float8 AS occurrences FROM words WHERE word = ANY (string_to_array('%s', ' ')) GROUP BY 1, 2),
	weights AS (SELECT id, ln(1 + ((SELECT count(*) FROM lengths) - count(*) OVER (PARTITION BY word) + 0.5) / (count(*) OVER (PARTITION BY word) + 0.5))
		* occurrences * 2.2 / (occurrences + 1.2 * (0.25 + 0.75 * length / (SELECT avg(length) FROM lengths))) AS weight FROM counts JOIN lengths USING (id))
	SELECT id, coalesce((SELECT sum(weight) FROM weights w WHERE w.id = docs.id), 0) AS score FROM docs`

func TestBM25ScoresEqualADirectComputationAfterRandomChanges(t *testing.T) {
	for name, options := range searchConfigurations(t) {
		t.Run(name, func(t *testing.T) {
			random, c := rand.New(rand.NewPCG(3, 3)), connect(t, openEngine(t, options))
			words := func(most int) string {
				var list []string
				for range random.IntN(most + 1) {
					list = append(list, fmt.Sprint("w", int(random.ExpFloat64()*12)))
				}
				return strings.Join(list, " ")
			}
			change := func() {
				first, rows := random.IntN(200), []string{}
				for id := range 1 + random.IntN(40) {
					rows = append(rows, fmt.Sprintf("(%d, nullif('%s', 'w1'))", first+id, words(1+id)))
				}
				c.run(fmt.Sprintf("DELETE FROM t WHERE id BETWEEN %d AND %[1]d + %d; INSERT INTO t VALUES %s ON CONFLICT (id) DO UPDATE SET body = excluded.body",
					random.IntN(200), random.IntN(30), strings.Join(rows, ", ")))
			}
			c.run("CREATE TABLE t (id int PRIMARY KEY, body text); CREATE MATERIALIZED VIEW docs AS TABLE t")
			change()
			c.run("CREATE INDEX ON docs USING bm25 (body)")
			for step := range 24 {
				if step%8 == 3 {
					c.run("BEGIN")
				}
				change()
				query := words(4)
				indexed := "SELECT id, bm25(body, '" + query + "') AS score FROM docs"
				for _, rest := range []string{"ORDER BY score DESC, id", "ORDER BY score DESC, id LIMIT 7 OFFSET 1", "WHERE id % 9 = 0 ORDER BY score DESC, id LIMIT 9", "WHERE score > 0"} {
					const shown = "SELECT id, round(score::numeric, 9) FROM (SELECT * FROM (%s) s %s) s ORDER BY 1"
					c.expect(fmt.Sprintf(shown, indexed, rest), c.run(fmt.Sprintf(shown, fmt.Sprintf(directScores, query), strings.Replace(rest, "BY score", "BY round(score::numeric, 12)", 1))))
					if rest != "ORDER BY score DESC, id" {
						c.expectPlan(fmt.Sprintf(shown, indexed, rest), "Search docs")
					}
				}
				switch step % 8 {
				case 3:
					c.run("ROLLBACK")
				case 6:
					c = c.reopen(options)
				}
			}
		})
	}
}

func clusteredVector(random *rand.Rand, dimensions int) string {
	centre, parts := rand.New(rand.NewPCG(random.Uint64N(20), 0)), make([]string, dimensions)
	for i := range parts {
		parts[i] = fmt.Sprintf("%.3f", centre.NormFloat64()+0.4*random.NormFloat64())
	}
	return "'[" + strings.Join(parts, ",") + "]'"
}

func TestVectorSearchFindsTheNearestRowsAsTheyAreReplaced(t *testing.T) {
	const rows, dimensions = 2400, 12
	for class, operator := range map[string]string{"l2": "<->", "cosine": "<=>", "ip": "<#>", "l1": "<+>"} {
		t.Run(class, func(t *testing.T) {
			options := searchConfigurations(t)["resident"]
			if class == "cosine" {
				options.Workers, options.Testing.CheckpointEvery = 3, 3
			}
			random, c := rand.New(rand.NewPCG(4, 4)), connect(t, openEngine(t, options))
			insert := func(first, end int) {
				var values []string
				for id := first; id < end; id++ {
					values = append(values, fmt.Sprintf("(%d, %s)", id, clusteredVector(random, dimensions)))
				}
				c.run("INSERT INTO items VALUES " + strings.Join(values, ", "))
			}
			expectRecall := func(filter string, wanted int) {
				t.Helper()
				const queries = 15
				found := 0
				for range queries {
					query := "SELECT id FROM items " + filter + " ORDER BY (v " + operator + " " + clusteredVector(random, dimensions) + ")%s LIMIT 10"
					c.expectPlan(fmt.Sprintf(query, ""), "Search items")
					got, exact := strings.Fields(c.run(fmt.Sprintf(query, ""))), strings.Fields(c.run(fmt.Sprintf(query, " + 0")))
					if len(got) != wanted {
						t.Fatalf("%s gave %d rows", filter, len(got))
					}
					found += len(slices.DeleteFunc(got, func(id string) bool { return !slices.Contains(exact, id) }))
				}
				if found < queries*wanted*95/100 {
					t.Fatalf("%s found %d of %d", filter, found, queries*wanted)
				}
			}
			c.run(fmt.Sprintf("CREATE TABLE items (id int PRIMARY KEY, v vector(%d)); INSERT INTO items VALUES (-1, NULL), (-2, array_fill(0, '{%[1]d}'))", dimensions))
			insert(0, rows/2)
			c.run("CREATE INDEX ON items USING hnsw (v vector_" + class + "_ops) WITH (m = 8, ef_construction = 32)")
			insert(rows/2, rows)
			expectRecall("", 10)
			c = c.reopen(options)
			c.run(fmt.Sprintf("DELETE FROM items WHERE id BETWEEN 0 AND %d - 1", rows/2))
			insert(rows, rows+rows/2)
			expectRecall("", 10)
			expectRecall("WHERE mod(id, 3) = 0", 10)
			expectRecall("WHERE mod(id, 200) = 0", 10)
			expectRecall("WHERE id < 0", 2)
		})
	}
}

func TestAVectorSearchReadsLittleAndSeesItsTransaction(t *testing.T) {
	for name, options := range searchConfigurations(t) {
		t.Run(name, func(t *testing.T) {
			c := connect(t, openEngine(t, options))
			c.run(`SET hnsw.ef_search = 40; CREATE TABLE t (id int, v vector(2)); INSERT INTO t SELECT g, ARRAY[g / 30, g % 30] FROM generate_series(0, 899) g;
				CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (m = 4, ef_construction = 8); INSERT INTO t VALUES (1000, '[5,5]'), (1000, '[5,5]')`)
			// A scan would reach the row that fails.
			const nearest = "SELECT id FROM t WHERE 1 / (id - 899) < 9 ORDER BY v <-> '[5,5.1]', id LIMIT 4"
			c.expect(nearest, "155 1000 1000 156")
			c.expect("BEGIN; DELETE FROM t WHERE id IN (155, 156); INSERT INTO t VALUES (7, '[5,5.1]');"+nearest, "7 1000 1000 125")
			c.expect("ROLLBACK;"+nearest, "155 1000 1000 156")
			c.expectError("SELECT id FROM t ORDER BY v <-> '[1]' LIMIT 1", sqlerr.DataException, "different vector dimensions")
			c.expect("DELETE FROM t;"+nearest, "")
			c.expect("INSERT INTO t VALUES (1, '[0,0]');"+nearest, "1")
		})
	}
}

func TestAStandingSearchEqualsSortingEveryPair(t *testing.T) {
	queries := []string{
		"SELECT q.id, p.id AS hit FROM questions q, LATERAL (SELECT id FROM passages ORDER BY v <=> q.v, id LIMIT 3) p",
		"SELECT q.id, p.* FROM questions q LEFT JOIN LATERAL (SELECT id AS hit, v <-> q.v FROM passages WHERE team = q.team AND id <> q.id AND v <-> q.v < 4 ORDER BY 2, 1 DESC LIMIT 2 OFFSET 1) p ON true",
		"SELECT id, (SELECT team FROM passages ORDER BY v <#> q.v, team LIMIT 1) FROM questions q",
		"SELECT * FROM (SELECT q.id, p.id AS hit, row_number() OVER (PARTITION BY q.id ORDER BY q.v <+> p.v, p.id) AS n FROM questions q, passages p) s WHERE n <= 2",
	}
	for name, options := range searchConfigurations(t) {
		t.Run(name, func(t *testing.T) {
			random, c := rand.New(rand.NewPCG(5, 5)), connect(t, openEngine(t, options))
			plain := connect(t, openEngine(t, Options{Testing: Testing{DisabledRules: []string{"use_nearest_joins"}}}))
			both := func(sql string) {
				c.run(sql)
				plain.run(sql)
			}
			both("CREATE TABLE questions (id int PRIMARY KEY, team int, v vector(2)); CREATE TABLE passages (id int, team int, v vector(2))")
			changed, last := 0, ""
			for step := range 40 {
				table, count := "passages", 1+random.IntN(60)
				if step%4 == 1 {
					table, count = "questions", 1+random.IntN(6)
				}
				var rows []string
				for range count {
					rows = append(rows, fmt.Sprintf("(%d, %d, nullif('[%d,%d]'::vector, '[1,1]'))", random.IntN(40), random.IntN(3), random.IntN(9)-4, random.IntN(9)-4))
				}
				both(fmt.Sprintf("BEGIN; DELETE FROM %s WHERE id %% %d = 0; INSERT INTO %[1]s VALUES %[3]s ON CONFLICT DO NOTHING; COMMIT", table, 1+random.IntN(6), strings.Join(rows, ", ")))
				if step%9 == 8 {
					both(fmt.Sprintf("DELETE FROM passages WHERE v <-> '[0,0]' < %d", 2+random.IntN(4)))
					c = c.reopen(options)
				}
				for i, query := range queries {
					if step == i {
						c.expectPlan(query, "Nearest Join")
						c.run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, query))
					}
					if want := plain.run("SELECT s::text FROM (" + query + ") s ORDER BY 1"); step >= i {
						c.expect(fmt.Sprintf("SELECT s::text FROM v%d s ORDER BY 1", i), want)
						c.expect("SELECT s::text FROM ("+query+") s ORDER BY 1", want)
						if i == 0 && want != last {
							changed, last = changed+1, want
						}
					}
				}
			}
			if changed < 30 {
				t.Fatalf("the answer changed only %d times", changed)
			}
		})
	}
}

func TestSearchIndexesRefuseWhatTheyCannotDo(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE TABLE t (s text, other varchar, v vector(2), loose vector); INSERT INTO t VALUES ('Les chevaux', 'Refunds', '[1,2]', '[1,2]')")
	for sql, message := range map[string]string{
		"CREATE INDEX ON t USING hnsw (v)":                            "no default operator class",
		"CREATE INDEX ON t USING hnsw (v vector_l3_ops)":              "does not exist",
		"CREATE INDEX ON t USING hnsw (loose vector_l2_ops)":          "does not have dimensions",
		"CREATE INDEX ON t USING hnsw (s vector_l2_ops)":              "does not accept",
		"CREATE INDEX ON t USING hnsw (v vector_l2_ops) WITH (m = 1)": "out of bounds",
		"CREATE UNIQUE INDEX ON t USING bm25 (s)":                     "unique",
		"CREATE INDEX ON t USING bm25 (s, other)":                     "multicolumn",
		"CREATE INDEX ON t USING bm25 (s) WITH (language = 'elvish')": "elvish",
		"CREATE INDEX ON t USING ivfflat (v)":                         "ivfflat",
		"SELECT bm25(s, 'x') FROM t":                                  "no bm25 index",
		"CREATE MATERIALIZED VIEW v AS SELECT bm25(s, 'x') FROM t":    "bm25() in a materialized view",
		"SET hnsw.ef_search = 0":                                      "invalid value",
	} {
		if _, err := c.try(t.Context(), sql); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want %q", sql, err, message)
		}
	}
	c.run(`CREATE INDEX ON t USING bm25 (s) WITH (language = 'french'); CREATE INDEX ON t USING bm25 (other); CREATE INDEX ON t USING bm25 ((s || ' ' || other));
		CREATE INDEX i ON t USING hnsw ((loose::vector(2)) vector_ip_ops) WITH (m = 4); ALTER TABLE t ADD COLUMN n int; CREATE VIEW named AS SELECT s AS body, other FROM t`)
	c.expect("SELECT bm25(body, 'cheval') > 0, bm25(other, 'refund') > 0, bm25(body || ' ' || other, 'cheval') > 0, bm25(body, NULL) FROM named", "t|t|f|0")
	c.expect("SELECT other FROM t WHERE s = 'Les chevaux'", "Refunds")
	c.expectPlan("SELECT s FROM t ORDER BY loose::vector(2) <#> '[1,1]' LIMIT 1", "Search t")
	c.expect("SELECT pg_get_indexdef('i'::regclass)", "CREATE INDEX i ON public.t USING hnsw (((loose)::vector(2)) vector_ip_ops) WITH (m='4')")
	c.expectError("DROP VIEW named; ALTER TABLE t ALTER v TYPE vector(1) USING NULL; ALTER TABLE t ALTER loose TYPE int USING 1", sqlerr.DependentObjectsStillExist, "")
}
