package console

import (
	"context"
	"io"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var errCopy = sqlerr.Unsupported("COPY over HTTP").WithHint("Use INSERT or SELECT here, or COPY through a PostgreSQL client.")

// plainClient is an engine.Client but for Rows: it has nothing to flush, ignores notices and refuses COPY.
type plainClient struct{}

func (plainClient) Flush() error                                   { return nil }
func (plainClient) Notice(engine.Severity, *sqlerr.Error)          {}
func (plainClient) CopyIn(context.Context, int) (io.Reader, error) { return nil, errCopy }

type visitor struct {
	plainClient
	visit func(*batch.Batch)
}

func (v visitor) Rows(b *batch.Batch) error {
	v.visit(b)
	return nil
}

// ask runs one of the server's own queries, with the session's privileges.
func ask(ctx context.Context, session *engine.Session, sql string, visit func(*batch.Batch), parameters ...types.Value) error {
	statements, err := engine.Parse(sql)
	if err != nil {
		return err
	}
	prepared, err := session.Prepare(ctx, statements[0], nil)
	if err == nil {
		_, err = session.Execute(ctx, prepared, parameters, visitor{visit: visit})
	}
	return err
}
