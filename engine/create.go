package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// definition is an object with all that is needed to bring it to life, whether
// a statement is creating it or recovery has read it.
type definition struct {
	object *catalog.Object
	// build is nil for an object that has no operators.
	build  planner.Build
	record *objectRecord
	// At most one of these is set.
	source *source
	sink   *sink
}

// inDataflow returns what the dataflow builds for an object, if anything.
func (d *definition) inDataflow() (def dataflow.Definition, has bool) {
	object := d.object
	def = dataflow.Definition{ID: plan.ID(object.ID), Env: &dataflow.Env{Env: functions.Env{Zone: object.Zone}}}
	switch build := d.build.(type) {
	case *planner.CreateTable, *planner.CreateSource:
		def.Kind, def.Columns, def.Key, def.Unique = dataflow.Input, types.ColumnTypes(object.Columns), object.Key, true
		if d.source != nil && d.source.settings.Unstored {
			def.Kind = dataflow.Stream
		}
		def.OnlyGrows = d.source != nil && d.source.settings.AppendOnly
		def.Ends = d.source != nil && d.source.endsForGood()
	case *planner.CreateIndex:
		def.Kind, def.On, def.Exprs, def.Unique = dataflow.Index, plan.ID(object.On), build.Key, object.Unique
		def.Search = build.Search
	case *planner.CreateMaterializedView:
		def.Kind, def.Plan, def.Key, def.WorkLimit = dataflow.View, build.Plan, object.Key, build.WorkLimit
	case *planner.CreateSink:
		if build.Relation == nil {
			def.Kind, def.Plan = dataflow.View, build.Plan
		}
	}
	return def, def.Kind != ""
}

// addTo gives an object its operators, filled from the present rows of what it reads.
func (d *definition) addTo(ctx context.Context, to dataflow.Draft) error {
	if def, has := d.inDataflow(); has {
		return to.Add(ctx, def)
	}
	return nil
}

// retain returns for how long an object's changes are kept for subscribers, and since which epoch.
func (d *definition) retain() (span time.Duration, since int64) {
	if view, ok := d.build.(*planner.CreateMaterializedView); ok && view.Retain > 0 {
		return view.Retain, 0
	}
	if d.record == nil || d.record.FollowedAt == 0 {
		return 0, 0
	}
	return subscribedRetain, d.record.FollowedAt
}

// keepChanges has those after an epoch logged, for a relation that retains them or a new sink.
func (e *Engine) keepChanges(d *definition, after int64) {
	if span, _ := d.retain(); span > 0 {
		e.changeLogOf(d.object.ID, after).setRetain(span)
	}
	if d.sink != nil {
		d.sink.follow(cmp.Or(d.build.(*planner.CreateSink).Relation, d.object).ID, after)
	}
}

// retainAnew has the change log of a view that has been replaced keep changes for as long as it now says.
func (e *Engine) retainAnew(d *definition) {
	if log := e.sequencer.logs[d.object.ID]; log != nil {
		span, _ := (&definition{build: d.build, record: e.sequencer.records[d.object.ID]}).retain()
		log.mutex.Lock()
		defer log.mutex.Unlock()
		log.retain = span
	}
}

// register makes a source or sink known by its id.
func (e *Engine) register(d *definition) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if d.source != nil {
		e.sources[d.object.ID] = d.source
	}
	if d.sink != nil {
		e.sinks[d.object.ID] = d.sink
	}
}

func (e *Engine) isDeferred() bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.deferred
}

// afterCreate starts a connector, and waits until a view is filled or a sink has
// its starting point. The object exists whatever happens to that wait.
func (x *execution) afterCreate(d *definition) {
	var err error
	switch deferred := x.engine.isDeferred(); {
	case x.engine.options.Inert:
	case d.source != nil && d.source.currentProgress().Paused:
		x.notify(Notice, sqlerr.New(sqlerr.SuccessfulCompletion, "source %q is paused, because it keeps no rows", d.object.Name).
			WithHint("Create its views, then run ALTER SOURCE %s RESUME.", quoteName(d.object.Name)))
	case d.source != nil && !deferred:
		d.source.start()
	case d.sink != nil && (!deferred || !d.sink.snapshot):
		d.sink.start()
		defer x.waitForConnectors()()
		err = d.sink.awaitStart(x.ctx)
	case d.object.Kind == catalog.MaterializedView && !deferred && !x.awaitsFirstResume():
		err = x.awaitSources()
	}
	if err != nil {
		cause := sqlerr.From(err)
		x.notify(Warning, sqlerr.New(sqlerr.Warning, "%s %q was created, but is still waiting: %s", d.object.Kind, d.object.Name, cause.Message).WithHint("%s", cause.Hint))
	}
}
