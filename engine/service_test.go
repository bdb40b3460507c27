package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func defineEmbed(m *testserver.Model, options string) string {
	return fmt.Sprintf(`CREATE OR REPLACE FUNCTION embed(text) RETURNS vector(16) LANGUAGE http AS '%s'
		WITH (api = 'openai_embeddings', model = 'm'%s);`, m.EmbeddingsURL, options)
}

// withTwice returns a session with the function twice, and the table t.
func withTwice(t *testing.T, options Options, config testserver.ModelConfig) (*client, *testserver.Model) {
	config.Function = func(args []any) (any, error) {
		if n, ok := args[0].(float64); ok && n >= 0 {
			return 2 * n, nil
		} else if ok {
			return nil, fmt.Errorf("%v is negative", n)
		}
		return -1, nil
	}
	m, c := testserver.NewModel(t, config), connect(t, openEngine(t, options))
	c.run(fmt.Sprintf(`CREATE FUNCTION twice(int) RETURNS int LANGUAGE http AS '%s'; CREATE TABLE t (id int PRIMARY KEY, n int)`, m.FunctionURL))
	return c, m
}

func expectInputs(t *testing.T, m *testserver.Model, want string) {
	t.Helper()
	if got := strings.Join(slices.Sorted(slices.Values(m.Inputs())), " "); got != want {
		t.Fatalf("the service was sent %s, want %s", got, want)
	}
}

func (c *client) awaitRows(sql, want string) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); c.run(sql) != want && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	c.expect(sql, want)
}

func TestOnlyChangedTextIsSentAndADeletedFileLeavesBothIndexesAtOnce(t *testing.T) {
	dir, m := t.TempDir(), testserver.NewModel(t, testserver.ModelConfig{Varying: true})
	random, paragraphs := rand.New(rand.NewPCG(1, 1)), make([]string, 600)
	for i := range paragraphs {
		for range 40 + random.IntN(70) {
			paragraphs[i] += fmt.Sprintf("word%d%s ", random.IntN(500), []string{"", "", "", "", "", "."}[random.IntN(6)])
		}
	}
	manual := filepath.Join(dir, "manual.md")
	writeFile(t, manual, strings.Join(paragraphs, "\n\n"))
	writeFile(t, filepath.Join(dir, "note.txt"), "word1 alone")
	writeFile(t, filepath.Join(dir, "broken.pdf"), "%PDF? no")
	options := Options{DataDir: t.TempDir()}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run(defineEmbed(m, "") + `CREATE SOURCE docs FROM FILES '` + dir + `' FORMAT BYTES INCLUDE path;
		CREATE MATERIALIZED VIEW passages AS SELECT path, c.text, embed(c.text) AS embedding FROM docs, chunks(document_text(data, path), 800, 100) c;
		CREATE INDEX ON passages USING bm25 (text); CREATE INDEX ON passages USING hnsw (embedding vector_cosine_ops); SYNC`)
	c.expect("SELECT count(*) FROM passages", fmt.Sprint(len(m.Inputs())))
	if !slices.ContainsFunc(c.notices, func(n string) bool { return strings.Contains(n, "documents that cannot be read") }) {
		t.Fatalf("the notices are %q", c.notices)
	}
	c.expect("SELECT view, right(path, 10) FROM freshet.document_errors", "passages|broken.pdf")

	sent := len(m.Inputs())
	paragraphs[300] = "Zebras are new here. " + paragraphs[300][40:]
	writeFile(t, manual, strings.Join(paragraphs, "\n\n"))
	c.run("SYNC")
	if more := len(m.Inputs()) - sent; more < 1 || more > 3 {
		t.Fatalf("the edit sent %d of %d chunks", more, sent)
	}
	c.expect("SELECT left(text, 6) FROM passages ORDER BY bm25(text, 'zebra') DESC LIMIT 1", "Zebras")

	before, sent := c.run("SELECT md5(string_agg(embedding::text, '' ORDER BY text)) FROM passages"), len(m.Inputs())
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	e = openEngine(t, options)
	c = connect(t, e)
	c.expect("SYNC; SELECT md5(string_agg(embedding::text, '' ORDER BY text)) FROM passages", before)

	// With the model away, so that nothing can depend on it.
	m.Down()
	if err := os.Remove(manual); err != nil {
		t.Fatal(err)
	}
	for found := ""; found != "1|1"; {
		found = c.run(`SELECT (SELECT count(*) FROM (SELECT 1 FROM passages ORDER BY bm25(text, 'word1') DESC LIMIT 5) words),
			(SELECT count(*) FROM (SELECT 1 FROM passages ORDER BY embedding <=> array_fill(1, '{16}')::vector LIMIT 5) vectors)`)
		if found != "5|5" && found != "1|1" {
			t.Fatalf("the indexes gave %s rows", found)
		}
	}
	m.Up()
	writeFile(t, manual, strings.Join(paragraphs, "\n\n"))
	if err := os.Remove(filepath.Join(dir, "broken.pdf")); err != nil {
		t.Fatal(err)
	}
	c.expect("SYNC; SELECT md5(string_agg(embedding::text, '' ORDER BY text)) FROM passages", before)
	c.expect("SELECT count(*) FROM freshet.document_errors", "0")
	if len(m.Inputs()) != sent {
		t.Fatalf("a restart, a deletion and a return sent %q", m.Inputs()[sent:])
	}
}

