package streams

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// origin is a database that sources follow.
type origin interface {
	Query(sql string) string
}

// replica is a Freshet with sources on one origin.
type replica struct {
	*Ordeal
	origin origin
	// from is the FROM clause of a source.
	from, dir string
}

func newReplica(t *testing.T, o origin, from string) replica {
	dir := t.TempDir()
	return replica{NewOrdeal(t, dir, "--data", "data"), o, from, dir}
}

// follow creates a source of the same name for each table, and waits for them.
func (r replica) follow(tables ...string) {
	r.T.Helper()
	for _, table := range tables {
		r.Query("CREATE SOURCE " + table + " " + r.from)
	}
	r.Query("SYNC")
}

// agrees requires queries to have the origin's answers once a source is in sync.
func (r replica) agrees(source string, queries ...string) {
	r.T.Helper()
	r.Query("SYNC SOURCE " + source)
	for _, query := range queries {
		Equal(r.T, query, r.Query(query), r.origin.Query(query))
	}
}

// after requires the same answer to a query after each of some statements at the origin.
func (r replica) after(source, query string, statements ...string) {
	r.T.Helper()
	for _, statement := range statements {
		r.origin.Query(statement)
		if _, err := r.Try("SYNC SOURCE " + source); err != nil {
			r.T.Fatalf("after %s: %v", statement, err)
		}
		Equal(r.T, "after "+statement, r.Query(query), r.origin.Query(query))
	}
}

func (r replica) awaitStatus(source, status string, parts ...string) {
	r.T.Helper()
	var got string
	if !Eventually(func() bool {
		got = r.Query("SELECT status, error FROM freshet.sources WHERE name = '" + source + "'")
		return strings.HasPrefix(got, status+"|")
	}) {
		r.T.Fatalf("%s is not %s, but %s", source, status, got)
	}
	Contains(r.T, got, parts...)
}

// refuses requires a statement to fail with a message or hint that has some parts.
func (r replica) refuses(sql string, parts ...string) {
	r.T.Helper()
	Contains(r.T, r.Server.Psql(r.T, sql).Stderr.String(), append(parts, "ERROR")...)
}

// bank is money in two tables of an origin, and a third without a key that records each transfer.
type bank struct{ replica }

const (
	bankAccounts = 20
	bankTotal    = 2 * bankAccounts * 1000
)

var bankQueries = []string{"SELECT * FROM checking ORDER BY id", "SELECT * FROM savings ORDER BY id", "SELECT count(*), sum(amount) FROM transfers"}

// openBank takes the statements that let the table without a key be followed.
func openBank(r replica, prepare ...string) bank {
	var rows []string
	for id := range bankAccounts {
		rows = append(rows, fmt.Sprintf("(%d, 1000)", id))
	}
	for _, table := range []string{"checking", "savings"} {
		r.origin.Query("CREATE TABLE " + table + " (id int PRIMARY KEY, balance bigint); INSERT INTO " + table + " VALUES " + strings.Join(rows, ", "))
	}
	r.origin.Query(strings.Join(append([]string{"CREATE TABLE transfers (amount int)"}, prepare...), "; "))
	r.follow("checking", "savings", "transfers")
	r.Query(`CREATE SINK totals FROM (SELECT (SELECT sum(balance) FROM checking) + (SELECT sum(balance) FROM savings) AS total,
		(SELECT sum(balance) FROM savings) - (SELECT coalesce(sum(amount), 0) FROM transfers) AS opening) INTO FILE 'totals.csv'`)
	return bank{r}
}

