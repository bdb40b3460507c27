package format

import (
	"bytes"
	"cmp"
	"fmt"
)

// dialect is how one CSV file writes its records.
type dialect struct {
	delimiter, comment string
	// quote is 0 for none, and escape is 0 if quotes are only doubled.
	quote, escape byte
	// loose says that quotes are not escaped at all, so that one closes a field only at its end.
	loose bool
	// padded says that spaces after a delimiter are not part of the field.
	padded bool
	// keepsBlank says that a blank line is a record.
	keepsBlank bool
	ends       [256]bool
}

// newDialect takes a delimiter that was found, which counts unless one was given.
func newDialect(o *Options, found byte, padded bool) *dialect {
	d := &dialect{
		delimiter: cmp.Or(o.delimiter, string([]byte{found})), comment: o.comment,
		quote: o.quoteByte(), escape: o.escape, loose: o.noEscape, padded: padded,
	}
	d.ends[d.delimiter[0]], d.ends['\n'], d.ends['\r'] = true, true, true
	return d
}

// endsField reports whether a field ends at i.
func (d *dialect) endsField(data []byte, i int) bool {
	return i == len(data) || d.ends[data[i]] && (len(d.delimiter) == 1 || isLineEnd(data[i]) || hasAt(data, i, d.delimiter))
}

func (d *dialect) skipSpaces(data []byte, i int) int {
	for i < len(data) && data[i] == ' ' && !d.endsField(data, i) {
		i++
	}
	return i
}

// split is a splitter. A quote counts only at the start of a field, and a row
// whose fields are all blank and unquoted is space.
func (d *dialect) split(r *record, data []byte, final bool) int {
	if d.comment != "" && hasAt(data, 0, d.comment) {
		_, next := endOfLine(data, 0, final)
		return next
	}
	for i := 0; ; i += len(d.delimiter) {
		if d.padded && i > 0 {
			i = d.skipSpaces(data, i)
		}
		start := i
		if i < len(data) && data[i] == d.quote && d.quote != 0 {
			if i = d.readQuoted(r, data, i+1); i < 0 {
				return rejectOpenQuote(r, data, final)
			}
			if i = d.skipSpaces(data, i); !d.endsField(data, i) {
				if _, next := endOfLine(data, i, final); next == 0 {
					return 0
				}
				// The quote may be a stray one, so later lines get their own chance.
				r.problem = fmt.Sprintf("field %d goes on after its closing quote: double each quote inside quotes, "+
					"or set the option escape or quote", len(r.cells))
				_, next := endOfLine(data, start, final)
				return next
			}
		} else {
			for !d.endsField(data, i) {
				i++
			}
			r.cells = append(r.cells, cell{text: data[start:i]})
		}
		if i == len(data) || isLineEnd(data[i]) {
			if !d.keepsBlank && isBlank(r.cells) {
				r.cells = r.cells[:0]
			}
			_, next := endOfLine(data, i, final)
			return next
		}
	}
}

func rejectOpenQuote(r *record, data []byte, final bool) int {
	if !final {
		return 0
	}
	r.problem = "a quote is never closed, so the rest of the file is one field: close it, or set the option quote"
	return len(data)
}

// readQuoted adds the cell that begins at start, and returns the index after its
// closing quote, or -1 if there is none.
func (d *dialect) readQuoted(r *record, data []byte, start int) int {
	unescaped := len(r.scratch)
	for i := start; ; {
		length := bytes.IndexByte(data[i:], d.quote)
		if length < 0 {
			return -1
		}
		end := i + length
		if d.escape != 0 {
			if at := d.nextEscape(data[i : end+1]); at >= 0 {
				r.scratch, i = append(append(r.scratch, data[i:i+at]...), data[i+at+1]), i+at+2
				continue
			}
		}
		switch {
		case d.loose && !d.endsField(data, end+1):
			r.scratch, i = append(r.scratch, data[i:end+1]...), end+1
			continue
		case end+1 < len(data) && data[end+1] == d.quote:
			r.scratch, i = append(r.scratch, data[i:end+1]...), end+2
			continue
		}
		text := data[start:end]
		if i > start {
			r.scratch = append(r.scratch, data[i:end]...)
			text = r.scratch[unescaped:]
		}
		r.cells = append(r.cells, cell{text: text, kind: quoted})
		return end + 1
	}
}

// nextEscape finds an escape before a quote or another escape. Any other is text, as in PostgreSQL.
func (d *dialect) nextEscape(text []byte) int {
	for i := range len(text) - 1 {
		if text[i] == d.escape && (text[i+1] == d.quote || text[i+1] == d.escape) {
			return i
		}
	}
	return -1
}

func isBlank(cells []cell) bool {
	for i := range cells {
		if cells[i].kind == quoted && len(cells) == 1 || len(trimSpace(cells[i].text)) > 0 {
			return false
		}
	}
	return true
}

// trimSpace is bytes.TrimSpace, with a short way for text that needs none.
func trimSpace(text []byte) []byte {
	if n := len(text); n == 0 || text[0]-'!' < 0x5f && text[n-1]-'!' < 0x5f {
		return text
	}
	return bytes.TrimSpace(text)
}
