package objects

import (
	"bytes"
	"os"
)

// spoolMemory is the size beyond which a spool moves to disk.
const spoolMemory = 8 << 20

// Spool holds what is written to it: in memory while it is small, then in a
// temporary file that has no name, so that a crash leaves nothing behind. The
// zero value is empty.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
}

// Write appends.
func (s *Spool) Write(p []byte) (n int, err error) {
	if s.file == nil && len(s.memory)+len(p) > spoolMemory {
		if err := s.spill(); err != nil {
			return 0, err
		}
	}
	if s.file == nil {
		s.memory, n = append(s.memory, p...), len(p)
	} else {
		n, err = s.file.Write(p)
	}
	s.size += int64(n)
	return n, err
}

func (s *Spool) spill() error {
	file, err := os.CreateTemp("", "freshet-spool-")
	if err != nil {
		return err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = file.Write(s.memory)
	}
	if err != nil {
		file.Close()
		return err
	}
	s.file, s.memory = file, nil
	return nil
}

// ReadAt is safe for concurrent use once writing has ended.
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(p, offset)
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.size }

// Close frees the spool, and leaves it empty.
func (s *Spool) Close() (err error) {
	if s.file != nil {
		err = s.file.Close()
	}
	*s = Spool{}
	return err
}
