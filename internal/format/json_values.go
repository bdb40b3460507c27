package format

// valueSplitter returns the splitter that makes a record of one cell from each
// JSON value, whatever its shape.
func valueSplitter(split string, p *place) splitter {
	switch split {
	case splitElements:
		return p.splitAnyElement
	case splitFile:
		return func(r *record, data []byte, final bool) int {
			if !final {
				return 0
			}
			readOneValue(r, data)
			return len(data)
		}
	}
	return func(r *record, data []byte, final bool) int {
		end, next := endOfLine(data, 0, final)
		if next > 0 {
			readOneValue(r, data[:end])
		}
		return next
	}
}

func (p *place) splitAnyElement(r *record, data []byte, final bool) int {
	if n, passed := p.pass(data, final); passed {
		return n
	}
	if *p > outsideArray {
		return p.splitElement(r, data, final, true)
	}
	r.problem, r.fatal = "the file is not one JSON array: set the option split to 'line' or 'file'", true
	return max(len(excerpt(data)), 1)
}

// readOneValue reads text that is one value, or blank.
func readOneValue(r *record, text []byte) {
	if start := skipSpace(text, 0); start < len(text) {
		s := scanner{record: r, data: text, final: true}
		if s.wholeValue(start); s.problem == "" && skipSpace(text, s.end) < len(text) {
			s.problem = "invalid JSON: text follows the value"
		}
		r.problem = s.problem
	}
}

// wholeValue gives the record the value at i as it is written.
func (s *scanner) wholeValue(i int) {
	if s.end, _ = s.value(i, 1); s.end >= 0 {
		s.record.cells = append(s.record.cells, cell{text: s.data[i:s.end], kind: jsonNested})
	}
}
