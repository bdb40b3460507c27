package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// hardChange is a view over one huge group, and the deletions that test it most.
//
// Table t has a row (k, v) for each v from 0 up to the size, and u has the same
// rows and never changes. The view's last column is checked by its sum.
type hardChange struct {
	name, query string
	// key gives k for a v. Without it, k is 0.
	key func(v, size int64) int64
	// victim gives the v of each row that is deleted in turn.
	victim func(i, size int64) int64
	// sum computes the checksum from the v that remain, in order.
	sum func(remaining []int64, size int64) int64
}

func least(i, _ int64) int64       { return i }
func greatest(i, size int64) int64 { return size - 1 - i }
func inside(i, size int64) int64   { return size/4 + 20*i }

func total(values []int64, term func(i int) int64) (sum int64) {
	for i := range values {
		sum += term(i)
	}
	return sum
}

const reachable = `WITH RECURSIVE r (n) AS (SELECT 0 UNION SELECT v FROM (%s) e JOIN r ON k = n) SELECT count(*) FROM r`

var hardChanges = []hardChange{
	{name: "min and max: delete the minimum", query: `SELECT k, max(v) - min(v) FROM t GROUP BY k`, victim: least,
		sum: func(v []int64, _ int64) int64 { return v[len(v)-1] - v[0] }},
	{name: "top-k: delete the first", victim: least,
		query: `SELECT v FROM (SELECT v, row_number() OVER (PARTITION BY k ORDER BY v) AS n FROM t) s WHERE n <= 10`,
		sum:   func(v []int64, _ int64) int64 { return 10*v[0] + 45 }},
	{name: "lag: delete a row inside", query: `SELECT v, lag(v, 1, 0) OVER (PARTITION BY k ORDER BY v) FROM t`, victim: inside,
		sum: func(v []int64, _ int64) int64 { return total(v[1:], func(i int) int64 { return v[i] }) }},
	{name: "moving sum of 11 rows: delete a row inside", victim: inside,
		query: `SELECT v, sum(v) OVER (PARTITION BY k ORDER BY v ROWS 10 PRECEDING) FROM t`,
		sum: func(v []int64, _ int64) int64 {
			return total(v, func(i int) int64 { return v[i] * int64(min(11, len(v)-i)) })
		}},
	{name: "running maximum: delete a record", victim: inside,
		query: `SELECT v, max(v / 10) OVER (PARTITION BY k ORDER BY v) FROM t`,
		sum:   func(v []int64, _ int64) int64 { return total(v, func(i int) int64 { return v[i] / 10 }) }},
	{name: "median: delete the minimum, which moves it", victim: least,
		query: `SELECT k, (2 * percentile_cont(0.5) WITHIN GROUP (ORDER BY v))::int FROM t GROUP BY k`,
		sum:   func(v []int64, _ int64) int64 { return v[0] + v[len(v)-1] }},
	{name: "anti-join: delete one of a key's matches", victim: inside,
		query: `SELECT count(*) FROM u WHERE NOT EXISTS (SELECT FROM t WHERE t.k = u.k)`,
		sum:   func([]int64, int64) int64 { return 0 }},
	{name: "anti-join on an inequality: delete the latest", victim: greatest,
		query: `SELECT v FROM t WHERE NOT EXISTS (SELECT FROM t later WHERE later.k = t.k AND later.v > t.v)`,
		sum:   func(v []int64, _ int64) int64 { return v[len(v)-1] }},
	{name: "as-of join: delete a match", victim: inside,
		query: `SELECT u.v, m.v AS match FROM u, LATERAL (SELECT v FROM t WHERE t.k = u.k AND t.v <= u.v ORDER BY t.v DESC LIMIT 1) m`,
		sum:   func(v []int64, size int64) int64 { return size*(size-1)/2 - (size - int64(len(v))) }},
	{name: "band join: delete a match", victim: inside,
		query: `SELECT count(*) FROM u JOIN t ON t.k = u.k AND t.v BETWEEN u.v - 1 AND u.v + 1`,
		sum:   func(v []int64, _ int64) int64 { return 3*int64(len(v)) - 2 }},
	{name: "sessions: delete a bridging row", victim: inside,
		query: `SELECT k, window_start, count(*) * count(*) FROM session((SELECT k, to_timestamp(v) AS at FROM t), at, interval '1.5 s', k) GROUP BY 1, 2`,
		sum: func(v []int64, _ int64) int64 {
			run := int64(0)
			return total(v, func(i int) int64 {
				if run++; i > 0 && v[i] != v[i-1]+1 {
					run = 1
				}
				return 2*run - 1
			})
		}},
	// Edges lead down a tree, from every node back to the root, and around each four siblings.
	{name: "reachability: cut the edge that first reaches a node", victim: func(i, size int64) int64 { return size - 8 - 4*i },
		key:   func(v, _ int64) int64 { return v / 4 },
		query: fmt.Sprintf(reachable, `SELECT k, v FROM t UNION ALL SELECT v, 0 FROM u UNION ALL SELECT v, v / 4 * 4 + (v + 1) % 4 FROM u`),
		sum:   func(_ []int64, size int64) int64 { return size }},
	// One ring has every node, and chords lead back along it.
	{name: "reachability: cut an edge that closes a long cycle", victim: inside,
		key:   func(_, size int64) int64 { return size - 1 },
		query: fmt.Sprintf(reachable, `SELECT k, v FROM t UNION ALL SELECT v, v + 1 FROM u`),
		sum:   func(_ []int64, size int64) int64 { return size + 1 }},
}

