package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// find returns the object of a kind with a name.
func find(cat *catalog.Catalog, kind catalog.Kind, name ast.Name) (*catalog.Object, error) {
	object := cat.ByName(name.Schema, name.Name)
	switch {
	case object == nil && (kind == catalog.Index || kind == catalog.Sink):
		return nil, sqlerr.New(sqlerr.UndefinedObject, "%s %q does not exist", kind, name)
	case object == nil:
		return nil, sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", kind, name)
	case object.Schema == catalog.SystemSchema:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system table", name)
	case object.Kind != kind:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not %s", name, kind.WithArticle()).WithHint("It is %s.", object.Kind.WithArticle())
	}
	return object, nil
}

func (x *execution) runDrop(command *ast.Drop) (string, error) {
	tag := "DROP " + strings.ToUpper(string(command.Kind))
	if err := x.checkNoTransaction(tag); err != nil {
		return "", err
	}
	e := x.engine
	dropped, notices, err := planDrop(x.catalog, command)
	if err != nil {
		return "", err
	}
	var connectors []*connector
	err = e.submit(x.ctx, func(ep *epoch) (err error) {
		if ep.catalog != x.catalog {
			return errStalePlan
		}
		if err := ep.requireUnused(); err != nil {
			return err
		}
		if err := e.withdrawRejections(x.ctx, ep, dropped); err != nil {
			return err
		}
		connectors = e.drop(ep, dropped)
		return nil
	})
	if err != nil {
		return "", err
	}
	for _, c := range connectors {
		c.halt()
	}
	for _, notice := range notices {
		x.notify(Notice, notice)
	}
	return tag, nil
}

// planDrop returns all that a DROP removes, in order of creation.
func planDrop(cat *catalog.Catalog, command *ast.Drop) (dropped []*catalog.Object, notices []*sqlerr.Error, err error) {
	var named []*catalog.Object
	for _, name := range command.Names {
		if command.IfExists && cat.ByName(name.Schema, name.Name) == nil {
			notices = append(notices, sqlerr.New(sqlerr.SuccessfulCompletion, "%s %q does not exist, skipping", command.Kind, name))
			continue
		}
		object, err := find(cat, catalog.Kind(command.Kind), name)
		if err != nil {
			return nil, nil, err
		}
		named = append(named, object)
	}
	dropped = cat.Downstream(named...)
	var reasons []string
	for _, object := range dropped {
		if object.Kind == catalog.Index || slices.Contains(named, object) {
			continue
		}
		needed := dropped[slices.IndexFunc(dropped, func(o *catalog.Object) bool { return slices.Contains(object.DependsOn, o.ID) })]
		reasons = append(reasons, fmt.Sprintf("%s %s depends on %s %s", object.Kind, object.Name, needed.Kind, needed.Name))
		notices = append(notices, sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %s %s", object.Kind, object.Name))
	}
	if len(reasons) == 0 || command.Cascade {
		return dropped, notices, nil
	}
	refusal := sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop desired object(s) because other objects depend on them")
	if len(named) == 1 {
		refusal.Message = fmt.Sprintf("cannot drop %s %s because other objects depend on it", named[0].Kind, named[0].Name)
	}
	return nil, nil, refusal.WithDetail("%s", strings.Join(reasons, "\n")).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
}

// drop removes objects, and returns their connectors for the caller to halt
// once it has left the sequencer, where they may be waiting.
func (e *Engine) drop(ep *epoch, objects []*catalog.Object) (connectors []*connector) {
	for _, object := range slices.Backward(objects) {
		for id, reads := range e.sequencer.unnamed {
			if slices.Contains(reads, object.ID) {
				e.dropFromGraph(id, droppedError(object))
			}
		}
		e.mutex.Lock()
		source, sink := e.sources[object.ID], e.sinks[object.ID]
		delete(e.sources, object.ID)
		delete(e.sinks, object.ID)
		e.mutex.Unlock()
		if source != nil {
			connectors = append(connectors, &source.connector)
		}
		if sink != nil {
			connectors = append(connectors, &sink.connector)
			e.unfollow(sink.followed, sink.reader)
		}
		e.dropFromGraph(object.ID, droppedError(object))
		ep.writer().DeleteObject(uint32(object.ID))
	}
	ep.catalog, ep.sealed = ep.catalog.Without(objects...), true
	return connectors
}

// dropFromGraph removes an object's operators, if it has any, and ends its followers.
func (e *Engine) dropFromGraph(id catalog.ID, reason error) {
	s := &e.sequencer
	if log := s.logs[id]; log != nil {
		log.close(reason)
	}
	delete(s.logs, id)
	delete(s.changedAt, id)
	delete(s.unnamed, id)
	e.graph.Drop(plan.ID(id))
}
