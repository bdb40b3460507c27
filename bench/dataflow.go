package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/types"
)

// bare is the engine without its log: SQL planned as usual, on a graph that is stepped directly.
type bare struct {
	*dataflow.Graph
	catalog *catalog.Catalog
	epoch   int64
}

// newBare creates tables and materialized views, whose ids count from 1. The
// tables only feed the views, which store their rows as usual.
func newBare(ctx context.Context, workers int, sql string) (*bare, error) {
	b := &bare{Graph: dataflow.New(dataflow.Options{Workers: workers}), catalog: &catalog.Catalog{}}
	statements, err := postgres.Parse(sql)
	if err != nil {
		return nil, err
	}
	for _, statement := range statements {
		planned, err := planner.Plan(b.catalog, statement, planner.Options{Zone: time.UTC})
		if err != nil {
			return nil, err
		}
		definition := planned.Statement.(*planner.Definition)
		b.catalog = definition.Catalog
		switch create := definition.Builds[0].(type) {
		case *planner.CreateTable:
			if err := b.Add(ctx, dataflow.Definition{ID: plan.ID(create.Object.ID), Kind: dataflow.Stream, Columns: types.ColumnTypes(create.Object.Columns)}); err != nil {
				return nil, err
			}
		case *planner.CreateMaterializedView:
			if err := b.Add(ctx, dataflow.Definition{
				ID: plan.ID(create.Object.ID), Kind: dataflow.View, Plan: create.Plan, Key: create.Object.Key, Env: &dataflow.Env{Env: functions.Env{Zone: time.UTC}},
			}); err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

// commitAll makes an epoch of each list of changes, and returns the time and the allocations that they took.
func (b *bare) commitAll(ctx context.Context, epochs [][]dataflow.Change) (time.Duration, uint64, error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	for _, changes := range epochs {
		if err := b.Step(ctx, changes...); err != nil {
			return 0, 0, err
		}
		b.epoch++
		b.Publish(b.epoch, nil)
	}
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return elapsed, after.Mallocs - before.Mallocs, nil
}

// read visits the rows of a relation whose columns are all integers.
func (b *bare) read(ctx context.Context, id plan.ID, visit func(row []int64, copies int64)) error {
	scan := &plan.Scan{Schema: types.ColumnTypes(b.catalog.ByID(catalog.ID(id)).Columns), Relation: id}
	for column := range scan.Schema {
		scan.Columns = append(scan.Columns, column)
	}
	values := make([]int64, len(scan.Columns))
	return b.Query(ctx, dataflow.Query{Plan: scan, Env: &dataflow.Env{}}, func(rows *batch.Batch) error {
		for row, copies := range rows.Diffs {
			for column := range values {
				values[column] = rows.Columns[column].Words[row]
			}
			visit(values, copies)
		}
		return nil
	})
}

// integerRows returns rows of integer columns in batches, with the values that fill sets.
func integerRows(input plan.ID, rows, columns int, fill func(values []types.Value)) dataflow.Change {
	change, values := dataflow.Change{Input: input}, make([]types.Value, columns)
	columnTypes := make([]types.Type, columns)
	for i := range columnTypes {
		columnTypes[i] = types.Of(types.Int4)
	}
	for row := range rows {
		if row%batch.Size == 0 {
			change.Batches = append(change.Batches, batch.New(columnTypes))
		}
		fill(values)
		change.Batches[len(change.Batches)-1].AppendValues(1, values...)
	}
	return change
}

const totalsSQL = `CREATE TABLE events (k int, v int); CREATE MATERIALIZED VIEW totals AS SELECT k, count(*), sum(v) FROM events GROUP BY k`

// checkTotals compares the view of totalsSQL with what groupByHand gave.
func (b *bare) checkTotals(ctx context.Context, want map[int64]*[2]int64) error {
	right, wrong := 0, 0
	err := b.read(ctx, 2, func(row []int64, copies int64) {
		if totals := want[row[0]]; totals != nil && *totals == [2]int64{row[1], row[2]} && copies == 1 {
			right++
		} else {
			wrong++
		}
	})
	if err == nil && (wrong > 0 || right != len(want)) {
		return fmt.Errorf("%d groups are wrong and %d missing", wrong, len(want)-right)
	}
	return err
}

func benchmarkGroupBy(ctx context.Context, s *settings) error {
	const keys, commitRows = 10_000, 10_000
	random, commits := rand.New(rand.NewPCG(5, 6)), max(1000/s.shrink, 1)
	var epochs [][]dataflow.Change
	for range commits {
		epochs = append(epochs, []dataflow.Change{integerRows(1, commitRows, 2, func(values []types.Value) {
			values[0].Word, values[1].Word = random.Int64N(keys), random.Int64N(1000)
		})})
	}
	var ours, loop []time.Duration
	var allocations uint64
	for range s.runs {
		start := time.Now()
		want := groupByHand(epochs)
		loop = append(loop, time.Since(start))
		b, err := newBare(ctx, 1, totalsSQL)
		if err != nil {
			return err
		}
		elapsed, allocated, err := b.commitAll(ctx, epochs)
		if err != nil {
			return err
		}
		ours, allocations = append(ours, elapsed), max(allocations, allocated)
		if err := b.checkTotals(ctx, want); err != nil {
			return err
		}
	}
	rows := commits * commitRows
	heading("count(*) and sum(v) by %d keys, %d commits of %d rows, one worker, no log", keys, commits, commitRows)
	figure("A loop over a Go map, no output", "%.1f M rows/s", millionsPerSecond(rows, median(loop)))
	rate, perRow := millionsPerSecond(rows, median(ours)), float64(allocations)/float64(rows)
	verdict("Freshet", fmt.Sprintf("%.1f M rows/s", rate), "at least 15", rate >= 15)
	verdict("Allocations a row", fmt.Sprintf("%.4f", perRow), "under 0.01", perRow < 0.01)
	return nil
}

func groupByHand(epochs [][]dataflow.Change) map[int64]*[2]int64 {
	groups := map[int64]*[2]int64{}
	for _, changes := range epochs {
		for _, b := range changes[0].Batches {
			for row, key := range b.Columns[0].Words {
				totals := groups[key]
				if totals == nil {
					totals = new([2]int64)
					groups[key] = totals
				}
				totals[0]++
				totals[1] += b.Columns[1].Words[row]
			}
		}
	}
	return groups
}
