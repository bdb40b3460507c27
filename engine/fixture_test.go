package engine

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// patience bounds waits that end at once unless something is broken.
const patience = time.Minute

func openEngine(t *testing.T, options Options) *Engine {
	t.Helper()
	e, err := Open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return e
}

// client is a session that records what it is sent.
type client struct {
	*Session
	t       *testing.T
	rows    []string
	notices []string
	input   string
	// onRows is called before rows are recorded, and onFlush with those so far.
	onRows  func()
	onFlush func(rows []string)
}

func connect(t *testing.T, e *Engine) *client {
	session, err := e.NewSession(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return &client{Session: session, t: t}
}

func (c *client) Rows(b *batch.Batch) error {
	if c.onRows != nil {
		c.onRows()
	}
	for row, copies := range b.Diffs {
		values := make([]string, len(b.Columns))
		for i := range b.Columns {
			if !b.Columns[i].IsNull(row) {
				values[i] = string(types.FormatText(nil, &b.Columns[i], row, c.Zone()))
			}
		}
		c.rows = append(c.rows, slices.Repeat([]string{strings.Join(values, "|")}, int(copies))...)
	}
	return nil
}

func (c *client) Flush() error {
	if c.onFlush != nil {
		c.onFlush(c.rows)
		c.rows = nil
	}
	return nil
}

func (c *client) Notice(_ Severity, notice *sqlerr.Error) {
	c.notices = append(c.notices, notice.Message)
}

func (c *client) CopyIn(context.Context, int) (io.Reader, error) {
	return strings.NewReader(c.input), nil
}

// try runs statements one by one, and returns the rows of the last.
func (c *client) try(ctx context.Context, sql string) (string, error) {
	statements, err := c.Parse(sql)
	for i := 0; i < len(statements) && err == nil; i++ {
		var prepared *Prepared
		if prepared, err = c.Prepare(context.Background(), statements[i], nil); err == nil {
			c.rows, c.notices = nil, nil
			_, err = c.Execute(ctx, prepared, nil, c)
		}
	}
	return strings.Join(c.rows, " "), err
}

func (c *client) run(sql string) string {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	rows, err := c.try(ctx, sql)
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (c *client) expect(sql, want string) {
	c.t.Helper()
	if got := c.run(sql); got != want {
		c.t.Fatalf("%s: got %q, want %q", sql, got, want)
	}
}

func (c *client) expectError(sql string, code sqlerr.Code, message string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	_, err := c.try(ctx, sql)
	requireError(c.t, err, code, message)
}

func requireError(t *testing.T, err error, code sqlerr.Code, message string) {
	t.Helper()
	if err == nil || sqlerr.From(err).Code != code || !strings.Contains(err.Error(), message) {
		t.Fatalf("got %#v, want %s with %q", err, code, message)
	}
}

// subscriber runs a subscription in the background.
type subscriber struct {
	t     *testing.T
	rows  chan string
	ended chan error
}

// subscribe returns once the subscription has sent its snapshot.
func subscribe(t *testing.T, e *Engine, sql string) *subscriber {
	s, c := &subscriber{t: t, rows: make(chan string, 10_000), ended: make(chan error, 1)}, connect(t, e)
	started := make(chan struct{}, 1)
	c.onFlush = func(rows []string) {
		for _, row := range rows {
			s.rows <- row
		}
		select {
		case started <- struct{}{}:
		default:
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := c.try(t.Context(), sql)
		s.ended <- err
	}()
	t.Cleanup(func() { <-done })
	select {
	case <-started:
	case <-done:
	}
	return s
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// expect reads rows that share one time, and returns it.
func (s *subscriber) expect(want ...string) (at string) {
	s.t.Helper()
	for i, row := range want {
		sentAt, got, _ := strings.Cut(receive(s.t, s.rows), "|")
		if got != row || i > 0 && sentAt != at {
			s.t.Fatalf("got %q at %s, want %q at %s", got, sentAt, row, at)
		}
		at = sentAt
	}
	return at
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
