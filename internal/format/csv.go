package format

import (
	"bytes"
	"fmt"
)

// dialect is how one CSV file writes its records.
type dialect struct {
	delimiter, quote byte
	// padded says that spaces after a delimiter are not part of the field.
	padded bool
	ends   [256]bool
}

func newDialect(delimiter, quote byte, padded bool) *dialect {
	d := &dialect{delimiter: delimiter, quote: quote, padded: padded}
	d.ends[delimiter], d.ends['\n'], d.ends['\r'] = true, true, true
	return d
}

// split is a splitter. A quote counts only at the start of a field, and a row
// whose fields are all blank and unquoted is space.
func (d *dialect) split(r *record, data []byte, final bool) int {
	for i := 0; ; i++ {
		for d.padded && i > 0 && i < len(data) && data[i] == ' ' {
			i++
		}
		start := i
		if i < len(data) && data[i] == d.quote && d.quote != 0 {
			if i = d.readQuoted(r, data, i+1); i < 0 {
				return rejectOpenQuote(r, data, final)
			}
			for i < len(data) && data[i] == ' ' && d.delimiter != ' ' {
				i++
			}
			if i < len(data) && !d.ends[data[i]] {
				// The quote may be a stray one, so later lines get their own chance.
				r.problem = fmt.Sprintf("field %d goes on after its closing quote: double each quote inside quotes, "+
					"or set the option quote", len(r.cells))
				_, next := endOfLine(data, start, final)
				return next
			}
		} else {
			for i < len(data) && !d.ends[data[i]] {
				i++
			}
			r.cells = append(r.cells, cell{text: data[start:i]})
		}
		if i == len(data) || data[i] != d.delimiter {
			if isBlank(r.cells) {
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
		if end+1 < len(data) && data[end+1] == d.quote {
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
