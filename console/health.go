package console

import (
	"net/http"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// health fails only once the engine has stopped. Anyone may ask, so the reason is left to the log.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if e := s.engine.Load(); e != nil && e.Err() != nil {
		sendError(w, http.StatusServiceUnavailable, sqlerr.New(sqlerr.AdminShutdown, "the database has stopped").WithHint("The server's log says why."))
		return
	}
	sendJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// whenReady refuses requests until there is an engine, and after Close.
func (s *Server) whenReady(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		refusal := errShutdown
		if s.life.Err() == nil {
			if s.engine.Load() != nil {
				handle(w, r)
				return
			}
			refusal = sqlerr.New(sqlerr.CannotConnectNow, "the database is starting up")
		}
		w.Header().Set("Retry-After", "1")
		sendError(w, http.StatusServiceUnavailable, refusal)
	}
}