// trade makes transfers from two connections, each given by run, until stop is called.
func (b bank) trade(run func(ctx context.Context, next func() string)) (stop func()) {
	ctx, cancel := context.WithCancel(b.T.Context())
	var traders sync.WaitGroup
	for i := range uint64(2) {
		random := rand.New(rand.NewPCG(b.Seed, i))
		next := func() string {
			time.Sleep(time.Millisecond)
			return fmt.Sprintf("BEGIN; UPDATE checking SET balance = balance - %d WHERE id = %d; INSERT INTO transfers VALUES (%[1]d); UPDATE savings SET balance = balance + %[1]d WHERE id = %[3]d; COMMIT",
				1+random.IntN(50), random.IntN(bankAccounts), random.IntN(bankAccounts))
		}
		traders.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				run(ctx, next)
			}
		})
	}
	stop = func() { cancel(); traders.Wait() }
	b.T.Cleanup(stop)
	return stop
}

// audit requires the origin's rows, and that the totals were written once and never changed.
func (b bank) audit() {
	b.T.Helper()
	Eventually(func() bool { _, err := b.Try("SYNC"); return err == nil })
	b.agrees("checking", bankQueries...)
	lines := strings.Fields(Read(b.T, filepath.Join(b.dir, "totals.csv")))
	if want := fmt.Sprintf(",1,%d,%d", bankTotal, bankTotal/2); len(lines) != 2 || !strings.HasSuffix(lines[1], want) {
		b.T.Fatalf("the totals changed %d times: %v", len(lines)-2, lines[:min(len(lines), 6)])
	}
}

const bankProgress = "SELECT rows_read FROM freshet.sources WHERE name = 'transfers'"

// reshuffle resyncs, adds and drops sources while transfers run.
func (b bank) reshuffle() {
	b.T.Helper()
	for round := range 4 {
		b.Query("ALTER SOURCE " + []string{"savings", "transfers"}[round%2] + " RESYNC")
		b.Query("CREATE SOURCE twin " + b.from + " WITH (table = 'savings')")
		for range 5 {
			b.Expect("SELECT count(*) FROM twin FULL JOIN savings USING (id) WHERE twin.balance IS DISTINCT FROM savings.balance", "0")
		}
		b.Query("DROP SOURCE twin")
	}
}

// editsAreFollowed is the part of following a table that is the same for every origin.
func editsAreFollowed(r replica, prepare string) {
	r.origin.Query("CREATE TABLE items (id int PRIMARY KEY, name text, spare int); CREATE TABLE bag (a int, b text)" + prepare)
	r.origin.Query("INSERT INTO items VALUES (1, 'one', 1), (2, NULL, 2), (3, '', 3); INSERT INTO bag VALUES (1, 'x'), (1, 'x'), (NULL, NULL)")
	r.Query("CREATE SOURCE items (name text, id bigint) " + r.from)
	r.follow("bag")
	r.after("items", "SELECT id, name FROM items WHERE name IS NOT NULL ORDER BY id",
		"INSERT INTO items VALUES (4, 'four', 4)",
		"UPDATE items SET id = id + 10 WHERE id < 3",
		"BEGIN; UPDATE items SET id = 0 WHERE id = 3; UPDATE items SET id = 3 WHERE id = 4; UPDATE items SET id = 4 WHERE id = 0; COMMIT",
		"BEGIN; DELETE FROM items; ROLLBACK",
		"BEGIN; INSERT INTO items VALUES (5, 'kept', 5); SAVEPOINT s; DELETE FROM items; ROLLBACK TO SAVEPOINT s; COMMIT",
		"ALTER TABLE items ADD COLUMN extra int DEFAULT 7; UPDATE items SET name = 'wider' WHERE id = 5",
		"ALTER TABLE items DROP COLUMN spare; INSERT INTO items VALUES (6, 'narrower', 6)",
		"DELETE FROM items WHERE id = 11",
		"TRUNCATE items; INSERT INTO items VALUES (6, 'narrower', 6), (7, 'new', 7)")
	r.after("bag", "SELECT coalesce(a, -1) AS a, b FROM bag ORDER BY 1, 2",
		"INSERT INTO bag VALUES (1, 'x'), (2, 'y')", "UPDATE bag SET b = 'z' WHERE a = 1", "DELETE FROM bag WHERE a IS NULL",
		"TRUNCATE bag; INSERT INTO bag VALUES (1, 'z')", "DELETE FROM bag")

	r.origin.Query("ALTER TABLE items DROP COLUMN name; INSERT INTO items VALUES (8, 8); INSERT INTO bag VALUES (9, 'on')")
	r.awaitStatus("items", "failed", `has no column "name"`)
	r.agrees("bag", "SELECT * FROM bag")
	r.origin.Query("ALTER TABLE items ADD COLUMN name varchar(9) DEFAULT 'back'")
	r.Query("ALTER SOURCE items RESUME")
	r.agrees("items", "SELECT id, name FROM items ORDER BY id")
	r.origin.Query("DROP TABLE items")
	r.awaitStatus("items", "failed", "does not exist")
}

