package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// duckSession is DuckDB's shell, with a database in memory.
type duckSession struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Scanner
}

func startDuckDB(ctx context.Context) (*duckSession, error) {
	prefix, err := installPeer(ctx, "duckdb-cli")
	if err != nil {
		return nil, err
	}
	d := &duckSession{command: exec.CommandContext(ctx, filepath.Join(prefix, "bin", "duckdb"), "-batch", "-bail", "-list", "-noheader", "-nullvalue", "",
		"-cmd", "SET enable_progress_bar = false")}
	d.command.Stderr = os.Stderr
	if d.input, err = d.command.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := d.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	d.output = bufio.NewScanner(output)
	return d, d.command.Start()
}

func (d *duckSession) close() { _, _ = d.input.Close(), d.command.Wait() }

// exec runs statements, and returns the rows that they print.
func (d *duckSession) exec(statements ...string) (rows [][]string, err error) {
	const end = "end-of-output"
	if _, err := fmt.Fprintf(d.input, "%s;\n.print %s\n", strings.Join(statements, ";\n"), end); err != nil {
		return nil, err
	}
	for d.output.Scan() {
		if d.output.Text() == end {
			return rows, nil
		}
		rows = append(rows, strings.Split(d.output.Text(), "|"))
	}
	return nil, errors.Join(errors.New("DuckDB has stopped"), d.output.Err())
}

// recompute times a query into a table, so that printing is left out.
func (d *duckSession) recompute(query string) (time.Duration, error) {
	began := time.Now()
	_, err := d.exec("CREATE OR REPLACE TEMP TABLE answer AS " + query)
	return time.Since(began), err
}

// duckAnswer is a query's rows, and the type of each column.
type duckAnswer struct {
	rows  [][]string
	types []string
}

// answer returns what was last recomputed.
func (d *duckSession) answer() (a duckAnswer, err error) {
	columns, err := d.exec("SELECT column_type FROM (DESCRIBE answer)")
	if err != nil {
		return a, err
	}
	for _, column := range columns {
		a.types = append(a.types, column[0])
	}
	a.rows, err = d.exec("FROM answer")
	return a, err
}

// floatTolerance is the relative error allowed in a column that DuckDB computes in floats.
const floatTolerance = 1e-9

// check compares rows with the answer's, in any order.
func (a duckAnswer) check(rows [][]string) error {
	if len(rows) != len(a.rows) {
		return fmt.Errorf("%d rows, and DuckDB has %d", len(rows), len(a.rows))
	}
	ours, theirs := a.normalized(rows), a.normalized(a.rows)
	for i, row := range ours {
		same := len(row) == len(a.types)
		for c := 0; same && c < len(row); c++ {
			same = row[c] == theirs[i][c] || a.types[c] == "DOUBLE" && nearlyEqual(row[c], theirs[i][c])
		}
		if !same {
			return fmt.Errorf("the row %q, where DuckDB has %q", row, theirs[i])
		}
	}
	return nil
}

// normalized returns rows in order, without the zeros that end a decimal.
func (a duckAnswer) normalized(rows [][]string) (result [][]string) {
	for _, row := range rows {
		row = slices.Clone(row)
		for c, value := range row[:min(len(row), len(a.types))] {
			if a.types[c] != "VARCHAR" && strings.Contains(value, ".") {
				row[c] = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
			}
		}
		result = append(result, row)
	}
	slices.SortFunc(result, slices.Compare)
	return result
}

func nearlyEqual(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= floatTolerance*math.Abs(y)
}

// The states of the tables in which answers are compared.
const (
	withoutFirstBatch = iota
	withAllBatches
	withoutSecondBatch
	checkedStates
)

// primaryKeys are left out of DuckDB's tables: its queries do not read them, and they slow its loading.
var primaryKeys = regexp.MustCompile(`,\s+PRIMARY KEY \(.*?\)| PRIMARY KEY`)

func (d *duckSession) loadTPCH(data *tpchData) error {
	load := []string{primaryKeys.ReplaceAllString(tpchSQL("schema"), "")}
	for _, table := range tpchTables {
		load = append(load, fmt.Sprintf("COPY %s FROM '%s' (DELIMITER '|', HEADER false)", table, data.path(table)))
	}
	_, err := d.exec(load...)
	return err
}

// askDuckDB gives each query its answers, from a process that is not the one to be timed.
func askDuckDB(ctx context.Context, data *tpchData, queries []*tpchQuery) error {
	d, err := startDuckDB(ctx)
	if err != nil {
		return err
	}
	defer d.close()
	if err := d.loadTPCH(data); err != nil {
		return err
	}
	without := func(b orderBatch) []string {
		return []string{"DELETE FROM lineitem WHERE l_orderkey IN (" + b.keys + ")", "DELETE FROM orders WHERE o_orderkey IN (" + b.keys + ")"}
	}
	for state, change := range [checkedStates][]string{withoutFirstBatch: without(data.batches[0]), withoutSecondBatch: without(data.batches[1])} {
		if _, err := d.exec(append([]string{"BEGIN"}, change...)...); err != nil {
			return err
		}
		for _, q := range queries {
			if _, err := d.recompute(q.sql); err != nil {
				return fmt.Errorf("%s: %w", q.name, err)
			}
			if q.answers[state], err = d.answer(); err != nil {
				return err
			}
		}
		if _, err := d.exec("ROLLBACK"); err != nil {
			return err
		}
	}
	return nil
}

// timeQuery adds so many times to those of a query, after a run that warms it up.
func (d *duckSession) timeQuery(q *tpchQuery, runs int) error {
	for run := 0; run <= runs; run++ {
		elapsed, err := d.recompute(q.sql)
		if err != nil {
			return err
		}
		if run > 0 {
			q.recomputed = append(q.recomputed, elapsed)
		}
	}
	return nil
}
