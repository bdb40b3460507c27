package arrangement

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/store"
)

// A smaller block is read sooner, and makes the indexes larger.
const blockSize, blocksPerSection = 2 * pageSize, 64

// runWriter writes entries, given in order, as a run.
type runWriter struct {
	store store.Store
	// out has no file until there is an entry.
	out          store.Writer
	entries      int64
	last         position
	sectionStart int64
	// These are the records that are being built, after their kinds.
	block, index, directory []byte
	// hashes has the filterHash of each key of the section.
	hashes []uint64
	filter []byte
}

func (w *runWriter) add(e *runEntry) {
	if w.entries == 0 {
		w.out.File = w.store.CreateLasting()
	}
	if len(w.block) >= blockSize && e.position != w.last {
		if w.endBlock(); len(w.index) == blocksPerSection*indexEntrySize {
			w.endSection()
		}
	}
	w.block, w.hashes = e.appendTo(w.block), append(w.hashes, filterHash(e.key))
	w.entries, w.last = w.entries+1, e.position
}

// write returns where the record ends within the section.
func (w *runWriter) write(kind byte, body []byte) uint32 {
	w.out.Add(func(dst []byte) []byte { return append(append(dst, kind), body...) })
	return uint32(w.out.Offset() - w.sectionStart)
}

func (w *runWriter) endBlock() {
	w.index = binary.LittleEndian.AppendUint32(append(w.index, w.block[:4]...), w.write(blockRecord, w.block))
	w.block = w.block[:0]
}

func (w *runWriter) endSection() {
	words := len(w.hashes)*filterBitsPerKey/64 + 1
	w.filter = slices.Grow(w.filter[:0], 8*words)[:8*words]
	clear(w.filter)
	for _, hash := range w.hashes {
		word, bits := filterBits(hash, words)
		binary.LittleEndian.PutUint64(w.filter[8*word:], binary.LittleEndian.Uint64(w.filter[8*word:])|bits)
	}
	w.directory = append(append(w.directory, w.index[:4]...), w.index[len(w.index)-4:]...)
	w.directory = binary.LittleEndian.AppendUint32(w.directory, w.write(indexRecord, w.index))
	w.directory = binary.LittleEndian.AppendUint32(w.directory, w.write(filterRecord, w.filter))
	w.index, w.hashes, w.sectionStart = w.index[:0], w.hashes[:0], w.out.Offset()
}

// finish returns the run, or nil if it has no entries. After the caller's own error it only cleans up.
func (w *runWriter) finish(version uint64, stale int64, err error) (*run, error) {
	if w.entries == 0 {
		return nil, err
	}
	if err == nil {
		w.endBlock()
		w.endSection()
		w.write(directoryRecord, binary.LittleEndian.AppendUint32(w.directory, uint32(w.last)))
		err = w.out.Flush()
	}
	if err != nil {
		w.out.File.Release()
		return nil, err
	}
	stored := StoredRun{File: w.out.File.Name(), Directory: w.sectionStart, Entries: w.entries, Stale: stale}
	return &run{StoredRun: stored, file: w.out.File, version: version}, nil
}
