package sqllogictest

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Status says how a record ended.
type Status uint8

// The ways that a record can end.
const (
	Passed Status = iota
	Failed
	Skipped
)

// Outcome is what became of one statement or query.
type Outcome struct {
	Path   string
	Record *Record
	Status Status
	// Err is the server's answer if that was an error, expected or not.
	Err *pgconn.PgError
	// Viewed is set if the answer was read from a view made for the record.
	Viewed bool
	// Expected and Got describe a failure.
	Expected, Got string
}

func (o *Outcome) fail(expected, got string) {
	o.Status, o.Expected, o.Got = Failed, expected, got
}

// String shows a failure: its place, its SQL, and what was expected and got.
func (o Outcome) String() string {
	indent := func(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }
	what := "statement failed"
	if o.Viewed {
		what = "query failed as a view"
	} else if o.Record.Kind == Query {
		what = "query failed"
	}
	return fmt.Sprintf("%s:%d: %s\n%s\n  expected:\n%s\n  got:\n%s\n",
		o.Path, o.Record.Line, what, indent(o.Record.SQL), indent(o.Expected), indent(o.Got))
}

// Tally counts statements and queries by how they ended.
type Tally struct{ Passed, Failed, Skipped int }

// Add counts one record.
func (t *Tally) Add(status Status) {
	switch status {
	case Passed:
		t.Passed++
	case Failed:
		t.Failed++
	case Skipped:
		t.Skipped++
	}
}

func (t Tally) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", t.Passed, t.Failed, t.Skipped)
}
