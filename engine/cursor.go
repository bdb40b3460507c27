package engine

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// planDeclare plans the cursor's query, whose parameters are the statement's.
func (s *Session) planDeclare(ctx context.Context, p *Prepared, command *ast.Declare) error {
	p.call = &call{target: &Prepared{Statement: command.Rows, Parameters: p.Parameters}}
	err := s.plan(ctx, p.call.target, nil)
	p.Parameters = p.call.target.Parameters
	return err
}

func (x *execution) runDeclare(command *ast.Declare) (string, error) {
	if x.transaction == nil && !command.Hold {
		return "", sqlerr.New(sqlerr.NoActiveSQLTransaction, "DECLARE CURSOR can only be used in transaction blocks").
			WithHint("Run BEGIN first, or declare the cursor WITH HOLD.")
	}
	p := &Portal{SQL: command.Text(), Prepared: x.call.target, Parameters: x.env.Parameters, hold: command.Hold}
	if command.Binary {
		p.Binary = slices.Repeat([]bool{true}, len(p.Prepared.Columns))
	}
	if err := x.addPortal(command.Name, p); err != nil {
		return "", err
	}
	err := x.startPortal(p)
	if err != nil {
		x.ClosePortal(command.Name)
	}
	return "DECLARE CURSOR", err
}

func (s *Session) cursor(name string) (*Portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name)
}

// planFetch takes the cursor's columns. One that is missing may exist by the time that the FETCH runs.
func (s *Session) planFetch(p *Prepared, command *ast.Fetch) {
	if cursor := s.portals[command.Name]; cursor != nil && cursor.ReturnsRows() {
		if p.waits = cursor.Prepared.Subscribes; !command.Move {
			p.ReturnsRows, p.Columns, p.Binary = true, cursor.Prepared.Columns, cursor.Binary
			p.call = &call{target: cursor.Prepared}
		}
	}
}

var errOnlyForward = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
	WithHint("To read rows again, declare another cursor.")

func (x *execution) runFetch(command *ast.Fetch) (string, error) {
	p, err := x.cursor(command.Name)
	if err != nil {
		return "", err
	}
	if err := x.startPortal(p); err != nil {
		return "", err
	}
	verb, wanted := "FETCH", demand{client: x.client, whatIsReady: true}
	if command.Move {
		verb, wanted.client = "MOVE", dropRows{x.client}
	}
	for _, option := range command.Options {
		if option.Name != "timeout" {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "%s has no option %q", verb, option.Name).WithHint("It takes: timeout.").At(option.Position())
		}
		timeout, err := parseDuration(option.Value)
		if err != nil {
			return "", sqlerr.From(err).At(option.Position())
		}
		wanted.whatIsReady, wanted.deadline = false, time.Now().Add(timeout)
	}
	s, count := p.stream, command.Count
	onRow := s.position > 0 && !s.ended
	if command.From == ast.Absolute {
		if count -= s.position; command.Count < 0 || count <= 0 && s.position > 0 {
			return "", errOnlyForward
		}
	}
	switch {
	case count < 0, count == 0 && onRow && !command.Move:
		return "", errOnlyForward
	case count == 0 && onRow:
		return countTag(verb, 1), nil
	case count == 0:
		return countTag(verb, 0), nil
	case command.From == ast.Forward:
		wanted.rows = count
	default:
		wanted.skip, wanted.rows = min(count, math.MaxInt64-1)-1, 1
	}
	sent, err := s.take(x.ctx, wanted)
	return countTag(verb, sent), err
}

// dropRows is the client of MOVE.
type dropRows struct{ Client }

func (dropRows) Rows(*batch.Batch) error { return nil }
func (dropRows) Flush() error            { return nil }

func (s *Session) runClose(command *ast.Close) (string, error) {
	if command.Name == "" {
		s.closePortals(true)
		return "CLOSE CURSOR ALL", nil
	}
	_, err := s.cursor(command.Name)
	s.ClosePortal(command.Name)
	return "CLOSE CURSOR", err
}
