package engine

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/registry"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// source runs one source's connector.
type source struct {
	connector
	kind sources.Connector
	def  sources.Definition
	// settings are as of CREATE. Those that the engine heeds cannot be altered.
	settings sources.Settings
	// timeColumn is the position of the column that has a watermark, or -1.
	timeColumn int
	// upstream is nil unless the source is read together with others.
	upstream *upstream

	progress sourceProgress
	// A look is one full reading of the upstream. They are numbered from the
	// start of the process: begun is the last to begin, done the last to be
	// committed, and troubled the last to have stalled.
	begun, done, troubled int64
	// seenAt is when the look that is done began.
	seenAt int64
	// finished says that the connector has returned, having nothing more to read.
	finished bool
	// joined is set while the source is a member of its upstream's run, and takes how that ends for it.
	joined chan error
	// handler, if set, takes the requests for the source's route.
	handler http.Handler
}

// sourceProgress is stored in the epoch of each of a source's changes.
type sourceProgress struct {
	// LoadedAt is the epoch by which all that existed at CREATE was in, or zero.
	LoadedAt int64 `json:"loaded_at,omitempty"`
	// Final says that views may take it to have ended for good.
	Final        bool   `json:"final,omitempty"`
	Paused       bool   `json:"paused,omitempty"`
	Resync       bool   `json:"resync,omitempty"`
	Position     string `json:"position,omitempty"`
	RowsRead     int64  `json:"rows_read,omitempty"`
	RowsRejected int64  `json:"rows_rejected,omitempty"`
	LastCommitAt int64  `json:"last_commit_at,omitempty"`
	// Restored is the last epoch of the backup that the source came from, until it has gone on: see restored.go.
	Restored int64 `json:"restored,omitempty"`
	// Watermark is nil until there is one: see source_watermark.go.
	Watermark *int64 `json:"watermark,omitempty"`
	// RowsLate counts the rows rejected for their time, and LateListed those of them that RowsRejected does.
	RowsLate   int64 `json:"rows_late,omitempty"`
	LateListed int64 `json:"late_listed,omitempty"`
}

// rowsMissing counts the rejected records, listed or not.
func (p sourceProgress) rowsMissing() int64 { return p.RowsRejected + p.RowsLate - p.LateListed }

// resolveSource has the connector complete a new source's definition.
func (x *execution) resolveSource(d *definition, statement *planner.CreateSource) error {
	kind, err := registry.Find(statement.Kind, x.engine.options.Supplied.Sources)
	if err != nil {
		return err
	}
	def := sources.Definition{
		Name: d.object.Name, Kind: statement.Kind, Address: statement.Address, Format: statement.Format, Envelope: statement.Envelope,
		Columns: slices.Clone(d.object.Columns), Defaults: statement.Defaults, Key: d.object.Key, Options: statement.Options, Zone: d.object.Zone,
		Database: x.engine.identity, StaticByDefault: x.engine.options.StaticSources,
	}
	for _, include := range statement.Include {
		def.Include = append(def.Include, sources.Include{Metadata: include.Metadata, Column: types.Column{Name: include.Column}})
	}
	values, err := secretOptions(statement.Secrets).reveal(x.catalog)
	if err != nil {
		return err
	}
	def.Options = values.into(def.Options)
	if def, err = kind.Resolve(x.ctx, def, x.engine.options.BaseDir); err != nil {
		return values.conceal(err)
	}
	values.removeFrom(def.Options)
	if err := x.engine.defineSource(d, def); err != nil {
		return err
	}
	// Its views must all be there before its rows pass.
	d.source.progress.Paused = d.source.settings.Unstored && !x.engine.options.Deferred
	d.record.describe(d.object, nil)
	d.record.setSource(def)
	return nil
}

// defineSource completes a definition from what its connector resolved.
func (e *Engine) defineSource(d *definition, def sources.Definition) error {
	kind, err := registry.Find(def.Kind, e.options.Supplied.Sources)
	if err != nil {
		return err
	}
	def.Database = e.identity
	s := &source{kind: kind, def: def}
	if s.settings, err = sources.ParseSettings(def.Options, e.options.StaticSources); err != nil {
		return err
	}
	if s.settings.Unstored && len(def.Key) > 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a source with keep = 'none' cannot have a PRIMARY KEY").
			WithHint("Checking a key needs the rows. Leave out one or the other.")
	}
	if s.timeColumn, err = findTimeColumn(def, s.settings.TimeColumn); err != nil {
		return err
	}
	if s.isEndless() {
		d.object.Bound = &planner.Stream{Source: plan.ID(d.object.ID), TimeColumn: s.timeColumn, Unstored: s.settings.Unstored}
	}
	// A source that names mode 'static' is read once; one that is static by default, once in each run.
	once := s.settings.Static && !e.options.StaticSources
	s.init(e, d.object, connectorOptions{def.Options, d.build.(*planner.CreateSource).Secrets}, s.run, func() bool {
		return s.progress.Paused || s.finished || once && s.progress.LoadedAt != 0 && !s.progress.Resync
	})
	if sharer, shares := kind.(sources.Sharer); shares {
		s.upstream = e.upstreamOf(sharer, def)
		s.wake, s.release = s.upstream.wake, s.releaseUpstream
	}
	d.source, d.object.Columns, d.object.Key = s, def.RowColumns(), def.Key
	return nil
}

