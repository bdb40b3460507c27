package console

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// shutdownTimeout is how long Close lets requests finish.
const shutdownTimeout = 3 * time.Second

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

// Options configure a server.
type Options struct {
	// Certificate, with its Leaf, makes the server speak only HTTPS.
	Certificate *tls.Certificate
	// Hosts are the names that requests may ask for, besides localhost, addresses and the certificate's.
	Hosts []string
	// Origins are the other sites whose pages may use the API.
	Origins []string
	// MaxSessions bounds the requests that are logged in at once, unless it is zero.
	MaxSessions int
	// WebhooksOnly leaves out the page and every route that logs in.
	WebhooksOnly bool
	Logger       *slog.Logger
}

// Server answers HTTP requests for one engine.
type Server struct {
	options Options
	engine  atomic.Pointer[engine.Engine]
	http    http.Server
	// life ends at Close.
	life     context.Context
	end      context.CancelFunc
	sessions atomic.Int64
	requests *requestMetrics
}

// NewServer returns a server that is alive but not ready, until Attach.
func NewServer(options Options) *Server {
	s := &Server{options: options, requests: newRequestMetrics()}
	s.life, s.end = context.WithCancel(context.Background())
	s.http = http.Server{
		Handler: s.observed(s.routes()), ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	if options.Certificate != nil {
		s.http.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*options.Certificate}, MinVersion: tls.VersionTLS12}
	}
	return s
}

func (s *Server) routes() http.Handler {
	const get, head, post = http.MethodGet, http.MethodHead, http.MethodPost
	routes := http.NewServeMux()
	routes.HandleFunc("/healthz", only(s.health, get, head))
	routes.HandleFunc("/readyz", only(s.whenReady(s.health), get, head))
	routes.HandleFunc("/v1/sources/{name}", only(s.whenReady(s.postToSource), post))
	hint := "Post to /v1/sources/NAME. The console and the rest of the API come with freshet serve."
	if !s.options.WebhooksOnly {
		api := func(pattern string, handle sessionHandler, methods ...string) {
			routes.HandleFunc(pattern, s.checkHost(s.checkOrigin(only(s.whenReady(s.loggedIn(handle)), methods...))))
		}
		api("/v1/sql", s.runSQL, post)
		api("/v1/subscribe", s.subscribe, get, post)
		api("/v1/subscribe/{name}", s.subscribe, get)
		api("/metrics", s.metrics, get)
		for pattern, file := range pageRoutes() {
			routes.HandleFunc(pattern, s.checkHost(only(file, get, head)))
		}
		hint = "The routes are /v1/sql, /v1/subscribe, /v1/subscribe/NAME, /v1/sources/NAME, /metrics, /healthz and /readyz. The console is at /."
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		sendError(w, http.StatusNotFound, sqlerr.New(sqlerr.UndefinedObject, "there is no such route").WithHint("%s", hint))
	})
	return withSafetyHeaders(routes)
}

// Attach gives the server its engine, which makes it ready.
func (s *Server) Attach(e *engine.Engine) { s.engine.Store(e) }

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

// Close stops listening, cancels statements, gives other requests a moment, and ends all connections.
func (s *Server) Close() error {
	s.end()
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	return nil
}

// only refuses other methods as JSON, which the router would not.
func only(handle http.HandlerFunc, methods ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(methods, r.Method) {
			w.Header().Set("Allow", strings.Join(methods, ", "))
			sendError(w, http.StatusMethodNotAllowed, sqlerr.New(sqlerr.FeatureNotSupported, "the route takes only %s", strings.Join(methods, " or ")))
			return
		}
		handle(w, r)
	}
}
