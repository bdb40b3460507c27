package simulation

import (
	"math"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// lifePlan is what is in store for one run of the engine.
type lifePlan struct {
	workers, checkpointEvery, stepRows int
	memory                             int64
	smallBuffers                       bool
	// steps is how many the actors take before the crash is aimed.
	steps int
	// aim is where the crash is meant to come. What counts is where it does.
	aim activity
	// unsynced is that of the disk.
	unsynced int
	// faulty has the disk fail for a while first: during recovery if the aim is that.
	faulty bool
	// calm rests all actors but the definer and one writer, since definitions take longest.
	calm bool
	// last ends the life by dropping everything, and not by a crash.
	last bool
}

func (w *world) planLife() lifePlan {
	r := w.random
	p := lifePlan{
		workers: 1 + (w.workers+r.IntN(3))%4, checkpointEvery: pick(r, -1, 0, 2, 5, 20), stepRows: pick(r, 0, 7, 32),
		memory: pick[int64](r, 1, 1, 100<<10, 400<<10, 1<<30), smallBuffers: r.IntN(5) > 0, steps: r.IntN(30),
		aim:      pick(r, inRecovery, inRecovery, inCommit, inCommit, inCheckpoint, inCheckpoint, inEviction, inEviction, inMerge, inDefinition, inDefinition, inOther, inShutdown, whileIdle),
		unsynced: pick(r, killed, 0, 0, 10, 50, 90, 100), faulty: r.IntN(6) == 0, calm: r.IntN(5) == 0,
	}
	switch p.aim {
	case inEviction, inMerge:
		p.memory, p.smallBuffers = pick[int64](r, 1, 100<<10), true
	case inDefinition:
		p.memory, p.calm, p.steps = pick[int64](r, 1, 400<<10, 1<<30), true, p.steps/2
	case inCheckpoint:
		p.memory, p.checkpointEvery = max(p.memory, 400<<10), pick(r, 2, 5)
	}
	if w.workers = p.workers; w.adjust != nil {
		w.adjust(&p)
	}
	return p
}

func (w *world) planLastLife() lifePlan {
	p := w.planLife()
	p.aim, p.last, p.smallBuffers, p.steps = inOther, true, true, 100
	return p
}

// aimedCrash returns a trigger that is likely to fire in the activity that the plan aims at.
func (l *life) aimedCrash() trigger {
	writes := func(op errorfs.Op) bool { return op.Kind.ReadOrWrite() == errorfs.OpIsWrite }
	t := trigger{skips: l.random.IntN(12)}
	switch l.plan.aim {
	case inRecovery:
		t.matches, t.skips = anyOperation, l.random.IntN(l.recoveryLength)
	case inCommit:
		t.matches = func(op errorfs.Op) bool { return writes(op) && !isDataFile(op.Path) }
	case inCheckpoint:
		t.matches = func(errorfs.Op) bool { return calledFrom(checkpointFrame) }
	case inEviction:
		t.matches = func(errorfs.Op) bool { return calledFrom(flushFrame) }
	case inMerge:
		t.matches = func(errorfs.Op) bool { return calledFrom(mergeFrame) }
	case inDefinition:
		// Most of its operations are on runs, and the decisive ones on the log.
		onLog := l.random.IntN(2) == 0
		t.skips /= 3
		t.matches = func(op errorfs.Op) bool {
			return l.defining.Load() && writes(op) && (onLog && isLog(op.Path) || !onLog && isDataFile(op.Path))
		}
	default:
		t.matches = anyOperation
	}
	return t
}

// randomFault returns one that comes within so many operations. A fault of files/ alone leaves Pebble able to go on.
func (l *life) randomFault(within int, anywhere bool) fault {
	r := l.random
	f := fault{err: pick(r, syscall.EIO, syscall.ENOSPC), times: pick(r, 1, 1, 5, math.MaxInt)}
	kinds := []errorfs.OpKind{errorfs.OpCreate, errorfs.OpFileWrite, errorfs.OpFileWriteAt, errorfs.OpMkdirAll}
	if f.err == syscall.EIO {
		kinds = pick(r, kinds, []errorfs.OpKind{errorfs.OpOpen, errorfs.OpFileRead, errorfs.OpFileReadAt}, nil)
	}
	f.skips, f.matches = r.IntN(within), func(op errorfs.Op) bool {
		return (anywhere || isDataFile(op.Path)) && (kinds == nil || slices.Contains(kinds, op.Kind))
	}
	l.note("fault: %v, %d times, after %d of the kinds %v, anywhere: %t", f.err, f.times, f.skips, kinds, anywhere)
	return f
}
