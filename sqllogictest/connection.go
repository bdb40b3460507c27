package sqllogictest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
)

// cancelGrace is how long a server has to obey a cancel request.
const cancelGrace = 2 * time.Second

// connection sends statements as simple queries, each under the timeout.
type connection struct {
	*pgconn.PgConn
	options Options
}

func connect(ctx context.Context, config *pgconn.Config, options Options) (connection, error) {
	config = config.Copy()
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cancelGrace}
	}
	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, config)
	return connection{conn, options}, err
}

// exec returns the result of the last statement in sql.
func (c connection) exec(ctx context.Context, sql string) (*pgconn.Result, error) {
	if c.options.rewrite != nil {
		sql = c.options.rewrite(sql)
	}
	limited, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	last := &pgconn.Result{}
	results := c.Exec(limited, sql)
	for results.NextResult() {
		// Read leaves out the columns of a result that has no rows.
		columns := slices.Clone(results.ResultReader().FieldDescriptions())
		last = results.ResultReader().Read()
		last.FieldDescriptions = columns
	}
	err := results.Close()
	// The server's error for a cancelled statement must not pass for an expected one.
	if err != nil && limited.Err() != nil {
		if err = ctx.Err(); err == nil {
			err = fmt.Errorf("no answer within %s", c.options.Timeout)
		}
	}
	return last, err
}

// execAll runs writes in one transaction.
func (c connection) execAll(ctx context.Context, statements []string) error {
	if len(statements) == 0 {
		return nil
	}
	_, err := c.exec(ctx, strings.Join(statements, "; "))
	return err
}

// countColumns asks how many columns a query has, without running it.
func (c connection) countColumns(ctx context.Context, sql string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	description, err := c.Prepare(ctx, "", sql, nil)
	if err != nil {
		return 0, err
	}
	return len(description.Fields), nil
}

func (c connection) inTransaction() bool { return c.TxStatus() != 'I' }