// changeCost is the mean of one change.
type changeCost struct {
	time    time.Duration
	touched float64
}

func benchmarkChange(ctx context.Context, s *settings) error {
	small, large := int64(100_000/s.shrink), int64(1_000_000/s.shrink)
	heading("A one-row change in one group of %d rows and of %d, one worker, no log", small, large)
	for _, change := range hardChanges {
		costs, err := change.measure(ctx, s, [2]int64{small, large})
		if err != nil {
			return fmt.Errorf("%s: %w", change.name, err)
		}
		slower, wider := ratio(costs[1].time, costs[0].time), costs[1].touched/costs[0].touched
		verdict(change.name, fmt.Sprintf("%5.1f and %5.1f µs, %.2fx; %5.1f and %5.1f entries, %.2fx",
			costs[0].time.Seconds()*1e6, costs[1].time.Seconds()*1e6, slower, costs[0].touched, costs[1].touched, wider), "at most 2x", slower <= 2 && wider <= 2)
	}
	return nil
}

// measure loads both sizes, and then times their changes in turns.
func (h hardChange) measure(ctx context.Context, s *settings, sizes [2]int64) (costs [2]changeCost, err error) {
	var graphs [2]*bare
	var times [2][]time.Duration
	for side, size := range sizes {
		if graphs[side], err = h.load(ctx, size); err != nil {
			return costs, err
		}
		costs[side].touched = -graphs[side].touched()
	}
	each := int64(max(1000/s.shrink/s.runs, 1))
	for run := range int64(s.runs) {
		for side, size := range sizes {
			var epochs [][]dataflow.Change
			for i := run * each; i < (run+1)*each; i++ {
				deletion := h.rows(1, size, h.victim(i, size), 1)
				deletion.Batches[0].Diffs[0] = -1
				epochs = append(epochs, []dataflow.Change{deletion})
			}
			elapsed, _, err := graphs[side].commitAll(ctx, epochs)
			if err != nil {
				return costs, err
			}
			times[side] = append(times[side], elapsed/time.Duration(each))
		}
	}
	made := each * int64(s.runs)
	for side, size := range sizes {
		costs[side] = changeCost{median(times[side]), (costs[side].touched + graphs[side].touched()) / float64(made)}
		err = errors.Join(err, h.check(ctx, graphs[side], size, made))
	}
	return costs, err
}

func (h hardChange) load(ctx context.Context, size int64) (*bare, error) {
	b, err := newBare(ctx, 1, `CREATE TABLE t (k int, v int); CREATE TABLE u (k int, v int); CREATE MATERIALIZED VIEW followed AS `+h.query)
	for first := int64(0); first < size && err == nil; first += 50 * batch.Size {
		count := min(50*batch.Size, size-first)
		_, _, err = b.commitAll(ctx, [][]dataflow.Change{{h.rows(1, size, first, count), h.rows(2, size, first, count)}})
	}
	return b, err
}

func (h hardChange) rows(table plan.ID, size, v, count int64) dataflow.Change {
	return integerRows(table, int(count), 2, func(values []types.Value) {
		if values[1].Word = v; h.key != nil {
			values[0].Word = h.key(v, size)
		}
		v++
	})
}

func (h hardChange) check(ctx context.Context, b *bare, size, deleted int64) error {
	remaining := make([]int64, size)
	for v := range remaining {
		remaining[v] = int64(v)
	}
	for i := range deleted {
		remaining[h.victim(i, size)] = -1
	}
	var got int64
	want := h.sum(slices.DeleteFunc(remaining, func(v int64) bool { return v < 0 }), size)
	if err := b.read(ctx, 3, func(row []int64, copies int64) { got += copies * row[len(row)-1] }); err != nil || got != want {
		return errors.Join(err, fmt.Errorf("of %d rows, the checksum is %d, not %d", size, got, want))
	}
	return nil
}

func (b *bare) touched() (entries float64) {
	for _, operator := range b.Operators() {
		entries += float64(operator.Touched)
	}
	return entries
}
