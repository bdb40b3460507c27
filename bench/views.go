package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// tenancy is a way to give each tenant a view. Its statements take the tenant's number.
type tenancy struct {
	name           string
	common, insert string
	each           []string
}

var tenancies = []tenancy{
	{
		name: "a table each", common: "SELECT 1", insert: "INSERT INTO events%d VALUES ($1, 1)",
		each: []string{
			"CREATE TABLE events%d (id int PRIMARY KEY, v int)",
			"CREATE MATERIALIZED VIEW totals%[1]d AS SELECT id %% 10, sum(v) FROM events%[1]d GROUP BY 1",
		},
	},
	{
		name: "one table, filtered by tenant", common: "CREATE TABLE events (id int PRIMARY KEY, v int, tenant int)", insert: "INSERT INTO events VALUES ($1, 1, %d)",
		each: []string{"CREATE MATERIALIZED VIEW totals%[1]d AS SELECT id %% 10, sum(v) FROM events WHERE tenant = %[1]d GROUP BY 1"},
	},
}

func benchmarkViews(ctx context.Context, s *settings) error {
	for _, t := range tenancies {
		if err := t.compare(ctx, s, 1000/s.shrink); err != nil {
			return err
		}
	}
	return benchmarkSharedIndex(ctx, s)
}

func (t tenancy) start(ctx context.Context, s *settings, views int) (*server, error) {
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return nil, err
	}
	statements := []string{t.common}
	for tenant := range views {
		for _, format := range t.each {
			statements = append(statements, fmt.Sprintf(format, tenant))
		}
	}
	if _, err = freshet.exec(ctx, statements...); err == nil {
		_, err = freshet.Prepare(ctx, "insert", fmt.Sprintf(t.insert, 0), nil)
	}
	if err != nil {
		freshet.close()
	}
	return freshet, err
}

func (t tenancy) compare(ctx context.Context, s *settings, views int) (err error) {
	const round = 100
	var servers [2]*server
	for i, count := range []int{1, views} {
		if servers[i], err = t.start(ctx, s, count); err != nil {
			return err
		}
		defer servers[i].close()
	}
	var times [2][]time.Duration
	// Short rounds in turn share the disk's moods between the servers.
	for id := range 8 * round * s.runs {
		side, began := id/round%2, time.Now()
		if _, err := servers[side].ExecPrepared(ctx, "insert", [][]byte{fmt.Append(nil, id)}, nil, nil).Close(); err != nil {
			return err
		}
		times[side] = append(times[side], time.Since(began))
	}
	got, err := servers[1].exec(ctx, fmt.Sprintf("SELECT sum(sum), (SELECT count(*) FROM totals%d) FROM totals0", views-1))
	if want := fmt.Sprintf("[[%d 0]]", len(times[1])); err != nil || got != want {
		return errors.Join(err, fmt.Errorf("the first and the last view have %s, not %s", got, want))
	}
	heading("A durable one-row INSERT that changes one view: %s", t.name)
	figure("With one view", "%s", milliseconds(median(times[0])))
	figure(fmt.Sprintf("With %d views", views), "%s", milliseconds(median(times[1])))
	slowdown := ratio(median(times[1]), median(times[0]))
	verdict("Their ratio", fmt.Sprintf("%.2fx", slowdown), "at most 1.2x", slowdown <= 1.2)
	return nil
}

// benchmarkSharedIndex measures the memory of views that each aggregate the same join in their own way.
func benchmarkSharedIndex(ctx context.Context, s *settings) error {
	// The sum reads both sides, or the planner would add the orders up before the join and need no index of them.
	const query = "SELECT c.region, sum((o.amount + length(c.region)) %% %d) FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY c.region"
	views, orders := max(100/s.shrink, 2), 1_000_000/s.shrink
	freshet, err := startFreshet(ctx, s.binary)
	loaded, err := load(ctx, freshet, err, ordersCSV(orders), false)
	if err != nil {
		return err
	}
	defer loaded.close()
	var held [2]float64
	for view := 0; view < views && err == nil; view++ {
		if _, err = loaded.exec(ctx, fmt.Sprintf("CREATE MATERIALIZED VIEW shared%d AS "+query, view, view+2)); err == nil {
			held[min(view, 1)], err = queried("SELECT sum(memory_bytes) / 1048576.0 FROM freshet.views")(ctx, loaded.server)
		}
	}
	if err != nil {
		return err
	}
	differing, err := loaded.exec(ctx, "UPDATE orders SET amount = amount + 1 WHERE id < 100", fmt.Sprintf("TABLE shared%d EXCEPT ALL "+query, views-1, views+1))
	if err != nil || differing != "[]" {
		return errors.Join(err, fmt.Errorf("the last view has the wrong rows %s", differing))
	}
	heading("Views over one join of %d orders with their customers", orders)
	figure("State of one view, with the index of the orders", "%.1f MiB", held[0])
	verdict(fmt.Sprintf("State of %d views", views), fmt.Sprintf("%.1f MiB", held[1]), "under twice that", held[1] < 2*held[0])
	return nil
}
