package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/cmd/freshet/internal/output"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Runner runs scripts, each in a session of its own.
type Runner struct {
	Engine *engine.Engine
	Mode   Mode
	// Streaming lets a SUBSCRIBE without UP TO go on until the context ends,
	// which is then no error. Otherwise it ends after its snapshot.
	Streaming bool
	// Defined, if set, is called before such a SUBSCRIBE, since the script will define nothing more.
	Defined func()
	// PlanOnly runs only the statements that later ones are planned by.
	PlanOnly bool
	// Format and Results are needed only for statements that return rows.
	Format  output.Format
	Results io.Writer
	Notices io.Writer
}

// Run stops at the first error, which is a *Message.
func (r Runner) Run(ctx context.Context, s *Script) error {
	if err := r.checkSubscriptions(s); err != nil {
		return err
	}
	applying, err := r.newApplication(ctx, s)
	if err != nil {
		return err
	}
	session, err := r.Engine.NewSession(map[string]string{"dialect": string(s.dialect)})
	if err != nil {
		return err
	}
	defer session.Close()
	var begin *statement
	var waiting waitingViews
	warned := map[string]bool{}
	report := sync.OnceFunc(func() {
		if applying != nil {
			applying.report(session, r.Notices)
		}
	})
	for _, next := range s.statements {
		if r.Streaming && endlessSubscription(next.parsed) != nil {
			report()
		}
		if session.TransactionStatus() == 'I' {
			begin = next
		}
		if err := waiting.execute(ctx, session, &client{Runner: r, script: s, statement: next, applying: applying, warned: warned}); err != nil {
			return err
		}
	}
	if len(waiting) > 0 {
		return waiting[0].err
	}
	if session.TransactionStatus() != 'I' && ctx.Err() == nil {
		unfinished := sqlerr.New(sqlerr.ActiveSQLTransaction, "the script ended inside this transaction, which was rolled back")
		return s.message(errorSeverity, unfinished.WithHint("End it with COMMIT."), begin)
	}
	report()
	return nil
}

// RunText runs SQL that is in no file.
func (r Runner) RunText(ctx context.Context, sql string) error {
	s, err := Parse("", sql, Options{})
	if err != nil {
		return err
	}
	r.Mode = AsWritten
	return r.Run(ctx, s)
}

// Query lends each row of a query to visit, as text, and drops notices.
func Query(ctx context.Context, e *engine.Engine, sql string, visit func(row []string)) error {
	return Runner{Engine: e, Format: output.Visit(visit), Notices: io.Discard}.RunText(ctx, sql)
}

// endlessSubscription returns a statement's SUBSCRIBE if it has one without UP TO.
func endlessSubscription(parsed engine.Statement) *ast.Subscribe {
	if copyTo, ok := parsed.(*ast.CopyTo); ok {
		parsed = copyTo.Rows
	}
	if subscribe, ok := parsed.(*ast.Subscribe); ok && subscribe.UpTo == nil {
		return subscribe
	}
	return nil
}

func (r Runner) checkSubscriptions(s *Script) error {
	for i, next := range s.statements {
		var err *sqlerr.Error
		switch subscribe := endlessSubscription(next.parsed); {
		case subscribe == nil:
		case r.Streaming && i < len(s.statements)-1:
			err = sqlerr.Unsupported("a statement after an endless SUBSCRIBE").WithHint("Make SUBSCRIBE the last statement, or use sinks to follow several relations.")
		case !r.Streaming && subscribe.After != nil:
			err = sqlerr.Unsupported("an endless SUBSCRIBE with AFTER in a static run").WithHint("Add UP TO, or pass --mode streaming.")
		}
		if err != nil {
			return s.message(errorSeverity, err, next)
		}
	}
	return nil
}

// client is the engine's client for one statement.
type client struct {
	Runner
	script    *Script
	statement *statement
	// applying is nil if every statement runs as it is written.
	applying *application
	// warned has the caveats that the script has shown, which a dump repeats for every table.
	warned  map[string]bool
	printer *output.Printer
	endless bool
	// snapshotSent says that the client has itself cut a subscription short.
	snapshotSent bool
}

func (c *client) execute(ctx context.Context, session *engine.Session) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.applying != nil {
		return c.applying.execute(ctx, session, c)
	}
	return c.run(ctx, session, c.statement.parsed)
}

// run runs the client's statement, or one that stands for it.
func (c *client) run(ctx context.Context, session *engine.Session, parsed engine.Statement) error {
	prepared, err := session.Prepare(ctx, parsed, nil)
	if err != nil {
		return err
	}
	if prepared.CopiesBinary() {
		return sqlerr.Unsupported("binary COPY in a script").WithHint("Use text or CSV, or connect to a server.")
	}
	if c.PlanOnly && !shapesPlans(c.statement.parsed) {
		return nil
	}
	if prepared.ReturnsRows {
		format := c.Format
		if prepared.Copy != nil {
			format = output.Copy(*prepared.Copy)
		}
		c.printer = output.NewPrinter(c.Results, format, prepared.Columns, session.Zone())
	}
	c.endless = endlessSubscription(c.statement.parsed) != nil
	switch {
	case c.endless && c.Streaming:
		// This is the end of the script, for which sinks have been waiting.
		if c.Engine.StartConnectors(); c.Defined != nil {
			c.Defined()
		}
	case c.endless && session.TransactionStatus() != 'I':
		// Cutting it short would fail the transaction.
		return sqlerr.Unsupported("an endless SUBSCRIBE inside a transaction in a static run").WithHint("Commit first, or use SELECT.")
	}
	_, err = session.Execute(ctx, prepared, nil, c)
	switch {
	case c.endless && c.Streaming && ctx.Err() != nil:
		return c.printer.Flush()
	case err != nil && !c.snapshotSent:
		return err
	case c.printer != nil:
		return c.printer.End()
	}
	return nil
}

func shapesPlans(parsed engine.Statement) bool {
	switch parsed.(type) {
	case ast.Definition, *ast.Set, *ast.Transaction, *ast.Prepare, *ast.Deallocate:
		return true
	}
	return false
}

// failure places an error, which may be nil, at the client's statement.
func (c *client) failure(err error) error {
	if err == nil {
		return nil
	}
	return c.script.message(errorSeverity, sqlerr.From(err), c.statement)
}

func (c *client) Rows(b *batch.Batch) error { return c.printer.Rows(b) }

var errSnapshotSent = errors.New("the snapshot has been sent")

func (c *client) Flush() error {
	if c.endless && !c.Streaming {
		c.snapshotSent = true
		return errSnapshotSent
	}
	return c.printer.Flush()
}

func (c *client) Notice(severity engine.Severity, notice *sqlerr.Error) {
	if slices.Contains(ast.Caveats(c.statement.parsed), notice) {
		if c.warned[notice.Message] {
			return
		}
		c.warned[notice.Message] = true
	}
	fmt.Fprintln(c.Notices, c.script.message(severity, notice, c.statement))
}

func (c *client) CopyIn(context.Context, int) (io.Reader, error) {
	return strings.NewReader(c.statement.data), nil
}
