package freshet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Feed is one source, as its poll function sees it. It is safe for concurrent use.
type Feed[T any] struct {
	definition Definition
	host       sources.Host
	columns    []types.Column
	write      rowWriter
	wake       chan struct{}

	// mutex guards the fields below, and orders commits.
	mutex    sync.Mutex
	position string
	polling  bool
}

// A source's state is stored. It has the position under positionKey and, to refuse a
// retraction of what is not there, each row's copies as a uvarint under countKey.
var positionKey = []byte("p")

// countKey is "c" and the first 16 bytes of the SHA-256 of the packed row.
func countKey(packed string) []byte {
	sum := sha256.Sum256([]byte(packed))
	return append([]byte("c"), sum[:16]...)
}

// Definition returns what CREATE SOURCE said.
func (f *Feed[T]) Definition() Definition { return f.definition }

// Position returns that of the last commit, also across restarts, or "" before the first.
func (f *Feed[T]) Position() string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.position
}

// Wake has the source polled again without waiting for its interval. It may be called at any time.
func (f *Feed[T]) Wake() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *Feed[T]) setPolling(polling bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.polling = polling
}

// Commit makes changes durable and visible together with the position that follows them,
// in one epoch or not at all, which makes the source exactly-once. The position is any
// bytes. It fails if it would retract a row that the source does not have, exactly
// as given, or break a NOT NULL or the PRIMARY KEY, or if poll has returned.
func (f *Feed[T]) Commit(ctx context.Context, position string, changes []Change[T]) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return publicError(ctx, f.commit(ctx, position, changes))
}

func (f *Feed[T]) commit(ctx context.Context, position string, changes []Change[T]) error {
	if !f.polling {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a feed commits only while its source is being polled").WithHint("Call Wake, and commit in the poll function.")
	}
	rows, err := f.consolidate(changes)
	if err = cmp.Or(err, ctx.Err()); err != nil || len(rows) == 0 && position == f.position {
		return err
	}
	change := f.host.Begin()
	defer change.Abort()
	b := batch.New(types.ColumnTypes(f.columns))
	// A retraction comes before the insertion that takes its key.
	for _, retracting := range []bool{true, false} {
		for _, row := range rows {
			if row.diff == 0 || row.diff < 0 != retracting {
				continue
			}
			if err := f.count(change, row); err != nil {
				return atIndex(err, "changes", row.first)
			}
			if b.AppendPacked([]byte(row.packed), row.diff); b.Full() {
				if err := change.Rows(b); err != nil {
					return err
				}
				b.Reset()
			}
		}
	}
	if err := change.Rows(b); err != nil {
		return err
	}
	change.Put(positionKey, []byte(position))
	if change.SetPosition(position); !utf8.ValidString(position) || strings.ContainsRune(position, 0) {
		change.SetPosition(strconv.Quote(position))
	}
	if err := change.Commit(); err != nil {
		return err
	}
	f.position = position
	return nil
}

// netChange is the sum of the changes to one row, of which first is the earliest.
type netChange struct {
	packed string
	diff   int64
	first  int
}

// maxCopies keeps the sums of counts far from overflowing.
const maxCopies = 1 << 31

func (f *Feed[T]) consolidate(changes []Change[T]) (rows []netChange, _ error) {
	b, places := batch.New(types.ColumnTypes(f.columns)), make(map[string]int, len(changes))
	for i := range changes {
		diff := changes[i].Diff
		if diff == 0 || diff > maxCopies || diff < -maxCopies {
			return nil, atIndex(sqlerr.New(sqlerr.InvalidParameterValue, "Diff cannot be %d", diff).WithHint("Use 1 to insert a row, and -1 to retract it."), "changes", i)
		}
		b.Reset()
		if err := f.write(b, reflect.ValueOf(&changes[i].Row).Elem(), diff); err != nil {
			return nil, atIndex(err, "changes", i)
		}
		for j, column := range f.columns {
			if column.NotNull && b.Columns[j].IsNull(0) {
				return nil, atIndex(sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", column.Name), "changes", i)
			}
		}
		packed := string(batch.PackRow(nil, b.Columns, 0))
		if place, seen := places[packed]; seen {
			rows[place].diff += diff
		} else {
			places[packed], rows = len(rows), append(rows, netChange{packed, diff, i})
		}
	}
	return rows, nil
}

// count adds to the stored copies of a row, which cannot fall below none.
func (f *Feed[T]) count(change sources.Change, row netChange) error {
	key := countKey(row.packed)
	stored, err := f.host.Get(key)
	if err != nil {
		return err
	}
	before, _ := binary.Uvarint(stored)
	switch copies := int64(before) + row.diff; {
	case copies < 0:
		return sqlerr.New(sqlerr.DataException, "cannot retract a row that the source does not have").
			WithDetail("It has %d copies, and the commit retracts %d.", before, -row.diff).WithHint("Retract a row exactly as it was inserted.")
	case copies == 0:
		change.Delete(key)
	default:
		change.Put(key, binary.AppendUvarint(nil, uint64(copies)))
	}
	return nil
}
