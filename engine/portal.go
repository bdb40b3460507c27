package engine

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Portal is a statement with its parameters, whose rows can be taken a few at a
// time. A cursor is a portal that DECLARE made, and the two share their names.
type Portal struct {
	// SQL is the text in which the statement's positions count.
	SQL string
	// Prepared is nil for an empty query.
	Prepared   *Prepared
	Parameters []types.Value
	// Binary says which columns the client wants in binary. It may be nil.
	Binary []bool

	// hold says that the portal outlasts the commit of its transaction.
	hold bool
	// since is when it was made, in microseconds since 1970.
	since int64
	// stream is set once the rows are being taken in parts.
	stream *stream
	// borrows says that the stream reads the transaction's own state, so no other statement may run.
	borrows bool
	// ran says that the statement has run in one piece, and tag is its answer.
	ran bool
	tag string
}

// ReturnsRows is false for COPY, whose rows are not a result.
func (p *Portal) ReturnsRows() bool {
	return p.Prepared != nil && p.Prepared.ReturnsRows && p.Prepared.Copy == nil
}

// Bind keeps a portal under a name until its transaction or group ends. The empty
// name is replaced, and any other must be new. A query under a name sees the state as of now.
// Close the unnamed portal before running a statement that is in none.
func (s *Session) Bind(ctx context.Context, name string, p *Portal, client Client) error {
	if name != "" {
		if err := s.settleUnnamed(ctx, client); err != nil {
			return err
		}
	}
	if err := s.addPortal(name, p); err != nil || name == "" || !p.streams() {
		return err
	}
	_, err := s.within(ctx, p, client, func(x *execution) (string, error) { return "", x.startPortal(p) })
	if err != nil {
		s.ClosePortal(name)
	}
	return err
}

func (s *Session) addPortal(name string, p *Portal) error {
	if name == "" {
		s.ClosePortal(name)
	} else if s.portals[name] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", name)
	}
	if s.portals == nil {
		s.portals = map[string]*Portal{}
	}
	if s.portals[name] = p; name != "" {
		p.since = s.engine.now()
		s.closeWithTransaction(name, p)
	}
	return nil
}

func (s *Session) closeWithTransaction(name string, p *Portal) {
	if s.transaction == nil {
		return
	}
	closing := func() {
		if s.portals[name] == p {
			s.ClosePortal(name)
		}
	}
	if s.onRollback(closing); !p.hold {
		s.onEnd(closing)
	}
}

// Portal returns the portal or cursor with a name.
func (s *Session) Portal(name string) (*Portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "portal %q does not exist", name)
}

// ClosePortal ends the portal with a name, if there is one.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		if delete(s.portals, name); p.stream != nil {
			p.stream.close()
			p.stream, p.ran = nil, true
		}
	}
}

// ClosePortals ends the portals that are not held. It is for the end of a group outside a transaction.
func (s *Session) ClosePortals() { s.closePortals(false) }

// closePortals ends every portal, or only those that are not held.
func (s *Session) closePortals(held bool) {
	for name, p := range s.portals {
		if held || !p.hold {
			s.ClosePortal(name)
		}
	}
}

// Resume sends up to limit more rows of a portal, or all if that is not positive.
// It returns the command tag, or nothing if the portal is suspended. A subscription
// with a limit is suspended as soon as it has sent what is ready, if that is anything.
func (s *Session) Resume(ctx context.Context, p *Portal, limit int64, client Client) (tag string, err error) {
	if !p.ran && p.stream == nil && (limit <= 0 || !p.ReturnsRows()) {
		p.ran = true
		p.tag, err = s.Execute(ctx, p.Prepared, p.Parameters, client)
		return p.tag, err
	}
	return s.within(ctx, p, client, func(x *execution) (string, error) {
		if err := x.startPortal(p); err != nil {
			return "", err
		}
		wanted := demand{client: client, rows: limit, whatIsReady: limit > 0}
		if limit <= 0 {
			wanted.rows = math.MaxInt64
		}
		sent, err := p.stream.take(x.ctx, wanted)
		if err != nil || !p.stream.ended {
			return "", err
		}
		return withRowCount(p.stream.tag, sent), nil
	})
}

