package sqllogictest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/engine"
)

// Mode says how queries are run.
type Mode string

// The modes. In the last two, a query that cannot be a view runs as written.
const (
	// QueryMode sends each query as written.
	QueryMode Mode = "query"
	// ViewMode makes each query a materialized view, and reads that.
	ViewMode Mode = "view"
	// IncrementalMode makes the view over emptied tables, then feeds their rows
	// back in random batches, among extra rows that come and go.
	IncrementalMode Mode = "incremental"
)

// Modes lists every mode.
var Modes = []Mode{QueryMode, ViewMode, IncrementalMode}

// DefaultTimeout is the Timeout of Options that set none.
const DefaultTimeout = time.Minute

// Options configure Run. The zero value runs plain queries on an embedded server.
type Options struct {
	Mode Mode
	// URL names a Freshet or PostgreSQL server. Without one, the script gets a
	// new server in memory.
	URL string
	// Seed, with a record's line, decides its batches in IncrementalMode.
	Seed uint64
	// Timeout is how long the server may take over one statement.
	Timeout time.Duration

	// embedded, in tests, configures the new server.
	embedded engine.Options
	// rewrite, in tests, changes each statement on its way to the server.
	rewrite func(sql string) string
}

// Run runs a script, and reports the outcome of each statement and query in
// order. Its error is for whatever kept it from finishing or cleaning up.
//
// On PostgreSQL the script has a database of its own, in which materialized views
// are plain views. On a Freshet given by URL, a script that names anything
// already there is refused, and what it created is dropped when it ends.
func Run(ctx context.Context, script *Script, options Options, report func(Outcome)) (err error) {
	options.Mode, options.Timeout = cmp.Or(options.Mode, QueryMode), cmp.Or(options.Timeout, DefaultTimeout)
	if !slices.Contains(Modes, options.Mode) {
		return fmt.Errorf("unknown mode %q: expected query, view or incremental", options.Mode)
	}
	db, err := openDatabase(ctx, script, options)
	if err != nil {
		return fmt.Errorf("%s: %w", script.Path, err)
	}
	defer func() {
		if failure := db.close(context.WithoutCancel(ctx)); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: cannot clean up: %w", script.Path, failure))
		}
	}()
	r := runner{db: db, options: options, labels: map[string]labelled{}}
	halted := false
	for i := range script.Records {
		record := &script.Records[i]
		applies := !halted && record.appliesTo(db.dialect.names)
		outcome := Outcome{Path: script.Path, Record: record, Status: Skipped}
		switch {
		case record.Kind == Halt:
			halted = halted || applies
		case record.Kind == HashThreshold && applies:
			r.threshold = record.Threshold
		case record.Kind == HashThreshold:
		case applies:
			if err := r.run(ctx, &outcome); err != nil {
				return fmt.Errorf("%s:%d: %w", script.Path, record.Line, err)
			}
			fallthrough
		default:
			report(outcome)
		}
	}
	return nil
}

type runner struct {
	db        *database
	options   Options
	threshold int
	labels    map[string]labelled
}

// labelled is the first right result that had a label.
type labelled struct {
	line int
	hash string
}

// answer is the server's reply to a record: a result or an error.
type answer struct {
	result *pgconn.Result
	err    *pgconn.PgError
	viewed bool
}

func (a answer) failed() bool { return a.err != nil }

// newAnswer separates the server's errors, which are answers, from the others.
func newAnswer(result *pgconn.Result, err error) (answer, error) {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.SeverityUnlocalized != "FATAL" {
		return answer{err: refusal}, nil
	}
	return answer{result: result}, err
}

func (r *runner) run(ctx context.Context, outcome *Outcome) (err error) {
	record := outcome.Record
	var got answer
	if record.Kind == Query && r.options.Mode != QueryMode {
		got, err = r.askThroughView(ctx, record)
	} else {
		got, err = r.db.ask(ctx, record.SQL)
	}
	if err != nil {
		return err
	}
	outcome.Status, outcome.Err, outcome.Viewed = Passed, got.err, got.viewed
	switch {
	case got.failed() && (!record.Fails || !strings.Contains(got.err.Message, record.Message)):
		outcome.fail(describeExpected(record), got.err.Error())
	case got.failed():
	case record.Fails:
		outcome.fail(describeExpected(record), "success")
	case record.Kind == Query:
		r.checkResult(outcome, got.result)
	}
	return nil
}

func (r *runner) checkResult(outcome *Outcome, result *pgconn.Result) {
	record, width := outcome.Record, len(outcome.Record.Types)
	if got := len(result.FieldDescriptions); got != width {
		outcome.fail(fmt.Sprintf("%d columns", width), fmt.Sprintf("%d columns", got))
		return
	}
	values := formatResult(result, record.Types, record.Sort)
	hash := hashValues(values)
	// Either form of a result is taken at any threshold, as SQLite's own files need.
	if !slices.Equal(record.Expected, values) && !slices.Equal(record.Expected, []string{hash}) {
		got := showValues(values, width)
		if isHash(record.Expected) || r.threshold > 0 && len(values) > r.threshold {
			got = hash + "\n" + got
		}
		outcome.fail(describeExpected(record), got)
		return
	}
	if first, seen := r.labels[record.Label]; seen && first.hash != hash {
		outcome.fail(fmt.Sprintf("the result of %s at line %d: %s", record.Label, first.line, first.hash), hash+"\n"+showValues(values, width))
	} else if !seen && record.Label != "" {
		r.labels[record.Label] = labelled{record.Line, hash}
	}
}

func describeExpected(record *Record) string {
	switch {
	case record.Message != "":
		return "an error containing: " + record.Message
	case record.Fails:
		return "an error"
	case record.Kind == Statement:
		return "success"
	}
	return showValues(record.Expected, len(record.Types))
}
