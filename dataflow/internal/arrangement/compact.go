package arrangement

import (
	"math"
	"slices"
)

// Compaction is a merge of neighbouring runs into one. It may run beside anything.
type Compaction struct {
	a    *Arrangement
	runs []*run
	// oldest says that there is no older run, so that deletions can go.
	oldest bool
}

// PlanCompaction returns a merge that is due, to be run, or nil. Readers may be
// at the given versions, in order, and later ones must come after every run.
func (a *Arrangement) PlanCompaction(readers []uint64) *Compaction {
	a.runsMutex.Lock()
	defer a.runsMutex.Unlock()
	for end := len(a.runs); end > 1; {
		first := end - 1
		for first > 0 && canMerge(a.runs[first-1], a.runs[first], readers) {
			first--
		}
		if from, to := pickRuns(a.runs[first:end], first == 0); to-from > 1 {
			c := &Compaction{a: a, runs: a.runs[first+from : first+to], oldest: first+from == 0}
			for _, r := range c.runs {
				r.merging = true
				r.file.Retain()
			}
			return c
		}
		end = first
	}
	return nil
}

func canMerge(older, newer *run, readers []uint64) bool {
	i, _ := slices.BinarySearch(readers, older.version)
	return !older.merging && !newer.merging && (i == len(readers) || readers[i] >= newer.version)
}

// pickRuns chooses all the runs once a third of their entries are stale, which bounds
// the disk. Otherwise it chooses several of like size, so that an entry is rewritten,
// and a lookup asks, a logarithmic number of times. Runs that nobody reads can wait for more.
func pickRuns(runs []*run, oldest bool) (first, end int) {
	const mostRuns = 24
	var entries, stale int64
	fewest := 16
	for _, r := range runs {
		if entries, stale = entries+r.Entries, stale+r.Stale; r.directory.Load() != nil {
			fewest = 4
		}
	}
	if oldest && 3*stale >= entries {
		return 0, len(runs)
	}
	for end = len(runs); end >= fewest; end-- {
		first = end - 1
		for bytes := runs[first].file.Size(); first > 0 && runs[first-1].file.Size() <= bytes+bytes/4; first-- {
			bytes += runs[first-1].file.Size()
		}
		if end-first >= fewest {
			return first, end
		}
	}
	if len(runs) > mostRuns {
		return len(runs) - mostRuns/2, len(runs)
	}
	return 0, 0
}

// Run merges. After an error the runs stay as they were.
func (c *Compaction) Run(pause Pause) error {
	merged, err := c.write(pause)
	a := c.a
	a.runsMutex.Lock()
	defer a.runsMutex.Unlock()
	for _, r := range c.runs {
		r.merging = false
		r.file.Release()
	}
	// A rollback or a drop may have taken them away.
	if last := slices.Index(a.runs, c.runs[len(c.runs)-1]); err == nil && last >= 0 {
		a.replaceRuns(last+1-len(c.runs), last+1, merged)
	} else if merged != nil {
		merged.file.Release()
	}
	return err
}

func (c *Compaction) write(pause Pause) (*run, error) {
	var cursors []*cursor
	var stale, seen int64
	for i, r := range c.runs {
		cursors, stale = append(cursors, r.cursor(-i)), stale+r.Stale
		if err := cursors[i].next(); err != nil {
			return nil, err
		}
	}
	w := runWriter{store: c.a.disk.Store}
	hidden, err := eachNewest(cursors, math.MaxUint32, func(e *runEntry) error {
		if len(e.value) > 0 || !c.oldest {
			w.add(e)
		}
		if seen++; seen%(4*pauseEvery) == 0 && w.out.Err == nil {
			return pause()
		}
		return w.out.Err
	})
	if stale = max(stale-hidden, 0); c.oldest {
		stale = 0
	}
	return w.finish(c.runs[len(c.runs)-1].version, stale, err)
}
