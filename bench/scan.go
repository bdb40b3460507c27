package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// benchmarkScan times writers on their own and beside a query that takes ten seconds.
func benchmarkScan(ctx context.Context, s *settings) error {
	scale, lasting := max(10/s.shrink, 1), s.shrunk(10*time.Second)
	postgres, freshet, err := startBoth(ctx, s, "--max_parallel_workers_per_gather=0")
	if err != nil {
		return err
	}
	defer postgres.close()
	defer freshet.close()
	heading("The p99 of one-row UPDATEs by %d clients, beside a scan of their table for %s", scanWriters, lasting)
	for _, target := range []*server{postgres, freshet} {
		if _, err := target.pgbench(ctx, "-i", "-s", strconv.Itoa(scale)); err != nil {
			return err
		}
		name, prepare := "PostgreSQL", "CHECKPOINT"
		if target == freshet {
			name, prepare = "Freshet", "CREATE MATERIALIZED VIEW balances AS "+balancesSQL
		}
		if _, err := target.exec(ctx, prepare); err != nil {
			return err
		}
		alone, beside, err := target.writeAroundScans(ctx, 100_000*scale, lasting, min(s.runs, 3))
		if err != nil {
			return err
		}
		slowdown := ratio(percentile(beside, 99), percentile(alone, 99))
		figure(name+", alone and beside the scan", "%s and %s, or %.2fx", milliseconds(percentile(alone, 99)), milliseconds(percentile(beside, 99)), slowdown)
		if target == freshet {
			verdict("Freshet's slowdown", fmt.Sprintf("%.2fx", slowdown), "under 2x", slowdown < 2)
		}
	}
	return nil
}

const scanWriters = 4

func (s *server) writeAroundScans(ctx context.Context, accounts int, lasting time.Duration, rounds int) (alone, beside []time.Duration, err error) {
	conns, err := s.connect(ctx, scanWriters)
	for i := 0; i < len(conns) && err == nil; i++ {
		_, err = conns[i].Prepare(ctx, "deposit", "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = $1", nil)
	}
	for round := 0; round < rounds && err == nil; round++ {
		var times []time.Duration
		times, err = writeDuring(ctx, conns, accounts, func() error { time.Sleep(lasting); return nil })
		if alone = append(alone, times...); err == nil {
			times, err = writeDuring(ctx, conns, accounts, func() error { return s.scanFor(ctx, lasting) })
			beside = append(beside, times...)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	total, err := s.exec(ctx, "SELECT sum(abalance) FROM pgbench_accounts")
	if want := fmt.Sprintf("[[%d]]", len(alone)+len(beside)); err == nil && total != want {
		err = fmt.Errorf("the balances add up to %s, not %s", total, want)
	}
	return alone, beside, err
}

// scanFor scans the accounts without a pause, all in one snapshot, which must never change.
func (s *server) scanFor(ctx context.Context, lasting time.Duration) error {
	const scan = "SELECT bid, count(*), sum(abalance), max(aid) FROM pgbench_accounts GROUP BY bid ORDER BY bid"
	end := time.Now().Add(lasting)
	first, err := s.exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ", scan)
	for err == nil && time.Now().Before(end) {
		var again string
		if again, err = s.exec(ctx, scan); err == nil && again != first {
			err = fmt.Errorf("one snapshot gave %s and then %s", first, again)
		}
	}
	if err == nil {
		_, err = s.exec(ctx, "COMMIT")
	}
	return err
}

// writeDuring has each connection write without a pause while other runs, and returns how long each write took.
func writeDuring(ctx context.Context, conns []*pgconn.PgConn, accounts int, other func() error) ([]time.Duration, error) {
	times, failures, done := make([][]time.Duration, len(conns)), make([]error, len(conns)), make(chan struct{})
	var running sync.WaitGroup
	for i, conn := range conns {
		running.Go(func() {
			for failures[i] == nil {
				select {
				case <-done:
					return
				default:
				}
				began := time.Now()
				_, failures[i] = conn.ExecPrepared(ctx, "deposit", [][]byte{[]byte(strconv.Itoa(1 + rand.IntN(accounts)))}, nil, nil).Close()
				times[i] = append(times[i], time.Since(began))
			}
		})
	}
	err := other()
	close(done)
	running.Wait()
	return slices.Concat(times...), errors.Join(append(failures, err)...)
}
