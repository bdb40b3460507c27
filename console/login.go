package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// defaultUser is that of a request without credentials, and database the only one.
const defaultUser, database = "freshet", "freshet"

// writeTimeout is how long a client may take over a result, or over a part of an event.
const writeTimeout = 5 * time.Minute

// sessionHandler answers a request in a session of its own. The request's context ends
// when the client goes, the session is terminated or the server closes.
type sessionHandler func(http.ResponseWriter, *http.Request, *engine.Session)

func (s *Server) loggedIn(handle sessionHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		session, err := s.logIn(r)
		if err != nil {
			if statusOf(sqlerr.From(err).Code) == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", `Basic realm="freshet", charset="UTF-8"`)
			}
			sendFailure(w, err)
			return
		}
		defer session.Close()
		defer s.sessions.Add(-1)
		if count, limit := s.sessions.Add(1), s.options.MaxSessions; limit > 0 && count > int64(limit) {
			sendFailure(w, sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
				WithHint("The server takes %d HTTP requests at once. End some, or raise --max-connections.", limit))
			return
		}
		ctx, cancel := context.WithCancelCause(r.Context())
		defer cancel(nil)
		defer context.AfterFunc(s.life, func() { cancel(errShutdown) })()
		session.OnTerminate(func() { cancel(engine.ErrTerminated) })
		// A statement may run for any time.
		setWriteDeadline(w, time.Time{})
		handle(w, r.WithContext(ctx), session)
	}
}

func setWriteDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetWriteDeadline(deadline) // If the connection has ended, the next write says so.
}

func (s *Server) logIn(r *http.Request) (*engine.Session, error) {
	user, password, given := r.BasicAuth()
	if !given {
		if user = defaultUser; r.Header.Get("Authorization") != "" {
			return nil, sqlerr.New(sqlerr.InvalidAuthorization, "the Authorization header is not valid Basic").WithHint("Send a user and a password, as curl -u does.")
		}
	}
	login := s.engine.Load().BeginLogin(user, isLocal(r))
	switch {
	case !given && login.Keys != nil:
		return nil, sqlerr.New(sqlerr.InvalidAuthorization, "the request needs a user and a password").WithHint("Send them by Basic authentication, as curl -u does.")
	case !login.Accepts(password):
		s.options.Logger.Warn("login failed", "user", user, "client", r.RemoteAddr, "protocol", "http")
		return nil, login.Failure()
	}
	return login.Start(database, map[string]string{"application_name": "http"})
}

// explain gives the error of a statement that ran under ctx, and logs one that is the server's fault.
func (s *Server) explain(ctx context.Context, err error, sql string) *errorBody {
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	failure := sqlerr.From(err)
	if failure.Code == sqlerr.InternalError && ctx.Err() == nil {
		s.options.Logger.Error("statement failed", "error", failure.Message, "protocol", "http")
	}
	return describeError(failure, sql)
}
