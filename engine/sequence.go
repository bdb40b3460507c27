package engine

import (
	"sync"
	"sync/atomic"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/storage"
)

// sequences has the counter of every sequence. A counter moves at once, outside
// any transaction, and is written by the next epoch. So it is on disk no later
// than any row that holds one of its values.
type sequences struct {
	mutex    sync.Mutex
	counters map[catalog.ID]*counter
	unsaved  map[catalog.ID]bool
	// moves counts the changes of counters, and saved those that are on disk.
	moves uint64
	saved atomic.Uint64
}

// counter is the state of a sequence, and is stored in JSON.
type counter struct {
	Value int64 `json:"value"`
	// Called says that Value has been given out.
	Called bool `json:"called,omitempty"`
	// replaces is, for a session's private counter, a copy of the shared one as it was.
	replaces *counter
}

func (s *sequences) init() {
	s.counters, s.unsaved = map[catalog.ID]*counter{}, map[catalog.ID]bool{}
}

func (s *sequences) add(sequence *catalog.Object) *counter {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.counters[sequence.ID] = &counter{Value: sequence.Counting.Start}
	return s.counters[sequence.ID]
}

// peek returns a copy of a sequence's counter, or nil.
func (s *sequences) peek(id catalog.ID) *counter {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c := s.counters[id]; c != nil {
		return new(*c)
	}
	return nil
}

func (s *sequences) forget(id catalog.ID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.counters, id)
	delete(s.unsaved, id)
}

// adopt gives counters to their sequences, if the epoch's catalog has them.
func (s *sequences) adopt(ep *epoch, counters map[catalog.ID]*counter) {
	for id, c := range counters {
		s.mutex.Lock()
		if ep.catalog.ByID(id) != nil {
			s.counters[id], s.unsaved[id], ep.used = &counter{Value: c.Value, Called: c.Called}, true, true
		}
		s.mutex.Unlock()
	}
}

// save adds the counters that have moved to an epoch's write, and returns how many moves that covers.
func (s *sequences) save(write *storage.Epoch) uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for id := range s.unsaved {
		write.PutState(uint32(id), progressKey, encodeJSON(s.counters[id]))
	}
	clear(s.unsaved)
	return s.moves
}

func (c *counter) next(sequence *catalog.Object) (int64, error) {
	rule, value := sequence.Counting, c.Value
	rising := rule.Increment > 0
	if c.Called {
		value += rule.Increment
	}
	if overflowed := c.Called && value > c.Value != rising; overflowed || value < rule.Min || value > rule.Max {
		bound, limit, again := "maximum", rule.Max, rule.Min
		if !rising {
			bound, limit, again = "minimum", rule.Min, rule.Max
		}
		if value = again; !rule.Cycle {
			return 0, sqlerr.New(sqlerr.SequenceLimitExceeded, "nextval: reached %s value of sequence %q (%d)", bound, sequence.Name, limit)
		}
	}
	c.Value, c.Called = value, true
	return value, nil
}
