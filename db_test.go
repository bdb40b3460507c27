package freshet

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

func openDB(tb testing.TB, options Options, setup string) *DB {
	tb.Helper()
	db, err := Open(tb.Context(), options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	mustExec(tb, db, setup)
	return db
}

func mustExec(tb testing.TB, q Querier, sql string, args ...any) {
	tb.Helper()
	if _, err := q.Exec(tb.Context(), sql, args...); err != nil {
		tb.Fatalf("%s: %v", sql, err)
	}
}

func wantText(t *testing.T, q Querier, sql, want string) {
	t.Helper()
	if got, err := QueryRow[string](t.Context(), q, sql); got != want || err != nil {
		t.Errorf("%s: got %q, %v; want %q", sql, got, err, want)
	}
}

func wantError(t *testing.T, err error, code, part string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Code != code || !strings.Contains(e.Error()+e.Detail+e.Hint, part) {
		t.Errorf("got %v; want %s with %q", err, code, part)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestSessionStateDoesNotOutliveItsCall(t *testing.T) {
	db := openDB(t, Options{}, "CREATE TABLE t (n int PRIMARY KEY); SET TimeZone = 'Asia/Tokyo'")
	wantText(t, db, "SHOW TimeZone", "UTC")
	wantError(t, errorOf(db.Exec(t.Context(), "BEGIN; INSERT INTO t VALUES (1)")), "25001", "DB.Begin")
	wantError(t, errorOf(db.Exec(t.Context(), "INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)")), "23505", "(n)=(1)")
	if result, err := db.Exec(t.Context(), "INSERT INTO t VALUES (1), ($1)", 2); result.Rows != 2 || err != nil {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestTransactRetriesConflicts(t *testing.T) {
	db := openDB(t, Options{}, "CREATE TABLE t (n int); INSERT INTO t VALUES (0)")
	var group, allRead sync.WaitGroup
	allRead.Add(8)
	for range 8 {
		group.Go(func() {
			meet := sync.OnceFunc(func() { allRead.Done(); allRead.Wait() })
			err := db.Transact(t.Context(), func(tx *Tx) error {
				for n, err := range Query[int](t.Context(), tx, "SELECT n FROM t") {
					meet()
					return errors.Join(err, errorOf(tx.Exec(t.Context(), "UPDATE t SET n = $1", n+1)))
				}
				return ErrNoRows
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantText(t, db, "SELECT n FROM t", "8")
}

func TestAFailedTransactionDoesNotCommit(t *testing.T) {
	db := openDB(t, Options{}, "CREATE TABLE t (n int)")
	tx, err := db.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := Append(t.Context(), tx, "t", []struct{ N int }{{1}}); err != nil {
		t.Fatal(err)
	}
	wantText(t, tx, "SELECT count(*) FROM t", "1")
	wantError(t, errorOf(tx.Exec(t.Context(), "COMMIT")), "25001", "Commit")
	wantError(t, tx.Commit(t.Context()), "25P02", "rolled back")
	if err := tx.Commit(t.Context()); !errors.Is(err, ErrTxDone) {
		t.Errorf("got %v", err)
	}
	wantText(t, db, "SELECT count(*) FROM t", "0")
}

func TestLeavingALoopEndsAReadAndKeepsAWrite(t *testing.T) {
	db := openDB(t, Options{}, "CREATE TABLE t (n int)")
	for _, sql := range []string{"SELECT generate_series(1, 1000000000000)", "INSERT INTO t SELECT generate_series(1, 9000) RETURNING n"} {
		for _, err := range Query[int](t.Context(), db, sql) {
			if err != nil {
				t.Error(err)
			}
			break
		}
	}
	wantText(t, db, "SELECT count(*) FROM t", "9000")
}

func TestSubscriptionsGiveWholeEpochsAndEnd(t *testing.T) {
	db := openDB(t, Options{}, "CREATE TABLE t (n int)")
	var epochs []Epoch[int]
	for epoch, err := range Subscribe[int](t.Context(), db, "t", SubscribeOptions{SkipSnapshot: true, Progress: true}) {
		if epochs = append(epochs, epoch); err != nil || len(epoch.Changes) > 0 {
			break
		}
		mustExec(t, db, "INSERT INTO t SELECT generate_series(1, 5000)")
	}
	wantText(t, db, "SELECT count(*) FROM freshet.subscriptions", "0")
	mustExec(t, db, "DELETE FROM t")
	var sizes []int
	for epoch, err := range Subscribe[int](t.Context(), db, "t", SubscribeOptions{After: epochs[0].Time, UpTo: epochs[len(epochs)-1].Time}) {
		if sizes = append(sizes, len(epoch.Changes)); err != nil {
			t.Error(err)
		}
	}
	if len(sizes) != 1 || sizes[0] != 5000 {
		t.Errorf("got epochs of %v", sizes)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		ctx  context.Context
		end  func()
		want error
	}{{ctx, cancel, context.Canceled}, {t.Context(), func() { _ = db.Close() }, ErrClosed}} {
		var last error
		for _, last = range Subscribe[int](c.ctx, db, "(SELECT count(*) FROM t)", SubscribeOptions{}) {
			c.end()
		}
		if !errors.Is(last, c.want) {
			t.Errorf("got %v, want %v", last, c.want)
		}
	}
}

func TestFunctions(t *testing.T) {
	options := Options{Dir: t.TempDir(), Functions: map[string]Function{
		"parse":    {Func: strconv.Atoi},
		"share":    {Func: func(n int) int { return 100 / n }},
		"fallback": {Func: func(a *string, b string) string { return map[bool]string{true: b, false: "given"}[a == nil] }},
		"roll":     {Func: func() int { return 4 }, Volatile: true},
	}}
	db := openDB(t, options, "CREATE TABLE t (s text); CREATE MATERIALIZED VIEW v AS SELECT sum(share(parse(s))) FROM t; INSERT INTO t VALUES ('4'), (NULL)")
	wantText(t, db, "SELECT (fallback(NULL, 'b'), fallback('a', 'b'), fallback('a', NULL), roll())", "(b,given,,4)")
	for value, part := range map[string]string{"x": "parse('x')", "0": "share panicked"} {
		mustExec(t, db, "INSERT INTO t VALUES ($1)", value)
		wantError(t, errorOf(db.Exec(t.Context(), "TABLE v")), "38000", part)
		mustExec(t, db, "DELETE FROM t WHERE s = $1", value)
		wantText(t, db, "TABLE v", "25")
	}
	wantError(t, errorOf(db.Exec(t.Context(), "CREATE MATERIALIZED VIEW w AS SELECT roll() FROM t")), "0A000", "roll()")
	wantError(t, errorOf(db.Exec(t.Context(), "SELECT share(1.5)")), "42883", "share(bigint)")
	wantError(t, errorOf(openDB(t, Options{}, "").Exec(t.Context(), "SELECT share(1)")), "42883", "share")
	wantText(t, db, "SELECT pg_get_function_arguments(oid) FROM pg_proc WHERE proname = 'fallback'", "text, text")
	_ = db.Close()
	wantError(t, errorOf(Open(t.Context(), Options{Dir: options.Dir})), "42883", `view "v": function parse(text)`)
	wantText(t, openDB(t, options, ""), "TABLE v", "25")

	for name, c := range map[string]struct {
		fn   any
		code string
	}{"lower": {strings.ToLower, "42710"}, "Up": {strings.ToUpper, "42602"}, "f": {func(chan int) int { return 0 }, "42P13"}, "g": {func() {}, "42P13"}} {
		wantError(t, errorOf(Open(t.Context(), Options{Functions: map[string]Function{name: {Func: c.fn}}})), c.code, name)
	}
}

// remoteListener claims an address that it is not listening on.
type remoteListener struct{ net.Listener }

func (remoteListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestServe(t *testing.T) {
	db := openDB(t, Options{Functions: map[string]Function{"parse": {Func: strconv.Atoi}}},
		"CREATE TABLE t (s text); CREATE MATERIALIZED VIEW v AS SELECT parse(s) FROM t")
	listen := func() net.Listener {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	wantError(t, db.Serve(t.Context(), remoteListener{listen()}, ServeOptions{}), "28000", "no password")

	pgDump, listener, ended := testserver.Program(t, "pg_dump"), listen(), make(chan error)
	go func() { ended <- db.Serve(t.Context(), listener, ServeOptions{}) }()
	dump, err := exec.Command(pgDump, "postgres://freshet@"+listener.Addr().String()+"/freshet").CombinedOutput()
	if err != nil || !strings.Contains(string(dump), "parse(t.s)") || strings.Contains(string(dump), "CREATE FUNCTION") {
		t.Errorf("%v: %s", err, dump)
	}
	if err := errors.Join(db.Close(), <-ended); err != nil {
		t.Error(err)
	}
}

func TestTheAPINamesOnlyTheStandardLibrary(t *testing.T) {
	qualified, comment := regexp.MustCompile(`\b([a-z]\w*)\.[A-Z]`), regexp.MustCompile(`(?m)//.*|^    .*|^Package (?s:.*?)\n(VARIABLES|FUNCTIONS)`)
	for _, folder := range []string{".", "./freshettest"} {
		text, err := exec.Command("go", "doc", "-all", folder).Output()
		found := qualified.FindAllStringSubmatch(comment.ReplaceAllString(string(text), ""), -1)
		if err != nil || len(found) == 0 {
			t.Fatalf("%v: %s", err, text)
		}
		for _, name := range found {
			if !strings.Contains(" context errors freshet iter net slog testing time tls ", " "+name[1]+" ") {
				t.Errorf("the API of %s names package %s", folder, name[1])
			}
		}
	}
}

func TestAMissingFunctionIsAnErrorWhereverItIsUsed(t *testing.T) {
	for _, definition := range []string{
		"CREATE TABLE t (s text); CREATE INDEX ON t (parse(s))",
		"CREATE VIEW v AS SELECT parse('1')",
		"CREATE FUNCTION f(s text) RETURNS int LANGUAGE sql RETURN parse(s)",
		"CREATE VIEW v AS SELECT parse('1'); CREATE FUNCTION parse(s text) RETURNS int LANGUAGE sql RETURN 2",
	} {
		options := Options{Dir: t.TempDir(), Functions: map[string]Function{"parse": {Func: strconv.Atoi}}}
		_ = openDB(t, options, definition).Close()
		wantError(t, errorOf(Open(t.Context(), Options{Dir: options.Dir})), "42883", "parse")
	}
	// These are bound by the write that uses them.
	for _, column := range []string{"DEFAULT parse('1')", "DEFAULT 1 CHECK (parse(n::text) > 0)", "GENERATED ALWAYS AS (parse('1')) STORED"} {
		options := Options{Dir: t.TempDir(), Functions: map[string]Function{"parse": {Func: strconv.Atoi}}}
		_ = openDB(t, options, "CREATE TABLE t (n int "+column+"); INSERT INTO t DEFAULT VALUES").Close()
		db := openDB(t, Options{Dir: options.Dir}, "")
		wantError(t, errorOf(db.Exec(t.Context(), "INSERT INTO t DEFAULT VALUES")), "42883", "parse")
		wantText(t, db, "TABLE t", "1")
	}
}
