package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

// benchmarkModels times writes that feed a plain view and one with calls, while the service of those is in each kind of trouble.
func benchmarkModels(ctx context.Context, s *settings) error {
	var trouble atomic.Value
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Calls [][]json.RawMessage }
		_ = json.NewDecoder(r.Body).Decode(&request) // An answer of the wrong length then fails the check below.
		for trouble.Load() == "slow" {
			time.Sleep(10 * time.Millisecond)
		}
		switch trouble.Load() {
		case "down":
			panic(http.ErrAbortHandler)
		case "answering 429":
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		var replies []string
		for _, call := range request.Calls {
			replies = append(replies, string(call[0]))
		}
		_, _ = fmt.Fprintf(w, `{"replies": [%s]}`, strings.Join(replies, ","))
	}))
	defer service.Close()
	defer trouble.Store("")
	freshet, err := startFreshet(ctx, s.binary)
	if err != nil {
		return err
	}
	defer freshet.close()
	_, err = freshet.exec(ctx, "CREATE FUNCTION echo(int) RETURNS int LANGUAGE http AS '"+service.URL+"'", "CREATE TABLE calling (n int)", "CREATE TABLE other (n int)",
		"CREATE MATERIALIZED VIEW called AS SELECT count(*), sum(echo(n)) FROM calling", "CREATE MATERIALIZED VIEW direct AS SELECT count(*), sum(n) FROM calling",
		"CREATE MATERIALIZED VIEW unrelated AS SELECT count(*), sum(n) FROM other")
	commits, backlog, next := max(3000/s.shrink, 100), 100_000/s.shrink, 0
	heading("%d one-row commits under a view, with %d calls waiting in another view of the same table", commits, backlog)
	for _, state := range []string{"", "down", "slow", "answering 429"} {
		trouble.Store(state)
		table, label := "other", "With no calls at all"
		if state != "" && err == nil {
			table, label, next = "calling", "The service is "+state, next+backlog
			_, err = freshet.exec(ctx, fmt.Sprintf("INSERT INTO calling SELECT generate_series(%d, %d)", next-backlog, next-1), "CHECKPOINT")
		}
		times := make([]time.Duration, commits)
		for i := 0; i < commits && err == nil; i, next = i+1, next+1 {
			began := time.Now()
			_, err = freshet.exec(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%d)", table, next))
			times[i] = time.Since(began)
		}
		if err != nil {
			return err
		}
		trouble.Store("")
		began := time.Now()
		if differing, err := freshet.exec(ctx, "SYNC", "TABLE direct EXCEPT TABLE called"); err != nil || differing != "[]" {
			return fmt.Errorf("the view of calls lacks %s: %w", differing, err)
		}
		figure(label, "p50 %s, p99 %s; caught up in %.1f s", milliseconds(median(times)), milliseconds(percentile(times, 99)), time.Since(began).Seconds())
	}
	return nil
}
