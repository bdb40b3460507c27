package freshet

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/engine"
)

type item struct{ ID, Count int }

// world is an upstream log and a destination, which outlive databases.
type world struct {
	sync.Mutex
	log       [][]Change[item]
	rows      map[item]int64
	applied   int64
	repeats   int
	delivered func() error
}

func (w *world) change(edit func()) {
	w.Lock()
	defer w.Unlock()
	edit()
}

func (w *world) options(dir string) Options {
	source := NewSource(func(ctx context.Context, feed *Feed[item]) error {
		var log [][]Change[item]
		w.change(func() { log = w.log })
		for read, _ := strconv.Atoi(feed.Position()); read < len(log); read++ {
			if err := feed.Commit(ctx, strconv.Itoa(read+1), log[read]); err != nil {
				return err
			}
		}
		return nil
	})
	sink := NewSink(func(_ context.Context, _ Definition, epoch Epoch[item]) error {
		w.Lock()
		defer w.Unlock()
		if epoch.Snapshot {
			w.rows = map[item]int64{}
		} else if epoch.Time <= w.applied {
			w.repeats++
			return nil
		}
		for _, change := range epoch.Changes {
			if w.rows[change.Row] += change.Diff; w.rows[change.Row] == 0 {
				delete(w.rows, change.Row)
			}
		}
		if w.applied = epoch.Time; w.delivered != nil {
			return w.delivered()
		}
		return nil
	})
	return Options{Dir: dir, Sources: map[string]Source{"log": source}, Sinks: map[string]Sink{"mirror": sink}}
}

const pipeline = "CREATE SOURCE s (id int PRIMARY KEY, count int) FROM log WITH (poll_interval = '1 hour'); CREATE SINK k FROM s INTO mirror; SYNC"

func TestSourcesAndSinksAreExactlyOnceAcrossCrashes(t *testing.T) {
	w, disk := &world{log: [][]Change[item]{{{Row: item{1, 0}, Diff: 1}}}}, vfs.NewCrashableMem()
	const rounds = 4
	for round := range rounds + 1 {
		db, err := open(t.Context(), w.options("data"), engine.Testing{FS: disk})
		if err != nil {
			t.Fatal(err)
		}
		mustExec(t, db, map[bool]string{true: pipeline, false: "SYNC"}[round == 0])
		wantText(t, db, "SELECT count FROM s", strconv.Itoa(round))
		w.change(func() {
			if want := map[item]int64{{1, round}: 1}; !maps.Equal(w.rows, want) || w.repeats != round {
				t.Errorf("round %d: the destination has %v, after %d repeats", round, w.rows, w.repeats)
			}
			w.log = append(w.log, []Change[item]{{Row: item{1, round + 1}, Diff: 1}, {Row: item{1, round}, Diff: -1}})
			// The crash comes when the destination has the epoch, and the database does not know.
			w.delivered = func() error {
				disk, w.delivered = disk.CrashClone(vfs.CrashCloneCfg{}), nil
				return nil
			}
		})
		mustExec(t, db, "SYNC")
		_ = db.Close()
	}
}

func TestABadCommitStallsItsSourceAndChangesNothing(t *testing.T) {
	w, dir := &world{log: [][]Change[item]{{{Row: item{1, 1}, Diff: 1}}}}, t.TempDir()
	_ = openDB(t, w.options(dir), pipeline).Close()
	wantError(t, errorOf(Open(t.Context(), Options{Dir: dir, Sinks: w.options(dir).Sinks})), "0A000", "source kind LOG")
	wantError(t, errorOf(Open(t.Context(), Options{Dir: dir, Sources: w.options(dir).Sources})), "0A000", "sink kind MIRROR")
	db := openDB(t, w.options(dir), "SYNC")
	next := func(change Change[item]) {
		w.change(func() { w.log = [][]Change[item]{w.log[0], {{Row: item{9, 9}, Diff: 1}, change}} })
	}
	for _, c := range []struct {
		change     Change[item]
		code, part string
	}{
		{Change[item]{Row: item{1, 2}, Diff: -1}, "22000", "does not have"}, {Change[item]{Row: item{1, 1}, Diff: -2}, "22000", "does not have"},
		{Change[item]{Row: item{1, 2}, Diff: 1}, "23505", "duplicate"}, {Change[item]{}, "22023", "Diff"},
	} {
		next(c.change)
		wantError(t, errorOf(db.Exec(t.Context(), "SYNC")), c.code, c.part)
		wantText(t, db, "SELECT s FROM s", "(1,1)")
	}
	next(Change[item]{Row: item{1, 1}, Diff: -1})
	w.change(func() { w.delivered = func() error { return errors.New("no answer") } })
	// Whether this meets the sink's error or its next attempt is a matter of timing.
	_, _ = db.Exec(t.Context(), "SYNC")
	mustExec(t, db, "SYNC")
	w.change(func() {
		if !maps.Equal(w.rows, map[item]int64{{9, 9}: 1}) || w.repeats != 1 {
			t.Errorf("the destination has %v, after %d repeats", w.rows, w.repeats)
		}
	})
}
