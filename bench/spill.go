package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

const ordersPerCustomer = 4

// shop is a server with orders and their customers, under a join and an aggregate by customer.
type shop struct {
	*server
	orders int
	// updated counts the acknowledged updates, each of which adds one to an amount.
	updated int
}

func (s *shop) loadTables(ctx context.Context) error {
	_, err := s.exec(ctx,
		"CREATE TABLE customers (id bigint PRIMARY KEY, region text NOT NULL)",
		"CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL, amount int NOT NULL, status text)",
		fmt.Sprintf("INSERT INTO customers SELECT i, 'region ' || i %% 50 FROM generate_series(0, %d) i", s.orders/ordersPerCustomer-1),
		fmt.Sprintf("INSERT INTO orders SELECT i, i / %d, i %% 1000, 'shipped' FROM generate_series(0, %d) i", ordersPerCustomer, s.orders-1))
	return err
}

func (s *shop) createView(ctx context.Context) error {
	_, err := s.exec(ctx, `CREATE MATERIALIZED VIEW spending AS SELECT c.id, c.region, count(*) AS orders, sum(o.amount) AS total
		FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY c.id, c.region`)
	return err
}

// check allows for so many updates that were under way when the server was killed.
func (s *shop) check(ctx context.Context, unknown int) error {
	got, err := s.exec(ctx, "SELECT sum(orders), sum(total) FROM spending")
	if err != nil {
		return err
	}
	want, err := s.exec(ctx, "SELECT count(*), sum(amount) FROM orders")
	var orders, total int
	if err == nil {
		_, err = fmt.Sscanf(got, "[[%d %d]]", &orders, &total)
	}
	added := total - s.orders/1000*499_500
	if err == nil && (got != want || orders != s.orders || added < s.updated || added > s.updated+unknown) {
		return fmt.Errorf("the view sums to %s and the table to %s, after %d updates", got, want, s.updated)
	}
	s.updated = added
	return err
}

// updates is a workload: clients that each update so many random orders in a statement, without a pause.
type updates struct {
	clients, rows int
	// skewed has nine in ten updates touch the first twentieth of the orders.
	skewed bool
}

// outcome is what a workload did.
type outcome struct {
	rows    int
	elapsed time.Duration
	times   []time.Duration
}

func (o outcome) perSecond() float64 { return float64(o.rows) / o.elapsed.Seconds() }

// run goes on until until returns, or a client fails.
func (u updates) run(ctx context.Context, s *shop, until func() error) (total outcome, err error) {
	var group errgroup.Group
	running, stop := context.WithCancel(ctx)
	outcomes, began := make([]outcome, u.clients), time.Now()
	for client := range outcomes {
		group.Go(func() error { return u.client(ctx, running, s, &outcomes[client]) })
	}
	err = until()
	stop()
	err, total.elapsed = errors.Join(err, group.Wait()), time.Since(began)
	for _, o := range outcomes {
		total.rows, total.times = total.rows+o.rows, append(total.times, o.times...)
	}
	s.updated += total.rows
	return total, err
}

