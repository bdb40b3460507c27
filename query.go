package freshet

import (
	"context"
	"iter"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Query runs one statement each time that it is ranged over, and yields its rows.
// An error is the last thing yielded. The loop's body may use q.
//
// A read on a [DB] streams in bounded memory, and leaving the loop cancels it.
// A write, or any statement of a [Tx], finishes before its first row is yielded.
func Query[T any](ctx context.Context, q Querier, sql string, args ...any) iter.Seq2[T, error] {
	return stream(ctx, q, func(ctx context.Context, s session, send func([]T) error) ([]T, error) {
		p, values, err := s.prepare(ctx, sql, args)
		if err != nil {
			return nil, err
		}
		if s.inTx && p.Subscribes {
			return nil, sqlerr.Unsupported("SUBSCRIBE in a Tx").WithHint("Use Subscribe, or declare a cursor.")
		}
		if !p.ReturnsRows {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "the statement gives no rows").WithHint("Use Exec.")
		}
		read, err := readerFor[T](p.Columns, s.Zone())
		if err != nil {
			return nil, err
		}
		var rows []T
		_, err = s.run(ctx, p, values, func(b *batch.Batch) error {
			for row, copies := range b.Diffs {
				for range copies {
					var zero T
					rows = append(rows, zero)
					if err := read(b.Columns, row, &rows[len(rows)-1]); err != nil {
						return err
					}
					if !s.inTx && !p.Writes && len(rows) == batch.Size {
						if err := send(rows); err != nil {
							return err
						}
						rows = nil
					}
				}
			}
			if !p.Subscribes {
				return nil
			}
			ready := rows
			rows = nil
			return send(ready)
		})
		return rows, err
	})
}

// QueryRow returns the only row of a statement. None is [ErrNoRows], and more than one is an error too.
func QueryRow[T any](ctx context.Context, q Querier, sql string, args ...any) (T, error) {
	var only, zero T
	found := false
	for row, err := range Query[T](ctx, q, sql, args...) {
		if err != nil {
			return zero, err
		}
		if found {
			return zero, publicError(ctx, sqlerr.New(sqlerr.CardinalityViolation, "the query gave more than one row").WithHint("Add LIMIT 1, or use Query."))
		}
		only, found = row, true
	}
	if !found {
		return zero, ErrNoRows
	}
	return only, nil
}

// stream yields what produce sends, and then what it returns, once the session is
// free. It runs produce on a goroutine of its own, so that the loop's body is outside
// the engine: it may panic, or close the database.
func stream[T any](ctx context.Context, q Querier, produce func(context.Context, session, func([]T) error) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		chunks := make(chan []T)
		var last []T
		var err error
		go func() {
			defer close(chunks)
			err = q.withSession(ctx, func(s session) error {
				return sqlerr.Guard(func() (err error) {
					last, err = produce(ctx, s, func(chunk []T) error {
						select {
						case chunks <- chunk:
							return nil
						case <-ctx.Done():
							return ctx.Err()
						case <-s.db.engine.Done():
							return s.db.engine.Err()
						}
					})
					return err
				})
			})
		}()
		defer func() {
			cancel()
			for open := true; open; {
				_, open = <-chunks
			}
		}()
		yieldAll := func(chunk []T) bool {
			for _, item := range chunk {
				if !yield(item, nil) {
					return false
				}
			}
			return true
		}
		for chunk := range chunks {
			if !yieldAll(chunk) {
				return
			}
		}
		if err != nil {
			var zero T
			yield(zero, err)
			return
		}
		yieldAll(last)
	}
}
