package endtoend

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-db/freshet/examples"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// measurements returns a file with rows such as "boiler 81".
func measurements(rows ...string) string {
	file := "sensor,measured_at,value\n"
	for _, row := range rows {
		file += strings.Replace(row, " ", ",2025-03-01 08:00,", 1) + "\n"
	}
	return file
}

func thresholds(boiler, pump int) string {
	return fmt.Sprintf("sensor,threshold\nboiler,%d\npump,%d\nturbine,95\n", boiler, pump)
}

// alertFeed reads what psql prints for SUBSCRIBE alerts.
type alertFeed struct {
	terminal
	seen     int
	lastTime string
}

var alertLine = regexp.MustCompile(`(\d{16})\t(-?\d+)\t(\w+)\t2025-03-01 08:00:00\+00\t(\d+)\r\n`)

// next expects these changes, such as "-1 boiler 81", at one new _time and
// with retractions first. Any more show up in the call after it.
func (f *alertFeed) next(want ...string) {
	t := f.T
	t.Helper()
	var lines [][]string
	if !Eventually(func() bool {
		lines = alertLine.FindAllStringSubmatch(f.Stdout.String(), -1)[f.seen:]
		return len(lines) >= len(want)
	}) {
		t.Fatalf("%q never came:\n%s", want, &f.Stdout)
	}
	var got []string
	for i, line := range lines {
		if line[1] != lines[0][1] || line[1] <= f.lastTime || i > 0 && line[2][0] == '-' && lines[i-1][2][0] != '-' {
			t.Fatalf("%q did not come at one new _time, retractions first:\n%s", want, &f.Stdout)
		}
		got = append(got, fmt.Sprintf("%s %s %s", line[2], line[3], line[4]))
	}
	slices.Sort(got)
	slices.Sort(want)
	Equal(t, "changes", strings.Join(got, "\n"), strings.Join(want, "\n"))
	f.seen, f.lastTime = f.seen+len(lines), lines[0][1]
}

// saveInPlace empties the file and writes it in two parts, slowly enough to be caught halfway.
func saveInPlace(t *testing.T, path, content string) {
	file, err := os.Create(path)
	Check(t, err)
	for _, part := range []string{content[:len(content)/2], content[len(content)/2:]} {
		time.Sleep(50 * time.Millisecond)
		_, err = file.WriteString(part)
		Check(t, err)
	}
	Check(t, file.Close())
}

func saveByRenaming(t *testing.T, path, content string) {
	Write(t, path+".tmp", content)
	Check(t, os.Rename(path+".tmp", path))
}

// saveWithBackup is vim's way: for a moment there is no file.
func saveWithBackup(t *testing.T, path, content string) {
	Check(t, os.Rename(path, path+"~"))
	time.Sleep(50 * time.Millisecond)
	Write(t, path, content)
	Check(t, os.Remove(path+"~"))
}

func saveByRecreating(t *testing.T, path, content string) {
	Check(t, os.Remove(path))
	Write(t, path, content)
}

// sumOfDiffs adds up a CSV sink's changes, and returns sorted rows as connection.query would.
func sumOfDiffs(t *testing.T, path string) string {
	t.Helper()
	counts := map[string]int{}
	for _, line := range strings.Split(strings.TrimSpace(Read(t, path)), "\n")[1:] {
		fields := strings.Split(line, ",")
		diff, err := strconv.Atoi(fields[1])
		Check(t, err)
		row := strings.Join(fields[2:], "|")
		if counts[row] += diff; counts[row] < 0 {
			t.Fatalf("%s retracts a row that it does not have: %s", path, line)
		}
	}
	var rows []string
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, slices.Repeat([]string{row}, counts[row])...)
	}
	return strings.Join(rows, "\n")
}

