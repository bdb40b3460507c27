package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// redefinition commits catalog changes, and the writes between them, in an epoch
// of its own: whole or not at all.
type redefinition struct {
	*execution
	epoch *epoch
	// before is the catalog that the epoch began with, and current that as of the changes so far.
	before, current *catalog.Catalog
	changes         []*catalogChange
	// logged has the changes to rows, in the current layouts. Made lists those sets that are no statement's.
	logged, made []*changeSet
	// ended has the reason for each subscription's own view that cannot go on.
	ended map[catalog.ID]error
	// carried has those that do.
	carried map[catalog.ID]unnamedView
	halting []*connector
	// sinks lists the new ones.
	sinks []*sink
}

func (x *execution) newRedefinition(ep *epoch) *redefinition {
	return &redefinition{execution: x, epoch: ep, before: ep.catalog, current: ep.catalog, ended: map[catalog.ID]error{}, carried: map[catalog.ID]unnamedView{}}
}

// apply takes *pastWrites and *catalogChanges, in order.
func (r *redefinition) apply(effects []repeatable) error {
	defer func() { closeAll(r.made) }()
	err := r.engine.graph.Atomically(func() error {
		if err := r.step(effects); err != nil || !r.engine.durable() || !r.redefines() {
			return err
		}
		// A full disk refuses the definition here, and would stop the server later.
		return r.engine.graph.FlushOpenEpoch(r.ctx)
	})
	if err == nil {
		r.finish()
	}
	return err
}

// redefines reports whether the graph has new operators.
func (r *redefinition) redefines() bool {
	return slices.ContainsFunc(r.changes, func(c *catalogChange) bool { return len(c.builds)+len(c.Replanned) > 0 })
}

func (r *redefinition) step(effects []repeatable) error {
	var sets []*changeSet
	for _, effect := range effects {
		if w, ok := effect.(*pastWrite); ok {
			sets = append(sets, w.sets...)
			continue
		}
		if err := r.write(sets); err != nil {
			return err
		}
		if err := r.define(effect.(*catalogChange)); err != nil {
			return err
		}
		sets = nil
	}
	if err := r.write(sets); err != nil || len(r.changes) == len(effects) {
		return err
	}
	return r.checkReferences(r.logged, func(key *catalog.Object) bool { return !canDefer(key) })
}

func (r *redefinition) write(sets []*changeSet) error {
	if len(sets) == 0 {
		return nil
	}
	if err := r.engine.stepAll(r.ctx, r.current, sets, true); err != nil {
		return explainDuplicate(err, r.current, r.env.Zone)
	}
	for _, set := range sets {
		set.under, r.logged = r.current, append(r.logged, set)
	}
	return r.checkReferences(sets, canDefer)
}

func (r *redefinition) checkReferences(sets []*changeSet, skips func(*catalog.Object) bool) error {
	return referenceCheck{execution: r.execution, catalog: r.current, reader: r.engine.graph, applied: true, skips: skips}.run(sets)
}

// define brings the graph in line with the next catalog.
func (r *redefinition) define(c *catalogChange) error {
	e := r.engine
	if c.ctx = r.ctx; len(c.dropped) == 0 && len(c.builds) > 0 {
		if err := e.checkRoom(); err != nil {
			return err
		}
	}
	if err := r.withdrawRejections(c.dropped); err != nil {
		return err
	}
	for _, d := range c.builds {
		if d.sink == nil {
			continue
		}
		if err := checkDestinationIsFree(d.sink, append(e.allSinks(), r.sinks...), r.current); err != nil {
			return err
		}
		r.sinks = append(r.sinks, d.sink)
	}
	if err := c.refuseNewErrors(func() error { return r.replace(c) }); err != nil {
		return err
	}
	r.current, r.changes = c.after, append(r.changes, c)
	r.logged = slices.DeleteFunc(r.logged, func(set *changeSet) bool { return c.after.ByID(set.relation.ID) == nil })
	err := r.reshapeLogged(c)
	r.logged = append(r.logged, c.logged...)
	return err
}

// replace gives up the operators that a change has no more use for, and builds the others.
func (r *redefinition) replace(c *catalogChange) error {
	e := r.engine
	unnamed := slices.DeleteFunc(e.sequencer.readers(c.gone()), func(id catalog.ID) bool { return r.ended[id] != nil })
	ids, continuing := c.replaced(), []plan.ID(nil)
	var filled *dataflow.Backfill
	var filledUnnamed []catalog.ID
	if c.filled != nil {
		filled, filledUnnamed = c.filled.Backfill, c.filled.unnamed
	}
	for _, id := range unnamed {
		ids = append(ids, plan.ID(id))
	}
	if c.Redefines {
		continuing = slices.Concat(c.continuing(), ids[len(ids)-len(unnamed):])
	}
	return e.graph.Redefine(r.ctx, ids, continuing, filled, func() error {
		if err := c.build(e.graph, func(content *changeSet) error { return e.stepAll(r.ctx, c.after, []*changeSet{content}, true) }); err != nil {
			return err
		}
		if err := c.validate(e.graph); err != nil {
			return err
		}
		for _, id := range filledUnnamed {
			if !slices.Contains(unnamed, id) {
				// Its subscriber has left meanwhile.
				e.graph.Drop(plan.ID(id))
			}
		}
		for _, id := range unnamed {
			if err := r.carryOver(c, id, slices.Contains(filledUnnamed, id)); err != nil {
				return err
			}
		}
		return nil
	})
}

