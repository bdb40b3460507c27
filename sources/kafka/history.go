package kafka

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// history finds the events that Debezium sends again, for a source that has no key.
//
// A highest position would not do: PostgreSQL's do not rise across transactions, and any log can
// start anew. Nor would equal events, which one COPY can give. But a server's events at one position
// come in a run, and only a replay returns to a position after leaving it. So an event is
// repeated if an equal one had the same place in an earlier run of its partition.
//
// A source with a key drops nothing, since there a replay mends itself only if all of it is applied.
type history struct {
	summary
	// size is how many events are remembered, and ring has them, each at its number modulo size.
	size int64
	ring []remembered
	// places has the events of the ring, and twins counts them by their hashes.
	places map[place]bool
	twins  map[[2]uint64]int32
	// stored is how many of the Count are in the source's state.
	stored int64
}

// summary is the stored part of a history, other than its ring. The position's version covers both.
type summary struct {
	Count int64 `json:"count"`
	// Runs has the last of each partition and server.
	Runs map[string]run `json:"runs"`
	// Forgotten has the time of each partition's last event to leave the ring.
	Forgotten map[int32]int64 `json:"forgotten"`
}

type run struct {
	Position uint64 `json:"position"`
	Length   int64  `json:"length"`
	// Behind says that the run is older than what is Forgotten.
	Behind bool `json:"behind,omitempty"`
}

type place struct {
	Event     [2]uint64
	Partition int32
	Index     int64
}

type remembered struct {
	Place  place
	Millis int64
}

const rememberedEvents = 1 << 17

const summaryKey, ringPrefix = "history", "history/"

// What is listed for an event that was applied, and may have been before.
const (
	doubtOfTwin     = "the event was applied, but equals an earlier one at the same upstream position: either one statement wrote equal rows, or it now counts twice"
	doubtOfSnapshot = "the event was applied, but begins another snapshot: without a PRIMARY KEY, rows that the source already had now count twice"
	doubtOfAge      = "the event was applied, but is older than those that the source remembers: if Debezium is sending events again, they now count twice"
)

func newHistory(size int64) *history {
	return &history{
		summary: summary{Runs: map[string]run{}, Forgotten: map[int32]int64{}}, size: size, places: map[place]bool{}, twins: map[[2]uint64]int32{},
	}
}

// loadHistory returns what is committed, or an empty history whose entries will overwrite that.
func loadHistory(host sources.Host, empty bool) (*history, error) {
	h, damaged := newHistory(rememberedEvents), sqlerr.New(sqlerr.DataCorrupted, "the source's record of past events is damaged: run ALTER SOURCE … RESYNC")
	stored, err := host.Get([]byte(summaryKey))
	if err != nil || stored == nil || empty {
		return h, err
	}
	if json.Unmarshal(stored, &h.summary) != nil {
		return nil, damaged
	}
	h.stored = h.Count
	err = host.Scan([]byte(ringPrefix), func(_, value []byte) error {
		var r remembered
		if _, err := binary.Decode(value, binary.BigEndian, &r); err != nil {
			return damaged
		}
		if int64(len(h.ring)) < min(h.Count, h.size) {
			h.ring, h.places[r.Place] = append(h.ring, r), true
			h.twins[r.Place.Event]++
		}
		return nil
	})
	if err == nil && int64(len(h.ring)) != min(h.Count, h.size) {
		return nil, damaged
	}
	return h, err
}

func (h *history) putIn(c sources.Change) error {
	for h.stored = max(h.stored, h.Count-h.size); h.stored < h.Count; h.stored++ {
		slot := h.stored % h.size
		value, err := binary.Append(nil, binary.BigEndian, &h.ring[slot])
		if err != nil {
			return err
		}
		c.Put(binary.BigEndian.AppendUint32([]byte(ringPrefix), uint32(slot)), value)
	}
	stored, err := json.Marshal(h.summary)
	c.Put([]byte(summaryKey), stored)
	return err
}

// add takes a partition's next event. If that is not surely repeated but may be, doubt says why.
func (h *history) add(partition int32, s format.Stamp) (repeated bool, doubt string) {
	name := fmt.Sprintf("%d/%x", partition, s.Server)
	last, begun := h.Runs[name]
	now := run{Position: s.Position, Length: 1, Behind: !s.InSnapshot && s.Millis < h.Forgotten[partition]}
	if last.Position == s.Position {
		now.Length += last.Length
	}
	h.Runs[name] = now
	at := place{[2]uint64{s.Event.Hi, s.Event.Lo}, partition, now.Length}
	switch {
	case s.InSnapshot && begun && (now.Length == 1 || s.OpensSnapshot):
		return false, doubtOfSnapshot
	case s.InSnapshot:
		return false, ""
	case h.places[at]:
		return true, ""
	case h.twins[at.Event] > 0:
		doubt = doubtOfTwin
	case now.Behind && !last.Behind:
		doubt = doubtOfAge
	}
	h.remember(remembered{at, s.Millis})
	return false, doubt
}

func (h *history) remember(r remembered) {
	if h.Count < h.size {
		h.ring = append(h.ring, r)
	} else {
		old := &h.ring[h.Count%h.size]
		delete(h.places, old.Place)
		if h.twins[old.Place.Event]--; h.twins[old.Place.Event] == 0 {
			delete(h.twins, old.Place.Event)
		}
		h.Forgotten[old.Place.Partition], *old = old.Millis, r
	}
	h.Count, h.places[r.Place] = h.Count+1, true
	h.twins[r.Place.Event]++
}
