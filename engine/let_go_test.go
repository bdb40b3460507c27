package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// These read the streams a and b, and the view a_counts. The state of each stays bounded.
var watermarkQueries = []string{
	`SELECT window_start, k, count(*), sum(v), min(v) FROM tumble(a, ts, '10 s') GROUP BY 1, 2`,
	`SELECT k, window_end, count(DISTINCT v) FROM hop(a, ts, '12 s', '4 s') GROUP BY 1, 2`,
	`SELECT date_trunc('minute', ts + interval '7 s'), max(v) FROM (SELECT * FROM a UNION ALL SELECT * FROM b) u GROUP BY 1`,
	`SELECT window_start, percentile_disc(0.5) WITHIN GROUP (ORDER BY v), string_agg(v::text, '' ORDER BY v) FROM tumble(a, ts, '10 s') GROUP BY 1`,
	`SELECT DISTINCT ON (window_start, k) window_start, k, v, ts FROM tumble(a, ts, '10 s') ORDER BY 1, 2, v, ts`,
	`SELECT ts, v, dense_rank() OVER w, sum(v) OVER w FROM tumble(a, ts, '10 s') WINDOW w AS (PARTITION BY window_end ORDER BY v)`,
	`SELECT ts, count(*) FROM (SELECT ts, rank() OVER (PARTITION BY window_end ORDER BY v) FROM tumble(a, ts, '10 s')) r WHERE rank < 3 GROUP BY 1`,
	`SELECT x.ts, y.v FROM tumble(a, ts, '5 s') x JOIN tumble(b, ts, '5 s') y USING (window_start, k)`,
	`SELECT x.ts, count(*) FROM tumble(a, ts, '10 s') x JOIN tumble(b, ts, '10 s') y USING (window_start, k) GROUP BY 1`,
	`SELECT window_start, count(x.v), count(y.v) FROM tumble(a, ts, '5 s') x FULL JOIN tumble(b, ts, '5 s') y USING (window_start, k) GROUP BY 1`,
	`SELECT x.ts, y.ts FROM tumble(a, ts, '5 s') x FULL JOIN tumble(b, ts, '5 s') y ON x.window_end = y.window_start AND x.v = y.v + 1 AND x.k <> y.k`,
	`SELECT a.ts, b.ts FROM a JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts - interval '2 s' AND a.ts + interval '7 s'`,
	`SELECT a.ts, b.v FROM a LEFT JOIN b ON a.v = b.v AND b.ts > a.ts AND b.ts - a.ts <= interval '6 s'`,
	`SELECT ts, v FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.v = a.v AND b.ts BETWEEN a.ts AND a.ts + interval '9 s')`,
	`SELECT ts FROM a WHERE (ts, k) IN (SELECT ts, k FROM b)`,
	`SELECT ts FROM tumble(a, ts, '5 s') x WHERE NOT EXISTS (SELECT FROM hop(b, ts, '10 s', '5 s') y WHERE y.window_start = x.window_start AND y.v = x.v)`,
	`SELECT ts, (SELECT count(*) FROM tumble(b, ts, '5 s') y WHERE y.window_start = x.window_start) FROM tumble(a, ts, '5 s') x`,
	`SELECT a.v, b.ts FROM a JOIN b ON date_trunc('second', a.ts) = b.ts + interval '3 s'`,
	`SELECT ts, k FROM a EXCEPT SELECT ts, k FROM b`,
	`SELECT v, window_start, window_end, count(*), max(k) FROM session(a, ts, '4 s', v) GROUP BY 1, 2, 3`,
	`SELECT window_end, count(*) FROM (SELECT v, window_end FROM session(a, ts, '4 s', v) GROUP BY 1, 2) s GROUP BY 1`,
	`SELECT a.ts, a.v, (SELECT max(b.ts) FROM b WHERE b.v = a.v AND b.ts <= a.ts) FROM a`,
	`SELECT a.ts, n.ts, n.k FROM a, LATERAL (SELECT ts, k FROM b WHERE b.v = a.v AND b.ts < a.ts ORDER BY ts DESC, k LIMIT 2 OFFSET 1) n`,
	`SELECT date_bin('30 s', window_start, '2000-01-01'), max(n), min(n) FROM a_counts GROUP BY 1`,
	`SELECT c.*, b.ts FROM a_counts c JOIN b ON c.k = b.k AND b.ts >= c.window_start AND b.ts < c.window_start + interval '10 s'`,
	`WITH w AS (SELECT window_start s, k, count(*) n FROM tumble(a, ts, '10 s') GROUP BY 1, 2)
		SELECT x.*, y.n m FROM w x LEFT JOIN w y ON x.k = y.k AND y.s = x.s - interval '10 s'`,
	`SELECT ts, count(*) FROM a WHERE ts < now() - interval '20 s' GROUP BY 1`,
}

