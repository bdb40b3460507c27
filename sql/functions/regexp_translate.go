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

const maxRepetitions = 255

var (
	embeddedFlags = regexp.MustCompile(`^\(\?([a-z]+)\)`)
	repetition    = regexp.MustCompile(`^\{(\d+)(?:,(\d*))?\}`)
	hexEscape     = regexp.MustCompile(`^(?:x[0-9a-fA-F]+|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})`)
	lookaround    = regexp.MustCompile(`^\?(?:<?[=!]|#)`)

	characterEscapes  = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	classEscapes      = map[rune]string{'d': "digit", 'D': "^digit", 's': "space", 'S': "^space", 'w': "word", 'W': "^word"}
	constraintEscapes = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`}
	classNames        = strings.Fields("alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit")
)

// translator rewrites one of PostgreSQL's regular expressions in Go's syntax.
// It spells out case folding, because Go's would reach beyond ASCII.
type translator struct {
	rest   string
	output strings.Builder
	// start is the length of the output before the first element.
	start int

	foldCase, literal bool
	// newlineStops keeps a dot and a negated class from a newline, and newlineAnchors lets ^ and $ match there.
	newlineStops, newlineAnchors bool
	depth                        int
	// repeatable says that a quantifier may come next.
	repeatable bool
	// lazy notes a non-greedy quantifier; choices counts quantifiers and bars.
	lazy    bool
	choices int
}

func invalidRegexp(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func translateRegexp(source, flags string) (*translator, error) {
	t := &translator{rest: source}
	err := t.setFlags(flags)
	if embedded := embeddedFlags.FindStringSubmatch(source); err == nil && embedded != nil && !t.literal {
		if t.rest = source[len(embedded[0]):]; strings.Trim(embedded[1], "bceimnpqstwx") != "" {
			return nil, invalidRegexp("invalid embedded option")
		}
		err = t.setFlags(embedded[1])
	}
	if strings.HasPrefix(source, "***") && !t.literal {
		return nil, sqlerr.Unsupported("the *** prefix of a regular expression")
	}
	t.output.WriteString([2][2]string{{"(?s)", "(?ms)"}, {"", "(?m)"}}[bit(t.newlineStops)][bit(t.newlineAnchors)])
	t.start = t.output.Len()
	for err == nil && t.rest != "" {
		err = t.element()
	}
	if err == nil && t.depth > 0 {
		err = invalidRegexp("parentheses () not balanced")
	}
	return t, err
}

func (t *translator) setFlags(flags string) error {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			t.foldCase = flag == 'i'
		case 'n', 'm', 's', 'p', 'w':
			t.newlineStops, t.newlineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
		case 'q':
			t.literal = true
		case 'b', 'e', 't', 'x':
			return sqlerr.Unsupported(`the regular expression option "%c"`, flag)
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	return nil
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) write(piece string, repeatable bool) {
	t.output.WriteString(piece)
	t.repeatable = repeatable
}

func (t *translator) element() error {
	before := t.rest
	switch r := t.next(); {
	case t.literal:
		t.write("["+t.span(r, r)+"]", true)
	case r == '*', r == '+', r == '?':
		return t.quantifier(string(r))
	case r == '{' && t.rest != "" && isDigit(t.rest[0]):
		return t.bound(before)
	case r == '(':
		return t.openGroup()
	case r == ')':
		if t.depth--; t.depth < 0 {
			return invalidRegexp("parentheses () not balanced")
		}
		t.write(")", true)
	case r == '|', r == '^', r == '$', r == '.':
		t.choices += int(bit(r == '|'))
		t.write(string(r), r == '.')
	case r == '[':
		return t.bracket()
	case r == '\\' && t.rest != "" && constraintEscapes[rune(t.rest[0])] != "":
		t.write(constraintEscapes[t.next()], false)
	default:
		t.rest = before
		r, class, err := t.member(false)
		if class == "" {
			class = t.span(r, r)
		}
		t.write("["+class+"]", true)
		return err
	}
	return nil
}

func (t *translator) quantifier(spelling string) error {
	if !t.repeatable {
		return invalidRegexp("quantifier operand invalid")
	}
	if t.choices++; t.take("?") {
		t.lazy, spelling = true, spelling+"?"
	}
	t.write(spelling, false)
	return nil
}

func (t *translator) bound(from string) error {
	parts := repetition.FindStringSubmatch(from)
	switch {
	case !t.repeatable:
		return invalidRegexp("quantifier operand invalid")
	case parts == nil && !strings.Contains(from, "}"):
		return invalidRegexp("braces {} not balanced")
	case parts == nil:
		return invalidRegexp("invalid repetition count(s)")
	}
	t.rest = from[len(parts[0]):]
	least, _ := strconv.Atoi(parts[1]) // Out of range, it saturates.
	most, spelling := least, fmt.Sprintf("{%d}", least)
	if parts[2] != "" {
		most, _ = strconv.Atoi(parts[2])
		spelling = fmt.Sprintf("{%d,%d}", least, most)
	} else if strings.Contains(parts[0], ",") {
		spelling = fmt.Sprintf("{%d,}", least)
	}
	if least > most || most > maxRepetitions {
		return invalidRegexp("invalid repetition count(s)")
	}
	return t.quantifier(spelling)
}

func (t *translator) openGroup() error {
	if construct := lookaround.FindString(t.rest); construct != "" {
		return sqlerr.Unsupported("(%s in a regular expression", construct)
	}
	if t.output.Len() == t.start && len(t.rest) > 1 && t.rest[0] == '?' && isLetter(t.rest[1]) {
		return invalidRegexp("invalid embedded option")
	}
	if t.depth++; t.take("?:") {
		t.write("(?:", false)
	} else {
		t.write("(", false)
	}
	return nil
}

func (t *translator) bracket() error {
	t.output.WriteByte('[')
	negated := t.take("^")
	if negated {
		t.output.WriteByte('^')
	}
	for first := true; first || !t.take("]"); first = false {
		low, class, err := t.member(true)
		high := low
		if err == nil && !strings.HasPrefix(t.rest, "-]") && t.take("-") {
			var highClass string
			high, highClass, err = t.member(true)
			chained := strings.HasPrefix(t.rest, "-") && !strings.HasPrefix(t.rest, "-]")
			if err == nil && (class != "" || highClass != "" || high < low || chained) {
				err = invalidRegexp("invalid character range")
			}
		}
		if err != nil {
			return err
		}
		if class == "" {
			class = t.span(low, high)
		}
		t.output.WriteString(class)
	}
	if negated && t.newlineStops {
		t.output.WriteString(`\n`)
	}
	t.write("]", true)
	return nil
}

// member reads one character, or one class as Go writes it within brackets.
func (t *translator) member(inBracket bool) (r rune, class string, err error) {
	switch {
	case t.rest == "":
		return 0, "", invalidRegexp("brackets [] not balanced")
	case t.take(`\`):
		return t.escape()
	case inBracket && (t.take("[.") || t.take("[=") || t.take("[:<") || t.take("[:>")):
		return 0, "", sqlerr.Unsupported("a collating element, equivalence class or word edge in brackets")
	case !inBracket || !t.take("[:"):
		return t.next(), "", nil
	}
	name, rest, closed := strings.Cut(t.rest, ":]")
	switch t.rest = rest; {
	case !closed:
		return 0, "", invalidRegexp("brackets [] not balanced")
	case !slices.Contains(classNames, name):
		return 0, "", invalidRegexp("invalid character class")
	case t.foldCase && (name == "lower" || name == "upper"):
		name = "alpha"
	}
	return 0, "[:" + name + ":]", nil
}

func (t *translator) escape() (r rune, class string, err error) {
	if digits := hexEscape.FindString(t.rest); digits != "" {
		if code, err := strconv.ParseInt(digits[1:], 16, 32); err == nil && code <= utf8.MaxRune && t.take(digits) {
			return rune(code), "", nil
		}
	}
	if t.rest != "" {
		switch r = t.next(); {
		case r >= utf8.RuneSelf || !isAlphanumeric(byte(r)):
			return r, "", nil
		case characterEscapes[r] != 0:
			return characterEscapes[r], "", nil
		case classEscapes[r] != "":
			return 0, "[:" + classEscapes[r] + ":]", nil
		case isDigit(byte(r)), r == 'm', r == 'M', r == 'c':
			return 0, "", sqlerr.Unsupported(`\%c in a regular expression`, r)
		}
	}
	return 0, "", invalidRegexp(`invalid escape \ sequence`)
}

// span spells a range of characters for use within brackets.
func (t *translator) span(low, high rune) string {
	spelling := fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
	for _, a := range [...]rune{'a', 'A'} {
		if from, to := max(low, a), min(high, a+25); t.foldCase && from <= to {
			spelling += fmt.Sprintf("%c-%c", from^0x20, to^0x20)
		}
	}
	return spelling
}
