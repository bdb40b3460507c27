package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// The workload of the COPY and UPDATE benchmarks.
const (
	customers       = 10_000
	regions         = 50
	createCustomers = `CREATE TABLE customers (id int PRIMARY KEY, region text NOT NULL)`
	createOrders    = `CREATE TABLE orders (id bigint PRIMARY KEY, customer_id int NOT NULL, amount int NOT NULL, status text)`
	revenueQuery    = `SELECT c.region, count(*) AS orders, sum(o.amount) AS revenue FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY c.region`
)

// ordersCSV returns orders with ascending ids, which suits PostgreSQL's index best.
func ordersCSV(rows int) []byte {
	random, statuses := rand.New(rand.NewPCG(1, 2)), []string{"open", "paid", "shipped"}
	var data []byte
	for id := range rows {
		data = fmt.Appendf(data, "%d,%d,%d,%s\n", id, random.IntN(customers), random.IntN(100_000), statuses[random.IntN(len(statuses))])
	}
	return data
}

// loadOrders creates the tables, and the view if asked, and returns how long the COPY of the orders took.
func (s *server) loadOrders(ctx context.Context, orders []byte, withView bool) (time.Duration, error) {
	statements := []string{createCustomers, createOrders}
	if withView {
		statements = append(statements, "CREATE MATERIALIZED VIEW revenue AS "+revenueQuery)
	}
	if _, err := s.exec(ctx, statements...); err != nil {
		return 0, err
	}
	var data []byte
	for id := range customers {
		data = fmt.Appendf(data, "%d,region %d\n", id, id%regions)
	}
	if _, err := s.CopyFrom(ctx, bytes.NewReader(data), "COPY customers FROM STDIN (FORMAT csv)"); err != nil {
		return 0, err
	}
	start := time.Now()
	_, err := s.CopyFrom(ctx, bytes.NewReader(orders), "COPY orders FROM STDIN (FORMAT csv)")
	return time.Since(start), err
}

func checkRevenue(ctx context.Context, freshet, postgres *server) error {
	got, err := freshet.exec(ctx, "SELECT * FROM revenue ORDER BY region")
	if err != nil {
		return err
	}
	want, err := postgres.exec(ctx, revenueQuery+" ORDER BY region")
	if err == nil && got != want {
		return fmt.Errorf("the view is %s, but PostgreSQL computes %s", got, want)
	}
	return err
}

// loaded is a server with its orders in.
type loaded struct {
	*server
	elapsed time.Duration
}

func loadFreshet(ctx context.Context, s *settings, orders []byte) (loaded, error) {
	freshet, err := startFreshet(ctx, s.binary)
	return load(ctx, freshet, err, orders, true)
}

func loadPostgres(ctx context.Context, orders []byte) (loaded, error) {
	postgres, err := startPostgres(ctx)
	return load(ctx, postgres, err, orders, false)
}

func load(ctx context.Context, s *server, startErr error, orders []byte, withView bool) (loaded, error) {
	if startErr != nil {
		return loaded{}, startErr
	}
	elapsed, err := s.loadOrders(ctx, orders, withView)
	if err != nil {
		s.close()
	}
	return loaded{s, elapsed}, err
}

func benchmarkCopy(ctx context.Context, s *settings) error {
	rows := 2_000_000 / s.shrink
	orders := ordersCSV(rows)
	var ours, theirs []time.Duration
	once := func() error {
		freshet, err := loadFreshet(ctx, s, orders)
		if err != nil {
			return err
		}
		defer freshet.close()
		postgres, err := loadPostgres(ctx, orders)
		if err != nil {
			return err
		}
		defer postgres.close()
		ours, theirs = append(ours, freshet.elapsed), append(theirs, postgres.elapsed)
		return checkRevenue(ctx, freshet.server, postgres.server)
	}
	for range s.runs {
		if err := once(); err != nil {
			return err
		}
	}
	heading("COPY of %d rows into a keyed table", rows)
	figure("PostgreSQL, no view", "%.2f M rows/s", millionsPerSecond(rows, median(theirs)))
	figure("Freshet, under a join and an aggregate", "%.2f M rows/s", millionsPerSecond(rows, median(ours)))
	speedup := ratio(median(theirs), median(ours))
	verdict("Freshet's rate over PostgreSQL's", fmt.Sprintf("%.2fx", speedup), "at least 3x", speedup >= 3)
	return nil
}