func TestAlertsFollowFilesThroughEditsAndACrash(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "alerts.sql", examples.AlertsSQL, "thresholds.csv", thresholds(80, 60),
		"measurements/1.csv", measurements("boiler 79", "boiler 81", "pump 61", "turbine 96"))
	limits, file := filepath.Join(dir, "thresholds.csv"), func(name string) string { return filepath.Join(dir, "measurements", name) }
	s := Serve(t, dir, "--init", "alerts.sql")
	s.Connect(t).Query("CREATE SINK changes FROM alerts INTO FILE 'out/changes.csv'")

	feed := alertFeed{terminal: interactive(t, s.Database)}
	feed.press("SUBSCRIBE alerts;\n")
	feed.next("1 boiler 81", "1 pump 61", "1 turbine 96")
	Write(t, file("2.csv"), measurements("boiler 83", "boiler 85", "pump 59", "pump 63"))
	feed.next("1 boiler 83", "1 boiler 85", "1 pump 63")

	// Exactly the alerts that no longer hold are withdrawn, however the file is saved.
	saveInPlace(t, limits, thresholds(84, 60))
	feed.next("-1 boiler 81", "-1 boiler 83")
	saveByRenaming(t, limits, thresholds(84, 70))
	feed.next("-1 pump 61", "-1 pump 63")
	saveWithBackup(t, limits, thresholds(90, 70))
	feed.next("-1 boiler 85")
	saveByRecreating(t, limits, thresholds(90, 62))
	feed.next("1 pump 63")

	feed.press("\x03")
	feed.Stdout.Await(t, `ERROR:  canceling statement due to user request\s+freshet=[#>] `)
	feed.press("SELECT 'alerts: ' || count(*) FROM alerts;\n")
	feed.Stdout.Await(t, `alerts: 2\r\n`)
	if printed := len(alertLine.FindAllString(feed.Stdout.String(), -1)); printed != feed.seen {
		t.Fatalf("psql printed %d changes, want %d:\n%s", printed, feed.seen, &feed.Stdout)
	}

	Write(t, file("3.csv"), measurements("boiler 91", "boiler 91"))
	s.Kill()
	Check(t, os.Remove(file("1.csv")))
	Write(t, file("2.csv"), measurements("boiler 83", "boiler 85", "pump 59", "pump 63", "pump 64"))
	Write(t, file("4.csv"), measurements("turbine 99"))
	Write(t, limits, thresholds(84, 62))

	for range 2 {
		s = Serve(t, dir, "--init", "alerts.sql")
		c := s.Connect(t)
		c.Expect("SELECT sensor, value FROM alerts ORDER BY 1, 2",
			"boiler|85", "boiler|91", "boiler|91", "pump|63", "pump|64", "turbine|99")
		c.Expect("SELECT count(*) FROM measurements", "8")
		c.Query("SYNC")
		Equal(t, "the sink's sum", sumOfDiffs(t, filepath.Join(dir, "out/changes.csv")), c.Query("SELECT * FROM alerts ORDER BY 1, 3"))
		s.Signal(syscall.SIGTERM).Exits(0)
	}
}

func TestSubscriptionResumesAfterACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := Serve(t, dir)
	c := s.Connect(t)
	c.Query(`CREATE TABLE t (n int); CREATE MATERIALIZED VIEW kept WITH (retain = '1 hour') AS SELECT n FROM t`)
	// mark returns a time that is after every write so far and before any later one.
	mark := func() int64 {
		upTo := time.Now().Add(500 * time.Millisecond).UnixMicro()
		c.Query(fmt.Sprintf("SUBSCRIBE t UP TO %d", upTo))
		return upTo
	}
	c.Query("INSERT INTO t VALUES (1)")
	from := mark()
	c.Query("UPDATE t SET n = 2")
	bounds := fmt.Sprintf(" AFTER %d UP TO %d", from, mark())
	c.Query("INSERT INTO t VALUES (3)")
	changes := c.Query("SUBSCRIBE t" + bounds)
	Equal(t, "changes", regexp.MustCompile(`\d{16}\|`).ReplaceAllString(changes, ""), "-1|1\n1|2")

	s.Kill()
	c = Serve(t, dir).Connect(t)
	c.Expect("SUBSCRIBE kept"+bounds, changes)
	c.Expect("SUBSCRIBE t"+bounds, changes)
	_, err := c.Try("SUBSCRIBE t AFTER 1")
	Contains(t, fmt.Sprint(err), `older than what "t" retains`, "55000")
}
