package format

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"unicode/utf8"
)

// reader cuts an input into records.
type reader struct {
	spec  *Spec
	input io.ReaderAt
	size  int64
	at    Position
	// final says that the end of the input ends a record.
	final  bool
	record record
	split  splitter
	// guessing says that the reader sees only part of the input. Where a record
	// calls for the rest, it changes its lessons without looking.
	guessing bool
	// err is a failure of the input, met while looking beyond the present record.
	err error

	text   io.Reader
	buffer []byte
	// data is the part of buffer that is not yet consumed.
	data  []byte
	ended bool
	// readBytes is how much to read at a time, if not bufferBytes.
	readBytes int
	// header has the names of a CSV header that this reader has read.
	// crowded and doubted are those of its row.
	header           []string
	crowded, doubted bool
}

const bufferBytes = 256 << 10

func (r *reader) limit() int {
	if r.spec.whole() {
		return MaxWholeBytes
	}
	return MaxRecordBytes
}

// fill reads more of the input behind data.
func (r *reader) fill() error {
	if len(r.data) == len(r.buffer) {
		wanted := max(2*len(r.buffer), int(min(max(r.size-r.at.Offset, 0)+64, int64(cmp.Or(r.readBytes, bufferBytes)))))
		r.buffer = make([]byte, min(wanted, r.limit()+1))
	}
	kept := copy(r.buffer, r.data)
	n, ended, err := readUpTo(r.text, r.buffer[kept:])
	r.data, r.ended = r.buffer[:kept+n], ended
	return err
}

// readUpTo is io.ReadFull, but tells the end of the text from an input that
// fails with io.ErrUnexpectedEOF, as a broken connection does.
func readUpTo(text io.Reader, buffer []byte) (n int, ended bool, err error) {
	for n < len(buffer) && err == nil {
		var read int
		read, err = text.Read(buffer[n:])
		n += read
	}
	if err == io.EOF {
		return n, true, nil
	}
	return n, false, err
}

func (r *reader) consume(n int) {
	r.at.Offset += int64(n)
	r.at.Lines += countLines(r.data[:n])
	r.data = r.data[n:]
}

// unfinished reports whether next stopped short of a record that has begun.
func (r *reader) unfinished() bool {
	return !r.at.Abandoned && (!r.at.Begun || len(r.data) > 0 || r.at.Array > outsideArray)
}

