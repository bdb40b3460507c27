package engine

import (
	"maps"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/types"
)

func insertion(s *planner.Insert) write {
	return write{verb: "INSERT 0", plan: &s.Write, drafted: s.Conflict != nil, produce: func(w *writer) error {
		i := &inserter{writer: w, statement: s}
		if s.Conflict != nil {
			return i.propose(newUpsert(i).add)
		}
		return i.propose(func(b *batch.Batch) error {
			if err := w.change(rowChange{table: s.Table, after: b}); err != nil {
				return err
			}
			return i.report(b)
		})
	}}
}

type inserter struct {
	*writer
	statement *planner.Insert
}

// propose lends take the statement's rows, in order and with all of the table's columns.
func (i *inserter) propose(take func(*batch.Batch) error) error {
	s := i.statement
	generate := generator(s.Table, s.Generated[s.Table.ID], i.env)
	emit := func(b *batch.Batch) error {
		b, _, err := generate(b)
		if err != nil {
			return err
		}
		return take(b)
	}
	query := func(emit func(*batch.Batch) error) error { return i.reader.Query(i.ctx, i.query(s.Rows), emit) }
	if s.Row == nil && len(s.Order) == 0 {
		return query(emit)
	}
	complete := dataflow.Projector(s.Row, types.ColumnTypes(s.Table.Columns), i.env)
	return emitOrdered(i.engine.graph, s.Rows.Types(), ordering{keys: s.Order}, plan.NoLimit, func(b *batch.Batch) error {
		if s.Row == nil {
			return emit(span(b, 0, len(s.Table.Columns)))
		}
		return b.EachSingly(func(b *batch.Batch) error {
			b, _, err := complete(b)
			if err != nil {
				return err
			}
			return emit(b)
		})
	}, query)
}

// report is lent rows as the statement has stored them.
func (i *inserter) report(stored *batch.Batch) error {
	if i.result.rows += countRows(stored); i.statement.Returned == nil || stored.Len() == 0 {
		return nil
	}
	return i.over(stored, i.statement.Returned, i.give)
}

// over runs a plan that reads the given rows.
func (i *inserter) over(given *batch.Batch, root plan.Node, emit func(*batch.Batch) error) error {
	q := i.query(root)
	all := map[plan.ID]dataflow.Rows{planner.Given: dataflow.RowsOf(given)}
	maps.Copy(all, q.Given)
	q.Given = all
	return i.reader.Query(i.ctx, q, emit)
}
