package format

import (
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
}

// field is what has been seen under one name.
type field struct {
	name string
	evidence
	// unnamed says that it only comes from a delimiter at the end of the header.
	unnamed bool
}

// NewSurvey returns a survey of inputs in spec's format.
func NewSurvey(spec Spec) *Survey {
	spec.Columns = nil
	return &Survey{spec: spec, byName: map[string]*field{}, byKey: map[string]*field{}}
}

// Add looks at about the first limit bytes of an input. CSV columns are those of
// the first input that has a header. Unless final, an unfinished end is left out.
func (s *Survey) Add(input io.ReaderAt, size, limit int64, final bool) error {
	r := &reader{spec: &s.spec, input: input, size: size, final: final}
	first := len(s.fields) == 0
	var fields []*field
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
	if len(s.fields) > MaxColumns {
		return sqlerr.New(sqlerr.TooManyColumns, "the data has more than %d fields", MaxColumns).
			WithHint("Declare the columns that you need.")
	}
	if first && r.header != nil {
		return s.checkHeader(r, fields)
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
	for i, name := range ColumnNames(r.header) {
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
	case r.record.problem != "":
		s.problem = cmp.Or(s.problem, r.record.problem)
	case s.spec.Format == JSON:
		for i := range cells {
			s.member(cells[i].name).add(&cells[i], &s.spec.Options)
		}
	case len(cells) >= r.at.Table.Least && len(cells) <= len(fields):
		for i := range cells {
			fields[i].add(&cells[i], &s.spec.Options)
		}
	}
}

func (s *Survey) member(key []byte) *field {
	f := s.byKey[string(key)]
	if f == nil {
		f = s.field(cmp.Or(columnName(string(key)), string(key)), len(key) > 0)
		s.byKey[string(key)] = f
	}
	return f
}

// checkHeader refuses a first row that may be data, or may not be the header.
func (s *Survey) checkHeader(r *reader, fields []*field) error {
	o := &s.spec.Options
	typed, likeData := false, false
	for i, f := range fields {
		var name evidence
		name.add(&cell{text: []byte(r.header[i])}, o)
		typed = typed || f.kind() != types.Text
		likeData = likeData || name.kind() != types.Text
	}
	refusal := sqlerr.New(sqlerr.InvalidParameterValue, "cannot tell whether %q is the header",
		strings.Join(r.header, string(r.at.Table.Delimiter)))
	switch {
	case o.noHeader:
	case r.crowded && (likeData || !typed):
		return refusal.WithHint("Set skip_rows to the number of lines above the header, which may be 0.")
	case likeData && !o.headerGiven:
		return refusal.WithHint("It looks like data. Set header = true or header = false.")
	}
	return nil
}

func (s *Survey) names() (names []string) {
	for _, f := range s.fields {
		names = append(names, f.name)
	}
	return names
}

// CheckEnvelope refuses a change log, if the spec does.
func (s *Survey) CheckEnvelope() error {
	if s.spec.RefuseChangeLog && isChangeLog(s.names()) {
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "data with _time and _diff columns needs an explicit envelope").
			WithHint("It is a change log. Write ENVELOPE APPEND to read each of its lines as a row.")
	}
	return nil
}

// Columns returns the inferred columns.
func (s *Survey) Columns() ([]types.Column, error) {
	var columns []types.Column
	for _, f := range s.fields {
		if !f.unnamed || f.seen != 0 {
			columns = append(columns, types.Column{Name: f.name, Type: types.Of(f.kind())})
		}
	}
	if len(columns) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot infer columns: %s", cmp.Or(s.problem, "there is no data yet")).
			WithHint("Declare the columns: CREATE SOURCE name (column type, ...) FROM ...")
	}
	return columns, nil
}

// CheckKeys refuses a declared column that no JSON object has, while some key
// has no column: it is likely misspelled, and would always be NULL.
func (s *Survey) CheckKeys(declared *Spec) error {
	found := make([]bool, len(declared.Columns))
	var spare []string
	for key := range s.byKey {
		if column := matchKey(declared.Columns, key).column; column >= 0 {
			found[column] = true
		} else {
			spare = append(spare, key)
		}
	}
	slices.Sort(spare)
	for i, column := range declared.Columns {
		if !found[i] && len(spare) > 0 && declared.defaultOf(i) == nil {
			return sqlerr.New(sqlerr.UndefinedColumn, "no object has a key for the column %q", column.Name).
				WithDetail("Keys without a column: %s.", excerpt([]byte(Printable(strings.Join(spare, ", "))))).
				WithHint("Check its spelling. If the key is optional, declare the column with DEFAULT NULL.")
		}
	}
	return nil
}
