package script

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Mode says what a Runner makes of a database that may have seen the script before.
type Mode int

const (
	// AsWritten runs every statement.
	AsWritten Mode = iota
	// Apply does only what is new in the script, by the rules in docs/cli.md.
	Apply
	// ApplyOrAdopt also takes a script that has no receipts to have run, if something that it creates exists.
	ApplyOrAdopt
)

// application is one run of a script against the receipts of its earlier runs.
type application struct {
	engine   *engine.Engine
	script   *Script
	steps    []*step
	stepOf   map[*statement]*step
	receipts map[string]string
	// defined has the objects that the script's CREATEs have stood for so far.
	defined map[catalog.ID]bool
	// renewed has the names of the objects that this run has created.
	renewed []ast.Name
	// elsewhere has the notices of notePath.
	elsewhere []string
	skipped   int
}

// createReceipt is the value of a CREATE's receipt, in JSON. That of any other statement is ran.
type createReceipt struct {
	Digest    string            `json:"digest"`
	Namespace catalog.Namespace `json:"namespace"`
	Schema    string            `json:"schema,omitempty"`
	Name      string            `json:"name,omitempty"`
	// Adopted says that the statement is only taken to have run.
	Adopted bool `json:"adopted,omitempty"`
}

const ran = "ran"

// newApplication refuses what it can of a script before anything has changed. It returns nil for AsWritten.
func (r Runner) newApplication(ctx context.Context, s *Script) (*application, error) {
	if r.Mode == AsWritten {
		return nil, nil
	}
	a := &application{engine: r.Engine, script: s, steps: stepsOf(s), stepOf: map[*statement]*step{}, defined: map[catalog.ID]bool{}}
	for _, st := range a.steps {
		a.stepOf[st.statement] = st
	}
	var err error
	if a.receipts, err = r.Engine.Receipts(a.name()); err != nil {
		return nil, err
	}
	var adopted []engine.Receipt
	if r.Mode == ApplyOrAdopt && len(a.receipts) == 0 {
		if adopted, err = a.adoption(ctx); err != nil {
			return nil, err
		}
		a.note(adopted)
	}
	if err := a.refuseEarly(ctx); err != nil || adopted == nil {
		return a, err
	}
	session, err := r.Engine.NewSession(nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	a.notify(r.Notices, "the database has objects of this script and no record of it, so its writes are taken to have run, except on objects that it now creates")
	return a, session.WithReceipts(ctx, adopted, func() error { return nil })
}

// name leaves the directory out, so that a project can be moved.
func (a *application) name() string { return filepath.Base(a.script.name) }

func (a *application) notify(to io.Writer, format string, args ...any) {
	fmt.Fprintf(to, "%s: NOTICE: %s\n", a.script.name, fmt.Sprintf(format, args...))
}

func (a *application) note(receipts []engine.Receipt) {
	for _, receipt := range receipts {
		a.receipts[receipt.Key] = receipt.Value
	}
}

func (a *application) receipt(st *step, adopted bool) engine.Receipt {
	value := []byte(ran)
	if st.create != nil {
		// Strings and a bool always encode.
		value, _ = json.Marshal(createReceipt{st.digest, st.create.namespace, st.targets[0].Schema, st.create.Name.Name, adopted})
	}
	return engine.Receipt{Script: a.name(), Key: st.key, Value: string(value)}
}

// lastCreate returns the receipt under a key, which is empty if there is none.
func (a *application) lastCreate(key string) (last createReceipt) {
	_ = json.Unmarshal([]byte(a.receipts[key]), &last)
	return last
}

// rehearse visits the steps without running them, in a session that follows the script's settings.
func (a *application) rehearse(ctx context.Context, visit func(*engine.Session, *step) (more bool)) error {
	session, err := a.engine.NewSession(map[string]string{"dialect": string(a.script.dialect)})
	if err != nil {
		return err
	}
	defer session.Close()
	for _, next := range a.script.statements {
		if set, ok := next.parsed.(*ast.Set); ok && (set.Name == searchPath || set.Name == "") {
			// The run itself reports a setting that fails.
			_ = (&client{Runner: Runner{Engine: a.engine, Notices: io.Discard}, script: a.script, statement: next}).run(ctx, session, set)
		} else if st := a.stepOf[next]; st != nil && !visit(session, st) {
			break
		}
	}
	return nil
}

// adoption returns a receipt for every step, if something that the script creates exists.
func (a *application) adoption(ctx context.Context) (receipts []engine.Receipt, err error) {
	found := false
	err = a.rehearse(ctx, func(session *engine.Session, st *step) bool {
		found = found || st.create != nil && slices.ContainsFunc(existing(session, st), func(o *catalog.Object) bool { return o.Statement != nil && o.Kind != catalog.Schema })
		receipts = append(receipts, a.receipt(st, true))
		return true
	})
	if !found {
		return nil, err
	}
	return receipts, err
}

// refuseEarly passes over the objects that a DROP or a rename may yet take out of the way.
func (a *application) refuseEarly(ctx context.Context) error {
	var refusal error
	var removals []*step
	err := a.rehearse(ctx, func(session *engine.Session, st *step) bool {
		switch {
		case st.create == nil:
			if st.removes && a.receipts[st.key] == "" {
				removals = append(removals, st)
			}
		case !slices.ContainsFunc(removals, func(removal *step) bool { return removal.mayRemove(st) }):
			if _, err := a.reconcile(session, st); err != nil {
				refusal = a.script.message(errorSeverity, err, st.statement)
			}
		}
		return refusal == nil
	})
	if err != nil {
		return err
	}
	return refusal
}

// mayRemove allows for what goes with a relation even without CASCADE.
func (st *step) mayRemove(create *step) bool {
	switch create.parsed.(type) {
	case *ast.CreateIndex, *ast.CreateSequence:
		return true
	}
	return st.cascades || slices.ContainsFunc(st.targets, func(target ast.Name) bool { return target.Name == create.create.Name.Name })
}

// execute does what is left to do of a client's statement.
func (a *application) execute(ctx context.Context, session *engine.Session, c *client) error {
	st, todo := a.stepOf[c.statement], c.statement.parsed
	var receipts []engine.Receipt
	switch {
	case st == nil:
	case st.create != nil:
		var refusal *sqlerr.Error
		if todo, refusal = a.reconcile(session, st); refusal != nil {
			return refusal
		}
		if todo != nil && len(existing(session, st)) == 0 {
			receipts = a.forgetting(st)
			a.note(receipts)
		}
		if own := a.receipt(st, false); own.Value != a.receipts[st.key] {
			receipts = append(receipts, own)
		}
	case a.receipts[st.key] != "":
		a.skipped++
		return nil
	default:
		receipts = append(receipts, a.receipt(st, false))
	}
	err := session.WithReceipts(ctx, receipts, func() error {
		if todo == nil {
			return nil
		}
		return c.run(ctx, session, todo)
	})
	if err == nil && st != nil && st.create != nil {
		for _, object := range existing(session, st) {
			if a.defined[object.ID] = true; todo == nil {
				a.notePath(st, object)
			}
		}
	}
	return err
}

// notePath remembers a connector whose relative path has come to mean another place, as when the script has moved.
func (a *application) notePath(create *step, object *catalog.Object) {
	var written string
	switch s := create.parsed.(type) {
	case *ast.CreateSource:
		written = s.Address
	case *ast.CreateSink:
		written = s.Address
	}
	kept, isLocal := a.engine.LocalPath(object.ID)
	meant, err := filepath.Abs(filepath.Join(a.script.Dir, written))
	if isLocal && !filepath.IsAbs(written) && err == nil && meant != filepath.Clean(kept) {
		a.elsewhere = append(a.elsewhere, fmt.Sprintf("%s %q keeps the path %s, and not %s: drop it to have it made anew", object.Kind, object.Name, kept, meant))
	}
}

// forgetting takes back the receipts of what the script goes on to do to an object that is created anew.
// A TRUNCATE or a DROP of several keeps its receipt unless all are new, since the others would lose their rows.
func (a *application) forgetting(create *step) (receipts []engine.Receipt) {
	if len(a.receipts) == 0 {
		return nil
	}
	a.renewed = append(a.renewed, create.targets[0])
	isOld := func(target ast.Name) bool { return !slices.Contains(a.renewed, target) }
	for _, later := range a.steps[create.position+1:] {
		if a.receipts[later.key] != "" && later.create == nil && later.concerns(create) && !slices.ContainsFunc(later.targets, isOld) {
			receipts = append(receipts, engine.Receipt{Script: a.name(), Key: later.key})
		}
	}
	return receipts
}

// report tells what was skipped, and what the script used to create.
func (a *application) report(session *engine.Session, to io.Writer) {
	if a.skipped > 0 {
		a.notify(to, "statements skipped because they have run before: %d", a.skipped)
	}
	for _, notice := range a.elsewhere {
		a.notify(to, "%s", notice)
	}
	for _, key := range slices.Sorted(maps.Keys(a.receipts)) {
		if !strings.HasPrefix(key, createKey) {
			continue
		}
		last := a.lastCreate(key)
		if last.Namespace.Global() {
			last.Schema = ""
		}
		for _, object := range session.Existing(last.Namespace, ast.Name{Schema: last.Schema, Name: last.Name}) {
			if !a.defined[object.ID] {
				a.defined[object.ID] = true
				a.notify(to, "%s %q is no longer in the script, and stays until you drop it", object.Kind, object.Name)
			}
		}
	}
}
