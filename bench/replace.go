package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// changeSum adds up a stream of changes to rows (id, region, due), which lose or repeat nothing if it ends as the view's own sums.
type changeSum struct {
	rows, weighted, changes atomic.Int64
}

const sumOfView = "SELECT count(*), sum((id % 1009 + 1) * (due + region)) FROM dues"

func (c *changeSum) String() string {
	return fmt.Sprintf("[[%d %d]]", c.rows.Load(), c.weighted.Load())
}

// read takes lines of CSV, each a time, a diff and a row.
func (c *changeSum) read(from io.Reader) error {
	lines := bufio.NewScanner(from)
	for lines.Scan() {
		var values [5]int64
		for i, field := range bytes.SplitN(lines.Bytes(), []byte(","), len(values)) {
			values[i], _ = strconv.ParseInt(string(field), 10, 64) // A header is a change by zero.
		}
		diff, row := values[1], values[2:]
		c.changes.Add(max(diff, -diff))
		c.weighted.Add(diff * (row[0]%1009 + 1) * (row[1] + row[2]))
		c.rows.Add(diff)
	}
	return lines.Err()
}

// await returns once the sum is the view's.
func (c *changeSum) await(ctx context.Context, s *server) error {
	want, err := s.exec(ctx, sumOfView)
	for deadline := time.Now().Add(2 * time.Minute); err == nil && c.String() != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("the subscriber has %s, and the view %s", c, want)
		}
	}
	return err
}

// updateUntil commits one-row updates, 500 a second, and returns how long each took.
func updateUntil(ctx context.Context, conn *pgconn.PgConn, rows int, done <-chan struct{}) (times []time.Duration, err error) {
	for pace := time.Tick(2 * time.Millisecond); err == nil; {
		select {
		case <-done:
			return times, nil
		case <-pace:
		}
		began := time.Now()
		_, err = conn.Exec(ctx, fmt.Sprintf("UPDATE orders SET amount = amount + 1 WHERE id = %d", rand.IntN(rows))).ReadAll()
		times = append(times, time.Since(began))
	}
	return nil, err
}

func benchmarkReplace(ctx context.Context, s *settings) error {
	const view = "CREATE OR REPLACE MATERIALIZED VIEW dues AS SELECT id, region, %s AS due FROM orders"
	rows := 5_000_000 / s.shrink
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return err
	}
	defer freshet.close()
	file := filepath.Join(freshet.dir, "dues.csv")
	conns, err := freshet.connect(ctx, 3)
	if err == nil {
		_, err = freshet.exec(ctx, "CREATE TABLE orders (id int PRIMARY KEY, region int, amount int)",
			fmt.Sprintf("INSERT INTO orders SELECT g, g %% 100, g %% 1000 FROM generate_series(0, %d) g", rows-1), fmt.Sprintf(view, "amount"),
			"CREATE MATERIALIZED VIEW by_region AS SELECT region, sum(due) FROM dues GROUP BY 1", "CREATE SINK out FROM dues INTO FILE '"+file+"'", "SYNC")
	}
	if err != nil {
		return err
	}
	var subscribed changeSum
	lines, sent := io.Pipe()
	following, stop := context.WithCancel(ctx)
	var subscriber errgroup.Group
	subscriber.Go(func() error { return subscribed.read(lines) })
	subscriber.Go(func() error {
		_, _ = conns[0].CopyTo(following, sent, "COPY (SUBSCRIBE dues) TO STDOUT (FORMAT csv)") // It ends only by failing, which the sums then show.
		return sent.Close()
	})
	defer func() {
		stop()
		_ = subscriber.Wait() // A pipe has no errors of its own.
	}()
	heading("Replacing a view of %d rows that has a view, a sink and a subscriber on it, under 1,000 commits a second", rows)
	for _, change := range [][2]string{{"1% of the rows differ", "amount + (region = 0)::int"}, {"All the rows differ", "amount + 2"}} {
		if err := subscribed.await(ctx, freshet); err != nil {
			return err
		}
		var writers errgroup.Group
		var times [2][]time.Duration
		before, done, began := subscribed.changes.Load(), make(chan struct{}), time.Now()
		for i := range times {
			writers.Go(func() (err error) {
				times[i], err = updateUntil(ctx, conns[1+i], rows, done)
				return err
			})
		}
		_, err := freshet.exec(ctx, fmt.Sprintf(view, change[1]))
		took := time.Since(began)
		if err == nil {
			// The writes go on while the sink takes the difference.
			_, err = freshet.exec(ctx, "SYNC")
		}
		close(done)
		if err = errors.Join(err, writers.Wait()); err == nil {
			err = subscribed.await(ctx, freshet)
		}
		if err != nil {
			return err
		}
		all := append(slices.Concat(times[:]...), 0)
		figure(change[0], "%.1f s; %d commits, p99 %s; %d changes sent", took.Seconds(), len(all)-1, milliseconds(percentile(all, 99)), subscribed.changes.Load()-before)
		verdict("  The longest commit", milliseconds(slices.Max(all)), "under 100 ms", slices.Max(all) < 100*time.Millisecond)
	}
	return checkReplaced(ctx, freshet, file, subscribed.String())
}

func checkReplaced(ctx context.Context, freshet *server, sinkFile, want string) error {
	if wrong, err := freshet.exec(ctx, "SYNC", "SELECT region, sum(amount + 2) FROM orders GROUP BY 1 EXCEPT TABLE by_region"); err != nil || wrong != "[]" {
		return errors.Join(fmt.Errorf("the dependent view lacks %s", wrong), err)
	}
	file, err := os.Open(sinkFile)
	if err != nil {
		return err
	}
	defer file.Close()
	var delivered changeSum
	if err := delivered.read(file); err != nil || delivered.String() != want {
		return errors.Join(fmt.Errorf("the sink has %s, and the view %s", &delivered, want), err)
	}
	return nil
}
