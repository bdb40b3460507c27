package format

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Survey looks at the first records of some CSV or JSON inputs, to infer their
// columns or to check declared ones.
type Survey struct {
	spec   Spec
	fields []*field
	byName map[string]*field
	// byKey has the field of each JSON key as it is spelled.
	byKey map[string]*field
	// problem is the first reason for which a record could not be read.
	problem string
	events  eventReader
	// rows counts records, and singleQuoted those with a field in single quotes.
	rows, singleQuoted int
	doubleQuoted       bool
	// opening is what the first record of the present CSV input holds.
	opening []evidence
	// messages is the reader of AddMessage.
	messages *reader
}

// field is what has been seen under one name.
type field struct {
	name string
	evidence
	// unnamed says that it only comes from a delimiter at the end of the header.
	unnamed bool
	// key is how the JSON object numbered row has spelled it.
	key string
	row int
}

var errTooManyFields = sqlerr.New(sqlerr.TooManyColumns, "the data has more than %d fields", MaxColumns).
	WithHint("Declare the columns that you need.")

// NewSurvey returns a survey of inputs in spec's format.
func NewSurvey(spec Spec) *Survey {
	spec.Columns = nil
	return &Survey{spec: spec, byName: map[string]*field{}, byKey: map[string]*field{}}
}

// Add looks at about the first limit bytes of an input. CSV columns are those of
// the first input that has a header. Unless final, an unfinished end is left out.
func (s *Survey) Add(input io.ReaderAt, size, limit int64, final bool) error {
	if s.spec.readsValues() {
		return nil
	}
	r := &reader{spec: &s.spec, input: input, size: size, final: final}
	first := len(s.fields) == 0
	var fields []*field
	s.opening = nil
	for r.at.Offset < limit {
		found, err := r.next()
		if err != nil {
			return err
		}
		if fields == nil && r.header != nil {
			fields = s.addHeader(r, first)
		}
		if !found {
			break
		}
		s.addRecord(r, fields)
	}
	// A row of labels decides no type, and so becomes a bad record.
	labelled := s.isLabels(s.opening, fields)
	for i := 0; i < len(s.opening) && !labelled; i++ {
		fields[i].merge(s.opening[i])
	}
	if len(s.fields) > MaxColumns {
		return errTooManyFields
	}
	// A title in quotes, here and there, is no sign of a dialect.
	if s.spec.doubtsQuote() && !s.doubleQuoted && 10*s.singleQuoted > s.rows {
		return sqlerr.New(sqlerr.InvalidParameterValue, singleQuotesProblem)
	}
	if first && r.header != nil {
		return s.checkHeader(r, fields, labelled)
	}
	return nil
}

func (s *Survey) field(name string, create bool) *field {
	if s.byName[name] == nil && create && len(s.fields) <= MaxColumns {
		s.byName[name] = &field{name: name}
		s.fields = append(s.fields, s.byName[name])
	}
	return cmp.Or(s.byName[name], &field{})
}

func (s *Survey) addHeader(r *reader, first bool) (fields []*field) {
	names := ColumnNames(r.header)
	if s.spec.Envelope == Diff && s.spec.Options.noHeader && len(names) >= 2 {
		names = append([]string{timeField, diffField}, names[:len(names)-2]...)
	}
	for i, name := range names {
		fields = append(fields, s.field(name, first))
		if first {
			fields[i].unnamed = i >= r.at.Table.Least
		}
	}
	return fields
}

func (s *Survey) addRecord(r *reader, fields []*field) {
	cells := r.record.cells
	switch {
	case s.spec.Envelope == Debezium:
		s.problem = cmp.Or(s.problem, s.addEvent(&r.record))
	case r.record.problem != "":
		s.problem = cmp.Or(s.problem, r.record.problem)
	case s.spec.Format == JSON:
		s.rows++
		for i := range cells {
			s.member(cells[i].name).add(&cells[i], &s.spec.Options)
		}
	case len(cells) >= r.at.Table.Least && len(cells) <= len(fields):
		s.addCells(cells, fields)
	}
}