func TestAServiceThatIsDownSlowOrThrottlingHoldsUpOnlyItsOwnRows(t *testing.T) {
	for name, trouble := range map[string]func(*testserver.Model) (heal func()){
		"down":       func(m *testserver.Model) func() { m.Down(); return m.Up },
		"slow":       (*testserver.Model).Hold,
		"throttling": func(m *testserver.Model) func() { return m.Throttle("0") },
	} {
		t.Run(name, func(t *testing.T) {
			c, m := withTwice(t, Options{}, testserver.ModelConfig{})
			c.run(`CREATE MATERIALIZED VIEW called AS SELECT id, twice(n) FROM t; CREATE MATERIALIZED VIEW plain AS SELECT count(*) FROM t;
				INSERT INTO t VALUES (1, 1), (2, 2); SYNC`)
			heal := trouble(m)
			c.expect("INSERT INTO t VALUES (3, 3), (4, 4), (5, 1); DELETE FROM t WHERE id IN (2, 4); TABLE plain", "3")
			c.expect("TABLE called", "1|2 5|2")
			c.expect("CHECK MATERIALIZED VIEW called", "")
			c.expect("SELECT function, view, arguments, status FROM freshet.calls", "twice|called|[3]|pending")
			if name != "slow" {
				c.awaitRows("SELECT status, pending, error IS NULL FROM freshet.functions", "stalled|1|f")
			}
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			defer cancel()
			if _, err := c.try(ctx, "SYNC"); err == nil {
				t.Fatal("SYNC did not wait")
			}
			heal()
			c.expect("SYNC; TABLE called", "1|2 3|6 5|2")
			c.awaitRows("SELECT status, pending FROM freshet.functions", "idle|0")
		})
	}
}

func TestOnlyTheCallsThatAreReachedAreMade(t *testing.T) {
	c, m := withTwice(t, Options{}, testserver.ModelConfig{})
	c.run(`INSERT INTO t VALUES (1, 1), (2, 20), (3, 300), (4, NULL);
		CREATE MATERIALIZED VIEW guarded AS SELECT id, CASE WHEN n < 10 THEN twice(twice(n)) ELSE 0 END FROM t;
		CREATE MATERIALIZED VIEW filtered AS SELECT id FROM t WHERE n BETWEEN 10 AND 99 AND twice(n) > 0;
		CREATE MATERIALIZED VIEW unused AS SELECT id FROM (SELECT id, twice(n) FROM t) s;
		CREATE MATERIALIZED VIEW nulls AS SELECT twice(n), count(*) FROM t WHERE n IS NULL GROUP BY twice(n);
		CREATE MATERIALIZED VIEW correlated AS SELECT id, (SELECT max(u.id + twice(t.n)) FROM t u) FROM t WHERE id = 2;
		CREATE MATERIALIZED VIEW looping AS WITH RECURSIVE r (n) AS (SELECT n FROM t WHERE id = 1 UNION SELECT twice(n) FROM r WHERE n < 10) TABLE r;
		SYNC`)
	c.expect("TABLE guarded", "1|4 2|0 3|0 4|0")
	c.expect("TABLE filtered", "2")
	c.expect("TABLE nulls", "-1|1")
	c.expect("TABLE correlated", "2|44")
	c.expect("TABLE looping ORDER BY 1", "1 2 4 8 16")
	expectInputs(t, m, "[1] [20] [2] [4] [8] [null]")
	c.expect("DELETE FROM t WHERE id = 1; TABLE looping", "")
}

