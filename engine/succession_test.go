package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestFollowersOfAReplacedViewGetOnlyTheDifferenceInOneEpoch(t *testing.T) {
	for name, form := range map[string]string{"in the background": "%s", "in a transaction": "BEGIN; %s; COMMIT"} {
		t.Run(name, func(t *testing.T) {
			l := &ledger{}
			options := Options{DataDir: t.TempDir(), Supplied: Supplied{Sinks: map[string]sinks.Connector{"ledger": l}}}
			e := openEngine(t, options)
			c := connect(t, e)
			c.run(`CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
				CREATE MATERIALIZED VIEW big AS SELECT k, v FROM t WHERE v >= 20; CREATE INDEX ON big (v);
				CREATE MATERIALIZED VIEW total AS SELECT sum(v) FROM big; CREATE MATERIALIZED VIEW least AS SELECT count(*) > 0 FROM big;
				CREATE SINK out FROM big INTO LEDGER ENVELOPE UPSERT (KEY (k)); SYNC`)
			direct, total, query := subscribe(t, e, "SUBSCRIBE big"), subscribe(t, e, "SUBSCRIBE total"), subscribe(t, e, "SUBSCRIBE (SELECT v + 1 FROM big)")
			unchanged := subscribe(t, e, "SUBSCRIBE least")
			began := direct.expect("1|2|20", "1|3|30")
			total.expect("1|50")
			query.expect("1|21", "1|31")
			unchanged.expect("1|t")

			c.run(fmt.Sprintf(form, "CREATE OR REPLACE MATERIALIZED VIEW big AS SELECT k, v FROM t WHERE v <= 20"))
			at := direct.expect("-1|3|30", "1|1|10")
			if others := []string{total.expect("-1|50", "1|30"), query.expect("-1|31", "1|11")}; others[0] != at || others[1] != at {
				t.Fatalf("the switch came at %s and %s", at, others)
			}
			c.expect("SELECT k FROM big WHERE v = 10", "1")
			c.run("DELETE FROM t")
			direct.expect("-1|1|10", "-1|2|20")
			query.expect("-1|11", "-1|21")
			unchanged.expect("-1|t", "1|f")

			c = c.reopen(options)
			c.expect("INSERT INTO t VALUES (4, 5), (5, 50); SYNC; TABLE big", "4|5")
			if got := c.run("SUBSCRIBE big AFTER " + began + " UP TO " + at); got != at+"|-1|3|30 "+at+"|1|1|10" {
				t.Fatalf("a subscriber that resumes got %q", got)
			}
		})
	}
}

func TestAReplacementThatFailsLeavesTheOldView(t *testing.T) {
	e := openEngine(t, Options{Supplied: Supplied{Sinks: map[string]sinks.Connector{"ledger": &ledger{}}}})
	c := connect(t, e)
	c.run(`CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 0); CREATE MATERIALIZED VIEW m AS SELECT k, v FROM t;
		CREATE MATERIALIZED VIEW above AS SELECT 1 / k FROM m`)
	s := subscribe(t, e, "SUBSCRIBE m")
	s.expect("1|1|0")
	const replace = "CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT "
	c.expectError(replace+"k, 1 / v AS v FROM t", sqlerr.DivisionByZero, "")
	c.expectError(replace+"k - 1 AS k, v FROM t", sqlerr.DivisionByZero, "")
	c.expectError(replace+"v FROM t", sqlerr.DependentObjectsStillExist, `leave out column "k"`)
	c.expectError(replace+"k::text, v FROM t", sqlerr.DependentObjectsStillExist, "above")
	c.expectError(replace+`"?column?" AS k, 1 AS v FROM above`, sqlerr.InvalidObjectDefinition, "itself")
	c.expectError("CREATE OR REPLACE MATERIALIZED VIEW t AS SELECT 1", sqlerr.WrongObjectType, "")
	c.expect("BEGIN;"+replace+"k, 7 AS v FROM t; TABLE m", "1|7")
	c.run("ROLLBACK; CREATE SINK out FROM m INTO LEDGER ENVELOPE UPSERT (KEY (k))")
	c.expectError(replace+"k, v, 1 AS more FROM t", sqlerr.DependentObjectsStillExist, "sink out")
	c.expectError("CREATE ROLE guest; GRANT CREATE ON SCHEMA public TO guest; SET ROLE guest;"+replace+"1 AS k, 2 AS v", sqlerr.InsufficientPrivilege, "")
	c.run("RESET ROLE; INSERT INTO t VALUES (2, 2)")
	s.expect("1|2|2")
}

