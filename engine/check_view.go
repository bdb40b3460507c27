package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// committedView returns a snapshot of the latest epoch, for a statement about a view's live operators.
func (x *execution) committedView(view *catalog.Object) (*dataflow.Snapshot, error) {
	snapshot := x.engine.graph.Snapshot()
	if catalog.SameMeaning(catalogOf(snapshot).ByID(view.ID), view) {
		return snapshot, nil
	}
	if snapshot.Release(); x.transaction == nil || x.transaction.snapshot == nil {
		return nil, errStalePlan
	}
	return nil, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "materialized view %q is not running as this transaction sees it", view.Name).
		WithDetail("It has been created, changed or dropped since the transaction began.").WithHint("End the transaction first.")
}

func (x *execution) runCheckView(statement *planner.CheckView) (string, error) {
	view, id := statement.View, plan.ID(statement.View.ID)
	if err := x.awaitSources(); err != nil {
		return "", err
	}
	snapshot, err := x.committedView(view)
	if err != nil {
		return "", err
	}
	defer snapshot.Release()
	var reads readSet
	reads.add(snapshot.PlanOf(id))
	if found := x.engine.unstoredAmong(reads.named); len(found) > 0 {
		return "", unstoredError(found[0]).WithDetail("So materialized view %q cannot be computed again.", view.Name)
	}
	if snapshot.HasFailed(id) {
		return "", readRelation(x.ctx, snapshot, view.ID, view.Columns, false, nil)
	}
	differences := x.engine.graph.NewSorter(types.ColumnTypes(view.Columns), nil, plan.NoLimit)
	defer differences.Close()
	result, err := snapshot.Recompute(x.ctx, id, differences.Add)
	if err == nil {
		err = x.compareFailures(view, result)
	}
	if err != nil {
		return "", err
	}
	rows := int64(0)
	err = differences.Emit(func(b *batch.Batch) error {
		diffs := batch.New([]types.Type{types.Of(types.Int8)})
		for _, diff := range b.Diffs {
			diffs.AppendValues(1, types.Value{Word: diff})
		}
		rows += int64(b.Len())
		return x.client.Rows(&batch.Batch{Columns: slices.Concat(diffs.Columns, b.Columns), Diffs: diffs.Diffs})
	})
	return countTag("CHECK", rows), err
}

// compareFailures gives only SQLSTATEs, since a message may quote a row of an input.
func (x *execution) compareFailures(view *catalog.Object, result dataflow.Recomputed) error {
	const repair = "CREATE OR REPLACE MATERIALIZED VIEW, with the same query, computes it again."
	switch held, fresh := result.Held, result.Fresh; {
	case held == nil && fresh == nil:
	case held == nil:
		return sqlerr.New(sqlerr.DataCorrupted, "materialized view %q holds no error, but computing it again gives SQLSTATE %s", view.Name, fresh.Code).WithHint(repair)
	case fresh == nil:
		return sqlerr.New(sqlerr.DataCorrupted, "materialized view %q holds an error, SQLSTATE %s, that computing it again does not give", view.Name, held.Code).WithHint(repair)
	case held.Code == sqlerr.ProgramLimitExceeded:
		// Which rows a recursion holds back at its limit depends on the order in which they came.
		return &dataflow.ViewError{View: plan.ID(view.ID), Err: held}
	default:
		x.notify(Warning, sqlerr.New(sqlerr.Warning, "materialized view %q has rows that fail, with SQLSTATE %s, as they do when it is computed again", view.Name, held.Code).
			WithDetail("Its other rows were compared.").WithHint("Read the view to see why."))
	}
	return nil
}
