package engine

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/storage"
)

const secondFormat, clicksInStep = "testdata/format2", 20

// scripted is a database that has what testdata/format2.sql needs.
type scripted struct {
	*client
	feeds   *feeds
	feed    *feed
	ledger  *ledger
	steps   int
	options Options
}

// openScripted opens one that has taken so many steps.
func openScripted(t *testing.T, dir string, varied Testing, steps int) *scripted {
	s := &scripted{feeds: newFeeds(t, "2025-01-01 00:00:00"), ledger: &ledger{}, steps: steps}
	s.feeds.pass(time.Duration(steps) * time.Minute)
	options := s.feeds.options()
	varied.Now = options.Testing.Now
	options.DataDir, options.Testing, options.Supplied.Sinks = dir, varied, map[string]sinks.Connector{"ledger": s.ledger}
	s.client, s.options = connect(t, openEngine(t, options)), options
	return s
}

func (s *scripted) step() {
	if s.feed == nil {
		s.feed = s.feeds.running("clicks")
	}
	s.feeds.pass(time.Minute)
	var rows [][]string
	for n := s.steps*clicksInStep + 1; n <= (s.steps+1)*clicksInStep; n++ {
		at := time.Date(2024, 12, 1, 0, 0, 7*n, 0, time.UTC)
		rows = append(rows, []string{fmt.Sprint(n), fmt.Sprint(n % 3), at.Format(time.DateTime)})
	}
	s.feed.commit(s.feed.batch(rows...), nil)
	s.steps++
}

// clicks returns a WITH clause for the rows of the steps so far.
func (s *scripted) clicks() string {
	return fmt.Sprintf("WITH clicks AS (SELECT n, n %% 3 AS k, timestamptz '2024-12-01' + n * interval '7 seconds' AS at FROM generate_series(1, %d) n) ", s.steps*clicksInStep)
}

func readScript(t *testing.T) string {
	script, err := os.ReadFile(secondFormat + ".sql")
	if err != nil {
		t.Fatal(err)
	}
	return string(script)
}

func (s *scripted) play() {
	for i, run := range strings.Split(readScript(s.t), "\n-- Restart\n") {
		if i > 0 && s.options.DataDir != "" {
			s.client, s.feed = s.restart(s.options), nil
		}
		for j, part := range strings.Split(run, "\n-- Step\n") {
			if j > 0 {
				s.step()
			}
			s.run(part)
		}
	}
}

// sorted returns the rows of a query as text, in order.
func (s *scripted) sorted(sql string) string {
	s.t.Helper()
	s.run(sql)
	return strings.Join(slices.Sorted(slices.Values(s.rows)), "\n")
}

// retainedChanges returns all but the times of a view's changes since the first step.
func (s *scripted) retainedChanges(view string) string {
	after := time.Date(2025, 1, 1, 0, 0, 30, 0, time.UTC).UnixMicro()
	s.run(fmt.Sprintf("SUBSCRIBE %s AFTER %d UP TO %d", view, after, s.engine.epoch.Load()))
	for i, row := range s.rows {
		_, s.rows[i], _ = strings.Cut(row, "|")
	}
	return strings.Join(slices.Sorted(slices.Values(s.rows)), "\n")
}

var viewDefinition = regexp.MustCompile(`(?s)CREATE MATERIALIZED VIEW (\w+) (?:WITH \(.*?\) )?AS (.*?);`)

// checkViews compares all but some with their queries.
func (s *scripted) checkViews(after string, except ...string) {
	s.t.Helper()
	for _, view := range viewDefinition.FindAllStringSubmatch(readScript(s.t), -1) {
		name, query := view[1], view[2]
		if strings.HasPrefix(name, "clicks") {
			query = s.clicks() + query
		}
		if name == "owner" || slices.Contains(except, name) {
			continue
		}
		if got, want := s.sorted("TABLE "+name), s.sorted(query); got != want {
			s.t.Fatalf("after %s, %s has\n%s\nand its query gives\n%s", after, name, got, want)
		}
	}
}