// next reads a record or a problem, and returns false when no whole one is left.
func (r *reader) next() (bool, error) {
	if r.split == nil && !r.at.Abandoned {
		r.record.reset()
		if err := r.open(); err != nil || r.split == nil {
			return r.at.Abandoned, err
		}
	}
	for !r.at.Abandoned {
		found, n := r.cut()
		switch {
		case r.err != nil:
			return false, r.err
		case found:
			return true, nil
		case n > 0:
		case r.ended:
			return r.final && r.at.Array > outsideArray && r.abandon("the JSON array is never closed"), nil
		default:
			if err := r.fill(); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// cut consumes n bytes, and reports whether they were a record or a problem.
func (r *reader) cut() (found bool, n int) {
	final, record := r.final && r.ended, &r.record
	record.reset()
	record.line, record.offset = r.at.Lines+1, r.at.Offset
	if len(r.data) == 0 {
		return false, 0
	}
	if r.at.Skipping {
		end, next := endOfLine(r.data, 0, final)
		r.at.Skipping = next == 0
		r.consume(max(end, next))
		return false, max(end, next)
	}
	before := r.at.Array
	if n = r.split(record, r.data, final); n == 0 {
		return len(r.data) > r.limit() && r.rejectOversize(), 0
	}
	record.raw = r.data[:n]
	r.consume(n)
	r.at.Abandoned = record.fatal
	r.dropSpareField()
	switch t := &r.at.Table; {
	case !t.isHeader(record.cells):
	case record.offset == t.Start:
		t.Start = r.at.Offset
		record.reset()
	default:
		record.problem = "the record repeats the header: if files were joined end to end, remove it"
	}
	if record.problem == "" && r.spec.Format != Bytes && !isPlainASCII(record.raw) {
		r.checkText(before)
	}
	if record.problem == "" && r.spec.Format == CSV {
		r.checkTotals()
	}
	return !record.isSpace(), n
}

func (r *reader) rejectOversize() bool {
	r.abandon(fmt.Sprintf("the record is longer than the limit of %d MiB", r.limit()>>20))
	if !r.spec.whole() && r.at.Array <= outsideArray {
		r.at.Abandoned, r.at.Skipping = false, true
	}
	return true
}

// abandon makes the record a problem that stands for the rest of the input.
func (r *reader) abandon(problem string) bool {
	r.record.reset()
	r.record.line, r.record.problem, r.record.raw = r.at.Lines+1, problem, excerpt(r.data)
	r.at.Abandoned = true
	return true
}

func excerpt(data []byte) []byte {
	const most = 1024
	end, _ := endOfLine(data[:min(len(data), most)], 0, true)
	return data[:end]
}

// checkText makes sure that the cells of a record that is not ASCII are UTF-8.
func (r *reader) checkText(before place) {
	record := &r.record
	switch {
	case bytes.IndexByte(record.raw, 0) >= 0:
		record.problem = "the record holds a NUL character, which text cannot store"
	case isTranscoded(r.at.Encoding):
		if bytes.ContainsRune(record.raw, utf8.RuneError) {
			record.problem = "the record is not valid " + r.at.Encoding + ": set the option encoding"
		}
	case utf8.Valid(record.raw):
		r.at.Encoding = utf8Name
	default:
		converted, plausible := fromWindows1252(record.raw)
		if !plausible || r.at.Encoding != "" {
			record.problem = "the record is not valid UTF-8: save the file as UTF-8, or set the option encoding"
			return
		}
		record.reset()
		record.raw, r.at.Array = converted, before
		r.split(record, converted, true)
		r.dropSpareField()
	}
}

// open sets split, unless the input's beginning is unfinished or rejected.
func (r *reader) open() error {
	if !r.at.Begun {
		if r.size < headBytes && !r.final {
			return nil
		}
		head := make([]byte, min(r.size, headBytes))
		if _, err := io.ReadFull(io.NewSectionReader(r.input, 0, r.size), head); err != nil {
			return err
		}
		r.at, r.data = Position{Decimal: r.spec.Options.decimal, DateOrder: r.spec.Options.dateOrder}, nil
		if r.spec.Envelope == Debezium {
			r.at.Decimal = '.'
		}
		var problem string
		if r.spec.Format != Bytes {
			r.at.Encoding, r.at.Offset, problem = detectEncoding(head, r.spec.Options.encoding)
		}
		if problem != "" {
			r.abandon(problem)
			return nil
		}
	}
	var err error
	if r.text, err = openText(r.input, r.size, r.at.Encoding, r.at.Offset); err != nil {
		return err
	}
	if err := r.fill(); err != nil {
		return err
	}
	if !r.at.Begun {
		if r.at.Begun, err = r.begin(); !r.at.Begun {
			return err
		}
	}
	r.chooseSplitter()
	return nil
}

func (r *reader) chooseSplitter() {
	switch {
	case r.spec.readsValues():
		r.split = valueSplitter(r.spec.Options.split, &r.at.Array)
	case r.spec.whole():
		r.split = splitWhole
	case r.spec.Format == CSV:
		o := &r.spec.Options
		d := newDialect(o, r.at.Table.Delimiter, r.at.Table.Padded)
		// That is how COPY and a sink write NULL in a file of one column.
		d.keepsBlank = r.at.Table.Most == 1 && o.nullGiven && o.null == ""
		r.split = d.split
	case r.spec.Format == JSON:
		r.split = r.at.Array.split
	default:
		r.split = splitLine
	}
}

// begin reads what precedes the first record, and reports whether it is there.
func (r *reader) begin() (bool, error) {
	switch {
	case r.spec.whole():
		return r.final, nil
	case r.spec.Format == CSV:
		begun, err := r.beginTable()
		r.at.Table.Start = r.at.Offset
		return begun, err
	case r.spec.Format == Text && r.spec.Options.split == splitElements:
		return !r.abandon("text has no elements: set the option split to 'line' or 'file'"), nil
	case r.spec.Format == JSON && !r.final && r.spec.Options.split != splitLines:
		return r.beginJSON()
	}
	return true, nil
}

// beginJSON makes an array wait until the input ends with its bracket.
func (r *reader) beginJSON() (bool, error) {
	start := skipSpace(r.data, 0)
	if start == len(r.data) || r.data[start] != '[' {
		return start < len(r.data) || !r.ended, nil
	}
	last := make([]byte, min(r.size, 256))
	if _, err := io.ReadFull(io.NewSectionReader(r.input, r.size-int64(len(last)), r.size), last); err != nil {
		return false, err
	}
	return bytes.HasSuffix(bytes.TrimRight(last, " \t\r\n\x00"), []byte{']'}), nil
}
