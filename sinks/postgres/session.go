package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sinks"
)

// session is a sink's connection. Its errors have been through pgclient.Explain.
type session struct {
	config
	ctx  context.Context
	conn *pgconn.PgConn
}

// sinkSettings have a blocked sink report that, and an acknowledged commit be on disk.
// Each statement is to see what was committed while it waited for the sink's lock.
const sinkSettings = `SET lock_timeout = '5s'; SET jit = off; SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'`

func connect(ctx context.Context, def sinks.Definition) (s *session, err error) {
	s = &session{ctx: ctx}
	if s.config, err = configure(def); err != nil {
		return nil, err
	}
	return s, s.dial()
}

func (s *session) dial() error {
	conn, err := pgclient.Connect(s.ctx, s.Address, s.Options["password"])
	if err != nil {
		return err
	}
	s.conn = conn
	if err = s.run(sinkSettings); err != nil {
		s.close()
	}
	return err
}

// close rolls back what is uncommitted.
func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // The socket is closed whatever the server does.
}

// run runs statements that have no parameters.
func (s *session) run(sql string) error { return pgclient.Explain(s.conn.Exec(s.ctx, sql).Close()) }

// query runs a statement whose parameters and results are text.
func (s *session) query(sql string, values ...string) (rows [][]string, err error) {
	parameters := make([][]byte, len(values))
	for i, value := range values {
		parameters[i] = append([]byte{}, value...)
	}
	result := s.conn.ExecParams(s.ctx, sql, parameters, nil, nil, nil).Read()
	for _, row := range result.Rows {
		texts := make([]string, len(row))
		for i, value := range row {
			texts[i] = string(value)
		}
		rows = append(rows, texts)
	}
	return rows, pgclient.Explain(result.Err)
}

// holds reports whether a query has any row.
func (s *session) holds(sql string, values ...string) (bool, error) {
	rows, err := s.query(sql, values...)
	return len(rows) > 0, err
}
