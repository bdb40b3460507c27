package files

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// mostPendingBytes ends a change early, where it can be ended.
const mostPendingBytes = 16 << 20

// pending is the change being built. It begins when first used.
type pending struct {
	host   sources.Host
	change sources.Change
	began  time.Time
	bytes  int
	// rows gathers single rows into batches.
	rows *batch.Batch
}

func (p *pending) open() sources.Change {
	if p.change == nil {
		p.change, p.began, p.bytes = p.host.Begin(), time.Now(), 0
	}
	return p.change
}

func (p *pending) put(key, value []byte) {
	p.open().Put(key, value)
	p.bytes += len(value)
}

func (p *pending) save(f *file) { p.put(fileKey(f.id), encodeJSON(f)) }

func (p *pending) add(rows *batch.Batch, row int, diff int64) error {
	p.rows.AppendRow(rows, row, diff)
	return p.flushIfFull()
}

func (p *pending) flushIfFull() error {
	if !p.rows.Full() {
		return nil
	}
	return p.flush()
}

func (p *pending) flush() error {
	defer p.rows.Reset()
	return p.send(p.rows)
}

func (p *pending) send(rows *batch.Batch) error {
	if rows.Len() == 0 {
		return nil
	}
	change, unused := p.open(), p.host.Unused()
	p.bytes += 8 * rows.Len()
	for i := range rows.Columns {
		if unused == nil || !unused[i] {
			p.bytes += 8*rows.Len() + len(rows.Columns[i].Data)
		}
	}
	return change.Rows(rows)
}

func (p *pending) abort() {
	if p.change != nil {
		p.change.Abort()
		p.change = nil
	}
	p.rows.Reset()
}

// relisting replaces some listed rejections with others. One that is in both
// stays listed, with the time at which it was first seen.
type relisting struct {
	pending *pending
	// listed has the times of the old rejections that have not come again.
	listed  map[rejection][]int64
	changed bool
}

func (r *relisting) was(old []rejection) {
	if r.listed == nil && len(old) > 0 {
		r.listed = map[rejection][]int64{}
	}
	for _, found := range old {
		seenAt := found.SeenAt
		found.SeenAt = 0
		r.listed[found] = append(r.listed[found], seenAt)
	}
}

// is lists rejections that have no time yet, and gives each its own.
func (r *relisting) is(present []rejection) {
	for i, found := range present {
		if times := r.listed[found]; len(times) > 0 {
			present[i].SeenAt, r.listed[found] = times[0], times[1:]
			continue
		}
		present[i].SeenAt, r.changed = time.Now().UnixMicro(), true
		r.pending.open().Reject(sources.Rejection(present[i]), 1)
	}
}

// finish withdraws the old rejections that did not come again.
func (r *relisting) finish() {
	for found, times := range r.listed {
		for _, seenAt := range times {
			found.SeenAt, r.changed = seenAt, true
			r.pending.open().Reject(sources.Rejection(found), -1)
		}
	}
}

// relist replaces old with present, and reports whether they differ.
func (p *pending) relist(old, present []rejection) bool {
	r := relisting{pending: p}
	r.was(old)
	r.is(present)
	r.finish()
	return r.changed
}

// checkPolicy turns rejections into the error that on_error = 'stop' asks for.
func (s *source) checkPolicy(rejections []rejection) error {
	if s.settings.OnError != sources.Stop || len(rejections) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.DataException, "%s: %s", rejections[0].Location, rejections[0].Reason).
		WithHint("With on_error = 'quarantine', a source reads on past bad records.")
}

func (s *source) commitIsDue() bool {
	p := &s.pending
	if s.settings.Once && s.keys != nil {
		// A row that is sent early may have to be retracted.
		return false
	}
	return p.change != nil && (p.bytes >= s.memory.Buffer(mostPendingBytes) || time.Since(p.began) >= s.settings.CommitInterval)
}

func (s *source) commit() error {
	p := &s.pending
	if p.change == nil {
		return nil
	}
	if err := s.resolveKeys(); err != nil {
		return err
	}
	if err := p.flush(); err != nil {
		return err
	}
	p.change.Put([]byte(versionKey), []byte{stateVersion})
	if s.device != "" {
		p.change.Put([]byte(deviceKey), []byte(s.device))
	}
	if behind := s.backlog.done < s.backlog.total; s.ordered {
		sources.TimingOf(p.change).InPartitions([]bool{behind})
	} else if behind {
		sources.TimingOf(p.change).Hold()
	}
	p.change.SetPosition(s.position())
	err := p.change.Commit()
	p.abort()
	return err
}

// backlog is the files that a look has found changed, by their bytes.
type backlog struct {
	// part is what has been read of the one after those that are done.
	total, done, part int64
}

func (s *source) position() string {
	position := fmt.Sprintf("%s, %d bytes", english.Plural(len(s.files), "file", ""), s.bytesRead)
	if b := s.backlog; b.done < b.total {
		position += fmt.Sprintf("; at %d%% of %s", 100*(b.done+b.part)/b.total, humanize.Bytes(uint64(b.total)))
	}
	return position
}
