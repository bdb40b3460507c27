package spill

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"os"

	"github.com/zeebo/xxh3"
)

// Value is what a Table has under a hash. The zero value stands for none.
type Value [2]int64

// Table is a map from hashes, whose Hi must be evenly spread and seldom shared. The zero value is empty.
//
// In a file it is 2^bits buckets, chosen by the first bits of Hi, so a lookup is one read. When
// one is full, all are split in two, in one pass.
type Table struct {
	Memory *Account

	entries map[xxh3.Uint128]Value
	// most is the greatest length that entries has had, since a map does not shrink.
	most   int
	charge Charge

	file         *os.File
	bits, length int
	// cached is the bucket with the given number, which is later than the file's if it is dirty.
	cached *bucket
	number uint64
	dirty  bool
}

const (
	// entryBytes is about what a map takes for each entry.
	entryBytes             = 64
	slotBytes, bucketBytes = 32, 2 << 10
	slots                  = bucketBytes/slotBytes - 1
)

// bucket has slots, of which so many are used as its last byte says.
type bucket [bucketBytes]byte

func (b *bucket) used() int         { return int(b[bucketBytes-1]) }
func (b *bucket) slot(i int) []byte { return b[i*slotBytes:][:slotBytes] }

func (b *bucket) word(i, n int) uint64 { return binary.LittleEndian.Uint64(b[i*slotBytes+8*n:]) }

func (b *bucket) hash(i int) xxh3.Uint128 { return xxh3.Uint128{Hi: b.word(i, 0), Lo: b.word(i, 1)} }
func (b *bucket) value(i int) Value       { return Value{int64(b.word(i, 2)), int64(b.word(i, 3))} }

// find returns the slot of a hash, or the first that is free.
func (b *bucket) find(hash xxh3.Uint128) (i int) {
	for i < b.used() && b.hash(i) != hash {
		i++
	}
	return i
}

func (b *bucket) put(i int, hash xxh3.Uint128, v Value) {
	for n, word := range [...]uint64{hash.Hi, hash.Lo, uint64(v[0]), uint64(v[1])} {
		binary.LittleEndian.PutUint64(b.slot(i)[8*n:], word)
	}
	b[bucketBytes-1] = byte(max(b.used(), i+1))
}

func (b *bucket) remove(i int) {
	b[bucketBytes-1]--
	copy(b.slot(i), b.slot(b.used()))
}

// Len returns how many hashes have a value.
func (t *Table) Len() int { return len(t.entries) + t.length }

// Get returns the value of a hash.
func (t *Table) Get(hash xxh3.Uint128) Value {
	if t.file == nil {
		return t.entries[hash]
	}
	if b := t.bucketOf(hash); b != nil {
		if i := b.find(hash); i < b.used() {
			return b.value(i)
		}
	}
	return Value{}
}

// Add adds to the first number of a hash's value, and returns the sum.
func (t *Table) Add(hash xxh3.Uint128, diff int64) int64 {
	v := t.Get(hash)
	v[0] += diff
	t.Set(hash, v)
	return v[0]
}

// Set replaces the value of a hash.
func (t *Table) Set(hash xxh3.Uint128, v Value) {
	switch {
	case t.file != nil:
		t.setInFile(hash, v)
	case v == Value{}:
		delete(t.entries, hash)
	default:
		if t.entries == nil {
			t.entries = map[xxh3.Uint128]Value{}
		}
		t.entries[hash] = v
		if t.most = max(t.most, len(t.entries)); t.charge.Set(t.Memory, t.most*entryBytes) {
			t.moveToFile()
		}
	}
}

func (t *Table) moveToFile() {
	if t.file = t.Memory.create(); t.file == nil {
		return
	}
	t.cached, t.dirty = &bucket{}, true
	for slots/2<<t.bits < len(t.entries) {
		t.bits++
	}
	t.Memory.succeeded(t.file.Truncate(bucketBytes << t.bits))
	for hash, v := range t.entries {
		t.setInFile(hash, v)
	}
	t.entries = nil
	t.charge.Set(t.Memory, 0)
}

func (t *Table) setInFile(hash xxh3.Uint128, v Value) {
	for b := t.bucketOf(hash); b != nil; b = t.bucketOf(hash) {
		switch i, removes := b.find(hash), v == (Value{}); {
		case removes && i == b.used():
			return
		case removes:
			b.remove(i)
			t.length--
		case i == slots:
			t.split()
			continue
		default:
			t.length += max(i+1-b.used(), 0)
			b.put(i, hash, v)
		}
		t.dirty = true
		return
	}
}

// bucketOf is nil after a failure.
func (t *Table) bucketOf(hash xxh3.Uint128) *bucket {
	if number := hash.Hi >> (64 - t.bits); number != t.number {
		t.flush()
		_, err := t.file.ReadAt(t.cached[:], int64(number)*bucketBytes)
		t.Memory.succeeded(err)
		t.number = number
	}
	if t.Memory.Err() != nil {
		return nil
	}
	return t.cached
}

func (t *Table) flush() {
	if t.dirty {
		_, err := t.file.WriteAt(t.cached[:], int64(t.number)*bucketBytes)
		t.Memory.succeeded(err)
		t.dirty = false
	}
}

func (t *Table) eachBucket(visit func(*bucket) error) (err error) {
	t.flush()
	from, b := bufio.NewReaderSize(io.NewSectionReader(t.file, 0, bucketBytes<<t.bits), blockBytes), &bucket{}
	for n := 0; n < 1<<t.bits && err == nil; n++ {
		if _, err = io.ReadFull(from, b[:]); err == nil {
			err = visit(b)
		}
	}
	return err
}

func (t *Table) split() {
	file := t.Memory.create()
	if file == nil {
		return
	}
	// Small writes leave small pages in the system's cache, which cost less to change.
	const pageBytes = 4 << 10
	to, halves := bufio.NewWriterSize(file, pageBytes), &[2]bucket{}
	err := t.eachBucket(func(b *bucket) error {
		*halves = [2]bucket{}
		for i := range b.used() {
			half := &halves[b.hash(i).Hi>>(63-t.bits)&1]
			half.put(half.used(), b.hash(i), b.value(i))
		}
		_, _ = to.Write(halves[0][:]) // The next write fails too.
		_, err := to.Write(halves[1][:])
		return err
	})
	t.Memory.succeeded(cmp.Or(err, to.Flush()))
	t.Memory.close(t.file)
	t.file, t.bits, t.number = file, t.bits+1, 1<<63
}

// Each visits the entries, in no order. The table must not change meanwhile.
func (t *Table) Each(visit func(xxh3.Uint128, Value)) {
	for hash, v := range t.entries {
		visit(hash, v)
	}
	if t.file != nil {
		t.Memory.succeeded(t.eachBucket(func(b *bucket) error {
			for i := range b.used() {
				visit(b.hash(i), b.value(i))
			}
			return nil
		}))
	}
}

// Reset empties the table.
func (t *Table) Reset() {
	t.Memory.close(t.file)
	t.charge.Set(t.Memory, 0)
	*t = Table{Memory: t.Memory}
}
