package functions

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

var (
	hexEscape   = regexp.MustCompile(`^(?:x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})`)
	octalEscape = regexp.MustCompile(`^(?:[0-3][0-7]{2}|[0-7]{2}|0)`)

	characterEscapes = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	classEscapes     = map[rune]string{'d': "digit", 'D': "^digit", 's': "space", 'S': "^space", 'w': "word", 'W': "^word"}
	classNames       = strings.Fields("alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit")
)

// bracket reads what follows an opening bracket, and returns it as Go writes it.
func (p *regexpParser) bracket() (string, error) {
	var members strings.Builder
	negated := p.take("^")
	if negated {
		members.WriteByte('^')
	}
	for first := true; first || !p.take("]"); first = false {
		low, class, err := p.member(true)
		high := low
		if err == nil && !strings.HasPrefix(p.rest, "-]") && p.take("-") {
			var highClass string
			high, highClass, err = p.member(true)
			chained := strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]")
			if err == nil && (class != "" || highClass != "" || high < low || chained) {
				err = invalidRegexp("invalid character range")
			}
		}
		if err != nil {
			return "", err
		}
		if class == "" {
			class = p.span(low, high)
		}
		members.WriteString(class)
	}
	if negated && p.newlineStops {
		members.WriteString(`\n`)
	}
	return members.String(), nil
}

// member reads one character, or one class as Go writes it within brackets.
func (p *regexpParser) member(inBracket bool) (r rune, class string, err error) {
	switch {
	case p.rest == "":
		return 0, "", invalidRegexp("brackets [] not balanced")
	case p.take(`\`):
		return p.escape()
	case inBracket && (p.take("[.") || p.take("[=")):
		return 0, "", sqlerr.Unsupported("a collating element or equivalence class")
	case !inBracket || !p.take("[:"):
		return p.next(), "", nil
	}
	name, rest, closed := strings.Cut(p.rest, ":]")
	switch p.rest = rest; {
	case !closed:
		return 0, "", invalidRegexp("brackets [] not balanced")
	case !slices.Contains(classNames, name):
		return 0, "", invalidRegexp("invalid character class")
	case p.foldCase && (name == "lower" || name == "upper"):
		name = "alpha"
	}
	return 0, "[:" + name + ":]", nil
}

func (p *regexpParser) escape() (r rune, class string, err error) {
	if digits := hexEscape.FindString(p.rest); digits != "" {
		if code, err := strconv.ParseInt(digits[1:], 16, 32); err == nil && code <= utf8.MaxRune && p.take(digits) {
			return rune(code), "", nil
		}
	}
	if digits := octalEscape.FindString(p.rest); p.take(digits) && digits != "" {
		code, _ := strconv.ParseInt(digits, 8, 32) // The digits are octal.
		return rune(code), "", nil
	}
	if p.rest != "" {
		switch r = p.next(); {
		case r >= utf8.RuneSelf || !isAlphanumeric(byte(r)):
			return r, "", nil
		case characterEscapes[r] != 0:
			return characterEscapes[r], "", nil
		case classEscapes[r] != "":
			return 0, "[:" + classEscapes[r] + ":]", nil
		case r == 'c' && p.rest != "":
			return p.next() & 0x1f, "", nil
		}
	}
	return 0, "", invalidRegexp(`invalid escape \ sequence`)
}

// span spells a range of characters for use within brackets. It spells out case
// folding, because Go's would reach beyond ASCII.
func (p *regexpParser) span(low, high rune) string {
	spelling := fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
	for _, a := range [...]rune{'a', 'A'} {
		if from, to := max(low, a), min(high, a+25); p.foldCase && from <= to {
			spelling += fmt.Sprintf("%c-%c", from^0x20, to^0x20)
		}
	}
	return spelling
}