func TestASubqueryWithoutRowsMakesNoCall(t *testing.T) {
	c, m := withTwice(t, Options{}, testserver.ModelConfig{})
	c.run(`INSERT INTO t VALUES (1, 2), (2, 0), (3, -1);
		CREATE MATERIALIZED VIEW guarded AS SELECT id, (SELECT twice(8 / n) WHERE n > 0) FROM t;
		CREATE MATERIALIZED VIEW joined AS SELECT t.id, l.* FROM t, LATERAL (SELECT twice(8 / t.n) FROM t u WHERE u.id = t.n) l;
		CREATE MATERIALIZED VIEW summed AS SELECT id, (SELECT sum(twice(t.n) + u.id) FROM t u WHERE u.id = t.n) FROM t;
		SYNC`)
	c.expect("SELECT id, coalesce(twice, -9) FROM guarded ORDER BY 1", "1|8 2|-9 3|-9")
	c.expect("TABLE joined", "1|8")
	c.expect("SELECT id, coalesce(sum, -9) FROM summed ORDER BY 1", "1|6 2|-9 3|-9")
	expectInputs(t, m, "[2] [4]")

	c.run(defineEmbed(m, "") + "CREATE TABLE passages (v vector(16))")
	c.run("CREATE MATERIALIZED VIEW best AS SELECT id, v FROM t, LATERAL (SELECT v FROM passages ORDER BY v <=> embed(n::text) LIMIT 3) p")
	c.expectPlan("MATERIALIZED VIEW best", "Nearest Join")
}

func TestCursorsMakeCallsAndPassOnWarnings(t *testing.T) {
	c, _ := withTwice(t, Options{}, testserver.ModelConfig{})
	c.expect("BEGIN; DECLARE c CURSOR FOR SELECT twice(g) FROM generate_series(1, 3) g; FETCH 2 FROM c", "2 4")
	c.expect("DECLARE held CURSOR WITH HOLD FOR SELECT twice(21); COMMIT; FETCH held", "42")
	c.expect("BEGIN; DECLARE d CURSOR FOR SELECT count(document_text('no'::bytea, g || '.pdf')) FROM generate_series(1, 1) g; FETCH d", "0")
	if !slices.ContainsFunc(c.notices, func(n string) bool { return strings.Contains(n, "1.pdf") }) {
		t.Fatalf("the notices are %q", c.notices)
	}
}

