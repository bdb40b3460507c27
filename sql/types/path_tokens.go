package types

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

type pathTokenKind uint8

const (
	endOfPath pathTokenKind = iota
	pathSymbol
	pathWord
	pathNumber
	pathString
	pathVariable
)

// pathToken has the characters of a string or variable, and otherwise its spelling.
type pathToken struct {
	kind pathTokenKind
	text string
}

const (
	pathWordPattern = `[^?%$.\[\]{}()|&!=<>@#,*:\-+/\\" \t\n\r\f]+`
	maxPathTokens   = 10_000
)

var (
	pathBlank     = regexp.MustCompile(`^(?:[ \t\n\r\f]|/\*(?s:.*?)\*/)*`)
	pathSpellings = []struct {
		kind    pathTokenKind
		pattern *regexp.Regexp
	}{
		{pathString, regexp.MustCompile(`^"(?:[^"\\]|\\.)*"`)},
		{pathVariable, regexp.MustCompile(`^\$(?:"(?:[^"\\]|\\.)*"|` + pathWordPattern + `)`)},
		{pathNumber, regexp.MustCompile(`^(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?`)},
		{pathWord, regexp.MustCompile(`^` + pathWordPattern)},
		{pathSymbol, regexp.MustCompile(`^(?:&&|\|\||\*\*|[<>=!]=|<>|.)`)},
	}
	// pathEscape finds the escapes that JSON lacks, and skips those that it has.
	pathEscape = regexp.MustCompile(`\\(?:x[0-9a-fA-F]{2}|u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|.)`)
)

func pathSyntaxError(near pathToken) error {
	if near.kind == endOfPath {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error at end of jsonpath input")
	}
	return sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s" of jsonpath input`, near.text)
}

func pathTokens(text string) (tokens []pathToken, err error) {
	for err == nil {
		if text = text[len(pathBlank.FindString(text)):]; text == "" {
			break
		}
		if len(tokens) == maxPathTokens {
			return nil, sqlerr.New(sqlerr.StatementTooComplex, "a jsonpath may have at most %d tokens", maxPathTokens)
		}
		var next pathToken
		for i := 0; next.text == ""; i++ {
			next = pathToken{pathSpellings[i].kind, pathSpellings[i].pattern.FindString(text)}
		}
		if text = text[len(next.text):]; next.kind == pathString || next.kind == pathVariable {
			next.text, err = unquotePath(strings.TrimPrefix(next.text, "$"))
		}
		tokens = append(tokens, next)
	}
	return tokens, err
}

func unquotePath(quoted string) (_ string, err error) {
	if quoted[0] != '"' {
		return quoted, nil
	}
	asJSON := pathEscape.ReplaceAllStringFunc(quoted[1:len(quoted)-1], func(escape string) string {
		_, isUnit := escapedUnit([]byte(escape))
		switch c := escape[1]; {
		case isUnit, unescapes[c] != 0:
			return escape
		case c == 'v':
			return "\v"
		case c != 'x' && c != 'u':
			return escape[1:]
		}
		code, parseErr := strconv.ParseInt(strings.Trim(escape[2:], "{}"), 16, 32)
		if parseErr != nil || !utf8.ValidRune(rune(code)) {
			err = pathSyntaxError(pathToken{pathString, escape})
		}
		character := AppendJSONString(nil, utf8.AppendRune(nil, rune(code)))
		return string(character[1 : len(character)-1])
	})
	if err != nil {
		return "", err
	}
	text, err := appendUnescaped(nil, []byte(asJSON))
	return string(text), err
}
