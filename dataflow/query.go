package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Query is a plan to compute once.
type Query struct {
	Plan plan.Node
	Env  *Env
	// Given has the rows of relations that are not in the graph.
	Given map[plan.ID]Rows
	// Cache, which may be nil, is for this plan alone.
	Cache *Cache
	// Observe, if set, is given what the operators have done once the query ends. It goes without a Cache.
	Observe func([]Operator)
}

// Rows lends a relation's rows to emit, for each scan of it.
type Rows func(emit func(*batch.Batch) error) error

// RowsOf returns the rows of one batch.
func RowsOf(b *batch.Batch) Rows {
	return func(emit func(*batch.Batch) error) error { return emit(b) }
}

// Reader is a state that can be queried: a Snapshot, a Fork, or the Graph's
// open epoch. A query runs on the calling goroutine and lends its rows to emit,
// in no order and with positive diffs, until emit returns an error.
type Reader interface {
	Query(ctx context.Context, q Query, emit func(*batch.Batch) error) error
}

func (q Query) build(t *topology, emit func(*batch.Batch) error) *builder {
	b := &builder{topology: t, env: q.Env, given: q.Given}
	b.addOutput(b.build(q.Plan), emit)
	return b
}

const outputKind = "output"

func (b *builder) addOutput(of *node, emit func(*batch.Batch) error) {
	b.add(&node{kind: outputKind, inputs: []*node{of}, create: func(*site) operator { return output(emit) }}, 0)
}

func (q Query) run(ctx context.Context, b *builder, open func(*arrangement.Arrangement) *arrangement.Handle) error {
	if err := checkViews(b.upstreamErrors, open, q.Env); err != nil {
		return err
	}
	state := newPrivateState(b.topology.budget, b.added)
	defer state.release()
	r := state.newRun(1, open)
	if r.insertOnly = true; q.Observe != nil {
		r.timing = newTiming(1, true)
		defer func() { q.Observe(r.observe(b.added)) }()
	}
	return r.fill(ctx, b.added)
}

// Evaluate returns the value of an expression that reads no column.
func Evaluate(expr plan.Expr, env *Env) (types.Value, error) {
	v := types.Vector{Type: expr.ResultType()}
	if err := eval.AppendScalar(&v, expr, env); err != nil {
		return types.Null, err
	}
	return v.Value(0), nil
}

// Projector returns a function that computes outputs for each row of a batch.
// Its result is valid until its next call; after an error it names the row.
func Projector(outputs []plan.Expr, outputTypes []types.Type, env *Env) func(*batch.Batch) (out *batch.Batch, failedRow int, err error) {
	projection := eval.NewProjection(nil, outputs, outputTypes, env)
	return func(b *batch.Batch) (*batch.Batch, int, error) {
		out, failures := projection.Apply(b)
		if len(failures) > 0 {
			return nil, int(failures[0].Row), failures[0].Err
		}
		for _, warning := range projection.Warnings() {
			env.Warning(warning.Err)
		}
		return out, 0, nil
	}
}
