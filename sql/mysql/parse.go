package mysql

import (
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Parse returns the statements of sql, leaving out empty ones. An error is a
// *sqlerr.Error, and every position is a 1-based byte offset into sql. A SET of
// several settings gives a statement for each.
func Parse(sql string) ([]ast.Statement, error) {
	if err := checkEncoding(sql); err != nil {
		return nil, err
	}
	var statements []ast.Statement
	for s := (scanner{text: sql}); !s.done(); {
		c := readStatement(&s)
		if c.err == nil && len(c.tokens) > 0 {
			statements = append(statements, c.statements()...)
		}
		if c.err != nil {
			return nil, c.err
		}
	}
	return statements, nil
}

// readStatement passes a statement and its semicolon.
func readStatement(s *scanner) *converter {
	c := &converter{}
	start, end := -1, 0
	for !s.done() {
		t := s.next()
		if t.text == ";" && !s.conditional {
			break
		}
		switch t.kind {
		case spaceToken:
			continue
		case unclosedToken:
			c.fail(ast.At(t.start+1), sqlerr.New(sqlerr.SyntaxError, "unterminated quotation or comment"))
		case openingToken, closingToken:
		default:
			c.tokens = append(c.tokens, t)
		}
		if end = t.end(); start < 0 {
			start = t.start
		}
	}
	if start >= 0 {
		c.start, c.source.SQL = ast.At(start+1), s.text[start:end]
	}
	if s.conditional {
		c.fail(c.start, sqlerr.New(sqlerr.SyntaxError, "unterminated comment"))
	}
	return c
}

func (c *converter) statements() []ast.Statement {
	if own := c.ownStatement(c.tokens); own != nil || c.err != nil {
		return []ast.Statement{own}
	}
	if c.tokens.startsWith("SET") {
		return c.settings(c.tokens)
	}
	return []ast.Statement{c.statement(c.grammar(c.tokens))}
}

func checkEncoding(sql string) error {
	if utf8.ValidString(sql) && strings.IndexByte(sql, 0) < 0 {
		return nil
	}
	for i, r := range sql {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(sql[i:], string(utf8.RuneError)) {
			return invalidByte(sql[i]).At(i + 1)
		}
	}
	return nil
}

func invalidByte(b byte) *sqlerr.Error {
	return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, b).
		WithHint("Write binary data as X'…'.")
}
