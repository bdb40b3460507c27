package arrangement

import "encoding/binary"

// roundLog has the values that one round of a loop replaced in a partition.
// Versions cannot serve for that, since a step must be undone as a whole.
type roundLog struct {
	replaced map[string]replacedValue
	values   []byte
	name     []byte
}

// replacedValue is a range of values. It is not known if the entry had no record.
type replacedValue struct {
	start, end int
	known      bool
}

// Iterate says that a is written in rounds, any number to a step. Before then
// means the state as of the last EndRound.
func (a *Arrangement) Iterate() { a.iterated = true }

func (l *roundLog) nameOf(e *Entry) []byte {
	l.name = append(binary.LittleEndian.AppendUint64(l.name[:0], uint64(e.position)), e.Bytes...)
	return l.name
}

// save keeps the value of a located entry that is about to be written.
func (l *roundLog) save(e *Entry) {
	if _, saved := l.replaced[string(l.nameOf(e))]; saved {
		return
	}
	if l.replaced == nil {
		l.replaced = map[string]replacedValue{}
	}
	start := len(l.values)
	if e.record != nil {
		l.values = append(l.values, e.record.value()...)
	}
	l.replaced[string(l.name)] = replacedValue{start: start, end: len(l.values), known: e.record != nil}
}

// before returns the value that an entry with a record had when the round began.
func (l *roundLog) before(e *Entry) (value []byte, known bool) {
	if old, saved := l.replaced[string(l.nameOf(e))]; saved {
		return l.values[old.start:old.end:old.end], old.known
	}
	return e.record.value(), true
}

// EndRound makes the present state of h's own arrangement its state Before.
func (h *Handle) EndRound() {
	const reusable = 64
	for i := range h.own.partitions {
		if l := &h.own.partitions[i].round; len(l.replaced) > reusable {
			*l = roundLog{}
		} else {
			clear(l.replaced)
			l.values = l.values[:0]
		}
	}
}
