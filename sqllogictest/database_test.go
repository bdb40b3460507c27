package sqllogictest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/testserver"
)

// untidy leaves objects that depend on each other, and an open transaction.
const untidy = `statement ok
CREATE TABLE t (a int); CREATE INDEX ON t (a); CREATE MATERIALIZED VIEW m AS SELECT a FROM t

statement ok
CREATE VIEW "Odd name" AS SELECT * FROM m

statement ok
INSERT INTO t VALUES (1)

query I
SELECT * FROM "Odd name"
----
1

statement ok
BEGIN; DELETE FROM t
`

// owner is another user of a server, who has a table there.
type owner struct {
	t    *testing.T
	conn connection
}

func newOwner(t *testing.T, url string) owner {
	config, err := pgconn.ParseConfig(url)
	must(t, err)
	conn, err := connect(t.Context(), config, Options{Timeout: DefaultTimeout})
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	o := owner{t, conn}
	o.expect("CREATE TABLE kept (a int); INSERT INTO kept VALUES (7)", "")
	return o
}

func (o owner) expect(sql, want string) {
	o.t.Helper()
	result, err := o.conn.exec(o.t.Context(), sql)
	must(o.t, err)
	if got := strings.Join(formatResult(result, "T", RowSort), " "); got != want {
		o.t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func startFreshet(t *testing.T) string {
	url, stop, err := startEmbedded(engine.Options{BaseDir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { must(t, stop()) })
	return url
}

// interrupt runs untidy, and cancels the run as Ctrl-C would once its objects exist.
func interrupt(t *testing.T, url string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := Run(ctx, parse(t, untidy), Options{URL: url}, func(Outcome) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestSharedFreshetIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	url := startFreshet(t)
	other := newOwner(t, url)
	for _, mode := range Modes {
		pass(t, parse(t, untidy), Options{URL: url, Mode: mode})
	}
	interrupt(t, url)
	err := Run(t.Context(), parse(t, "statement ok\nDROP TABLE IF EXISTS public.KEPT"), Options{URL: url}, func(Outcome) {})
	if err == nil || !strings.Contains(err.Error(), `line 1 names table "kept", which the server already has`) {
		t.Errorf("got %v", err)
	}
	other.expect("SHOW TABLES", "kept")
	other.expect("SELECT a FROM kept", "7")
}

func TestWhatOthersCreateMeanwhileIsNotDropped(t *testing.T) {
	t.Parallel()
	url := startFreshet(t)
	other := newOwner(t, url)
	err := Run(t.Context(), parse(t, untidy), Options{URL: url}, func(o Outcome) {
		if o.Record.Line == 1 {
			other.expect("CREATE TABLE late (a int); CREATE VIEW theirs AS SELECT * FROM t", "")
		}
	})
	if err == nil || !strings.Contains(err.Error(), "cannot clean up") {
		t.Errorf("got %v, want to hear that t could not be dropped", err)
	}
	other.expect("SHOW TABLES", "kept late t")
	other.expect("SHOW VIEWS", "theirs")
	other.expect("SHOW MATERIALIZED VIEWS", "")
}

func TestPostgresIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	other := newOwner(t, url)
	for _, mode := range Modes {
		script := parse(t, "statement error does not exist\nDROP TABLE public.kept\n\nonlyif freshet\nhalt\n\n"+untidy)
		if got := tally(pass(t, script, Options{URL: url, Mode: mode})); got.Skipped > 0 {
			t.Errorf("PostgreSQL answered to freshet: %v", got)
		}
	}
	interrupt(t, url)
	other.expect("SELECT datname FROM pg_database", "postgres template0 template1")
	other.expect("SELECT tablename FROM pg_tables WHERE schemaname = 'public'", "kept")
	other.expect("SELECT a FROM kept", "7")
}
