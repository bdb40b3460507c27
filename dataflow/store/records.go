package store

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// A record is its uint32 length, the CRC-32C of its bytes, both little-endian, and those bytes.
const recordHeader = 8

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// AppendRecord appends the record of the bytes that encode appends to its argument.
func AppendRecord(dst []byte, encode func(dst []byte) []byte) []byte {
	start := len(dst)
	dst = encode(append(dst, make([]byte, recordHeader)...))
	body := dst[start+recordHeader:]
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(body)))
	binary.LittleEndian.PutUint32(dst[start+4:], crc32.Checksum(body, castagnoli))
	return dst
}

// CutRecord returns the bytes of the first of some records that never left memory, and the rest.
func CutRecord(records []byte) (body, rest []byte) {
	end := recordHeader + int(binary.LittleEndian.Uint32(records))
	return records[recordHeader:end], records[end:]
}

// ReadRecord returns the bytes of the record from one offset up to another. It reads into a buffer, which it may grow.
func ReadRecord(f File, start, end int64, buffer *[]byte) ([]byte, error) {
	if start < 0 || end-start < recordHeader || end > f.Size() {
		return nil, Damaged(f, start)
	}
	data := slices.Grow((*buffer)[:0], int(end-start))[:end-start]
	*buffer = data
	if _, err := f.ReadAt(data, start); err != nil {
		return nil, err
	}
	if int(binary.LittleEndian.Uint32(data)) != len(data)-recordHeader || !intact(data) {
		return nil, Damaged(f, start)
	}
	return data[recordHeader:], nil
}

func intact(record []byte) bool {
	return binary.LittleEndian.Uint32(record[4:]) == crc32.Checksum(record[recordHeader:], castagnoli)
}

// Reader reads the records of a part of a file, in order.
type Reader struct {
	File File
	// Offset is that of the next record, and End where the last one ends.
	Offset, End int64
	// Ahead is how many bytes to read at once.
	Ahead int

	buffer, unread []byte
}

// NewReader returns a reader of a whole file.
func NewReader(f File) *Reader { return &Reader{File: f, End: f.Size(), Ahead: 64 << 10} }

// MoveTo makes the record at an offset the next.
func (r *Reader) MoveTo(offset int64) {
	if skipped := offset - r.Offset; skipped >= 0 && skipped <= int64(len(r.unread)) {
		r.unread = r.unread[skipped:]
	} else {
		r.unread = nil
	}
	r.Offset = offset
}

// More reports whether there is a next record.
func (r *Reader) More() bool { return r.Offset < r.End }

// Next returns the bytes of the next record, which are valid until its next call.
func (r *Reader) Next() ([]byte, error) {
	if err := r.need(recordHeader); err != nil {
		return nil, err
	}
	size := recordHeader + int(binary.LittleEndian.Uint32(r.unread))
	if err := r.need(size); err != nil {
		return nil, err
	}
	record := r.unread[:size]
	if !intact(record) {
		return nil, Damaged(r.File, r.Offset)
	}
	r.MoveTo(r.Offset + int64(size))
	return record[recordHeader:], nil
}

func (r *Reader) need(bytes int) error {
	if len(r.unread) >= bytes {
		return nil
	}
	if int64(bytes) > r.End-r.Offset {
		return Damaged(r.File, r.Offset)
	}
	size, had := int(min(int64(max(bytes, r.Ahead)), r.End-r.Offset)), len(r.unread)
	r.buffer = slices.Grow(append(r.buffer[:0], r.unread...), size-had)[:size]
	if _, err := r.File.ReadAt(r.buffer[had:], r.Offset+int64(had)); err != nil {
		r.unread = nil
		return err
	}
	r.unread = r.buffer
	return nil
}

// Each visits the remaining records. Each is valid during the call.
func (r *Reader) Each(visit func(record []byte) error) error {
	for r.More() {
		record, err := r.Next()
		if err == nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Writer appends records to a file, through a buffer.
type Writer struct {
	File File
	// Err is that of the first write that failed, after which nothing is written.
	Err    error
	buffer []byte
}

// Offset returns that of the next record.
func (w *Writer) Offset() int64 { return w.File.Size() + int64(len(w.buffer)) }

// Add adds the record that encode appends to its argument.
func (w *Writer) Add(encode func(dst []byte) []byte) {
	const buffered = 128 << 10
	if w.buffer = AppendRecord(w.buffer, encode); len(w.buffer) >= buffered {
		w.Err = w.Flush()
	}
}

// Flush writes what is buffered, and returns Err.
func (w *Writer) Flush() error {
	if w.Err == nil && len(w.buffer) > 0 {
		_, w.Err = w.File.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.Err
}
