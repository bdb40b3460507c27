package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A source with keep = 'none' feeds its views and stores no rows. This file
// refuses whatever would need them.

func unstoredError(s *source) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "source %q keeps no rows, because it has keep = 'none'", s.object.Name)
}

// unstoredAmong returns those of some relations that are such sources.
func (e *Engine) unstoredAmong(ids []catalog.ID) (found []*source) {
	for _, id := range ids {
		if s := e.source(id); s != nil && s.settings.Unstored {
			found = append(found, s)
		}
	}
	return found
}

// checkReadsStored fails for a statement that reads such a source itself, other than for its coming changes.
func (e *Engine) checkReadsStored(p *Prepared) error {
	if !slices.ContainsFunc(p.reads.inputs, func(o *catalog.Object) bool { return o.Kind == catalog.Source }) {
		return nil
	}
	switch statement := p.planned.(type) {
	case *planner.Subscribe:
		if statement.Relation != nil && !statement.Snapshot {
			return nil
		}
	case *planner.Definition:
		if statement.Fill == nil {
			return nil
		}
	}
	if found := e.unstoredAmong(p.reads.named); len(found) > 0 {
		return unstoredError(found[0]).WithHint("Read a materialized view that was created before its rows came.")
	}
	return nil
}

// filledFrom returns the relations whose rows an object starts from.
func (d *definition) filledFrom() []catalog.ID {
	var reads readSet
	switch build := d.build.(type) {
	case *planner.CreateIndex:
		return []catalog.ID{d.object.On}
	case *planner.CreateMaterializedView:
		reads.add(build.Plan)
	case *planner.CreateSink:
		if build.Relation == nil || d.sink != nil && d.sink.snapshot {
			reads.add(livePlan(build.Live))
		}
	}
	return reads.named
}

// checkCanFill fails if an object that is about to be built would lack rows that have passed.
func (c *catalogChange) checkCanFill(d *definition) error {
	from := d.filledFrom()
	for _, s := range slices.Concat(c.engine.unstoredAmong(from), c.uncommittedSources(c.after.Upstream(from...))) {
		if !s.settings.Unstored || !slices.Contains(from, s.object.ID) {
			continue
		}
		s.mutex.Lock()
		// A first load leaves out the columns that no view reads.
		flowed := s.progress.RowsRead > 0 || s.running && s.progress.LoadedAt == 0
		s.mutex.Unlock()
		switch sink, _ := d.build.(*planner.CreateSink); {
		case d.object.Kind == catalog.Index:
			return unstoredError(s).WithHint("Index a materialized view of it.")
		case sink != nil && sink.Relation != nil:
			return unstoredError(s).WithHint("Write FROM (SELECT * FROM %s), which keeps the rows for the sink, or set snapshot = false.", quoteName(s.object.Name))
		case flowed:
			return unstoredError(s).WithDetail("Its rows have begun to flow, so %s %q would lack some.", d.object.Kind, d.object.Name).
				WithHint("Create the source again, and its views before it is resumed or read.")
		}
	}
	return nil
}

// Unused is nil with a watermark, since a late row is listed whole.
func (h *sourceHost) Unused() []bool {
	if h.source.timeColumn >= 0 {
		return nil
	}
	return h.unread()
}

// unread says which columns the views can do without. It is nil once the source has loaded, since from then on it can have subscribers.
func (h *sourceHost) unread() []bool {
	s := h.source
	if !s.settings.Unstored || s.loadedAt() != 0 {
		return nil
	}
	if h.unused == nil {
		// After a failure all columns are kept.
		_ = s.engine.submit(h.ctx, func(ep *epoch) error {
			if ep.catalog.ByID(s.object.ID) != nil {
				h.unused = s.engine.graph.UnreadColumns(plan.ID(s.object.ID))
			}
			return nil
		})
	}
	return h.unused
}

// awaitsFirstResume reports whether the statement reads such a source that is still paused as it began.
func (x *execution) awaitsFirstResume() bool {
	return slices.ContainsFunc(x.engine.unstoredAmong(idsOf(x.reads.inputs)), func(s *source) bool {
		progress := s.currentProgress()
		return progress.Paused && progress.LoadedAt == 0
	})
}
