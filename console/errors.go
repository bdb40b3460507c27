package console

import (
	"encoding/json"
	"net/http"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

type errorBody struct {
	Code  sqlerr.Code `json:"code"`
	Error string      `json:"error"`
	Hint  string      `json:"hint,omitempty"`
}

func sendError(w http.ResponseWriter, status int, err *sqlerr.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(errorBody{err.Code, err.Message, err.Hint}) // The client may have gone.
}
