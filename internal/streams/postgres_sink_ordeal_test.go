package streams

import (
	"context"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// generatedBank has a transfer for each tick, so the balances always come to 0.
const generatedBank = `CREATE SOURCE ticks FROM GENERATOR 'counter' WITH (rate = 500);
CREATE MATERIALIZED VIEW balances AS SELECT account, sum(amount) AS balance FROM (
	SELECT counter * 7 % 31 AS account, -(counter % 5) AS amount FROM ticks UNION ALL SELECT counter * 11 % 29, counter % 5 FROM ticks) AS legs GROUP BY account`

func TestPostgresSinkOrdeal(t *testing.T) {
	t.Parallel()
	pg, err := testserver.StartPostgres(false)
	Check(t, err)
	t.Cleanup(pg.Stop)
	address, err := url.Parse(pg.URL)
	Check(t, err)
	proxy, o := testserver.NewProxy(t, address.Host), NewOrdeal(t, t.TempDir())
	o.Query(generatedBank)
	for table, rest := range map[string]string{
		"keyed": "balances INTO ENVELOPE UPSERT (KEY (account))", "bag": "(SELECT balance FROM balances) INTO",
		"changes": "balances INTO ENVELOPE DIFF", "arrivals": "ticks INTO ENVELOPE INSERTS",
	} {
		o.Query("CREATE SINK " + table + " FROM " + strings.Replace(rest, "INTO", "INTO POSTGRES '"+strings.Replace(pg.URL, address.Host, proxy.Address, 1)+"'", 1) +
			" WITH (create_table = true, table = '" + table + "')")
	}

	ctx, stop := context.WithCancel(t.Context())
	var auditor sync.WaitGroup
	defer auditor.Wait()
	defer stop()
	audits := 0
	auditor.Go(func() {
		const totals = "SELECT concat((SELECT sum(balance) FROM keyed), (SELECT sum(balance) FROM bag), (SELECT sum(_diff * balance) FROM changes))"
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			conn, err := pgconn.Connect(ctx, pg.URL)
			if err != nil {
				continue
			}
			got, err := Connection{T: t, PgConn: conn}.Try(totals)
			if conn.Close(ctx); err == nil && strings.Trim(got, "0") != "" {
				t.Errorf("a reader saw the totals %s", got)
				return
			}
			audits += len(got) / 3
		}
	})
	o.Run("SELECT min(delivered_time) FROM freshet.sinks", proxy.Cut, func() {
		Check(t, pg.Halt("QUIT"))
		Check(t, pg.Resume())
	})

	o.Query("ALTER SOURCE ticks PAUSE")
	c := Database(pg.URL).Connect(t)
	for theirs, ours := range map[string]string{
		"TABLE keyed ORDER BY 1": "TABLE balances ORDER BY 1", "TABLE bag ORDER BY 1": "SELECT balance FROM balances ORDER BY 1",
		"SELECT account, balance, sum(_diff) FROM changes GROUP BY 1, 2 HAVING sum(_diff) <> 0 ORDER BY 1": "SELECT *, 1 FROM balances ORDER BY 1",
		"SELECT count(*), count(DISTINCT counter), max(counter) FROM arrivals":                             "SELECT count(*), count(*), count(*) FROM ticks",
	} {
		want := o.Query(ours)
		Eventually(func() bool { return c.Query(theirs) == want })
		c.Expect(theirs, want)
	}
	stop()
	if auditor.Wait(); audits < 10 {
		t.Errorf("the totals were read only %d times", audits)
	}
}
