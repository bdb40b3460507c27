package format

import "fmt"

// scanner checks one JSON value, and gives the record a cell for each member of
// the outermost object. Its methods return the index after what they read, or -1.
type scanner struct {
	record  *record
	data    []byte
	final   bool
	end     int
	problem string
	// short says that the problem is the end of the data.
	short bool
}

func (s *scanner) expected(i int, what string) int {
	if s.short = i >= len(s.data); s.short {
		s.problem = "invalid JSON: the record is cut off"
	} else {
		s.problem = fmt.Sprintf("invalid JSON: expected %s at byte %d of the record", what, i+1)
	}
	return -1
}

func (s *scanner) is(i int, c byte) bool { return i < len(s.data) && s.data[i] == c }

func (s *scanner) value(i, depth int) (int, cellKind) {
	if i >= len(s.data) {
		return s.expected(i, "a value"), bare
	}
	switch c := s.data[i]; {
	case c == '"':
		end, _ := s.string(i)
		return end, jsonString
	case c == 't':
		return s.word(i, "true"), jsonBool
	case c == 'f':
		return s.word(i, "false"), jsonBool
	case c == 'n':
		return s.word(i, "null"), jsonNull
	// These three are not JSON, but Python's json module writes them.
	case c == 'N':
		return s.word(i, "NaN"), jsonNumber
	case c == 'I':
		return s.word(i, "Infinity"), jsonNumber
	case c == '-' && s.is(i+1, 'I'):
		return s.word(i, "-Infinity"), jsonNumber
	case c != '{' && c != '[':
		return s.number(i), jsonNumber
	case depth >= MaxNesting:
		s.problem = fmt.Sprintf("the record is nested deeper than the limit of %d levels", MaxNesting)
		return -1, bare
	case c == '[':
		return s.array(i, depth+1), jsonNested
	}
	return s.object(i, depth+1), jsonNested
}

func (s *scanner) object(i, depth int) int {
	s.record.object = true
	if i = skipSpace(s.data, i+1); s.is(i, '}') {
		return i + 1
	}
	for {
		if !s.is(i, '"') {
			return s.expected(i, "a key in double quotes")
		}
		var member cell
		if i, member.name = s.text(i, depth); i < 0 {
			return -1
		}
		if i = skipSpace(s.data, i); !s.is(i, ':') {
			return s.expected(i, "a colon")
		}
		start := skipSpace(s.data, i+1)
		if s.is(start, '"') {
			member.kind = jsonString
			i, member.text = s.text(start, depth)
		} else if i, member.kind = s.value(start, depth); i >= 0 {
			member.text = s.data[start:i]
		}
		if i < 0 {
			return -1
		}
		if depth == 1 {
			member.raw = s.data[start:i]
			s.record.cells = append(s.record.cells, member)
		}
		if i = skipSpace(s.data, i); s.is(i, '}') {
			return i + 1
		}
		if !s.is(i, ',') {
			return s.expected(i, "a comma or a closing brace")
		}
		i = skipSpace(s.data, i+1)
	}
}

func (s *scanner) array(i, depth int) int {
	if i = skipSpace(s.data, i+1); s.is(i, ']') {
		return i + 1
	}
	for {
		if i, _ = s.value(i, depth); i < 0 {
			return -1
		}
		if i = skipSpace(s.data, i); s.is(i, ']') {
			return i + 1
		}
		if !s.is(i, ',') {
			return s.expected(i, "a comma or a closing bracket")
		}
		i = skipSpace(s.data, i+1)
	}
}

func (s *scanner) word(i int, word string) int {
	for j := range len(word) {
		if !s.is(i+j, word[j]) {
			return s.expected(i+j, word)
		}
	}
	return i + len(word)
}

func (s *scanner) digits(i int) int {
	if end := skipDigits(s.data, i); end > i {
		return end
	}
	return s.expected(i, "a value")
}

func (s *scanner) number(i int) int {
	if s.is(i, '-') {
		i++
	}
	if s.is(i, '0') {
		i++
	} else if i = s.digits(i); i < 0 {
		return -1
	}
	if s.is(i, '.') {
		if i = s.digits(i + 1); i < 0 {
			return -1
		}
	}
	if s.is(i, 'e') || s.is(i, 'E') {
		if i++; s.is(i, '+') || s.is(i, '-') {
			i++
		}
		i = s.digits(i)
	}
	if i == len(s.data) && !s.final {
		return s.expected(i, "more digits")
	}
	return i
}
