package console

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// shutdownTimeout is how long Close lets requests finish.
const shutdownTimeout = 3 * time.Second

// Server answers HTTP requests for one engine.
type Server struct {
	engine *engine.Engine
	http   http.Server
}

// NewServer speaks HTTPS if it is given a certificate.
func NewServer(e *engine.Engine, certificate *tls.Certificate, logger *slog.Logger) *Server {
	s, routes := &Server{engine: e}, http.NewServeMux()
	routes.HandleFunc("/v1/sources/{name}", only(http.MethodPost, s.postToSource))
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		sendError(w, http.StatusNotFound, sqlerr.New(sqlerr.UndefinedObject, "there is no such route").WithHint("Post to /v1/sources/NAME."))
	})
	s.http = http.Server{
		Handler: routes, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	if certificate != nil {
		s.http.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12}
	}
	return s
}

// Serve returns nil after Close, and otherwise why it can accept no more connections.
func (s *Server) Serve(listener net.Listener) (err error) {
	if s.http.TLSConfig != nil {
		err = s.http.ServeTLS(listener, "", "")
	} else {
		err = s.http.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// Close stops listening, gives the requests under way a moment, and ends all connections.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	return nil
}

// only refuses other methods as JSON, which the router would not.
func only(method string, handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			w.Header().Set("Allow", method)
			sendError(w, http.StatusMethodNotAllowed, sqlerr.New(sqlerr.FeatureNotSupported, "the route takes only %s", method))
			return
		}
		handle(w, r)
	}
}
