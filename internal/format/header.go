package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// table is what the top of a CSV file says about the rest.
type table struct {
	Delimiter byte `json:"delimiter"`
	Padded    bool `json:"padded,omitempty"`
	// AllQuoted says that even the names are all in quotes, so that quotes do not tell text from NULL.
	AllQuoted bool `json:"all_quoted,omitempty"`
	// Fields has each column's field, or -1 for one that takes its default.
	Fields []int `json:"fields"`
	// A record has from Least to Most fields. They differ when the header ends
	// in unnamed fields.
	Least int `json:"least"`
	Most  int `json:"most"`
	// Spare says that records may have an empty field beyond these.
	Spare bool `json:"spare,omitempty"`
	// Start is the offset after the header.
	Start int64 `json:"start,omitempty"`
	// FirstName is the header's first field, and HeaderHash is hashOf them all.
	FirstName  string `json:"first_name,omitempty"`
	HeaderHash uint64 `json:"header_hash,omitempty"`
}

func hashOf(fields []string) uint64 { return xxh3.HashString(strings.Join(fields, "\x00")) }

// isHeader reports whether a record repeats the header, as in files joined end to end.
func (t *table) isHeader(cells []cell) bool {
	if t.HeaderHash == 0 || len(cells) != t.Most {
		return false
	}
	first := cells[0].text
	if hasAt(first, 0, utf8Mark) {
		first = bytes.Trim(first[len(utf8Mark):], `"`)
	}
	if string(first) != t.FirstName {
		return false
	}
	fields := make([]string, len(cells))
	for i := range cells {
		fields[i] = headerText(cells[i].text)
	}
	fields[0] = t.FirstName
	return hashOf(fields) == t.HeaderHash
}

const (
	// sampleRows is how many rows are searched for the header.
	sampleRows = 100
	delimiters = ",;\t|"
	// longestFirstName keeps a stored Position small.
	longestFirstName = 256
)

// row is one of a file's first records, under one delimiter.
type row struct {
	fields     []string
	start, end int
	// used counts the fields up to the last that is not empty.
	used              int
	padded, allQuoted bool
	// quotedWithin says that a field after the first is in quotes.
	quotedWithin bool
	// crowded says that another row is directly above, and doubted that this one may be a title.
	crowded, doubted bool
}

// sample splits the rows that data begins with.
func (r *reader) sample(delimiter byte, most int) (rows []row) {
	d := newDialect(&r.spec.Options, delimiter, delimiter != ' ')
	var record record
	for start, crowded := 0, false; start < len(r.data) && len(rows) < most; crowded = !record.isSpace() {
		record.reset()
		n := d.split(&record, r.data[start:], r.final && r.ended)
		if n == 0 {
			break
		}
		raw := r.data[start : start+n]
		if !record.isSpace() && record.problem == "" {
			found := row{start: start, end: start + n, crowded: crowded, allQuoted: true}
			for i, c := range record.cells {
				found.allQuoted = found.allQuoted && c.kind == quoted
				found.quotedWithin = found.quotedWithin || i > 0 && c.kind == quoted
				if found.fields = append(found.fields, headerText(c.text)); found.fields[i] != "" {
					found.used = i + 1
				}
			}
			spaced := bytes.Count(raw, []byte(d.delimiter+" "))
			found.padded = d.padded && spaced > 0 && spaced == bytes.Count(raw, []byte(d.delimiter))
			rows = append(rows, found)
		}
		start += n
	}
	return rows
}

func headerText(text []byte) string {
	if !utf8.Valid(text) {
		if converted, ok := fromWindows1252(text); ok {
			text = converted
		}
	}
	return Printable(string(trimSpace(text)))
}