// These stay bounded without a watermark.
var clockQueries = []string{
	`SELECT k, count(*) FROM a WHERE ts >= now() - interval '20 s' GROUP BY 1`,
	`SELECT count(*) FILTER (WHERE ts <= now() - interval '9 s'), count(*) FILTER (WHERE extract(epoch FROM ts) * 1000 > extract(epoch FROM now()) * 1000 - 7000) FROM a`,
	`SELECT window_start, window_end, min(v) FROM hop(a, ts, '10 s', '5 s') GROUP BY 1, 2 HAVING window_end > now() - interval '12 s'`,
	`SELECT a.ts, b.ts FROM a LEFT JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts - interval '4 s' AND a.ts + interval '3 s' WHERE a.ts > now() - interval '15 s'`,
	`SELECT x.ts, y.v FROM tumble(a, ts, '5 s') x JOIN tumble(b, ts, '5 s') y USING (window_start, k) WHERE x.ts > now() - interval '15 s'`,
	`SELECT * FROM (SELECT date_bin('10 s', a.ts, '2000-01-01') w, count(*) FROM a JOIN b USING (ts) GROUP BY 1) g WHERE w > now() - interval '25 s'`,
	`SELECT * FROM (SELECT a.ts, k, count(*) FROM a JOIN names USING (k) GROUP BY 1, 2 UNION ALL SELECT DISTINCT ts, k, 0 FROM b) u WHERE ts > now() - interval '15 s'`,
}

// Old rows matter to these for ever.
var unboundedQueries = []string{
	`SELECT k, count(*), max(ts) FROM a GROUP BY 1`,
	`SELECT ts, name, count(*) FROM a JOIN names USING (k) GROUP BY 1, 2`,
	`SELECT a.ts, count(*) FROM a JOIN b ON a.v = b.v AND a.k = b.k AND a.ts <= b.ts GROUP BY 1`,
	`SELECT window_start, count(*) FROM (SELECT k, window_start FROM session(a, ts, '3 s', k)) s GROUP BY 1`,
	`SELECT ts, count(*) FROM (SELECT DISTINCT ON (k) k, ts FROM a ORDER BY k, v, ts DESC) best GROUP BY 1`,
	`SELECT a.ts, a.v, (SELECT min(b.ts) FROM b WHERE b.v = a.v AND b.k = a.k AND b.ts >= a.ts) FROM a`,
}

const (
	testLateness = 6 * time.Second
	countsOfA    = `SELECT window_start, k, count(*) n FROM tumble(a, ts, '10 s') GROUP BY 1, 2`
)

// streams feeds two disordered sources. The schema twin has a table of the rows that each should accept.
type streams struct {
	*feeds
	*client
	t        *testing.T
	options  Options
	engine   *Engine
	twin     *client
	random   *rand.Rand
	queries  []string
	lateness bool
	inputs   map[string]*feed
	greatest map[string]time.Time
}

