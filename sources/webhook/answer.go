package webhook

import (
	"encoding/json"
	"net/http"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// answer is a response.
type answer struct {
	status int
	body   any
}

// receipt is the body for a request that is durable.
type receipt struct {
	Rows     int64 `json:"rows"`
	Rejected int64 `json:"rejected"`
	// Reason is the first rejected record's.
	Reason string `json:"reason,omitempty"`
	// Duplicate says that the counts are those of an earlier request with the same idempotency key.
	Duplicate bool `json:"duplicate,omitempty"`
}

// refusal has the body of the HTTP API's other errors.
func refusal(status int, err *sqlerr.Error) *answer {
	body := map[string]string{"error": err.Message, "code": string(err.Code)}
	if err.Hint != "" {
		body["hint"] = err.Hint
	}
	return &answer{status, body}
}

var (
	unavailable = refusal(http.StatusServiceUnavailable, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the source has stopped, and did not store the request"))
	overloaded  = refusal(http.StatusTooManyRequests, sqlerr.New(sqlerr.OutOfMemory, "too many requests are waiting").WithHint("Send it again in a moment."))
	keyReused   = refusal(http.StatusUnprocessableEntity, sqlerr.New(sqlerr.UniqueViolation, "the idempotency key has been used with another body"))
)

func (a *answer) send(w http.ResponseWriter) {
	switch w.Header().Set("Content-Type", "application/json"); a.status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(a.body) // A sender that has gone will send it again.
}
