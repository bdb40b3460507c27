package engine

import (
	"context"
	"sync"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxAdvisoryLocks bounds the keys that one session may hold.
const maxAdvisoryLocks = 10_000

// lockKey is one bigint, or a pair of integers, which is never the same key.
type lockKey struct {
	value int64
	pair  bool
}

// lockMode is a way to hold a lock. Its bits combine.
type lockMode int

const (
	sharedLock lockMode = 1 << iota
	// transactionLock lasts until the transaction ends, and cannot be released before.
	transactionLock
	lockModes
)

// lockCounts says how often a session has taken one key in each mode.
type lockCounts [lockModes]int

type lockRequest struct {
	key  lockKey
	mode lockMode
}

// advisoryLocks are locks that mean what applications want them to. Waiters are not served in order.
type advisoryLocks struct {
	mutex   sync.Mutex
	holders map[lockKey]map[*Session]*lockCounts
	waiting map[*Session]lockRequest
	// released, if set, is closed at the next release.
	released chan struct{}
}

// blockers returns the other sessions whose locks conflict with a request.
func (l *advisoryLocks) blockers(s *Session, r lockRequest) (found []*Session) {
	for holder, counts := range l.holders[r.key] {
		if holder != s && (r.mode&sharedLock == 0 || counts[0]+counts[transactionLock] > 0) {
			found = append(found, holder)
		}
	}
	return found
}

// awaits reports whether any of some sessions is waiting, in the end, for s.
func (l *advisoryLocks) awaits(pending []*Session, s *Session) bool {
	for seen := map[*Session]bool{}; len(pending) > 0 && pending[0] != s; pending = pending[1:] {
		if r, waits := l.waiting[pending[0]]; waits && !seen[pending[0]] {
			seen[pending[0]], pending = true, append(pending, l.blockers(pending[0], r)...)
		}
	}
	return len(pending) > 0
}

var errDeadlock = sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").WithHint("Take advisory locks in the same order in every session.")

// acquire takes a lock, unless it would have to wait and may not.
func (l *advisoryLocks) acquire(ctx context.Context, s *Session, r lockRequest, wait bool) (taken bool, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.holders == nil {
		l.holders, l.waiting = map[lockKey]map[*Session]*lockCounts{}, map[*Session]lockRequest{}
	}
	defer delete(l.waiting, s)
	for blockers := l.blockers(s, r); len(blockers) > 0; blockers = l.blockers(s, r) {
		switch {
		case !wait:
			return false, nil
		case ctx.Err() != nil:
			return false, context.Cause(ctx)
		case l.awaits(blockers, s):
			return false, errDeadlock
		case l.released == nil:
			l.released = make(chan struct{})
		}
		released := l.released
		l.waiting[s] = r
		l.mutex.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		}
		l.mutex.Lock()
	}
	if s.locks[r.key] == nil {
		if len(s.locks) == maxAdvisoryLocks {
			return false, sqlerr.New(sqlerr.OutOfMemory, "a session can hold at most %d advisory locks", maxAdvisoryLocks).WithHint("Release some first.")
		}
		if s.locks == nil {
			s.locks = map[lockKey]*lockCounts{}
		}
		if l.holders[r.key] == nil {
			l.holders[r.key] = map[*Session]*lockCounts{}
		}
		s.locks[r.key] = &lockCounts{}
		l.holders[r.key][s] = s.locks[r.key]
	}
	s.locks[r.key][r.mode]++
	return true, nil
}

// unlock takes back up to so many of the times that a lock was taken, and reports whether there were any.
func (s *Session) unlock(r lockRequest, times int) bool {
	counts, l := s.locks[r.key], &s.engine.advisory
	if counts == nil || counts[r.mode] == 0 {
		return false
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if counts[r.mode] -= min(times, counts[r.mode]); *counts == (lockCounts{}) {
		delete(s.locks, r.key)
		if delete(l.holders[r.key], s); len(l.holders[r.key]) == 0 {
			delete(l.holders, r.key)
		}
	}
	if l.released != nil {
		close(l.released)
		l.released = nil
	}
	return true
}

// unlockAll releases the locks of the transaction, or with zero those of the session.
func (s *Session) unlockAll(scope lockMode) {
	for key, counts := range s.locks {
		s.unlock(lockRequest{key, scope}, counts[scope])
		s.unlock(lockRequest{key, scope | sharedLock}, counts[scope|sharedLock])
	}
}
