package freshet

import (
	"cmp"
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Append inserts structs into a table as COPY FROM does: all or none, in one
// epoch, with defaults for the columns that T has no field for. The table's name
// is as SQL spells it. Values go straight into columns, with no SQL for each row.
func Append[T any](ctx context.Context, q Querier, table string, rows []T) error {
	return q.withSession(ctx, func(s session) error {
		fields, err := fieldsOf(reflect.TypeFor[T]())
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		names := make([]string, len(fields))
		for i, f := range fields {
			names[i] = `"` + strings.ReplaceAll(f.column, `"`, `""`) + `"`
		}
		p, _, err := s.prepare(ctx, "COPY "+table+"\n("+strings.Join(names, ", ")+") FROM STDIN", nil)
		if err == nil {
			_, err = s.Execute(ctx, p, nil, appender{client{logger: s.db.logger}, reflect.ValueOf(rows), s.Zone()})
		}
		if err != nil {
			failure := *sqlerr.From(err)
			failure.Position = 0
			return &failure
		}
		return nil
	})
}

// appender is the engine.BatchClient of a slice of structs.
type appender struct {
	client
	rows reflect.Value
	zone *time.Location
}

func (a appender) CopyBatches(ctx context.Context, columns []types.Column, add func(*batch.Batch) (int, error)) error {
	write, err := writerFor(a.rows.Type().Elem(), columns, nil, a.zone)
	if err != nil {
		return err
	}
	b := batch.New(types.ColumnTypes(columns))
	for i, count := 0, a.rows.Len(); i < count; i++ {
		if err := write(b, a.rows.Index(i), 1); err != nil {
			return atIndex(err, "rows", i)
		}
		if !b.Full() && i < count-1 {
			continue
		}
		if failed, err := add(b); err != nil {
			return atIndex(err, "rows", i+1-b.Len()+failed)
		}
		if b.Reset(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// atIndex says which element of the caller's slice an error is about.
func atIndex(err error, slice string, index int) error {
	failure := sqlerr.From(err)
	return failure.WithWhere("%s[%d]%s", slice, index, strings.TrimSuffix(", "+failure.Where, ", "))
}