func newStreams(t *testing.T, lateness bool, queries []string, configure func(*Options)) *streams {
	s := &streams{
		feeds: newFeeds(t, "2030-01-01 12:00:00.5"), t: t, random: rand.New(rand.NewPCG(7, uint64(len(t.Name())))),
		queries: queries, lateness: lateness, inputs: map[string]*feed{}, greatest: map[string]time.Time{},
	}
	s.options = s.feeds.options()
	configure(&s.options)
	s.open()
	with := "keep = 'none'"
	if lateness {
		with += fmt.Sprintf(", lateness = '%s', time_column = 'ts'", testLateness)
	}
	s.run(fmt.Sprintf(`CREATE SOURCE a (ts timestamptz, k int, v int) FROM feed WITH (%s); CREATE SOURCE b (ts timestamptz, k int, v int) FROM feed WITH (%[1]s);
		CREATE TABLE names (k int, name text); INSERT INTO names VALUES (1, 'one'), (2, 'two'); CREATE MATERIALIZED VIEW a_counts AS %s;
		CREATE SCHEMA twin; CREATE TABLE twin.a (ts timestamptz, k int, v int); CREATE TABLE twin.b (ts timestamptz, k int, v int)`, with, countsOfA))
	s.twin.run("CREATE VIEW twin.a_counts AS " + countsOfA)
	for i, query := range queries {
		s.run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS SELECT ROW(q.*)::text FROM (%s) q", i, query))
	}
	return s
}

func (s *streams) open() {
	s.engine = openEngine(s.t, s.options)
	s.client, s.twin = connect(s.t, s.engine), connect(s.t, s.engine)
	s.twin.run("SET search_path = twin, public")
}

func (s *streams) start() {
	s.run("ALTER SOURCE a RESUME; ALTER SOURCE b RESUME")
	s.inputs["a"], s.inputs["b"] = s.running("a"), s.running("b")
}

func (s *streams) restart() {
	if err := s.engine.Close(); err != nil {
		s.t.Fatal(err)
	}
	s.open()
	s.inputs["a"], s.inputs["b"] = s.running("a"), s.running("b")
}

// step lets some time pass, and sends one source rows of which a few are too late.
func (s *streams) step(rows int) {
	s.pass(time.Duration(1+s.random.IntN(2)) * time.Second)
	name := []string{"a", "b"}[s.random.IntN(2)]
	now, watermark := time.UnixMicro(s.clock.Load()).UTC().Truncate(time.Second), s.greatest[name].Add(-testLateness)
	var sent [][]string
	var accepted []string
	for range rows {
		at := now.Add(-time.Duration(s.random.IntN(14)) * time.Second)
		if s.lateness && s.random.IntN(4) == 0 && watermark.Year() > 1 {
			at = watermark
		}
		row := []string{at.Format(time.DateTime), []string{"1", "2", "3", ""}[s.random.IntN(4)], strconv.Itoa(s.random.IntN(6))}
		if sent = append(sent, row); !s.lateness || !at.Before(watermark) {
			accepted = append(accepted, fmt.Sprintf("('%s', nullif('%s', '')::int, %s)", row[0], row[1], row[2]))
		}
		if at.After(s.greatest[name]) {
			s.greatest[name] = at
		}
	}
	s.inputs[name].commit(s.inputs[name].batch(sent...), nil)
	if len(accepted) > 0 {
		s.twin.run("INSERT INTO " + name + " VALUES " + strings.Join(accepted, ", "))
	}
}

func (s *streams) check() {
	s.t.Helper()
	for i, query := range s.queries {
		s.run(fmt.Sprintf("SELECT * FROM v%d ORDER BY 1", i))
		if s.twin.run("SELECT ROW(q.*)::text FROM (" + query + ") q ORDER BY 1"); !slices.Equal(s.rows, s.twin.rows) {
			only := func(rows, others []string) []string {
				return slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
			}
			s.t.Fatalf("%s: %d rows for %d, with %v and without %v", query, len(s.rows), len(s.twin.rows), only(s.rows, s.twin.rows), only(s.twin.rows, s.rows))
		}
	}
}

// state returns the bytes that an object's operators hold. A view's own rows, which come last, are left out.
func (s *streams) state(name string) (bytes int64) {
	stats, err := s.engine.Operators()
	if err != nil {
		s.t.Fatal(err)
	}
	var id plan.ID
	for _, object := range s.engine.catalog.Load().Objects() {
		if object.Name == name {
			id = plan.ID(object.ID)
		}
	}
	stats = slices.DeleteFunc(stats, func(o OperatorStats) bool { return o.Owner != id || o.Kind == "errors" || o.Kind == "watch" })
	if name[0] == 'v' {
		stats = stats[:len(stats)-1]
	}
	for _, o := range stats {
		bytes += o.MemoryBytes
	}
	return bytes
}

