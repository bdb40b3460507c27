package pgwire

import (
	"crypto/tls"
	"maps"
	"slices"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The limits of a new server.
const (
	DefaultMaxConnections = 5000
	DefaultLoginTimeout   = 30 * time.Second
)

// minArriving is the least room for connections that have not logged in yet.
const minArriving = 128

// Policy says who may connect, and how.
type Policy struct {
	// Certificate, with its Leaf, turns TLS on.
	Certificate *tls.Certificate
	RequireTLS  bool
	// MaxConnections bounds those that have logged in. As many again may be on their way.
	MaxConnections int
	LoginTimeout   time.Duration
}

// arrive, under the mutex, makes room for a new connection by ending the one that
// has taken longest to log in. So silent sockets cannot keep out a cancel request.
func (s *Server) arrive(c *connection) {
	if len(s.arriving) >= max(s.Policy.MaxConnections, minArriving) {
		oldest := slices.Min(slices.Collect(maps.Keys(s.arriving)))
		_ = s.arriving[oldest].Close()
		delete(s.arriving, oldest)
	}
	s.arriving[c.id] = c.socket
}

// admit gives a client that has proved who it is one of the server's places.
func (s *Server) admit(c *connection) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.admitted) >= s.Policy.MaxConnections {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithHint("The server takes %d connections. Close some, or raise --max-connections.", s.Policy.MaxConnections)
	}
	delete(s.arriving, c.id)
	s.admitted[c.id] = c
	return nil
}
