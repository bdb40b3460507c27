package engine

import (
	"math"
	"slices"
	"sync"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Waking a thousand goroutines to encode one change each costs more than sending it
// does, and leaves writers queueing behind them. So a subscriber that has caught up
// parks, and one goroutine for the relation sends small changes on its behalf, encoded
// once. Whatever is not routine, or could wait for the client, is handed back.

// Relayed is a Client that another goroutine can send for.
type Relayed interface {
	Client
	// Encoding is the same for clients that make the same bytes of the same rows. It is empty if TrySend cannot work.
	Encoding() string
	// Capture returns the bytes of the rows that give gives, and does not send them.
	Capture(give func() error) ([]byte, error)
	// TrySend sends without waiting, and reports whether all has gone. The rest is left for Flush.
	TrySend(encoded []byte) bool
}

// maxRelayedBytes is the largest change that is sent on behalf of subscribers.
const maxRelayedBytes = 16 << 10

// relay serves the parked subscribers of one change log, whose mutex guards it.
type relay struct {
	// berths is replaced, and never changed in place.
	berths []*berth
	// running says that its goroutine is, and due that the log has grown since that last looked.
	running, due bool
}

// berth is where a subscriber parks.
type berth struct {
	*subscription
	client   Relayed
	encoding string
	// handedBack receives when the relay unparks it.
	handedBack chan struct{}

	// mutex is held by whoever sends for a parked subscriber.
	mutex  sync.Mutex
	parked bool
}

// takeBerth returns nil for a subscription that must send for itself.
func (s *subscription) takeBerth() *berth {
	client, ok := s.client.(Relayed)
	if !ok || s.keys != nil || s.upTo != math.MaxInt64 || s.after > s.attachedAt || client.Encoding() == "" {
		return nil
	}
	b, l := &berth{subscription: s, client: client, encoding: client.Encoding(), handedBack: make(chan struct{}, 1)}, s.reader.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.relay.berths = append(slices.Clip(l.relay.berths), b)
	return b
}

func (b *berth) leave() {
	l := b.reader.log
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.relay.berths = slices.DeleteFunc(slices.Clone(l.relay.berths), func(other *berth) bool { return other == b })
}

// park returns what to wait on in place of grown. The subscriber touches nothing of its own until unpark.
func (b *berth) park(grown <-chan struct{}) <-chan struct{} {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	select {
	case <-grown:
		// The relay may have gone by already.
		return grown
	default:
		b.parked = true
		return b.handedBack
	}
}

func (b *berth) unpark() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.parked = false; len(b.handedBack) > 0 {
		<-b.handedBack
	}
}

// startRelay is called with the log's mutex held.
func (l *changeLog) startRelay() {
	if l.relay.due = true; !l.relay.running && len(l.relay.berths) > 0 {
		l.relay.running = true
		go l.runRelay()
	}
}

func (l *changeLog) runRelay() {
	for {
		l.mutex.Lock()
		berths, due := l.relay.berths, l.relay.due
		l.relay.running, l.relay.due = due, false
		if l.mutex.Unlock(); !due {
			return
		}
		encoded := map[parcelKey]parcel{}
		for _, b := range berths {
			b.mutex.Lock()
			if b.parked && !b.deliver(encoded) {
				b.parked = false
				b.handedBack <- struct{}{}
			}
			b.mutex.Unlock()
		}
	}
}

// parcel is the entries from one epoch to another, in one encoding.
type parcel struct {
	bytes []byte
	rows  int64
}

type parcelKey struct {
	first, last int64
	encoding    string
	progress    bool
}

// deliver sends what is new, and reports whether the subscriber can stay parked.
func (b *berth) deliver(encoded map[parcelKey]parcel) bool {
	entries, grown, err := b.reader.read(b.sent)
	if err != nil || grown == nil || b.checkPermit() != nil {
		return false
	}
	if len(entries) == 0 {
		return true
	}
	key := parcelKey{entries[0].epoch, entries[len(entries)-1].epoch, b.encoding, b.Progress}
	p, known := encoded[key]
	if !known {
		if p, known = b.encode(entries); !known {
			return false
		}
		encoded[key] = p
	}
	b.sent, b.rows = key.last, b.rows+p.rows
	b.status.delivered.Store(b.sent)
	b.reader.advance(b.sent)
	return b.client.TrySend(p.bytes)
}

// encode leaves the subscription where it was.
func (b *berth) encode(entries []logEntry) (p parcel, ok bool) {
	size := 0
	for _, entry := range entries {
		if size += entry.bytes; entry.err != nil || size > maxRelayedBytes {
			return p, false
		}
	}
	sent, rows := b.sent, b.rows
	bytes, err := b.client.Capture(func() error { return sqlerr.Guard(func() error { return b.sendEntries(entries) }) })
	p, b.sent, b.rows = parcel{bytes, b.rows - rows}, sent, rows
	return p, err == nil
}
