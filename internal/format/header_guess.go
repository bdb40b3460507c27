package format

import (
	"slices"
	"strings"
)

// guessHeader picks the delimiter under which most rows have one width above 1,
// and returns the first row that is as wide as rows mostly are, and is no title.
func (r *reader) guessHeader(candidates string) (top row, problem string) {
	var rows []row
	best, bestWidth := -1, 0
	for _, delimiter := range []byte(candidates) {
		sampled := r.sample(delimiter, sampleRows)
		width, agreeing := commonest(sampled, func(candidate row) int { return len(candidate.fields) })
		if width < 2 {
			agreeing = 0
		}
		if len(sampled) > 0 && (agreeing > best || agreeing == best && width > bestWidth) {
			rows, best, bestWidth, r.at.Table.Delimiter = sampled, agreeing, width, delimiter
		}
	}
	// Delimiters inside single quotes make the rows wider than their header.
	if len(rows) > 0 && len(rows[0].fields) > 1 && r.isSingleQuoted(rows[0]) {
		return rows[0], ""
	}
	used, _ := commonest(rows, func(candidate row) int { return candidate.used })
	for i, candidate := range rows {
		o, named := &r.spec.Options, candidate.used >= used
		if !named && 4*candidate.used >= 3*used && i+1 < len(rows) {
			// A header may leave its last fields unnamed.
			named = !slices.Contains(candidate.fields[:candidate.used], "") && isLikeData(rows[i+1].fields, o)
		}
		if o.skipGiven || o.noHeader {
			return candidate, ""
		}
		// Only the records may end in a delimiter.
		width := len(candidate.fields)
		spare := width > 1 && width == bestWidth-1 && i+2 < len(rows) && rows[i+1].used <= width
		if !named || width < bestWidth && !spare {
			continue
		}
		if may, sure := mayBeTitle(rows[i:], o); !may || !sure {
			candidate.doubted = may
			candidate.crowded = candidate.crowded && (i == 0 || !candidate.isUnderTitle(rows[i-1]) || isLikeData(candidate.fields, o))
			return candidate, ""
		}
	}
	if len(rows) > 0 {
		return rows[0], ""
	}
	return row{}, ""
}

// commonest returns the measure that most rows have, the larger in a tie.
func commonest(rows []row, measure func(row) int) (value, times int) {
	seen := map[int]int{}
	for _, candidate := range rows {
		m := measure(candidate)
		if seen[m]++; seen[m] > times || seen[m] == times && m > value {
			value, times = m, seen[m]
		}
	}
	return value, times
}

// isProse reports whether a row reads as a title or a comment, beside a row of the table.
func (w row) isProse(other row) bool {
	return w.padded && !other.padded || w.used == 1 && strings.Contains(w.fields[0], " ") || strings.HasPrefix(w.fields[0], "#")
}

// mayBeTitle reports whether the first of rows, though as wide as the table, has
// a likely header below it; and whether it is then surely a title.
func mayBeTitle(rows []row, o *Options) (may, sure bool) {
	width := len(rows[0].fields)
	next := 1 + slices.IndexFunc(rows[1:], func(w row) bool { return len(w.fields) >= width })
	if next == 0 || next+1 == len(rows) || isLikeData(rows[next].fields, o) ||
		slices.ContainsFunc(rows[next].fields[:width], func(name string) bool { return o.isAbsent([]byte(name)) }) {
		return false, false
	}
	prose, apart := rows[0].isProse(rows[next]), !rows[next].crowded && rows[next+1].crowded
	if isLikeData(rows[next+1].fields, o) {
		return apart || prose && width > 1, prose
	}
	return apart && prose, width > 1
}

// isUnderTitle reports whether a row of words is directly under a sentence, and
// is not just the first record of one column with stray delimiters.
func (w row) isUnderTitle(above row) bool {
	return above.used == 1 && above.isProse(w) &&
		(len(w.fields) > 2 || len(above.fields) > 1 || strings.Count(above.fields[0], " ") > 1)
}