// growth returns by how much the mean state of some objects over a late stretch of the streams exceeds that over an early one.
func (s *streams) growth(names ...string) []float64 {
	means := func(steps int) []int64 {
		sums := make([]int64, len(names))
		for step := range steps {
			if s.step(12); step%4 == 0 {
				for i, name := range names {
					sums[i] += s.state(name) * 4000 / int64(steps)
				}
			}
		}
		return sums
	}
	early, late := means(100), means(400)
	ratios := make([]float64, len(names))
	for i := range names {
		ratios[i] = float64(late[i]) / float64(early[i])
	}
	return ratios
}

func TestForgettingChangesNoAnswer(t *testing.T) {
	for name, configure := range map[string]func(*Options){
		"restarting":     func(o *Options) { o.Workers, o.DataDir = 1, t.TempDir() },
		"spilling":       func(o *Options) { o.Workers, o.Memory, o.Testing.SmallBuffers = 2, 1, true },
		"in small steps": func(o *Options) { o.Workers, o.Testing.StepRows = 3, 2 },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStreams(t, true, slices.Concat(watermarkQueries, clockQueries, unboundedQueries), configure)
			s.start()
			for step := range 70 {
				if s.step(5); step%15 == 14 {
					s.run(fmt.Sprintf("UPDATE names SET k = k %% 3 + 1, name = name || %d", step))
				}
				if s.options.DataDir != "" && step%20 == 19 {
					s.restart()
				}
				s.check()
			}
			s.expect("SELECT bool_and(rows_late > 0 AND rows_late = rows_rejected) FROM freshet.sources", "t")
		})
	}
}

func TestStateStaysBounded(t *testing.T) {
	for _, test := range []struct {
		name           string
		lateness, flat bool
		queries        []string
	}{
		{"by watermarks", true, true, watermarkQueries},
		{"by the clock", false, true, clockQueries},
		{"but not without either", false, false, watermarkQueries[:2]},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newStreams(t, test.lateness, test.queries, func(o *Options) { o.Workers = 2 })
			s.start()
			var views []string
			for i := range test.queries {
				views = append(views, fmt.Sprint("v", i))
			}
			for i, ratio := range s.growth(views...) {
				if ratio < 2 != test.flat {
					t.Errorf("over five times the rows, state grew %.1f times for %s", ratio, test.queries[i])
				}
			}
			s.check()
		})
	}
}

func TestLargeGroupsAreForgottenWithTheirPages(t *testing.T) {
	queries := []string{
		`SELECT window_start, sum(v) FROM tumble(a, ts, '10 s') x WHERE window_start IN (SELECT window_start FROM tumble(b, ts, '10 s')) GROUP BY 1`,
		`SELECT window_start, max(r) FROM (SELECT window_start, sum(v) OVER (PARTITION BY window_start ORDER BY v) r FROM tumble(a, ts, '10 s')) w GROUP BY 1`,
		`SELECT b.ts, sum(a.v) FROM a JOIN b ON a.ts BETWEEN b.ts AND b.ts + interval '1 s' GROUP BY 1`,
		`SELECT window_start, sum(v) FROM session(a, ts, '3 s') GROUP BY 1`,
	}
	s := newStreams(t, true, queries, func(o *Options) { o.Workers = 2 })
	s.start()
	send := func(name string, rows int) {
		now := time.UnixMicro(s.clock.Load()).UTC().Format(time.DateTime)
		fields := make([][]string, rows)
		for i := range fields {
			fields[i] = []string{now, "1", strconv.Itoa(i)}
		}
		s.inputs[name].commit(s.inputs[name].batch(fields...), nil)
		s.twin.run(fmt.Sprintf("INSERT INTO %s SELECT '%s', 1, generate_series(0, %d)", name, now, rows-1))
	}
	peaks := make([]int64, len(queries))
	for _, rows := range []int{5000, 300, 300, 300, 300, 1, 1, 1, 1, 1, 1} {
		send("a", rows)
		send("b", 1)
		s.pass(4 * time.Second)
		for i := range queries {
			peaks[i] = max(peaks[i], s.state(fmt.Sprint("v", i)))
		}
	}
	s.check()
	for i, query := range queries {
		if left := s.state(fmt.Sprint("v", i)); left > peaks[i]/50 {
			t.Errorf("%d bytes of %d are left for %s", left, peaks[i], query)
		}
	}
}

