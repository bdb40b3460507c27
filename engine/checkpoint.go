package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/storage"
)

// A checkpoint is begun once the log after the last one passes any of these.
const (
	// tailReplay is how long it is expected to take to replay.
	tailReplay = time.Second
	tailBytes  = 128 << 20
	tailAge    = 15 * time.Second
)

const (
	// coldEntry is what a replay spends on an entry that the first run had in memory, and on those that it read beside it.
	coldEntry = 3 * time.Microsecond
	// longestTail is the stepping that may await a checkpoint. An epoch that passes it is committed as one.
	longestTail = 2 * time.Second
	// checkpointRetry is the pause after one that failed.
	checkpointRetry = time.Second
)

// checkpoints has the state written out. One of a published epoch is written beside
// later epochs. An epoch that adds operators is committed as one, and one that drops any
// takes them out of the last, so a replay never has to add, drop or fill any.
type checkpoints struct {
	// writing is held from the beginning of one to its end. It is taken only in the sequencer, or while that is not running.
	writing sync.Mutex
	// unsaved is the stepping, in nanoseconds, that those which have not been written were to cover.
	unsaved  atomic.Int64
	failedAt atomic.Int64
	// wasLarger is what checkpointIsSmaller last found.
	wasLarger atomic.Bool

	// The rest belongs to the sequencer. Began is when the latest did, and merges the graph's count then.
	tail   tail
	began  time.Time
	merges int64
}

// awaitWriting returns once none is being written. It is called in the sequencer, so none begins meanwhile.
func (c *checkpoints) awaitWriting() {
	c.writing.Lock()
	defer c.writing.Unlock()
}

// tail is the log since the latest checkpoint began.
type tail struct {
	epochs      int
	rows, bytes int64
	stepping    time.Duration
	// dirty is the graph's count as of so many rows.
	dirty, dirtyAt int64
}

func (e *Engine) durable() bool { return e.options.DataDir != "" }

func planCodec(cat *catalog.Catalog) dataflow.PlanCodec {
	return dataflow.PlanCodec{
		Encode: planner.EncodePlan,
		Decode: func(encoded []byte) (plan.Node, []plan.Expr, error) { return planner.DecodePlan(cat, encoded) },
	}
}

// checkpointIsDue is called between epochs.
func (e *Engine) checkpointIsDue() bool {
	const rowsBetweenCounts = 1 << 14
	c, t := &e.checkpoints, &e.checkpoints.tail
	if !e.durable() || time.Now().UnixNano()-c.failedAt.Load() < int64(checkpointRetry) {
		return false
	}
	if t.bytes == 0 {
		// The files that merges have replaced stay until there is one.
		merges, underWay := e.graph.Merges()
		return merges != c.merges && !underWay || c.failedAt.Load() != 0
	}
	if t.rows-t.dirtyAt >= rowsBetweenCounts {
		t.dirty, t.dirtyAt = int64(e.graph.Dirty()), t.rows
	}
	if every := e.options.Testing.CheckpointEvery; every > 0 && t.epochs >= every {
		return true
	} else if every < 0 {
		return false
	}
	return t.stepping+time.Duration(t.dirty)*coldEntry >= tailReplay || t.bytes >= tailBytes || time.Since(c.began) >= tailAge
}

// checkpointIfDue begins one in the background. It is called between epochs.
func (e *Engine) checkpointIfDue() {
	if !e.checkpointIsDue() || !e.checkpoints.writing.TryLock() {
		return
	}
	if e.enter() != nil {
		e.checkpoints.writing.Unlock()
		return
	}
	p := e.beginCheckpoint(e.epoch.Load(), nil)
	go func() {
		defer e.users.Done()
		_ = p.commit(e.ctx) // It has been logged.
	}()
}

