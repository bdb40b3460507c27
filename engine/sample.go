package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// sample is the planner's view of a relation's committed rows. It is nil if there are none
// to read, or if they have other columns than the relation will once the statement commits.
func (s *Session) sample(relation *catalog.Object) *planner.Sample {
	snapshot := s.engine.graph.Snapshot()
	defer snapshot.Release()
	rows, total, err := snapshot.Sample(s.engine.ctx, plan.ID(relation.ID))
	if err != nil || rows.Len() == 0 || !slices.Equal(rows.Types(), types.ColumnTypes(relation.Columns)) {
		return nil
	}
	env := &dataflow.Env{Env: functions.Env{Zone: s.zone}}
	return &planner.Sample{Rows: rows, Total: total * max(s.engine.options.Testing.RowsScale, 1), Passing: func(condition plan.Expr) int {
		return dataflow.CountPassing(rows, condition, env)
	}}
}
