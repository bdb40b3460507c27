package console

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

type subscribeRequest struct {
	request
	// After takes a string or a number.
	After json.Number `json:"after"`
}

// subscribe answers /v1/subscribe and /v1/subscribe/NAME.
func (s *Server) subscribe(w http.ResponseWriter, r *http.Request, session *engine.Session) {
	var q subscribeRequest
	if r.Method == http.MethodPost && !readBody(w, r, &q, &q.SQL) {
		return
	}
	if err := q.readURL(r); err != nil {
		sendFailure(w, err)
		return
	}
	events := &eventStream{w: w, session: session, format: q.Format}
	err := q.follow(r.Context(), session, events)
	if err == nil {
		events.finish("end", struct{}{})
		return
	}
	named := r.PathValue("name") != ""
	if named {
		// The client has not seen the text.
		q.SQL = ""
	}
	switch failure := s.explain(r.Context(), err, q.SQL); {
	case events.opened:
		events.finish("failure", failure)
	case named && failure.Code == sqlerr.UndefinedTable:
		sendJSON(w, http.StatusNotFound, failure)
	default:
		sendJSON(w, statusOf(failure.Code), failure)
	}
}

func (q *subscribeRequest) readURL(r *http.Request) error {
	fields, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest("the URL's query cannot be read: %v", err).WithHint("Encode its values, as curl -G --data-urlencode does.")
	}
	for field, values := range fields {
		switch value := values[0]; {
		case len(values) > 1:
			return badRequest("the URL has %s twice", field)
		case field == "sql":
			q.SQL = value
		case field == "after":
			q.After = json.Number(value)
		case field == "format":
			q.Format = valueFormat(value)
		case field == "parameters":
			if json.Unmarshal([]byte(value), &q.Parameters) != nil {
				return badRequest("parameters must be a JSON array")
			}
		case field == "settings":
			if json.Unmarshal([]byte(value), &q.Settings) != nil {
				return badRequest("settings must be a JSON object of strings")
			}
		default:
			return badRequest("the URL has an unknown field %q", field).WithHint("It can have sql, parameters, settings, format and after.")
		}
	}
	// A browser that reconnects sends the header along with its first URL.
	q.After = cmp.Or(json.Number(r.Header.Get("Last-Event-ID")), q.After)
	if name := r.PathValue("name"); name != "" {
		if q.SQL != "" {
			return badRequest("the URL has both a name and sql").WithHint("Send SQL to /v1/subscribe.")
		}
		if q.Settings == nil {
			q.Settings = map[string]string{}
		}
		// The role's own dialect may quote names otherwise.
		q.Settings["dialect"] = "postgres"
		q.SQL = `SUBSCRIBE "` + strings.Replace(strings.ReplaceAll(name, `"`, `""`), ".", `"."`, 1) + `"`
	}
	return nil
}

func (q *subscribeRequest) follow(ctx context.Context, session *engine.Session, events *eventStream) error {
	var after *int64
	if q.After != "" {
		time, err := strconv.ParseInt(string(q.After), 10, 64)
		if err != nil {
			return badRequest("%q is not a time to resume after", q.After).WithHint("Give the id of the last event that you applied.")
		}
		after = &time
	}
	if err := q.configure(ctx, session); err != nil {
		return err
	}
	statements, err := q.parse(session)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "a subscription can have only one statement")
	}
	subscription, err := session.PrepareEpochs(ctx, statements[0], after)
	if err != nil {
		return err
	}
	values, err := q.values(subscription.Parameters, session.Zone())
	if err != nil {
		return err
	}
	events.expect(subscription)
	_, err = session.Execute(ctx, subscription.Prepared, values, events)
	return err
}
