package bm25

import (
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/functions/terms"
)

// ID is a hash of a text, which the caller gives.
type ID uint64

// A term's key is its length and its bytes. Its group has an item for each text with it: the id in eight big-endian
// bytes, and as uvarints the term's occurrences and the text's. The group under totalsKey counts texts and occurrences.
var totalsKey = arrangement.KeyOf([]byte{0})

const (
	idBytes                    = 8
	textsItem, occurrencesItem = 0, 1
)

func keyOf(dst []byte, term string) arrangement.Key {
	return arrangement.KeyOf(append(append(dst, byte(len(term))), term...))
}

// Writer turns texts into changes of the index.
type Writer struct {
	Language *terms.Language
	// Outbox returns where the changes of a key go.
	Outbox func(arrangement.Key) *arrangement.Changes

	counts map[string]*uint64
	key    [1 + terms.MaxBytes]byte
}

// Change adds so many copies of a text.
func (w *Writer) Change(id ID, text []byte, diff int64) {
	const mostKept = 1 << 12
	if w.counts == nil || len(w.counts) > mostKept {
		w.counts = map[string]*uint64{}
	}
	defer clear(w.counts)
	length := uint64(0)
	w.Language.Each(text, func(term []byte) {
		count := w.counts[string(term)]
		if count == nil {
			count = new(uint64)
			w.counts[string(term)] = count
		}
		*count, length = *count+1, length+1
	})
	for term, count := range w.counts {
		key := keyOf(w.key[:0], term)
		changes := w.Outbox(key)
		changes.End(binary.AppendUvarint(binary.AppendUvarint(binary.BigEndian.AppendUint64(changes.Begin(key), uint64(id)), *count), length), diff)
	}
	totals := w.Outbox(totalsKey)
	if totals.Add(totalsKey, []byte{textsItem}, diff); length > 0 {
		totals.Add(totalsKey, []byte{occurrencesItem}, diff*int64(length))
	}
}

func readPosting(item []byte) (id ID, occurrences, length uint64) {
	occurrences, size := binary.Uvarint(item[idBytes:])
	length, _ = binary.Uvarint(item[idBytes+size:])
	return ID(binary.BigEndian.Uint64(item)), occurrences, length
}