func TestStatementsCallAndShareResultsWithViews(t *testing.T) {
	c, m := withTwice(t, Options{}, testserver.ModelConfig{})
	c.expect("SELECT twice(g % 2), twice(twice(1)) FROM generate_series(1, 3) g", "2|4 0|4 2|4")
	c.run(`INSERT INTO t VALUES (1, twice(3)); UPDATE t SET n = twice(n) WHERE id = 1; CREATE TABLE copied AS SELECT twice(n) FROM t;
		ALTER TABLE t ADD COLUMN extra int DEFAULT twice(7); BEGIN; INSERT INTO t VALUES (2, twice(5)); COMMIT;
		INSERT INTO t VALUES (2, 0) ON CONFLICT (id) DO UPDATE SET n = twice(t.n)`)
	c.expect("SELECT * FROM t, copied", "1|12|14|24 2|20|14|24")
	c.expect("CREATE MATERIALIZED VIEW v AS SELECT twice(n) FROM t WHERE id = 1; TABLE v", "24")
	c.expect("BEGIN; UPDATE t SET n = 3; TABLE v", "6")
	c.expect("UPDATE t SET n = 99; TABLE v", "")
	c.run("ROLLBACK; SYNC")
	expectInputs(t, m, "[0] [10] [12] [1] [2] [3] [5] [6] [7]")
	c.expectError("SELECT twice(-1)", sqlerr.ExternalRoutineException, "-1 is negative")
	if message := failedCall(&catalog.Object{Name: "f"}, "function f failed: no").Error(); strings.Count(message, "failed") != 1 {
		t.Fatal(message)
	}
	c.expectError("CREATE INDEX ON t (twice(n))", sqlerr.InvalidObjectDefinition, "IMMUTABLE")
	c.expectError("BEGIN; CREATE FUNCTION f(int) RETURNS int LANGUAGE http AS '"+m.FunctionURL+"'; SELECT f(1)", sqlerr.ObjectNotInPrerequisiteState, "not committed")
}

func TestAWriteThatIsComputedAgainMakesItsCallsOutsideTheSequencer(t *testing.T) {
	c, m := withTwice(t, Options{}, testserver.ModelConfig{})
	other, done := connect(t, c.engine), make(chan struct{})
	c.run("INSERT INTO t VALUES (1, 1)")
	release := m.Hold()
	go func() {
		defer close(done)
		c.run("UPDATE t SET n = twice(n)")
	}()
	for m.Held() == 0 {
		time.Sleep(time.Millisecond)
	}
	other.run("UPDATE t SET n = 5")
	release()
	receive(t, done)
	c.expect("TABLE t", "1|10")
}

func TestFailedCallsAreListedAndTriedAgainOnlyByReplacingTheFunction(t *testing.T) {
	m := testserver.NewModel(t, testserver.ModelConfig{Token: "hush"})
	heal := m.Fail(func(inputs []string) *testserver.ModelFault {
		if slices.Contains(inputs, "bad") {
			return &testserver.ModelFault{Status: 400, Message: "too long"}
		}
		return nil
	})
	c := connect(t, openEngine(t, Options{Testing: Testing{ServicePatience: time.Millisecond}}))
	c.run(`CREATE SECRET key AS 'wrong';` + defineEmbed(m, ", token = SECRET key") + `CREATE TABLE t (s text); INSERT INTO t VALUES ('good'), ('bad'), (NULL);
		CREATE MATERIALIZED VIEW v AS SELECT s, vector_dims(embed(s)) FROM t`)
	c.expectError("SYNC", sqlerr.ObjectNotInPrerequisiteState, "is stalled")
	c.run("ALTER SECRET key AS 'hush'")
	c.awaitRows("SELECT pending, failed FROM freshet.functions", "0|1")
	c.expect("SYNC; TABLE v ORDER BY 1", "good|16 |")
	if len(c.notices) != 1 || !strings.Contains(c.notices[0], "has failed calls") {
		t.Fatalf("the notices are %q", c.notices)
	}
	c.expect("SELECT arguments, status, error LIKE '%too long%' FROM freshet.calls", `["bad"]|failed|t`)
	heal()
	sent := len(m.Inputs())
	c.expect(defineEmbed(m, ", token = 'hush', batch_size = 1")+"SYNC; TABLE v ORDER BY 1", "bad|16 good|16 |")
	if got := m.Inputs()[sent:]; !slices.Equal(got, []string{"bad"}) {
		t.Fatalf("new limits sent %q", got)
	}
	if shown := c.run("SHOW CREATE FUNCTION embed") + c.run("SELECT pg_get_functiondef('embed'::regproc)"); strings.Contains(shown, "hush") {
		t.Fatal(shown)
	}
	c.expect(defineEmbed(m, `, token = 'hush', extra = '{"user": "x"}'`)+"SYNC; SELECT count(*) FROM v", "3")
	if got := m.Inputs()[sent+1:]; len(got) != 2 {
		t.Fatalf("another model was sent %q", got)
	}
	c.expectError("DROP FUNCTION embed", sqlerr.DependentObjectsStillExist, "")
	c.expect("DROP FUNCTION embed CASCADE; SELECT count(*) FROM freshet.functions", "0")
}

