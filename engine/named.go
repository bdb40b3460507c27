package engine

import (
	"errors"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Named is a prepared statement that a session keeps under a name. PREPARE and the
// protocol share the names, and no rollback takes one back.
type Named struct {
	// SQL is the text in which the statement's positions count.
	SQL string
	// Prepared is nil for an empty query.
	Prepared *Prepared
	// fromSQL says that PREPARE made it, and since says when, in microseconds since 1970.
	fromSQL bool
	since   int64
}

// Remember keeps a statement under a name. The empty name is replaced, and any other must be new.
func (s *Session) Remember(name string, statement *Named) error {
	if name != "" && s.named[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	if s.named == nil {
		s.named = map[string]*Named{}
	}
	s.named[name], statement.since = statement, s.engine.now()
	return nil
}

// Recall returns the statement with a name.
func (s *Session) Recall(name string) (*Named, error) {
	switch statement := s.named[name]; {
	case statement != nil:
		return statement, nil
	case name == "":
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

// Forget drops the statement with a name, if there is one.
func (s *Session) Forget(name string) { delete(s.named, name) }

func (s *Session) forgetAll() {
	for name := range s.named {
		if name != "" {
			s.Forget(name)
		}
	}
}

func (x *execution) runPrepare(command *ast.Prepare) (string, error) {
	parameters, err := planner.ParameterTypes(x.catalog, x.plannerOptions(), command.Parameters)
	if err != nil {
		return "", err
	}
	prepared, err := x.Prepare(x.ctx, command.Statement, parameters)
	if err != nil {
		return "", err
	}
	return "PREPARE", x.Remember(command.Name, &Named{SQL: command.Text(), Prepared: prepared, fromSQL: true})
}

func (s *Session) runDeallocate(command *ast.Deallocate) (string, error) {
	if command.Name == "" {
		s.forgetAll()
		return "DEALLOCATE ALL", nil
	}
	_, err := s.Recall(command.Name)
	s.Forget(command.Name)
	return "DEALLOCATE", err
}

// call is the statement that EXECUTE, DECLARE or FETCH runs.
type call struct {
	target    *Prepared
	arguments []plan.Expr
}

func (s *Session) planExecute(p *Prepared, command *ast.Execute) error {
	named, err := s.Recall(command.Name)
	if err != nil {
		return err
	}
	target := named.Prepared
	if target == nil || !isPreparable(target.Statement) {
		return sqlerr.Unsupported("EXECUTE of anything but a query or a write")
	}
	if len(command.Arguments) != len(target.Parameters) {
		return sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", command.Name).
			WithDetail("Expected %d parameters but got %d.", len(target.Parameters), len(command.Arguments))
	}
	options := s.plannerOptions()
	options.Parameters, p.call = slices.Clone(p.Parameters), &call{target: target}
	p.call.arguments, p.Parameters, err = planner.Arguments(p.catalog, options, command.Arguments, target.Parameters)
	p.ReturnsRows, p.Columns, p.Copy, p.Subscribes, p.Writes = target.ReturnsRows, target.Columns, target.Copy, target.Subscribes, target.Writes
	return err
}

func isPreparable(statement Statement) bool {
	switch statement.(type) {
	case *ast.Read, *ast.Insert, *ast.Update, *ast.Delete, *ast.Subscribe:
		return true
	}
	return false
}

// runExecute turns the execution into one of the named statement.
func (x *execution) runExecute() (string, error) {
	env := *x.env
	env.Parameters = make([]types.Value, len(x.call.arguments))
	for i, argument := range x.call.arguments {
		var err error
		if env.Parameters[i], err = dataflow.Evaluate(argument, x.env); err != nil {
			return "", err
		}
	}
	x.Prepared, x.env = x.call.target, &env
	tag, err := x.run()
	if failure, ok := errors.AsType[*sqlerr.Error](err); ok && failure.Position != 0 {
		// The position is in the text of PREPARE.
		unplaced := *failure
		unplaced.Position, err = 0, &unplaced
	}
	return tag, err
}
