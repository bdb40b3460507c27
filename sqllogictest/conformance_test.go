package sqllogictest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

var wholeCorpus = flag.Bool("whole-corpus", false, "run every query of the corpus; incrementally, those of the select files and a tenth of the others")

// corpusSamples gives, for each mode, how many queries of each file are run, and
// the fewest that must pass, lest the test come to skip them.
var corpusSamples = map[Mode]struct{ perFile, floor int }{
	QueryMode:       {1000, 29241},
	ViewMode:        {250, 7640},
	IncrementalMode: {60, 1902},
}

// TestConformanceCorpus requires that Freshet passes each record of SQLite's
// corpus that PostgreSQL passes.
func TestConformanceCorpus(t *testing.T) {
	corpus := os.Getenv("FRESHET_TEST_CORPUS")
	if corpus == "" {
		t.Skip("FRESHET_TEST_CORPUS is not set; run make conformance CORPUS=DIR, where DIR/sqllogictest holds SQLite's test files")
	}
	files, err := Find(filepath.Join(corpus, "sqllogictest"))
	if err != nil {
		t.Fatal(err)
	}
	url := testserver.Postgres(t)
	for stream, mode := range Modes {
		t.Run(string(mode), func(t *testing.T) {
			counts, sample := census{}, corpusSamples[mode]
			for _, file := range files {
				t.Run(strings.TrimPrefix(file, corpus+"/"), func(t *testing.T) {
					script := load(t, file)
					size := func(queries int) int { return min(queries, sample.perFile) }
					if *wholeCorpus && mode == IncrementalMode && !strings.HasPrefix(filepath.Base(file), "select") {
						size = func(queries int) int { return (queries + 9) / 10 }
					} else if *wholeCorpus {
						size = func(queries int) int { return queries }
					}
					sampleQueries(script, size, rand.New(rand.NewPCG(1, uint64(stream))))
					for _, failure := range counts.take(t, script, mode, url) {
						t.Error(failure)
					}
				})
			}
			t.Log(counts)
			passed := counts.viewed
			if mode == QueryMode {
				passed = counts.queries
			}
			if passed < sample.floor {
				t.Errorf("%d queries passed in this mode, and the floor is %d", passed, sample.floor)
			}
		})
	}
}

// sampleQueries keeps some of the queries that Freshet would run, and every other record.
func sampleQueries(script *Script, size func(queries int) int, random *rand.Rand) {
	var lines []int
	for _, record := range script.Records {
		if record.Kind == Query && record.appliesTo(freshet.names) {
			lines = append(lines, record.Line)
		}
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	kept := map[int]bool{}
	for _, line := range lines[:size(len(lines))] {
		kept[line] = true
	}
	keepQueries(script, kept)
}

func keepQueries(script *Script, lines map[int]bool) {
	script.Records = slices.DeleteFunc(slices.Clone(script.Records), func(r Record) bool { return r.Kind == Query && !lines[r.Line] })
}

// census counts records by what became of them.
type census struct {
	// queries and statements passed, and viewed of the queries did so as views.
	queries, viewed, statements int
	skipped, failOnPostgres     int
}

// take runs a script, and returns the failures that PostgreSQL does not share.
func (c *census) take(t *testing.T, script *Script, mode Mode, postgresURL string) []Outcome {
	var suspects []Outcome
	for _, outcome := range run(t, script, Options{Mode: mode}) {
		switch {
		case outcome.Status == Skipped:
			c.skipped++
		case outcome.Status == Failed:
			suspects = append(suspects, outcome)
		case outcome.Record.Kind == Statement:
			c.statements++
		default:
			if c.queries++; outcome.Viewed {
				c.viewed++
			}
		}
	}
	failures := unlikePostgres(t, *script, suspects, postgresURL)
	c.failOnPostgres += len(suspects) - len(failures)
	return failures
}

// unlikePostgres returns the suspects but those whose records PostgreSQL fails too,
// with an error or with the same answer.
func unlikePostgres(t *testing.T, script Script, suspects []Outcome, url string) []Outcome {
	if len(suspects) == 0 {
		return nil
	}
	lines := map[int]bool{}
	for _, suspect := range suspects {
		lines[suspect.Record.Line] = true
	}
	keepQueries(&script, lines)
	oracle := map[int]Outcome{}
	for _, outcome := range run(t, &script, Options{URL: url}) {
		oracle[outcome.Record.Line] = outcome
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(ours Outcome) bool {
		theirs := oracle[ours.Record.Line]
		return theirs.Status == Failed && (theirs.Err != nil || theirs.Got == ours.Got)
	})
}

func (c census) String() string {
	return fmt.Sprintf("passed %d queries (%d as views) and %d statements; %d fail on PostgreSQL too; %d skipped",
		c.queries, c.viewed, c.statements, c.failOnPostgres, c.skipped)
}

func TestOnlyPostgresExcusesAFailure(t *testing.T) {
	t.Parallel()
	script := parse(t, `statement ok
CREATE TABLE checked (a int) PARTITION BY RANGE (a)

query I
SELECT 1
----
2

query I
SELECT strpos(version(), 'Freshet')
----
0

query I
SELECT strpos(version(), 'Freshet')
----
-1
`)
	counts := census{}
	failures := counts.take(t, script, QueryMode, sharedPostgres(t))
	if len(failures) != 3 || failures[1].Record.Line != 9 || counts.failOnPostgres != 1 {
		t.Errorf("unexcused: %v\n%v", failures, counts)
	}
}
