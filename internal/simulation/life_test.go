package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// life is one run of the engine, from its recovery to its crash.
type life struct {
	*world
	plan   lifePlan
	disk   *disk
	engine *engine.Engine
	// ctx ends at the crash.
	ctx context.Context
	// defining says that a definition is under way.
	defining atomic.Bool
	// commits has, for each source, the way to its connector.
	commits map[string]chan func(sources.Definition, sources.Host)
}

func (w *world) live(plan lifePlan) {
	w.note("life: %+v", plan)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l := &life{world: w, plan: plan, ctx: ctx, commits: map[string]chan func(sources.Definition, sources.Host){}}
	l.disk = &disk{world: w.name, memory: w.memory, survivor: w.memory, random: w.fork(), unsynced: plan.unsynced, onCrash: cancel}
	for name := range w.feeds {
		l.commits[name] = make(chan func(sources.Definition, sources.Host))
	}
	w.destinations.changeMoods(plan.last)
	if l.recover() {
		l.work()
		if err := l.engine.Close(); err != nil && !l.isHarmed() {
			l.fail(fmt.Errorf("closing: %w", err))
		}
	}
	l.disk.set(func() {
		if w.memory = l.disk.survivor; l.disk.crashed.Load() {
			w.note("crash: %s", l.disk.crashedIn)
			w.counts.add(crashesIn(l.disk.crashedIn), 1)
			w.crashes++
		}
	})
	w.counts.add(failedOperations, int(l.disk.faults.Load()))
}

func (l *life) isHarmed() bool { return l.disk.crashed.Load() || l.disk.faults.Load() > 0 }

// isOver reports whether answers no longer tell what is on disk.
func (l *life) isOver() bool {
	return l.disk.crashed.Load() || l.engine.Err() != nil || l.found() != nil
}

// recover reports whether the engine is open.
func (l *life) recover() bool {
	d, p := l.disk, l.plan
	if p.aim == inRecovery && p.faulty {
		d.fault = l.randomFault(l.recoveryLength/4+1, true)
	} else if p.aim == inRecovery {
		d.crash = l.aimedCrash()
	}
	var err error
	l.engine, err = engine.Open(engine.Options{
		DataDir: dataDir, Workers: p.workers, Memory: p.memory, Logger: slog.New(slog.NewTextHandler(l.world, nil)),
		Supplied: engine.Supplied{
			Sources: map[string]sources.Connector{"feed": feedConnector{l}},
			Sinks:   map[string]sinks.Connector{"undoing": sinkConnector{l, false}, "transactional": sinkConnector{l, true}},
		},
		Testing: engine.Testing{
			FS: d.mount(l.dropped), SmallBuffers: p.smallBuffers, CheckpointEvery: p.checkpointEvery, StepRows: p.stepRows,
			// Other worlds share the heap.
			MemoryLimit: math.MaxUint64, Now: func() int64 { return l.now().UnixMicro() },
		},
	})
	switch {
	case err == nil:
		d.set(func() { d.crash, d.fault, l.recoveryLength = trigger{}, fault{}, d.operations })
	case !l.isHarmed():
		l.failWith("recovery", err)
	case !d.crashed.Load():
		l.counts.add(recoveriesFailed, 1)
	}
	return err == nil
}

func (l *life) work() {
	if !l.isSetUp && l.isHarmed() {
		return
	}
	if !l.isSetUp {
		l.setUp()
	} else if l.isHarmed() {
		l.awaitCommit()
	}
	if l.check(); l.plan.faulty && l.plan.aim != inRecovery {
		l.sufferFault()
	}
	if l.plan.last {
		l.act(l.plan.steps, nil)
		l.check()
		l.checkForLeaks()
	} else {
		l.crash()
	}
	if err := l.engine.Err(); err != nil && !l.isHarmed() {
		l.failWith("the engine has stopped", err)
	}
}

// sufferFault has the disk fail under load, and then mends it. An engine that has not stopped must go on.
func (l *life) sufferFault() {
	d, f := l.disk, l.randomFault(20, l.random.IntN(3) == 0)
	d.set(func() { d.fault = f })
	// Sources wait for as long as the disk is full, so it is mended by the clock too.
	mend := func() { d.set(func() { d.fault = fault{} }) }
	timer := time.AfterFunc(100*time.Millisecond, mend)
	l.act(40, nil)
	timer.Stop()
	mend()
	if d.faults.Load() == 0 {
		return
	}
	l.awaitCommit()
	if l.check(); l.isOver() {
		l.counts.add(faultsStopping, 1)
	} else {
		l.counts.add(faultsSurvived, 1)
	}
}

