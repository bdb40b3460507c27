package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/testserver"
)

// balances is the view that is maintained.
const balances = "SELECT bid, bbalance, sum(abalance) AS total FROM pgbench_accounts JOIN pgbench_branches USING (bid) GROUP BY bid, bbalance"

// benchmarkCDC follows pgbench's four tables while it runs at full speed.
func benchmarkCDC(ctx context.Context, s *settings) error {
	const clients = 4
	pgbench, err := testserver.FindPgbench()
	if err != nil {
		return err
	}
	postgres, freshet, err := startBoth(ctx, s, "--wal_level=logical")
	if err != nil {
		return err
	}
	defer postgres.close()
	defer freshet.close()
	scale, seconds := max(10/s.shrink, 1), int(s.shrunk(30*time.Second).Seconds())
	if output, err := exec.CommandContext(ctx, pgbench, "-i", "-q", fmt.Sprint("-s", scale), postgres.url).CombinedOutput(); err != nil {
		return fmt.Errorf("pgbench: %w: %s", err, output)
	}
	transact := func() (perSecond string, _ error) {
		output, err := exec.CommandContext(ctx, pgbench, "-n", "-Mprepared", fmt.Sprint("-c", clients), fmt.Sprint("-T", seconds), postgres.url).CombinedOutput()
		rate := regexp.MustCompile(`tps = (\d+)`).FindSubmatch(output)
		if err != nil || rate == nil {
			return "", errors.Join(err, fmt.Errorf("pgbench: %s", output))
		}
		return string(rate[1]), nil
	}
	heading("Following pgbench: scale %d, %d clients, %d s", scale, clients, seconds)
	alone, err := transact()
	if err != nil {
		return err
	}
	figure("pgbench alone", "%s transactions/s", alone)
	if _, err := postgres.exec(ctx, "ALTER TABLE pgbench_history REPLICA IDENTITY FULL"); err != nil {
		return err
	}

	began, create := time.Now(), ""
	for _, table := range []string{"accounts", "branches", "tellers", "history"} {
		create += fmt.Sprintf("CREATE SOURCE pgbench_%s FROM POSTGRES '%s';", table, postgres.url)
	}
	if _, err := freshet.exec(ctx, create, "CREATE MATERIALIZED VIEW balances AS "+balances); err != nil {
		return err
	}
	figure("The snapshot, and filling a view of a join", "%.1f s", time.Since(began).Seconds())

	stop, err := listenToHistory(ctx, freshet)
	if err != nil {
		return err
	}
	followed, err := transact()
	began = time.Now()
	_, syncErr := freshet.exec(ctx, "SYNC")
	behind := time.Since(began)
	delays, listenErr := stop()
	if err := errors.Join(err, syncErr, listenErr, compareWithUpstream(ctx, postgres, freshet)); err != nil {
		return err
	}
	figure("pgbench, followed on the same machine", "%s transactions/s", followed)
	verdict("Catching up once it ends", milliseconds(behind), "under 1 s", behind < time.Second)
	figure(fmt.Sprintf("From a transaction's start to a subscriber, median of %d", len(delays)), "%s", milliseconds(median(delays)))
	p99 := percentile(delays, 99)
	verdict("The same, p99", milliseconds(p99), "under 50 ms", p99 < 50*time.Millisecond)
	return nil
}

// listenToHistory measures the delay of every transaction, until stop. A row of the history has the time
// at which its transaction began, so the delay includes the transaction itself and overstates that from its commit.
func listenToHistory(ctx context.Context, freshet *server) (stop func() ([]time.Duration, error), _ error) {
	conns, err := freshet.connect(ctx, 1)
	if err != nil {
		return nil, err
	}
	results := conns[0].Exec(ctx, "SUBSCRIBE (SELECT (extract(epoch FROM mtime) * 1000000)::bigint FROM pgbench_history) WITH (snapshot = false, progress = true)")
	if !results.NextResult() || !results.ResultReader().NextRow() {
		return nil, errors.Join(errors.New("the subscription did not begin"), results.Close())
	}
	var delays []time.Duration
	ended := make(chan error, 1)
	go func() {
		for rows := results.ResultReader(); rows.NextRow(); {
			// A progress row has no time.
			if began, err := strconv.ParseInt(string(rows.Values()[3]), 10, 64); err == nil {
				delays = append(delays, time.Since(time.UnixMicro(began)))
			}
		}
		ended <- results.Close()
	}()
	return func() ([]time.Duration, error) {
		// The last rows are on their way.
		time.Sleep(100 * time.Millisecond)
		if err := conns[0].CancelRequest(ctx); err != nil {
			return nil, err
		}
		err := <-ended
		if cause, ok := errors.AsType[*pgconn.PgError](err); !ok || cause.Code != "57014" || len(delays) == 0 {
			return nil, errors.Join(fmt.Errorf("the subscription ended after %d rows", len(delays)), err)
		}
		return delays, nil
	}, nil
}

func compareWithUpstream(ctx context.Context, postgres, freshet *server) error {
	const history = "SELECT count(*), sum(delta), (SELECT sum(tbalance) FROM pgbench_tellers) FROM pgbench_history"
	for upstream, ours := range map[string]string{balances + " ORDER BY bid": "SELECT * FROM balances ORDER BY bid", history: history} {
		want, wantErr := postgres.exec(ctx, upstream)
		got, err := freshet.exec(ctx, ours)
		if err := errors.Join(err, wantErr); err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("%s gives %s, not %s", ours, got, want)
		}
	}
	return nil
}
