package spill

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"slices"
)

// Log is a list of records, each after its length in 32 bits. The zero value is empty.
type Log struct {
	Memory *Account

	// file has the first written bytes, and tail the rest.
	file    *os.File
	written int64
	tail    []byte
	charge  Charge
	read    []byte
}

const (
	lengthBytes = 4
	// blockBytes is how much of a file is read or written at once, in order.
	blockBytes = 64 << 10
)

// Size returns the offset of the next record.
func (l *Log) Size() int64 { return l.written + int64(len(l.tail)) }

// Add adds a copy of a record.
func (l *Log) Add(record []byte) (offset int64) {
	offset = l.Size()
	l.tail = append(binary.LittleEndian.AppendUint32(l.tail, uint32(len(record))), record...)
	if l.file == nil && l.charge.Set(l.Memory, cap(l.tail)) {
		if l.file = l.Memory.create(); l.file != nil {
			l.flush()
			l.tail = nil
			l.charge.Set(l.Memory, 0)
		}
	} else if l.file != nil && len(l.tail) >= blockBytes {
		l.flush()
	}
	return offset
}

func (l *Log) flush() {
	_, err := l.file.Write(l.tail)
	l.Memory.succeeded(err)
	l.written, l.tail = l.Size(), l.tail[:0]
}

// At lends the record at an offset, until the next call.
func (l *Log) At(offset int64) ([]byte, error) {
	if err := l.Memory.Err(); err != nil {
		return nil, err
	}
	if offset >= l.written {
		return l.inTail(offset), nil
	}
	const usualBytes = 512
	for size := int(min(usualBytes, l.written-offset)); ; {
		l.read = slices.Grow(l.read[:0], size)[:size]
		if _, err := l.file.ReadAt(l.read, offset); !l.Memory.succeeded(err) {
			return nil, l.Memory.Err()
		}
		if size = lengthBytes + int(binary.LittleEndian.Uint32(l.read)); size <= len(l.read) {
			return l.read[lengthBytes:size], nil
		}
	}
}

func (l *Log) inTail(offset int64) []byte {
	rest := l.tail[offset-l.written:]
	return rest[lengthBytes:][:binary.LittleEndian.Uint32(rest)]
}

// Each lends the records to visit, in order, which must add none. It ends at the account's Err.
func (l *Log) Each(visit func(offset int64, record []byte) error) (err error) {
	var file io.Reader
	if l.file != nil {
		file = bufio.NewReaderSize(io.NewSectionReader(l.file, 0, l.written), blockBytes)
	}
	var record []byte
	for offset := int64(0); err == nil && offset < l.Size(); offset += lengthBytes + int64(len(record)) {
		if offset < l.written {
			record, err = readRecord(file, record)
			l.Memory.succeeded(err)
		} else {
			record = l.inTail(offset)
		}
		if err = l.Memory.Err(); err == nil {
			err = visit(offset, record)
		}
	}
	return cmp.Or(l.Memory.Err(), err)
}

func readRecord(from io.Reader, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], lengthBytes)[:lengthBytes]
	if _, err := io.ReadFull(from, buffer); err != nil {
		return nil, err
	}
	length := int(binary.LittleEndian.Uint32(buffer))
	buffer = slices.Grow(buffer[:0], length)[:length]
	_, err := io.ReadFull(from, buffer)
	return buffer, err
}

// Reset empties the log.
func (l *Log) Reset() {
	l.Memory.close(l.file)
	l.charge.Set(l.Memory, 0)
	*l = Log{Memory: l.Memory}
}
