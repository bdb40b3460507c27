package engine

import (
	"context"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// sourceHost is the sources.Host of one run of a connector.
type sourceHost struct {
	source *source
	ctx    context.Context
	// def has the present options, with the values of secrets.
	def      sources.Definition
	settings sources.Settings
	revealed revealed
	// unused is set once unread has asked the graph.
	unused []bool
	times  timekeeper
	// settled, under settling, says that the state has no parts but those of the open change.
	settling sync.Mutex
	settled  bool
}

// newHost reveals no secrets for a source that is resting.
func (s *source) newHost(ctx context.Context, resting bool) (h *sourceHost, err error) {
	e := s.engine
	h = &sourceHost{source: s, ctx: ctx, def: s.def}
	if h.def.Options = s.currentOptions().values; !resting {
		if h.def.Options, h.revealed, err = s.revealOptions(e.catalog.Load()); err != nil {
			return nil, err
		}
	}
	h.settings, err = sources.ParseSettings(h.def.Options, e.options.StaticSources)
	h.settings.Transient, h.settings.Resync = e.options.DataDir == "", s.currentProgress().Resync
	h.def.Restored, h.def.Memory = s.currentProgress().Restored != 0, s.memory
	h.settings.Once = h.settings.Static && h.settings.Transient && e.options.StaticSources
	return h, err
}

func (h *sourceHost) Stored(keys *batch.Batch, visit func(*batch.Batch) error) error {
	object := h.source.object
	all := scanAll(object.ID, object.Columns)
	if keys == nil {
		return h.query(all, visit)
	}
	return h.query(lookupOf(object, object, keys, all.Columns), visit)
}

// query reads the latest epoch, unless the source is no longer in it.
func (h *sourceHost) query(root plan.Node, visit func(*batch.Batch) error) error {
	e, object := h.source.engine, h.source.object
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	if catalogOf(snapshot).ByID(object.ID) == nil {
		return droppedError(object)
	}
	return snapshot.Query(h.ctx, dataflow.Query{Plan: root, Env: &dataflow.Env{}}, visit)
}

func (h *sourceHost) Wake() <-chan struct{} { return h.source.wake }

func (h *sourceHost) Looking() func() {
	s := h.source
	var look int64
	began := s.engine.now()
	s.update(func() {
		s.begun++
		look = s.begun
	})
	return func() {
		if h.endLook() != nil {
			// The source was dropped or the engine has stopped, which ends the wait too.
			return
		}
		s.update(func() { s.done, s.seenAt = max(s.done, look), max(s.seenAt, began) })
	}
}

func (h *sourceHost) Log(event string, cause error) {
	h.source.engine.options.Logger.Warn(event, "name", h.source.object.Name, "cause", h.revealed.conceal(cause))
}

func (h *sourceHost) Stalled(err error) {
	s, err := h.source, h.revealed.conceal(err)
	s.update(func() {
		if err != nil && s.trouble == nil {
			s.engine.options.Logger.Warn("source stalled", "name", s.object.Name, "error", err)
		}
		if s.trouble = err; err != nil {
			s.troubled = s.begun
		}
	})
}

// whileDiskIsFull shows the source as stalled, and tries again, for as long as try fails for that reason.
func (h *sourceHost) whileDiskIsFull(try func() error) error {
	const pause = 250 * time.Millisecond
	for stalled := false; ; stalled = true {
		err := try()
		if err == nil || sqlerr.From(err).Code != sqlerr.DiskFull || h.settings.Static {
			if stalled {
				h.Stalled(nil)
			}
			return err
		}
		h.Stalled(err)
		select {
		case <-h.ctx.Done():
			return h.ctx.Err()
		case <-time.After(pause):
		}
	}
}
