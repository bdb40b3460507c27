package functions

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func regexpFunctions() []*Function {
	operator := func(symbol, flags string, wanted bool) *Function {
		compile := func(source string) (*pattern, error) { return compilePattern(source, flags) }
		return contextual2(symbol, text, text, boolean, func(c *Call, s, source []byte) (bool, error) {
			p, err := cached(c, source, compile)
			return err == nil && p.first.Match(s) == wanted, err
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
	}
}

// pattern is a compiled regular expression. Go and PostgreSQL agree on whether
// one matches, but not always on where, so such uses can be refused.
type pattern struct {
	first *regexp.Regexp
	// later skips one character of context and holds the match in its first group.
	later *regexp.Regexp
	// extentErr refuses to say where a match ends, and groupsErr where its groups are.
	extentErr, groupsErr error
}

func compilePattern(source, flags string) (*pattern, error) {
	t, err := translateRegexp(source, flags)
	if err != nil {
		return nil, err
	}
	p := &pattern{}
	if p.first, err = regexp.Compile(t.output.String()); err == nil {
		p.later, err = regexp.Compile("(?s:.)(" + t.output.String() + ")")
	}
	if err != nil {
		return nil, invalidRegexp("regular expression is too complex")
	}
	switch {
	case !t.lazy:
		p.first.Longest()
		p.later.Longest()
	case t.choices > 1:
		p.extentErr = sqlerr.Unsupported("a non-greedy quantifier together with other quantifiers or alternatives").
			WithHint("Say what may not be matched instead, as in <[^>]*>.")
	}
	if tree, err := syntax.Parse(t.output.String(), syntax.Perl); err != nil || groupsAmbiguous(tree, false) {
		p.groupsErr = sqlerr.Unsupported("capturing from a pattern whose groups can match in several ways").
			WithHint("Make alternatives start differently, and do not repeat a group within or around another repetition.")
	}
	return p, nil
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
func (p *pattern) find(s []byte, from int) []int {
	if from == 0 {
		return p.first.FindSubmatchIndex(s)
	}
	_, context := utf8.DecodeLastRune(s[:from])
	bounds := p.later.FindSubmatchIndex(s[from-context:])
	for i, bound := range bounds {
		if bound >= 0 {
			bounds[i] += from - context
		}
	}
	if bounds == nil {
		return nil
	}
	return bounds[2:]
}

func regexpSubstring(c *Call, s, source []byte) ([]byte, error) {
	p, err := cached(c, source, func(source string) (*pattern, error) { return compilePattern(source, "") })
	if err != nil {
		return nil, err
	}
	return matchedText(c, search{pattern: p, subject: s, start: 1, nth: 1, group: 1})
}

// expand appends a replacement, in which \1 to \9 are groups and \& is the match.
func (p *pattern) expand(dst, replacement, s []byte, bounds []int) ([]byte, error) {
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
		case group > 0 && p.groupsErr != nil:
			return nil, p.groupsErr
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
