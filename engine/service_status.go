package engine

import (
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/internal/remote"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	functionsColumns = append(textColumns("name", "status"), column("pending", types.Int8), column("failed", types.Int8), column("requests", types.Int8),
		column("calls", types.Int8), column("retries", types.Int8), column("tokens", types.Int8), column("error", types.Text))
	callsColumns = append(textColumns("function", "view", "arguments", "status"), column("attempts", types.Int4), column("error", types.Text))
)

// progress has the service's own trouble, if it is unable to work, as its LastError.
func (s *service) progress() (status remote.Status, unable bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.caller != nil {
		status = s.caller.Status()
	}
	if s.trouble != nil {
		status.LastError = errorText(s.trouble).Bytes
	}
	return status, s.trouble != nil
}

func textOrNull(value string) types.Value { return types.Value{Bytes: value, Null: value == ""} }

// eachWaitlist visits that of each service, as of one epoch.
func (e *Engine) eachWaitlist(visit func(s *service, waitlist *dataflow.Waitlist, cat *catalog.Catalog)) {
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	for _, s := range e.allServices() {
		visit(s, snapshot.Waitlist(plan.ID(s.object.ID)), catalogOf(snapshot))
	}
}

func (e *Engine) fillFunctions(rows *batch.Batch) {
	e.eachWaitlist(func(s *service, waitlist *dataflow.Waitlist, _ *catalog.Catalog) {
		var pending, failed int64
		counted := map[dataflow.RequestKey]bool{}
		err := waitlist.Each(0, dataflow.Shards, func(w dataflow.Waiting) error {
			switch key := dataflow.KeyOfRequest(w.Request); {
			case counted[key]:
			case w.Failure != "":
				failed, counted[key] = failed+1, true
			default:
				pending, counted[key] = pending+1, true
			}
			return nil
		})
		status, _ := s.progress()
		state, trouble := "idle", textOrNull(status.LastError)
		switch busy := pending > 0 || status.Queued+status.InFlight > 0; {
		case err != nil:
			state, trouble = "stalled", errorText(err)
		case busy && !trouble.Null:
			state = "stalled"
		case busy:
			state = "running"
		}
		count := func(n int64) types.Value { return types.Value{Word: n} }
		rows.AppendValues(1, text(s.object.Label()), text(state), count(pending), count(failed),
			count(status.Requests), count(status.Calls), count(status.Retries), count(status.Tokens), trouble)
	})
}

// fillCalls lists the calls that keep rows out of views. That of a subscription has no name.
func (e *Engine) fillCalls(rows *batch.Batch) {
	const longestArguments = 300
	e.eachWaitlist(func(s *service, waitlist *dataflow.Waitlist, cat *catalog.Catalog) {
		s.mutex.Lock()
		caller := s.caller
		s.mutex.Unlock()
		// An error shows in freshet.functions.
		_ = waitlist.Each(0, dataflow.Shards, func(w dataflow.Waiting) error {
			state, view, arguments := "failed", types.Null, string(w.Request)
			call := remote.CallStatus{LastError: w.Failure}
			if key := dataflow.KeyOfRequest(w.Request); w.Failure == "" {
				if state = "pending"; caller != nil {
					call, _ = caller.Call(string(key[:]))
				}
			}
			if object := cat.ByID(catalog.ID(w.View)); object != nil {
				view = text(object.Label())
			}
			if len(arguments) > longestArguments {
				arguments = strings.ToValidUTF8(arguments[:longestArguments], "") + "..."
			}
			rows.AppendValues(1, text(s.object.Label()), view, text(arguments), text(state),
				types.Value{Word: int64(call.Attempts), Null: w.Failure != ""}, textOrNull(call.LastError))
			return nil
		})
	})
}
