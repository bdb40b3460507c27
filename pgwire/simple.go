package pgwire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// psqlFormat is how psql is sent a plain SUBSCRIBE. It prints a result only
// when it ends, but COPY data as it arrives.
var psqlFormat = types.CopyFormat{Delimiter: '\t', Null: `\N`}

// simpleQuery runs the statements of a Query message until one fails.
func (c *connection) simpleQuery(sql string) {
	c.session.Forget("")
	c.session.ClosePortal("")
	statements, err := c.session.Parse(sql)
	if err != nil {
		c.sendError(err, sql)
		return
	}
	if len(statements) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
		return
	}
	var tag string
	for i := 0; i < len(statements) && err == nil; i++ {
		if i > 0 {
			c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
		}
		c.session.Group(i < len(statements)-1)
		tag, err = c.simpleStatement(statements[i])
	}
	if err == nil {
		err = c.endGroup()
	}
	if err != nil {
		c.sendError(err, sql)
		return
	}
	c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}

func (c *connection) simpleStatement(parsed engine.Statement) (string, error) {
	prepared, err := c.prepare(parsed, nil)
	if err != nil {
		return "", err
	}
	if len(prepared.Parameters) > 0 {
		return "", sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(prepared.Parameters))
	}
	r := c.newResults(prepared, prepared.Binary)
	if prepared.Subscribes && r.copy == nil && c.session.Setting("application_name") == "psql" {
		r.copy = &psqlFormat
	}
	if prepared.ReturnsRows && r.copy == nil {
		r.described = prepared
	}
	return c.execute(r, func(ctx context.Context) (string, error) { return c.session.Execute(ctx, prepared, nil, r) })
}
