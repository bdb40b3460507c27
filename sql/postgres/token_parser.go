package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// tokenParser reads one statement from its tokens. It keeps the first error,
// after which it sees no more tokens and its results mean nothing.
type tokenParser struct {
	sql    string
	tokens []*pg.ScanToken
	next   int
	err    *sqlerr.Error
	masks  []masked
}

func (p *tokenParser) done() bool { return p.err != nil || p.next >= len(p.tokens) }

// text returns the tokens from first up to end as typed.
func (p *tokenParser) text(first, end int) string {
	return p.sql[p.tokens[first].Start:p.tokens[end-1].End]
}

func (p *tokenParser) at() ast.At {
	if p.next >= len(p.tokens) {
		return ast.At(p.tokens[len(p.tokens)-1].End + 1)
	}
	return ast.At(p.tokens[p.next].Start + 1)
}

func (p *tokenParser) fail(err *sqlerr.Error) {
	if p.err == nil && err != nil {
		p.err = err.At(p.at().Position())
	}
}

// expected fails with a syntax error at the next token.
func (p *tokenParser) expected(what string) {
	place := "at end of input"
	if !p.done() {
		place = `at or near "` + p.text(p.next, p.next+1) + `"`
	}
	p.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error %s", place).WithHint("Expected %s.", what))
}

// sees reports whether the next tokens are the words or punctuation of phrase.
func (p *tokenParser) sees(phrase string) bool {
	i := p.next
	for word := range strings.SplitSeq(phrase, " ") {
		if p.err != nil || i >= len(p.tokens) || !strings.EqualFold(p.text(i, i+1), word) {
			return false
		}
		i++
	}
	return true
}

func (p *tokenParser) accept(phrase string) bool {
	if !p.sees(phrase) {
		return false
	}
	p.next += strings.Count(phrase, " ") + 1
	return true
}

func (p *tokenParser) expect(phrase string) {
	if !p.accept(phrase) {
		p.expected(phrase)
	}
}

func (p *tokenParser) seesToken(kind pg.Token) bool {
	return !p.done() && p.tokens[p.next].Token == kind
}

func (p *tokenParser) seesWord() bool {
	return p.seesToken(pg.Token_IDENT) || !p.done() && p.tokens[p.next].KeywordKind != pg.KeywordKind_NO_KEYWORD
}

// list reads one or more items parted by commas.
func list[T any](p *tokenParser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// skipGroup passes one token, or all up to the parenthesis that matches it.
func (p *tokenParser) skipGroup() {
	for depth := 0; !p.done(); {
		switch p.tokens[p.next].Token {
		case openParen:
			depth++
		case closeParen:
			depth--
		}
		if p.next++; depth <= 0 {
			return
		}
	}
	p.expected(")")
}

// delegate has the grammar parse prefix followed by the tokens passed since
// first, and gives the statement to convert, with positions in the whole text.
func (p *tokenParser) delegate(prefix string, first int, convert func(*converter, *pg.Node)) {
	if p.err != nil {
		return
	}
	start, text := int(p.tokens[first].Start), prefix+p.text(first, p.next)
	c := converter{base: start - len(prefix), start: int(p.tokens[0].Start) + 1}
	tree, err := pg.Parse(text)
	switch {
	case err != nil:
		p.err = grammarError(err, text, c.base)
	case len(tree.Stmts) != 1:
		p.expected("one statement")
	default:
		convert(&c, tree.Stmts[0].Stmt)
		p.fail(c.err)
	}
}

// identifier reads a name, which may be any keyword.
func (p *tokenParser) identifier(what string) ast.Identifier {
	result := ast.Identifier{At: p.at()}
	if !p.seesWord() {
		p.expected(what)
	}
	p.next++
	p.delegate("SELECT 1 AS ", p.next-1, func(_ *converter, node *pg.Node) {
		result.Name = node.GetSelectStmt().TargetList[0].GetResTarget().Name
	})
	return result
}

// keyword reads a word from an open set, such as a format, in lower case.
func (p *tokenParser) keyword(what string) string { return strings.ToLower(p.identifier(what).Name) }

func (p *tokenParser) name() (name ast.Name) {
	first := p.next
	for more := true; more; more = p.accept(".") {
		if !p.seesWord() {
			p.expected("a name")
		}
		p.next++
	}
	p.delegate("TABLE ", first, func(c *converter, node *pg.Node) {
		name = c.name(node.GetSelectStmt().FromClause[0].GetRangeVar())
	})
	return name
}

// expressionSince converts the tokens passed since first as one expression.
func (p *tokenParser) expressionSince(first int) (e ast.Expr) {
	if p.next == first {
		p.expected("a value")
	}
	// Nothing but an expression can end this statement.
	p.delegate("CREATE INDEX ON t (c) WHERE ", first, func(c *converter, node *pg.Node) {
		e = c.expr(node.GetIndexStmt().WhereClause)
	})
	return e
}

// constant reads a string or an unsigned number, and returns its text.
func (p *tokenParser) constant() string {
	p.next++
	if literal, ok := p.expressionSince(p.next - 1).(*ast.Literal); ok {
		return literal.Text
	}
	return ""
}
