package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// benchmarkWatch adds files to a directory that has 100,000, in one level and in two.
func benchmarkWatch(ctx context.Context, s *settings) error {
	for _, directories := range []int{1, 1000} {
		if err := watchFiles(ctx, s, 100_000/s.shrink, directories); err != nil {
			return err
		}
	}
	return nil
}

func watchFiles(ctx context.Context, s *settings, files, directories int) error {
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return err
	}
	defer freshet.close()
	root := filepath.Join(freshet.dir, "in")
	write := func(i int) error {
		directory := filepath.Join(root, fmt.Sprint(i%directories))
		return errors.Join(os.MkdirAll(directory, 0o700), os.WriteFile(filepath.Join(directory, fmt.Sprint(i, ".csv")), fmt.Appendf(nil, "id\n%d\n", i), 0o600))
	}
	for i := range files {
		if err := write(i); err != nil {
			return err
		}
	}
	heading("Watching %d files, %d to a directory", files, max(files/directories, 1))
	began := time.Now()
	if _, err = freshet.exec(ctx, fmt.Sprintf("CREATE SOURCE ids (id int) FROM FILES '%s'", root), "CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(id) FROM ids"); err != nil {
		return err
	}
	figure("The first load", "%.1f s", time.Since(began).Seconds())
	walk, err := timeWalk(root)
	if err != nil {
		return err
	}
	figure("One walk of the directory, as polling would need", "%s", milliseconds(walk))

	others, err := freshet.connect(ctx, 1)
	if err != nil {
		return err
	}
	var times []time.Duration
	for end := files + 10*s.runs; files < end; files++ {
		time.Sleep(50 * time.Millisecond)
		var listing *pgconn.MultiResultReader
		if files%10 == 0 {
			// The worst moment for a file to come is as a full listing begins.
			listing = others[0].Exec(ctx, "SYNC")
			time.Sleep(5 * time.Millisecond)
		}
		began = time.Now()
		err := errors.Join(write(files), freshet.awaitTotal(ctx, files+1))
		if times = append(times, time.Since(began)); listing != nil {
			err = errors.Join(err, listing.Close())
		}
		if err != nil {
			return err
		}
	}
	worst := slices.Max(times)
	figure("From writing one more to reading the view, median", "%s", milliseconds(median(times)))
	verdict(fmt.Sprintf("Worst of %d, a tenth of them during a full listing", len(times)), milliseconds(worst), "under 1 s", worst < time.Second)

	// The period is long enough to include the polls behind the notifications.
	idle := s.shrunk(150 * time.Second)
	before, err := freshet.processorTime()
	time.Sleep(idle)
	after, lateErr := freshet.processorTime()
	share := 100 * ratio(after-before, idle)
	verdict(fmt.Sprintf("Share of a core over %s of idling", idle), fmt.Sprintf("%.2f%%", share), "under 2%", share < 2)
	return errors.Join(err, lateErr)
}

// awaitTotal returns once the view has the ids from 0 of so many files.
func (s *server) awaitTotal(ctx context.Context, files int) error {
	want := fmt.Sprintf("[[%d %d]]", files, files*(files-1)/2)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(500 * time.Microsecond) {
		got, err := s.exec(ctx, "TABLE total")
		if err != nil || got == want {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the view has %s, not %s", got, want)
		}
	}
}

func timeWalk(root string) (time.Duration, error) {
	began := time.Now()
	err := filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			_, err = entry.Info()
		}
		return err
	})
	return time.Since(began), err
}

// processorTime returns what the server's process has used, from Linux's /proc.
func (s *server) processorTime() (time.Duration, error) {
	const tick, userField = 10 * time.Millisecond, 11
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.pid))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system time.Duration
	_, err = fmt.Sscan(fields[userField]+" "+fields[userField+1], &user, &system)
	return (user + system) * tick, err
}
