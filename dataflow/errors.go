package dataflow

import (
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A view's errors are a collection beside its rows: code, message, detail and
// hint, under one empty key. Retracting a row raises its error again, with the
// opposite diff, and the view is well when the collection is empty.
var errorTypes = []types.Type{types.Of(types.Text), types.Of(types.Text), types.Of(types.Text), types.Of(types.Text)}

const errorsKind = "errors"

// ViewError is the error of reading a view, or anything built on it, while one
// of its rows fails.
type ViewError struct {
	View plan.ID
	Err  *sqlerr.Error
}

func (e *ViewError) Error() string { return e.Err.Error() }
func (e *ViewError) Unwrap() error { return e.Err }

// fail reports the error of a row that has the given diff.
func (s *site) fail(err error, diff int64) error {
	if s.private {
		return err
	}
	return s.report(errorsPort, err, diff)
}

func (s *site) report(port int, err error, diff int64) error {
	// A backfill's tap may keep the operators of a view that has gone, but not its errors.
	to := s.run.instances[s.errors]
	if to == nil {
		return nil
	}
	s.run.crossings.Add(1)
	e, row := sqlerr.From(err), batch.New(errorTypes)
	row.AppendValues(diff, types.Value{Bytes: string(e.Code)}, types.Value{Bytes: e.Message}, types.Value{Bytes: e.Detail}, types.Value{Bytes: e.Hint})
	return s.send(edge{to: to, port: port}, row)
}

// failRow is fail for a row of a batch, whose values a view's error then shows.
func (s *site) failRow(err error, b *batch.Batch, row int, env *Env) error {
	if s.errors != nil {
		err = withRow(err, b, row, env.Zone)
	}
	return s.fail(err, b.Diffs[row])
}

// withRow adds the values that a failing expression saw to its error.
func withRow(err error, b *batch.Batch, row int, zone *time.Location) error {
	e := sqlerr.From(err)
	if len(b.Columns) == 0 {
		return e
	}
	return e.WithDetail("%s", strings.TrimSpace(e.Detail+"\nFailing row contains ("+DescribeValues(b.Columns, row, zone)+")."))
}

// DescribeValues lists the values of a row for a message, shortening long ones.
func DescribeValues(columns []types.Vector, row int, zone *time.Location) string {
	const longest = 64
	values := make([]string, len(columns))
	for i := range columns {
		values[i] = "null"
		if !columns[i].IsNull(row) {
			values[i] = string(types.FormatText(nil, &columns[i], row, zone))
		}
		if len(values[i]) > longest {
			values[i] = strings.ToValidUTF8(values[i][:longest], "") + "..."
		}
	}
	return strings.Join(values, ", ")
}

// firstError returns an error of the first of some error nodes that holds one.
func firstError(errorNodes []*node, open func(*arrangement.Arrangement) *arrangement.Handle) error {
	for _, n := range errorNodes {
		h, entries := open(n.state[0]), []arrangement.Entry{{Key: arrangement.KeyOf(nil)}}
		if failed := n.health.failureAt(h.Version()); failed != nil {
			return &ViewError{View: n.owner, Err: failed}
		}
		if err := h.Fetch(entries, arrangement.Now); err != nil {
			return err
		}
		if len(entries[0].Value) == 0 {
			continue
		}
		packed, _, err := h.ItemAt(nil, entries[0].Key, entries[0].Value, arrangement.Now, 0)
		if err != nil {
			return err
		}
		return &ViewError{View: n.owner, Err: unpackError(packed)}
	}
	return nil
}

func unpackError(packed []byte) *sqlerr.Error {
	field := func(i int) string { return string(batch.BytesOf(batch.Field(packed, i))) }
	return &sqlerr.Error{Code: sqlerr.Code(field(0)), Message: field(1), Detail: field(2), Hint: field(3)}
}
