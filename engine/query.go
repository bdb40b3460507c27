package engine

import (
	"context"
	"errors"
	"math"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// open waits for the statement's sources and returns the state that it reads,
// with that state's epoch. The caller calls release when it has finished.
func (x *execution) open() (reader dataflow.Reader, at int64, release func(), err error) {
	if err := x.awaitSources(); err != nil {
		return nil, 0, nil, err
	}
	x.warnOfStoppedClock()
	// A query that only has effects, such as waiting for a lock, leaves the snapshot to what follows it.
	if t := x.transaction; t != nil && (t.snapshot != nil || x.Writes || !x.reads.volatile || len(x.reads.named) > 0) {
		if err := x.openTransaction(x.reads.inputs); err != nil {
			return nil, 0, nil, err
		}
		if x.detached {
			fork, snapshot := t.fork.Copy()
			return fork, snapshot.Epoch(), snapshot.Release, nil
		}
		return t.fork, t.snapshot.Epoch(), func() {}, nil
	}
	snapshot := x.engine.graph.Snapshot()
	if !x.reads.validIn(catalogOf(snapshot)) {
		snapshot.Release()
		return nil, 0, nil, errStalePlan
	}
	return snapshot, snapshot.Epoch(), snapshot.Release, nil
}

// query returns the dataflow's query for a plan of the statement.
func (x *execution) query(root plan.Node) dataflow.Query {
	q := dataflow.Query{Plan: root, Env: x.env, Given: x.given(root), Observe: x.observe}
	if root == x.main {
		q.Cache = x.cache
	}
	return q
}

func (x *execution) runQuery(q *planner.Query) (string, error) {
	w, err := x.newWindow(q, x.client.Rows)
	if err != nil {
		return "", err
	}
	reader, _, release, err := x.open()
	if err != nil {
		return "", err
	}
	defer release()
	read := x.recordRead(w)
	if err := x.opened(); err != nil {
		return "", err
	}
	if err = x.fillWindow(w, q, reader); read != nil {
		read.complete, read.failure = err == nil, dataFailure(err)
	}
	if x.Copy != nil {
		return countTag("COPY", w.sent), err
	}
	return countTag("SELECT", w.sent), err
}

func (x *execution) newWindow(q *planner.Query, take func(*batch.Batch) error) (w *window, err error) {
	w = &window{take: take, columns: len(q.Columns), needed: plan.NoLimit}
	if w.skip, err = x.rowCount(q.Offset, 0, sqlerr.InvalidRowCountInOffset, "OFFSET"); err != nil {
		return nil, err
	}
	if w.remaining, err = x.rowCount(q.Limit, math.MaxInt64, sqlerr.InvalidRowCountInLimit, "LIMIT"); w.remaining < math.MaxInt64-w.skip {
		w.needed = w.skip + w.remaining
	}
	return w, err
}

func (x *execution) fillWindow(w *window, q *planner.Query, reader dataflow.Reader) error {
	if w.remaining == 0 {
		return nil
	}
	order := ordering{keys: q.Order, arrival: q.Arrival}
	if lookup := dataflow.LookupUnder(q.Plan); lookup != nil {
		order.oneKey = len(lookup.Keys) == 1 && !lookup.Spreads
	}
	err := emitOrdered(x.engine.graph, q.Plan.Types(), order, w.needed, w.emit, func(emit func(*batch.Batch) error) error {
		return reader.Query(x.ctx, x.query(q.Plan), emit)
	})
	if errors.Is(err, errWindowFull) {
		return nil
	}
	return err
}

// integer evaluates a bigint clause, which is absent if expr is nil or NULL.
func (x *execution) integer(expr plan.Expr) (value int64, present bool, err error) {
	if expr == nil {
		return 0, false, nil
	}
	result, err := dataflow.Evaluate(expr, x.env)
	return result.Word, !result.Null, err
}

func (x *execution) rowCount(expr plan.Expr, absent int64, code sqlerr.Code, clause string) (int64, error) {
	count, present, err := x.integer(expr)
	if !present {
		return absent, err
	}
	if count < 0 {
		return 0, sqlerr.New(code, "%s must not be negative", clause)
	}
	return count, nil
}

// readableRows is the largest result that is sorted without being asked, since
// the order of a hash table bewilders people and differs with the workers.
const readableRows = 1000

// ordering has the Order and the Arrival of a planner.Query.
type ordering struct {
	keys, arrival []plan.SortKey
	// oneKey says that the rows are those under one key, so that a row which comes alone is most likely all.
	oneKey bool
}

// emitOrdered passes on the rows that produce gives, sorted. Only the first keep
// have to be right. Without keys, a large result streams, and graph may be nil.
func emitOrdered(graph *dataflow.Graph, columns []types.Type, order ordering, keep int64, emit func(*batch.Batch) error, produce func(func(*batch.Batch) error) error) error {
	keys, limit, enough := order.keys, keep, int64(math.MaxInt64)
	if len(keys) == 0 {
		keys, limit, enough = order.arrival, plan.NoLimit, readableRows+1
	}
	if len(order.arrival) > 0 && keep != plan.NoLimit {
		// A recursion must not run on past the rows that are wanted.
		enough = min(enough, keep)
	}
	var held struct {
		*dataflow.Sorter
		rows   int64
		passed bool
	}
	defer func() {
		if held.Sorter != nil {
			held.Close()
		}
	}()
	err := produce(func(b *batch.Batch) error {
		if held.passed = held.passed || order.oneKey && len(keys) == 0 && held.rows == 0 && b.Len() == 1; held.passed {
			return emit(b)
		}
		if held.Sorter == nil && len(order.keys) == 0 {
			held.Sorter = dataflow.NewSorter(columns, keys, limit)
		} else if held.Sorter == nil {
			held.Sorter = graph.NewSorter(columns, keys, limit)
		}
		if err := held.Add(b); err != nil {
			return err
		}
		if held.rows += int64(b.Len()); held.rows < enough {
			return nil
		}
		held.passed = true
		return held.Emit(emit)
	})
	if err != nil || held.Sorter == nil || held.passed {
		return err
	}
	return held.Emit(emit)
}

// readRelation lends a relation's rows to emit. Without withRows, it only fails if the relation is an error.
func readRelation(ctx context.Context, reader dataflow.Reader, id catalog.ID, columns []types.Column, withRows bool, emit func(*batch.Batch) error) error {
	var root plan.Node = scanAll(id, columns)
	if !withRows {
		root = &plan.Lookup{Relation: plan.ID(id), Index: plan.ID(id)}
	}
	return emitOrdered(nil, root.Types(), ordering{}, plan.NoLimit, emit, func(emit func(*batch.Batch) error) error {
		return reader.Query(ctx, dataflow.Query{Plan: root, Env: &dataflow.Env{}}, emit)
	})
}

var errWindowFull = errors.New("the limit has been reached")

// window applies OFFSET and LIMIT, and leaves out the columns that only sorted.
type window struct {
	take func(*batch.Batch) error
	// needed is how many rows come up to the limit, or plan.NoLimit.
	needed                int64
	columns               int
	skip, remaining, sent int64
	diffs                 []int64
}

func (w *window) emit(b *batch.Batch) error {
	w.diffs = w.diffs[:0]
	for _, copies := range b.Diffs {
		skipped := min(copies, w.skip)
		taken := min(copies-skipped, w.remaining)
		w.skip, w.remaining, w.sent = w.skip-skipped, w.remaining-taken, w.sent+taken
		w.diffs = append(w.diffs, taken)
	}
	err := w.take(&batch.Batch{Columns: b.Columns[:w.columns], Diffs: w.diffs})
	if err == nil && w.remaining == 0 {
		return errWindowFull
	}
	return err
}
