package engine

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestACursorComputesOnlyWhatIsFetched(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("BEGIN; DECLARE c CURSOR FOR SELECT n FROM generate_series(1, 1e15::bigint) n")
	c.expect("MOVE 100000 c; FETCH 2 c", "100001 100002")
}

func TestTimeoutsAndCancellationApplyToEachFetch(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	const endless = " CURSOR WITH HOLD FOR SELECT n FROM generate_series(1, 1e15::bigint) n"
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := c.try(ctx, "DECLARE a"+endless+"; DECLARE b"+endless+"; FETCH a"); err != nil {
		t.Fatal(err)
	}
	cancel()
	c.expect("FETCH a", "2")
	c.expectError("SET statement_timeout = 20; MOVE ALL a", sqlerr.QueryCanceled, "timeout")
	c.expectError("RESET statement_timeout; FETCH a", sqlerr.ObjectNotInPrerequisiteState, "cannot be run")
	ctx, c.onRows = context.WithCancel(t.Context())
	_, err := c.try(ctx, "FETCH ALL b")
	requireError(t, err, sqlerr.QueryCanceled, "user request")
}

func TestAHeldCursorFailsRatherThanKeepTooMuchOfThePast(t *testing.T) {
	c := connect(t, openEngine(t, Options{Testing: Testing{UndoLimit: 1000}}))
	c.run("CREATE TABLE t AS SELECT generate_series(1, 20000) AS n; DECLARE c CURSOR WITH HOLD FOR TABLE t; FETCH c; DELETE FROM t")
	c.expectError("MOVE ALL c", sqlerr.SnapshotTooOld, "")
}

func TestClosingEndsCursors(t *testing.T) {
	for name, end := range map[string]func(*client){
		"session": (*client).Close,
		"engine":  func(c *client) { _ = c.engine.Close() },
	} {
		c := connect(t, openEngine(t, Options{}))
		c.run(`CREATE TABLE t AS SELECT 1 AS n; DECLARE held CURSOR WITH HOLD FOR TABLE t;
			BEGIN; DECLARE changes CURSOR FOR SUBSCRIBE (TABLE t); FETCH changes`)
		suspended := func() int {
			stacks := make([]byte, 8<<20)
			return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "(*stream).pause")
		}
		if n := suspended(); n != 2 {
			t.Fatalf("%d cursors are suspended", n)
		}
		end(c)
		for deadline := time.Now().Add(patience); suspended() > 0; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("a cursor outlived its %s", name)
			}
		}
	}
}

func TestAHeldCursorKeepsTheSettingsOfItsTransaction(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.expect(`CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2); BEGIN; SET LOCAL app.tenant = '1';
		DECLARE d CURSOR WITH HOLD FOR SELECT a FROM t WHERE a = current_setting('app.tenant')::int; COMMIT; SET app.tenant = '2'; FETCH ALL d`, "1")
}
