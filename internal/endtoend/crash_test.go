package endtoend

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

const (
	perWriter = `SELECT writer, count(*) AS entries, sum(n) AS total, max(n) AS latest
		FROM ledger JOIN writers USING (writer) GROUP BY writer`
	writerCount = 4
)

// ledgerWriter adds entries 1, 2, 3, … to the ledger, each with its own counter in one transaction.
type ledgerWriter struct {
	id           int
	acknowledged atomic.Int64
}

// write returns when the connection breaks.
func (w *ledgerWriter) write(c Connection) {
	for {
		n := w.acknowledged.Load() + 1
		_, err := c.Try(fmt.Sprintf("INSERT INTO ledger VALUES (%d, %d); UPDATE writers SET written = %[2]d WHERE writer = %[1]d", w.id, n))
		var refusal *pgconn.PgError
		switch {
		case err == nil:
			w.acknowledged.Store(n)
		case !errors.As(err, &refusal):
			return
		case refusal.Code != "40001":
			c.T.Errorf("writer %d: %v", w.id, err)
			return
		}
	}
}

// recover checks that every acknowledged entry is there, and the one in flight either wholly or not at all.
func (w *ledgerWriter) recover(c Connection) {
	c.T.Helper()
	n, err := strconv.ParseInt(c.Query(fmt.Sprintf("SELECT written FROM writers WHERE writer = %d", w.id)), 10, 64)
	Check(c.T, err)
	if acknowledged := w.acknowledged.Swap(n); n != acknowledged && n != acknowledged+1 {
		c.T.Fatalf("writer %d has %d entries, and %d were acknowledged", w.id, n, acknowledged)
	}
	c.Expect(fmt.Sprintf("SELECT entries, total, latest FROM per_writer WHERE writer = %d", w.id), fmt.Sprintf("%d|%d|%[1]d", n, n*(n+1)/2))
}

func TestKillLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := Serve(t, dir)
	c := s.Connect(t)
	c.Query(`CREATE TABLE ledger (writer int, n int); CREATE TABLE writers (writer int PRIMARY KEY, written int);
		CREATE MATERIALIZED VIEW per_writer AS ` + perWriter + `; CREATE SINK changes FROM per_writer INTO FILE 'changes.csv'`)
	writers := make([]ledgerWriter, writerCount)
	for id := range writers {
		writers[id].id = id
		c.Query(fmt.Sprintf("INSERT INTO writers VALUES (%d, 0)", id))
	}
	for round := range 5 {
		var running sync.WaitGroup
		for id := range writers {
			own := s.Connect(t)
			running.Go(func() { writers[id].write(own) })
		}
		for id := range writers {
			goal := writers[id].acknowledged.Load() + 10
			if !Eventually(func() bool { return writers[id].acknowledged.Load() >= goal }) {
				t.Errorf("writer %d is getting nowhere", id)
			}
		}
		s.Kill()
		running.Wait()

		s = Serve(t, dir, "--workers", strconv.Itoa(1+round%3))
		c = s.Connect(t)
		for id := range writers {
			writers[id].recover(c)
		}
		recomputed := c.Query(perWriter + " ORDER BY writer")
		c.Expect("SELECT * FROM per_writer ORDER BY writer", recomputed)
		c.Query("SYNC")
		Equal(t, "the sink's sum", sumOfDiffs(t, filepath.Join(dir, "changes.csv")), recomputed)
	}
}

func TestDataDirectoryTakesOneProcess(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "drop.sql", "DROP TABLE accounts CASCADE")
	c := Serve(t, dir).Connect(t)
	c.Query(accountsScript)
	for _, args := range [][]string{{"serve", "--listen", "127.0.0.1:0"}, {"run", "drop.sql", "--data", "freshet-data"}} {
		Contains(t, Freshet(t, dir, args...).Exits(1).Stderr.String(), "freshet-data is in use")
	}
	c.Expect("SELECT * FROM total", "2|30")
}

func TestAWriteThatCannotReachTheDiskStopsTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	limited := Start(t, Command(dir, "sh", "-c", `ulimit -f 400 && exec "$0" serve --listen 127.0.0.1:0`, Binary))
	c := Announced(t, &limited.Stderr).Connect(t)
	c.Query("CREATE TABLE t (s text)")
	acknowledged := 0
	for ; acknowledged < 100; acknowledged++ {
		if _, err := c.Try("INSERT INTO t VALUES (repeat('x', 50000))"); err != nil {
			break
		}
	}
	limited.Exits(1).Stderr.Await(t, "stopping, because an epoch could not be committed")
	if acknowledged == 0 {
		t.Fatal("no write fitted")
	}
	Serve(t, dir).Connect(t).Expect("SELECT count(*) FROM t", fmt.Sprint(acknowledged))
}
