package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const sensors, readingsPerSensor = 100, 1000

// thresholdsCSV gives sensor 0 the limit, and the others one that nothing exceeds.
func thresholdsCSV(limit int) []byte {
	data := fmt.Appendf(nil, "sensor,threshold\n0,%d\n", limit)
	for sensor := 1; sensor < sensors; sensor++ {
		data = fmt.Appendf(data, "%d,%d\n", sensor, readingsPerSensor)
	}
	return data
}

// saves are the two ways that editors write a file.
var saves = []struct {
	name string
	save func(path string, data []byte) error
}{
	{"rewritten in place", func(path string, data []byte) error { return os.WriteFile(path, data, 0o600) }},
	{"replaced by a rename", func(path string, data []byte) error {
		return errors.Join(os.WriteFile(path+".tmp", data, 0o600), os.Rename(path+".tmp", path))
	}},
}

func benchmarkSave(ctx context.Context, s *settings) error {
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return err
	}
	defer freshet.close()
	readings := []byte("sensor,value\n")
	for i := range sensors * readingsPerSensor {
		readings = fmt.Appendf(readings, "%d,%d\n", i%sensors, i/sensors)
	}
	limit, thresholds, measurements := readingsPerSensor-1, filepath.Join(freshet.dir, "thresholds.csv"), filepath.Join(freshet.dir, "measurements.csv")
	if err := errors.Join(os.WriteFile(measurements, readings, 0o600), os.WriteFile(thresholds, thresholdsCSV(limit), 0o600)); err != nil {
		return err
	}
	_, err = freshet.exec(ctx,
		fmt.Sprintf("CREATE SOURCE measurements (sensor int, value int) FROM FILES '%s'", measurements),
		fmt.Sprintf("CREATE SOURCE thresholds (sensor int, threshold int) FROM FILES '%s'", thresholds),
		"CREATE MATERIALIZED VIEW alerts AS SELECT sensor, value FROM measurements JOIN thresholds USING (sensor) WHERE value > threshold")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	subscription := freshet.Exec(ctx, "SUBSCRIBE alerts")
	defer func() {
		cancel()
		_ = subscription.Close()
	}()
	if !subscription.NextResult() {
		return subscription.Close()
	}
	alerts := subscription.ResultReader()
	heading("From saving the thresholds file to the subscriber, over %d measurements", sensors*readingsPerSensor)
	for _, way := range saves {
		baseline, err := timeNotification(filepath.Join(freshet.dir, "watched"), way.save, 10*s.runs)
		if err != nil {
			return err
		}
		var times []time.Duration
		for range min(10*s.runs, readingsPerSensor/len(saves)-1) {
			time.Sleep(20 * time.Millisecond)
			// Each save lowers one threshold, which raises exactly one alert.
			limit--
			start := time.Now()
			if err := way.save(thresholds, thresholdsCSV(limit)); err != nil {
				return err
			}
			if !alerts.NextRow() {
				return subscription.Close()
			}
			times = append(times, time.Since(start))
			if got, want := fmt.Sprintf("%s", alerts.Values()[1:]), fmt.Sprintf("[1 0 %d]", limit+1); got != want {
				return fmt.Errorf("the subscriber got %s, not %s", got, want)
			}
		}
		figure("The save and its notification alone, "+way.name, "%s", milliseconds(baseline))
		figure("Freshet, median", "%s", milliseconds(median(times)))
		worst := slices.Max(times)
		verdict(fmt.Sprintf("Freshet, worst of %d", len(times)), milliseconds(worst), "under 100 ms", worst < 100*time.Millisecond)
	}
	return nil
}

// timeNotification returns how long it takes to save a file, hear of it and read it back.
func timeNotification(dir string, save func(string, []byte) error, count int) (time.Duration, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return 0, err
	}
	defer watcher.Close()
	if err := errors.Join(os.MkdirAll(dir, 0o700), watcher.Add(dir)); err != nil {
		return 0, err
	}
	var times []time.Duration
	for i := range count {
		path, data, start := filepath.Join(dir, "thresholds.csv"), thresholdsCSV(i), time.Now()
		if err := save(path, data); err != nil {
			return 0, err
		}
		<-watcher.Events
		if _, err := os.ReadFile(path); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
		for quiet := false; !quiet; {
			select {
			case <-watcher.Events:
			case <-time.After(5 * time.Millisecond):
				quiet = true
			}
		}
	}
	return median(times), nil
}