func TestARefusedReplacementQuotesNothingOfAViewThatTheRoleMayNotRead(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE TABLE private (n int, word text); INSERT INTO private VALUES (2, 'hidden'); CREATE ROLE author; CREATE MATERIALIZED VIEW own AS SELECT 1 AS n;
		ALTER MATERIALIZED VIEW own OWNER TO author; GRANT CREATE ON SCHEMA public TO author;
		CREATE MATERIALIZED VIEW theirs AS SELECT word::int FROM own JOIN private USING (n)`)
	const replace = "CREATE OR REPLACE MATERIALIZED VIEW own AS SELECT 2 AS n"
	c.expectError(replace, sqlerr.InvalidTextRepresentation, `"hidden"`)
	c.run("SET ROLE author")
	c.expectError(replace, sqlerr.InvalidTextRepresentation, "a row of a view that you may not read would fail")
}

func TestAReplacementMayChangeTheColumnsThatNobodyNeeds(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run(`CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 10); CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT k, 0 AS spare, v FROM t;
		CREATE INDEX ON m (v); CREATE VIEW plain AS SELECT v FROM m; CREATE MATERIALIZED VIEW above AS TABLE plain; COMMENT ON COLUMN m.spare IS 'gone soon'`)
	direct, query := subscribe(t, e, "SUBSCRIBE m"), subscribe(t, e, "SUBSCRIBE (SELECT v FROM m)")
	query.expect("1|10")
	c.run("CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT v + 1 AS v, 'new' AS note, k FROM t")
	query.expect("-1|10", "1|11")
	requireError(t, receive(t, direct.ended), sqlerr.ObjectNotInPrerequisiteState, "has changed")
	c = c.reopen(options)
	c.expect("INSERT INTO t VALUES (2, 20); SELECT * FROM m, above WHERE m.v = 21", "21|new|2|11 21|new|2|21")
	c.expect("SELECT count(*) FROM freshet.comments", "0")
}

func TestReplacingAViewInErrorSendsWhatItHeldBack(t *testing.T) {
	l := &ledger{}
	c := connect(t, openEngine(t, Options{Supplied: Supplied{Sinks: map[string]sinks.Connector{"ledger": l}}}))
	c.run(`CREATE TABLE t (k int, v int); CREATE MATERIALIZED VIEW m AS SELECT k, 6 / v AS v FROM t;
		CREATE SINK out FROM m INTO LEDGER ENVELOPE UPSERT (KEY (k)); SYNC; INSERT INTO t VALUES (1, 0), (2, 3);
		CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT k, 6 / greatest(v, 1) AS v FROM t; SYNC`)
	c.expect("SELECT rows_written, status FROM freshet.sinks", "2|running")
}

func TestAReplacementMakesItsCallsBeforeItSwitches(t *testing.T) {
	c, m := withTwice(t, Options{}, testserver.ModelConfig{})
	c.run("INSERT INTO t VALUES (1, 1); CREATE MATERIALIZED VIEW m AS SELECT twice(n) FROM t; SYNC")
	s := subscribe(t, c.engine, "SUBSCRIBE m")
	s.expect("1|2")
	release, other, replaced := m.Hold(), connect(t, c.engine), make(chan error, 1)
	go func() {
		_, err := other.try(t.Context(), "CREATE OR REPLACE MATERIALIZED VIEW m AS SELECT twice(twice(n + 10)) FROM t")
		replaced <- err
	}()
	c.awaitRows("SELECT status, rows FROM freshet.views", "replacing|1")
	release()
	s.expect("-1|2", "1|44")
	if err := receive(t, replaced); err != nil {
		t.Fatal(err)
	}
}

// sum adds up what a subscriber has been sent, until that equals the rows of a query.
func (s *subscriber) sum(c *client, total map[string]int, query string) {
	s.t.Helper()
	want := c.run("SELECT * FROM (" + query + ") s")
	for {
		var rows []string
		for row, copies := range total {
			rows = append(rows, slices.Repeat([]string{row}, max(copies, -copies))...)
		}
		if slices.Sort(rows); slices.Equal(rows, slices.Sorted(slices.Values(strings.Fields(want)))) {
			return
		}
		for first := true; first || len(s.rows) > 0; first = false {
			fields := strings.SplitN(receive(s.t, s.rows), "|", 3)
			diff, _ := strconv.Atoi(fields[1])
			if total[fields[2]] += diff; total[fields[2]] < 0 {
				s.t.Fatalf("%s was withdrawn and never sent", fields[2])
			}
		}
	}
}

func TestReplacingAViewUnderWritesLosesAndRepeatsNothing(t *testing.T) {
	definitions := []string{"SELECT k, v FROM t", "SELECT k, v % 7 AS v FROM t WHERE k % 5 > 0", "SELECT a.k, b.v FROM t a JOIN t b ON b.k = a.v", "SELECT k / 3 AS k, max(v) AS v FROM t GROUP BY 1"}
	const above = "SELECT v %% 10, count(*) FROM (%s) m GROUP BY 1"
	for name, options := range map[string]Options{"resident": {Workers: 2}, "evicting": {Workers: 3, Memory: 256 << 10, Testing: Testing{SmallBuffers: true, CheckpointEvery: 9}}} {
		t.Run(name, func(t *testing.T) {
			memory := vfs.NewCrashableMem()
			options.DataDir, options.Testing.FS = "data", memory
			e := openEngine(t, options)
			c, writer := connect(t, e), connect(t, e)
			c.run(`CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t SELECT g, g * 7 % 600 FROM generate_series(0, 599) g;
				CREATE MATERIALIZED VIEW m AS ` + definitions[0] + "; CREATE MATERIALIZED VIEW above AS " + fmt.Sprintf(above, "TABLE m"))
			followers := []*subscriber{subscribe(t, e, "SUBSCRIBE m"), subscribe(t, e, "SUBSCRIBE above"), subscribe(t, e, "SUBSCRIBE (TABLE m)")}
			totals, random := []map[string]int{{}, {}, {}}, rand.New(rand.NewPCG(6, 6))
			for round := 1; round <= 6; round++ {
				old, next := definitions[(round-1)%len(definitions)], definitions[round%len(definitions)]
				ctx, stop := context.WithCancel(t.Context())
				var running sync.WaitGroup
				var crashed vfs.FS
				running.Go(func() {
					for writes := 0; writes < 100 && ctx.Err() == nil; writes++ {
						writer.run(fmt.Sprintf("UPDATE t SET v = %d WHERE k = %d", random.IntN(600), random.IntN(600)))
					}
				})
				running.Go(func() {
					time.Sleep(time.Duration(round*round) * time.Millisecond / 4)
					crashed = memory.CrashClone(vfs.CrashCloneCfg{})
				})
				c.run("CREATE OR REPLACE MATERIALIZED VIEW m AS " + next)
				stop()
				running.Wait()
				for i, query := range []string{next, fmt.Sprintf(above, next), next} {
					followers[i].sum(c, totals[i], query)
				}
				restarted := options
				restarted.Testing.FS = crashed
				survivor := connect(t, openEngine(t, restarted))
				if strings.Contains(survivor.run("SHOW CREATE MATERIALIZED VIEW m")+";", next+";") {
					old = next
				}
				survivor.expect("TABLE m ORDER BY 1, 2", survivor.run(old+" ORDER BY 1, 2"))
				survivor.expect("TABLE above ORDER BY 1", survivor.run(fmt.Sprintf(above, old)+" ORDER BY 1"))
			}
		})
	}
}
