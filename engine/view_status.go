package engine

import (
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var viewsColumns = append(textColumns("name", "status"),
	column("progress", types.Float8), column("memory_bytes", types.Int8), column("disk_bytes", types.Int8), column("error", types.Text),
	column("rows", types.Int8), column("last_change_at", types.TimestampTZ))

// fillViews lists the materialized views, and those views, indexes and sinks that are still being filled.
func (e *Engine) fillViews(rows *batch.Batch) {
	add := func(object *catalog.Object, status string, progress float64, size dataflow.Size, err error, count types.Value, changedAt int64) {
		rows.AppendValues(1, text(object.Label()), text(status), types.Value{Word: int64(math.Float64bits(progress))},
			types.Value{Word: size.Memory}, types.Value{Word: size.Disk}, errorText(err), count, timestamp(changedAt))
	}
	e.mutex.Lock()
	backfills := slices.Clone(e.backfills)
	e.mutex.Unlock()
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	cat := catalogOf(snapshot)
	successors := map[catalog.ID]*backfill{}
	for _, f := range backfills {
		switch {
		case f.object == nil:
		case cat.ByID(f.object.ID) == nil:
			add(f.object, "filling", f.Progress(), f.Size(), nil, types.Null, 0)
		default:
			successors[f.object.ID] = f
		}
	}
	for _, object := range cat.Objects() {
		if object.Kind != catalog.MaterializedView {
			continue
		}
		id, status, progress := plan.ID(object.ID), "running", 1.0
		if f := successors[object.ID]; f != nil {
			status, progress = "replacing", f.Progress()
		}
		var cause error
		switch err := readRelation(e.ctx, snapshot, object.ID, object.Columns, false, nil); {
		case snapshot.HasFailed(id):
			status, cause = "failed", err
		case err != nil:
			// The message may quote a row, which not every role may read.
			status, cause = "error", sqlerr.New(sqlerr.From(err).Code, "SQLSTATE %s", sqlerr.From(err).Code).WithHint("Read the view to see why.")
		}
		count, changedAt := snapshot.Census(id)
		add(object, status, progress, snapshot.Size(id), cause, types.Value{Word: count, Null: status == "failed"}, changedAt)
	}
}
