package engine

import (
	"cmp"
	"context"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/internal/remote"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// requests has the arguments of some calls of one function, as JSON.
type requests map[dataflow.RequestKey]string

func keyOfResult(results *batch.Batch, row int) dataflow.RequestKey {
	return dataflow.RequestKey(results.Columns[plan.ResultKey].Bytes(row))
}

// resultRows converts outcomes. An answer that is no value of the function's type is a failure.
func resultRows(function *catalog.Object, outcomes []remote.Outcome) *batch.Batch {
	rows := batch.New(types.ColumnTypes(function.Columns))
	values := &rows.Columns[plan.ResultValue]
	for _, outcome := range outcomes {
		failure, answer := types.Null, types.DocumentOf(outcome.Result)
		if outcome.Err != nil {
			failure = errorText(outcome.Err)
		} else if err := answer.CheckEscapes(); err != nil {
			failure = text("the answer is not text: " + sqlerr.From(err).Message)
		} else if err := values.AppendDocument(answer, function.Zone); err != nil {
			failure = text("the answer is not of type " + values.Type.String() + ": " + sqlerr.From(err).Message)
		}
		if !failure.Null {
			failure.Bytes = cmp.Or(failure.Bytes, "the call failed")
			values.AppendNull()
		}
		rows.Columns[plan.ResultKey].AppendBytes([]byte(outcome.Key))
		rows.Columns[plan.ResultFailure].AppendValue(failure)
		rows.Diffs = append(rows.Diffs, 1)
	}
	return rows
}

// lookUpResults lends emit the stored rows that have the keys of some others.
func (e *Engine) lookUpResults(reader dataflow.Reader, function *catalog.Object, rows *batch.Batch, emit func(*batch.Batch) error) error {
	lookup := lookupOf(function, function, columnsAt(rows, function.Key), inPlace(len(function.Columns)))
	return reader.Query(e.ctx, dataflow.Query{Plan: lookup, Env: &dataflow.Env{}}, emit)
}

// takeAnswered takes the requests that have a stored result out of some, and shows those results to visit, which may be nil.
func (e *Engine) takeAnswered(reader dataflow.Reader, function *catalog.Object, wanted requests, visit func(results *batch.Batch, row int)) error {
	if len(wanted) == 0 {
		return nil
	}
	keys := batch.New([]types.Type{types.Of(types.Bytea)})
	for key := range wanted {
		keys.AppendValues(1, types.Value{Bytes: string(key[:])})
	}
	return e.lookUpResults(reader, function, keys, func(results *batch.Batch) error {
		for row := range results.Diffs {
			if delete(wanted, keyOfResult(results, row)); visit != nil {
				visit(results, row)
			}
		}
		return nil
	})
}

// changeResults commits what fill adds, in the sequencer, unless the function has come to mean something else.
func (e *Engine) changeResults(ctx context.Context, function *catalog.Object, fill func(*changeSet) error) error {
	var sets []*changeSet
	defer func() { closeAll(sets) }()
	return e.submit(ctx, func(ep *epoch) error {
		now := ep.catalog.ByID(function.ID)
		if now == nil || now.Service == nil || !sameAnswers(now.Service, function.Service) {
			return nil
		}
		set := e.newChangeSet(now)
		sets = append(sets, set)
		if err := fill(set); err != nil || set.rows == 0 {
			return err
		}
		return e.apply(ctx, ep, function.Zone, set)
	})
}

// storeResults keeps the first result of each request, so a service that answers differently each time changes no row.
func (e *Engine) storeResults(function *catalog.Object, rows *batch.Batch) error {
	return e.changeResults(e.ctx, function, func(set *changeSet) error {
		stored, fresh := map[dataflow.RequestKey]bool{}, batch.New(rows.Types())
		err := e.lookUpResults(e.graph, function, rows, func(results *batch.Batch) error {
			for row := range results.Diffs {
				stored[keyOfResult(results, row)] = true
			}
			return nil
		})
		for row := range rows.Diffs {
			if !stored[keyOfResult(rows, row)] {
				fresh.AppendRow(rows, row, 1)
			}
		}
		return cmp.Or(err, set.add(fresh))
	})
}

// retryFailures deletes a function's failed results, so that the calls which are still wanted are made again.
func (e *Engine) retryFailures(ctx context.Context, function *catalog.Object) error {
	failures := func(results *batch.Batch) *batch.Batch {
		failed := batch.New(results.Types())
		for row := range results.Diffs {
			if !results.Columns[plan.ResultFailure].IsNull(row) {
				failed.AppendRow(results, row, -1)
			}
		}
		return failed
	}
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	if now := catalogOf(snapshot).ByID(function.ID); now == nil || now.Service == nil {
		return nil
	}
	return readRelation(ctx, snapshot, function.ID, function.Columns, true, func(results *batch.Batch) error {
		failed := failures(results)
		if failed.Len() == 0 {
			return nil
		}
		return e.changeResults(ctx, function, func(set *changeSet) error {
			return e.lookUpResults(e.graph, function, failed, func(present *batch.Batch) error { return set.add(failures(present)) })
		})
	})
}
