package format

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const singleQuotesProblem = `fields are in single quotes: set the option quote to '''' to take them off, or to '"' to keep them`

func (r *reader) isSingleQuoted(header row) bool {
	return r.spec.doubtsQuote() && !r.spec.Options.noHeader && !header.allQuoted && slices.ContainsFunc(header.fields, isInSingleQuotes)
}

func isInSingleQuotes(field string) bool {
	return len(field) > 2 && field[0] == '\'' && field[len(field)-1] == '\''
}

// rareDelimiters are never chosen, since they are as often part of a value.
const rareDelimiters = " :^~\x01\x1f"

// doubtDelimiter returns a problem if the file's first row is one field, and
// yet the file is a table under a delimiter that is not detected.
func (r *reader) doubtDelimiter() (problem string) {
	first := r.sample(r.at.Table.Delimiter, 1)
	if r.spec.Options.delimiter != "" || len(first) == 0 || len(first[0].fields) > 1 {
		return ""
	}
	for _, delimiter := range []byte(rareDelimiters) {
		rows := r.sample(delimiter, sampleRows)
		width, agreeing := commonest(rows, func(candidate row) int { return len(candidate.fields) })
		// Two words make a name, and one colon a label.
		even := agreeing == len(rows) && len(rows) > 2 && (width > 2 || width == 2 && delimiter != ' ' && delimiter != ':')
		quoting := 0
		for _, candidate := range rows {
			if candidate.quotedWithin {
				quoting++
			}
		}
		if even || len(rows) > 2 && rows[0].quotedWithin && 2*quoting > len(rows) {
			return fmt.Sprintf("%q may be what separates the fields: set the option delimiter to that, or to ',' if there is one column", delimiter)
		}
	}
	return ""
}

// isLabels reports whether the first record holds units or further names, and
// not data: it has nothing but words, also where the other records have none.
func (s *Survey) isLabels(first []evidence, fields []*field) bool {
	words, misfits := 0, 0
	for i, e := range first {
		if e.seen&^seenText != 0 {
			return false
		}
		if e.seen != 0 {
			if words++; fields[i].kind() != types.Text {
				misfits++
			}
		}
	}
	return s.rows > 2 && (misfits > 1 || misfits == 1 && words == 1)
}

// isLikeData reports whether some field of a row is a value of another type than text.
func isLikeData(fields []string, o *Options) bool {
	return slices.ContainsFunc(fields, func(text string) bool {
		var e evidence
		e.add(&cell{text: []byte(text)}, o)
		return e.kind() != types.Text
	})
}

// checkHeader refuses a first row that may be data, or may not be the header.
// labelled says that the row below it is one of labels.
func (s *Survey) checkHeader(r *reader, fields []*field, labelled bool) error {
	o := &s.spec.Options
	typed, likeData, spanning := false, isLikeData(r.header, o), false
	for i, f := range fields {
		typed = typed || f.kind() != types.Text
		spanning = spanning || i > 0 && !f.unnamed && (r.header[i] == "" || r.header[i] == r.header[i-1])
	}
	refusal := sqlerr.New(sqlerr.InvalidParameterValue, "cannot tell whether %q is the header",
		Printable(string(excerpt([]byte(strings.Join(r.header, cmp.Or(o.delimiter, string(r.at.Table.Delimiter))))))))
	switch {
	case o.noHeader:
	case r.crowded && (likeData || !typed) && len(r.header) == 2 && o.delimiter == "" && r.at.Table.Delimiter == ',':
		return refusal.WithHint("Set skip_rows to the number of lines above the header. If there is one column, whose values hold commas, set delimiter = ';'.")
	case r.doubted, r.crowded && (likeData || !typed), labelled && spanning && !o.skipGiven:
		return refusal.WithHint("Set skip_rows to the number of lines above the header, which may be 0.")
	case likeData && !o.headerGiven:
		return refusal.WithHint("It looks like data. Set header = true or header = false.")
	}
	return nil
}