func (s *Survey) addCells(cells []cell, fields []*field) {
	o, first, label, singleQuoted := &s.spec.Options, s.opening == nil, -1, false
	if first {
		s.opening = make([]evidence, len(cells))
	}
	if s.spec.seeksTotals() && looksLikeTotals(cells, o) {
		label = totalsLabelAt(cells)
	} else if isNote(cells) {
		label = 0
	}
	for i := range cells {
		switch {
		case first:
			s.opening[i].add(&cells[i], o)
		case i != label:
			fields[i].add(&cells[i], o)
		}
		s.doubleQuoted = s.doubleQuoted || cells[i].kind == quoted
		singleQuoted = singleQuoted || bytes.HasPrefix(cells[i].text, []byte("'")) && isInSingleQuotes(string(cells[i].text))
	}
	if s.rows++; singleQuoted {
		s.singleQuoted++
	}
}

// isNote reports whether a row has only some words in its first cell, as a footer
// has once a spreadsheet has padded it.
func isNote(cells []cell) bool {
	return len(cells) > 1 && isBlank(cells[1:]) && bytes.ContainsRune(trimSpace(cells[0].text), ' ') &&
		!isLikeData([]string{string(cells[0].text)}, &Options{})
}

// addEvent looks at the row after a change, or if there is none at the one before.
func (s *Survey) addEvent(r *record) (problem string) {
	e, problem := s.events.read(r)
	image := cmp.Or(e.after, e.before)
	if problem != "" || image == nil {
		return problem
	}
	return s.addImage(image, e.schema)
}

func (s *Survey) addImage(image *cell, schema *connectSchema) (problem string) {
	members, problem := s.events.members(image)
	s.rows++
	for i := range members.cells {
		c := &members.cells[i]
		f := s.member(c.name)
		if own := schema.field(c.name); own != nil {
			// A column of a type that the values belie would reject them all.
			if f.stated = own.kind(); f.stated == types.Int8 && c.kind != jsonNull && c.kind != jsonNumber && !isCount(c.text) {
				f.stated = types.Unknown
			}
		}
		f.add(c, &s.spec.Options)
	}
	return problem
}

// member returns a key's field. Spellings of a name share one, unless an object
// has both, as in {"e": 1, "E": 2}: then one is named as it is spelled.
func (s *Survey) member(key []byte) *field {
	f := s.byKey[string(key)]
	if f == nil {
		f = s.field(cmp.Or(columnName(string(key)), string(key)), len(key) > 0)
		s.byKey[string(key)] = f
	}
	switch {
	case f.key == string(key):
	case f.row != s.rows:
		f.key = string(key)
	case f.name == string(key):
		earlier := s.field(f.key, true)
		earlier.evidence, s.byKey[f.key] = f.evidence, earlier
		f.evidence, f.key = evidence{}, string(key)
	default:
		f = s.field(string(key), len(key) > 0)
		s.byKey[string(key)], f.key = f, string(key)
	}
	f.row = s.rows
	return f
}

func (s *Survey) names() (names []string) {
	for _, f := range s.fields {
		names = append(names, f.name)
	}
	return names
}

// ErrChangeLog refuses to read a change log as rows unless the definition says so.
var ErrChangeLog = sqlerr.New(sqlerr.InvalidObjectDefinition, "data with _time and _diff columns needs an explicit envelope").
	WithHint("It is a change log. Write ENVELOPE DIFF to apply its changes, or ENVELOPE APPEND to read each of its lines as a row.")

// CheckEnvelope refuses an envelope that does not fit the format or the data,
// and a change log if the spec does.
func (s *Survey) CheckEnvelope() error {
	spec := &s.spec
	switch {
	case spec.refusesChangeLog() && isChangeLog(s.names()):
		return ErrChangeLog
	case spec.Envelope == Debezium && spec.Format != JSON:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "ENVELOPE DEBEZIUM needs FORMAT JSON")
	case spec.readsValues() && (spec.Envelope == Diff || spec.Envelope == Debezium):
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "the option split cannot be used with ENVELOPE %s", strings.ToUpper(spec.Envelope))
	case spec.Envelope == Diff && len(s.fields) > 0 && s.byName[diffField] == nil:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "the data has no field _diff, which ENVELOPE DIFF needs").
			WithHint("Leave out the envelope to read each record as a row.")
	}
	return nil
}

