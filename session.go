package freshet

import (
	"context"
	"io"
	"log/slog"
	"reflect"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Querier is where statements run: a [*DB] or a [*Tx].
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (Result, error)
	// withSession lends a session, and makes use's error public.
	withSession(ctx context.Context, use func(session) error) error
}

// Result is the outcome of a statement, or of the last of several.
type Result struct {
	// Tag is PostgreSQL's command tag, such as "UPDATE 2".
	Tag string
	// Rows is how many rows the statement wrote or gave.
	Rows int64

	_ struct{}
}

// session is the engine's, as one call has it.
type session struct {
	*engine.Session
	db *DB
	// inTx says that it belongs to a Tx.
	inTx bool
}

func execute(ctx context.Context, q Querier, sql string, args []any) (result Result, err error) {
	err = q.withSession(ctx, func(s session) error {
		statements, err := s.Parse(sql)
		if err != nil {
			return err
		}
		if len(args) > 0 && len(statements) != 1 {
			return errNotOneStatement
		}
		defer s.Group(false)
		for i, statement := range statements {
			s.Group(i < len(statements)-1)
			p, values, err := s.bind(ctx, statement, args)
			if err != nil {
				return err
			}
			if p.Subscribes {
				return sqlerr.Unsupported("SUBSCRIBE in Exec").WithHint("Use Subscribe.")
			}
			if result.Tag, err = s.run(ctx, p, values, nil); err != nil {
				return err
			}
		}
		return s.EndGroup(ctx)
	})
	if err != nil {
		return Result{}, err
	}
	// A tag without a count stands for no rows.
	result.Rows, _ = strconv.ParseInt(result.Tag[strings.LastIndexByte(result.Tag, ' ')+1:], 10, 64)
	return result, nil
}

var errNotOneStatement = sqlerr.New(sqlerr.SyntaxError, "the SQL must be exactly one statement").WithHint("Only Exec without arguments takes several.")

// prepare is bind for the text of one statement.
func (s session) prepare(ctx context.Context, sql string, args []any) (*engine.Prepared, []types.Value, error) {
	statements, err := s.Parse(sql)
	if err != nil {
		return nil, nil, err
	}
	if len(statements) != 1 {
		return nil, nil, errNotOneStatement
	}
	return s.bind(ctx, statements[0], args)
}

// bind plans a statement, and converts args to the types of its parameters.
func (s session) bind(ctx context.Context, statement engine.Statement, args []any) (*engine.Prepared, []types.Value, error) {
	if s.inTx && engine.EndsTransaction(statement) {
		return nil, nil, sqlerr.New(sqlerr.ActiveSQLTransaction, "a statement cannot end a Tx").WithHint("Call its Commit or Rollback.")
	}
	p, err := s.Prepare(ctx, statement, nil)
	if err != nil {
		return nil, nil, err
	}
	if len(args) != len(p.Parameters) {
		return nil, nil, sqlerr.New(sqlerr.UndefinedParameter, "the statement takes %d parameters, and was given %d", len(p.Parameters), len(args))
	}
	if declared := ownTypes(p.Parameters, args); declared != nil {
		if p, err = s.Prepare(ctx, statement, declared); err != nil {
			return nil, nil, err
		}
	}
	values := make([]types.Value, len(args))
	for i := range args {
		v := types.Vector{Type: p.Parameters[i]}
		v.Resize(1)
		if err := encodeDynamic(&v, 0, reflect.ValueOf(args[i]), s.Zone()); err != nil {
			return nil, nil, sqlerr.From(err).WithWhere("parameter $%d", i+1)
		}
		values[i] = v.Value(0)
	}
	return p, values, nil
}

// ownTypes gives the types of their Go values to parameters that were inferred as
// text, which is what SQL falls back on, and cannot be. It returns nil if there are none.
func ownTypes(inferred []types.Type, args []any) (declared []types.Type) {
	for i, arg := range args {
		if arg == nil || inferred[i].Kind != types.Text || encoderFor(reflect.TypeOf(arg), inferred[i]) != nil {
			continue
		}
		if own, ok := sqlTypeOf(reflect.TypeOf(arg)); ok {
			if declared == nil {
				declared = make([]types.Type, len(args))
			}
			declared[i] = own
		}
	}
	return declared
}

// run executes a statement, and lends its rows to take, which may be nil.
func (s session) run(ctx context.Context, p *engine.Prepared, values []types.Value, take func(*batch.Batch) error) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return s.Execute(ctx, p, values, client{logger: s.db.logger, take: take})
}

// client is an engine.Client.
type client struct {
	logger *slog.Logger
	take   func(*batch.Batch) error
}

func (c client) Rows(b *batch.Batch) error {
	if c.take == nil {
		return nil
	}
	return c.take(b)
}

func (client) Flush() error { return nil }

func (c client) Notice(severity engine.Severity, notice *sqlerr.Error) {
	level := slog.LevelInfo
	if severity == engine.Warning {
		level = slog.LevelWarn
	}
	c.logger.Log(context.Background(), level, notice.Message, "code", string(notice.Code), "hint", notice.Hint)
}

func (client) CopyIn(context.Context, int) (io.Reader, error) {
	return nil, sqlerr.Unsupported("COPY FROM STDIN in an embedded call").WithHint("Use Append.")
}
