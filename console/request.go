package console

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const maxBody = 64 << 20

// script is SQL with the values of its parameters.
type script struct {
	SQL        string            `json:"sql"`
	Parameters []json.RawMessage `json:"parameters"`
}

// request is what /v1/sql and /v1/subscribe both take.
type request struct {
	script
	Settings map[string]string `json:"settings"`
	Format   valueFormat       `json:"format"`
}

func badRequest(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

// readBody fills fields from a JSON object, or else takes the body for the SQL, which never
// begins with a brace. It answers a body that it cannot read, and then returns false.
func readBody(w http.ResponseWriter, r *http.Request, fields any, sql *string) bool {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		sendError(w, http.StatusUnsupportedMediaType, badRequest("the body is compressed").WithHint("Send it as it is."))
		return false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		sendError(w, http.StatusRequestEntityTooLarge, sqlerr.New(sqlerr.ProgramLimitExceeded, "the body is longer than %d MiB", maxBody>>20).
			WithHint("Send fewer rows at a time, or use COPY through a PostgreSQL client."))
		return false
	}
	if err != nil {
		err = badRequest("the body did not arrive whole")
	} else {
		err = decodeBody(bytes.TrimPrefix(body, []byte("\ufeff")), fields, sql)
	}
	if err != nil {
		sendFailure(w, err)
	}
	return err == nil
}

func decodeBody(body []byte, fields any, sql *string) error {
	// The decoder would replace bad bytes, and so change a value.
	if err := types.CheckEncoding(body); err != nil {
		return err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		*sql = string(body)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(fields)
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		err = errors.New(wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:] + " cannot have a JSON " + wrong.Value + " there")
	} else if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("something follows its object")
	}
	if err != nil {
		return badRequest("the body cannot be read: %s", strings.TrimPrefix(err.Error(), "json: ")).
			WithHint(`Send SQL as it is, or an object such as {"sql": "SELECT $1::int", "parameters": [1]}.`)
	}
	return nil
}

// configure checks the format, and gives the session the request's settings.
func (q *request) configure(ctx context.Context, session *engine.Session) error {
	if q.Format != "" && q.Format != jsonValues && q.Format != textValues {
		return badRequest("format must be %q or %q, not %q", jsonValues, textValues, q.Format)
	}
	for _, name := range slices.Sorted(maps.Keys(q.Settings)) {
		err := ask(ctx, session, "SELECT pg_catalog.set_config($1, $2, false)", func(*batch.Batch) {}, types.Value{Bytes: name}, types.Value{Bytes: q.Settings[name]})
		if err != nil {
			return err
		}
	}
	return nil
}

// parse refuses a text without a statement, and parameters for several.
func (s script) parse(session *engine.Session) ([]engine.Statement, error) {
	if err := types.CheckEncoding([]byte(s.SQL)); err != nil {
		return nil, err
	}
	statements, err := session.Parse(s.SQL)
	switch {
	case err != nil:
		return nil, err
	case len(statements) == 0:
		return nil, badRequest("the request has no statement").WithHint("Send SQL as the body, or as its field sql.")
	case len(statements) > 1 && len(s.Parameters) > 0:
		return nil, sqlerr.New(sqlerr.SyntaxError, "a text with parameters can have only one statement").
			WithHint(`Send several as {"statements": [{"sql": …, "parameters": […]}, …]}.`)
	}
	return statements, nil
}
