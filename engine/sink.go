package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sinks/registry"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// sink runs one sink's connector: see deliver.go.
type sink struct {
	connector
	def      sinks.Definition
	kind     sinks.Connector
	snapshot bool
	// outlet says that the sink's own view can let go of its rows.
	outlet bool
	// followed is the relation whose changes are sent: for a query, the sink's own view.
	followed catalog.ID
	reader   *logReader
	// order is that of the relation's rows when all are sent.
	order []plan.SortKey

	progress sinkProgress
	// begun says that the sink has its starting point.
	begun bool
	// caughtUp is an epoch up to which there is nothing left to deliver.
	caughtUp int64
	// asked counts the calls of urge. Delivery is at work on what those up to
	// answering have asked for, and the trouble was found after those up to answered.
	asked, answering, answered int64
	gate                       gate
	// staged says that only the gate keeps the sink from committing.
	staged bool
}

// sinkProgress is stored after each commit to the destination.
type sinkProgress struct {
	// Delivered is the last whole epoch that the destination has, or zero before the first.
	Delivered   int64  `json:"delivered,omitempty"`
	State       []byte `json:"state,omitempty"`
	Paused      bool   `json:"paused,omitempty"`
	RowsWritten int64  `json:"rows_written,omitempty"`
	// Began is, until the first commit is stored, the epoch of a snapshot that the destination may have: see sink_resume.go.
	Began int64 `json:"began,omitempty"`
	// Ending is the last epoch of a commit that a sinks.RepeatingWriter may have begun.
	Ending int64 `json:"ending,omitempty"`
	// Replaces says that RESYNC has made if_exists 'replace'.
	Replaces bool `json:"replaces,omitempty"`
	// Appends says that it has made it 'append', and Mending that it has not finished: see sink_resync.go.
	Appends bool `json:"appends,omitempty"`
	Mending bool `json:"mending,omitempty"`
	// Restored is the last epoch of the backup that the sink came from, until it has gone on: see restored.go.
	Restored int64 `json:"restored,omitempty"`
}

// needs returns the epoch after which changes are needed, or zero if none are.
func (p sinkProgress) needs() int64 { return cmp.Or(p.Delivered, p.Began) }

// resolveSink has the connector complete a new sink's definition.
func (x *execution) resolveSink(d *definition, statement *planner.CreateSink) (err error) {
	e := x.engine
	values, err := secretOptions(statement.Secrets).reveal(x.catalog)
	if err != nil {
		return err
	}
	defer func() { err = values.conceal(err) }()
	kind, err := registry.Find(statement.Kind, e.options.Supplied.Sinks)
	if err != nil {
		return err
	}
	if e.options.Supplied.Sinks[statement.Kind] == nil && e.inDataDirectory(statement.Address) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "%s is inside the data directory", statement.Address).WithHint("Write to another directory.")
	}
	def, state, err := kind.Resolve(x.ctx, sinks.Definition{
		Name: d.object.Name, Kind: statement.Kind, Address: statement.Address, Format: statement.Format, Envelope: statement.Envelope,
		Key: statement.Key, Columns: d.object.Columns, Options: values.into(statement.Options), Zone: d.object.Zone,
	}, e.options.BaseDir)
	if err != nil {
		return err
	}
	values.removeFrom(def.Options)
	for _, s := range append(e.sourcesAmong(x.reads.inputs), x.uncommittedSources(x.reads.inputs)...) {
		if readsOutput(s.def, kind, def) {
			return feedbackError(s.def, def)
		}
	}
	if err := e.defineSink(d, def); err != nil {
		return err
	}
	if err := checkDestinationIsFree(d.sink, e.allSinks(), x.catalog); err != nil {
		return err
	}
	d.sink.progress.State = state
	d.record.setSink(def)
	return nil
}

// defineSink completes a definition from what its connector resolved.
func (e *Engine) defineSink(d *definition, def sinks.Definition) (err error) {
	statement := d.build.(*planner.CreateSink)
	s := &sink{def: def, snapshot: true, order: statement.Order, gate: e.restingGate()}
	_, s.outlet = statement.Plan.(*plan.Outlet)
	if s.kind, err = registry.Find(def.Kind, e.options.Supplied.Sinks); err != nil {
		return err
	}
	if _, err := commitInterval(def.Options); err != nil {
		return err
	}
	if value, ok := def.Options["snapshot"]; ok {
		parsed, err := types.ParseValue(types.Of(types.Bool), value, nil)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidParameterValue, "option snapshot must be true or false, not %q", value)
		}
		s.snapshot = parsed.Word != 0
	}
	s.init(e, d.object, connectorOptions{def.Options, statement.Secrets}, s.run, func() bool { return s.progress.Paused })
	if _, releases := s.kind.(sinks.Releaser); releases {
		s.release = s.releaseDestination
	}
	d.sink = s
	return nil
}

