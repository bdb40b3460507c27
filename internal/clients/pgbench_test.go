package clients

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestViewsStayConsistentUnderPgbench(t *testing.T) {
	const clients, each = 4, 150
	url, _ := serve(t, engine.Options{DataDir: t.TempDir(), Workers: 2})
	pgbench := []string{testserver.Pgbench(t)}
	run(t, url, pgbench, "-i")
	execute(t, url, `
		CREATE MATERIALIZED VIEW gap AS SELECT (SELECT sum(abalance) FROM pgbench_accounts) - (SELECT sum(tbalance) FROM pgbench_tellers) AS gap;
		CREATE MATERIALIZED VIEW commits AS SELECT count(*) FROM pgbench_history`)
	ctx, stop := context.WithTimeout(t.Context(), patience)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()

	// A progress row says that the gap has sent all that it has up to then.
	gapSent, counts := make(chan int64, 1<<16), make(chan [2]int64, 1<<16)
	gapRows, err := connect(t, url).Query(ctx, "SUBSCRIBE gap WITH (progress)")
	must(t, err)
	readers.Go(func() {
		defer close(gapSent)
		var at int64
		var progress bool
		var diff, gap *int64
		for first := true; gapRows.Next() && gapRows.Scan(&at, &progress, &diff, &gap) == nil; first = false {
			if gapSent <- at; !progress && (!first || *gap != 0) {
				t.Errorf("the gap changed by %d times %d", *diff, *gap)
			}
		}
	})
	countRows, err := connect(t, url).Query(ctx, "SUBSCRIBE commits")
	must(t, err)
	readers.Go(func() {
		defer close(counts)
		var at, diff, count int64
		for countRows.Next() && countRows.Scan(&at, &diff, &count) == nil {
			if diff > 0 {
				counts <- [2]int64{at, count}
			}
		}
	})
	<-gapSent
	last := <-counts
	reads, polling := 0, connect(t, url)
	readers.Go(func() {
		for ; ctx.Err() == nil; reads++ {
			var gap int64
			if err := polling.QueryRow(t.Context(), "TABLE gap").Scan(&gap); err != nil || gap != 0 {
				t.Errorf("the gap reads %d, %v", gap, err)
				return
			}
		}
	})

	for i, mode := range []string{"simple", "extended", "prepared"} {
		report := run(t, url, pgbench, "-n", "-M", mode, "-c", fmt.Sprint(clients), "-t", fmt.Sprint(each), "--max-tries", "100")
		if !strings.Contains(report, fmt.Sprintf("actually processed: %d/%[1]d", clients*each)) {
			t.Fatal(report)
		}
		// Commits that share an epoch are one change, so the count rises by up to one for each client.
		for want := int64((i + 1) * clients * each); last[1] != want; {
			next, open := <-counts
			if !open || next[1] <= last[1] || next[1] > last[1]+clients {
				t.Fatalf("in %s mode the count went from %d to %d", mode, last[1], next[1])
			}
			last = next
		}
	}
	for at := int64(0); at < last[0]; {
		var open bool
		if at, open = <-gapSent; !open {
			t.Fatal("the gap's subscription ended:", gapRows.Err())
		}
	}
	stop()
	if readers.Wait(); reads == 0 {
		t.Error("the gap was never read")
	}
	rows, _ := connect(t, url).Query(t.Context(), `SELECT sum(abalance) FROM pgbench_accounts UNION SELECT sum(bbalance) FROM pgbench_branches UNION SELECT sum(delta) FROM pgbench_history`)
	if _, err := pgx.CollectExactlyOneRow(rows, pgx.RowTo[int64]); err != nil {
		t.Error("the balances differ:", err)
	}
	// Without -n, pgbench first vacuums, and empties the history.
	run(t, url, pgbench, "-t", "1")
}
