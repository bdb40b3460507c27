// Package teststore is a dataflow.Store in memory, for tests that evict.
package teststore

import (
	"slices"
	"sync"
)

// Store holds evicted entries. It lends copies and scrambles them afterwards,
// so a reader that keeps a slice is caught.
type Store struct {
	mutex sync.Mutex
	// ranges has the entries under each prefix of an arrangement's id and shard.
	ranges map[string]map[string][]byte
	reads  int
	err    error
}

const rangePrefix = 9

// New returns an empty store.
func New() *Store { return &Store{ranges: map[string]map[string][]byte{}} }

// Reads returns how many entries have been found by Get and Scan.
func (s *Store) Reads() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.reads
}

// FailWith makes every call fail with err, or with nil work again.
func (s *Store) FailWith(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.err = err
}

// Get implements dataflow.Store.
func (s *Store) Get(keys [][]byte, found func(index int, value []byte)) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i := 0; i < len(keys) && s.err == nil; i++ {
		if value, ok := s.ranges[string(keys[i][:rangePrefix])][string(keys[i])]; ok {
			s.lend(value, func(lent []byte) { found(i, lent) })
		}
	}
	return s.err
}

// Scan implements dataflow.Store, for a range within one shard.
func (s *Store) Scan(start, end []byte, visit func(key, value []byte)) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err != nil {
		return s.err
	}
	for key, value := range s.ranges[string(start[:rangePrefix])] {
		if key >= string(start) && key < string(end) {
			s.lend(value, func(lent []byte) { visit([]byte(key), lent) })
		}
	}
	return nil
}

func (s *Store) lend(value []byte, use func([]byte)) {
	s.reads++
	lent := slices.Clone(value)
	use(lent)
	clear(lent)
}

// Write implements dataflow.Store.
func (s *Store) Write(keys, values [][]byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i := 0; i < len(keys) && s.err == nil; i++ {
		prefix := string(keys[i][:rangePrefix])
		if s.ranges[prefix] == nil {
			s.ranges[prefix] = map[string][]byte{}
		}
		if len(values[i]) == 0 {
			delete(s.ranges[prefix], string(keys[i]))
		} else {
			s.ranges[prefix][string(keys[i])] = slices.Clone(values[i])
		}
	}
	return s.err
}
