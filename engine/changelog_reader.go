package engine

import "sort"

// logReader keeps the entries after an epoch in the log, within the log's limit.
type logReader struct {
	log *changeLog
	// after is guarded by the log's mutex.
	after int64
	// transient says that it needs no entry again after a restart.
	transient bool
}

// newReader keeps the entries after an epoch, and says since when the log is complete.
func (l *changeLog) newReader(after int64, transient bool) (reader *logReader, since int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	reader = &logReader{log: l, after: after, transient: transient}
	l.readers[reader] = true
	return reader, l.since
}

// read returns some of the entries after an epoch. If they are all, grown is a
// channel that is closed when there are more; otherwise it is nil.
func (r *logReader) read(after int64) (entries []logEntry, grown <-chan struct{}, err error) {
	l := r.log
	l.mutex.Lock()
	i := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].Through > after })
	if after < l.since || i == len(l.segments) {
		defer l.mutex.Unlock()
		return l.readMemory(after)
	}
	stored, columns := l.segments[i], l.columns
	l.mutex.Unlock()
	entries, err = stored.read(columns, after)
	return entries, nil, lostIfReleased(err)
}

func (l *changeLog) readMemory(after int64) (entries []logEntry, grown <-chan struct{}, err error) {
	const most = 256
	if after < l.since {
		return nil, nil, errFellBehind
	}
	unread := l.entries[l.firstAfter(after):]
	switch {
	case len(unread) > most:
		return append(entries, unread[:most]...), nil, nil
	case l.closed == nil:
		return append(entries, unread...), l.grown, nil
	case len(unread) > 0:
		return append(entries, unread...), nil, nil
	}
	return nil, nil, l.closed
}

// each visits the entries after one epoch and up to another, which has been published.
func (r *logReader) each(after, through int64, visit func(logEntry) error) error {
	for more := true; more && after < through; {
		entries, grown, err := r.read(after)
		if err != nil {
			return err
		}
		more = grown == nil
		for _, entry := range entries {
			if after = entry.epoch; after > through {
				break
			}
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
	return nil
}

// atEnd reports whether nothing has come after an epoch.
func (r *logReader) atEnd(after int64) bool {
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if parts := len(l.segments) + len(l.entries); parts > 0 {
		if latest, _ := l.part(parts - 1); latest > after {
			return false
		}
	}
	return after >= l.since && l.closed == nil
}

// advance lets go of the entries up to an epoch.
func (r *logReader) advance(after int64) {
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// Trimming asks every reader, so only one who was keeping the oldest entry tries it.
	before, parts := r.after, len(l.segments)+len(l.entries)
	if r.after = after; parts == 0 {
		return
	}
	if oldest, _ := l.part(0); oldest > before {
		latest, _ := l.part(parts - 1)
		l.trim(latest)
	}
}

// close reports whether the log is left with no purpose.
func (r *logReader) close() (unused bool) {
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if delete(l.readers, r); len(l.readers) == 0 && l.closed != nil {
		l.dropAll()
	}
	return len(l.readers) == 0 && l.retain == 0
}
