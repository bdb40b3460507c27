package functions

import (
	"bytes"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

var (
	errTrailingEscape = sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
	errEscapeLength   = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
				WithHint("Escape string must be empty or one character.")
)

func likeOperators() []*Function {
	var family []*Function
	for prefix, wanted := range map[string]bool{"": true, "!": false} {
		for _, q := range []sequence{characters, octets} {
			family = append(family, partial2(prefix+"~~", q.sqlType, q.sqlType, boolean, func(s, pattern []byte) (bool, error) {
				matched, err := q.like(s, pattern)
				return matched == wanted, err
			}))
		}
		family = append(family, contextual2(prefix+"~~*", text, text, boolean, func(c *Call, s, pattern []byte) (bool, error) {
			if c.Cache == nil {
				c.Cache = new([]byte)
			}
			lowered := c.Cache.(*[]byte)
			*lowered = appendLower(appendLower((*lowered)[:0], s), pattern)
			matched, err := characters.like((*lowered)[:len(s)], (*lowered)[len(s):])
			return matched == wanted, err
		}))
	}
	for _, q := range []sequence{characters, octets} {
		family = append(family, contextual2("like_escape", q.sqlType, q.sqlType, q.sqlType, q.likeEscape))
	}
	return family
}

// like returns only to the latest % when a match fails, which is enough, so it
// takes at most len(s) * len(pattern) steps.
func (q sequence) like(s, pattern []byte) (bool, error) {
	var retry, afterPercent []byte
	for len(s) > 0 {
		literal := pattern
		switch {
		case len(pattern) == 0:
		case pattern[0] == '%':
			for ; len(pattern) > 0 && (pattern[0] == '%' || pattern[0] == '_'); pattern = pattern[1:] {
				if pattern[0] == '_' && len(s) == 0 {
					return false, nil
				}
				s = s[q.offset(s, bit(pattern[0] == '_')):]
			}
			switch string(pattern) {
			case "":
				return true, nil
			case `\`:
				return false, errTrailingEscape
			}
			s = skipToCandidate(s, pattern)
			retry, afterPercent = s, pattern
			continue
		case pattern[0] == '_':
			s, pattern = s[q.offset(s, 1):], pattern[1:]
			continue
		case pattern[0] == '\\':
			if literal = pattern[1:]; len(literal) == 0 {
				return false, errTrailingEscape
			}
		}
		switch {
		case len(literal) > 0 && literal[0] == s[0]:
			s, pattern = s[1:], literal[1:]
		case len(retry) == 0:
			return false, nil
		default:
			retry = skipToCandidate(retry[q.offset(retry, 1):], afterPercent)
			s, pattern = retry, afterPercent
		}
	}
	return len(bytes.TrimLeft(pattern, "%")) == 0, nil
}

// skipToCandidate drops the start of s where pattern, which begins with a literal, cannot match.
func skipToCandidate(s, pattern []byte) []byte {
	if at := bytes.IndexByte(s, pattern[bit(pattern[0] == '\\')]); at >= 0 {
		return s[at:]
	}
	return nil
}

// likeEscape rewrites a pattern to have the backslash as its escape character.
func (q sequence) likeEscape(c *Call, pattern, escape []byte) ([]byte, error) {
	if q.count(escape) > 1 {
		return nil, errEscapeLength
	}
	result, escaped := c.scratch(), false
	for len(pattern) > 0 {
		next := pattern[:q.offset(pattern, 1)]
		pattern = pattern[len(next):]
		switch {
		case escaped:
			escaped = false
		case bytes.Equal(next, escape):
			result, next, escaped = append(result, '\\'), nil, true
		case next[0] == '\\':
			result = append(result, '\\')
		}
		result = append(result, next...)
	}
	return result, nil
}
