package sqllogictest

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

var wholeCorpus = flag.Bool("whole-corpus", false, "run every query of the corpus, and not a sample")

// corpusSamples gives, for each mode, how many queries of each file are run, and
// the fewest that must pass. A floor rises as more SQL is supported.
var corpusSamples = map[Mode]struct{ perFile, floor int }{
	QueryMode:       {1000, 29189},
	ViewMode:        {250, 7588},
	IncrementalMode: {60, 1874},
}

// TestConformanceCorpus requires that Freshet passes or refuses each record of
// SQLite's corpus that PostgreSQL passes.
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
			counts, sample := census{refused: map[string]int{}}, corpusSamples[mode]
			for _, file := range files {
				t.Run(strings.TrimPrefix(file, corpus+"/"), func(t *testing.T) {
					script := load(t, file)
					if !*wholeCorpus {
						sampleQueries(script, sample.perFile, rand.New(rand.NewPCG(1, uint64(stream))))
					}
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

// sampleQueries keeps at most n of the queries that Freshet would run, and every other record.
func sampleQueries(script *Script, n int, random *rand.Rand) {
	var lines []int
	for _, record := range script.Records {
		if record.Kind == Query && record.appliesTo(freshet.names) {
			lines = append(lines, record.Line)
		}
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	kept := map[int]bool{}
	for _, line := range lines[:min(n, len(lines))] {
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
	// refused counts by construct the records that got 0A000, or needed one that did.
	refused map[string]int
}

// writtenRelation finds the relation that a statement defines or changes.
var writtenRelation = regexp.MustCompile(`(?is)^\s*(?:(?:CREATE|DROP)\s[\w\s]*?\b(?:TABLE|VIEW)|INSERT\s+INTO|UPDATE|DELETE\s+FROM)\s+(\w+)`)

// take runs a script, and returns the failures that nothing excuses.
func (c *census) take(t *testing.T, script *Script, mode Mode, postgresURL string) []Outcome {
	var suspects []Outcome
	// spoiled has the relations that a refused statement would have changed.
	spoiled := map[string]string{}
	for _, outcome := range run(t, script, Options{Mode: mode}) {
		sql, cause := outcome.Record.SQL, ""
		for _, name := range slices.Sorted(maps.Keys(spoiled)) {
			if mentions(sql, name) {
				cause = spoiled[name]
			}
		}
		switch {
		case isRefusal(outcome):
			cause = strings.TrimSuffix(outcome.Err.Message, " is not supported")
			c.refused[cause]++
		case outcome.Status == Skipped:
			c.skipped++
			continue
		case outcome.Status == Failed && cause != "":
			c.refused["after a refusal of "+cause]++
		case outcome.Status == Failed:
			suspects = append(suspects, outcome)
		case outcome.Record.Kind == Statement:
			c.statements++
		default:
			if c.queries++; outcome.Viewed {
				c.viewed++
			}
		}
		if match := writtenRelation.FindStringSubmatch(sql); match != nil {
			if mentions(match[0], "drop") && outcome.Err == nil {
				delete(spoiled, match[1])
			} else if cause != "" {
				spoiled[match[1]] = cause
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
	text := fmt.Sprintf("passed %d queries (%d as views) and %d statements; %d fail on PostgreSQL too; %d skipped; refused:",
		c.queries, c.viewed, c.statements, c.failOnPostgres, c.skipped)
	commonFirst := func(a, b string) int { return cmp.Or(c.refused[b]-c.refused[a], cmp.Compare(a, b)) }
	for _, construct := range slices.SortedFunc(maps.Keys(c.refused), commonFirst) {
		text += fmt.Sprintf("\n%7d  %s", c.refused[construct], construct)
	}
	return text
}

func TestOnlyRefusalsAndPostgresExcuseAFailure(t *testing.T) {
	t.Parallel()
	script := parse(t, `statement ok
CREATE TABLE checked (a int) PARTITION BY RANGE (a)

query I
SELECT a FROM checked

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
	counts := census{refused: map[string]int{}}
	failures := counts.take(t, script, QueryMode, sharedPostgres(t))
	if len(failures) != 2 || failures[0].Record.Line != 12 || len(counts.refused) != 2 || counts.failOnPostgres != 1 {
		t.Errorf("unexcused: %v\n%v", failures, counts)
	}
}
