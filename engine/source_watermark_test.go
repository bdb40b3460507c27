package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	timedSource  = "CREATE SOURCE s (ts timestamptz) FROM feed WITH (lateness = '10 minutes', time_column = 'ts')"
	watermarkOfS = "SELECT to_char(watermark, 'HH24:MI') FROM freshet.sources"
)

// at returns rows with times on the day of the test's clock.
func (f *feed) at(times ...string) *batch.Batch {
	rows := make([][]string, len(times))
	for i, time := range times {
		if rows[i] = []string{time}; len(time) == len("00:00") {
			rows[i][0] = "2030-01-01 " + time
		}
	}
	return f.batch(rows...)
}

func TestLateRowsAreRejectedAcrossRestarts(t *testing.T) {
	f := newFeeds(t, "2030-01-01 12:00:00")
	options := f.options()
	options.DataDir = t.TempDir()
	e := openEngine(t, options)
	c := connect(t, e)
	c.run(timedSource)
	s := f.running("s")
	c.expect(watermarkOfS, "")
	s.commit(s.at("09:00", "03:00", "2099-01-01", "infinity"), nil)
	c.expect(watermarkOfS, "08:50")
	s.commit(s.at("08:50", "08:49", ""), nil)
	c.expect(watermarkOfS, "08:50")
	c.expect("SELECT record, reason FROM freshet.source_errors ORDER BY 1",
		`{"ts":"2030-01-01 08:49:00+00"}|the row is late: ts is 2030-01-01 08:49:00+00, before the watermark 2030-01-01 08:50:00+00. `+
			`To accept such rows, create the source with a greater lateness {"ts":null}|the row has no time: ts is NULL, and lateness is measured by it. Send the row again with a time`)
	aborted := s.Begin()
	if err := aborted.Rows(s.at("11:00")); err != nil {
		t.Fatal(err)
	}
	aborted.Abort()
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, openEngine(t, options))
	s = f.running("s")
	s.commit(s.at("08:49", "08:51"), nil)
	c.expect(watermarkOfS, "08:50")
	s.commit(s.at("15:00"), nil)
	c.expect(watermarkOfS, "11:50")
	c.expect("SELECT rows_read, rows_rejected, rows_late, (SELECT count(*) FROM s) FROM freshet.sources", "7|3|3|7")
}

func TestTheWatermarkFollowsTheSlowestActivePartition(t *testing.T) {
	f := newFeeds(t, "2030-01-01 12:00:00")
	c := connect(t, openEngine(t, f.options()))
	c.run(timedSource)
	s := f.running("s")
	send := func(partition int, at string, behind ...bool) {
		f.pass(20 * time.Second)
		s.commit(s.at(at), func(timing sources.Timing) {
			timing.Read(partition, s.at(at))
			timing.InPartitions(behind)
		})
	}
	for range 6 {
		send(0, "09:00", false, true)
	}
	c.expect(watermarkOfS, "")
	send(1, "02:00", false, false)
	c.expect(watermarkOfS, "01:50")
	f.pass(time.Hour)
	for range 3 {
		send(0, "10:00", false, false)
	}
	c.expect(watermarkOfS, "01:50")
	send(0, "10:00", false, false)
	c.expect(watermarkOfS, "09:50")
	send(1, "03:00", false, false)
	c.expect("SELECT to_char(watermark, 'HH24:MI'), rows_late FROM freshet.sources", "09:50|1")
}

func TestTheEndOfALookLeavesAnOpenChangeItsWatermark(t *testing.T) {
	f := newFeeds(t, "2030-01-01 12:00:00")
	c := connect(t, openEngine(t, f.options()))
	c.run(timedSource)
	s := f.running("s")
	caughtUp := s.Looking()
	s.commit(s.at("09:00"), nil)
	open := s.Begin()
	if err := open.Rows(s.at("01:00")); err != nil {
		t.Fatal(err)
	}
	caughtUp()
	c.expect(watermarkOfS, "")
	if err := open.Commit(); err != nil {
		t.Fatal(err)
	}
	c.expect(watermarkOfS, "08:50")
}

func TestFilesLoadInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	for i := range 20 {
		writeFile(t, filepath.Join(dir, fmt.Sprintf("%02d.csv", i)), fmt.Sprintf("day,n\n2020-01-%02d,1\n", 28-i))
	}
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE SOURCE s FROM FILES '" + dir + "' WITH (lateness = '1 day', time_column = 'day', commit_interval = '1us')")
	c.expect("SELECT count(*) FROM s", "20")
	c.expect("SELECT watermark FROM freshet.sources", "2020-01-27 00:00:00+00")
	writeFile(t, filepath.Join(dir, "more.csv"), "day,n\n2020-01-27,2\n2020-01-26,2\n")
	c.run("SYNC")
	c.expect("SELECT day FROM s WHERE n = 2", "2020-01-27")
	c.expect("SELECT record FROM freshet.source_errors", `{"day":"2020-01-26","n":"2"}`)
}

func TestOnlyTheLatestLateRowsStayListed(t *testing.T) {
	f := newFeeds(t, "2030-01-01 12:00:00")
	c := connect(t, openEngine(t, f.options()))
	c.run(timedSource)
	s := f.running("s")
	s.commit(s.at("09:00"), nil)
	own := s.Begin()
	if own.Reject(sources.Rejection{Reason: "unreadable", SeenAt: 1}, 1); own.Commit() != nil {
		t.Fatal("the rejection was not committed")
	}
	for _, at := range []string{"01:00", "02:00", "03:00"} {
		f.pass(time.Second)
		s.commit(s.at(slices.Repeat([]string{at}, lateRowsListed*7/10)...), nil)
	}
	c.expect("SELECT substr(record, 19, 5), count(*) FROM freshet.source_errors GROUP BY 1 ORDER BY 1", "|1 02:00|3000 03:00|7000")
	c.expect("SELECT rows_rejected, rows_late FROM freshet.sources", "10001|21000")
	if c.run("SELECT FROM s"); !strings.Contains(c.notices[0], "21001 rejected records") {
		t.Errorf("the warning is %q", c.notices)
	}
}

func TestLatenessIsChecked(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	const create = "CREATE SOURCE s FROM GENERATOR 'sensors' WITH (count = 5, "
	c.expectError(create+"lateness = '1s')", sqlerr.InvalidParameterValue, "needs option time_column")
	c.expectError(create+"lateness = '1 month', time_column = 'ts')", sqlerr.InvalidParameterValue, "lateness")
	c.expectError(create+"lateness = '1s', time_column = 'at')", sqlerr.UndefinedColumn, `"at" is not a column`)
	c.expectError(create+"lateness = '1s', time_column = 'value')", sqlerr.DatatypeMismatch, "not type double precision")
	c.run(create + "lateness = '1s', time_column = 'ts'); ALTER SOURCE s SET (idle_timeout = '5s')")
	for _, option := range []string{"lateness = '2s'", "time_column = 'ts'"} {
		fixed := sqlerr.FixedOption(strings.Fields(option)[0])
		c.expectError("ALTER SOURCE s SET ("+option+")", fixed.Code, fixed.Message)
	}
}
