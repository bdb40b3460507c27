package engine

import (
	"context"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (s *Session) planCommand(ctx context.Context, p *Prepared, command ast.Command) (err error) {
	switch command := command.(type) {
	case *ast.Declare:
		return s.planDeclare(ctx, p, command)
	case *ast.Execute:
		// A name may come to stand for something else.
		p.needsValues = true
		return s.planExecute(p, command)
	case *ast.Fetch:
		p.needsValues = true
		s.planFetch(p, command)
		return nil
	case *ast.Backup:
		p.ReturnsRows, p.Columns, p.waits = true, backupColumns, true
		return nil
	}
	p.Columns, err = commandColumns(command)
	p.ReturnsRows = p.Columns != nil
	return err
}

// Revalidate returns a prepared statement as it would run now, or the error that it would meet first.
func (s *Session) Revalidate(ctx context.Context, p *Prepared) (*Prepared, error) {
	switch p.Statement.(type) {
	case *ast.Execute, *ast.Fetch:
		return s.Prepare(ctx, p.Statement, p.Parameters)
	}
	err := s.checkNotFailed(p.Statement)
	if _, defines := p.Statement.(ast.Definition); err == nil && !defines && !p.needsValues {
		err = sqlerr.Guard(func() error { return s.refresh(ctx, p, nil) })
	}
	return p, err
}

// HasEffects reports whether a statement may do what the end of its group commits or undoes.
func (p *Prepared) HasEffects() bool {
	switch p.Statement.(type) {
	case *ast.Set, *ast.Declare, *ast.Execute:
		return true
	}
	return p.Writes || p.reads.volatile
}

// runSessionCommand runs the statements about prepared statements and cursors.
func (x *execution) runSessionCommand(command ast.Command) (string, error) {
	switch command := command.(type) {
	case *ast.Prepare:
		return x.runPrepare(command)
	case *ast.Execute:
		return x.runExecute()
	case *ast.Deallocate:
		return x.runDeallocate(command)
	case *ast.Discard:
		return x.runDiscard(command)
	case *ast.Declare:
		return x.runDeclare(command)
	case *ast.Fetch:
		return x.runFetch(command)
	case *ast.Close:
		return x.runClose(command)
	case *portalStep:
		return command.run(x)
	}
	return "", sqlerr.New(sqlerr.InternalError, "a command of type %T cannot be run", command)
}

func (x *execution) runDiscard(command *ast.Discard) (string, error) {
	tag, all := "DISCARD "+string(command.What), command.What == ast.DiscardAll
	if all && (x.transaction != nil || x.grouping) {
		return "", sqlerr.New(sqlerr.ActiveSQLTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	if all || command.What == ast.DiscardPlans {
		x.Session.planning++
	}
	if all || command.What == ast.DiscardSequences {
		x.counting.current, x.counting.last = nil, nil
	}
	if !all {
		return tag, nil
	}
	x.forgetAll()
	x.closePortals(true)
	x.unlockAll(0)
	clear(x.saved)
	for name := range x.settings {
		if of := settings[strings.ToLower(name)]; of.outlastsReset && !strings.HasPrefix(name, "transaction_") {
			if err := x.resetSetting(name, false); err != nil {
				return "", err
			}
		}
	}
	return tag, x.resetSettings()
}
