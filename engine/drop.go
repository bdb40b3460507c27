package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

// forget lets go of what the engine holds for a dropped object. It returns its
// connector, if any, for the caller to halt once it has left the sequencer, where
// the connector may be waiting.
func (e *Engine) forget(ep *epoch, object *catalog.Object) *connector {
	e.mutex.Lock()
	source, sink := e.sources[object.ID], e.sinks[object.ID]
	delete(e.sources, object.ID)
	delete(e.sinks, object.ID)
	e.mutex.Unlock()
	var running *connector
	if source != nil {
		running = &source.connector
		e.rejectedOnce.Add(source.currentProgress().rowsMissing())
	}
	if sink != nil {
		running = &sink.connector
		e.unfollow(sink.followed, sink.reader)
	}
	e.endFollowers(object.ID, droppedError(object))
	e.sequences.forget(object.ID)
	delete(e.sequencer.changedAt, object.ID)
	delete(e.sequencer.records, object.ID)
	ep.writer().DeleteObject(uint32(object.ID))
	return running
}

// readers returns the subscriptions' own views that read any of the given objects.
func (s *sequencer) readers(ids []catalog.ID) (found []catalog.ID) {
	for id, view := range s.unnamed {
		if slices.ContainsFunc(view.reads, func(read catalog.ID) bool { return slices.Contains(ids, read) }) {
			found = append(found, id)
		}
	}
	return found
}

// endFollowers closes a relation's change log, if it has one.
func (e *Engine) endFollowers(id catalog.ID, reason error) {
	if record := e.sequencer.records[id]; record != nil {
		record.FollowedAt = 0
	}
	if log := e.sequencer.logs[id]; log != nil {
		log.close(reason)
		delete(e.sequencer.logs, id)
		e.graph.Unwatch(plan.ID(id))
	}
}

// dropUnnamed removes a subscription's own view, and ends the subscription.
func (e *Engine) dropUnnamed(id catalog.ID, reason error) {
	e.endFollowers(id, reason)
	delete(e.sequencer.unnamed, id)
	e.graph.Drop(plan.ID(id))
}