// carryOver builds the view of a subscription again, unless it is filled already or cannot go on.
func (r *redefinition) carryOver(c *catalogChange, id catalog.ID, filled bool) error {
	// A subscription's plan stays right as long as columns and constraints are only added.
	view, goesOn := r.engine.sequencer.unnamed[id], c.Reshape != nil && !c.Reshape.Loosens
	if replanned, ok := r.carried[id]; ok {
		view = replanned
	}
	if c.Redefines {
		view, goesOn = c.successorOf(id)
	}
	if !goesOn {
		r.ended[id] = c.reasonToEnd(view.reads)
		return nil
	}
	if r.carried[id] = view; filled {
		return nil
	}
	return r.engine.graph.Add(r.ctx, view.Definition)
}

// reasonToEnd is the error of a subscription that cannot go on, given what it reads.
func (c *catalogChange) reasonToEnd(reads []catalog.ID) error {
	if i := slices.IndexFunc(c.dropped, func(o *catalog.Object) bool { return slices.Contains(reads, o.ID) }); i >= 0 {
		return droppedError(c.dropped[i])
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the definition of what this subscription reads has changed").WithHint("Subscribe again.")
}

// finish does all that cannot fail.
func (r *redefinition) finish() {
	e, ep := r.engine, r.epoch
	changed, dropped := r.current.Since(ep.catalog)
	if len(dropped) > 0 || r.redefines() {
		// A checkpoint of an earlier epoch must not find change logs cut for this one, which a crash may yet undo.
		e.checkpoints.awaitWriting()
	}
	maps.Copy(e.sequencer.unnamed, r.carried)
	for id, reason := range r.ended {
		e.dropUnnamed(id, reason)
	}
	for _, object := range slices.Backward(dropped) {
		if running := e.forget(ep, object); running != nil {
			r.halting = append(r.halting, running)
		}
	}
	for _, c := range r.changes {
		for _, d := range r.surviving(c) {
			id := d.object.ID
			switch {
			case c.isNew(d.object):
				d.record.CreatedAt, e.sequencer.records[id] = ep.time, d.record
				if e.register(d); d.source != nil {
					ep.writer().PutState(uint32(sourceErrors.ID), identityKey, []byte(e.identity))
				}
			case c.Redefines && c.keepsColumns(d.object):
				e.retainAnew(d)
			case c.Redefines:
				e.sequencer.records[id].CreatedAt = ep.time
				e.endFollowers(id, c.reasonToEnd(nil))
			}
			if e.keepChanges(d, ep.time); d.sink != nil {
				ep.writer().PutState(uint32(id), progressKey, encodeJSON(d.sink.progress))
			} else if d.source != nil && c.isNew(d.object) && d.source.progress.Paused {
				ep.writer().PutState(uint32(id), progressKey, encodeJSON(d.source.progress))
			}
		}
		c.endReshapedFollowers()
	}
	e.log(ep, r.logged)
	ep.catalog, ep.sealed, ep.redefines, ep.drops = r.current, true, r.redefines(), len(dropped) > 0
	e.sequences.adopt(ep, r.counting.private)
	e.putRecords(ep, changed)
}

// surviving returns what a change has built that no later one drops.
func (r *redefinition) surviving(c *catalogChange) []*definition {
	return slices.DeleteFunc(slices.Clone(c.builds), func(d *definition) bool { return r.current.ByID(d.object.ID) == nil })
}

// afterCommit stops and starts connectors, outside the sequencer.
func (r *redefinition) afterCommit() {
	for _, connector := range r.halting {
		connector.halt()
	}
	for _, connector := range r.halting {
		r.release(connector)
	}
	for _, c := range r.changes {
		if r.client != nil {
			c.client = r.client
		}
		for _, d := range r.surviving(c) {
			if c.isNew(d.object) {
				c.afterCreate(d)
			}
		}
		for _, function := range c.changedServices() {
			if err := r.engine.retryFailures(r.ctx, function); err != nil {
				r.notify(Warning, sqlerr.New(sqlerr.Warning, "function %s was replaced, but its failed calls are not tried again: %s", function.Label(), sqlerr.From(err).Message))
			}
		}
	}
}

// release is tried once, since nothing is left of a dropped connector to try again with.
func (r *redefinition) release(c *connector) {
	if c.release == nil || r.engine.options.Inert {
		return
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(r.engine.ctx, patience)
	defer cancel()
	if err := sqlerr.Guard(func() error { return c.release(ctx, r.before) }); err != nil {
		cause := sqlerr.From(err)
		r.engine.options.Logger.Warn("a dropped "+string(c.object.Kind)+" could not clean up", "name", c.object.Name, "error", err, "hint", cause.Hint)
		r.notify(Warning, sqlerr.New(sqlerr.Warning, "%s %q was dropped, but could not clean up: %s", c.object.Kind, c.object.Name, cause.Message).WithHint("%s", cause.Hint))
	}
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
