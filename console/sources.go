package console

import (
	"net/http"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// postToSource leaves it to the source to check the sender. Until then the sender
// is a stranger, who learns neither what else exists nor why a source has stopped.
func (s *Server) postToSource(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	handler, err := s.engine.Load().SourceHandler(r.Context(), name)
	if err == nil {
		handler.ServeHTTP(w, r)
		return
	}
	if code := sqlerr.From(err).Code; code == sqlerr.UndefinedTable || code == sqlerr.WrongObjectType {
		sendError(w, http.StatusNotFound, sqlerr.New(sqlerr.UndefinedTable, "there is no WEBHOOK source %q", name))
		return
	}
	w.Header().Set("Retry-After", "1")
	sendError(w, http.StatusServiceUnavailable, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "source %q takes no requests for now", name).
		WithHint("Its row in freshet.sources says why."))
}