func TestHTTPFunctionsAreCheckedAndGuarded(t *testing.T) {
	c, m := withTwice(t, Options{}, testserver.ModelConfig{})
	const create = "CREATE FUNCTION f(text) RETURNS "
	address := " LANGUAGE http AS '" + m.FunctionURL + "'"
	c.expectError(create+"int"+address+" WITH (colour = 'red')", sqlerr.InvalidParameterValue, "colour")
	c.expectError(create+"int"+address+" WITH (api = 'openai_embeddings', model = 'm')", sqlerr.InvalidFunctionDefinition, "do not fit")
	c.expectError(create+"SETOF int"+address, sqlerr.FeatureNotSupported, "set")
	c.expectError(create+"int LANGUAGE http RETURN 1", sqlerr.InvalidFunctionDefinition, "URL")
	c.run(create + "int" + strings.Replace(address, "://", "://me:hush@", 1))
	if shown := c.run("SHOW CREATE FUNCTION f") + c.run("SELECT prosrc FROM pg_proc WHERE proname = 'f'"); strings.Contains(shown, "hush") {
		t.Fatal(shown)
	}
	c.expect("CREATE FUNCTION dumped(int) RETURNS int LANGUAGE http SET timeout TO '3s' AS '"+m.FunctionURL+"' WITH (token = 'hush');"+
		"SELECT proconfig FROM pg_proc WHERE proname = 'dumped'", "{timeout=3s}")
	c.expectError("CREATE FUNCTION h(int) RETURNS int SET token TO 'hush'"+address, sqlerr.FeatureNotSupported, "after SET")
	c.run("CREATE ROLE guest; GRANT CREATE ON SCHEMA public TO guest; REVOKE EXECUTE ON FUNCTION twice FROM PUBLIC; SET ROLE guest")
	c.expectError("CREATE FUNCTION g() RETURNS int"+address, sqlerr.InsufficientPrivilege, "")
	c.expectError("SELECT twice(1)", sqlerr.InsufficientPrivilege, "")
	c.expect("SELECT count(*) FROM freshet.functions", "0")
}

func TestViewsOfCallsFollowRandomChangesThroughRestartsAndSmallBuffers(t *testing.T) {
	options := Options{DataDir: t.TempDir(), Workers: 3, Memory: 256 << 10, Testing: Testing{SmallBuffers: true, CheckpointEvery: 7}}
	c, m := withTwice(t, options, testserver.ModelConfig{})
	c.run("CREATE MATERIALIZED VIEW v0 AS SELECT id, twice(n) FROM t")
	random, views := rand.New(rand.NewPCG(2, 2)), 1
	for step := range 60 {
		first := random.IntN(300)
		c.run(fmt.Sprintf(`DELETE FROM t WHERE id BETWEEN %d AND %[1]d + %d; INSERT INTO t SELECT g, (g * %d) %% 900 FROM generate_series(%[1]d, %[1]d + %[4]d) g
			ON CONFLICT DO NOTHING`, first, random.IntN(100), random.IntN(50), random.IntN(150)))
		switch step % 20 {
		case 5, 15:
			c.run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS SELECT id, twice(n) FROM t", views))
			views++
		case 10:
			if err := c.engine.Close(); err != nil {
				t.Fatal(err)
			}
			c = connect(t, openEngine(t, options))
		case 19:
			for view := range views {
				c.expect(fmt.Sprintf("SYNC; TABLE v%d ORDER BY 1", view), c.run("SELECT id, 2 * n FROM t ORDER BY 1"))
			}
		}
	}
	if inputs := slices.Sorted(slices.Values(m.Inputs())); len(inputs) < 100 || len(slices.Compact(slices.Clone(inputs))) != len(inputs) {
		t.Fatalf("some calls were made twice, or too few: %s", inputs)
	}
}
