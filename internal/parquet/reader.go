package parquet

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	// aheadBytes bounds the chunks that wait for the caller, and pageBudget the
	// pages that the workers are expected to hold.
	aheadBytes = 24 << 20
	pageBudget = 64 << 20
	// inlineRows are too few to start a goroutine for.
	inlineRows = 4 * batch.Size
)

// Selection is a top-level field, and the type to read it as. A nil Field is all NULL.
type Selection struct {
	Field *Field
	Type  types.Type
}

// Chunk is a run of a file's rows.
type Chunk struct {
	// Rows has a column for each selection, and diffs of 1.
	Rows *batch.Batch
	// First numbers the first row within the file, from 0.
	First int64
	// Faults are in order of their rows.
	Faults []Fault

	// last marks the end of a row group.
	last  bool
	err   error
	bytes int64
}

// Reader decodes row groups on all cores, and delivers their rows in order.
type Reader struct {
	file  *File
	plans []*fieldPlan
	types []types.Type
	zone  *time.Location
	spans []span
	// spansDone counts those that the caller has been given, or with inline begun.
	spansDone int
	inline    *groupReader
	workers   []*worker
	lent      *Chunk
	spare     chan *Chunk
	err       error
	stop      chan struct{}
	running   sync.WaitGroup
}

// worker decodes every nth row group.
type worker struct {
	chunks chan *Chunk
	// waiting is the size of the chunks, and taken says that it has fallen.
	waiting atomic.Int64
	taken   chan struct{}
}

// Read returns a reader of the rows from number from on, which must be closed.
// Fields that are not selected are never fetched. The zone is that of a
// timestamp that is read as a timestamptz or the reverse; nil means UTC.
func (f *File) Read(selections []Selection, from int64, zone *time.Location) (*Reader, error) {
	r := &Reader{file: f, zone: cmp.Or(zone, time.UTC), stop: make(chan struct{})}
	for _, s := range selections {
		plan := &fieldPlan{}
		if s.Field != nil {
			var err error
			if plan, err = planField(s, r.zone); err != nil {
				return nil, err
			}
		}
		r.plans, r.types = append(r.plans, plan), append(r.types, s.Type)
	}
	for i, first := 0, int64(0); first < f.Rows; i++ {
		group := &f.groups[i]
		if skip := max(from-first, 0); skip < group.Rows {
			r.spans = append(r.spans, span{group, first, skip})
		}
		first += group.Rows
	}
	// Each worker holds pages, whose size is the writer's choice.
	if f.Rows-from <= inlineRows || f.buffer(pageBudget) < pageBudget/4 {
		r.inline, r.lent = r.newGroupReader(), r.newChunk()
	} else {
		r.startWorkers()
	}
	return r, nil
}

// buffer returns the size for a buffer that would otherwise have the usual one.
func (f *File) buffer(usual int) int { return min(usual, cmp.Or(f.BufferBytes, usual)) }

func (r *Reader) startWorkers() {
	const mostWaiting, usualPageBytes = 512, 8 << 20
	held := int64(1)
	for _, plan := range r.plans {
		for _, l := range plan.leaves {
			held += 2 * min(max(r.spans[0].group.Columns[l.leaf.index].Layout.UncompressedBytes, 0), usualPageBytes)
		}
	}
	r.workers = make([]*worker, min(runtime.GOMAXPROCS(0), len(r.spans), int(max(pageBudget/held, 2))))
	r.spare = make(chan *Chunk, mostWaiting*len(r.workers))
	for i := range r.workers {
		r.workers[i] = &worker{chunks: make(chan *Chunk, mostWaiting), taken: make(chan struct{}, 1)}
		r.running.Go(func() { r.work(i) })
	}
}

func (r *Reader) newChunk() *Chunk {
	select {
	case c := <-r.spare:
		return c
	default:
		return &Chunk{Rows: batch.New(r.types)}
	}
}

func (r *Reader) work(index int) {
	w, g := r.workers[index], r.newGroupReader()
	for i := index; i < len(r.spans); i += len(r.workers) {
		for g.start(r.spans[i]); !g.finished(); {
			c := r.newChunk()
			err := g.next(c)
			c.err, c.last, c.bytes = err, g.finished(), int64(c.Rows.Bytes())
			if !r.send(w, c) || err != nil {
				return
			}
		}
	}
}

// send returns once the worker may decode more, or false if the reader is closed.
func (r *Reader) send(w *worker, c *Chunk) bool {
	w.waiting.Add(c.bytes)
	select {
	case w.chunks <- c:
	case <-r.stop:
		return false
	}
	for w.waiting.Load() > int64(r.file.buffer(aheadBytes)/len(r.workers)) {
		select {
		case <-w.taken:
		case <-r.stop:
			return false
		}
	}
	select {
	case <-r.stop:
		return false
	default:
		return true
	}
}

// Next returns the next rows, or nil after the last. The chunk is the caller's
// until the next call, and it may change it or swap its vectors for others of
// their types.
func (r *Reader) Next() (*Chunk, error) {
	switch {
	case r.err != nil:
	case r.inline != nil:
		if r.inline.finished() {
			if r.spansDone == len(r.spans) {
				return nil, nil
			}
			r.inline.start(r.spans[r.spansDone])
			r.spansDone++
		}
		r.err = r.inline.next(r.lent)
	case r.spansDone == len(r.spans):
		return nil, nil
	default:
		r.receive()
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.lent, nil
}

func (r *Reader) receive() {
	if r.lent != nil {
		select {
		case r.spare <- r.lent:
		default:
		}
	}
	w := r.workers[r.spansDone%len(r.workers)]
	r.lent = <-w.chunks
	w.waiting.Add(-r.lent.bytes)
	select {
	case w.taken <- struct{}{}:
	default:
	}
	if r.err = r.lent.err; r.lent.last {
		r.spansDone++
	}
}

// Close returns once the input is no longer in use.
func (r *Reader) Close() {
	select {
	case <-r.stop:
	default:
		close(r.stop)
	}
	r.running.Wait()
	r.err = errClosed
}