// The calendar makes these limits fall back, and moves these keys by uneven amounts.
func TestForgettingFollowsTheCalendar(t *testing.T) {
	f := newFeeds(t, "2030-02-24 00:00:00.5")
	e := openEngine(t, f.options())
	c, queries := connect(t, e), []string{
		"SELECT count(*) FROM $ WHERE ts > now() - interval '1 month'",
		"SELECT count(*) FROM $ WHERE ts > now() - interval '1 day'",
		"SELECT count(*) FROM $ WHERE ts <= now() + interval '2 days'",
		"SELECT count(*) FROM $ WHERE ts::timestamp >= localtimestamp - interval '3 hours'",
		"SELECT count(*) FROM $ WHERE ts::date > current_date - 2",
		"SELECT count(*) FROM $ WHERE ts AT TIME ZONE 'Australia/Lord_Howe' > now() AT TIME ZONE 'Australia/Lord_Howe' - interval '5 hours'",
		"SELECT count(*) FROM $ WHERE ts >= date_trunc('week', now())",
		"SELECT ts::date, count(*) FROM $ GROUP BY 1 ORDER BY 1",
		"SELECT date_trunc('day', ts + interval '1 month'), count(*) FROM $ GROUP BY 1 ORDER BY 1",
		"SELECT date_trunc('month', ts), count(*) FROM $ GROUP BY 1 ORDER BY 1",
		"SELECT date_trunc('hour', ts::timestamp), count(*) FROM $ GROUP BY 1 ORDER BY 1",
		"SELECT date_trunc('day', ts - interval '1 day', 'Asia/Tokyo'), count(*) FROM $ GROUP BY 1 ORDER BY 1",
	}
	c.run(`SET TimeZone = 'America/New_York'; CREATE TABLE twin (ts timestamptz);
		CREATE SOURCE s (ts timestamptz) FROM feed WITH (lateness = '0', time_column = ts)`)
	for i, query := range queries {
		c.run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d AS %s", i, strings.Replace(query, "$", "s", 1)))
		if plan := c.run(fmt.Sprint("EXPLAIN MATERIALIZED VIEW v", i)); !strings.Contains(plan, "forgets") {
			t.Errorf("%s forgets nothing: %s", query, plan)
		}
	}
	source := f.running("s")
	for _, start := range []string{"02-27 20", "03-09 02", "03-10 02", "03-11 02", "03-29 22", "03-30 22", "03-31 22", "04-06 11", "11-02 02", "11-03 02", "11-04 02"} {
		at, err := time.Parse("2006-01-02 15", "2030-"+start)
		if err != nil {
			t.Fatal(err)
		}
		for range 18 {
			at = at.Add(25 * time.Minute)
			f.clock.Store(at.UnixMicro() + 500_000)
			source.commit(source.batch([]string{at.Format(time.RFC3339)}), nil)
			c.run("INSERT INTO twin VALUES ('" + at.Format(time.RFC3339) + "')")
			for i, query := range queries {
				c.expect(fmt.Sprint("SELECT * FROM v", i), c.run(strings.Replace(query, "$", "twin", 1)))
			}
		}
	}
}

func TestASinkOfChangesKeepsNoRows(t *testing.T) {
	dir := t.TempDir()
	const query = "SELECT window_start::text w, y.v, count(*) n FROM tumble(a, ts, '5 s') x JOIN tumble(b, ts, '5 s') y USING (window_start) GROUP BY window_start, 2"
	s := newStreams(t, true, nil, func(o *Options) { o.DataDir = t.TempDir() })
	s.run(fmt.Sprintf(`CREATE SINK changes FROM (%s) INTO FILE '%s/changes.csv' WITH (commit_interval = '1 hour');
		CREATE SINK whole FROM (%[1]s) INTO FILE '%[2]s/whole.csv' ENVELOPE SNAPSHOT WITH (commit_interval = '1 hour')`, query, dir))
	s.start()
	s.run("SYNC")
	if ratios := s.growth("changes", "whole"); ratios[0] >= 2 || ratios[1] < 2 {
		t.Errorf("the states of a sink of changes and of one of all rows grew %v times", ratios)
	}
	s.restart()
	for range 10 {
		s.step(12)
	}
	s.expectError("ALTER SINK changes RESYNC", sqlerr.ObjectNotInPrerequisiteState, "keeps no rows")
	s.run("SYNC")
	s.run(fmt.Sprintf(`CREATE SOURCE changed (w text, v int, n bigint) FROM FILES '%s/changes.csv' ENVELOPE DIFF;
		CREATE SOURCE replaced (w text, v int, n bigint) FROM FILES '%[1]s/whole.csv'`, dir))
	for _, written := range []string{"changed", "replaced"} {
		s.expect("SELECT * FROM "+written+" ORDER BY 1, 2", s.twin.run(query+" ORDER BY 1, 2"))
	}
}

