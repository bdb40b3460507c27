package engine

import (
	"sync"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// subscribers is what freshet.subscriptions lists.
type subscribers struct {
	lastID atomic.Int64
	// running has each *subscriberStatus as a key.
	running sync.Map
}

// subscriberStatus is what others may read of a subscription.
type subscriberStatus struct {
	id, began      int64
	user, relation string
	// reader is nil for one that polls.
	reader *logReader
	// delivered is the epoch up to which everything has been sent, or zero during the snapshot.
	delivered atomic.Int64
}

var subscriptionsColumns = []types.Column{
	column("id", types.Int8), column("user_name", types.Text), column("relation", types.Text),
	column("delivered_time", types.Int8), column("lag", types.Interval),
}

// list has the subscription listed until unlist.
func (s *subscription) list() (unlist func()) {
	all := &s.engine.subscribers
	s.status = &subscriberStatus{id: all.lastID.Add(1), began: s.engine.now(), user: s.User().Name, relation: s.Label, reader: s.reader}
	all.running.Store(s.status, nil)
	return func() { all.running.Delete(s.status) }
}

// fillSubscriptions gives as lag the age of the oldest thing that is still to be sent.
func (e *Engine) fillSubscriptions(rows *batch.Batch) {
	for key := range e.subscribers.running.Range {
		s := key.(*subscriberStatus)
		delivered, since, caughtUp := s.delivered.Load(), s.began, false
		if s.reader == nil {
			caughtUp = delivered != 0
		} else if delivered != 0 {
			entries, _, err := s.reader.read(delivered)
			if since, caughtUp = delivered, len(entries) == 0 && err == nil; len(entries) > 0 {
				since = entries[0].epoch
			}
		}
		rows.AppendValues(1, types.Value{Word: s.id}, text(s.user), types.Value{Bytes: s.relation, Null: s.relation == ""},
			types.Value{Word: delivered, Null: delivered == 0}, e.lag(caughtUp, since))
	}
}
