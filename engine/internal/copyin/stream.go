package copyin

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	// chunkSize is small enough to share a thousand rows among workers.
	chunkSize = 96 << 10
	// maxRowSize bounds the memory that one row, or one unclosed quote, can take.
	maxRowSize = 256 << 20
	endMarker  = `\.`
)

// Stream describes the data of one COPY.
type Stream struct {
	Format types.CopyFormat
	// Table is the name that errors give.
	Table  string
	Fields []types.Column
	Zone   *time.Location
	// newline ends a row. It is set before the first chunk is cut.
	newline byte
}

// Consumer is lent batches of rows, in no order, and names the row that it fails on.
type Consumer func(*batch.Batch) (failedRow int, err error)

// chunk is some whole rows.
type chunk struct {
	data []byte
	// linesBefore counts rows, as PostgreSQL does, the header included.
	linesBefore int
	// plain says that nothing in data is quoted or escaped.
	plain bool
	// wholeInput says that there is no other chunk.
	wholeInput bool
}

// failure keeps the error of the earliest chunk that has one.
type failure struct {
	mutex       sync.Mutex
	err         error
	linesBefore int
}

func (f *failure) note(linesBefore int, err error) (failed bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err != nil && (f.err == nil || linesBefore < f.linesBefore) {
		f.err, f.linesBefore = err, linesBefore
	}
	return f.err != nil
}

// Decode reads data to its end and decodes it on so many goroutines, each with a
// consumer of its own. It stops at an error, and returns the earliest.
func (s *Stream) Decode(ctx context.Context, data io.Reader, workers int, newConsumer func() Consumer) error {
	if s.Format.Binary {
		if err := readBinaryHeader(data); err != nil {
			return err
		}
	}
	var first failure
	var done sync.WaitGroup
	chunks := make(chan chunk, workers)
	for range workers {
		d := newDecoder(s, newConsumer())
		done.Go(func() {
			defer d.release()
			for c := range chunks {
				first.note(c.linesBefore, sqlerr.Guard(func() error { return d.decodeChunk(c) }))
				if cap(c.data) == chunkSize {
					spareChunks.Put((*[chunkSize]byte)(c.data[:chunkSize]))
				}
			}
		})
	}
	func() {
		defer done.Wait()
		defer close(chunks)
		first.note(s.cut(data, func(c chunk) bool {
			chunks <- c
			return !first.note(c.linesBefore, ctx.Err())
		}))
	}()
	return first.err
}

var spareChunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// newBuffer returns an empty one with room for a chunk, and for so many bytes.
func newBuffer(size int) []byte {
	if size > chunkSize {
		return make([]byte, 0, size)
	}
	return spareChunks.Get().(*[chunkSize]byte)[:0]
}

// cut gives chunks of data to take until it returns false, and returns how many rows they had.
func (s *Stream) cut(data io.Reader, take func(chunk) bool) (lines int, err error) {
	buffer := newBuffer(0)
	for {
		n, err := io.ReadFull(data, buffer[len(buffer):cap(buffer)])
		atEnd := isEnd(err)
		if err != nil && !atEnd {
			return lines, err
		}
		buffer = buffer[:len(buffer)+n]
		if s.newline == 0 {
			s.chooseNewline(buffer)
		}
		c, rows, marked := s.wholeRows(buffer, atEnd)
		rest := buffer[len(c.data):]
		if len(rest) >= maxRowSize {
			return lines, s.at(lines+1, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than %d MiB", maxRowSize>>20).WithHint("Look for a quote that is never closed."))
		}
		if buffer = nil; !atEnd {
			buffer = newBuffer(2 * len(rest))
		}
		buffer = append(buffer, rest...)
		c.linesBefore, c.wholeInput, lines = lines, atEnd && lines == 0, lines+rows
		if !take(c) || atEnd && !marked {
			return lines, nil
		}
		if marked {
			more, err := io.Copy(io.Discard, data)
			if err == nil && s.Format.Binary && int(more)+len(buffer) > len(types.CopyTrailer) {
				err = s.at(lines+1, malformed("received copy data after EOF marker"))
			}
			return lines, err
		}
	}
}

// chooseNewline takes a carriage return for it if those, and no line feeds, end rows in the first data.
func (s *Stream) chooseNewline(data []byte) {
	if s.newline = '\n'; s.Format.Binary || s.endOfRow(data) < len(data) {
		return
	}
	if s.newline = '\r'; s.endOfRow(data) >= len(data)-1 {
		s.newline = '\n'
	}
}

// wholeRows returns the whole rows at the start of data, up to any end marker.
func (s *Stream) wholeRows(data []byte, atEnd bool) (c chunk, rows int, marked bool) {
	if s.Format.Binary {
		return s.wholeBinaryRows(data, atEnd)
	}
	if !bytes.Contains(data, []byte(endMarker[:1])) && (!s.Format.CSV || bytes.IndexByte(data, s.Format.Quote) < 0) {
		if !atEnd {
			data = data[:bytes.LastIndexByte(data, s.newline)+1]
		}
		return chunk{data: data, plain: true}, bytes.Count(data, []byte{s.newline}), false
	}
	taken := 0
	for taken < len(data) {
		end := taken + s.endOfRow(data[taken:])
		if end == len(data) && !atEnd {
			break
		}
		if marked = string(trimReturn(data[taken:end])) == endMarker; marked {
			break
		}
		taken, rows = min(end+1, len(data)), rows+1
	}
	return chunk{data: data[:taken]}, rows, marked
}