func TestAStreamIsOnlyLookedUpInASourceThatHasEnded(t *testing.T) {
	f, dir := newFeeds(t, "2030-01-01 00:00:00"), t.TempDir()
	options := f.options()
	options.DataDir, options.BaseDir, options.Workers = filepath.Join(dir, "data"), dir, 2
	writeFile(t, filepath.Join(dir, "names.csv"), "k,name\n0,zero\n1,one\n1,un\n9,nine\n")
	c := connect(t, openEngine(t, options))
	c.run(`CREATE SOURCE names (k int, name text) FROM FILES 'names.csv' WITH (mode = 'static', append_only);
		CREATE SOURCE s (k int, n int) FROM feed WITH (keep = 'none');
		CREATE MATERIALIZED VIEW named AS SELECT name, count(n) FROM s LEFT JOIN names USING (k) GROUP BY 1;
		CREATE MATERIALIZED VIEW unused AS SELECT name FROM names WHERE k NOT IN (SELECT k FROM s)`)
	c.run("ALTER SOURCE s RESUME; SYNC")
	for round := 1; round <= 4; round++ {
		var rows [][]string
		for n := range 3000 {
			rows = append(rows, []string{fmt.Sprint(n % 3), fmt.Sprint(round * n)})
		}
		input := f.running("s")
		input.commit(input.batch(rows[:1500]...), nil)
		input.commit(input.batch(rows[1500:]...), nil)
		c.expect("SELECT * FROM named ORDER BY 1", fmt.Sprintf("one|%d un|%[1]d zero|%[1]d |%[1]d", 1000*round))
		c.expect("TABLE unused", "nine")
		operators, err := c.engine.Operators()
		for _, stats := range operators {
			if name := c.engine.catalog.Load().ByID(catalog.ID(stats.Owner)).Name; name == "named" && stats.MemoryBytes > 2000 {
				t.Errorf("its %s holds %d bytes", stats.Kind, stats.MemoryBytes)
			}
		}
		c.expectError("ALTER SOURCE names RESYNC", sqlerr.ObjectNotInPrerequisiteState, "has ended")
		if err := errors.Join(err, c.engine.Close()); err != nil {
			t.Fatal(err)
		}
		c = connect(t, openEngine(t, options))
	}
}

func TestAStaticRunReadsOnInAnEndedSourceThatNoViewReliesOn(t *testing.T) {
	for view, want := range map[string]string{"SELECT 1 FROM names": "2", "SELECT count(*) FROM s JOIN names USING (k)": "1"} {
		dir := t.TempDir()
		options := Options{DataDir: filepath.Join(dir, "data"), BaseDir: dir}
		writeFile(t, filepath.Join(dir, "names.csv"), "k\n1\n")
		c := connect(t, openEngine(t, options))
		c.run(`CREATE SOURCE names (k int) FROM FILES 'names.csv' WITH (mode = 'static', append_only);
			CREATE SOURCE s (k int) FROM FILES 'names.csv' WITH (keep = 'none'); CREATE MATERIALIZED VIEW v AS ` + view)
		c.expect("SELECT count(*) FROM names", "1")
		if err := c.engine.Close(); err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, "names.csv"), "k\n1\n2\n")
		options.StaticSources = true
		c = connect(t, openEngine(t, options))
		c.run("SYNC SOURCE names")
		c.expect("SELECT count(*) FROM names", want)
	}
}
