package engine

import (
	"testing"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestAdvisoryLocksExcludeOtherSessions(t *testing.T) {
	e := openEngine(t, Options{})
	a, b := connect(t, e), connect(t, e)
	free := func(want string) {
		t.Helper()
		b.expect("SELECT pg_try_advisory_xact_lock_shared(1), pg_try_advisory_xact_lock(1)", want)
	}
	a.run("SELECT pg_advisory_lock(1), pg_advisory_lock(1), pg_advisory_lock_shared(1)")
	b.expect("SELECT pg_try_advisory_lock(0, 1), pg_try_advisory_lock(2), pg_advisory_unlock(1)", "t|t|f")
	b.expectError("SET lock_timeout = 5; SELECT pg_advisory_lock(1)", sqlerr.LockNotAvailable, "lock timeout")
	b.expectError("RESET ALL; SET statement_timeout = 50; SELECT pg_advisory_lock(1)", sqlerr.QueryCanceled, "statement timeout")
	b.run("DISCARD ALL")
	a.expect("SELECT pg_advisory_unlock(1), pg_try_advisory_lock(2)", "t|t")
	free("f|f")
	a.run("BEGIN; SELECT pg_advisory_unlock(1); ROLLBACK")
	free("t|f")
	a.run("SELECT pg_advisory_unlock_all()")
	free("t|t")

	a.run("BEGIN; SELECT pg_advisory_xact_lock_shared(1); SAVEPOINT s; SELECT pg_advisory_xact_lock(1), pg_advisory_unlock_all()")
	free("f|f")
	a.run("ROLLBACK TO s")
	free("t|f")
	a.run("COMMIT")
	free("t|t")
	a.expectError("CREATE TABLE t (n text); INSERT INTO t VALUES (pg_advisory_lock(1))", sqlerr.FeatureNotSupported, "anything but a query")
	a.run("SELECT pg_advisory_lock(1)")
	a.Close()
	free("t|t")
}

func TestAWaitForAnAdvisoryLockEndsWithItsReleaseOrADeadlock(t *testing.T) {
	e := openEngine(t, Options{})
	a, b, waited := connect(t, e), connect(t, e), make(chan error)
	a.run("SELECT pg_advisory_lock(1)")
	b.run("SELECT pg_advisory_lock(2)")
	go func() {
		_, err := b.try(t.Context(), "SELECT pg_advisory_lock(1)")
		waited <- err
	}()
	awaitWaiter(e)
	a.expectError("SELECT pg_advisory_lock(2)", sqlerr.DeadlockDetected, "deadlock")
	a.run("SELECT pg_advisory_unlock(1)")
	if err := receive(t, waited); err != nil {
		t.Fatal(err)
	}
	a.expect("SELECT pg_try_advisory_lock(1)", "f")
}

func TestATransactionReadsWhatTheLastHolderOfItsLockWrote(t *testing.T) {
	e := openEngine(t, Options{})
	a, b, waited := connect(t, e), connect(t, e), make(chan error)
	a.run("CREATE TABLE versions (n int); BEGIN; SELECT pg_advisory_xact_lock(1); INSERT INTO versions VALUES (1)")
	go func() {
		_, err := b.try(t.Context(), "BEGIN; SELECT pg_advisory_xact_lock(1)")
		waited <- err
	}()
	awaitWaiter(e)
	a.run("COMMIT")
	if err := receive(t, waited); err != nil {
		t.Fatal(err)
	}
	b.expect("INSERT INTO versions SELECT max(n) + 1 FROM versions; COMMIT; TABLE versions", "1 2")
}

func awaitWaiter(e *Engine) {
	for waiting := 0; waiting == 0; time.Sleep(time.Millisecond) {
		e.advisory.mutex.Lock()
		waiting = len(e.advisory.waiting)
		e.advisory.mutex.Unlock()
	}
}
