package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Recomputed says whether a view's own rows fail: by its state, and when computed afresh.
type Recomputed struct{ Held, Fresh *sqlerr.Error }

// Recompute fills a view's plan again from the snapshot, in state of its own, and lends emit changes
// whose sum would turn the view's rows into the result. Rows that fail are left out of both.
// Its clock and its functions' results are the snapshot's, since they are inputs.
func (s *Snapshot) Recompute(ctx context.Context, view plan.ID, emit func(*batch.Batch) error) (result Recomputed, err error) {
	r, env := s.topology.relations[view], &Env{}
	env.Zone = r.env.Zone
	// Without shared arrangements, it rests on nothing but its inputs' rows.
	b := &builder{topology: &topology{relations: s.topology.relations, indexes: s.topology.indexes, budget: s.topology.budget}, env: env, maintained: true}
	failures := &failureSum{}
	b.errors = &node{kind: errorsKind, create: func(*site) operator { return failures }}
	b.addOutput(b.build(r.plan), emit)
	b.addOutput(b.scanAll(view), func(rows *batch.Batch) error { return emit(rows.Negated()) })
	b.add(b.errors, 0)
	if err := b.fillPrivately(ctx, s.open); err != nil {
		return result, err
	}
	if failures.rows > 0 {
		result.Fresh = failures.first
	}
	err = firstError(r.errors[len(r.errors)-1:], s.open)
	if failed, ok := err.(*ViewError); ok { //nolint:errorlint // firstError wraps none.
		result.Held, err = failed.Err, nil
	}
	return result, err
}

// failureSum stands in for a view's collection of errors.
type failureSum struct {
	rows  int64
	first *sqlerr.Error
}

func (f *failureSum) push(port int, b *batch.Batch) error {
	for row := 0; row < b.Len() && port == errorsPort; row++ {
		if f.rows += b.Diffs[row]; f.first == nil {
			f.first = unpackError(batch.PackRow(nil, b.Columns, row))
		}
	}
	return nil
}

func (b *builder) scanAll(id plan.ID) *node {
	columns := b.topology.relations[id].changes.types
	return b.buildScan(&plan.Scan{Schema: columns, Relation: id, Columns: sequence(0, len(columns))})
}

// fillPrivately runs a builder's nodes once, on the calling goroutine, whether or not the views that they read are errors.
func (b *builder) fillPrivately(ctx context.Context, open func(*arrangement.Arrangement) *arrangement.Handle) error {
	state := newPrivateState(b.topology.budget, b.added)
	defer state.release()
	return state.newRun(1, open).fill(ctx, b.added)
}
