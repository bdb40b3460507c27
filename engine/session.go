package engine

import (
	"context"
	"io"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Session is one client's settings and transaction, for one goroutine at a time.
type Session struct {
	engine *Engine
	identity
	activity activity
	settings map[string]string
	settingState
	// defaults are the settings that RESET goes back to.
	defaults map[string]string
	// saved has the settings that user variables hold.
	saved      map[string]string
	zone       *time.Location
	searchPath []string
	// ignoresForeignKeys is foreign_key_checks = off.
	ignoresForeignKeys bool
	// planning counts the changes of the settings that plans depend on.
	planning    int
	counting    counting
	timeout     time.Duration
	transaction *transaction
	grouping    bool
	watchdog    *watchdog
	// readOnlyByDefault is default_transaction_read_only.
	readOnlyByDefault bool
	parsed            parsedTexts
	named             map[string]*Named
	portals           map[string]*Portal
	locks             map[lockKey]*lockCounts
	// searchBreadth is hnsw.ef_search, or zero until it is set.
	searchBreadth int
	// inSequencer is set while a request of the session is, and unanswered has the calls that it lacked: see service_call.go.
	inSequencer bool
	unanswered  []*question
	// receipts wait for the commit of their statements: see receipt.go.
	receipts []Receipt
}

// Client is whoever runs a statement.
type Client interface {
	// Rows is lent result rows. Each stands for as many as its diff, which may be zero.
	Rows(b *batch.Batch) error
	// Flush says that no more rows are coming for now.
	Flush() error
	// Notice takes a message that does not end the statement.
	Notice(severity Severity, notice *sqlerr.Error)
	// CopyIn asks for the data of COPY FROM STDIN, with so many fields in a row.
	// Reading it fails once ctx has ended.
	CopyIn(ctx context.Context, fields int) (io.Reader, error)
}

// Severity is the level of a notice, as the protocol spells it.
type Severity string

// The severities.
const (
	Notice  Severity = "NOTICE"
	Warning Severity = "WARNING"
)

// Statement is one parsed statement.
type Statement = ast.Statement

// NewSession starts a session of the built-in superuser, whose RESET goes back to the given settings.
func (e *Engine) NewSession(settings map[string]string) (*Session, error) {
	return e.newSession(e.catalog.Load().ByID(catalog.SuperuserID), settings)
}

func (e *Engine) newSession(role *catalog.Object, settings map[string]string) (*Session, error) {
	s := &Session{engine: e, settings: map[string]string{}, defaults: map[string]string{}, saved: map[string]string{}, zone: time.UTC, searchPath: []string{catalog.PublicSchema}}
	s.counting.session = s
	s.loggedIn, s.sessionUser = role, role
	s.applyRoleSettings()
	for name, value := range settings {
		if err := s.set(name, value); err != nil {
			return nil, err
		}
	}
	for name, value := range s.settings {
		s.defaults[name] = value
	}
	e.sessions.add(s)
	return s, nil
}

// Zone returns the session's TimeZone.
func (s *Session) Zone() *time.Location { return s.zone }

// Close ends the session's cursors, and rolls back an open transaction.
func (s *Session) Close() {
	s.logOut()
	s.engine.sessions.remove(s)
	s.closePortals(true)
	defer s.unlockAll(0)
	s.watchdog.retire()
	// A closed engine has no stages left to delete, and they go when it next opens.
	if s.engine.enter() == nil {
		defer s.engine.users.Done()
		s.endTransaction()
	}
}
