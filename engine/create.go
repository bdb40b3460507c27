package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
	object    *catalog.Object
	statement planner.Statement
	record    *objectRecord
	// At most one of these is set.
	source *source
	sink   *sink
}

// creation returns what the CREATE statements share.
func creation(statement planner.Statement) planner.Create {
	switch s := statement.(type) {
	case *planner.CreateTable:
		return s.Create
	case *planner.CreateView:
		return s.Create
	case *planner.CreateMaterializedView:
		return s.Create
	case *planner.CreateIndex:
		return s.Create
	case *planner.CreateSource:
		return s.Create
	case *planner.CreateSink:
		return s.Create
	}
	panic(fmt.Sprintf("no way to run %T", statement))
}

func newDefinition(statement planner.Statement) *definition {
	object := *creation(statement).Object
	return &definition{object: &object, statement: statement}
}

var errExists = errors.New("the object exists")

func (x *execution) runCreate(statement planner.Statement) (string, error) {
	d := newDefinition(statement)
	tag := "CREATE " + strings.ToUpper(string(d.object.Kind))
	if err := x.checkNoTransaction(tag); err != nil {
		return "", err
	}
	err := x.create(d)
	if !errors.Is(err, errExists) {
		return tag, err
	}
	exists := sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", d.object.Name)
	if !creation(statement).IfNotExists {
		return "", exists
	}
	exists.Message += ", skipping"
	x.notify(Notice, exists)
	return tag, nil
}

func (x *execution) create(d *definition) (err error) {
	e := x.engine
	if x.catalog.ByName(d.object.Schema, d.object.Name) != nil {
		return errExists
	}
	d.record = newObjectRecord(d.object)
	switch statement := d.statement.(type) {
	case *planner.CreateSource:
		err = x.resolveSource(d, statement)
	case *planner.CreateSink:
		err = x.resolveSink(d, statement)
	}
	if err != nil {
		return err
	}
	d.record.Dialect = x.Statement.Dialect()
	err = e.submit(x.ctx, func(ep *epoch) error {
		if ep.catalog != x.catalog {
			return errStalePlan
		}
		if err := ep.requireUnused(); err != nil {
			return err
		}
		d.object.ID, d.record.CreatedAt = e.newObjectID(ep), ep.time
		err := e.addToGraph(x.ctx, d, ep.time)
		if duplicate, ok := errors.AsType[*dataflow.DuplicateKeyError](err); ok {
			return sqlerr.New(sqlerr.UniqueViolation, "could not create unique index %q", d.object.Name).
				WithDetail("Key %s is duplicated.", describeKey(ep.catalog, d.object, duplicate.Rows, x.env.Zone))
		} else if err != nil {
			return err
		}
		ep.catalog, ep.sealed = ep.catalog.With(d.object), true
		ep.writer().PutObject(uint32(d.object.ID), encodeJSON(d.record))
		if d.sink != nil {
			ep.writer().PutState(uint32(d.object.ID), progressKey, encodeJSON(d.sink.progress))
		}
		e.register(d)
		return nil
	})
	if err != nil {
		return err
	}
	x.afterCreate(d)
	return nil
}

// newObjectID returns an id that has never been used and never will be again.
func (e *Engine) newObjectID(ep *epoch) catalog.ID {
	e.sequencer.lastObject++
	ep.writer().UseObjectID(uint32(e.sequencer.lastObject))
	return e.sequencer.lastObject
}

// addToGraph gives an object its operators, filled as of an epoch.
func (e *Engine) addToGraph(ctx context.Context, d *definition, at int64) error {
	object := d.object
	id, env := plan.ID(object.ID), &dataflow.Env{Env: functions.Env{Zone: object.Zone}}
	switch statement := d.statement.(type) {
	case *planner.CreateTable, *planner.CreateSource:
		e.graph.AddInput(id, types.ColumnTypes(object.Columns), object.Key, true)
	case *planner.CreateIndex:
		return e.graph.AddIndex(ctx, id, plan.ID(object.On), statement.Key, statement.Unique, env)
	case *planner.CreateMaterializedView:
		if err := e.graph.AddView(ctx, id, statement.Plan, object.Key, env); err != nil {
			return err
		}
		if statement.Retain > 0 {
			e.changeLogOf(object.ID, at).setRetain(statement.Retain)
		}
	case *planner.CreateSink:
		followed := object.ID
		if statement.Relation != nil {
			followed = statement.Relation.ID
		} else if err := e.graph.AddView(ctx, id, statement.Plan, nil, env); err != nil {
			return err
		}
		d.sink.follow(followed, at)
	}
	return nil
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
	case d.source != nil && !deferred:
		d.source.start()
	case d.sink != nil && (!deferred || !d.sink.snapshot):
		d.sink.start()
		err = d.sink.awaitStart(x.ctx)
	case d.object.Kind == catalog.MaterializedView && !deferred:
		err = x.awaitSources()
	}
	if err != nil {
		cause := sqlerr.From(err)
		x.notify(Warning, sqlerr.New(sqlerr.Warning, "%s %q was created, but is still waiting: %s", d.object.Kind, d.object.Name, cause.Message).WithHint("%s", cause.Hint))
	}
}
