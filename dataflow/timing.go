package dataflow

import (
	"time"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// Reading the clock costs as much as an operator spends on a few rows. So a phase of timedRows
// is always timed, and of an operator's smaller ones the first timedAtFirst, and then one in
// sampleEvery, which counts for them all. That is prime, so as not to fall in with a pattern of writes.
const timedRows, timedAtFirst, sampleEvery = 256, 64, 61

// timing shares out the time of a run's phases among its operators. The zero value times nothing.
type timing struct {
	// exact times everything.
	exact bool
	// weight is how many phases the present one counts for, or zero. A batch in it
	// that has under fewestRows is left on the account of its sender.
	weight     int64
	fewestRows int
	workers    []workerTiming
}

type workerTiming struct {
	// downstream is the time that the consumers of the operator at work have taken.
	downstream time.Duration
	_          arrangement.Apart
}

func newTiming(workers int, exact bool) timing {
	return timing{exact: exact, workers: make([]workerTiming, workers)}
}

// begin gives a phase its weight.
func (t *timing) begin(in *instance, parallel bool) {
	switch {
	case t.workers == nil:
	case t.exact:
		t.weight = 1
	case parallel || in.pendingRows()+countChanges(in.run.feeding) >= timedRows:
		t.weight, t.fewestRows = 1, timedRows/4
	default:
		t.weight, t.fewestRows = 0, 0
		if in.smallPhases++; in.smallPhases <= timedAtFirst {
			t.weight = 1
		} else if in.smallPhases%sampleEvery == 0 {
			t.weight = sampleEvery
		}
	}
}

// clockStart lets time.Since read the monotonic clock alone.
var clockStart = time.Now()

// timed charges a site with the time of some work, less that of the consumers which it calls.
func (s *site) timed(work func(*site) error) error {
	t := &s.run.timing
	worker := &t.workers[s.worker]
	outer, began := worker.downstream, time.Since(clockStart)
	worker.downstream = 0
	err := work(s)
	took := time.Since(clockStart) - began
	s.busy.Add(int64(took-worker.downstream) * t.weight)
	worker.downstream = outer + took
	return err
}
