package files

import "time"

// How long a source waits for a writer to finish.
const (
	// quietTail is how long a file must be still for its unfinished end to count.
	quietTail = time.Second
	// A rewritten file that a writer holds open is read once it has been still
	// for quietRewrite, or has kept the source waiting for longestWait.
	quietRewrite = 10 * time.Second
	longestWait  = time.Minute
	// quietUnknown replaces quietRewrite when nothing tells whether a writer has
	// the file open.
	quietUnknown = 250 * time.Millisecond
	// An emptied or missing file is often the middle of a save, and more surely
	// so if it has moved to the name of a backup.
	graceEmpty   = 500 * time.Millisecond
	graceMissing = 200 * time.Millisecond
	graceBackup  = 2 * time.Second
	// longestRemoval bounds how long further removals put off an earlier one.
	longestRemoval = 5 * time.Second
)

// writer says whether some program has a file open for writing.
type writer uint8

const (
	writerUnknown writer = iota
	writerOpen
	writerClosed
)

type reason uint8

const (
	unsteady reason = iota // it changed as it was read
	missing
	rewritten
	unfinished
)

// wait is a path whose present state is not, or not wholly, in the source yet.
type wait struct {
	reason reason
	since  time.Time
	// due is when to look again.
	due time.Time
	// The file has had this stamp since at least seen.
	stamp  stamp
	seen   time.Time
	writer writer
	over   bool
}

// await notes that a path waits for a reason.
func (s *source) await(path string, why reason) *wait {
	w := s.waits[path]
	if w == nil {
		w = &wait{}
		s.waits[path] = w
	}
	if w.since.IsZero() || w.reason != why {
		w.reason, w.since = why, time.Now()
	}
	return w
}

func (s *source) endWait(path string) {
	if w := s.waits[path]; w != nil {
		w.over = true
		delete(s.waits, path)
	}
}

// activity is how a file is being written.
type activity struct {
	stamp  stamp
	writer writer
	// quiet is how long it has not changed.
	quiet time.Duration
	// patient says that a line which turns out longer could not be replaced.
	patient bool
}

func (s *source) observe(path string, v *version) activity {
	if v.file == nil {
		return activity{stamp: v.stamp, writer: writerClosed, quiet: quietRewrite}
	}
	a := activity{stamp: v.stamp, quiet: max(time.Since(time.Unix(0, v.stamp.Modified)), 0), patient: s.settings.AppendOnly}
	if w := s.waits[path]; w != nil && w.stamp == v.stamp {
		a.quiet = max(a.quiet, time.Since(w.seen))
	}
	if a.quiet >= quietRewrite {
		a.writer = writerClosed
	} else if a.writer = s.probe(v.file); a.writer == writerUnknown {
		a.writer = s.writers[path]
	}
	return a
}

// finished reports whether the end of the file ends its last record.
func (a activity) finished() bool {
	return a.writer == writerClosed || a.quiet >= quietTail && (!a.patient || a.writer != writerOpen)
}

// saved reports whether a rewritten file is the whole of its new version.
func (a activity) saved(w *wait) bool {
	switch {
	case w != nil && w.reason == rewritten && time.Since(w.since) >= longestWait:
		return true
	case a.writer == writerOpen || a.stamp.Size == 0 && a.quiet < graceEmpty:
		return false
	}
	return a.writer == writerClosed || a.quiet >= quietUnknown
}

// awaitWriter looks again soon at first, since a close is announced just before
// it takes effect.
func (s *source) awaitWriter(path string, why reason, a activity) {
	w := s.await(path, why)
	if w.stamp != a.stamp {
		w.stamp, w.seen = a.stamp, time.Now()
	}
	w.writer, w.due = a.writer, time.Now().Add(min(max(a.quiet/4, 2*time.Millisecond), 25*time.Millisecond))
}

// stillWaits reports whether what a path waits for has plainly not happened.
func (s *source) stillWaits(path string, a activity) bool {
	w := s.waits[path]
	if w == nil || w.stamp != a.stamp {
		return false
	}
	waits := w.reason == rewritten && !a.saved(w) || w.reason == unfinished && !a.finished()
	if waits {
		s.awaitWriter(path, w.reason, a)
	}
	return waits
}

// promise is a full look that is not wholly committed yet.
type promise struct {
	caughtUp func()
	made     time.Time
	waits    []*wait
}

// kept reports whether all that the look saw is committed. A line that a writer
// is still at is not a row yet, but a static source has no later chance at it.
func (p promise) kept(static bool) bool {
	for _, w := range p.waits {
		halfWritten := w.reason == unfinished && (w.writer == writerOpen && !static || time.Since(p.made) > 2*quietTail)
		if !w.over && !halfWritten {
			return false
		}
	}
	return true
}
