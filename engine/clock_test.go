package engine

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

type testClock struct{ minutes atomic.Int64 }

func (c *testClock) now() int64 {
	return time.Date(2030, 1, 1, 12, int(c.minutes.Load()), 0, 0, time.UTC).UnixMicro()
}

const recentEvents = `
	CREATE TABLE events (name text, at timestamptz);
	INSERT INTO events VALUES ('old', '2030-01-01 11:00'), ('first', '2030-01-01 11:56'), ('second', '2030-01-01 11:59'), ('due', '2030-01-01 12:03');
	CREATE MATERIALIZED VIEW recent AS SELECT name FROM events WHERE at BETWEEN now() - interval '5 minutes' AND now()`

func TestRowsComeAndGoWhileTheInputIsIdle(t *testing.T) {
	var clock testClock
	e := openEngine(t, Options{Testing: Testing{Now: clock.now}})
	c := connect(t, e)
	c.run(recentEvents)
	named, unnamed := subscribe(t, e, "SUBSCRIBE recent"), subscribe(t, e, "SUBSCRIBE (SELECT count(*) FROM events WHERE now() - at > interval '5 minutes')")
	named.expect("1|first", "1|second")
	unnamed.expect("1|1")
	clock.minutes.Store(2)
	named.expect("-1|first")
	unnamed.expect("-1|1", "1|2")
	clock.minutes.Store(5)
	named.expect("-1|second", "1|due")
	c.run("INSERT INTO events VALUES ('late', '2030-01-01 11:58'), ('just', '2030-01-01 12:04')")
	named.expect("1|just")
}

func TestASinkSeesEachExpiryOnceAcrossRestarts(t *testing.T) {
	var clock testClock
	options, path := Options{DataDir: t.TempDir(), Testing: Testing{Now: clock.now}}, filepath.Join(t.TempDir(), "recent.csv")
	for _, visit := range []struct {
		minutes   int64
		sql, rows string
	}{
		{0, recentEvents + "; CREATE SINK s FROM recent INTO FILE '" + path + "'", "first second"},
		{2, "ALTER SINK s PAUSE", "second"},
		{5, "SELECT", "due"},
		{60, "ALTER SINK s RESUME; SYNC", ""},
	} {
		clock.minutes.Store(visit.minutes)
		e := openEngine(t, options)
		c := connect(t, e)
		c.run(visit.sql)
		if visit.minutes == 0 {
			c.run("SYNC")
		}
		c.expect("SELECT * FROM recent ORDER BY 1", visit.rows)
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var changes []string
	for _, line := range strings.Fields(string(written))[1:] {
		_, change, _ := strings.Cut(line, ",")
		changes = append(changes, change)
	}
	if got, want := strings.Join(changes, " "), "1,first 1,second -1,first -1,second 1,due -1,due"; got != want {
		t.Errorf("the sink has %s, want %s", got, want)
	}
}

func TestSettingAClockThatNobodyReadsLeavesNoEpochOpen(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	c := connect(t, openEngine(t, options))
	c.run("CREATE TABLE t AS SELECT 1")
	c.restart(options).expect("CHECKPOINT; TABLE t", "1")
}

func TestAClockThatCannotMoveAtARestartIsReportedAndMovesLater(t *testing.T) {
	var clock testClock
	var full atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if full.Load() && op.Kind == errorfs.OpCreate && strings.HasPrefix(op.Path, "data/files/") {
			return syscall.ENOSPC
		}
		return nil
	}))
	options := Options{DataDir: "data", Testing: Testing{FS: disk, SmallBuffers: true, Now: clock.now}}
	c := connect(t, openEngine(t, options))
	c.run(`CREATE TABLE events AS SELECT n, now() AS at FROM generate_series(1, 2000) n; UPDATE events SET at = '2030-01-01 12:00';
		CREATE MATERIALIZED VIEW recent AS SELECT n FROM events WHERE at > now() - interval '5 minutes'`)
	if err := c.engine.Close(); err != nil {
		t.Fatal(err)
	}
	clock.minutes.Store(10)
	full.Store(true)
	c = connect(t, openEngine(t, options))
	if c.expect("SELECT count(*) FROM recent", "2000"); len(c.notices) != 1 || !strings.Contains(c.notices[0], "are behind") {
		t.Fatalf("notices: %q", c.notices)
	}
	full.Store(false)
	for deadline := time.Now().Add(time.Minute); c.run("SELECT count(*) FROM recent") != "0"; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the clock has stayed behind")
		}
	}
	if c.run("TABLE recent"); len(c.notices) > 0 {
		t.Fatalf("notices: %q", c.notices)
	}
}
