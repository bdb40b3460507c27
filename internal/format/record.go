package format

import "bytes"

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

// cell is one field of a record. Only JSON gives it a name, and the value as it was written.
type cell struct {
	text, name, raw []byte
	kind            cellKind
}

// record is valid until the next is read. With no cells and no problem it is
// space between records, unless it is an empty JSON object.
type record struct {
	raw []byte
	// line and offset are where it begins.
	line, offset int64
	cells        []cell
	object       bool
	problem      string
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
