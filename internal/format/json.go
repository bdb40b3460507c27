package format

import "bytes"

// place is where in a JSON input a reader is. It is stored on disk.
type place uint8

const (
	beforeValues place = iota
	outsideArray
	beforeElement
	afterElement
)

func isJSONSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && isJSONSpace(data[i]) {
		i++
	}
	return i
}

// split is a splitter, for objects that follow each other or are in one array.
func (p *place) split(r *record, data []byte, final bool) int {
	if n, passed := p.pass(data, final); passed {
		return n
	}
	if *p > outsideArray {
		return p.splitElement(r, data, final, false)
	}
	n := splitObjectLine(r, data, final)
	if n > 0 && r.problem == "" {
		*p = outsideArray
	}
	return n
}

// pass moves over what is between records, if data begins with that.
func (p *place) pass(data []byte, final bool) (n int, passed bool) {
	switch c := data[0]; {
	case isJSONSpace(c):
		if n = skipSpace(data, 0); n == len(data) && data[n-1] == '\r' && !final {
			n--
		}
		return n, true
	case *p == beforeValues && c == '[', *p == afterElement && c == ',':
		*p = beforeElement
	case *p > outsideArray && c == ']':
		*p = outsideArray
	default:
		return 0, false
	}
	return 1, true
}

const notAnObject = "the record is not a JSON object: to read any JSON values into one column, set the option split"

// splitElement gives r the members of an object, or with whole any value as its one cell.
func (p *place) splitElement(r *record, data []byte, final, whole bool) int {
	s := scanner{record: r, data: data, final: final}
	switch {
	case *p == afterElement:
		s.expected(0, "a comma")
	case whole:
		s.wholeValue(0)
	case data[0] == '{':
		s.end = s.object(0, 1)
	default:
		if s.end, _ = s.value(0, 1); s.end >= 0 {
			r.problem = notAnObject
		}
	}
	switch {
	case s.short && !final:
		return 0
	case s.problem != "":
		r.problem, r.fatal = s.problem+"; the rest of the array cannot be read", true
		return max(len(excerpt(data)), 1)
	}
	*p = afterElement
	return s.end
}

func splitObjectLine(r *record, data []byte, final bool) int {
	s := scanner{record: r, data: data, final: final, problem: notAnObject}
	if data[0] == '{' {
		s.problem = ""
		s.end = s.object(0, 1)
	}
	if s.short && !final {
		return 0
	}
	if s.problem == "" {
		end, next := endOfLine(data, s.end, final)
		rest := bytes.TrimLeft(data[s.end:end], " \t,")
		switch {
		case len(rest) == 0:
			return next
		case rest[0] == '{':
			return end - len(rest)
		}
		s.problem = "invalid JSON: text follows the object"
	}
	r.problem = s.problem
	return brokenLength(data, final)
}

// brokenLength returns the length of a record that cannot be parsed: its line,
// and if that ends as an indented object's first does, the lines that go on with it.
func brokenLength(data []byte, final bool) int {
	end, next := endOfLine(data, 0, final)
	if line := bytes.TrimSpace(data[:end]); !bytes.HasSuffix(line, []byte("{")) && !bytes.HasSuffix(line, []byte("[")) {
		return next
	}
	for next > 0 && next < len(data) && (isJSONSpace(data[next]) || data[next] == '}' || data[next] == ']') {
		_, next = endOfLine(data, next, final)
	}
	if next == len(data) && !final {
		return 0
	}
	return next
}
