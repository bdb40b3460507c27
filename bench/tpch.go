package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

var (
	tpchOnly    = flag.String("tpch", "", "run only these TPC-H `queries`, such as q3,q18")
	tpchExplain = flag.Bool("tpch-explain", false, "print each TPC-H view's plan")
)

// maxBuilds bounds how often a view is built, which takes most of the benchmark's time.
const maxBuilds = 3

// tpchQuery is a query and what has been measured of it.
type tpchQuery struct {
	name, sql string
	answers   [checkedStates]duckAnswer

	recomputed, built []time.Duration
	batchTimes
	viewBytes int64
}

type batchTimes struct{ inserted, deleted []time.Duration }

// absorbed is the time of a batch: the mean of the typical insert and the typical delete.
func (t *batchTimes) absorbed() time.Duration { return (median(t.inserted) + median(t.deleted)) / 2 }

func chosenTPCH() (queries []*tpchQuery, err error) {
	names := strings.FieldsFunc(*tpchOnly, func(r rune) bool { return r == ',' })
	for i := 1; i <= 22 && *tpchOnly == ""; i++ {
		names = append(names, fmt.Sprint("q", i))
	}
	for _, name := range names {
		if !strings.HasPrefix(name, "q") || tpchSQL(name) == "" {
			return nil, fmt.Errorf("there is no query %q: they are q1 to q22", name)
		}
		queries = append(queries, &tpchQuery{name: name, sql: tpchSQL(name)})
	}
	return queries, nil
}

func benchmarkTPCH(ctx context.Context, s *settings) error {
	queries, err := chosenTPCH()
	if err != nil {
		return err
	}
	data, err := openTPCH(ctx, s.shrink, min(4*s.runs+1, 1000))
	if err != nil {
		return err
	}
	if err := askDuckDB(ctx, data, queries); err != nil {
		return err
	}
	peer, err := startDuckDB(ctx)
	if err != nil {
		return err
	}
	defer peer.close()
	if err := peer.loadTPCH(data); err != nil {
		return err
	}
	freshet, err := startProfiled(ctx, s)
	if err != nil {
		return err
	}
	defer freshet.close()
	w := warehouse{freshet, data, peer}
	began := time.Now()
	if err := w.load(ctx); err != nil {
		return err
	}
	heading("TPC-H, scale 1/%d: views beside DuckDB, with batches of %d orders and about %d line items",
		s.shrink, data.batches[0].counts["orders"], data.batches[0].counts["lineitem"])
	figure("Loading the tables", "%.1f s", time.Since(began).Seconds())
	table := report{name: "tpch", title: "TPC-H: a batch absorbed, against DuckDB recomputing",
		header: []string{"Query", "DuckDB, ms", "Build, ms", "To DuckDB", "Insert, ms", "Delete, ms", "Faster by", "No view, ms", "Added, ms", "View, MB"}}
	printRow := func(row []string) { fmt.Printf("  %-6s%s\n", row[0], rightAligned(row[1:])) }
	printRow(table.header)
	var speedups, slowdowns []float64
	var bare batchTimes
	for _, q := range queries {
		// The tables alone are timed again each time, since the machine's speed drifts.
		var alone batchTimes
		if err := w.profile("tables-batches", func() error { return w.change(ctx, &alone) }); err != nil {
			return err
		}
		bare.inserted, bare.deleted = append(bare.inserted, alone.inserted...), append(bare.deleted, alone.deleted...)
		if err := w.measure(ctx, q, s.runs); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		speedup, slowdown := ratio(median(q.recomputed), q.absorbed()), ratio(median(q.built), median(q.recomputed))
		ms := func(times ...time.Duration) string { return fmt.Sprintf("%.1f", median(times).Seconds()*1e3) }
		row := []string{q.name, ms(q.recomputed...), ms(q.built...), formatRatio(slowdown), ms(q.inserted...), ms(q.deleted...), formatRatio(speedup),
			ms(alone.absorbed()), ms(q.absorbed() - alone.absorbed()), fmt.Sprint(q.viewBytes / 1e6)}
		printRow(row)
		speedups, slowdowns = append(speedups, speedup), append(slowdowns, slowdown)
		table.rows, table.bars = append(table.rows, row), append(table.bars, bar{q.name, speedup})
	}
	faster, slower := geometricMean(speedups), geometricMean(slowdowns)
	table.rows = append(table.rows, []string{"Geometric mean", "", "", formatRatio(slower), "", "", formatRatio(faster), "", "", ""})
	figure("A batch with no view", "%s to insert, %s to delete", milliseconds(median(bare.inserted)), milliseconds(median(bare.deleted)))
	verdict("A batch against recomputing, geometric mean", formatRatio(faster), "at least 20×", faster >= 20)
	verdict("The least of them", formatRatio(slices.Min(speedups)), "at least 1×", slices.Min(speedups) >= 1)
	figure("A build's time to DuckDB's, geometric mean", "%s", formatRatio(slower))
	verdict("The greatest of them", formatRatio(slices.Max(slowdowns)), "at most 8×", slices.Max(slowdowns) <= 8)
	peak, err := peakMiB(freshet.server)
	peerPeak, peerErr := peakMiB(&server{pid: peer.command.Process.Pid})
	figure("Peak resident memory", "Freshet %.0f MiB, DuckDB %.0f MiB", peak, peerPeak)
	return errors.Join(err, peerErr, table.write(s))
}

func rightAligned(cells []string) (line string) {
	for _, cell := range cells {
		line += fmt.Sprintf("%12s", cell)
	}
	return line
}

// warehouse is Freshet with the tables. Between measurements they lack the first batch.
type warehouse struct {
	*profiledServer
	data *tpchData
	// peer has them too, as they were loaded.
	peer *duckSession
}