func commitInterval(options map[string]string) (time.Duration, error) {
	if value, ok := options["commit_interval"]; ok {
		return parseDuration(value)
	}
	return 0, nil
}

// revealedDefinition has the present options, with the values of secrets.
func (s *sink) revealedDefinition(cat *catalog.Catalog, progress sinkProgress) (def sinks.Definition, values revealed, err error) {
	def = s.def
	if def.Options, values, err = s.revealOptions(cat); err == nil && progress.Replaces {
		def.Options["if_exists"] = "replace"
	} else if err == nil && progress.Appends {
		def.Options["if_exists"] = "append"
	}
	return def, values, err
}

func (s *sink) releaseDestination(ctx context.Context, cat *catalog.Catalog) error {
	progress := s.currentProgress()
	if progress.Restored != 0 {
		return nil
	}
	def, values, err := s.revealedDefinition(cat, progress)
	if err != nil {
		return err
	}
	return values.conceal(s.kind.(sinks.Releaser).Release(ctx, def, progress.State))
}

// releaseIfTransient treats the end of an engine that has no data directory as a DROP, since the sink ends with it.
func (s *sink) releaseIfTransient(ctx context.Context) {
	e := s.engine
	if s.release == nil || e.options.DataDir != "" || e.Err() == nil || s.currentProgress().Delivered == 0 {
		return
	}
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := s.release(ctx, e.catalog.Load()); err != nil {
		e.options.Logger.Warn("a sink could not clean up", "name", s.object.Name, "error", err)
	}
}

// follow, in the sequencer, keeps a relation's changes that the sink has yet to deliver.
func (s *sink) follow(relation catalog.ID, at int64) {
	s.begun, s.followed = s.progress.Delivered != 0, relation
	s.reader, _ = s.engine.changeLogOf(relation, at).newReader(cmp.Or(s.progress.needs(), math.MaxInt64), s.discards())
}

func (s *sink) discards() bool {
	_, discards := s.kind.(sinks.Discarder)
	return discards
}

func (s *sink) currentProgress() sinkProgress {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.progress
}

func (s *sink) save(progress sinkProgress) error {
	return s.saveProgress(func(*epoch) (any, func(), error) {
		return progress, func() { s.progress = progress }, nil
	})
}

func (s *sink) awaitStart(ctx context.Context) error {
	return s.await(ctx, func() (bool, error) {
		if s.begun {
			return true, nil
		}
		return false, s.obstacle(s.progress.Paused)
	})
}

// urge has the sink act at once, and returns when done, which is called under the mutex, holds.
func (s *sink) urge(ctx context.Context, done func() bool) error {
	s.mutex.Lock()
	s.asked++
	asked := s.asked
	s.mutex.Unlock()
	s.start()
	s.poke()
	return s.await(ctx, func() (bool, error) {
		switch {
		case done():
			return true, nil
		case s.trouble != nil && s.answered < asked:
			// The attempt that was asked for may yet find the trouble gone.
			return false, nil
		case s.trouble != nil && s.engine.restingGate() == gateShut:
			return false, s.explain("has failed", s.trouble, "")
		case s.stuckOnValue():
			return false, s.explain("is stalled", s.trouble,
				"It writes every change, so deleting the row does not help. Drop the sink, and create it again with if_exists = 'replace'.")
		}
		return false, s.obstacle(s.progress.Paused)
	})
}

// stuckOnValue reports, under the mutex, whether the trouble is a change that the
// sink's format cannot hold, and that no later change takes back.
func (s *sink) stuckOnValue() bool {
	const dataExceptions = "22"
	logs := s.def.Envelope == "diff" || s.def.Envelope == "inserts"
	return logs && s.progress.Delivered != 0 && s.trouble != nil && !errors.As(s.trouble, new(*dataflow.ViewError)) &&
		strings.HasPrefix(string(sqlerr.From(s.trouble).Code), dataExceptions)
}
