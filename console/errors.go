package console

import (
	"encoding/json"
	"net/http"
	"unicode/utf8"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// particulars are what an error and a notice have besides their message.
type particulars struct {
	Detail string `json:"detail,omitempty"`
	Hint   string `json:"hint,omitempty"`
	Where  string `json:"where,omitempty"`
	// Position counts characters from 1, as in PostgreSQL.
	Position   int    `json:"position,omitempty"`
	Schema     string `json:"schema,omitempty"`
	Table      string `json:"table,omitempty"`
	Column     string `json:"column,omitempty"`
	Constraint string `json:"constraint,omitempty"`
}

type errorBody struct {
	Code  sqlerr.Code `json:"code"`
	Error string      `json:"error"`
	particulars
}

type noticeBody struct {
	Severity engine.Severity `json:"severity"`
	Code     sqlerr.Code     `json:"code"`
	Message  string          `json:"message"`
	particulars
}

// describeError takes the text in which the error's position counts.
func describeError(err *sqlerr.Error, sql string) *errorBody {
	p := particulars{
		Detail: err.Detail, Hint: err.Hint, Where: err.Where,
		Schema: err.About.Schema, Table: err.About.Table, Column: err.About.Column, Constraint: err.About.Constraint,
	}
	if sql != "" && err.Position > 0 && err.Position <= len(sql)+1 {
		p.Position = utf8.RuneCountInString(sql[:err.Position-1]) + 1
	}
	return &errorBody{err.Code, err.Message, p}
}

func describeNotice(severity engine.Severity, notice *sqlerr.Error) noticeBody {
	return noticeBody{severity, notice.Code, notice.Message, describeError(notice, "").particulars}
}

// statuses has the HTTP status of a SQLSTATE, or else of its class. Any other error is the request's fault.
var statuses = map[sqlerr.Code]int{
	sqlerr.InsufficientPrivilege: http.StatusForbidden,
	sqlerr.QueryCanceled:         http.StatusBadRequest,

	"23": http.StatusConflict,
	"28": http.StatusUnauthorized,
	"40": http.StatusConflict,
	"53": http.StatusServiceUnavailable,
	"57": http.StatusServiceUnavailable,
	"XX": http.StatusInternalServerError,
}

func statusOf(code sqlerr.Code) int {
	for _, key := range []sqlerr.Code{code, code[:2]} {
		if status, listed := statuses[key]; listed {
			return status
		}
	}
	return http.StatusBadRequest
}

func sendError(w http.ResponseWriter, status int, err *sqlerr.Error) {
	sendJSON(w, status, describeError(err, ""))
}

// sendFailure sends an error with the status of its SQLSTATE.
func sendFailure(w http.ResponseWriter, err error) {
	cause := sqlerr.From(err)
	sendError(w, statusOf(cause.Code), cause)
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // The client may have gone.
}
