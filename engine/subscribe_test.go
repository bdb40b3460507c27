package engine

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestASubscriptionSendsItsSnapshotThenChanges(t *testing.T) {
	e := openEngine(t, Options{Workers: 2})
	c := connect(t, e)
	c.run("CREATE TABLE t (k text, n int); INSERT INTO t VALUES ('a', 1), ('a', 1), ('b', 2)")
	table, query := subscribe(t, e, "SUBSCRIBE t"), subscribe(t, e, "SUBSCRIBE (SELECT k, sum(n) FROM t GROUP BY k) WITH (snapshot = false)")
	table.expect("2|a|1", "1|b|2")
	c.run("UPDATE t SET n = n; UPDATE t SET k = 'a' WHERE k = 'b'")
	if a, b := table.expect("-1|b|2", "1|a|2"), query.expect("-1|a|2", "-1|b|2", "1|a|4"); a != b {
		t.Fatalf("one change came at %s and at %s", a, b)
	}
	c.run("CREATE VIEW plain AS TABLE t")
	view := subscribe(t, e, "SUBSCRIBE plain")
	c.run("DROP VIEW plain; DROP TABLE t")
	requireError(t, receive(t, view.ended), sqlerr.UndefinedTable, `view "plain" was dropped`)
	requireError(t, receive(t, table.ended), sqlerr.UndefinedTable, `table "t" was dropped`)
	requireError(t, receive(t, query.ended), sqlerr.UndefinedTable, `table "t" was dropped`)
	if operators, _ := e.Operators(); len(operators) != 2 {
		t.Fatalf("beside freshet.source_errors, there are still %v", operators)
	}
}

func TestProgressFollowsEachEpochAndGoesOnWhenIdle(t *testing.T) {
	e := openEngine(t, Options{})
	c := connect(t, e)
	c.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	s := subscribe(t, e, "SUBSCRIBE t WITH (progress = true)")
	first := s.expect("f|1|1", "t||")
	if idle := s.expect("t||"); idle <= first {
		t.Fatalf("progress went from %s to %s", first, idle)
	}
	c.run("INSERT INTO t VALUES (2)")
	row := receive(t, s.rows)
	for strings.HasSuffix(row, "|t||") {
		row = receive(t, s.rows)
	}
	if at := s.expect("t||"); row != at+"|f|1|2" {
		t.Fatalf("%q was followed by progress at %s", row, at)
	}
}

func TestAfterResumesWithoutGapOrRepeat(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v WITH (retain = '1 hour') AS SELECT 12 / n FROM t")
	s := subscribe(t, e, "SUBSCRIBE v")
	c.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); INSERT INTO t VALUES (0), (3)")
	first, second := s.expect("1|12"), s.expect("1|6")
	requireError(t, receive(t, s.ended), sqlerr.DivisionByZero, "division by zero")
	c.expectError("SUBSCRIBE v AFTER "+first, sqlerr.DivisionByZero, "division by zero")
	c.run("DELETE FROM t WHERE n = 0")
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	e = openEngine(t, options)
	c, s = connect(t, e), subscribe(t, e, "SUBSCRIBE v AFTER "+first)
	if again := s.expect("1|6"); again != second {
		t.Fatalf("the change of %s came again at %s", second, again)
	}
	s.expect("1|4")
	c.expect("SUBSCRIBE v AFTER "+first+" UP TO "+second, second+"|1|6")
	c.expectError("SUBSCRIBE v AFTER NULL", sqlerr.NullValueNotAllowed, "must not be null")
	c.expectError("SUBSCRIBE v AFTER 1", sqlerr.ObjectNotInPrerequisiteState, "older than what")
	c.expectError("SUBSCRIBE v UP TO "+first, sqlerr.InvalidParameterValue, "in the past")
	c.run(fmt.Sprint("SUBSCRIBE v UP TO ", e.now()+300_000))
	if len(c.rows) != 3 {
		t.Fatalf("got %v", c.rows)
	}
}

func TestASubscriberThatStopsReadingDelaysNobody(t *testing.T) {
	e := openEngine(t, Options{Testing: Testing{ChangeLogLimit: 20_000}})
	writer, slow := connect(t, e), connect(t, e)
	writer.run("CREATE TABLE t (n int)")
	fast := subscribe(t, e, "SUBSCRIBE t")
	slow.onFlush = func([]string) {
		for i := range 200 {
			writer.run("INSERT INTO t VALUES (" + strconv.Itoa(i) + ")")
			fast.expect("1|" + strconv.Itoa(i))
		}
	}
	slow.expectError("SUBSCRIBE t", sqlerr.SnapshotTooOld, "fell too far behind")
}

func TestEpochsBeforeAnErrorAreStillSent(t *testing.T) {
	e := openEngine(t, Options{})
	writer, reader := connect(t, e), connect(t, e)
	writer.run("CREATE TABLE t (n int)")
	var flushed []string
	behind := sync.OnceFunc(func() { writer.run("INSERT INTO t VALUES (4); COMMIT; INSERT INTO t VALUES (0)") })
	reader.onFlush = func(rows []string) {
		flushed = append(flushed, rows...)
		behind()
	}
	reader.expectError("SUBSCRIBE (SELECT 12 / n FROM t)", sqlerr.DivisionByZero, "division by zero")
	if len(flushed) != 1 || !strings.HasSuffix(flushed[0], "|1|3") {
		t.Fatalf("got %v", flushed)
	}
}