func copySecondFormat(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(secondFormat)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestADirectoryOfTheSecondFormatOpensWhole(t *testing.T) {
	fresh := openScripted(t, "", Testing{}, 0)
	fresh.play()
	s := openScripted(t, copySecondFormat(t), Testing{}, fresh.steps)
	for _, query := range []string{
		"TABLE items", "TABLE links", "TABLE notes", "TABLE shares", "TABLE bursts", "TABLE pages", "SHOW INDEXES", "SELECT name, status FROM freshet.views",
		"SELECT dst FROM links WHERE src = 2", "SELECT k FROM shares WHERE parts + 1 = 5", "SELECT * FROM joined WHERE sum = (SELECT max(sum) FROM joined)",
	} {
		if got, want := s.sorted(query), fresh.sorted(query); got != want || got == "" {
			t.Fatalf("%s gives\n%s\nand after a new run of the script\n%s", query, got, want)
		}
	}
	for _, view := range []string{"retained", "retained_notes"} {
		if got, want := s.retainedChanges(view), fresh.retainedChanges(view); got != want || got == "" {
			t.Fatalf("%s has retained\n%s\nand after a new run of the script\n%s", view, got, want)
		}
	}
	s.expect("TABLE retained", "83|3818")
	s.expectError("TABLE ratios", sqlerr.DivisionByZero, "")
	s.expectError("TABLE runaway", sqlerr.ProgramLimitExceeded, "more than 100 rows")
	s.expectError("INSERT INTO shares VALUES (4, 4)", sqlerr.UniqueViolation, "by_parts")
	s.checkViews("opening", "ratios", "runaway")

	s.run("UPDATE shares SET parts = 1 WHERE k = 1; SYNC; DELETE FROM bursts; REFRESH MATERIALIZED VIEW runaway")
	slices.Sort(s.ledger.lines)
	s.ledger.expect(t, "2:30>2:15 3:20>3:12")
	// Each of these reads some of the stored state, and in the end all of it has been taken back.
	for _, change := range []string{
		"UPDATE items SET grp = 1 - grp, small = 9, price = price + 1, d = -d, at = at + interval '20 seconds' WHERE id % 13 = 0",
		"INSERT INTO links VALUES (4, 0), (1, 5); DELETE FROM notes WHERE id % 5 = 0",
		"INSERT INTO items SELECT -id, grp, small, -big, price, r, d, flag, tag, at, span FROM items WHERE id % 9 = 0",
		"DELETE FROM items WHERE id % 3 = 1; DELETE FROM links WHERE src = 2",
		"DELETE FROM items WHERE id > 30; DELETE FROM notes WHERE id % 2 = 0",
		"DELETE FROM items; DELETE FROM notes",
		"DELETE FROM links; DELETE FROM shares",
	} {
		s.step()
		s.run(change)
		s.checkViews(change)
	}
}

func TestTheDirectoryOfTheSecondFormatHasAllThatCanBeStored(t *testing.T) {
	dir := copySecondFormat(t)
	store, err := storage.Open(storage.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	_, records := store.LastCheckpoint()
	logged := 0
	err = store.Replay(func(uint32) bool { return true }, func(int64, uint32, []byte) error { logged++; return nil })
	if closeErr := store.Close(); err != nil || closeErr != nil || logged == 0 {
		t.Fatalf("the log has %d records (%v, %v)", logged, err, closeErr)
	}
	for _, field := range []string{`"held"`, `"failure"`, `"shares"`, `"large"`, `"stale"`} {
		if !strings.Contains(fmt.Sprintf("%s", records), field) {
			t.Errorf("no record of the checkpoint has %s", field)
		}
	}
	operators, err := openScripted(t, dir, Testing{}, 3).engine.Operators()
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []string{"arrange", "reduce", "ordered reduce", "top-k", "window", "sessions", "threshold", "range join", "as-of join", "count matches", "errors"} {
		if !slices.ContainsFunc(operators, func(o OperatorStats) bool { return o.Kind == kind && o.DiskBytes > 0 }) {
			t.Errorf("no %s has stored state", kind)
		}
	}
	for _, kind := range []string{"inner join", "left join", "full join", "semi join", "anti join", "recursion", "forget"} {
		if !slices.ContainsFunc(operators, func(o OperatorStats) bool { return o.Kind == kind }) {
			t.Errorf("there is no %s", kind)
		}
	}
}
