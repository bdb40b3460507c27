package freshettest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-db/freshet"
)

// Scenario is a database, a relation to watch, and what happens to them.
//
// A stream is written as lines. A change is its diff and its row, as in
// "+1 (boiler, 83.9, NULL)", with each value in SQL's text form. A value is in Go's
// double quotes if it is empty, is the text NULL, or has a comma, a quote, a control character or space
// at an end. The changes of one epoch may be in any order, and the line "--" separates epochs.
type Scenario struct {
	// Options open the database. Their Now is replaced.
	Options freshet.Options
	// Start is the time at first: by default, 2025-01-01 00:00 UTC.
	Start time.Time
	// Setup is SQL that runs before the watching starts.
	Setup string
	// Watch is the name of a relation, or a query in parentheses.
	Watch string
	// Snapshot is the stream of the rows that it has after Setup.
	Snapshot []string
	Steps    []Step

	_ struct{}
}

// Step moves the clock, which may expire rows, then runs SQL, then calls Do. Each is optional.
type Step struct {
	// At is the time since Start. Zero leaves the clock where it is, and it cannot go back.
	// A statement's now() is exactly that time. A view's is just past it, as each epoch takes a microsecond.
	At  time.Duration
	SQL string
	Do  func(ctx context.Context, db *freshet.DB) error
	// Want is all that the step sends.
	Want []string

	_ struct{}
}

// Run plays a scenario, and fails the test at the first stream that differs. It never sleeps.
// Sources are read on their own schedule, so a step that changes an upstream ends with SYNC.
func Run(tb testing.TB, scenario Scenario) {
	tb.Helper()
	if err := play(tb.Context(), scenario); err != nil {
		tb.Fatal(err)
	}
}

func play(ctx context.Context, s Scenario) error {
	if s.Start.IsZero() {
		s.Start = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	var elapsed atomic.Int64
	s.Options.Now = func() time.Time { return s.Start.Add(time.Duration(elapsed.Load())) }
	db, err := freshet.Open(ctx, s.Options)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.Exec(ctx, s.Setup); err != nil {
		return fmt.Errorf("setup: %w", err)
	}
	// A cursor has ready whatever was committed before a FETCH, so nothing is waited for.
	watcher, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	defer watcher.Rollback()
	if _, err := watcher.Exec(ctx, "DECLARE watched CURSOR FOR SUBSCRIBE "+s.Watch); err != nil {
		return fmt.Errorf("watching %s: %w", s.Watch, err)
	}
	if err := expect(ctx, watcher, s.Snapshot); err != nil {
		return fmt.Errorf("the snapshot: %w", err)
	}
	for i, step := range s.Steps {
		err := step.run(ctx, db, &elapsed)
		if err == nil {
			err = expect(ctx, watcher, step.Want)
		}
		if err != nil {
			return fmt.Errorf("step %d, at %v: %w", i+1, time.Duration(elapsed.Load()), err)
		}
	}
	return nil
}

func (s Step) run(ctx context.Context, db *freshet.DB, elapsed *atomic.Int64) error {
	if s.At != 0 {
		if int64(s.At) < elapsed.Load() {
			return fmt.Errorf("the clock cannot go back to %v", s.At)
		}
		elapsed.Store(int64(s.At))
		// Views read the clock at each epoch. After two, they are past the new time whether or not one came by itself.
		for range 2 {
			if err := passEpoch(ctx, db); err != nil {
				return err
			}
		}
	}
	if _, err := db.Exec(ctx, s.SQL); err != nil || s.Do == nil {
		return err
	}
	return s.Do(ctx, db)
}

// passEpoch starts a subscription, which takes an epoch.
func passEpoch(ctx context.Context, db *freshet.DB) error {
	for _, err := range freshet.Subscribe[int](ctx, db, "(SELECT 1)", freshet.SubscribeOptions{}) {
		return err
	}
	return nil
}