// withRowCount makes a tag count only the rows that were sent last.
func withRowCount(tag string, rows int64) string {
	space := strings.LastIndexByte(tag, ' ')
	if _, err := strconv.Atoi(tag[space+1:]); err != nil {
		return tag
	}
	return tag[:space+1] + strconv.FormatInt(rows, 10)
}

// portalStep is a statement that does something to a portal. As a statement, it
// can be cancelled, has a timeout, and fails its transaction.
type portalStep struct {
	ast.Nothing
	run func(*execution) (string, error)
}

func (s *Session) within(ctx context.Context, p *Portal, client Client, run func(*execution) (string, error)) (string, error) {
	return s.Execute(ctx, &Prepared{Statement: &portalStep{run: run}, waits: p.Prepared.Subscribes}, nil, client)
}

// streams reports whether the statement only reads, and so can stop midway.
func (p *Portal) streams() bool {
	if !p.ReturnsRows() {
		return false
	}
	switch p.Prepared.Statement.(type) {
	case *ast.Read, *ast.Subscribe:
		return true
	case *ast.Execute:
		return !p.Prepared.Writes
	}
	return false
}

// startPortal gives a portal its stream, unless it has one. A statement that does
// more than read is run to its end, so that no limit cuts its effects short.
func (x *execution) startPortal(p *Portal) error {
	if p.stream != nil {
		return nil
	}
	if !p.ReturnsRows() || p.ran && p.tag == "" {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the portal has already been run, or has no rows")
	}
	inner := *x
	inner.Prepared, inner.env = p.Prepared, new(*x.env)
	inner.env.Parameters, inner.env.System = p.Parameters, &introspection{x: &inner}
	inner.env.Services, inner.env.Warn = &inner, inner.warn
	if p.hold {
		inner.env.System.(*introspection).keepAll()
	}
	if p.streams() && !p.ran {
		// Later statements may plan the original again.
		if err := x.refresh(x.ctx, p.Prepared, p.Parameters); err != nil {
			return err
		}
		inner.Prepared = new(*p.Prepared)
		// Drivers limit an unnamed portal to read one row, and that should not cost a copy of the transaction's state.
		unnamed := x.portals[""] == p
		p.borrows = unnamed && len(x.portals) == 1 && x.transaction != nil && !p.Prepared.Subscribes
		inner.detached, inner.env.Warn = !p.borrows, inner.warnAtOnce
		if p.stream = inner.suspend(); unnamed {
			x.closeWithTransaction("", p)
		}
		_, err := p.stream.take(x.ctx, demand{client: x.client})
		return err
	}
	held := &heldRows{Client: x.client}
	if inner.client = held; !p.ran {
		var err error
		p.ran = true
		p.tag, err = inner.runFresh()
		if inner.ended, x.warnings = true, inner.warnings; err != nil {
			return err
		}
	}
	p.stream = held.stream(x.engine, p.tag, nil)
	return nil
}

// settleUnnamed takes the rest of the unnamed portal's rows if it borrows its
// transaction's state, which another portal is about to be able to change.
func (s *Session) settleUnnamed(ctx context.Context, client Client) error {
	p := s.portals[""]
	if p == nil || !p.borrows {
		return nil
	}
	_, err := s.within(ctx, p, client, func(x *execution) (string, error) {
		held := &heldRows{Client: client}
		_, err := p.stream.take(x.ctx, demand{client: held, rows: math.MaxInt64})
		p.stream.close()
		p.stream, p.borrows = held.stream(s.engine, p.stream.tag, err), false
		return "", x.ctx.Err()
	})
	return err
}

// runFresh runs a statement until its plan has lasted long enough.
func (x *execution) runFresh() (tag string, err error) {
	for err = errStalePlan; errors.Is(err, errStalePlan); {
		tag, err = x.run()
	}
	return tag, err
}

// heldRows keeps the rows of a statement for its client.
type heldRows struct {
	Client
	batches []*batch.Batch
}

func (h *heldRows) Rows(b *batch.Batch) error {
	h.batches = append(h.batches, b.Clone())
	return nil
}

func (h *heldRows) Flush() error { return nil }

// stream gives the rows, and then ends as their statement did.
func (h *heldRows) stream(e *Engine, tag string, err error) *stream {
	return e.newStream(func(s *stream) (string, error) {
		for _, b := range h.batches {
			if err := s.Rows(b); err != nil {
				return "", err
			}
		}
		return tag, err
	})
}
