package webhook

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/freshet-db/freshet/sources"
)

// The source's state has its ledger under "l". Each idempotency key that is remembered
// has its memo under "k" and its digest, and a slot under "q" and its number, by which
// the oldest are forgotten. Memos and slots are big-endian.

const stateVersion = 1

var ledgerKey = []byte("l")

type ledger struct {
	Version int `json:"version"`
	// Requests counts those that were stored.
	Requests int64 `json:"requests"`
	// The slots in use are from Oldest up to Next.
	Oldest int64 `json:"oldest"`
	Next   int64 `json:"next"`
}

type digest [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:len(digest{})])
}

type memo struct {
	Body           digest
	Rows, Rejected int64
}

type slot struct {
	Key digest
	// At is in microseconds since 1970.
	At int64
}

func memoKey(key digest) []byte   { return append([]byte("k"), key[:]...) }
func slotKey(number int64) []byte { return binary.BigEndian.AppendUint64([]byte("q"), uint64(number)) }

func readLedger(host sources.Host) (ledger, error) {
	l := ledger{Version: stateVersion}
	err := sources.LoadState(host, ledgerKey, stateVersion, &l)
	return l, err
}

// load is nil if nothing is committed under the key.
func load[T memo | slot](host sources.Host, key []byte) (*T, error) {
	stored, err := host.Get(key)
	if stored == nil {
		return nil, err
	}
	value := new(T)
	if _, err := binary.Decode(stored, binary.BigEndian, value); err != nil {
		return nil, sources.ErrUnknownState
	}
	return value, nil
}

func store[T memo | slot](change sources.Change, key []byte, value T) {
	encoded, _ := binary.Append(nil, binary.BigEndian, value) // Both have a fixed size.
	change.Put(key, encoded)
}

func (l *ledger) remember(change sources.Change, p *post, m memo) {
	store(change, memoKey(p.key), m)
	store(change, slotKey(l.Next), slot{p.key, p.receivedAt.UnixMicro()})
	l.Next++
}

// forget removes at most so many of the committed keys, if they are too old or too many.
func (l *ledger) forget(c *config, host sources.Host, change sources.Change, most int) error {
	for expired := time.Now().Add(-c.window).UnixMicro(); most > 0 && l.Oldest < l.Next; most-- {
		oldest, err := load[slot](host, slotKey(l.Oldest))
		if oldest == nil || oldest.At > expired && l.Next-l.Oldest <= c.mostKeys {
			return err
		}
		change.Delete(memoKey(oldest.Key))
		change.Delete(slotKey(l.Oldest))
		l.Oldest++
	}
	return nil
}
