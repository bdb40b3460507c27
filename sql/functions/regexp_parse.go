package functions

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	maxRepetitions = 255
	maxGroupDepth  = 500
)

var (
	embeddedFlags  = regexp.MustCompile(`^\(\?([a-z]+)\)`)
	repetition     = regexp.MustCompile(`^\{(\d+)(,(\d*))?\}`)
	comment        = regexp.MustCompile(`^(?:\(\?#[^)]*\)?)*`)
	blankOrComment = regexp.MustCompile(`^(?:[ \t\n\r\f\v]|#.*|\(\?#[^)]*\)?)*`)
	groupReference = regexp.MustCompile(`^\\[1-9]\d*`)

	errTooComplex = invalidRegexp("regular expression is too complex")
)

// regexpParser reads one of PostgreSQL's advanced regular expressions.
type regexpParser struct {
	rest string

	foldCase, literal, expanded bool
	// newlineStops keeps a dot and a negated class from a newline, and newlineAnchors lets ^ and $ match there.
	newlineStops, newlineAnchors bool
	// closed tells, for each capturing group so far, whether it has ended.
	closed []bool
	// depth counts the open groups, and looks those that look around.
	depth, looks int
}

func invalidRegexp(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func (p *regexpParser) parse(flags string) (*term, error) {
	err := p.setFlags(flags)
	if !p.literal && !p.take("***:") {
		p.literal = p.take("***=")
	}
	if err == nil && !p.literal && len(p.rest) > 2 && strings.HasPrefix(p.rest, "(?") && isLetter(p.rest[2]) {
		embedded := embeddedFlags.FindStringSubmatch(p.rest)
		if embedded == nil || strings.Trim(embedded[1], "bceimnpqstwx") != "" {
			return nil, invalidRegexp("invalid embedded option")
		}
		p.take(embedded[0])
		err = p.setFlags(embedded[1])
	}
	if err != nil {
		return nil, err
	}
	if p.literal {
		var characters []*term
		for _, r := range p.rest {
			characters = append(characters, classTerm(p.span(r, r)))
		}
		return sequenceOf(characters), nil
	}
	root, err := p.alternatives()
	if err == nil && p.rest != "" {
		err = errParentheses
	}
	return root, err
}

var errParentheses = invalidRegexp("parentheses () not balanced")

func (p *regexpParser) setFlags(flags string) error {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			p.foldCase = flag == 'i'
		case 'n', 'm', 's', 'p', 'w':
			p.newlineStops, p.newlineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
		case 'x', 't':
			p.expanded = flag == 'x'
		case 'q':
			p.literal = true
		case 'b', 'e':
			return sqlerr.Unsupported(`the regular expression option "%c"`, flag)
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	return nil
}

func (p *regexpParser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

func (p *regexpParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *regexpParser) skipIgnored() {
	if p.expanded {
		p.take(blankOrComment.FindString(p.rest))
	} else if strings.HasPrefix(p.rest, "(?#") {
		p.take(comment.FindString(p.rest))
	}
}

// alternatives stops at the end, or before a closing parenthesis.
func (p *regexpParser) alternatives() (*term, error) {
	var branches, terms []*term
	for {
		switch p.skipIgnored(); {
		case p.take("|"):
			branches, terms = append(branches, sequenceOf(terms)), nil
		case p.rest == "" || p.rest[0] == ')':
			return choiceOf(append(branches, sequenceOf(terms))), nil
		default:
			next, err := p.quantified()
			if err != nil {
				return nil, err
			}
			terms = append(terms, next)
		}
	}
}

func (p *regexpParser) atQuantifier() bool {
	return p.rest != "" && strings.IndexByte("*+?", p.rest[0]) >= 0 || len(p.rest) > 1 && p.rest[0] == '{' && isDigit(p.rest[1])
}

func (p *regexpParser) quantified() (*term, error) {
	if p.atQuantifier() {
		return nil, invalidRegexp("quantifier operand invalid")
	}
	if constraint, err := p.constraint(); constraint != nil || err != nil {
		return constraint, err
	}
	atom, err := p.atom()
	if p.skipIgnored(); err != nil || !p.atQuantifier() {
		return atom, err
	}
	least, most, prefers := 0, unbounded, longer
	switch {
	case p.take("*"):
	case p.take("+"):
		least = 1
	case p.take("?"):
		most = 1
	default:
		if least, most, prefers, err = p.bound(); err != nil {
			return nil, err
		}
	}
	if p.take("?") && prefers != 0 {
		prefers = shorter
	}
	return repeatOf(atom, least, most, prefers), nil
}

// bound reads {m}, which has no preference of its own, {m,} or {m,n}.
func (p *regexpParser) bound() (least, most int, prefers traits, _ error) {
	parts := repetition.FindStringSubmatch(p.rest)
	switch {
	case parts == nil && !strings.Contains(p.rest, "}"):
		return 0, 0, 0, invalidRegexp("braces {} not balanced")
	case parts == nil:
		return 0, 0, 0, invalidRegexp("invalid repetition count(s)")
	}
	p.take(parts[0])
	least, _ = strconv.Atoi(parts[1]) // Out of range, it saturates.
	most = least
	if parts[3] != "" {
		most, _ = strconv.Atoi(parts[3])
	}
	if least > most || most > maxRepetitions {
		return 0, 0, 0, invalidRegexp("invalid repetition count(s)")
	}
	switch parts[2] {
	case "":
		return least, most, 0, nil
	case ",":
		most = unbounded
	}
	return least, most, longer, nil
}

var (
	edgeSpellings = map[string]edge{
		`\A`: textStart, `\Z`: textEnd, `\y`: wordEdge, `\Y`: noWordEdge, `\m`: wordStart, `\M`: wordEnd, "[[:<:]]": wordStart, "[[:>:]]": wordEnd,
	}
	lookSpellings = map[string]term{
		"(?=": {}, "(?!": {negated: true}, "(?<=": {behind: true}, "(?<!": {behind: true, negated: true},
	}
)

// constraint reads what matches no characters, or gives nil.
func (p *regexpParser) constraint() (*term, error) {
	switch {
	case p.take("^"):
		return edgeTerm([...]edge{textStart, lineStart}[bit(p.newlineAnchors)]), nil
	case p.take("$"):
		return edgeTerm([...]edge{textEnd, lineEnd}[bit(p.newlineAnchors)]), nil
	}
	for spelling, at := range edgeSpellings {
		if p.take(spelling) {
			return edgeTerm(at), nil
		}
	}
	for spelling, look := range lookSpellings {
		if p.take(spelling) {
			p.looks++
			inside, err := p.group()
			p.looks--
			look.form, look.parts, look.traits = lookaround, []*term{inside}, beyondGo
			return &look, err
		}
	}
	return nil, nil
}

// group reads what follows an opening parenthesis.
func (p *regexpParser) group() (*term, error) {
	if p.depth++; p.depth > maxGroupDepth {
		return nil, errTooComplex
	}
	inside, err := p.alternatives()
	if p.depth--; err == nil && !p.take(")") {
		err = errParentheses
	}
	return inside, err
}

func (p *regexpParser) atom() (*term, error) {
	switch {
	case p.take("(?:"), p.looks > 0 && p.take("("):
		return p.group()
	case p.take("("):
		p.closed = append(p.closed, false)
		number := len(p.closed)
		inside, err := p.group()
		if err != nil {
			return nil, err
		}
		p.closed[number-1] = true
		return &term{form: capture, group: number, parts: []*term{inside}, traits: inside.traits | dissected}, nil
	case p.take("."):
		return classTerm([...]string{anyCharacter, `^\n`}[bit(p.newlineStops)]), nil
	case p.take("["):
		class, err := p.bracket()
		return classTerm(class), err
	}
	// Several digits that name no group are an octal escape.
	if digits := groupReference.FindString(p.rest); digits != "" {
		if number, _ := strconv.Atoi(digits[1:]); number < 10 || number <= len(p.closed) {
			if p.take(digits); number > len(p.closed) || !p.closed[number-1] || p.looks > 0 {
				return nil, invalidRegexp("invalid backreference number")
			}
			return &term{form: backReference, group: number, traits: dissected | refersBack | beyondGo}, nil
		}
	}
	r, class, err := p.member(false)
	if class == "" {
		class = p.span(r, r)
	}
	return classTerm(class), err
}
