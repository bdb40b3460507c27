package engine

import (
	"math"
	"sort"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// defaultChangeLogLimit is the bytes that a relation's change log may take for
// a follower that is behind. An eighth of it may go to changes that are only retained.
const defaultChangeLogLimit = 512 << 20

// changeLog is the recent output of one relation. The sequencer appends to it
// and never waits; sinks and subscribers read at their own pace.
type changeLog struct {
	mutex   sync.Mutex
	entries []logEntry
	bytes   int
	limit   int
	// since is the epoch after which the log is complete.
	since   int64
	retain  time.Duration
	readers map[*logReader]bool
	// grown is closed, and replaced, when there is more to read.
	grown  chan struct{}
	closed error
	relay  relay
}

// logEntry does not change once it is in a log.
type logEntry struct {
	epoch   int64
	batches []*batch.Batch
	// err says that the relation was an error as of this epoch.
	err   error
	bytes int
}

// logReader keeps the entries after an epoch in the log, within the log's limit.
type logReader struct {
	log *changeLog
	// after is guarded by the log's mutex.
	after int64
}

// changeLogOf returns a relation's log. A new one is complete after the given
// epoch, in which nothing more may be stepped.
func (e *Engine) changeLogOf(id catalog.ID, since int64) *changeLog {
	logs := e.sequencer.logs
	if logs[id] == nil {
		logs[id] = &changeLog{since: since, limit: e.options.Testing.ChangeLogLimit, readers: map[*logReader]bool{}, grown: make(chan struct{})}
		e.graph.Watch(plan.ID(id))
	}
	return logs[id]
}

// keepForSubscribers has a relation's changes retained from an epoch on, also after a restart.
func (e *Engine) keepForSubscribers(ep *epoch, id catalog.ID) {
	e.changeLogOf(id, ep.time).setRetain(subscribedRetain)
	if record := e.sequencer.records[id]; record != nil && record.FollowedAt == 0 {
		record.FollowedAt = ep.time
		ep.writer().PutObject(uint32(id), encodeJSON(record))
	}
}

// unfollow closes a reader in the sequencer, and stops a log that nobody else wants.
func (e *Engine) unfollow(id catalog.ID, reader *logReader) {
	if reader.close() {
		delete(e.sequencer.logs, id)
		e.graph.Unwatch(plan.ID(id))
	}
}

// setRetain keeps changes for so long, unless an earlier call has said how long.
func (l *changeLog) setRetain(retain time.Duration) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.retain == 0 {
		l.retain = retain
	}
}

func (l *changeLog) append(epoch int64, output dataflow.Output) {
	const overhead = 256
	entry := logEntry{epoch: epoch, batches: output.Batches, err: output.Err, bytes: overhead}
	for _, b := range output.Batches {
		entry.bytes += b.Bytes() + overhead
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.entries, l.bytes = append(l.entries, entry), l.bytes+entry.bytes
	l.trim(epoch)
	l.wake()
}

func (l *changeLog) wake() {
	close(l.grown)
	l.grown = make(chan struct{})
	l.startRelay()
}

// trim drops the entries that are not retained and have been read, and past the
// limit also unread ones. However large, the latest waits for its readers.
func (l *changeLog) trim(now int64) {
	read := int64(-1)
	for len(l.entries) > 0 {
		oldest := l.entries[0]
		if oldest.epoch > now-l.retain.Microseconds() && l.bytes <= l.limit/8 {
			return
		}
		if read < 0 {
			read = math.MaxInt64
			for reader := range l.readers {
				read = min(read, reader.after)
			}
		}
		if oldest.epoch > read && (l.bytes-l.entries[len(l.entries)-1].bytes <= l.limit) {
			return
		}
		l.entries[0] = logEntry{}
		l.entries, l.bytes, l.since = l.entries[1:], l.bytes-oldest.bytes, max(l.since, oldest.epoch)
	}
}

func (l *changeLog) close(reason error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.closed = reason
	l.wake()
}

// newReader keeps the entries after an epoch, and says since when the log is complete.
func (l *changeLog) newReader(after int64) (reader *logReader, since int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	reader = &logReader{log: l, after: after}
	l.readers[reader] = true
	return reader, l.since
}

var errFellBehind = sqlerr.New(sqlerr.SnapshotTooOld, "fell too far behind: the changes that come next are no longer kept")

// read returns some of the entries after an epoch. If they are all, grown is a
// channel that is closed when there are more; otherwise it is nil.
func (r *logReader) read(after int64) (entries []logEntry, grown <-chan struct{}, err error) {
	const most = 256
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if after < l.since {
		return nil, nil, errFellBehind
	}
	unread := l.entries[sort.Search(len(l.entries), func(i int) bool { return l.entries[i].epoch > after }):]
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
func (r *logReader) each(after, through int64, visit func(logEntry)) error {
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
			visit(entry)
		}
	}
	return nil
}

// atEnd reports whether nothing has come after an epoch.
func (r *logReader) atEnd(after int64) bool {
	entries, _, err := r.read(after)
	return len(entries) == 0 && err == nil
}

// advance lets go of the entries up to an epoch.
func (r *logReader) advance(after int64) {
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// Trimming asks every reader, so only one who was keeping the oldest entry tries it.
	kept := len(l.entries) > 0 && l.entries[0].epoch > r.after
	if r.after = after; kept {
		l.trim(l.entries[len(l.entries)-1].epoch)
	}
}

// close reports whether the log is left with no purpose.
func (r *logReader) close() (unused bool) {
	l := r.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.readers, r)
	return len(l.readers) == 0 && l.retain == 0
}
