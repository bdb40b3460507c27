package functions

import (
	"bytes"
	"cmp"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

var (
	similarSymbols = map[byte]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}
	// similarSeparators stand for the escaped quotes around the part that SUBSTRING returns.
	similarSeparators = []string{"){1,1}?(", "){1,1}(?:"}
)

// similarToRegexp translates a pattern of SIMILAR TO.
func similarToRegexp(c *Call, pattern, escape []byte) ([]byte, error) {
	if characterCount(escape) > 1 {
		return nil, errEscapeLength
	}
	result, separators := append(c.scratch(), "^(?:"...), similarSeparators
	var class bracketTracker
	for escaped := false; len(pattern) > 0; {
		var next []byte
		next, pattern = cutCharacter(pattern)
		switch symbol, special := similarSymbols[next[0]]; {
		case escaped && next[0] == '"' && class.depth == 0:
			if len(separators) == 0 {
				return nil, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			result, separators, escaped = append(result, separators[0]...), separators[1:], false
		case escaped:
			result, escaped, class.hasMember = append(append(result, '\\'), next...), false, true
		case bytes.Equal(next, escape):
			escaped = true
		case special && (class.depth == 0 || next[0] == '\\'):
			result, class.hasMember = append(result, symbol...), true
		default:
			class.see(next[0])
			result = append(result, next...)
		}
	}
	return append(result, ")$"...), nil
}

// bracketTracker follows bracket expressions, in which ] is a member if it comes first.
type bracketTracker struct {
	depth              int
	negated, hasMember bool
}

func (b *bracketTracker) see(c byte) {
	switch {
	case b.depth == 0:
		*b = bracketTracker{depth: int(bit(c == '['))}
	case c == ']' && b.hasMember:
		b.depth--
	case c == '^' && !b.hasMember && !b.negated:
		b.negated = true
	default:
		b.depth += int(bit(c == '['))
		b.hasMember = true
	}
}

// similarSubstring checks the pattern even for a NULL subject, as PostgreSQL does.
func similarSubstring(c *Call, row int) ([]byte, error) {
	if c.Args[1].IsNull(row) || c.Args[2].IsNull(row) {
		return nil, errNull
	}
	translated, err := similarToRegexp(c, c.Args[1].Bytes(row), c.Args[2].Bytes(row))
	if err != nil || c.Args[0].IsNull(row) {
		return nil, cmp.Or(err, errNull)
	}
	return regexpSubstring(c, c.Args[0].Bytes(row), translated)
}