// Columns returns the inferred columns.
func (s *Survey) Columns() ([]types.Column, error) {
	if s.spec.readsValues() {
		return []types.Column{{Name: "data", Type: types.Of(types.JSONB)}}, nil
	}
	fields := s.fields
	for n := len(fields); n > 0 && fields[n-1].unnamed && fields[n-1].seen == 0; n-- {
		fields = fields[:n-1]
	}
	if len(fields) > MaxColumns {
		return nil, errTooManyFields
	}
	var columns []types.Column
	for _, f := range fields {
		if !s.spec.isChangeField(f.name) {
			columns = append(columns, types.Column{Name: f.name, Type: types.Of(f.kind())})
		}
	}
	if len(columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot infer columns: %s", cmp.Or(s.problem, "there is no data yet")).
			WithHint("Declare the columns: CREATE SOURCE name (column type, ...) FROM ...")
	}
	return columns, nil
}

// CheckKeys refuses a declared column that no JSON object has, since it would
// be NULL unnoticed; of messages, only one that looks like a mistake. It also
// refuses columns that the envelope or the option split rules out.
func (s *Survey) CheckKeys(declared *Spec) error {
	if err := declared.checkColumns(); err != nil {
		return err
	}
	found := make([]bool, len(declared.Columns))
	var spare []string
	for key := range s.byKey {
		if declared.isChangeField(key) {
			continue
		}
		if column := matchKey(declared, key).column; column >= 0 {
			found[column] = true
		} else {
			spare = append(spare, key)
		}
	}
	slices.Sort(spare)
	// Debezium's deletes may hold nothing but the key.
	telling := len(spare) > 0 || len(s.byKey) > 0 && declared.Envelope != Debezium
	// A sample of a stream cannot show the fields that are rare or yet to come.
	partial := s.messages != nil && slices.Contains(found, true)
	for i, column := range declared.Columns {
		mayCome := partial && !column.NotNull && !slices.Contains(declared.Key, i) &&
			!slices.ContainsFunc(spare, func(key string) bool { return mayMisspell(column.Name, key) })
		if !found[i] && telling && !mayCome && declared.defaultOf(i) == nil {
			refusal := sqlerr.New(sqlerr.UndefinedColumn, "no object has a key for the column %q", column.Name)
			if len(spare) > 0 {
				refusal = refusal.WithDetail("Keys without a column: %s.", Printable(string(excerpt([]byte(strings.Join(spare, ", "))))))
			}
			return refusal.WithHint("Check its spelling. If the key is optional, or comes only later in the data, declare the column with DEFAULT NULL.")
		}
	}
	return nil
}

// mayMisspell reports whether a name has nearly the letters of a key, in any order.
func mayMisspell(name, key string) bool {
	surplus, odd := map[rune]int{}, 0
	for _, letter := range strings.ToLower(name) {
		surplus[letter]++
	}
	for _, letter := range strings.ToLower(key) {
		surplus[letter]--
	}
	for _, n := range surplus {
		odd += max(n, -n)
	}
	return odd <= min(2, max(len(name), len(key))/3)
}

func (s *Spec) checkColumns() error {
	for i, column := range s.Columns {
		if kind := column.Type.Kind; s.readsValues() && (i > 0 || !kind.IsJSON() && kind != types.Text) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "with the option split, FORMAT JSON gives one column, of type jsonb, json or text").
				WithHint("Leave out the column list, and take the data apart in a view.")
		}
		if s.isChangeField(column.Name) {
			return sqlerr.New(sqlerr.InvalidTableDefinition, "%s is not a column under ENVELOPE DIFF", column.Name).
				WithHint("Leave it out, or write ENVELOPE APPEND to read each line as a row.")
		}
	}
	return nil
}
