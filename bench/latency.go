package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// The steady load is so many rows in a commit, and a commit every interval.
const (
	steadyRows     = 100
	steadyInterval = time.Millisecond
)

// schedule says when each commit of a steady load is due.
type schedule struct {
	began   time.Time
	commits int
}

func (s schedule) due(commit int) time.Time {
	return s.began.Add(time.Duration(commit) * steadyInterval)
}

// each calls send as each commit falls due. It sleeps in the kernel, since Go's timers are a millisecond coarse.
func (s schedule) each(send func(commit int) error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for commit := 0; commit < s.commits && err == nil; commit++ {
		for wait := time.Until(s.due(commit)); wait > 0; wait = time.Until(s.due(commit)) {
			pause := syscall.NsecToTimespec(int64(wait))
			_ = syscall.Nanosleep(&pause, nil) // The loop makes up for an interruption.
		}
		err = send(commit)
	}
	return err
}

// steadyOrders returns the arrays of ids, customers and amounts of one commit.
func steadyOrders(commit int) [][]byte {
	arrays := make([][]byte, 3)
	for column, factor := range []int{0, 7919, 31} {
		array := append(make([]byte, 0, 8*steadyRows), '{')
		for id := commit * steadyRows; id < (commit+1)*steadyRows; id++ {
			value := id
			if factor != 0 {
				value = id * factor % customers
			}
			array = append(strconv.AppendInt(array, int64(value), 10), ',')
		}
		array[len(array)-1] = '}'
		arrays[column] = array
	}
	return arrays
}

func benchmarkLatency(ctx context.Context, s *settings) error {
	commits := int(s.shrunk(10*time.Second) / steadyInterval)
	var p50, p99 [2][]time.Duration
	for range s.runs {
		freshet, err := loadFreshet(ctx, s, nil)
		if err != nil {
			return err
		}
		synced, syncErr := syncSteadily(filepath.Join(freshet.dir, "baseline"), commits)
		delivered, err := freshet.deliverSteadily(ctx, commits)
		if freshet.close(); errors.Join(syncErr, err) != nil {
			return errors.Join(syncErr, err)
		}
		for i, delays := range [][]time.Duration{synced, delivered} {
			p50[i], p99[i] = append(p50[i], median(delays)), append(p99[i], percentile(delays, 99))
		}
	}
	heading("From when a commit is due until a subscriber has its last row: %d commits of %d rows, one every %s", commits, steadyRows, steadyInterval)
	figure("Only appending those rows to a file and syncing it", "p50 %s, p99 %s", milliseconds(median(p50[0])), milliseconds(median(p99[0])))
	verdict("Freshet's p50", milliseconds(median(p50[1])), "under 2 ms", median(p50[1]) < 2*time.Millisecond)
	verdict("Freshet's p99", milliseconds(median(p99[1])), "under 10 ms", median(p99[1]) < 10*time.Millisecond)
	return nil
}

func syncSteadily(path string, commits int) (delays []time.Duration, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plan := schedule{time.Now(), commits}
	return delays, plan.each(func(commit int) error {
		_, err := fmt.Fprintf(file, "%s", steadyOrders(commit))
		if commit+1 < commits && time.Now().After(plan.due(commit+1)) {
			// Commits that are behind share a sync.
			return err
		}
		for err = errors.Join(err, file.Sync()); len(delays) <= commit; {
			delays = append(delays, time.Since(plan.due(len(delays))))
		}
		return err
	})
}

// deliverSteadily inserts orders from a pool of connections, under a subscription to their join with the customers.
func (s *server) deliverSteadily(ctx context.Context, commits int) (delays []time.Duration, err error) {
	const writers = 8
	conns, err := s.connect(ctx, writers+1)
	if err == nil {
		_, err = s.exec(ctx, "CREATE MATERIALIZED VIEW placed AS SELECT o.id, c.region, o.amount FROM orders o JOIN customers c ON c.id = o.customer_id",
			"INSERT INTO orders VALUES (-1, 0, 0)")
	}
	for i := 0; i < writers && err == nil; i++ {
		_, err = conns[i].Prepare(ctx, "insert", "INSERT INTO orders SELECT * FROM unnest($1::bigint[], $2::int[], $3::int[])", nil)
	}
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	changes := conns[writers].ExecParams(ctx, "SUBSCRIBE placed", nil, nil, nil, nil)
	if !changes.NextRow() {
		_, err := changes.Close()
		return nil, errors.Join(err, errors.New("the subscription sent no snapshot"))
	}
	plan, pending := schedule{time.Now().Add(time.Second / 10), commits}, make(chan int, commits)
	for _, conn := range conns[:writers] {
		group.Go(func() error {
			for commit := range pending {
				if _, err := conn.ExecPrepared(ctx, "insert", steadyOrders(commit), nil, nil).Close(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		for seen := make([]int, commits); len(delays) < commits; {
			if !changes.NextRow() {
				_, err := changes.Close()
				return errors.Join(err, errors.New("the subscription ended"))
			}
			id, err := strconv.Atoi(string(changes.Values()[2]))
			if err != nil || string(changes.Values()[1]) != "1" || seen[id/steadyRows] == steadyRows {
				return fmt.Errorf("the subscription sent %s", changes.Values())
			}
			if seen[id/steadyRows]++; seen[id/steadyRows] == steadyRows {
				delays = append(delays, time.Since(plan.due(id/steadyRows)))
			}
		}
		return conns[writers].Conn().Close()
	})
	_ = plan.each(func(commit int) error {
		pending <- commit
		return nil
	})
	close(pending)
	err = group.Wait()
	return delays, err
}
