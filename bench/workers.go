package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/types"
)

// compareWorkers steps the same epochs on one worker and on two, in turns, after a run that is not counted.
func compareWorkers(ctx context.Context, s *settings, sql string, epochs [][]dataflow.Change, rows int, check func(*bare) error) error {
	var times [2][]time.Duration
	var allocations uint64
	for i := -1; i < 2*s.runs; i++ {
		b, err := newBare(ctx, 1+i&1, sql)
		if err != nil {
			return err
		}
		elapsed, allocated, err := b.commitAll(ctx, epochs)
		if err == nil {
			err = check(b)
		}
		if b.Close(); err != nil {
			return err
		}
		if i >= 0 {
			times[i&1], allocations = append(times[i&1], elapsed), max(allocations, allocated)
		}
	}
	figure("One worker", "%.2f M rows/s", millionsPerSecond(rows, median(times[0])))
	figure("Two workers", "%.2f M rows/s", millionsPerSecond(rows, median(times[1])))
	speedup, perRow := ratio(median(times[0]), median(times[1])), float64(allocations)/float64(rows)
	verdict("Two workers over one", fmt.Sprintf("%.2fx", speedup), "at least 1.7x", speedup >= 1.7)
	verdict("Allocations a row", fmt.Sprintf("%.4f", perRow), "under 0.01", perRow < 0.01)
	return nil
}

func benchmarkJoin(ctx context.Context, s *settings) error {
	const commits = 40
	const sql = `CREATE TABLE accounts (id int, branch int);
		CREATE TABLE payments (id int, account int, amount int);
		CREATE MATERIALIZED VIEW paid AS SELECT p.id, a.branch, p.amount FROM payments p JOIN accounts a ON a.id = p.account`
	accounts, payments := 1_000_000/s.shrink/commits, 2_000_000/s.shrink/commits
	random, branches := rand.New(rand.NewPCG(7, 8)), func(account int64) int64 { return account % 97 }
	var epochs [][]dataflow.Change
	var account, payment, want int64
	for range commits {
		epochs = append(epochs, []dataflow.Change{
			integerRows(1, accounts, 2, func(values []types.Value) {
				values[0].Word, values[1].Word = account, branches(account)
				account++
			}),
			integerRows(2, payments, 3, func(values []types.Value) {
				values[0].Word, values[1].Word, values[2].Word = payment, random.Int64N(int64(accounts*commits)), random.Int64N(1000)
				want += payment + branches(values[1].Word)*values[2].Word
				payment++
			}),
		})
	}
	heading("A join of %d rows with %d, both growing over %d commits, no log", payment, account, commits)
	return compareWorkers(ctx, s, sql, epochs, int(account+payment), func(b *bare) error {
		var got int64
		err := b.read(ctx, 3, func(row []int64, copies int64) { got += copies * (row[0] + row[1]*row[2]) })
		if err == nil && got != want {
			return fmt.Errorf("the join's checksum is %d, not %d", got, want)
		}
		return err
	})
}

func benchmarkHotKey(ctx context.Context, s *settings) error {
	const keys, commitRows = 10_000, 250_000
	random, commits := rand.New(rand.NewPCG(9, 10)), max(100/s.shrink, 1)
	var epochs [][]dataflow.Change
	for range commits {
		epochs = append(epochs, []dataflow.Change{integerRows(1, commitRows, 2, func(values []types.Value) {
			values[0].Word, values[1].Word = random.Int64N(2)*random.Int64N(keys), random.Int64N(1000)
		})})
	}
	want := groupByHand(epochs)
	heading("count(*) and sum(v) by %d keys, one with half of the rows, %d commits of %d rows, no log", keys, commits, commitRows)
	return compareWorkers(ctx, s, totalsSQL, epochs, commits*commitRows, func(b *bare) error { return b.checkTotals(ctx, want) })
}