// awaitCommit follows a fault, which may have held up writes and the clock.
func (l *life) awaitCommit() {
	s := l.connect()
	defer s.close()
	l.eventually(func() string {
		if s.write(l.ctx, "UPDATE pulse SET beats = beats + 1") == refused {
			return "writes are refused on a mended disk"
		}
		return ""
	})
}

// crash acts until it comes. One that misses its aim for long comes anywhere.
func (l *life) crash() {
	const stepsOfAim = 150
	d, aimed := l.disk, l.aimedCrash()
	switch l.plan.aim {
	case inShutdown:
		l.act(l.plan.steps, nil)
		d.set(func() { d.crash = aimed })
		return
	case whileIdle:
		l.act(l.plan.steps, nil)
	default:
		l.act(l.plan.steps+2*stepsOfAim, func(step int) {
			switch step - l.plan.steps {
			case 0:
				d.set(func() { d.crash = aimed })
			case stepsOfAim:
				d.set(func() { d.crash = trigger{matches: anyOperation} })
			}
		})
	}
	d.set(func() { d.crashDuring(whileIdle) })
}

// act has the actors take so many steps between them, or fewer if the life ends.
func (l *life) act(steps int, before func(step int)) {
	var taken atomic.Int64
	var acting sync.WaitGroup
	actors := l.actors
	if l.plan.calm {
		actors = []actor{l.definer, pick(l.random, l.writers...)}
	}
	for _, a := range actors {
		acting.Go(func() {
			s := l.connect()
			defer s.close()
			for step := int(taken.Add(1)) - 1; step < steps && !l.isOver(); step = int(taken.Add(1)) - 1 {
				if before != nil {
					before(step)
				}
				a.act(s)
			}
		})
	}
	acting.Wait()
	for _, w := range l.writers {
		w.finishReading()
	}
}

func (l *life) check() {
	s := l.connect()
	defer s.close()
	for _, a := range l.actors {
		if !l.isOver() {
			a.check(s)
		}
	}
	operators, _ := l.engine.Operators() // There are none once it has stopped.
	for _, operator := range operators {
		l.counts.add(checksOf(operator.Kind), 1)
	}
}

// checkForLeaks drops everything. The files then go, once the runs of what the system keeps have been merged.
func (l *life) checkForLeaks() {
	s := l.connect()
	defer s.close()
	s.read("DROP TABLE items, links, bursts, pulse CASCADE; DROP SOURCE orders CASCADE; DROP SOURCE clicks CASCADE; CHECKPOINT")
	l.eventually(func() string {
		names, _ := l.memory.List(filesDir)
		l.disk.set(func() {
			names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(l.disk.undeleted, filesDir+"/"+name) })
		})
		if len(names) > 0 {
			return fmt.Sprintf("%d files are left of nothing: %v", len(names), names)
		}
		l.counts.add(leakChecks, 1)
		return ""
	})
}

// eventually waits until there is no complaint, or the life is over.
func (l *life) eventually(complaint func() string) {
	for deadline := time.Now().Add(patience); !l.isOver(); time.Sleep(500 * time.Microsecond) {
		if text := complaint(); text == "" {
			return
		} else if time.Now().After(deadline) {
			l.fail(fmt.Errorf("still, %s", text))
		}
	}
}

// outcome is what a client knows of a statement.
type outcome string

const (
	acknowledged outcome = "acknowledged"
	// refused has changed nothing.
	refused outcome = "refused"
	// unknown has taken effect wholly or not at all.
	unknown outcome = "unknown"
)

// outcomeOf judges an answer that has just come. Errors other than the allowed ones need a fault of the disk as their excuse.
func (l *life) outcomeOf(what string, err error, allowed ...sqlerr.Code) outcome {
	switch {
	case l.disk.crashed.Load():
		return unknown
	case err == nil:
		return acknowledged
	case l.engine.Err() != nil:
		return unknown
	}
	if l.isHarmed() {
		// A definition that the disk refuses can cost the open transactions their snapshots.
		allowed = append(allowed, sqlerr.IOError, sqlerr.DiskFull, sqlerr.SnapshotTooOld)
	}
	if !slices.Contains(allowed, sqlerr.From(err).Code) {
		l.failWith(what, err)
	}
	return refused
}

func (l *life) failWith(what string, err error) {
	cause := sqlerr.From(err)
	if cause.Code == sqlerr.DataCorrupted || cause.Code == sqlerr.UndefinedTable {
		err = fmt.Errorf("%w: %w", errLoss, err)
	}
	l.fail(fmt.Errorf("%.300s: %s: %w %s", strings.Join(strings.Fields(what), " "), cause.Code, err, cause.Detail))
}
