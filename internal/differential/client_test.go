package differential

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// null stands for NULL among values. No text can hold it.
const null = "\x00"

// patience is how long a statement may take before it counts as hung.
const patience = time.Minute

// result is a server's answer to one statement.
type result struct {
	columns []resultColumn
	rows    [][]string
	tag     string
	// code and message are those of an error.
	code, message string
}

type resultColumn struct {
	name     string
	oid      uint32
	modifier int32
}

func (r *result) failed() bool { return r.code != "" }

func (r *result) fail(err error) *result {
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		return &result{code: refusal.Code, message: refusal.Message}
	}
	if err != nil {
		return &result{code: "no answer", message: err.Error()}
	}
	return r
}

func (r *result) outcome() string {
	if r.failed() {
		return fmt.Sprintf("error %s (%s)", r.code, r.message)
	}
	return r.tag
}

// client is a connection to either server.
type client struct {
	*pgconn.PgConn
	// prepared has the names of prepared queries, by their text.
	prepared map[string]string
}

func connect(url string) (client, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url)
	return client{conn, map[string]string{}}, err
}

// hangUp drops the connection, whatever it is doing.
func (c client) hangUp() {
	if c.PgConn != nil {
		c.Conn().Close()
	}
}

func (c client) inTransaction() bool { return c.TxStatus() != 'I' }
func (c client) aborted() bool       { return c.TxStatus() == 'E' }

// run sends one statement by the simple protocol.
func (c client) run(sql string) *result {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	r, results := &result{}, c.Exec(ctx, sql)
	for results.NextResult() {
		r = readResult(results.ResultReader())
	}
	return r.fail(results.Close())
}

// runPrepared sends a query by the extended protocol, and parses it only the first time.
func (c client) runPrepared(sql string) *result {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.prepared[sql] == "" {
		name := fmt.Sprint("query", len(c.prepared))
		if _, err := c.Prepare(ctx, name, sql, nil); err != nil {
			return new(result).fail(err)
		}
		c.prepared[sql] = name
	}
	return readResult(c.ExecPrepared(ctx, c.prepared[sql], nil, nil, nil))
}

// runStep sends a step's statement, as the given text.
func (c client) runStep(s *step, sql string) *result {
	if !s.copies() {
		return c.run(sql)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	tag, err := c.CopyFrom(ctx, strings.NewReader(strings.Join(s.rows, "\n")+"\n"), sql)
	return (&result{tag: tag.String()}).fail(err)
}

// firstUserOID stands for the type of every enum, since each server numbers its own.
const firstUserOID = 16384

func readResult(reader *pgconn.ResultReader) *result {
	r := &result{}
	for _, field := range reader.FieldDescriptions() {
		r.columns = append(r.columns, resultColumn{field.Name, min(field.DataTypeOID, firstUserOID), field.TypeModifier})
	}
	for reader.NextRow() {
		r.rows = append(r.rows, texts(reader.Values()))
	}
	tag, err := reader.Close()
	r.tag = tag.String()
	return r.fail(err)
}

func texts(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		if row[i] = string(value); value == nil {
			row[i] = null
		}
	}
	return row
}
