package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// catalogChange is one run of CREATE, ALTER, DROP or COMMENT. It takes effect in
// an epoch of its own, whole or not at all.
type catalogChange struct {
	*execution
	*planner.Definition
	changed, dropped []*catalog.Object
	builds           []*definition
	// content is the rows of the table that is filled or reshaped, and logged
	// what the log must learn of them.
	content    *changeSet
	logged     []*changeSet
	filledRows int64
	halting    []*connector
}

func (x *execution) runDefinition(planned *planner.Definition) (string, error) {
	if err := x.checkNoTransaction(planned.Tag); err != nil {
		return "", err
	}
	c := &catalogChange{execution: x, Definition: planned}
	if c.changed, c.dropped = planned.Catalog.Since(x.catalog); len(c.changed)+len(c.dropped) > 0 {
		if err := c.run(); err != nil {
			return "", err
		}
	}
	for _, caveat := range ast.Caveats(x.Statement) {
		x.notify(Warning, caveat)
	}
	for _, notice := range planned.Notices {
		x.notify(Notice, notice)
	}
	if planned.Fill != nil {
		return countTag("SELECT", c.filledRows), nil
	}
	return planned.Tag, nil
}

func (c *catalogChange) isNew(object *catalog.Object) bool { return c.catalog.ByID(object.ID) == nil }

func (c *catalogChange) run() error {
	for _, build := range c.Builds {
		d := &definition{object: build.Built(), build: build}
		if c.builds = append(c.builds, d); c.isNew(d.object) {
			if err := c.resolve(d); err != nil {
				return err
			}
		}
	}
	if c.Fill != nil {
		if err := c.awaitSources(); err != nil {
			return err
		}
	}
	defer func() {
		if closeAll(c.logged); c.content != nil {
			c.content.stage.Close()
		}
	}()
	if err := c.engine.submit(c.ctx, c.apply); err != nil {
		return err
	}
	for _, connector := range c.halting {
		connector.halt()
	}
	for _, d := range c.builds {
		if c.isNew(d.object) {
			c.afterCreate(d)
		}
	}
	return nil
}

// resolve starts the record of a new object, and has a connector complete its definition.
func (c *catalogChange) resolve(d *definition) error {
	d.record = &objectRecord{}
	switch build := d.build.(type) {
	case *planner.CreateSource:
		return c.resolveSource(d, build)
	case *planner.CreateSink:
		return c.resolveSink(d, build)
	}
	return nil
}

func (c *catalogChange) apply(ep *epoch) error {
	e := c.engine
	if ep.catalog != c.catalog {
		return errStalePlan
	}
	if err := ep.requireUnused(); err != nil {
		return err
	}
	// A statement that drops a source builds nothing, so nothing fails after this.
	if err := e.withdrawRejections(c.ctx, ep, c.dropped); err != nil {
		return err
	}
	sequences := slices.DeleteFunc(slices.Clone(c.changed), func(o *catalog.Object) bool { return o.Kind != catalog.Sequence || !c.isNew(o) })
	for _, sequence := range sequences {
		e.sequences.add(sequence)
	}
	if err := sqlerr.Guard(c.rebuild); err != nil {
		for _, sequence := range sequences {
			e.sequences.forget(sequence.ID)
			delete(c.counting.current, sequence.ID)
		}
		return err
	}
	c.finish(ep)
	return nil
}

