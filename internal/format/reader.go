package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// Position is a place between two records, with all that was learnt about the
// input before it. The zero value is the start. It is stored on disk as JSON.
type Position struct {
	// Offset counts bytes of the input as UTF-8, and Lines the line ends in them.
	Offset int64 `json:"offset,omitempty"`
	Lines  int64 `json:"lines,omitempty"`
	// Provisional says that more input could change how earlier input reads,
	// so an input that has grown must be decoded from its start.
	Provisional bool `json:"provisional,omitempty"`
	// Begun says that the encoding and the header are behind.
	Begun bool `json:"begun,omitempty"`
	// Abandoned says that the rest of the input is rejected, and Skipping that
	// the rest of the line is.
	Abandoned bool `json:"abandoned,omitempty"`
	Skipping  bool `json:"skipping,omitempty"`
	// Encoding is empty while the input may be UTF-8 or Windows-1252.
	Encoding  string `json:"encoding,omitempty"`
	Decimal   byte   `json:"decimal,omitempty"`
	DateOrder string `json:"date_order,omitempty"`
	Table     table  `json:"table,omitzero"`
	Array     place  `json:"array,omitempty"`
	Sums      tally  `json:"sums,omitempty"`
}

// clone returns a position that a reader's progress from p does not change.
func (p Position) clone() Position {
	p.Sums = slices.Clone(p.Sums)
	return p
}

type cellKind uint8

const (
	bare cellKind = iota
	quoted
	jsonString
	jsonNumber
	jsonBool
	jsonNull
	jsonNested
)

// cell is one field of a record. Only JSON gives it a name.
type cell struct {
	text, name []byte
	kind       cellKind
}

// record is valid until the next is read. With no cells and no problem it is
// space between records, unless it is an empty JSON object.
type record struct {
	raw     []byte
	line    int64
	cells   []cell
	object  bool
	problem string
	// fatal says that no later record can be found.
	fatal bool
	// scratch holds unescaped text.
	scratch []byte
}

func (r *record) reset() {
	r.cells, r.scratch, r.problem, r.object, r.fatal = r.cells[:0], r.scratch[:0], "", false, false
}

func (r *record) isSpace() bool { return len(r.cells) == 0 && !r.object && r.problem == "" }

// splitter reads the record that data begins with and returns its length, or 0
// if more data is needed. When final says that none follows, it makes progress.
type splitter func(r *record, data []byte, final bool) int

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

	text   io.Reader
	buffer []byte
	// data is the part of buffer that is not yet consumed.
	data  []byte
	ended bool
	// header has the names of a CSV header that this reader has read, and
	// crowded says that a skipped row is directly above it.
	header  []string
	crowded bool
}

const bufferBytes = 256 << 10

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// endOfLine returns where the line that goes on at from ends, and where the next
// begins, which is 0 if more data is needed to tell.
func endOfLine(data []byte, from int, final bool) (end, next int) {
	for end = from; end < len(data) && !isLineEnd(data[end]); {
		end++
	}
	switch {
	case end == len(data) || data[end] == '\r' && end+1 == len(data):
		if final {
			return end, len(data)
		}
		return end, 0
	case data[end] == '\r' && data[end+1] == '\n':
		return end, end + 2
	}
	return end, end + 1
}

func countLines(text []byte) int64 {
	count := bytes.Count(text, []byte{'\n'})
	if bytes.IndexByte(text, '\r') >= 0 {
		count += bytes.Count(text, []byte{'\r'}) - bytes.Count(text, []byte("\r\n"))
	}
	return int64(count)
}

func splitLine(r *record, data []byte, final bool) int {
	end, next := endOfLine(data, 0, final)
	r.cells = append(r.cells, cell{text: data[:end], kind: quoted})
	return next
}

func splitWhole(r *record, data []byte, final bool) int {
	if !final {
		return 0
	}
	r.cells = append(r.cells, cell{text: data, kind: quoted})
	return len(data)
}

func (r *reader) limit() int {
	if r.spec.whole() {
		return MaxWholeBytes
	}
	return MaxRecordBytes
}

// fill reads more of the input behind data.
func (r *reader) fill() error {
	if len(r.data) == len(r.buffer) {
		wanted := max(2*len(r.buffer), int(min(max(r.size-r.at.Offset, 0)+64, bufferBytes)))
		r.buffer = make([]byte, min(wanted, r.limit()+1))
	}
	kept := copy(r.buffer, r.data)
	n, err := io.ReadFull(r.text, r.buffer[kept:])
	r.data = r.buffer[:kept+n]
	if r.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); r.ended {
		return nil
	}
	return err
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
	record.line = r.at.Lines + 1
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
	if r.at.Table.isHeader(record.cells) {
		record.problem = "the record repeats the header"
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
	switch {
	case r.spec.whole():
		r.split = splitWhole
	case r.spec.Format == CSV:
		r.split = newDialect(r.at.Table.Delimiter, r.spec.Options.quoteByte(), r.at.Table.Padded).split
	case r.spec.Format == JSON:
		r.split = r.at.Array.split
	default:
		r.split = splitLine
	}
	return nil
}

// begin reads what precedes the first record, and reports whether it is there.
func (r *reader) begin() (bool, error) {
	switch {
	case r.spec.whole():
		return r.final, nil
	case r.spec.Format == CSV:
		return r.beginTable()
	case r.spec.Format == JSON && !r.final:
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
