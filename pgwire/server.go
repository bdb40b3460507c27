package pgwire

import (
	"context"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/freshet-db/freshet/engine"
)

// Server accepts connections to one engine.
type Server struct {
	// Policy may be changed before Serve.
	Policy Policy

	engine *engine.Engine
	logger *slog.Logger
	// ctx ends at Close.
	ctx  context.Context
	stop context.CancelFunc

	mutex sync.Mutex
	// arriving has the sockets of those who have yet to log in, by id.
	arriving map[uint32]net.Conn
	admitted map[uint32]*connection
	lastID   uint32
	running  sync.WaitGroup
}

// NewServer returns a server that is not listening yet. The logger may be nil.
func NewServer(e *engine.Engine, logger *slog.Logger) *Server {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{engine: e, logger: logger, arriving: map[uint32]net.Conn{}, admitted: map[uint32]*connection{}}
	s.Policy = Policy{MaxConnections: DefaultMaxConnections, LoginTimeout: DefaultLoginTimeout}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Serve accepts connections until Close, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	const pauseAfterError = 100 * time.Millisecond
	defer listener.Close()
	defer context.AfterFunc(s.ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case !errors.Is(err, net.ErrClosed):
			// Such as running out of file descriptors, which passes.
			s.logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(pauseAfterError)
		case s.ctx.Err() == nil:
			return err
		default:
			return nil
		}
	}
}

func (s *Server) start(socket net.Conn) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ctx.Err() != nil {
		_ = socket.Close()
		return
	}
	s.lastID++
	c := newConnection(s, s.lastID, socket)
	s.arrive(c)
	s.running.Go(func() {
		c.serve()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		delete(s.arriving, c.id)
		delete(s.admitted, c.id)
	})
}

// cancel ends the running statement of the connection with an id and secret.
func (s *Server) cancel(id uint32, secret []byte) {
	s.mutex.Lock()
	c := s.admitted[id]
	s.mutex.Unlock()
	if c != nil && subtle.ConstantTimeCompare(secret, c.secret[:]) == 1 {
		c.cancelStatement()
	}
}

// Close ends every statement and connection, and waits for them. The engine stays open.
func (s *Server) Close() error {
	s.mutex.Lock()
	s.stop()
	s.mutex.Unlock()
	s.running.Wait()
	return nil
}
