package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// soakRate is the rows a second of each of two streams.
	soakRate    = 1000
	soakSamples = 120
)

// Each reading meets the 40 of its sensor in the same fifth of a second. The view is
// flat by its filter, and the sink because it sends only changes.
const soakJoin = `FROM tumble(a, ts, '200 ms') x JOIN tumble(b, ts, '200 ms') y USING (window_start, sensor)`

func soakStatements(dir string) []string {
	const source = "CREATE SOURCE %s FROM GENERATOR 'sensors' WITH (rate = %d, seed = %d, keep = 'none', lateness = '2 seconds', time_column = 'ts')"
	return []string{
		fmt.Sprintf(source, "a", soakRate, 1), fmt.Sprintf(source, "b", soakRate, 2),
		"CREATE MATERIALIZED VIEW recent AS SELECT window_start, sensor, count(*) AS pairs, max(x.value - y.value) AS spread " + soakJoin +
			" GROUP BY 1, 2 HAVING window_start > now() - interval '10 seconds'",
		"CREATE SINK matches FROM (SELECT x.ts, y.ts AS other, sensor " + soakJoin + " WHERE abs(x.value - y.value) < 0.01) INTO FILE '" + filepath.Join(dir, "matches.csv") + "'",
		"ALTER SOURCE a RESUME", "ALTER SOURCE b RESUME",
	}
}

// gauge is a figure that must not grow.
type gauge struct {
	label, unit string
	// slack is the growth, beyond a tenth, that noise can give.
	slack   float64
	read    func(context.Context, *server) (float64, error)
	samples []float64
}

// benchmarkSoak follows a windowed join of two endless streams, and fails if what the server holds grows.
func benchmarkSoak(ctx context.Context, s *settings) error {
	if s.soak < time.Minute {
		return errors.New("-soak must be at least 1m, since the windows take ten seconds to fill")
	}
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return err
	}
	defer freshet.close()
	heading("A windowed join of two endless streams of %d rows a second, for %s", soakRate, s.soak)
	if _, err := freshet.exec(ctx, soakStatements(freshet.dir)...); err != nil {
		return err
	}
	gauges := []*gauge{
		{label: "resident memory", unit: " MiB", slack: 4, read: residentMiB},
		{label: "live heap", unit: " MiB", slack: 2, read: queried("SELECT heap_bytes / 1048576.0 FROM freshet.process")},
		{label: "data directory", unit: " MiB", slack: 1, read: dataMiB},
		{label: "goroutines", slack: 2, read: queried("SELECT goroutines FROM freshet.process")},
	}
	ticker := time.NewTicker(s.soak / soakSamples)
	defer ticker.Stop()
	for range soakSamples {
		<-ticker.C
		for _, g := range gauges {
			sample, err := g.read(ctx, freshet)
			if err != nil {
				return fmt.Errorf("%s: %w", g.label, err)
			}
			g.samples = append(g.samples, sample)
		}
	}
	errs := []error{checkSoak(ctx, freshet, s.soak)}
	for _, g := range gauges {
		errs = append(errs, g.judge())
	}
	return errors.Join(errs...)
}

// judge compares the last third of the run with the third that follows a sixth of warming up. It
// takes peaks, since collections and checkpoints make saw teeth.
func (g *gauge) judge() error {
	early, late := slices.Max(g.samples[soakSamples/6:soakSamples/2]), slices.Max(g.samples[2*soakSamples/3:])
	most := 1.1*early + g.slack
	verdict("peak "+g.label+", early and late", fmt.Sprintf("%.1f, %.1f%s", early, late, g.unit), fmt.Sprintf("at most %.1f", most), late <= most)
	if late > most {
		return fmt.Errorf("%s: grew from %.1f to %.1f%s", g.label, early, late, g.unit)
	}
	return nil
}

// checkSoak makes sure that the server has kept up, and has not stayed flat by losing rows.
func checkSoak(ctx context.Context, freshet *server, length time.Duration) error {
	const perWindow = soakRate / 5 / 5
	got, err := freshet.exec(ctx, "SYNC", fmt.Sprintf(`SELECT
		(SELECT min(rows_read) >= %d AND max(rows_rejected) = 0 FROM freshet.sources),
		(SELECT rows_written > 0 AND error IS NULL FROM freshet.sinks),
		(SELECT min(window_start) > now() - interval '12 seconds' FROM recent),
		(SELECT count(*) = 100 AND bool_and(pairs = %d) FROM recent WHERE window_start >= now() - interval '7 seconds' AND window_start < now() - interval '3 seconds')`,
		int(soakRate*length.Seconds()), perWindow*perWindow))
	if want := "[[t t t t]]"; err == nil && got != want {
		return fmt.Errorf("the checks of the sources, the sink, expiry and the join give %s, not %s", got, want)
	}
	return err
}

func queried(sql string) func(context.Context, *server) (float64, error) {
	return func(ctx context.Context, s *server) (float64, error) {
		rows, err := s.exec(ctx, sql)
		if err != nil {
			return 0, err
		}
		return strconv.ParseFloat(strings.Trim(rows, "[]"), 64)
	}
}

func residentMiB(_ context.Context, s *server) (float64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.pid))
	var size, resident int
	if err == nil {
		_, err = fmt.Sscan(string(text), &size, &resident)
	}
	return float64(resident*os.Getpagesize()) / (1 << 20), err
}

func dataMiB(_ context.Context, s *server) (float64, error) {
	var total int64
	err := filepath.WalkDir(filepath.Join(s.dir, "data"), func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			total += info.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return float64(total) / (1 << 20), err
}