// updater times one-row updates on one server.
type updater struct {
	*server
	rows   int
	random *rand.Rand
	// times has those of prepared statements, then those of statements sent as text.
	times [2][]time.Duration
}

const updateSQL = "UPDATE orders SET amount = amount + 1 WHERE id = "

func (u *updater) round(ctx context.Context, updates int) error {
	for i := range 2 * updates {
		id, start, style := fmt.Append(nil, u.random.IntN(u.rows)), time.Now(), i/updates
		var err error
		if style == 0 {
			_, err = u.ExecPrepared(ctx, "update", [][]byte{id}, nil, nil).Close()
		} else {
			err = u.Exec(ctx, updateSQL+string(id)).Close()
		}
		if err != nil {
			return err
		}
		u.times[style] = append(u.times[style], time.Since(start))
	}
	return nil
}

func benchmarkUpdate(ctx context.Context, s *settings) error {
	const updatesPerRound, roundsPerRun = 100, 4
	small, large := 1_000_000/s.shrink, 10_000_000/s.shrink
	orders := ordersCSV(small)
	postgres, err := loadPostgres(ctx, orders)
	if err != nil {
		return err
	}
	defer postgres.close()
	freshet, err := loadFreshet(ctx, s, orders)
	if err != nil {
		return err
	}
	defer freshet.close()
	larger, err := loadFreshet(ctx, s, ordersCSV(large))
	if err != nil {
		return err
	}
	defer larger.close()
	// PostgreSQL's own work after a load is done first, so that it slows neither side.
	if _, err := postgres.exec(ctx, "VACUUM ANALYZE", "CHECKPOINT"); err != nil {
		return err
	}
	updaters := []*updater{{server: postgres.server, rows: small}, {server: freshet.server, rows: small}, {server: larger.server, rows: large}}
	for _, u := range updaters {
		u.random = rand.New(rand.NewPCG(3, 4))
		if _, err := u.Prepare(ctx, "update", updateSQL+"$1", nil); err != nil {
			return err
		}
	}
	// Short rounds in turn share the disk's moods among the servers.
	for range s.runs * roundsPerRun {
		for _, u := range updaters {
			if err := u.round(ctx, updatesPerRound); err != nil {
				return err
			}
		}
	}
	for style, name := range []string{"prepared", "sent as text"} {
		theirs, ours, oursLarge := median(updaters[0].times[style]), median(updaters[1].times[style]), median(updaters[2].times[style])
		heading("A durable one-row UPDATE, %s (median of %d)", name, len(updaters[0].times[style]))
		figure(fmt.Sprintf("PostgreSQL, %d rows, no view", small), "%s", milliseconds(theirs))
		figure(fmt.Sprintf("Freshet, %d rows, under the view", small), "%s", milliseconds(ours))
		figure(fmt.Sprintf("Freshet, %d rows, under the view", large), "%s", milliseconds(oursLarge))
		verdict("Freshet's time over PostgreSQL's", fmt.Sprintf("%.2fx", ratio(ours, theirs)), "at most 1.5x", ratio(ours, theirs) <= 1.5)
		verdict("Ten times the rows", fmt.Sprintf("%.2fx", ratio(oursLarge, ours)), "at most 1.5x", ratio(oursLarge, ours) <= 1.5)
	}
	return checkRevenue(ctx, freshet.server, postgres.server)
}
