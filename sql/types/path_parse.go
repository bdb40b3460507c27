package types

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (v *Vector) setPath(row int, text string) error {
	if err := CheckEncoding(borrowBytes(text)); err != nil {
		return err
	}
	path, err := ParsePath(text)
	if err == nil {
		v.SetTail(row, path.appendText(v.Data))
	}
	return err
}

// ParsePath reads the text of a jsonpath.
func ParsePath(text string) (*Path, error) {
	var p pathParser
	if p.tokens, p.err = pathTokens(text); p.err == nil && len(p.tokens) == 0 {
		return nil, invalidSyntax(JSONPath, text)
	}
	strict := !p.take("lax") && p.take("strict")
	path := p.binary(orLevel)
	p.require(len(p.tokens) == 0)
	path.Strict = strict
	return path, p.err
}

// pathParser keeps the first error, after which it sees no more tokens.
type pathParser struct {
	tokens []pathToken
	// filters and subscripts count those that are open.
	filters, subscripts int
	err                 error
}

func (p *pathParser) peek() pathToken {
	if len(p.tokens) == 0 || p.err != nil {
		return pathToken{}
	}
	return p.tokens[0]
}

func (p *pathParser) failIf(failed bool, err error) {
	if failed && p.err == nil {
		p.err = err
	}
}

func (p *pathParser) require(holds bool) {
	if !holds {
		p.failIf(true, pathSyntaxError(p.peek()))
	}
}

// take skips a symbol or keyword if it is next.
func (p *pathParser) take(spelling string) bool {
	next := p.peek()
	found := (next.kind == pathSymbol || next.kind == pathWord) && equalsWord(next.text, spelling)
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *pathParser) next(kinds ...pathTokenKind) pathToken {
	next := p.peek()
	if p.require(slices.Contains(kinds, next.kind)); p.err == nil {
		p.tokens = p.tokens[1:]
	}
	return next
}

func (p *pathParser) value(path *Path) *Path {
	p.require(!path.IsPredicate())
	return path
}

func (p *pathParser) predicate(path *Path) *Path {
	p.require(path.IsPredicate())
	return path
}

func (p *pathParser) parenthesized() *Path {
	p.require(p.take("("))
	path := p.binary(orLevel)
	p.require(p.take(")"))
	return path
}

// binary reads operands joined by operators of a precedence or a tighter one.
func (p *pathParser) binary(loosest int) *Path {
	left := p.unary()
	for {
		op := PathOp(strings.Replace(p.peek().text, "<>", "!=", 1))
		level := pathOperators[op]
		switch {
		case loosest <= comparisonLevel && p.take("like_regex"):
			left = p.likeRegex(p.value(left))
		case loosest <= comparisonLevel && p.take("starts"):
			p.require(p.take("with") && (p.peek().kind == pathString || p.peek().kind == pathVariable))
			left = &Path{Op: "starts with", Arg: p.value(left), Other: p.primary()}
		case p.peek().kind != pathSymbol || level < loosest:
			return left
		case level < comparisonLevel:
			p.next(pathSymbol)
			left = &Path{Op: op, Arg: p.predicate(left), Other: p.predicate(p.binary(level + 1))}
		default:
			p.next(pathSymbol)
			left = &Path{Op: op, Arg: p.value(left), Other: p.value(p.binary(level + 1))}
		}
	}
}

func (p *pathParser) likeRegex(subject *Path) *Path {
	const flags = "ismxq"
	path := &Path{Op: PathLikeRegex, Arg: subject, Text: p.next(pathString).text}
	if !p.take("flag") {
		return path
	}
	given := p.next(pathString).text
	p.failIf(strings.Trim(given, flags) != "", sqlerr.New(sqlerr.SyntaxError, "invalid input syntax for type jsonpath").
		WithDetail("The flags of like_regex are i, s, m and q."))
	p.failIf(strings.Contains(given, "x") && !strings.Contains(given, "q"),
		sqlerr.New(sqlerr.FeatureNotSupported, `XQuery "x" flag (expanded regular expressions) is not implemented`))
	for _, flag := range flags {
		if strings.ContainsRune(given, flag) {
			path.Flags += string(flag)
		}
	}
	return path
}