// checkpoint returns once one of the latest epoch is on disk. It holds up no commit.
func (e *Engine) checkpoint(ctx context.Context) error {
	for e.durable() {
		var done chan error
		err := e.submit(ctx, func(ep *epoch) error {
			if err := ep.requireUnused(); err != nil {
				return err
			}
			if e.checkpoints.writing.TryLock() {
				// It cannot wait for submit to return, since a later request of the epoch may wait for it.
				p := e.beginCheckpoint(e.epoch.Load(), nil)
				done = make(chan error, 1)
				go func() { done <- p.commit(ctx) }()
			}
			return nil
		})
		if done != nil {
			return cmp.Or(<-done, err)
		}
		if err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}

// shortenTail leaves little for the checkpoint of a definition to write while commits wait.
func (e *Engine) shortenTail(ctx context.Context) error {
	const short = 20 * time.Millisecond
	long := false
	err := e.submit(ctx, func(*epoch) error {
		long = e.durable() && e.checkpoints.tail.stepping+time.Duration(e.checkpoints.unsaved.Load()) > short
		return nil
	})
	if err != nil || !long {
		return err
	}
	return e.checkpoint(ctx)
}

// pendingCheckpoint has been begun, and must be ended.
type pendingCheckpoint struct {
	engine *Engine
	storage.Checkpoint
	graph *dataflow.Checkpoint
	logs  map[catalog.ID]*changeLog
	// transient has the relations whose logs it keeps nothing of.
	transient []catalog.ID
	// open has the outputs of the epoch if that is not published yet, and is otherwise nil.
	open *[]dataflow.Output
	// held has the files that it has a reference to, besides the graph's.
	held []store.File
	err  error
}

// beginCheckpoint is called in the sequencer, with the checkpoints' mutex held.
func (e *Engine) beginCheckpoint(at int64, open *[]dataflow.Output) *pendingCheckpoint {
	c := &e.checkpoints
	p := &pendingCheckpoint{engine: e, Checkpoint: storage.Checkpoint{Epoch: at}, logs: map[catalog.ID]*changeLog{}, open: open}
	for id, log := range e.sequencer.logs {
		switch _, unnamed := e.sequencer.unnamed[id]; {
		case unnamed:
		case log.isTransient():
			p.transient = append(p.transient, id)
		default:
			p.logs[id] = log
		}
	}
	c.unsaved.Add(int64(c.tail.stepping))
	c.tail, c.began = tail{}, time.Now()
	c.merges, _ = e.graph.Merges()
	p.err = sqlerr.Guard(func() (err error) {
		p.graph, err = e.graph.BeginCheckpoint(open != nil, planCodec(nil))
		return err
	})
	return p
}

// write writes the files, and completes the records.
func (p *pendingCheckpoint) write(ctx context.Context) error {
	if p.err != nil {
		return p.err
	}
	return sqlerr.Guard(func() error {
		if err := p.graph.Write(ctx, p.open != nil); err != nil {
			return err
		}
		p.Records = p.graph.Records
		for _, id := range p.transient {
			p.Records[fmt.Sprint(logRecord, id)] = encodeJSON(p.Epoch)
		}
		for id, log := range p.logs {
			if err := log.addTo(p, id); err != nil {
				return err
			}
		}
		p.Files = append(append(p.Files, p.graph.Files...), p.held...)
		return nil
	})
}

// commit ends one of a published epoch.
func (p *pendingCheckpoint) commit(ctx context.Context) error {
	err := p.write(ctx)
	if err == nil {
		err = p.engine.store.WriteCheckpoint(&p.Checkpoint)
	}
	p.end(err)
	return err
}

func (p *pendingCheckpoint) end(err error) {
	e, c := p.engine, &p.engine.checkpoints
	if p.graph != nil {
		p.graph.Close()
	}
	for _, f := range p.held {
		f.Release()
	}
	if err == nil {
		c.unsaved.Store(0)
		c.failedAt.Store(0)
	} else if c.failedAt.Swap(time.Now().UnixNano()) == 0 && !errors.Is(err, context.Canceled) {
		e.options.Logger.Error("a checkpoint could not be written, so the log grows until one can", "error", err)
	}
	c.writing.Unlock()
}

// commitToStore commits an epoch: as a checkpoint if a replay of it would be impossible or long, or if that is smaller, and otherwise to the log.
func (e *Engine) commitToStore(ep *epoch, outputs []dataflow.Output) error {
	c := &e.checkpoints
	long := c.tail.stepping+time.Duration(c.unsaved.Load()) > longestTail && c.failedAt.Load() == 0 && e.options.Testing.CheckpointEvery >= 0
	needed := e.durable() && (ep.redefines || long || e.graph.HasFlushed() || len(e.graph.Failures()) > 0)
	if needed {
		c.writing.Lock()
	}
	if needed || e.checkpointIsSmaller(ep, outputs) && c.writing.TryLock() {
		p := e.beginCheckpoint(ep.time, &outputs)
		err := p.write(context.Background())
		if err == nil {
			ep.write.Checkpoint(&p.Checkpoint)
			err = ep.write.Commit()
			p.end(err)
			return err
		}
		if p.end(err); ep.redefines {
			ep.write.Abandon()
			return err
		}
	}
	if err := e.logUnstaged(ep); err != nil {
		ep.write.Abandon()
		return err
	}
	if c.tail.epochs++; e.durable() && ep.drops {
		c.writing.Lock()
		defer c.writing.Unlock()
		if err := e.pruneCheckpoint(ep); err != nil {
			ep.write.Abandon()
			return err
		}
	}
	return ep.write.Commit()
}

// pruneCheckpoint takes out what has been dropped. That writes no state, so it works on a full disk, and frees it.
func (e *Engine) pruneCheckpoint(ep *epoch) error {
	_, records := e.store.LastCheckpoint()
	names, files, err := e.graph.Obsolete(records)
	if err != nil {
		return err
	}
	logs, logFiles, err := e.obsoleteLogs(records)
	if err == nil && len(names)+len(logs) > 0 {
		ep.write.Prune(append(names, logs...), append(files, logFiles...))
	}
	return err
}

// checkpointAtClose spares the next start its replay. Nothing else is running.
func (e *Engine) checkpointAtClose() {
	c := &e.checkpoints
	if merges, _ := e.graph.Merges(); !e.durable() || c.tail.bytes == 0 && merges == c.merges && c.failedAt.Load() == 0 {
		return
	}
	c.writing.Lock()
	// Without it nothing is lost.
	_ = e.beginCheckpoint(e.epoch.Load(), nil).commit(context.Background())
}
func (x *execution) runCheckpoint() error {
	if !x.engine.catalog.Load().IsSuperuser(x.userID()) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "must be superuser to do CHECKPOINT")
	}
	return x.engine.checkpoint(x.ctx)
}
