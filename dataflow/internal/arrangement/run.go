package arrangement

import (
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/store"
)

// A run is a file of entries in order of position and key. It is a series of the
// store's checksummed records, each of which starts with its kind:
//
//	run       = section..., directory
//	section   = block..., index, filter
//	block     = for each entry: uint32 position, uvarint key length, uvarint value length, key, value
//	index     = for each block: uint32 first position, uint32 end within the section
//	filter    = uint64 words of a Bloom filter of the section's keys
//	directory = for each section: uint32 first position, uint32 index, uint32 filter, uint32 end, all
//	            within the section; then the run's last position
//
// Integers are little-endian. An empty value is a deletion. The entries of one
// position are in one block, so a lookup reads at most one.
const (
	blockRecord = iota
	indexRecord
	filterRecord
	directoryRecord
)

const (
	indexEntrySize     = 8
	directoryEntrySize = 16
	filterBitsPerKey   = 10
)

// StoredRun is what a checkpoint records of a run.
type StoredRun struct {
	File uint64 `json:"file"`
	// Directory is the offset of that record.
	Directory int64 `json:"directory"`
	Entries   int64 `json:"entries"`
	// Stale estimates the entries, here and in older runs, that a merge of them all would drop on its account.
	Stale int64 `json:"stale,omitempty"`
}

// run has the entries that changed after the run before it, as of a version.
type run struct {
	StoredRun
	file    store.File
	version uint64
	// merging is guarded by the arrangement's runsMutex.
	merging bool

	loading   sync.Mutex
	directory atomic.Pointer[directory]
}

// directory is the part of a run that stays in memory once it has been read.
type directory struct {
	firsts   []position
	last     position
	sections []section
	// indexes and filters have the records of each section, as far as the disk has room for them.
	indexes, filters cachedRecords
}

// section has offsets in a run's file.
type section struct {
	start                int64
	index, filter, limit uint32
}

func (r *run) load(disk *Disk) (*directory, error) {
	if d := r.directory.Load(); d != nil {
		return d, nil
	}
	r.loading.Lock()
	defer r.loading.Unlock()
	if d := r.directory.Load(); d != nil {
		return d, nil
	}
	data, err := r.read(directoryRecord, r.Directory, r.file.Size(), new([]byte))
	if err != nil {
		return nil, err
	}
	d, start, indexBytes, filterBytes := &directory{}, int64(0), 0, 0
	for ; len(data) >= directoryEntrySize; data = data[directoryEntrySize:] {
		s := section{start, binary.LittleEndian.Uint32(data[4:]), binary.LittleEndian.Uint32(data[8:]), binary.LittleEndian.Uint32(data[12:])}
		d.firsts, d.sections = append(d.firsts, position(binary.LittleEndian.Uint32(data))), append(d.sections, s)
		start, indexBytes, filterBytes = start+int64(s.limit), indexBytes+int(s.filter-s.index), filterBytes+int(s.limit-s.filter)
	}
	d.last = position(binary.LittleEndian.Uint32(data))
	disk.offer(&d.indexes, len(d.sections), indexBytes)
	disk.offer(&d.filters, len(d.sections), filterBytes)
	r.directory.Store(d)
	return d, nil
}

// release follows the run's removal from its arrangement.
func (r *run) release(disk *Disk) {
	if d := r.directory.Load(); d != nil {
		disk.withdraw(&d.indexes, &d.filters)
	}
	r.file.Release()
}

func (r *run) read(kind byte, start, end int64, buffer *[]byte) ([]byte, error) {
	record, err := store.ReadRecord(r.file, start, end, buffer)
	if err != nil {
		return nil, err
	}
	if len(record) == 0 || record[0] != kind {
		return nil, store.Damaged(r.file, start)
	}
	return record[1:], nil
}

// cached is read through a cache, if that is admitted.
func (r *run) cached(cache *cachedRecords, number int, kind byte, start, end int64, buffer *[]byte) ([]byte, error) {
	if record := cache.records[number].Load(); record != nil {
		return *record, nil
	}
	record, err := r.read(kind, start, end, buffer)
	if err == nil && cache.admitted.Load() {
		cache.records[number].Store(new(slices.Clone(record)))
	}
	return record, err
}

// sectionOf returns the last section that starts at or before a position, or the first.
func (d *directory) sectionOf(p position) int {
	low, count := 0, len(d.firsts)
	for count > 1 {
		half := count / 2
		if d.firsts[low+half] <= p {
			low += half
		}
		count -= half
	}
	return low
}

func filterHash(key []byte) uint64 { return xxh3.Hash(key) * 0x9e3779b97f4a7c15 }

// filterBits returns which of so many words has a key's bits, and those. One word costs one cache miss.
func filterBits(hash uint64, words int) (word int, bits uint64) {
	return int(hash >> 32 * uint64(words) >> 32), 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

type runEntry struct {
	position   position
	key, value []byte
}

// read decodes the first entry of a block, and returns the rest.
func (e *runEntry) read(block []byte) []byte {
	e.position = position(binary.LittleEndian.Uint32(block))
	keyLength, block := readUvarint(block[4:])
	valueLength, block := readUvarint(block)
	end := keyLength + valueLength
	e.key, e.value = block[:keyLength], block[keyLength:end]
	return block[end:]
}

func (e *runEntry) appendTo(block []byte) []byte {
	block = binary.LittleEndian.AppendUint32(block, uint32(e.position))
	block = binary.AppendUvarint(binary.AppendUvarint(block, uint64(len(e.key))), uint64(len(e.value)))
	return append(append(block, e.key...), e.value...)
}

func (e *runEntry) compare(other *runEntry) int {
	if e.position != other.position {
		return int(int64(e.position) - int64(other.position))
	}
	return compareItems(e.key, other.key)
}