// misfitsAreListed follows values that do not fit the declared columns.
func misfitsAreListed(r replica, prepare string) {
	r.origin.Query("CREATE TABLE odd (id int PRIMARY KEY, n text); CREATE TABLE loose (n text)" + prepare)
	r.origin.Query("INSERT INTO odd VALUES (1, '1'), (2, 'two'), (3, NULL); INSERT INTO loose VALUES ('1'), ('x'), ('x')")
	r.Query("CREATE SOURCE odd (id int, n int NOT NULL) " + r.from + "; CREATE SOURCE loose (n int) " + r.from)
	expect := func(statement, rows, rejected string) {
		r.T.Helper()
		r.origin.Query(statement)
		r.Expect("SYNC; SELECT (SELECT string_agg(id || '=' || n, ' ' ORDER BY id) FROM odd), (SELECT string_agg(n::text, ' ' ORDER BY n) FROM loose)", rows)
		r.Expect("SELECT string_agg(record, ' ' ORDER BY record) FROM freshet.source_errors", rejected)
	}
	expect("SELECT 1", "1=1|1", `{"id":"2","n":"two"} {"id":"3","n":null} {"n":"x"} {"n":"x"}`)
	Contains(r.T, r.Query("SELECT location, reason FROM freshet.source_errors"), ` (id=2)|column "n": invalid input syntax for type integer: "two"`)
	r.Crash()
	expect("UPDATE odd SET n = CASE id WHEN 1 THEN 'one' ELSE '2' END WHERE id < 3; UPDATE loose SET n = '5' WHERE n = 'x'", "2=2|1 5 5", `{"id":"1","n":"one"} {"id":"3","n":null}`)
	r.Query("ALTER SOURCE odd RESYNC")
	expect("DELETE FROM odd WHERE id = 3", "2=2|1 5 5", `{"id":"1","n":"one"}`)
	expect("TRUNCATE odd", "|1 5 5", "")

	r.Query("ALTER SOURCE odd SET (on_error = 'stop')")
	r.origin.Query("INSERT INTO odd VALUES (4, 'four')")
	r.awaitStatus("odd", "failed", "id=4", "four")
	r.Query("ALTER SOURCE odd SET (on_error = 'quarantine')")
	r.Query("ALTER SOURCE odd RESUME")
	expect("SELECT 1", "|1 5 5", `{"id":"4","n":"four"}`)
}

// silenceIsNoticed follows the origin through a proxy that stops all traffic for a while.
func silenceIsNoticed(r replica, proxy *testserver.Proxy, from string) {
	r.origin.Query("CREATE TABLE t (id int PRIMARY KEY)")
	r.Query("CREATE SOURCE t " + from + " WITH (timeout = '2s'); SYNC")
	thaw := proxy.Freeze()
	defer thaw()
	r.origin.Query("INSERT INTO t VALUES (1)")
	r.awaitStatus("t", "stalled", "connect")
	thaw()
	r.awaitStatus("t", "running")
	r.agrees("t", "TABLE t")
}
