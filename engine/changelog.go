package engine

import (
	"errors"
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// defaultChangeLogLimit is the bytes that a relation's change log may take for
// a follower that is behind. An eighth of it may go to changes that are only retained.
const defaultChangeLogLimit = 512 << 20

// changeLog is the recent output of one relation. The sequencer appends to it
// and never waits; sinks and subscribers read at their own pace.
type changeLog struct {
	mutex sync.Mutex
	// segments has the older entries, and entries the rest. Bytes is the size of them all.
	segments []segment
	entries  []logEntry
	bytes    int
	limit    int
	columns  []types.Type
	files    store.Store
	// inMemory has the size of entries added to it.
	inMemory *atomic.Int64
	released bool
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
	epoch int64
	// The changes are in batches or else in large, which is valid for as long as a reader keeps the entry in the log.
	batches []*batch.Batch
	large   dataflow.LargeOutput
	columns []types.Type
	// err says that the relation was an error as of this epoch.
	err   error
	bytes int
}

func newLogEntry(epoch int64, output dataflow.Output) logEntry {
	const overhead = 256
	entry := logEntry{epoch: epoch, batches: output.Batches, large: output.Large, columns: output.Columns, err: output.Err, bytes: overhead}
	for _, b := range output.Batches {
		entry.bytes += b.Bytes() + overhead
	}
	for _, f := range output.Large {
		entry.bytes += int(f.Size())
	}
	return entry
}

func (e *logEntry) isEmpty() bool { return len(e.batches)+len(e.large) == 0 }

func (e *logEntry) memoryBytes() int64 {
	if e.large != nil {
		return 0
	}
	return int64(e.bytes)
}

// each lends visit the changes, retractions first.
func (e *logEntry) each(visit func(*batch.Batch) error) error {
	if e.large != nil {
		return lostIfReleased(e.large.Each(e.columns, visit))
	}
	for _, b := range e.batches {
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}

func (e *logEntry) addTo(sum *batch.Tally) error {
	return e.each(func(b *batch.Batch) error {
		sum.Add(b)
		return nil
	})
}

func lostIfReleased(err error) error {
	if errors.Is(err, store.ErrReleased) {
		return errFellBehind
	}
	return err
}

// changeLogOf returns a relation's log. A new one is complete after the given
// epoch, in which nothing more may be stepped.
func (e *Engine) changeLogOf(id catalog.ID, since int64) *changeLog {
	logs := e.sequencer.logs
	if logs[id] == nil {
		logs[id] = &changeLog{
			since: since, limit: e.options.Testing.ChangeLogLimit, files: e.store, inMemory: &e.changeLogMemory,
			readers: map[*logReader]bool{}, grown: make(chan struct{}),
		}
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
		reader.log.release()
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

// append takes the output's files.
func (l *changeLog) append(epoch int64, output dataflow.Output) {
	entry := newLogEntry(epoch, output)
	l.inMemory.Add(entry.memoryBytes())
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.entries, l.bytes, l.columns = append(l.entries, entry), l.bytes+entry.bytes, output.Columns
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
	for len(l.segments)+len(l.entries) > 0 {
		oldest, _ := l.part(0)
		if oldest > now-l.retain.Microseconds() && l.bytes <= l.limit/8 {
			return
		}
		if read < 0 {
			read = math.MaxInt64
			for reader := range l.readers {
				read = min(read, reader.after)
			}
		}
		if _, latestBytes := l.part(len(l.segments) + len(l.entries) - 1); oldest > read && l.bytes-latestBytes <= l.limit {
			return
		}
		l.dropOldest()
		l.since = max(l.since, oldest)
	}
}

// part returns the last epoch and the size of a segment, or of an entry after them.
func (l *changeLog) part(number int) (through int64, bytes int) {
	if number < len(l.segments) {
		return l.segments[number].Through, l.segments[number].Bytes
	}
	entry := &l.entries[number-len(l.segments)]
	return entry.epoch, entry.bytes
}

func (l *changeLog) dropOldest() {
	if len(l.segments) == 0 {
		l.dropEntry()
		return
	}
	releaseAll(l.segments[0].files)
	l.segments[0], l.segments, l.bytes = segment{}, l.segments[1:], l.bytes-l.segments[0].Bytes
}

func (l *changeLog) dropEntry() {
	releaseAll(l.entries[0].large)
	l.inMemory.Add(-l.entries[0].memoryBytes())
	l.entries[0], l.entries, l.bytes = logEntry{}, l.entries[1:], l.bytes-l.entries[0].bytes
}

// firstAfter returns how many of the entries in memory are up to an epoch.
func (l *changeLog) firstAfter(epoch int64) int {
	return sort.Search(len(l.entries), func(i int) bool { return l.entries[i].epoch > epoch })
}

// close lets its readers have what it holds, and then the reason.
func (l *changeLog) close(reason error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.closed = reason; len(l.readers) == 0 {
		l.dropAll()
	}
	l.wake()
}

// release ends the use of a log.
func (l *changeLog) release() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.dropAll()
}

func (l *changeLog) dropAll() {
	for l.released = true; len(l.segments)+len(l.entries) > 0; l.dropOldest() {
		l.since, _ = l.part(0)
	}
}

// isTransient reports whether a checkpoint can do without the entries.
func (l *changeLog) isTransient() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for reader := range l.readers {
		if !reader.transient {
			return false
		}
	}
	return l.retain == 0 && len(l.readers) > 0
}

// completeSince returns the epoch after which the log is complete.
func (l *changeLog) completeSince() int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.since
}

var errFellBehind = sqlerr.New(sqlerr.SnapshotTooOld, "fell too far behind: the changes that come next are no longer kept")
