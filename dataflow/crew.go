package dataflow

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// crew does the parallel phases of one run. The phases of a step follow each other closely, and
// waking a thread can take as long as a phase, so a helper looks out for the next one before it leaves.
// The caller works too, and takes the sites that no helper has come for.
type crew struct {
	job atomic.Pointer[job]
	// looking counts the helpers that have no site.
	looking atomic.Int32
}

// lookout is how long a helper waits for a job, and the caller for the helpers before it sleeps.
const lookout = 200 * time.Microsecond

type job struct {
	sites []*site
	work  func(*site) error
	// seats is how many more helpers may join. Taken counts the sites begun, and left those not finished.
	seats, taken, left atomic.Int32
	done               chan struct{}
}

// do calls work for each site, on at most so many goroutines, and returns the first site's error that has one.
func (c *crew) do(sites []*site, work func(*site) error, goroutines int) error {
	j := &job{sites: sites, work: work, done: make(chan struct{})}
	j.seats.Store(int32(goroutines - 1))
	j.taken.Store(1)
	j.left.Store(int32(len(sites)))
	c.job.Store(j)
	if lacking := int32(goroutines-1) - c.looking.Load(); lacking > 0 {
		c.looking.Add(lacking)
		GoBeside(int(lacking), c.help)
	}
	j.workFrom(0)
	if !spinUntil(func() bool { return j.left.Load() == 0 }, func() {}) {
		<-j.done
	}
	c.job.Store(nil)
	for _, s := range sites {
		if s.err != nil {
			return s.err
		}
	}
	return nil
}

func (c *crew) help() {
	var j *job
	seated := func() bool {
		j = c.job.Load()
		return j != nil && j.seats.Load() > 0 && j.seats.Add(-1) >= 0
	}
	for {
		found := spinUntil(seated, runtime.Gosched)
		// A job that counted on this helper is there by now.
		if c.looking.Add(-1); !found && !seated() {
			return
		}
		j.workFrom(j.taken.Add(1) - 1)
		c.looking.Add(1)
	}
}

func (j *job) workFrom(next int32) {
	for ; int(next) < len(j.sites); next = j.taken.Add(1) - 1 {
		s := j.sites[next]
		if s.err = guarded(s, j.work); j.left.Add(-1) == 0 {
			close(j.done)
		}
	}
}

// spinUntil reports whether something happens within the lookout.
func spinUntil(happened func() bool, meanwhile func()) bool {
	for began := time.Now(); !happened(); meanwhile() {
		if time.Since(began) > lookout {
			return false
		}
	}
	return true
}

func guarded(s *site, work func(*site) error) error {
	return sqlerr.Guard(func() error {
		if s.run.timing.weight != 0 {
			return s.timed(work)
		}
		return work(s)
	})
}
