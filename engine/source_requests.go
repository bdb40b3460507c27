package engine

import (
	"context"
	"net/http"
	"strings"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (h *sourceHost) Serve(handler http.Handler) (stop func()) {
	s := h.source
	s.update(func() { s.handler = handler })
	return func() { s.update(func() { s.handler = nil }) }
}

// SourceHandler returns what takes the HTTP requests for a source, which is named
// as name or schema.name. It fails with 42P01 if there is no such source, with 42809 if
// it takes no requests, and with another code if it takes none for now.
func (e *Engine) SourceHandler(ctx context.Context, name string) (handler http.Handler, err error) {
	cat := e.catalog.Load()
	object := cat.ByName(catalog.PublicSchema, name)
	if schema, rest, qualified := strings.Cut(name, "."); object == nil && qualified {
		object = cat.ByName(schema, rest)
	}
	var s *source
	if object != nil {
		s = e.source(object.ID)
	}
	if s == nil {
		return nil, sqlerr.New(sqlerr.UndefinedTable, "source %q does not exist", name)
	}
	if _, serves := s.kind.(sources.Server); !serves {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "source %q takes no requests", name)
	}
	s.start()
	err = s.await(ctx, func() (bool, error) {
		if handler = s.handler; handler == nil && s.ended() {
			return false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "source %q has finished", name)
		} else if handler == nil {
			return false, s.obstacle(s.progress.Paused)
		}
		return true, nil
	})
	return handler, err
}
