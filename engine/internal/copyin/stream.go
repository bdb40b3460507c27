package copyin

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow"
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
	in := &cutter{Stream: s, data: data, buffer: newBuffer(0)}
	var helpers sync.WaitGroup
	// Each goroutine reads its own chunks, since waking one takes as long as decoding a chunk.
	decode := func(d *decoder, c chunk, more bool) {
		defer d.release()
		for ; more; c, more = in.next(ctx) {
			in.first.note(c.linesBefore, sqlerr.Guard(func() error { return d.decodeChunk(c) }))
			if cap(c.data) == chunkSize {
				spareChunks.Put((*[chunkSize]byte)(c.data[:chunkSize]))
			}
		}
	}
	c, more := in.next(ctx)
	if !in.ended && workers > 1 {
		decoders := make(chan *decoder, workers-1)
		for range workers - 1 {
			decoders <- newDecoder(s, newConsumer())
		}
		helpers.Add(workers - 1)
		dataflow.GoBeside(workers-1, func() {
			defer helpers.Done()
			c, more := in.next(ctx)
			decode(<-decoders, c, more)
		})
	}
	decode(newDecoder(s, newConsumer()), c, more)
	helpers.Wait()
	return in.first.err
}

var spareChunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// newBuffer returns an empty one with room for a chunk, and for so many bytes.
func newBuffer(size int) []byte {
	if size > chunkSize {
		return make([]byte, 0, size)
	}
	return spareChunks.Get().(*[chunkSize]byte)[:0]
}

// cutter gives out the chunks of some data.
type cutter struct {
	*Stream
	first failure

	mutex sync.Mutex
	data  io.Reader
	// buffer has what has been read after so many lines.
	buffer []byte
	lines  int
	ended  bool
}

// next returns false once the data has ended or anything has failed.
func (in *cutter) next(ctx context.Context) (c chunk, more bool) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.ended || in.first.note(in.lines, ctx.Err()) {
		return c, false
	}
	err := sqlerr.Guard(func() (err error) {
		c, err = in.cut()
		return err
	})
	if err != nil {
		in.ended = true
		in.first.note(in.lines, err)
	}
	return c, err == nil || c.data != nil
}

// cut returns a chunk also with an error that lies after it.
func (in *cutter) cut() (chunk, error) {
	n, err := io.ReadFull(in.data, in.buffer[len(in.buffer):cap(in.buffer)])
	atEnd := isEnd(err)
	if err != nil && !atEnd {
		return chunk{}, err
	}
	read := in.buffer[:len(in.buffer)+n]
	if in.newline == 0 {
		in.chooseNewline(read)
	}
	c, rows, marked := in.wholeRows(read, atEnd)
	rest := read[len(c.data):]
	if len(rest) >= maxRowSize {
		return chunk{}, in.at(in.lines+1, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than %d MiB", maxRowSize>>20).WithHint("Look for a quote that is never closed."))
	}
	c.linesBefore, c.wholeInput = in.lines, atEnd && in.lines == 0
	if in.lines, in.ended = in.lines+rows, atEnd || marked; !in.ended {
		in.buffer = append(newBuffer(2*len(rest)), rest...)
	}
	if !marked {
		return c, nil
	}
	after, err := io.Copy(io.Discard, in.data)
	if err == nil && in.Format.Binary && int(after)+len(rest) > len(types.CopyTrailer) {
		err = in.at(in.lines+1, malformed("received copy data after EOF marker"))
	}
	return c, err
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