// beginTable finds the delimiter and the header, and moves past it.
func (r *reader) beginTable() (bool, error) {
	o := &r.spec.Options
	for skipped := int64(0); skipped < o.skipRows; {
		if _, next := endOfLine(r.data, 0, r.final && r.ended); next > 0 {
			r.consume(next)
			skipped++
		} else if more, err := r.extend(); !more {
			return false, err
		}
	}
	candidates := delimiters
	if end, next := endOfLine(r.data, 0, r.final && r.ended); end == 5 && next > 0 && bytes.HasPrefix(r.data, []byte("sep=")) {
		candidates = string(r.data[4:5])
		r.consume(next)
	}
	if o.delimiter != "" {
		candidates = o.delimiter[:1]
	}
	find := r.findHeader
	if len(r.spec.Columns) == 0 {
		find = r.guessHeader
	}
	for {
		top, problem := find(candidates)
		if r.isSingleQuoted(top) {
			problem = singleQuotesProblem
		} else if problem != "" || len(r.spec.Columns) == 0 {
			problem = cmp.Or(r.doubtDelimiter(), problem)
		}
		switch {
		case top.fields == nil:
			if more, err := r.extend(); !more {
				if r.final && !r.at.Abandoned && len(bytes.Trim(r.data, delimiters+" \r\n")) > 0 {
					r.abandon("the file has no row whose quotes are in order: fix them, or set the option quote")
				}
				return false, err
			}
			continue
		case problem != "":
			r.consume(top.start)
			r.abandon(problem)
			r.at.Provisional = true
			return false, nil
		case o.noHeader:
			r.header = make([]string, len(top.fields))
			r.at.Table.Least, r.at.Table.Most = len(top.fields), len(top.fields)
			return true, nil
		}
		r.header, r.at.Table.Padded, r.at.Table.AllQuoted = top.fields, top.padded, top.allQuoted
		r.crowded, r.doubted = top.crowded, top.doubted
		r.at.Table.Least = max(top.used, slices.Max(append([]int{0}, r.at.Table.Fields...))+1)
		r.at.Table.Most = len(top.fields)
		if len(top.fields) > 1 && len(top.fields[0]) <= longestFirstName {
			r.at.Table.FirstName, r.at.Table.HeaderHash = top.fields[0], hashOf(top.fields)
		}
		r.consume(top.end)
		r.at.Table.Spare = r.recordsHaveSpareField()
		return true, nil
	}
}

// extend reads more for a beginning that is not whole yet, if there is more.
func (r *reader) extend() (bool, error) {
	if r.ended || len(r.data) > r.limit() && r.abandon(fmt.Sprintf("the first %d MiB hold no header", r.limit()>>20)) {
		return false, nil
	}
	err := r.fill()
	return err == nil, err
}

// findHeader returns the first row that names the most columns, under any of
// the delimiters, or without a header the first row.
func (r *reader) findHeader(candidates string) (top row, problem string) {
	columns, o := r.spec.Columns, &r.spec.Options
	depths := []int{1, sampleRows}
	if o.skipGiven || o.noHeader {
		depths = depths[:1]
	}
	best, ambiguous := -1, ""
	for _, depth := range depths {
		for i := 0; i < len(candidates) && best < len(columns); i++ {
			for _, candidate := range r.sample(candidates[i], depth) {
				fields, twice := r.place(candidate)
				if score := len(fields) - count(fields, -1); score > best {
					best, top, ambiguous = score, candidate, twice
					r.at.Table.Delimiter, r.at.Table.Fields = candidates[i], fields
				}
			}
		}
		if 2*best > len(columns) && r.missingColumns() == "" {
			break
		}
	}
	switch {
	case top.fields == nil:
	case best == 0 && o.noHeader:
		problem = fmt.Sprintf("the first row has %d fields, and the source has %d columns", len(top.fields), len(columns))
	case best == 0:
		problem = "no row names the source's columns: if the file has no header, set header = false; " +
			"otherwise check the names, and the options delimiter and skip_rows"
	case ambiguous != "":
		problem = fmt.Sprintf("the header has two fields for the column %q: rename one", ambiguous)
	case r.spec.refusesChangeLog() && isChangeLog(top.fields):
		problem = changeLogProblem
	default:
		problem = r.missingColumns()
	}
	return top, problem
}

func isChangeLog(names []string) bool {
	return slices.Contains(names, timeField) && slices.Contains(names, diffField)
}

func count(values []int, wanted int) (n int) {
	for _, value := range values {
		if value == wanted {
			n++
		}
	}
	return n
}

// place returns each column's field if candidate is the first row.
func (r *reader) place(candidate row) (fields []int, ambiguous string) {
	if !r.spec.Options.noHeader {
		return r.spec.matchHeader(candidate.fields)
	}
	n := len(r.spec.Columns)
	fields = slices.Repeat([]int{-1}, n)
	for i := 0; i < n && candidate.used <= n && n <= len(candidate.fields); i++ {
		// The fields of hidden columns come first.
		fields[i] = (i + r.spec.hidden) % n
	}
	return fields, ""
}

func (r *reader) missingColumns() string {
	var missing []string
	for c, field := range r.at.Table.Fields {
		if field < 0 && c == r.spec.diffColumn() {
			return "the header has no field _diff, which ENVELOPE DIFF needs"
		} else if field < 0 && r.spec.defaultOf(c) == nil {
			missing = append(missing, fmt.Sprintf("%q", r.spec.Columns[c].Name))
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return "the header lacks the column " + strings.Join(missing, " and ") + ": add it, or give the column a DEFAULT"
}
