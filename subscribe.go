package freshet

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Change is copies of a row that came or went. An update is one of each.
type Change[T any] struct {
	Row T
	// Diff is how many copies were inserted, or retracted if it is negative.
	Diff int64

	_ struct{}
}

// Epoch is all that one commit did to a relation.
type Epoch[T any] struct {
	// Time is in microseconds since 1970, and is greater for each commit.
	Time int64
	// Snapshot says that Changes are all the rows as of Time, and replace whatever came before.
	Snapshot bool
	// Changes are consolidated. Retractions come first, and there is no other order.
	Changes []Change[T]

	_ struct{}
}

// SubscribeOptions are the clauses of SUBSCRIBE. The zero value gives a snapshot and then every change.
type SubscribeOptions struct {
	// SkipSnapshot leaves the first epoch empty.
	SkipSnapshot bool
	// Progress adds an empty epoch at least once a second while nothing changes.
	Progress bool
	// After, unless it is zero, resumes from the Time of an epoch: there is no snapshot, and
	// exactly the later epochs follow. It needs a table, source or materialized
	// view, and fails with SQLSTATE 55000 if that no longer retains them.
	After int64
	// UpTo, unless it is zero, ends the subscription after that time.
	UpTo int64

	_ struct{}
}

// Subscribe follows from, which is the name of a relation or a query in parentheses,
// and yields whole epochs. It starts when it is ranged over. Unless it resumes, the first
// epoch comes at once, even if it is empty. It ends with the loop, at UpTo, or
// by yielding an error. A slow loop holds up no writer.
func Subscribe[T any](ctx context.Context, db *DB, from string, options SubscribeOptions) iter.Seq2[Epoch[T], error] {
	// The columns are _time, _progress, _diff, and then the relation's.
	const timeColumn, progressColumn, diffColumn, leading = 0, 1, 2, 3
	snapshot := !options.SkipSnapshot && options.After == 0
	sql := fmt.Sprintf("SUBSCRIBE %s\nWITH (progress = true, snapshot = %t)", strings.TrimSpace(from), snapshot)
	if options.After != 0 {
		sql += fmt.Sprintf(" AFTER %d", options.After)
	}
	if options.UpTo != 0 {
		sql += fmt.Sprintf(" UP TO %d", options.UpTo)
	}
	return stream(ctx, db, func(ctx context.Context, s session, send func([]Epoch[T]) error) ([]Epoch[T], error) {
		p, _, err := s.prepare(ctx, sql, nil)
		if err != nil {
			failure := *sqlerr.From(err)
			if failure.Position = 0; failure.Code == sqlerr.SyntaxError {
				failure.Hint = "Subscribe to the name of a relation, or to a query in parentheses."
			}
			return nil, &failure
		}
		if p.Columns[diffColumn].Name != "_diff" {
			return nil, sqlerr.Unsupported("an ENVELOPE in Subscribe").WithHint("Give the whole SUBSCRIBE statement to Query.")
		}
		read, err := readerFor[T](p.Columns[leading:], s.Zone())
		if err != nil {
			return nil, err
		}
		epoch, first := Epoch[T]{Snapshot: snapshot}, options.After == 0
		_, err = s.run(ctx, p, nil, func(b *batch.Batch) error {
			for row := range b.Diffs {
				if b.Columns[progressColumn].Words[row] == 0 {
					epoch.Changes = append(epoch.Changes, Change[T]{Diff: b.Columns[diffColumn].Words[row]})
					if err := read(b.Columns[leading:], row, &epoch.Changes[len(epoch.Changes)-1].Row); err != nil {
						return err
					}
				} else if first || options.Progress || len(epoch.Changes) > 0 {
					epoch.Time = b.Columns[timeColumn].Words[row]
					if err := send([]Epoch[T]{epoch}); err != nil {
						return err
					}
					epoch, first = Epoch[T]{}, false
				}
			}
			return nil
		})
		return nil, err
	})
}
