package engine

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
)

// runSync has sources look upstream, all at once, and then waits for calls and for the sinks.
// It passes over those that are dropped meanwhile, or do not concern the role.
func (x *execution) runSync(command *ast.Sync) error {
	defer x.waitForConnectors()()
	e := x.engine
	sources := slices.DeleteFunc(e.allSources(), func(s *source) bool { return !x.concerns(&s.connector) })
	services := slices.DeleteFunc(e.allServices(), func(s *service) bool { return !x.concerns(&s.connector) })
	if command.Name != nil {
		object, err := x.find(e.catalog.Load(), "source", *command.Name)
		if err != nil {
			return err
		}
		sources = slices.DeleteFunc(sources, func(s *source) bool { return s.object.ID != object.ID })
		cat := e.catalog.Load()
		services = e.servicesAmong(cat.Upstream(idsOf(cat.Downstream(object))...))
	}
	looks := make([]int64, len(sources))
	for i, s := range sources {
		looks[i] = s.requestLook()
	}
	for i, s := range sources {
		if err := s.awaitLook(x.ctx, looks[i]); err != nil && (command.Name != nil || e.source(s.object.ID) != nil) {
			return err
		}
	}
	if err := x.awaitCalls(services); err != nil || command.Name != nil {
		return err
	}
	sinks := slices.DeleteFunc(e.allSinks(), func(s *sink) bool { return !x.concerns(&s.connector) })
	return e.awaitSinks(x.ctx, sinks, e.epoch.Load())
}
