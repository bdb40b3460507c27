package files

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch/spill"
)

// claimStore has the claims of each key, either in memory or, when that is short, in a log.
type claimStore struct {
	memory   *spill.Account
	resident map[string][]claim
	// bytes is about what resident takes, and kept what it took after it was last relieved.
	bytes, kept int
	charge      spill.Charge

	// places has, under the hash of each other key, the offset and the length of its record in log.
	places  spill.Table
	log     spill.Log
	garbage int64
	record  []byte
}

const (
	keyOverhead, claimOverhead = 80, 100
	// A key with more than mostMovedClaims stays in memory, since each new one would read and write them all.
	mostMovedClaims = 32
)

func newClaimStore(memory *spill.Account) claimStore {
	return claimStore{memory: memory, resident: map[string][]claim{}, places: spill.Table{Memory: memory}, log: spill.Log{Memory: memory}}
}

// of returns the claims of a key, which may be sorted in place.
func (s *claimStore) of(key string) []claim {
	claims, resident := s.resident[key]
	if resident || s.places.Len() == 0 {
		return claims
	}
	hash := xxh3.HashString128(key)
	place := s.places.Get(hash)
	if place == (spill.Value{}) {
		return nil
	}
	record, err := s.log.At(place[0])
	if err != nil {
		// The account has it, so nothing more is committed.
		return nil
	}
	s.places.Set(hash, spill.Value{})
	s.garbage += place[1]
	r := fieldReader{record}
	for r.bytes(); len(r.rest) > 0; {
		s.insert(key, r.claim())
	}
	return s.resident[key]
}

func (s *claimStore) add(key string, c claim) {
	s.of(key)
	s.insert(key, c)
}

func (s *claimStore) insert(key string, c claim) {
	claims := s.resident[key]
	if len(claims) == 0 {
		s.bytes += keyOverhead + len(key)
	}
	s.resident[key], s.bytes = append(claims, c), s.bytes+claimOverhead+len(c.packed)
}

func (s *claimStore) remove(key string, goes func(claim) bool) {
	claims := s.of(key)
	if len(claims) == 0 {
		return
	}
	s.resident[key] = slices.DeleteFunc(claims, func(c claim) bool {
		if !goes(c) {
			return false
		}
		s.bytes -= claimOverhead + len(c.packed)
		return true
	})
	if len(s.resident[key]) == 0 {
		delete(s.resident, key)
		s.bytes -= keyOverhead + len(key)
	}
}

// relieve moves claims to the log if memory is short.
func (s *claimStore) relieve() error {
	if s.kept = min(s.kept, s.bytes); !s.charge.Set(s.memory, s.bytes) || s.bytes < s.kept+s.kept/4 {
		return s.memory.Err()
	}
	all := s.resident
	s.resident = map[string][]claim{}
	for key, claims := range all {
		if len(claims) > mostMovedClaims {
			s.resident[key] = claims
			continue
		}
		s.record, s.bytes = appendPart(s.record[:0], key), s.bytes-keyOverhead-len(key)
		for _, c := range claims {
			s.record, s.bytes = c.appendTo(s.record), s.bytes-claimOverhead-len(c.packed)
		}
		s.places.Set(xxh3.HashString128(key), spill.Value{s.log.Add(s.record), int64(len(s.record))})
	}
	s.kept = s.bytes
	if s.charge.Set(s.memory, s.bytes); s.garbage > s.log.Size()/4*3 {
		return s.compact()
	}
	return s.memory.Err()
}

func (s *claimStore) compact() error {
	old := s.log
	defer old.Reset()
	s.log, s.garbage = spill.Log{Memory: s.memory}, 0
	return old.Each(func(offset int64, record []byte) error {
		hash, length := xxh3.Hash128((&fieldReader{record}).bytes()), int64(len(record))
		if s.places.Get(hash) == (spill.Value{offset, length}) {
			// A key's latest record is its last, so no later one is taken for this.
			s.places.Set(hash, spill.Value{s.log.Add(record), length})
		}
		return nil
	})
}

func (s *claimStore) release() {
	s.places.Reset()
	s.log.Reset()
	s.charge.Set(s.memory, 0)
}

func (c claim) appendTo(dst []byte) []byte {
	dst = appendPart(appendPart(dst, c.path), c.packed)
	for _, number := range [...]int64{int64(c.file), int64(c.chunk), int64(c.index), c.line, c.diff, int64(c.identity.Hi), int64(c.identity.Lo)} {
		dst = binary.AppendVarint(dst, number)
	}
	return dst
}

// fieldReader takes apart a record that this process has made.
type fieldReader struct{ rest []byte }

func (r *fieldReader) bytes() (part []byte) {
	length, n := binary.Uvarint(r.rest)
	part, r.rest = r.rest[n:][:length], r.rest[n:][length:]
	return part
}

func (r *fieldReader) number() int64 {
	number, n := binary.Varint(r.rest)
	r.rest = r.rest[n:]
	return number
}

func (r *fieldReader) claim() claim {
	return claim{
		path: string(r.bytes()), packed: string(r.bytes()), file: uint64(r.number()), chunk: uint64(r.number()), index: int32(r.number()),
		line: r.number(), diff: r.number(), identity: xxh3.Uint128{Hi: uint64(r.number()), Lo: uint64(r.number())},
	}
}