func copySQL(table string) string { return "COPY " + table + " FROM STDIN (DELIMITER '|')" }

func (w warehouse) load(ctx context.Context) error {
	if _, err := w.exec(ctx, tpchSQL("schema")); err != nil {
		return err
	}
	for _, table := range tpchTables {
		file, err := os.Open(w.data.path(table))
		if err != nil {
			return err
		}
		_, err = w.CopyFrom(ctx, file, copySQL(table))
		if err := errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("%s: %w", table, err)
		}
	}
	for _, statement := range deletions {
		if _, err := w.Prepare(ctx, statement[0], "DELETE FROM "+statement[0]+" WHERE "+statement[1], nil); err != nil {
			return err
		}
	}
	if err := w.delete(ctx, w.data.batches[0]); err != nil {
		return err
	}
	// Else the first views would be timed beside the writing of the load.
	_, err := w.exec(ctx, "CHECKPOINT")
	return err
}

// insert is one transaction: a message with two statements, and then their data. It waits for no answer in between, as pgx's COPY does not.
func (w warehouse) insert(ctx context.Context, b orderBatch) error {
	const piece = 64 << 10
	tables, frontend := []string{"orders", "lineitem"}, w.Frontend()
	frontend.Send(&pgproto3.Query{String: copySQL(tables[0]) + "; " + copySQL(tables[1])})
	for _, table := range tables {
		for data := range slices.Chunk(b.rows[table], piece) {
			frontend.Send(&pgproto3.CopyData{Data: data})
			if err := frontend.Flush(); err != nil {
				return err
			}
		}
		frontend.Send(&pgproto3.CopyDone{})
	}
	for failure := frontend.Flush(); ; {
		message, err := w.ReceiveMessage(ctx)
		if _, ready := message.(*pgproto3.ReadyForQuery); ready || err != nil {
			return cmp.Or(failure, err)
		}
		if response, failed := message.(*pgproto3.ErrorResponse); failed {
			failure = pgconn.ErrorResponseToPgError(response)
		}
	}
}

// deletions are prepared under the names of their tables.
var deletions = [][2]string{
	// An order has at most seven lines, and naming them spares an index beside the primary key.
	{"lineitem", "l_orderkey = ANY($1) AND l_linenumber IN (1, 2, 3, 4, 5, 6, 7)"},
	{"orders", "o_orderkey = ANY($1)"},
}

// delete is one transaction too: a pipeline of the prepared statements.
func (w warehouse) delete(ctx context.Context, b orderBatch) error {
	var pipeline pgconn.Batch
	for _, statement := range deletions {
		pipeline.ExecPrepared(statement[0], [][]byte{[]byte("{" + b.keys + "}")}, nil, nil)
	}
	results, err := w.ExecBatch(ctx, &pipeline).ReadAll()
	for i := 0; i < len(deletions) && err == nil; i++ {
		table := deletions[i][0]
		if got := results[i].CommandTag.RowsAffected(); got != b.counts[table] {
			err = fmt.Errorf("%d rows were deleted from %s, of %d", got, table, b.counts[table])
		}
	}
	return err
}

// change inserts the missing batch and deletes the next, until the first is missing again.
func (w warehouse) change(ctx context.Context, times *batchTimes) error {
	for i, b := range w.data.batches {
		if err := timed(&times.inserted, func() error { return w.insert(ctx, b) }); err != nil {
			return err
		}
		if err := timed(&times.deleted, func() error { return w.delete(ctx, w.data.batches[(i+1)%len(w.data.batches)]) }); err != nil {
			return err
		}
	}
	return nil
}

// warmUp takes the tables through each state in which answers are compared, and back.
func (w warehouse) warmUp(ctx context.Context, check func(state int) error) error {
	first, second := w.data.batches[0], w.data.batches[1]
	for _, step := range []struct {
		change func(context.Context, orderBatch) error
		batch  orderBatch
		state  int
	}{{w.insert, first, withAllBatches}, {w.delete, second, withoutSecondBatch}, {w.insert, second, withAllBatches}, {w.delete, first, withoutFirstBatch}} {
		if err := step.change(ctx, step.batch); err != nil {
			return err
		}
		if err := check(step.state); err != nil {
			return err
		}
	}
	return nil
}

func (w warehouse) measure(ctx context.Context, q *tpchQuery, runs int) error {
	check := func(state int) error {
		rows, err := w.rows(ctx, "SELECT * FROM "+q.name)
		if err != nil {
			return err
		}
		return q.answers[state].check(rows)
	}
	if err := w.build(ctx, q.name, q.sql, min(runs, maxBuilds), &q.built); err != nil {
		return err
	}
	if err := check(withoutFirstBatch); err != nil {
		return err
	}
	// The machine's speed drifts, so the peer is timed just before the batches and just after.
	if err := w.peer.timeQuery(q, runs); err != nil {
		return err
	}
	if err := w.warmUp(ctx, check); err != nil {
		return err
	}
	if err := w.profile(q.name+"-batches", func() error { return w.change(ctx, &q.batchTimes) }); err != nil {
		return err
	}
	if err := errors.Join(w.peer.timeQuery(q, runs), check(withoutFirstBatch)); err != nil {
		return err
	}
	size, err := w.exec(ctx, "SELECT memory_bytes FROM freshet.views")
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(size, "[[%d]]", &q.viewBytes); err != nil {
		return err
	}
	if *tpchExplain {
		lines, err := w.rows(ctx, "EXPLAIN MATERIALIZED VIEW "+q.name)
		if err != nil {
			return err
		}
		fmt.Println(strings.Join(slices.Concat(lines...), "\n"))
	}
	_, err = w.exec(ctx, "DROP MATERIALIZED VIEW "+q.name)
	return err
}
