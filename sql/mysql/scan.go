package mysql

import (
	"regexp"
	"strings"
)

type tokenKind uint8

const (
	symbolToken     tokenKind = iota // one byte of punctuation
	wordToken                        // a keyword, a bare name or digits
	stringToken                      // in single or double quotes
	quotedNameToken                  // in backticks
	spaceToken                       // space or a comment
	openingToken                     // the /*!80000 of a conditional comment
	closingToken                     // its */
	unclosedToken                    // a quotation or comment that takes the rest of the text
)

type token struct {
	kind  tokenKind
	text  string
	start int
}

func (t token) end() int { return t.start + len(t.text) }

const whitespace = " \t\n\r\f\v"

// opening matches the start of a conditional comment. No MySQL has a version of
// six digits that starts with 9, so such a comment is an ordinary one.
var opening = regexp.MustCompile(`^/\*!(\d{5,6})?`)

// scanner finds the tokens of a text, without knowing any keyword.
type scanner struct {
	text        string
	offset      int
	conditional bool
}

func (s *scanner) done() bool { return s.offset >= len(s.text) }

func (s *scanner) next() token {
	rest := s.text[s.offset:]
	kind, length := s.measure(rest)
	if length < 0 {
		kind, length = unclosedToken, len(rest)
	}
	s.conditional = kind == openingToken || s.conditional && kind != closingToken
	s.offset += length
	return token{kind, rest[:length], s.offset - length}
}

// measure gives a negative length for what is never closed.
func (s *scanner) measure(text string) (tokenKind, int) {
	switch c := text[0]; {
	case isWordByte(c):
		length := 1
		for length < len(text) && isWordByte(text[length]) {
			length++
		}
		return wordToken, length
	case c == '\'' || c == '"':
		return stringToken, quotedLength(text)
	case c == '`':
		return quotedNameToken, quotedLength(text)
	case strings.IndexByte(whitespace, c) >= 0:
		return spaceToken, 1
	case c == '#', strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' '):
		line, _, _ := strings.Cut(text, "\n")
		return spaceToken, len(line)
	case s.conditional && strings.HasPrefix(text, "*/"):
		return closingToken, 2
	case strings.HasPrefix(text, "/*"):
		if marker := opening.FindString(text); marker != "" && (len(marker) < len("/*!900000") || marker[3] != '9') {
			return openingToken, len(marker)
		}
		if end := strings.Index(text[2:], "*/"); end >= 0 {
			return spaceToken, end + 4
		}
		return spaceToken, -1
	}
	return symbolToken, 1
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func quotedLength(text string) int {
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch {
		case quote != '`' && text[i] == '\\', text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return -1
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// value returns a token without its quotes and escapes.
func (t token) value() string {
	if t.kind != stringToken && t.kind != quotedNameToken {
		return t.text
	}
	var value strings.Builder
	for i := 1; i < len(t.text)-1; i++ {
		escaped := t.kind == stringToken && t.text[i] == '\\'
		if escaped || t.text[i] == t.text[0] {
			i++
		}
		if escaped && escapes[t.text[i]] != "" {
			value.WriteString(escapes[t.text[i]])
		} else {
			value.WriteByte(t.text[i])
		}
	}
	return value.String()
}

// tokens is a run of tokens, without space or comments.
type tokens []token

// startsWith reports whether the first tokens are the words or punctuation of phrase.
func (ts tokens) startsWith(phrase string) bool {
	for word := range strings.SplitSeq(phrase, " ") {
		if len(ts) == 0 || !strings.EqualFold(ts[0].text, word) {
			return false
		}
		ts = ts[1:]
	}
	return true
}

// find returns the index of the first phrase outside parentheses, or -1.
func (ts tokens) find(phrase string) int {
	for i := 0; i < len(ts); i = ts.after(i) {
		if ts[i:].startsWith(phrase) {
			return i
		}
	}
	return -1
}

// after returns the index past token i, or past the parenthesis that closes it.
func (ts tokens) after(i int) int {
	for depth := 0; i < len(ts); {
		switch ts[i].text {
		case "(":
			depth++
		case ")":
			depth--
		}
		if i++; depth <= 0 {
			break
		}
	}
	return i
}
