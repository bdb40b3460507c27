package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/storage"
)

// Options configure an engine. The zero value is a database in memory.
type Options struct {
	// DataDir is the data directory. Without one, nothing is kept.
	DataDir string
	// BaseDir is where relative paths start: by default, the working directory.
	BaseDir string
	// Workers is the number of dataflow workers: by default, one for each core.
	Workers int
	// Memory is the budget of the whole process, in bytes: by default, DefaultMemory. See HeapLimit.
	Memory int64
	// StaticSources makes static the mode of sources that name none.
	StaticSources bool
	// Deferred keeps a source from starting until something reads it, and a sink
	// until SYNC, or either until StartConnectors.
	Deferred bool
	// Inert keeps sources, sinks and read_files from ever moving rows, so that definitions can be checked.
	Inert bool
	// Logger takes what goes wrong outside any statement. It may be nil.
	Logger *slog.Logger
	// Supplied has the functions and connectors of this database alone.
	Supplied Supplied

	Testing Testing
}

// Testing varies how an engine works, never what it answers.
type Testing struct {
	// FS replaces the operating system's filesystem for the data directory.
	FS storage.FS
	// SmallBuffers has buffers overflow, and files go to disk, at a few rows. The process as a whole is then not held to Memory.
	SmallBuffers bool
	// BufferBytes is the size of small buffers, if it is not to be 2 KiB.
	BufferBytes int64
	// CheckpointEvery begins one after so many epochs, or if it is negative only when a statement needs one.
	CheckpointEvery int
	// StepRows is how many rows of a large change are stepped at once.
	StepRows int
	// UndoLimit is the bytes of undo past which the oldest reader fails.
	UndoLimit int
	// ChangeLogLimit is the bytes of changes past which the slowest follower fails.
	ChangeLogLimit int
	// MemoryLimit is the bytes of heap past which long statements and connectors fail.
	MemoryLimit uint64
	// DisabledRules names planner rules to leave out.
	DisabledRules []string
	// RowsScale has the planner take relations to be so many times their size.
	RowsScale float64
	// ServicePatience is how long a statement waits for a function whose service only fails.
	ServicePatience time.Duration
	// Now replaces the clock, in microseconds since 1970.
	Now func() int64
}

// Engine is an open database. It is safe for concurrent use.
type Engine struct {
	options Options
	store   *storage.Store
	// graph, apart from its snapshots, belongs to the sequencer.
	graph       *dataflow.Graph
	sequencer   sequencer
	checkpoints checkpoints
	shares      shares
	spills      spill.Pool
	sequences   sequences
	subscribers subscribers
	advisory    advisoryLocks
	sessions    sessionList
	// catalog and epoch are those that were last published.
	catalog atomic.Pointer[catalog.Catalog]
	epoch   atomic.Int64
	// lastID is the highest id that a definition has taken, committed or not.
	lastID atomic.Uint32
	// rejectedOnce counts the records that read_files has left out, and those of dropped sources.
	rejectedOnce atomic.Int64

	// changeLogMemory is the bytes of their entries that are in memory.
	changeLogMemory atomic.Int64
	// identity is that of sources.Definition.
	identity string

	// mutex guards the fields below it.
	mutex     sync.Mutex
	sources   map[catalog.ID]*source
	sinks     map[catalog.ID]*sink
	services  map[catalog.ID]*service
	upstreams map[upstreamName]*upstream
	backfills []*backfill
	// logins counts the sessions of each role that came through a Login.
	logins map[catalog.ID]int
	// deferred is Options.Deferred until StartConnectors.
	deferred bool

	// ctx ends when the engine closes or fails, with the reason as its cause.
	ctx  context.Context
	stop context.CancelCauseFunc
	// users counts statements and connectors, which Close waits for.
	users     sync.WaitGroup
	closeOnce sync.Once
	closeErr  error
	// clockWarning is set while the clock cannot move.
	clockWarning atomic.Pointer[sqlerr.Error]
}

// ErrClosed is the error of whatever is cut short by Close, or comes after it.
var ErrClosed = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

