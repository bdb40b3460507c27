package storage

import (
	"sync"
	"time"
)

// spares has the files of stages that the log no longer needs, to be written over. A sync of such a
// file has no blocks to record and no name, and deleting many holds up the syncs of the log.
type spares struct {
	mutex sync.Mutex
	files []spare
	bytes int64
	// life is how long they outlast the latest use of any, and expiry ends them.
	life   time.Duration
	expiry *time.Timer
	closed bool
}

// spare is a file whose name is on disk, and which nothing there refers to.
type spare struct {
	name   uint64
	length int64
}

const (
	defaultSpareLife         = 30 * time.Second
	largestSpare, spareBytes = 2 << 20, 32 << 20
)

// keepSpare reports whether it takes a file that has been released.
func (s *Store) keepSpare(f *file) bool {
	length := max(f.Size(), f.former)
	if f.purpose != forWrites || !f.synced.Load() && f.former == 0 || length > largestSpare || !s.HasPlentyOfRoom() {
		return false
	}
	p := &s.spares
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed || p.bytes+length > spareBytes {
		return false
	}
	p.files, p.bytes = append(p.files, spare{f.name, length}), p.bytes+length
	if p.expiry == nil {
		p.expiry = time.AfterFunc(p.life, func() { s.dropSpares(false) })
	}
	p.expiry.Reset(p.life)
	return true
}

// createStageFile takes a spare if there is one.
func (s *Store) createStageFile() *file {
	f, p := s.create(forWrites, stageStretch), &s.spares
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if last := len(p.files) - 1; last >= 0 {
		f.name, f.former = p.files[last].name, p.files[last].length
		p.files, p.bytes = p.files[:last], p.bytes-f.former
		p.expiry.Reset(p.life)
	}
	return f
}

func (s *Store) dropSpares(forGood bool) {
	p := &s.spares
	p.mutex.Lock()
	dropped := p.files
	p.files, p.bytes, p.closed = nil, 0, p.closed || forGood
	s.background.Add(len(dropped))
	p.mutex.Unlock()
	for _, spare := range dropped {
		(&file{store: s, name: spare.name}).remove()
		s.background.Done()
	}
}
