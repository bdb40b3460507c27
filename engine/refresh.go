package engine

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

// runRefresh has nothing to do, unless the view has failed as a whole: it is then built again, with all that follows it.
func (x *execution) runRefresh(command *ast.Refresh) (string, error) {
	cat := x.currentCatalog()
	view, err := x.find(cat, "materialized view", command.Name)
	if err != nil {
		return "", err
	}
	snapshot := x.engine.graph.Snapshot()
	failed := snapshot.HasFailed(plan.ID(view.ID))
	if snapshot.Release(); !failed {
		return "REFRESH MATERIALIZED VIEW", nil
	}
	if err := x.checkNoTransaction("REFRESH of a view that has failed"); err != nil {
		return "", err
	}
	own := *x
	own.Prepared = new(*x.Prepared)
	own.catalog, own.lastID = cat, catalog.ID(x.engine.lastID.Load())
	rebuilt, err := planner.Rebuild(cat.Reserving(own.lastID), view.ID, planner.Options{Zone: x.zone, DisabledRules: x.engine.options.Testing.DisabledRules, Sample: x.sample})
	if err != nil {
		return "", err
	}
	return own.runDefinition(rebuilt)
}
