package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// A feed has one row, whose n each commit raises by one, and tells its listeners of that.
type feed struct {
	*server
	setup  []string
	listen string
}

var (
	notifying = []string{
		"CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_notify('total', NEW.n::text); RETURN NULL; END$$",
		"CREATE TRIGGER tell AFTER UPDATE ON counters FOR EACH ROW EXECUTE FUNCTION tell()",
	}
	maintaining = []string{"CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM counters"}
)

func benchmarkSubscribers(ctx context.Context, s *settings) error {
	const commitsPerSecond = 50
	listeners, commits := max(1000/s.shrink, 1), int(s.shrunk(10*time.Second).Seconds())*commitsPerSecond
	postgres, freshet, err := startBoth(ctx, s, fmt.Sprint("--max_connections=", listeners+10))
	if err != nil {
		return err
	}
	defer postgres.close()
	defer freshet.close()
	var delays [2][]time.Duration
	for i, f := range []feed{{postgres, notifying, "LISTEN total"}, {freshet, maintaining, "SUBSCRIBE total"}} {
		if delays[i], err = f.measure(ctx, listeners, commits, time.Second/commitsPerSecond); err != nil {
			return err
		}
	}
	heading("From sending a commit to its delivery: %d listeners, %d commits a second", listeners, commitsPerSecond)
	for i, name := range []string{"PostgreSQL, NOTIFY from a trigger", "Freshet, SUBSCRIBE to a view"} {
		figure(name, "median %s, p99 %s", milliseconds(median(delays[i])), milliseconds(percentile(delays[i], 99)))
	}
	p99 := percentile(delays[1], 99)
	figure("Freshet's p99 over PostgreSQL's", "%.3fx", ratio(p99, percentile(delays[0], 99)))
	verdict("Freshet's p99", milliseconds(p99), "under 50 ms", p99 < 50*time.Millisecond)
	return nil
}

// measure returns the delay of every commit for every listener. It counts from
// when the commit was due, so a server cannot gain by holding up the writer.
func (f feed) measure(ctx context.Context, listeners, commits int, interval time.Duration) ([]time.Duration, error) {
	setup := []string{"CREATE TABLE counters (id int PRIMARY KEY, n int)", "INSERT INTO counters VALUES (1, 0)"}
	if _, err := f.exec(ctx, append(setup, f.setup...)...); err != nil {
		return nil, err
	}
	conns, err := f.connect(ctx, listeners)
	if err != nil {
		return nil, err
	}
	for _, conn := range conns {
		conn.Frontend().Send(&pgproto3.Query{String: f.listen})
		if err := errors.Join(conn.Frontend().Flush(), awaitCount(conn, 0)); err != nil {
			return nil, err
		}
	}
	began, delays, failures := time.Now().Add(time.Second/2), make([][]time.Duration, listeners), make([]error, listeners+1)
	due := func(commit int) time.Time { return began.Add(time.Duration(commit) * interval) }
	var running sync.WaitGroup
	for i, conn := range conns {
		delays[i] = make([]time.Duration, 0, commits)
		running.Go(func() {
			defer conn.Conn().Close()
			failures[i] = conn.Conn().SetReadDeadline(due(commits).Add(5 * time.Minute))
			for commit := 1; commit <= commits && failures[i] == nil; commit++ {
				failures[i] = awaitCount(conn, commit)
				delays[i] = append(delays[i], time.Since(due(commit)))
			}
		})
	}
	for commit := 1; commit <= commits && failures[listeners] == nil; commit++ {
		time.Sleep(time.Until(due(commit)))
		_, failures[listeners] = f.exec(ctx, "UPDATE counters SET n = n + 1 WHERE id = 1")
	}
	running.Wait()
	return slices.Concat(delays...), errors.Join(failures...)
}

// awaitCount requires the next value that a listener hears of to be n. LISTEN's own answer stands for zero.
func awaitCount(conn *pgconn.PgConn, n int) error {
	for heard := ""; ; {
		message, err := conn.Frontend().Receive()
		switch message := message.(type) {
		case nil:
			return err
		case *pgproto3.ErrorResponse:
			return errors.New(message.Message)
		case *pgproto3.ReadyForQuery:
			heard = "0"
		case *pgproto3.NotificationResponse:
			heard = message.Payload
		case *pgproto3.DataRow:
			if diff, value := message.Values[1], message.Values[2]; diff[0] != '-' {
				heard = string(value)
			}
		}
		if heard == strconv.Itoa(n) {
			return nil
		} else if heard != "" {
			return fmt.Errorf("a listener heard %s in place of %d", heard, n)
		}
	}
}
