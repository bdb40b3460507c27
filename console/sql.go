package console

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxResults bounds the rows of a response. It is held until its status is known, outside the memory budget.
const maxResults = 64 << 20

type sqlRequest struct {
	request
	Statements []script `json:"statements"`
	MaxRows    *int32   `json:"max_rows"`
}

type resultBody struct {
	Tag       string          `json:"tag"`
	Columns   []columnBody    `json:"columns,omitzero"`
	Rows      json.RawMessage `json:"rows,omitempty"`
	Truncated bool            `json:"truncated,omitempty"`
}

type sqlResponse struct {
	*errorBody
	// Statement is the index in the request's statements of the one that failed.
	Statement *int         `json:"statement,omitempty"`
	Results   []resultBody `json:"results"`
	Notices   []noticeBody `json:"notices"`
}

// runSQL answers POST /v1/sql.
func (s *Server) runSQL(w http.ResponseWriter, r *http.Request, session *engine.Session) {
	run := &sqlRun{session: session, response: sqlResponse{Results: []resultBody{}, Notices: []noticeBody{}}}
	if !readBody(w, r, &run.request, &run.request.SQL) {
		return
	}
	status := http.StatusOK
	if err := run.all(r.Context()); err != nil {
		run.response.errorBody = s.explain(r.Context(), err, run.text)
		status = statusOf(run.response.Code)
	}
	// An unfinished transaction is not to stay open while the client reads.
	session.Fail()
	setWriteDeadline(w, time.Now().Add(writeTimeout))
	sendJSON(w, status, run.response)
}

// sqlRun is the engine.Client of a request's statements.
type sqlRun struct {
	plainClient
	session  *engine.Session
	request  sqlRequest
	response sqlResponse
	// size is that of the rows of earlier results.
	size int

	// The rest is about the statement that is running.
	text   string
	writes bool
	result resultBody
	rows   int64
}

// all runs the statements as the protocol does those of one message: they commit together, unless they say otherwise.
func (q *sqlRun) all(ctx context.Context) error {
	scripts := q.request.Statements
	switch {
	case len(scripts) == 0:
		scripts = []script{q.request.script}
	case q.request.SQL != "" || q.request.Parameters != nil:
		return badRequest("a request with statements cannot also have sql or parameters").WithHint("Put them in one of the statements.")
	}
	if limit := q.request.MaxRows; limit != nil && *limit < 0 {
		return badRequest("max_rows must not be negative")
	}
	if err := q.request.configure(ctx, q.session); err != nil {
		return err
	}
	// Nothing runs unless everything parses.
	parsed := make([][]engine.Statement, len(scripts))
	for i, script := range scripts {
		var err error
		if parsed[i], err = script.parse(q.session); err != nil {
			return q.blame(i, script, err)
		}
	}
	for i, script := range scripts {
		for j, statement := range parsed[i] {
			q.session.Group(i < len(scripts)-1 || j < len(parsed[i])-1)
			if err := q.one(ctx, script, statement); err != nil {
				return q.blame(i, script, err)
			}
		}
	}
	if err := q.session.EndGroup(ctx); err != nil || q.session.TransactionStatus() == 'I' {
		return err
	}
	return sqlerr.New(sqlerr.ActiveSQLTransaction, "the request left a transaction open, which has been rolled back").
		WithHint("A transaction cannot outlast its request. End it with COMMIT or ROLLBACK.")
}

func (q *sqlRun) blame(index int, s script, err error) error {
	if q.text = s.SQL; len(q.request.Statements) > 0 {
		q.response.Statement = &index
	}
	return err
}

func (q *sqlRun) one(ctx context.Context, s script, statement engine.Statement) error {
	prepared, err := q.session.Prepare(ctx, statement, nil)
	switch {
	case err != nil:
		return err
	case prepared.Subscribes:
		return sqlerr.Unsupported("SUBSCRIBE at /v1/sql").WithHint("Send it to /v1/subscribe, which answers with events.")
	case prepared.Copy != nil:
		return errCopy
	}
	values, err := s.values(prepared.Parameters, q.session.Zone())
	if err != nil {
		return err
	}
	if q.result, q.rows, q.writes = (resultBody{}), 0, prepared.Writes; prepared.ReturnsRows {
		q.result = resultBody{Columns: describeColumns(prepared.Columns), Rows: []byte("[")}
	}
	if limit := q.request.MaxRows; limit != nil && prepared.ReturnsRows && !prepared.Writes {
		err = q.first(ctx, &engine.Portal{SQL: s.SQL, Prepared: prepared, Parameters: values}, int64(*limit))
	} else {
		q.result.Tag, err = q.session.Execute(ctx, prepared, values, q)
	}
	if err != nil {
		return err
	}
	if prepared.ReturnsRows {
		q.result.Rows = append(q.result.Rows, ']')
	}
	q.size += len(q.result.Rows)
	q.response.Results = append(q.response.Results, q.result)
	return nil
}

// first stops a query one row past the limit, which tells whether there are more.
func (q *sqlRun) first(ctx context.Context, portal *engine.Portal, limit int64) (err error) {
	if err := q.session.Bind(ctx, "", portal, q); err != nil {
		return err
	}
	defer q.session.ClosePortal("")
	if q.result.Tag, err = q.session.Resume(ctx, portal, limit+1, q); q.result.Truncated {
		q.result.Tag = "SELECT " + strconv.FormatInt(limit, 10)
	}
	return err
}

// Rows implements engine.Client. Those of a write may come after its commit, so they are never refused.
func (q *sqlRun) Rows(b *batch.Batch) error {
	for row, copies := range b.Diffs {
		for range copies {
			if limit := q.request.MaxRows; limit != nil && q.rows == int64(*limit) {
				q.result.Truncated = true
				return nil
			}
			if q.rows++; q.rows > 1 {
				q.result.Rows = append(q.result.Rows, ',')
			}
			q.result.Rows = q.request.Format.appendRow(q.result.Rows, b.Columns, row, q.session.Zone())
			if q.size+len(q.result.Rows) > maxResults && !q.writes {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "the results are larger than %d MiB", maxResults>>20).
					WithHint("Ask for fewer rows with LIMIT or max_rows, or read them through a PostgreSQL client.")
			}
		}
	}
	return nil
}

// Notice implements engine.Client.
func (q *sqlRun) Notice(severity engine.Severity, notice *sqlerr.Error) {
	q.response.Notices = append(q.response.Notices, describeNotice(severity, notice))
}
