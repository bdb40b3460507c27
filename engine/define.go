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

// catalogChange is one run of CREATE, ALTER, DROP or their kin. In a transaction
// it is tried on the fork. It takes effect as part of a redefinition.
type catalogChange struct {
	*execution
	*planner.Definition
	// before and after are the catalogs on either side of it.
	before, after    *catalog.Catalog
	changed, dropped []*catalog.Object
	builds           []*definition
	// filled is set while their operators wait, filled, for their epoch.
	filled *backfill
	// successors has the views of subscriptions that have been planned again: see succession.go.
	successors map[catalog.ID]unnamedView
	// content is the rows of the table that is filled or reshaped, and logged
	// how they differ from its old ones.
	content    *changeSet
	logged     []*changeSet
	filledRows int64
	tape       *dataflow.Tape
}

func (x *execution) runDefinition(planned *planner.Definition) (string, error) {
	if err := x.checkWritable(planned.Tag); err != nil {
		return "", err
	}
	// Ids are taken for good, so that open transactions never give two objects one.
	if !x.engine.lastID.CompareAndSwap(uint32(x.lastID), uint32(planned.Catalog.LastID())) {
		return "", errStalePlan
	}
	own := *x
	own.Prepared = new(*x.Prepared)
	c := &catalogChange{execution: &own, Definition: planned, before: x.catalog, after: planned.Catalog}
	if c.changed, c.dropped = c.after.Since(c.before); len(c.changed)+len(c.dropped) > 0 {
		if err := c.run(); err != nil {
			return "", err
		}
	}
	for _, caveat := range slices.Concat(ast.Caveats(x.Statement), planned.Warnings) {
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

func (c *catalogChange) isNew(object *catalog.Object) bool { return c.before.ByID(object.ID) == nil }

func (c *catalogChange) run() error {
	for _, build := range c.Builds {
		d := &definition{object: build.Built(), build: build}
		if c.builds = append(c.builds, d); c.isNew(d.object) {
			if err := c.resolve(d); err != nil {
				return err
			}
		}
	}
	for _, function := range c.changedServices() {
		if _, err := describeService(c.after, function); err != nil {
			return err
		}
	}
	if err := c.checkSinksCanGoOn(); err != nil {
		return err
	}
	// Followers must not be sent what a half-loaded source makes of a new definition.
	if c.Fill != nil || c.Redefines && c.transaction == nil && !c.engine.isDeferred() {
		if err := c.awaitSources(); err != nil {
			return err
		}
	}
	if c.transaction != nil {
		return c.try()
	}
	defer c.close()
	defer func() { c.counting.private = nil }()
	c.startSequences()
	err := c.fillInBackground()
	filled := c.filled != nil
	if filled {
		defer func() { c.filled.close() }()
	} else if err == nil && len(c.builds) > 0 {
		err = c.engine.shortenTail(c.ctx)
	}
	if err == nil && c.callsServices() {
		err = c.rehearse()
	}
	if err != nil {
		return err
	}
	var defined *redefinition
	err = c.submit(func(ep *epoch) error {
		if ep.catalog != c.before && (!filled || c.rebase(ep.catalog) != nil) {
			return errStalePlan
		}
		if err := ep.requireUnused(); err != nil {
			return err
		}
		if err := c.gatherContent(c.engine.graph); err != nil {
			return err
		}
		defined = c.newRedefinition(ep)
		return defined.apply([]repeatable{c})
	})
	c.filled.close()
	if c.filled = nil; err == nil {
		defined.afterCommit()
	}
	return err
}

// changedServices returns the functions in LANGUAGE http that the statement creates or replaces.
func (c *catalogChange) changedServices() []*catalog.Object {
	return slices.DeleteFunc(slices.Clone(c.changed), func(o *catalog.Object) bool {
		return o.Service == nil || !c.isNew(o) && c.before.ByID(o.ID).Service == o.Service
	})
}

// rehearse computes the content on a snapshot, so that its calls are made before the sequencer needs their results.
func (c *catalogChange) rehearse() error {
	snapshot := c.engine.graph.Snapshot()
	defer snapshot.Release()
	if catalogOf(snapshot) != c.before {
		return nil
	}
	return c.gatherContent(snapshot)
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

func (c *catalogChange) startSequences() {
	for _, object := range c.changed {
		if object.Kind == catalog.Sequence && c.isNew(object) {
			c.counting.restart(object.ID, object.Counting.Start)
		}
	}
	for id, next := range c.Restarts {
		c.counting.restart(id, next)
		c.counting.private[id].replaces = c.engine.sequences.peek(id)
	}
}

func (c *catalogChange) close() {
	if closeAll(c.logged); c.content != nil {
		c.content.stage.Close()
	}
	c.content, c.logged = nil, nil
}

// try makes the change in its transaction's workspace, where it meets the errors that the rows give it.
func (c *catalogChange) try() error {
	t := c.transaction
	if err := c.openTransaction(c.dependsOn()); err != nil {
		return err
	}
	c.startSequences()
	before := t.point()
	err := sqlerr.Guard(func() error {
		if err := c.gatherContent(t.fork); err != nil {
			return err
		}
		if err := c.applyToFork(&t.workspace); err != nil {
			return err
		}
		for _, d := range c.builds {
			if d.object.Unique {
				if err := t.fork.CheckKeys(c.ctx, plan.ID(d.object.On)); err != nil {
					return c.explainDuplicate(err)
				}
			}
		}
		return c.validate(t.fork)
	})
	if err != nil {
		c.close()
		t.rollBack(c.ctx, before)
		return err
	}
	t.history = append(t.history, &action{repeatable: c, before: before})
	return nil
}

func (c *catalogChange) applyToFork(w *workspace) error {
	w.catalog = c.after
	if c.reads.clock {
		if err := w.fork.StartClock(c.ctx, c.env.Now); err != nil {
			return err
		}
	}
	return w.fork.Replace(c.replaced(), func() error {
		return c.build(w.fork, func(content *changeSet) error {
			changes, err := c.engine.forFork([]*changeSet{content})
			if err != nil {
				return err
			}
			return w.fork.Step(c.ctx, changes...)
		})
	})
}

// dependsOn lists what the content is computed from. The rest is built and checked anew at COMMIT.
func (c *catalogChange) dependsOn() []*catalog.Object {
	switch {
	case c.Fill != nil:
		return c.reads.inputs
	case c.Reshape != nil:
		return []*catalog.Object{c.before.ByID(c.Reshape.Table)}
	}
	return nil
}

func (c *catalogChange) repeat(r *rerun) error {
	c.ctx = r.ctx
	if err := c.rebase(r.catalog); err != nil {
		return err
	}
	if r.outdates(c.dependsOn()) {
		reported := c.filledRows
		err := c.gatherContent(r.fork)
		if err := new(past).check(err, c.filledRows == reported); err != nil {
			return err
		}
		r.redone = append(r.redone, c.content.relation.ID)
	}
	return c.applyToFork(&r.workspace)
}

// gone lists the objects whose operators, if they have any, are given up.
func (c *catalogChange) gone() []catalog.ID {
	gone := slices.Clone(c.Replanned)
	for _, object := range c.dropped {
		gone = append(gone, object.ID)
	}
	return gone
}

// replaced lists the relations and indexes that are given up, built, or both.
func (c *catalogChange) replaced() (ids []plan.ID) {
	for _, id := range c.gone() {
		ids = append(ids, plan.ID(id))
	}
	for _, d := range c.builds {
		if !slices.Contains(c.Replanned, d.object.ID) {
			ids = append(ids, plan.ID(d.object.ID))
		}
	}
	return ids
}

// build adds the objects to a draft, and has load put the content in its table.
func (c *catalogChange) build(to dataflow.Draft, load func(*changeSet) error) error {
	for _, d := range c.builds {
		if err := c.checkCanFill(d); err != nil {
			return err
		}
		if c.filled != nil {
			continue
		}
		err := d.addTo(c.ctx, to)
		if err == nil && c.content != nil && c.content.relation.ID == d.object.ID {
			err = load(c.content)
		}
		if err != nil {
			return c.explainDuplicate(err)
		}
	}
	if c.filled != nil {
		return c.explainDuplicate(c.filled.adopt(c.execution))
	}
	return nil
}

func (c *catalogChange) explainDuplicate(err error) error {
	duplicate, ok := errors.AsType[*dataflow.DuplicateKeyError](err)
	if !ok {
		return err
	}
	owner := c.after.ByID(catalog.ID(duplicate.Owner))
	return sqlerr.New(sqlerr.UniqueViolation, "could not create unique index %q", cmp.Or(owner.KeyName, owner.Name)).
		WithDetail("Key %s is duplicated.", describeDuplicate(c.after, owner, duplicate.Rows, c.env.Zone))
}

// uncommittedSources returns those of some inputs that are sources which the transaction has created.
func (s *Session) uncommittedSources(inputs []*catalog.Object) (found []*source) {
	if s.transaction == nil {
		return nil
	}
	for _, effect := range s.transaction.effects() {
		if c, ok := effect.(*catalogChange); ok && len(c.builds) > 0 && c.builds[0].source != nil && slices.Contains(idsOf(inputs), c.builds[0].object.ID) {
			found = append(found, c.builds[0].source)
		}
	}
	return found
}