// rebuild brings the graph in line with the new catalog, or leaves it as it was.
func (c *catalogChange) rebuild() error {
	e := c.engine
	if err := c.gatherContent(); err != nil {
		return err
	}
	gone := slices.Clone(c.Replanned)
	for _, object := range c.dropped {
		gone = append(gone, object.ID)
	}
	unnamed := e.sequencer.readers(gone)
	var ids []plan.ID
	for _, id := range slices.Concat(gone, unnamed) {
		ids = append(ids, plan.ID(id))
	}
	for _, d := range c.builds {
		if !slices.Contains(c.Replanned, d.object.ID) {
			ids = append(ids, plan.ID(d.object.ID))
		}
	}
	// A subscription's plan stays right as long as columns and constraints are only added.
	kept := c.Reshape != nil && !c.Reshape.Loosens
	err := e.graph.Replace(ids, func() error {
		if err := c.build(); err != nil {
			return c.explainDuplicate(err)
		}
		for i := 0; i < len(unnamed) && kept; i++ {
			view := e.sequencer.unnamed[unnamed[i]]
			if err := e.graph.AddView(c.ctx, plan.ID(unnamed[i]), view.plan, nil, view.env); err != nil {
				return err
			}
		}
		return nil
	})
	for i := 0; i < len(unnamed) && err == nil && !kept; i++ {
		e.dropUnnamed(unnamed[i], c.reasonToEnd(e.sequencer.unnamed[unnamed[i]].reads))
	}
	return err
}

// reasonToEnd is the error of a subscription that cannot go on, given what it reads.
func (c *catalogChange) reasonToEnd(reads []catalog.ID) error {
	if i := slices.IndexFunc(c.dropped, func(o *catalog.Object) bool { return slices.Contains(reads, o.ID) }); i >= 0 {
		return droppedError(c.dropped[i])
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the definition of what this subscription reads has changed").WithHint("Subscribe again.")
}

func (c *catalogChange) build() error {
	e := c.engine
	for _, d := range c.builds {
		if err := e.addToGraph(c.ctx, d); err != nil {
			return err
		}
		if c.content != nil && c.content.relation.ID == d.object.ID {
			if err := e.stepAll(c.ctx, c.Catalog, []*changeSet{c.content}); err != nil {
				return err
			}
		}
	}
	return c.validate()
}

func (c *catalogChange) explainDuplicate(err error) error {
	duplicate, ok := errors.AsType[*dataflow.DuplicateKeyError](err)
	if !ok {
		return err
	}
	owner := c.Catalog.ByID(catalog.ID(duplicate.Owner))
	return sqlerr.New(sqlerr.UniqueViolation, "could not create unique index %q", cmp.Or(owner.KeyName, owner.Name)).
		WithDetail("Key %s is duplicated.", describeDuplicate(c.Catalog, owner, duplicate.Rows, c.env.Zone))
}

// finish does all that cannot fail.
func (c *catalogChange) finish(ep *epoch) {
	e := c.engine
	for _, object := range slices.Backward(c.dropped) {
		if running := e.forget(ep, object); running != nil {
			c.halting = append(c.halting, running)
		}
	}
	for _, d := range c.builds {
		id := d.object.ID
		switch {
		case c.isNew(d.object):
			d.record.CreatedAt, e.sequencer.records[id] = ep.time, d.record
			e.register(d)
		case c.Redefines:
			e.sequencer.records[id].CreatedAt = ep.time
			e.endFollowers(id, c.reasonToEnd(nil))
		}
		if e.keepChanges(d, ep.time); d.sink != nil {
			ep.writer().PutState(uint32(id), progressKey, encodeJSON(d.sink.progress))
		}
	}
	c.noteHistory(ep)
	e.log(ep, c.logged)
	restarted := map[catalog.ID]*counter{}
	for id, next := range c.Restarts {
		restarted[id] = &counter{Value: next}
	}
	e.sequences.adopt(ep, restarted)
	ep.catalog, ep.sealed = c.Catalog, true
	e.putRecords(ep, c.changed)
}

// putRecords writes the records of objects that are new or edited in the epoch's catalog.
func (e *Engine) putRecords(ep *epoch, objects []*catalog.Object) {
	records := e.sequencer.records
	for _, object := range objects {
		if records[object.ID] == nil {
			records[object.ID] = &objectRecord{CreatedAt: ep.time}
		}
		records[object.ID].describe(object, ep.catalog.ByID(object.On))
		ep.writer().PutObject(uint32(object.ID), encodeJSON(records[object.ID]))
	}
	ep.writer().UseObjectID(uint32(ep.catalog.LastID()))
}
