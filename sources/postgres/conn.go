package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// conn is a connection whose errors have been through explain.
type conn struct {
	*pgconn.PgConn
	timeout time.Duration
	// prepared says that the statement of inspect is.
	prepared bool
}

// explain marks the errors that may pass.
func explain(err error) error {
	if err = pgclient.Explain(err); pgclient.Passes(err) {
		return sources.Passing(err)
	}
	return err
}

func dial(ctx context.Context, def sources.Definition, replication bool) (*conn, error) {
	config, err := pgclient.Config(def.Address, def.Options["password"])
	if err != nil {
		return nil, err
	}
	if replication {
		config.RuntimeParams["replication"] = "database"
	}
	c := &conn{timeout: cdc.Timeout(def)}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	if c.PgConn, err = pgconn.ConnectConfig(limited, config); err != nil {
		return nil, explain(err)
	}
	if _, err := c.query(ctx, "SET default_transaction_read_only = off; SET default_transaction_isolation = 'read committed'"); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.Close(ctx) // The socket is closed either way.
}

// query returns the rows of the last of some statements, with the empty string for NULL.
func (c *conn) query(ctx context.Context, sql string) ([][]string, error) {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return c.await(limited, sql)
}

// await is query without a time limit.
func (c *conn) await(ctx context.Context, sql string) (rows [][]string, _ error) {
	results, err := c.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, explain(err)
	}
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// row is query for exactly one row.
func (c *conn) row(ctx context.Context, sql string) ([]string, error) { return only(c.query(ctx, sql)) }

func only(rows [][]string, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, sqlerr.New(sqlerr.ProtocolViolation, "PostgreSQL answered with %d rows in place of one", len(rows))
	}
	return rows[0], nil
}

func (c *conn) ping(ctx context.Context) error {
	_, err := c.query(ctx, ";")
	return err
}
