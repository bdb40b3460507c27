package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
)

// startInProcess is startFreshet with what only tests can set.
func startInProcess(ctx context.Context, testing engine.Testing) (*server, error) {
	dir, err := os.MkdirTemp("", "freshet-bench-")
	if err != nil {
		return nil, err
	}
	e, err := engine.Open(engine.Options{DataDir: dir, Testing: testing})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	wire := pgwire.NewServer(e, nil)
	s := &server{stop: func() { _, _, _ = wire.Close(), e.Close(), os.RemoveAll(dir) }}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		go func() { _ = wire.Serve(listener) }() // A server that has ended fails its clients.
		s.url = fmt.Sprintf("postgres://freshet@%s/freshet?sslmode=disable", listener.Addr())
		s.PgConn, err = pgconn.Connect(ctx, s.url)
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func benchmarkCheckpoints(ctx context.Context, s *settings) error {
	const never, asUsual = -1, 0
	var shops [2]*shop
	for i, every := range []int{never, asUsual} {
		freshet, err := startInProcess(ctx, engine.Testing{CheckpointEvery: every})
		if err != nil {
			return err
		}
		defer freshet.close()
		shops[i] = &shop{server: freshet, orders: 4000 / s.shrink * 1000}
		if err := errors.Join(shops[i].loadTables(ctx), shops[i].createView(ctx)); err != nil {
			return err
		}
	}
	for _, workload := range []updates{{clients: 8, rows: 1}, {clients: 2, rows: 1000, skewed: true}, {clients: 2, rows: 1000}} {
		var sums [2]outcome
		for turn := range 2 * s.runs {
			o, err := workload.run(ctx, shops[turn%2], lasting(s.shrunk(8*time.Second)))
			if err == nil {
				// What is left over is not to slow the other's turn.
				_, err = shops[turn%2].exec(ctx, "CHECKPOINT")
			}
			if time.Sleep(time.Second); err != nil {
				return err
			}
			sum := &sums[turn%2]
			sum.rows, sum.elapsed, sum.times = sum.rows+o.rows, sum.elapsed+o.elapsed, append(sum.times, o.times...)
		}
		heading("Checkpoints beside %d clients that update %d of %d orders at a time (skewed: %v)", workload.clients, workload.rows, shops[0].orders, workload.skewed)
		without, with := percentile(sums[0].times, 99), percentile(sums[1].times, 99)
		figure("Without", "%.0f rows/s, p99 %s", sums[0].perSecond(), milliseconds(without))
		figure("With", "%.0f rows/s, p99 %s", sums[1].perSecond(), milliseconds(with))
		lost := 100 * (1 - sums[1].perSecond()/sums[0].perSecond())
		verdict("Throughput lost", fmt.Sprintf("%.1f%%", lost), "under 10%", lost < 10)
		verdict("p99", fmt.Sprintf("%.2fx", ratio(with, without)), "under 2x", with < 2*without)
	}
	return errors.Join(shops[0].check(ctx, 0), shops[1].check(ctx, 0))
}