// isEndless reports whether the source has said how its views may do without its old rows.
func (s *source) isEndless() bool { return s.timeColumn >= 0 || s.settings.Unstored }

func (s *source) run(ctx context.Context) (err error) {
	defer func() { s.update(func() { s.finished = err == nil && ctx.Err() == nil }) }()
	if stays, err := s.staysEnded(); stays || err != nil {
		return err
	}
	if s.upstream != nil {
		return s.upstream.join(ctx, s)
	}
	defer s.releaseMemory()
	return sqlerr.Guard(func() error {
		host, err := s.newHost(ctx, false)
		if err != nil {
			return err
		}
		return host.revealed.conceal(s.kind.Run(ctx, host.def, host.settings, host))
	})
}

func (s *source) releaseUpstream(ctx context.Context, cat *catalog.Catalog) error {
	def := s.def
	def.Restored = s.currentProgress().Restored != 0
	options, values, err := s.revealOptions(cat)
	if def.Options = options; err != nil {
		return err
	}
	return values.conceal(s.upstream.release(ctx, def))
}

func (s *source) currentProgress() sourceProgress {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.progress
}

func (s *source) loadedAt() int64 { return s.currentProgress().LoadedAt }

// commit changes the progress, in an epoch in which change may also do more.
func (s *source) commit(change func(*epoch, *sourceProgress) error) error {
	return s.saveProgress(func(ep *epoch) (any, func(), error) {
		progress := s.currentProgress()
		err := change(ep, &progress)
		return progress, func() { s.progress = progress }, err
	})
}

func (s *source) savePaused(paused bool) error {
	return s.commit(func(_ *epoch, progress *sourceProgress) error {
		progress.Paused = paused
		return nil
	})
}

// ended reports, under the mutex, that the source has all the rows it will ever have.
func (s *source) ended() bool {
	return !s.running && !s.pausing && !s.progress.Paused && s.failure == nil && s.idle()
}

// requestLook asks for a look that begins after now, and returns its number.
func (s *source) requestLook() int64 {
	s.mutex.Lock()
	look := s.begun + 1
	s.mutex.Unlock()
	s.start()
	s.poke()
	return look
}

func (s *source) awaitLook(ctx context.Context, look int64) error {
	return s.await(ctx, func() (bool, error) {
		if s.done >= look || s.ended() {
			return true, nil
		}
		if s.trouble != nil && s.troubled < look && s.begun <= look {
			// The look that was asked for may yet find the trouble gone.
			return false, nil
		}
		return false, s.obstacle(s.progress.Paused)
	})
}

// awaitReadable waits for the first look since the process began, so that a
// read after a restart sees what changed meanwhile. A source that cannot look
// is read as it is, with a warning, provided that it was ever loaded.
func (s *source) awaitReadable(ctx context.Context) (warning, err error) {
	s.start()
	err = s.await(ctx, func() (bool, error) {
		switch obstacle := s.obstacle(s.progress.Paused); {
		case obstacle == nil:
			return s.done > 0 || s.ended(), nil
		case s.progress.LoadedAt == 0:
			return false, obstacle
		case !s.progress.Paused:
			warning = obstacle
		}
		return true, nil
	})
	return warning, err
}

// awaitSources waits until the sources under the statement can be read, and
// warns of what they lack.
func (x *execution) awaitSources() error {
	if x.engine.options.Inert {
		return nil
	}
	if slices.Contains(x.reads.named, sourceErrors.ID) {
		defer x.waitForConnectors()()
		// The list is complete once every source has been read. One that cannot be is no reason to hide it.
		for _, s := range x.engine.allSources() {
			if _, _ = s.awaitReadable(x.ctx); x.ctx.Err() != nil {
				return x.ctx.Err()
			}
		}
	}
	under := x.engine.sourcesAmong(x.reads.inputs)
	if len(under) > 0 {
		defer x.waitForConnectors()()
	}
	for _, s := range under {
		s.start()
	}
	for _, s := range under {
		warning, err := s.awaitReadable(x.ctx)
		if err != nil {
			return err
		}
		if warning != nil {
			stale := *sqlerr.From(warning)
			stale.Code = sqlerr.Warning
			x.notify(Warning, &stale)
		}
		if rejected := s.currentProgress().rowsMissing(); rejected > 0 {
			x.notify(Warning, rejectionWarning(s.object.Label(), rejected))
		}
	}
	return x.noteServices()
}

// sourcesAmong returns the sources of those objects that have one.
func (e *Engine) sourcesAmong(objects []*catalog.Object) (found []*source) {
	for _, object := range objects {
		if object.Kind != catalog.Source {
			continue
		}
		if s := e.source(object.ID); s != nil {
			found = append(found, s)
		}
	}
	return found
}

// RejectedRecords returns how many records freshet.source_errors lists, or did for a dropped source, and read_files has left out.
func (e *Engine) RejectedRecords() int64 {
	total := e.rejectedOnce.Load()
	for _, s := range e.allSources() {
		total += s.currentProgress().rowsMissing()
	}
	return total
}

// cloneOptions never returns nil, so connectors can add to the result.
func cloneOptions(options map[string]string) map[string]string {
	clone := make(map[string]string, len(options))
	maps.Copy(clone, options)
	return clone
}
