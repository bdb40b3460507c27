package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const salesAggregate = `SELECT region, product, count(*) AS orders, sum(quantity) AS units, sum(quantity * price) AS revenue
FROM sales GROUP BY region, product`

// salesColumns are declared to both sides, since DuckDB would infer a float for the price.
var salesColumns = [][2]string{
	{"id", "bigint"}, {"sold_at", "timestamp"}, {"customer", "text"}, {"region", "text"},
	{"product", "int"}, {"quantity", "int"}, {"price", "numeric(10,2)"}, {"note", "text"},
}

// writeSales writes about so many bytes of CSV with 10,000 groups, and returns the rows.
func writeSales(path string, size int) (rows int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	w, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2))
	regions := strings.Fields("north south east west central coast islands highlands capital overseas")
	notes := []string{"", "gift wrap", `"ring twice, then wait"`, "leave with a neighbour", "repeat order"}
	written, _ := w.WriteString("id,sold_at,customer,region,product,quantity,price,note\n")
	for start := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC); written < size && err == nil; rows++ {
		var n int
		n, err = fmt.Fprintf(w, "%d,%s,customer-%d,%s,%d,%d,%d.%02d,%s\n", rows+1, start.Add(time.Duration(rows)*time.Second).Format(time.DateTime),
			random.IntN(1_000_000), regions[random.IntN(len(regions))], random.IntN(1000), 1+random.IntN(20), random.IntN(500), random.IntN(100), notes[random.IntN(len(notes))])
		written += n
	}
	return rows, errors.Join(err, w.Flush(), file.Close())
}

// job is a program that prints the aggregate as CSV, and what its runs took.
type job struct {
	program string
	args    []string
	script  string

	answer   []byte
	times    []time.Duration
	resident int64
}

func (j *job) run(ctx context.Context, dir string) (err error) {
	command := exec.CommandContext(ctx, j.program, j.args...)
	command.Dir, command.Stdin, command.Stderr = dir, strings.NewReader(j.script), os.Stderr
	began := time.Now()
	if j.answer, err = command.Output(); err != nil {
		return fmt.Errorf("%s: %w", j.program, err)
	}
	j.times = append(j.times, time.Since(began))
	resident := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		resident *= 1024
	}
	j.resident, j.answer = max(j.resident, resident), bytes.ReplaceAll(j.answer, []byte("\r"), nil)
	return nil
}

func (j *job) String() string {
	return fmt.Sprintf("%.2f s, %d MB", median(j.times).Seconds(), j.resident/1e6)
}

func duckDB(script string) *job {
	return &job{program: "duckdb", args: []string{"-bail", "-csv"}, script: script}
}

// benchmarkLoad times whole processes, from their start to the printed aggregate.
func benchmarkLoad(ctx context.Context, s *settings) error {
	binary, err := filepath.Abs(s.binary)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "freshet-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	rows, err := writeSales(filepath.Join(dir, "sales.csv"), 1e9/s.shrink)
	if err != nil {
		return err
	}
	var declared, mapped []string
	for _, column := range salesColumns {
		declared, mapped = append(declared, column[0]+" "+column[1]), append(mapped, fmt.Sprintf("'%s': '%s'", column[0], column[1]))
	}
	readCSV := "read_csv('sales.csv', header = true, columns = {" + strings.Join(mapped, ", ") + "})"
	if err := duckDB("COPY (FROM "+readCSV+") TO 'sales.parquet';").run(ctx, dir); err != nil {
		return err
	}
	for _, input := range []struct {
		file, peer string
		target     float64
	}{{"sales.csv", readCSV, 2}, {"sales.parquet", "'sales.parquet'", 3}} {
		freshet := func(keep string) *job {
			return &job{program: binary, args: []string{"run", "-", "--format", "csv"}, script: fmt.Sprintf(
				"CREATE SOURCE sales (%s) FROM FILES '%s' WITH (keep = '%s'); CREATE MATERIALIZED VIEW totals AS %s; SELECT * FROM totals ORDER BY 1, 2;",
				strings.Join(declared, ", "), input.file, keep, salesAggregate)}
		}
		peer, lean, whole := duckDB(fmt.Sprintf("WITH sales AS (FROM %s) %s ORDER BY 1, 2;", input.peer, salesAggregate)), freshet("none"), freshet("all")
		for run := 0; run < s.runs && err == nil; run++ {
			err = errors.Join(peer.run(ctx, dir), lean.run(ctx, dir))
		}
		if err := errors.Join(err, whole.run(ctx, dir)); err != nil {
			return err
		}
		if !bytes.Equal(lean.answer, peer.answer) || !bytes.Equal(whole.answer, peer.answer) {
			return fmt.Errorf("the aggregate of %s is not DuckDB's", input.file)
		}
		heading("%s, with %d rows, into a maintained aggregate", input.file, rows)
		figure("DuckDB, computing it once", "%s", peer)
		figure("Freshet with keep = 'none'", "%s", lean)
		figure("Freshet keeping every row, one run", "%s", whole)
		slowdown := ratio(median(lean.times), median(peer.times))
		verdict("Time with keep = 'none', to DuckDB's", fmt.Sprintf("%.2fx", slowdown), fmt.Sprintf("at most %gx", input.target), slowdown <= input.target)
		verdict("Its greatest resident memory", fmt.Sprintf("%d MB", lean.resident/1e6), "under 300 MB", lean.resident < 300e6)
	}
	return nil
}
