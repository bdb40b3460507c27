package postgres

import (
	"context"
	"errors"

	"github.com/freshet-db/freshet/sources/internal/cdc"
)

// Without row_security, a policy is an error and not a filter, which the stream would not apply.
const beginSnapshot = "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ; SET LOCAL row_security = off; SET LOCAL lock_timeout = 0"

// load reads some tables in the transaction that begin starts on the reader. Until they are locked, watch is the ping.
func (s *session) load(ctx context.Context, tables []*table, watch func(context.Context) error, begin func(context.Context) (cdc.Position, error)) error {
	shapes := make([]*shape, len(tables))
	for i, t := range tables {
		var err error
		if shapes[i], err = s.inspect(ctx, t); err != nil {
			return err
		}
	}
	var at cdc.Position
	err := cdc.Attended(ctx, watch, func(ctx context.Context) (err error) {
		at, err = begin(ctx)
		for i := 0; i < len(tables) && err == nil; i++ {
			_, err = s.reader.await(ctx, tables[i].relation.selection(tables[i].columns)+" LIMIT 0")
			err = blame(tables[i], err)
		}
		return err
	})
	if err != nil {
		return err
	}
	// The tables are now locked against changes of shape. One that was rewritten since the snapshot would look empty.
	for i, t := range tables {
		now, err := s.inspect(ctx, t)
		if err != nil {
			return err
		}
		if !now.equal(shapes[i]) {
			return t.Reload(errAltered)
		}
		t.shape.Store(now)
		t.greatest = t.relation.places(t.columns, true)
	}
	s.group.Connected()
	return cdc.Attended(ctx, s.control.ping, func(ctx context.Context) error {
		for _, t := range tables {
			if err := s.group.Load(t.Table, at, func(add func(cdc.Row) error) error { return s.readRows(ctx, t, add) }); err != nil {
				return err
			}
		}
		_, err := s.reader.query(ctx, "COMMIT")
		return err
	})
}

var errAltered = errors.New("the table was altered as its snapshot began")

func (s *session) readRows(ctx context.Context, t *table, add func(cdc.Row) error) error {
	results, row := s.reader.Exec(ctx, t.relation.selection(t.columns)), make(cdc.Row, len(t.columns))
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			for i, value := range rows.Values() {
				row[i] = cdc.Value{Text: value, Null: value == nil}
			}
			if err := add(row); err != nil {
				s.reader.Conn().Close()
				_ = results.Close() // It fails, as the rest of the rows are not wanted.
				return err
			}
		}
	}
	return blame(t, explain(results.Close()))
}
