package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/freshet-db/freshet/sql/types"
)

const changeLogProblem = "the data has _time and _diff fields, so it is a change log: " +
	"write ENVELOPE DIFF to apply its changes, or ENVELOPE APPEND to read each of its lines as a row"

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func words(name string) []string {
	return strings.FieldsFunc(norm.NFC.String(strings.ToLower(name)), func(r rune) bool { return !isWordRune(r) })
}

// foldName drops what differs between spellings of a name: case, spaces and
// punctuation.
func foldName(name string) string {
	if folded := strings.Join(words(name), ""); folded != "" {
		return folded
	}
	return name
}

// columnName returns a name for a field that SQL can use without quotes.
func columnName(field string) string {
	const longest = 59 // PostgreSQL's 63 bytes, less room for a number
	name := strings.Join(words(field), "_")
	if name != "" && strings.HasPrefix(field, "_") {
		name = "_" + name
	}
	return strings.ToValidUTF8(name[:min(len(name), longest)], "")
}

// ColumnNames returns for each field a distinct name that SQL can use without quotes.
func ColumnNames(fields []string) []string {
	names, uses := make([]string, len(fields)), map[string]int{}
	for i, field := range fields {
		name := columnName(field)
		if name == "" {
			name = fmt.Sprintf("column_%d", i+1)
		}
		for names[i] = name; uses[names[i]] > 0; {
			uses[name]++
			names[i] = fmt.Sprintf("%s_%d", name, uses[name])
		}
		uses[names[i]]++
	}
	return names
}

// MatchFields returns each column's place in header, or -1. Case, spaces and
// punctuation may differ, and closer spellings are preferred.
// ambiguous names a column that an unused field fits as well as its own.
func MatchFields(columns []types.Column, header []string) (fields []int, ambiguous string) {
	folded := make([]string, len(header))
	for i, name := range header {
		folded[i] = foldName(name)
	}
	fields, used := slices.Repeat([]int{-1}, len(columns)), make([]bool, len(header))
	for tier, spellings := range [][]string{header, ColumnNames(header), folded} {
		for c, column := range columns {
			name := column.Name
			if tier == 2 && fields[c] < 0 {
				name = foldName(name)
			}
			for i := 0; i < len(spellings) && fields[c] < 0; i++ {
				if !used[i] && spellings[i] == name {
					fields[c], used[i] = i, true
				}
			}
		}
	}
	for c, own := range fields {
		for i := 0; own >= 0 && i < len(header); i++ {
			exact := header[own] == columns[c].Name
			if !used[i] && header[i] != "" && (header[i] == header[own] || !exact && folded[i] == folded[own]) {
				return fields, columns[c].Name
			}
		}
	}
	return fields, ""
}

// keyMatch is what a JSON key stands for.
type keyMatch struct {
	key    string
	column int // or -1
	exact  bool
	// changeLog has a bit for each of _time and _diff.
	changeLog uint8
}

// keyMatcher finds the columns of JSON keys.
type keyMatcher struct {
	spec  *Spec
	known map[string]keyMatch
	// recent has the keys of the last object, which the next is likely to repeat.
	recent []keyMatch
}

func (m *keyMatcher) match(index int, key []byte) *keyMatch {
	const mostKnown = 4096
	if index == len(m.recent) {
		m.recent = append(m.recent, keyMatch{})
	} else if m.recent[index].key == string(key) {
		return &m.recent[index]
	}
	found, ok := m.known[string(key)]
	if !ok {
		if m.known == nil || len(m.known) >= mostKnown {
			m.known = map[string]keyMatch{}
		}
		found = matchKey(m.spec, string(key))
		m.known[found.key] = found
	}
	m.recent[index] = found
	return &m.recent[index]
}

var changeLogBits = map[string]uint8{timeField: 1, diffField: 2}

func matchKey(spec *Spec, key string) keyMatch {
	found := keyMatch{key: key, changeLog: changeLogBits[key]}
	found.column = slices.IndexFunc(spec.Columns, func(c types.Column) bool { return c.Name == key })
	if found.exact = found.column >= 0; found.exact {
		return found
	}
	columns, name, folded := spec.ownColumns(), columnName(key), foldName(key)
	if found.column = slices.IndexFunc(columns, func(c types.Column) bool { return c.Name == name }); found.column < 0 {
		found.column = slices.IndexFunc(columns, func(c types.Column) bool { return foldName(c.Name) == folded })
	}
	return found
}