func (p *pathParser) unary() *Path {
	switch sign := p.peek().text; {
	case p.take("!"):
		if p.take("exists") {
			return &Path{Op: PathNot, Arg: &Path{Op: PathExists, Arg: p.value(p.parenthesized())}}
		}
		return &Path{Op: PathNot, Arg: p.predicate(p.parenthesized())}
	case p.take("exists"):
		return &Path{Op: PathExists, Arg: p.value(p.parenthesized())}
	case p.take("+"), p.take("-"):
		arg := p.value(p.unary())
		if arg.Op != PathLiteral || Document(arg.Text).Shape() != NumberShape {
			return &Path{Op: PathSign, Text: sign, Arg: arg}
		}
		if sign == "-" {
			arg.Text = Document(arg.Text).Number().Neg().String()
		}
		return arg
	}
	path := p.primary()
	if path.IsPredicate() && p.take("is") {
		p.require(p.take("unknown"))
		return &Path{Op: PathIsUnknown, Arg: path}
	}
	for step := p.accessor(); step != nil; step = p.accessor() {
		step.Arg, path = path, step
	}
	return path
}

func (p *pathParser) primary() *Path {
	switch {
	case p.take("$"):
		return &Path{Op: PathRoot}
	case p.take("@"):
		p.failIf(p.filters == 0, sqlerr.New(sqlerr.SyntaxError, "@ is not allowed in root expressions"))
		return &Path{Op: PathCurrent}
	case p.take("last"):
		p.failIf(p.subscripts == 0, sqlerr.New(sqlerr.SyntaxError, "LAST is allowed only in array subscripts"))
		return &Path{Op: PathLast}
	case p.peek() == pathToken{pathSymbol, "("}:
		return p.parenthesized()
	}
	switch next := p.next(pathVariable, pathString, pathNumber, pathWord); next.kind {
	case pathVariable:
		return &Path{Op: PathVariable, Text: next.text}
	case pathString:
		return &Path{Op: PathLiteral, Text: string(AppendJSONString(nil, []byte(next.text)))}
	case pathNumber:
		number, err := ParseDecimal(next.text)
		p.failIf(err != nil, err)
		return &Path{Op: PathLiteral, Text: number.String()}
	default:
		if p.failIf(next.text != "true" && next.text != "false" && next.text != "null", pathSyntaxError(next)); p.err != nil {
			return &Path{Op: PathRoot}
		}
		return &Path{Op: PathLiteral, Text: next.text}
	}
}

var pathMethods = strings.Fields("type size double abs floor ceiling keyvalue")

// accessor returns the next one without its Arg, or nil.
func (p *pathParser) accessor() *Path {
	switch {
	case p.take("?"):
		p.filters++
		defer func() { p.filters-- }()
		return &Path{Op: PathFilter, Other: p.predicate(p.parenthesized())}
	case p.take("["):
		defer func() { p.require(p.take("]")) }()
		return p.subscript()
	case !p.take("."):
		return nil
	case p.take("*"):
		return &Path{Op: PathMembers}
	case p.take("**"):
		return &Path{Op: PathDescend, Levels: p.levels()}
	}
	name := p.next(pathWord, pathString)
	if name.kind != pathWord || !p.take("(") {
		return &Path{Op: PathMember, Text: name.text}
	}
	method := strings.ToLower(name.text)
	p.failIf(method == "datetime", sqlerr.Unsupported("the jsonpath method .datetime()").
		WithHint("Take the value as text, and cast it."))
	p.require(slices.Contains(pathMethods, method) && p.take(")"))
	return &Path{Op: PathMethod, Text: method}
}

func (p *pathParser) subscript() *Path {
	if p.take("*") {
		return &Path{Op: PathElements}
	}
	path := &Path{Op: PathSubscript}
	p.subscripts++
	for len(path.Ranges) == 0 || p.take(",") {
		bounds := [2]*Path{p.value(p.binary(orLevel))}
		if p.take("to") {
			bounds[1] = p.value(p.binary(orLevel))
		}
		path.Ranges = append(path.Ranges, bounds)
	}
	p.subscripts--
	return path
}

func (p *pathParser) levels() [2]int {
	if !p.take("{") {
		return [2]int{0, LastLevel}
	}
	level := func() int {
		if p.take("last") {
			return LastLevel
		}
		n, err := strconv.ParseInt(p.next(pathNumber).text, 10, 32)
		p.require(err == nil)
		return int(n)
	}
	first := level()
	last := first
	if p.take("to") {
		last = level()
	}
	p.require(p.take("}"))
	return [2]int{first, last}
}
