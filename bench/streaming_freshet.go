package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// freshetJob is a server with one query's sources, which are paused until it is run.
type freshetJob struct {
	*server
	*streamQuery
}

func (j freshetJob) query() string { return j.freshet[len(j.freshet)-1] }

func (j freshetJob) createSource(t *stream) string {
	options := "keep = 'none'"
	if t.fixed {
		options = "mode = 'static', append_only = true"
	} else if j.timed {
		options += fmt.Sprintf(", lateness = '%d seconds', time_column = '%s', ordered = true", latenessSeconds, timeColumn)
	}
	if t.format == "csv" {
		options += ", header = false"
	}
	return fmt.Sprintf("CREATE SOURCE %s (%s) FROM FILES %s FORMAT %s WITH (%s)", t.name, strings.Join(t.columns, ", "), literal(t.dir), t.format, options)
}

// define creates what the query needs, and then what a statement makes of it.
func (j freshetJob) define(ctx context.Context, format string) error {
	var statements []string
	for _, t := range j.streams {
		statements = append(statements, j.createSource(t))
	}
	_, err := j.exec(ctx, slices.Concat(statements, j.freshet[:len(j.freshet)-1], []string{fmt.Sprintf(format, j.query())})...)
	return err
}

// run returns when the sources have accepted every row, and sinks have all that follows from them.
func (j freshetJob) run(ctx context.Context) (elapsed time.Duration, err error) {
	var statements []string
	for _, t := range j.streams {
		if !t.fixed {
			statements = append(statements, "ALTER SOURCE "+t.name+" RESUME")
		}
	}
	if err := j.warm(); err != nil {
		return 0, err
	}
	began := time.Now()
	if _, err := j.exec(ctx, append(statements, "SYNC")...); err != nil {
		return 0, err
	}
	elapsed = time.Since(began)
	problems, err := j.exec(ctx, "SELECT name, status, position, rows_rejected, error FROM freshet.sources WHERE rows_read = 0 OR rows_rejected > 0 OR error IS NOT NULL")
	if err == nil && problems != "[]" {
		err = fmt.Errorf("sources have trouble: %s", problems)
	}
	return elapsed, err
}

// timeFreshet runs a query into DISCARD.
func timeFreshet(ctx context.Context, s *settings, q *streamQuery) (o measurement, err error) {
	var flags []string
	if dir := s.streaming.profiles; dir != "" {
		flags = []string{"--cpu-profile", filepath.Join(dir, q.name+".pprof")}
	}
	j := freshetJob{streamQuery: q}
	if j.server, err = startFreshet(ctx, s.binary, flags...); err != nil {
		return o, err
	}
	defer j.close()
	if err := j.define(ctx, "CREATE SINK output FROM (%s) INTO DISCARD"); err != nil {
		return o, err
	}
	if o.elapsed, err = j.run(ctx); err != nil {
		return o, err
	}
	o.memory = peakResident(j.pid)
	signal := syscall.SIGKILL
	if flags != nil {
		signal = syscall.SIGTERM
		err = j.explain(ctx, filepath.Join(s.streaming.profiles, q.name+".txt"))
	}
	err = errors.Join(err, j.halt(signal))
	state := j.command.ProcessState
	if o.processor = state.UserTime() + state.SystemTime(); runtime.GOOS == "darwin" {
		o.memory = state.SysUsage().(*syscall.Rusage).Maxrss
	}
	return o, err
}

// peakResident is zero without /proc. Linux's rusage would count this process's memory too.
func peakResident(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}

// explain writes the query's plan, and how many changes it has made.
func (j freshetJob) explain(ctx context.Context, path string) error {
	var text []byte
	for _, sql := range []string{"EXPLAIN " + j.query(), "SELECT name, rows_written FROM freshet.sinks"} {
		results, err := j.Exec(ctx, sql).ReadAll()
		if err != nil {
			return err
		}
		for _, column := range results[0].FieldDescriptions {
			text = append(append(text, column.Name...), '\t')
		}
		for _, row := range results[0].Rows {
			text = append(text, '\n')
			for _, value := range row {
				text = append(append(text, value...), '\t')
			}
		}
		text = append(text, "\n\n"...)
	}
	return os.WriteFile(path, text, 0o644)
}

// digest is what an answer adds up to, in whatever order: its rows, and the CRC-32 of
// each as text with commas between the values. flink/Output.java computes the same.
type digest struct{ Rows, Sum int64 }

func (d digest) String() string { return fmt.Sprintf("%d rows with the digest %d", d.Rows, d.Sum) }

// checkFreshet runs a query into a view that maintains its digest.
func checkFreshet(ctx context.Context, s *settings, q *streamQuery) (d digest, err error) {
	j := freshetJob{streamQuery: q}
	if j.server, err = startFreshet(ctx, s.binary); err != nil {
		return d, err
	}
	defer j.close()
	if err := j.define(ctx, "CREATE VIEW answer AS %s"); err != nil {
		return d, err
	}
	columns, err := j.exec(ctx, "SELECT string_agg(column_name, ', ' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_name = 'answer'")
	if err != nil {
		return d, err
	}
	// Of the two dialects, only MySQL's has a cheap hash.
	if _, err := j.exec(ctx, "CREATE VIEW answer_text AS SELECT concat_ws(',', "+strings.Trim(columns, "[]")+") AS line FROM answer", "SET dialect = 'mysql'",
		"CREATE VIEW hashes AS SELECT crc32(line) AS crc FROM answer_text", "SET dialect = 'postgres'",
		"CREATE MATERIALIZED VIEW digest AS SELECT count(*), coalesce(sum(crc), 0) FROM hashes"); err != nil {
		return d, err
	}
	if _, err := j.run(ctx); err != nil {
		return d, err
	}
	sums, err := j.exec(ctx, "SELECT * FROM digest")
	if err == nil {
		_, err = fmt.Sscanf(sums, "[[%d %d]]", &d.Rows, &d.Sum)
	}
	return d, err
}
