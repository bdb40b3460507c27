package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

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
	// Freshet goes first, since PostgreSQL's processes take a while to exit.
	for i, f := range slices.Backward([]feed{{postgres, notifying, "LISTEN total"}, {freshet, maintaining, "SUBSCRIBE total"}}) {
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
	fronts := make([]*pgproto3.Frontend, listeners)
	for i, conn := range conns {
		socket, err := unpolled(conn.Conn())
		if err != nil {
			return nil, err
		}
		defer socket.Close()
		fronts[i] = pgproto3.NewFrontend(socket, socket)
		fronts[i].Send(&pgproto3.Query{String: f.listen})
		if err := errors.Join(fronts[i].Flush(), awaitCount(fronts[i], 0)); err != nil {
			return nil, err
		}
	}
	began, delays := time.Now().Add(time.Second/2), make([]time.Duration, 0, listeners*commits)
	due := func(commit int) time.Time { return began.Add(time.Duration(commit) * interval) }
	// One goroutine reads the listeners in turn, which leaves the server more of the machine
	// than one for each would. It can only see a delivery later than it came.
	heard := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < listeners*commits && err == nil; i++ {
			commit := 1 + i/listeners
			err = awaitCount(fronts[i%listeners], commit)
			delays = append(delays, time.Since(due(commit)))
		}
		heard <- err
	}()
	for commit := 1; commit <= commits; commit++ {
		time.Sleep(time.Until(due(commit)))
		if _, err := f.exec(ctx, "UPDATE counters SET n = n + 1 WHERE id = 1"); err != nil {
			return nil, err
		}
	}
	err = <-heard
	return delays, err
}

// unpolled takes a connection out of Go's poller, which would wake a thread for every message.
func unpolled(conn net.Conn) (*os.File, error) {
	defer conn.Close()
	polled, err := conn.(*net.TCPConn).File()
	if err != nil {
		return nil, err
	}
	defer polled.Close()
	fd, err := syscall.Dup(int(polled.Fd()))
	if err != nil {
		return nil, err
	}
	err = errors.Join(syscall.SetNonblock(fd, false), syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &syscall.Timeval{Sec: 60}))
	return os.NewFile(uintptr(fd), "listener"), err
}

// awaitCount requires the next value that a listener hears of to be n. LISTEN's own answer stands for zero.
func awaitCount(listener *pgproto3.Frontend, n int) error {
	for heard := ""; ; {
		message, err := listener.Receive()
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
