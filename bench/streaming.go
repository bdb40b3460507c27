package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// Both sides have this watermark, for the queries that compare times.
const (
	timeColumn      = "date_time"
	latenessSeconds = 4
)

// streamingSettings are those of the comparisons with Flink.
type streamingSettings struct {
	queries, profiles string
	flinkRuns         int
	check             bool
}

func (s *streamingSettings) register() {
	flag.StringVar(&s.queries, "nexmark", "", "run only these Nexmark `queries`, such as q0,q5")
	flag.IntVar(&s.flinkRuns, "flink-runs", -1, "how many timed runs Flink makes, if not -runs; with 0 Freshet runs alone")
	flag.BoolVar(&s.check, "check", true, "check Freshet's answers against Flink's, which are cached for when Freshet runs alone")
	flag.StringVar(&s.profiles, "profiles", "", "write a CPU profile and the plan of Freshet's runs beside Flink, and a profile of each phase of tpch and graph, into a `directory`")
}

// streamQuery is one query for both sides. Its statements end with a SELECT.
type streamQuery struct {
	name           string
	freshet, flink []string
	// streams begins with one that is not fixed.
	streams []*stream
	// events is what rates are counted in.
	events int
	timed  bool
}

func (q *streamQuery) warm() (err error) {
	for _, t := range q.streams {
		err = errors.Join(err, t.warm())
	}
	return err
}

// measurement is what a run, or the median of some, has measured.
type measurement struct {
	elapsed, processor time.Duration
	memory             int64
	answer             digest
}

// contest is a query's measurements. Flink's is zero if it has not run.
type contest struct {
	*streamQuery
	ours, theirs measurement
	checked      bool
}

func (c contest) speedup() float64     { return ratio(c.theirs.elapsed, c.ours.elapsed) }
func (c contest) memoryShare() float64 { return float64(c.ours.memory) / float64(c.theirs.memory) }

var contestHeader = []string{"Query", "Freshet, M events/s", "Flink, M events/s", "Ratio", "Freshet, MB", "Flink, MB"}

func (c contest) cells() []string {
	rate := func(o measurement) string { return fmt.Sprintf("%.2f", millionsPerSecond(c.events, o.elapsed)) }
	cells := []string{c.name, rate(c.ours), "", "", fmt.Sprint(c.ours.memory / 1e6), ""}
	if c.theirs.elapsed > 0 {
		cells[2], cells[3], cells[5] = rate(c.theirs), formatRatio(c.speedup()), fmt.Sprint(c.theirs.memory/1e6)
	}
	return cells
}

func printContestLine(cells []string, note string) {
	fmt.Printf("  %-10s %20s %18s %7s %12s %10s  %s\n", cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], note)
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// compete runs and prints each query. It returns no contests if Freshet ran alone.
func compete(ctx context.Context, s *settings, queries []*streamQuery) (contests []contest, err error) {
	if dir := s.streaming.profiles; dir != "" {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
	}
	var peer *flink
	if s.streaming.flinkRuns != 0 {
		if peer, err = startFlink(ctx); err != nil {
			return nil, err
		}
		defer peer.close()
	}
	printContestLine(contestHeader, "")
	for _, q := range queries {
		c := contest{streamQuery: q}
		if err := c.run(ctx, s, peer); err != nil {
			return nil, fmt.Errorf("%s: %w", q.name, err)
		}
		note := "not checked"
		if c.checked {
			note = fmt.Sprintf("%d rows agree", c.ours.answer.Rows)
		}
		if note += fmt.Sprintf("; CPU %.1f s", c.ours.processor.Seconds()); peer != nil {
			contests, note = append(contests, c), note+fmt.Sprintf(" to Flink's %.1f s", c.theirs.processor.Seconds())
		}
		printContestLine(c.cells(), note)
	}
	return contests, nil
}

func (c *contest) run(ctx context.Context, s *settings, peer *flink) (err error) {
	for _, t := range c.streams {
		if err := t.generate(); err != nil {
			return err
		}
	}
	if peer != nil {
		if c.theirs, err = c.runFlink(s, peer); err != nil {
			return err
		}
	}
	if c.ours, err = medianRun(s.runs, func() (measurement, error) { return timeFreshet(ctx, s, c.streamQuery) }); err != nil {
		return err
	}
	expected, known := c.cachedAnswer()
	if c.checked = known && s.streaming.check; !c.checked {
		return nil
	}
	if c.ours.answer, err = checkFreshet(ctx, s, c.streamQuery); err != nil {
		return err
	}
	if c.ours.answer != expected || expected.Rows == 0 {
		return fmt.Errorf("the answers must agree and have rows: Freshet has %s, and Flink %s", c.ours.answer, expected)
	}
	return nil
}

// runFlink begins with the checking run, which also warms the JVM up.
func (c *contest) runFlink(s *settings, peer *flink) (measurement, error) {
	checked, err := peer.run(c.streamQuery, true)
	if err == nil {
		err = os.WriteFile(c.answerPath(), fmt.Appendf(nil, `{"Rows": %d, "Sum": %d}`, checked.answer.Rows, checked.answer.Sum), 0o644)
	}
	if err != nil {
		return checked, err
	}
	runs := s.streaming.flinkRuns
	if runs < 0 {
		runs = s.runs
	}
	timed, err := medianRun(runs, func() (measurement, error) { return peer.run(c.streamQuery, false) })
	checked.elapsed, checked.processor = timed.elapsed, timed.processor
	return checked, err
}

// answerPath is where Flink's answer is cached. Its script names the inputs by their contents.
func (q *streamQuery) answerPath() string {
	return filepath.Join(filepath.Dir(q.streams[0].dir), fmt.Sprintf("digest-%s-%016x.json", q.name, xxh3.HashString(flinkScript(q))))
}

func (q *streamQuery) cachedAnswer() (answer digest, known bool) {
	stored, err := os.ReadFile(q.answerPath())
	known = err == nil && json.Unmarshal(stored, &answer) == nil
	return answer, known
}

// medianRun returns the run of the median time, with the median of the memories.
func medianRun(runs int, run func() (measurement, error)) (measurement, error) {
	measurements, memories := make([]measurement, max(runs, 1)), []int64{}
	for i := range measurements {
		var err error
		if measurements[i], err = run(); err != nil {
			return measurement{}, err
		}
		memories = append(memories, measurements[i].memory)
	}
	slices.SortFunc(measurements, func(a, b measurement) int { return int(a.elapsed - b.elapsed) })
	slices.Sort(memories)
	middle := measurements[len(measurements)/2]
	middle.memory = memories[len(memories)/2]
	return middle, nil
}