// Open opens a database, recovers it, and starts its connectors.
func Open(options Options) (*Engine, error) {
	options.Workers = cmp.Or(options.Workers, min(runtime.GOMAXPROCS(0), dataflow.MaxWorkers))
	if options.Workers < 1 || options.Workers > dataflow.MaxWorkers {
		return nil, fmt.Errorf("workers must be between 1 and %d, not %d", dataflow.MaxWorkers, options.Workers)
	}
	if err := options.Supplied.check(); err != nil {
		return nil, err
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Memory < 0 {
		return nil, fmt.Errorf("the memory budget must be positive, not %d", options.Memory)
	}
	shares := shareOut(cmp.Or(options.Memory, DefaultMemory()))
	stored := storage.Options{Dir: options.DataDir, FS: options.Testing.FS, Logger: options.Logger, Memory: shares.pebble}
	if shares.stepRows = cmp.Or(options.Testing.StepRows, shares.stepRows); options.Testing.SmallBuffers {
		shares.unloggedBytes, shares.heldRows = 256, 2
		shares.buffers, shares.heap = cmp.Or(options.Testing.BufferBytes, 2<<10), shareOut(DefaultMemory()).heap
		stored.SmallFile, stored.SpareLife = 256, 100*time.Millisecond
	}
	options.Testing.ChangeLogLimit = cmp.Or(options.Testing.ChangeLogLimit, defaultChangeLogLimit)
	options.Testing.MemoryLimit = cmp.Or(options.Testing.MemoryLimit, uint64(shares.heap+shares.heap/4))
	var err error
	if options.BaseDir, err = filepath.Abs(options.BaseDir); err != nil {
		return nil, err
	}
	e := &Engine{options: options, shares: shares, sources: map[catalog.ID]*source{}, sinks: map[catalog.ID]*sink{}, upstreams: map[upstreamName]*upstream{}, deferred: options.Deferred}
	if e.store, err = storage.Open(stored); err != nil {
		return nil, err
	}
	e.graph = dataflow.New(dataflow.Options{
		Workers: options.Workers, Store: e.store, Memory: shares.dataflow, Buffers: shares.buffers, UndoLimit: options.Testing.UndoLimit,
		Report: func(err error) { options.Logger.Error("stored state could not be merged", "error", err) },
	})
	e.spills.Limit, e.spills.BufferBytes, e.spills.Changed = 4*shares.buffers, int(shares.heap/32), e.graph.Reserve
	e.checkpoints.began, e.services = time.Now(), map[catalog.ID]*service{}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	e.sequencer.init()
	e.sequences.init()
	e.sessions.opened = time.Now().UnixMicro()
	if err := e.recover(); err != nil {
		e.stop(err)
		return nil, errors.Join(fmt.Errorf("cannot recover %s: %w", options.DataDir, err), e.Close())
	}
	e.followServices(&catalog.Catalog{}, e.catalog.Load())
	e.users.Add(2)
	go e.keepUpWhenIdle()
	go e.guardConnectors()
	go e.stopWithStorage()
	if !options.Deferred {
		e.StartConnectors()
	}
	return e, nil
}

// StartConnectors ends Options.Deferred, and starts what it held back.
func (e *Engine) StartConnectors() {
	e.mutex.Lock()
	e.deferred = false
	e.mutex.Unlock()
	for _, s := range e.allSources() {
		s.start()
	}
	for _, s := range e.allSinks() {
		s.start()
	}
}

// Done is closed when the engine stops, by Close or because storage failed.
func (e *Engine) Done() <-chan struct{} { return e.ctx.Done() }

// Err says why the engine stopped, and is nil until it has.
func (e *Engine) Err() error { return context.Cause(e.ctx) }

// Close ends statements and connectors, and releases the data directory.
func (e *Engine) Close() error {
	e.closeOnce.Do(func() {
		e.haltServices()
		e.mutex.Lock()
		e.stop(ErrClosed)
		e.mutex.Unlock()
		e.users.Wait()
		if errors.Is(e.Err(), ErrClosed) && e.store.Err() == nil {
			e.takeBackHeadStart()
			e.checkpointAtClose()
		}
		e.graph.Close()
		for _, log := range e.sequencer.logs {
			log.release()
		}
		e.closeErr = e.store.Close()
	})
	return e.closeErr
}

// enter counts a user of the engine, who calls users.Done, unless it has stopped.
func (e *Engine) enter() error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if err := e.Err(); err != nil {
		return err
	}
	e.users.Add(1)
	return nil
}

// OperatorStats describes one live operator.
type OperatorStats = dataflow.OperatorStats

// Operators describes every live operator, upstream ones first.
func (e *Engine) Operators() (stats []OperatorStats, err error) {
	err = e.submit(e.ctx, func(*epoch) error {
		stats = e.graph.Operators()
		return nil
	})
	return stats, err
}
