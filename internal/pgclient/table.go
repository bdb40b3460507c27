package pgclient

import (
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// longestName is how many bytes of a name PostgreSQL keeps.
const longestName = 63

// Table names a table. Without a Schema, the search path decides.
type Table struct{ Schema, Name string }

const namePattern = `\s*("(?:[^"\x00]|"")+"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*)\s*`

var tablePattern = regexp.MustCompile(`^(?:` + namePattern + `\.)?` + namePattern + `$`)

// ParseTable reads table or schema.table as SQL does: a name is in lower case unless it is in double quotes.
func ParseTable(text string) (Table, error) {
	if parts := tablePattern.FindStringSubmatch(text); parts != nil {
		if t := (Table{unquote(parts[1]), unquote(parts[2])}); max(len(t.Schema), len(t.Name)) <= longestName {
			return t, nil
		}
	}
	return Table{}, sqlerr.New(sqlerr.InvalidName, "invalid table name %q", text).
		WithHint(`Write table or schema.table, in at most %d bytes each. Put a name that has capitals or punctuation in double quotes.`, longestName)
}

func unquote(name string) string {
	if strings.HasPrefix(name, `"`) {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, name)
}

// String returns the quoted name, for SQL and for ParseTable.
func (t Table) String() string {
	if t.Schema == "" {
		return Quote(t.Name)
	}
	return Quote(t.Schema) + "." + Quote(t.Name)
}

// Quote returns a name as an identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Literal returns a text as a string constant, for commands that take no parameters.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
