package cdc

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"slices"
)

// spoolBytes is how much of a spool stays in memory.
const spoolBytes = 4 << 20

// spool is a list of records, each after its length in 32 bits. The earlier ones of a
// long list are in a temporary file without a name. The zero value is empty.
type spool struct {
	file    *os.File
	written int64
	tail    []byte
}

const lengthBytes = 4

func (s *spool) add(record []byte) (offset int64, err error) {
	offset = s.written + int64(len(s.tail))
	if s.tail = append(binary.LittleEndian.AppendUint32(s.tail, uint32(len(record))), record...); len(s.tail) < spoolBytes {
		return offset, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "freshet-transaction-"); err != nil {
			return 0, err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
	}
	_, err = s.file.Write(s.tail)
	s.written, s.tail = s.written+int64(len(s.tail)), s.tail[:0]
	return offset, err
}

// at lends the record at an offset.
func (s *spool) at(offset int64) ([]byte, error) {
	if offset < s.written {
		return readRecord(io.NewSectionReader(s.file, offset, s.written-offset), nil)
	}
	rest := s.tail[offset-s.written:]
	return rest[lengthBytes:][:binary.LittleEndian.Uint32(rest)], nil
}

func (s *spool) each(visit func(offset int64, record []byte) error) (err error) {
	var file io.Reader
	if s.file != nil {
		file = bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.written), 1<<16)
	}
	var record []byte
	for offset := int64(0); err == nil && offset < s.written+int64(len(s.tail)); offset += lengthBytes + int64(len(record)) {
		if offset < s.written {
			record, err = readRecord(file, record)
		} else {
			record, err = s.at(offset)
		}
		if err == nil {
			err = visit(offset, record)
		}
	}
	return err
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

func (s *spool) reset() {
	if s.file != nil {
		s.file.Close()
		*s = spool{}
	}
	s.tail = s.tail[:0]
}
