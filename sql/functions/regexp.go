package functions

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/types"
)

func regexpFunctions() []*Function {
	operator := func(symbol, flags string, wanted bool) *Function {
		compile := func(source string) (*pattern, error) { return compilePattern(source, flags) }
		return contextual2(symbol, text, text, boolean, func(c *Call, s, source []byte) (bool, error) {
			p, err := cached(c, source, compile)
			if err != nil {
				return false, err
			}
			found, err := p.matches(s)
			return found == wanted, err
		})
	}
	return []*Function{
		operator("~", "", true),
		operator("!~", "", false),
		operator("~*", "i", true),
		operator("!~*", "i", false),
		contextual2("similar_to_escape", text, text, text, similarToRegexp),
		contextual1("similar_to_escape", text, text, func(c *Call, source []byte) ([]byte, error) {
			return similarToRegexp(c, source, []byte(`\`))
		}),
		contextual2("substring", text, text, text, regexpSubstring),
		rowwise("substring", kinds(types.Text, types.Text, types.Text), text, similarSubstring).seeingNulls(),
	}
}

// pattern is a compiled regular expression, for one goroutine. A quickPattern is tried first,
// and Go's engine is the next fastest. It agrees
// with PostgreSQL on whether a pattern that it can read matches, but not always
// on where: a matcher does the rest.
type pattern struct {
	root     *term
	groups   int
	foldCase bool
	// remainders holds what a matcher derives from each term.
	remainders map[*term]*term
	// first is nil if Go cannot read the pattern.
	first *regexp.Regexp
	// later skips one character of context and holds the match in its first group.
	// It is nil if Go might place the match or its groups elsewhere.
	later *regexp.Regexp
	// quick may be nil, and quickBounds is its memory.
	quick       *quickPattern
	quickBounds []int
}

func compilePattern(source, flags string) (*pattern, error) {
	parser := regexpParser{rest: source}
	root, err := parser.parse(flags)
	if err != nil {
		return nil, err
	}
	if root.size() > maxStates {
		return nil, errTooComplex
	}
	p := &pattern{root: root, groups: len(parser.closed), foldCase: parser.foldCase, remainders: map[*term]*term{}, quick: compileQuick(root)}
	if root.traits&beyondGo == 0 {
		p.compileForGo()
	}
	return p, nil
}

// compileForGo leaves to the matcher whatever Go finds too large.
func (p *pattern) compileForGo() {
	var spelled strings.Builder
	p.root.spell(&spelled)
	tree, err := syntax.Parse(spelled.String(), syntax.Perl)
	if err != nil {
		return
	}
	p.first, _ = regexp.Compile(spelled.String())
	greedy := p.root.traits&(shorter|mixed) == 0
	if !greedy && p.root.choices() > 1 || p.groups > 0 && groupsAmbiguous(tree, false) {
		return
	}
	if p.later, _ = regexp.Compile("(?s:.)(" + spelled.String() + ")"); p.later != nil && greedy {
		p.first.Longest()
		p.later.Longest()
	}
}

func (p *pattern) matches(s []byte) (bool, error) {
	m := matcher{pattern: p, subject: s}
	if bounds, sure := m.findQuickly(0, true); sure {
		return bounds != nil, nil
	}
	if p.first != nil {
		return p.first.Match(s), nil
	}
	bounds, err := m.search(0)
	return bounds != nil, err
}

// groupsAmbiguous reports whether preferring earlier choices, as Go does, might
// divide a match otherwise than preferring longer groups, as PostgreSQL does.
func groupsAmbiguous(tree *syntax.Regexp, inGroup bool) bool {
	switch tree.Op {
	case syntax.OpAlternate:
		starts := map[rune]bool{}
		for _, branch := range tree.Sub {
			for branch.Op == syntax.OpConcat || branch.Op == syntax.OpCapture {
				branch = branch.Sub[0]
			}
			if branch.Op != syntax.OpLiteral || starts[branch.Rune[0]|0x20] {
				return true
			}
			starts[branch.Rune[0]|0x20] = true
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		body := tree.Sub[0]
		single := len(body.Sub) == 0 && (body.Op != syntax.OpLiteral || len(body.Rune) == 1)
		if !single && (inGroup || tree.Op != syntax.OpQuest && body.MaxCap() > 0) {
			return true
		}
	}
	for _, sub := range tree.Sub {
		if groupsAmbiguous(sub, inGroup || tree.Op == syntax.OpCapture) {
			return true
		}
	}
	return false
}

// find returns the bounds of the first match from an offset on, and of its groups.
func (m *matcher) find(from int) ([]int, error) {
	if bounds, sure := m.findQuickly(from, false); sure {
		return bounds, nil
	}
	switch {
	case m.later == nil:
		return m.search(from)
	case from == 0:
		return m.first.FindSubmatchIndex(m.subject), nil
	}
	_, context := utf8.DecodeLastRune(m.subject[:from])
	bounds := m.later.FindSubmatchIndex(m.subject[from-context:])
	if bounds == nil {
		return nil, nil
	}
	for i, bound := range bounds {
		if bound >= 0 {
			bounds[i] += from - context
		}
	}
	return bounds[2:], nil
}

func regexpSubstring(c *Call, s, source []byte) ([]byte, error) {
	p, err := cached(c, source, func(source string) (*pattern, error) { return compilePattern(source, "") })
	if err != nil {
		return nil, err
	}
	return matchedText(c, search{call: c, pattern: p, subject: s, start: 1, nth: 1, group: 1})
}

// expand appends a replacement, in which \1 to \9 are groups and \& is the match.
func expand(dst, replacement, s []byte, bounds []int) ([]byte, error) {
	for i := 0; i < len(replacement) && len(dst) <= maxStringBytes; i++ {
		if replacement[i] != '\\' || i+1 == len(replacement) {
			dst = append(dst, replacement[i])
			continue
		}
		i++
		switch group := strings.IndexByte("&123456789", replacement[i]); {
		case replacement[i] == '\\':
			dst = append(dst, '\\')
		case group < 0:
			dst = append(dst, '\\', replacement[i])
		case 2*group >= len(bounds):
		case bounds[2*group] >= 0:
			dst = append(dst, s[bounds[2*group]:bounds[2*group+1]]...)
		}
	}
	if len(dst) > maxStringBytes {
		return nil, errTooLong
	}
	return dst, nil
}

// withPadded adds the overloads of matching operators for character(n), whose padding they see.
func withPadded(family []*Function) []*Function {
	for _, f := range family {
		if !isLetter(f.Name[0]) && f.Args[0] == types.Text {
			padded := *f
			padded.Args = kinds(types.Char, types.Text)
			family = append(family, &padded)
		}
	}
	return family
}