func (u updates) client(ctx, running context.Context, s *shop, o *outcome) error {
	conn, err := pgconn.Connect(ctx, s.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Prepare(ctx, "update", "UPDATE orders SET amount = amount + 1 WHERE id = ANY ($1::bigint[])", nil); err != nil {
		return err
	}
	for ids := []byte(nil); running.Err() == nil; {
		ids = append(ids[:0], '{')
		for range u.rows {
			among := s.orders
			if u.skewed && rand.IntN(10) > 0 {
				among /= 20
			}
			ids = append(strconv.AppendInt(ids, int64(rand.IntN(among)), 10), ',')
		}
		ids[len(ids)-1] = '}'
		began := time.Now()
		tag, err := conn.ExecPrepared(ctx, "update", [][]byte{ids}, nil, nil).Close()
		if err != nil {
			return err
		}
		o.rows, o.times = o.rows+int(tag.RowsAffected()), append(o.times, time.Since(began))
	}
	return nil
}

func lasting(span time.Duration) func() error {
	return func() error {
		time.Sleep(span)
		return nil
	}
}

var skewedUpdates = updates{clients: 2, rows: 5000, skewed: true}

// spillFigures are those of one server.
type spillFigures struct {
	load, fill       time.Duration
	beside, steady   outcome
	heap, peak, disk float64
	stopped, killed  []time.Duration
}

func benchmarkSpill(ctx context.Context, s *settings) error {
	budget, orders := 512/s.shrink, 44_000/s.shrink*1000
	roomy, err := measureSpill(ctx, s, orders, 0)
	if err != nil {
		return err
	}
	tight, err := measureSpill(ctx, s, orders, budget)
	if err != nil {
		return err
	}
	heading("%d orders and %d customers under a join and an aggregate: in memory, then with --memory %dMiB", orders, orders/ordersPerCustomer, budget)
	figure("State in memory", "%.0f MiB, or %.1fx the budget", roomy.heap, roomy.heap/float64(budget))
	figure("Data directory", "%.0f MiB, then %.0f MiB", roomy.disk, tight.disk)
	figure("Loading the tables, in two statements", "%.1f s, then %.1f s", roomy.load.Seconds(), tight.load.Seconds())
	figure("Creating the view", "%.1f s, then %.1f s", roomy.fill.Seconds(), tight.fill.Seconds())
	figure("One-row updates meanwhile, p99", "%s, then %s", milliseconds(percentile(roomy.beside.times, 99)), milliseconds(percentile(tight.beside.times, 99)))
	figure("The slowest of them", "%s, then %s", milliseconds(slices.Max(roomy.beside.times)), milliseconds(slices.Max(tight.beside.times)))
	figure("Rows updated a second, nine in ten among 5% of the keys", "%.0f, then %.0f, or %.2fx",
		roomy.steady.perSecond(), tight.steady.perSecond(), tight.steady.perSecond()/roomy.steady.perSecond())
	changes := 2 * tight.steady.perSecond()
	verdict("Changes a second, at two to an update", fmt.Sprintf("%.0f", changes), "at least 300000", changes >= 300_000)
	verdict("Peak resident memory over the budget, throughout", fmt.Sprintf("%.2fx", tight.peak/float64(budget)), "at most 1.25x", tight.peak <= 1.25*float64(budget))
	figure("Restart after kill -9 under those updates, median", "%s, then %s", milliseconds(median(roomy.killed)), milliseconds(median(tight.killed)))
	stopped, killed := slices.Max(slices.Concat(roomy.stopped, tight.stopped)), slices.Max(slices.Concat(roomy.killed, tight.killed))
	verdict("Slowest restart to a read and a write, after SIGTERM", milliseconds(stopped), "under 1 s", stopped < time.Second)
	verdict("The same after kill -9", milliseconds(killed), "under 3 s", killed < 3*time.Second)
	return nil
}

// measureSpill takes a budget in MiB, or zero for the default.
func measureSpill(ctx context.Context, s *settings, orders, budget int) (f spillFigures, err error) {
	var flags []string
	if budget > 0 {
		flags = []string{"--memory", fmt.Sprint(budget, "MiB")}
	}
	freshet, err := startFreshet(ctx, s.binary, flags...)
	if err != nil {
		return f, err
	}
	defer freshet.close()
	shop, began := &shop{server: freshet, orders: orders}, time.Now()
	if err := shop.loadTables(ctx); err != nil {
		return f, err
	}
	f.load = time.Since(began)
	if f.beside, err = (updates{clients: 1, rows: 1}).run(ctx, shop, func() error { return shop.createView(ctx) }); err != nil {
		return f, err
	}
	f.fill = f.beside.elapsed
	for _, span := range []time.Duration{40 * time.Second, 40 * time.Second} {
		// The first period brings the hot keys into memory.
		if f.steady, err = skewedUpdates.run(ctx, shop, lasting(s.shrunk(span))); err != nil {
			return f, err
		}
	}
	var errs [4]error
	f.heap, errs[0] = queried("SELECT heap_bytes / 1048576.0 FROM freshet.process")(ctx, freshet)
	f.disk, errs[1] = dataMiB(ctx, freshet)
	errs[2] = shop.check(ctx, 0)
	f.peak, errs[3] = peakMiB(freshet)
	if err := errors.Join(errs[:]...); err != nil {
		return f, err
	}
	return f, f.measureRestarts(ctx, s, shop)
}

func (f *spillFigures) measureRestarts(ctx context.Context, s *settings, shop *shop) error {
	for range s.runs {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			var halted error
			// The clients end with the server.
			_, _ = skewedUpdates.run(ctx, shop, func() error {
				time.Sleep(2*time.Second + rand.N(2*time.Second))
				peak, err := peakMiB(shop.server)
				f.peak, halted = max(f.peak, peak), errors.Join(err, shop.halt(signal))
				return nil
			})
			began := time.Now()
			if err := errors.Join(halted, shop.start(ctx)); err != nil {
				return err
			}
			if _, err := shop.exec(ctx, "SELECT * FROM spending WHERE id = 7 AND region = 'region 7'", "UPDATE orders SET amount = amount + 1 WHERE id = 7"); err != nil {
				return err
			}
			if shop.updated++; signal == syscall.SIGKILL {
				f.killed = append(f.killed, time.Since(began))
			} else {
				f.stopped = append(f.stopped, time.Since(began))
			}
		}
	}
	return shop.check(ctx, 2*s.runs*skewedUpdates.clients*skewedUpdates.rows)
}

func peakMiB(s *server) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(peak, &kibibytes)
	return kibibytes / 1024, err
}
