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
	if c.refuseProgram(); c.err != nil {
		return nil
	}
	if c.tokens.startsWith("SET") {
		return c.settings(c.tokens)
	}
	statement := c.statement(c.grammar(c.tokens))
	if c.err == nil {
		ast.SetCaveats(statement, c.caveats)
	}
	return []ast.Statement{statement}
}

// dumpOptions has, for each kind of stored program, how to make a dump without it.
var dumpOptions = map[string]string{
	"TRIGGER": "--skip-triggers", "FUNCTION": "--skip-routines", "PROCEDURE": "--skip-routines", "EVENT": "--skip-events",
}

// refuseProgram refuses CREATE, ALTER and DROP of a stored program.
func (c *converter) refuseProgram() {
	ts := c.tokens
	if !ts.startsWith("CREATE") && !ts.startsWith("ALTER") && !ts.startsWith("DROP") || len(ts) < 2 {
		return
	}
	kind := 1
	if ts[1:].startsWith("DEFINER =") {
		if kind = 4; len(ts) > kind && ts[kind].text == "@" {
			kind += 2
		}
	}
	if kind >= len(ts) {
		return
	}
	if name := strings.ToUpper(ts[kind].text); dumpOptions[name] != "" {
		c.fail(ast.At(ts[kind].start+1), sqlerr.Unsupported("%s %s in MySQL's dialect", strings.ToUpper(ts[0].text), name).
			WithHint("Remove it, or make the dump with %s.", dumpOptions[name]))
	}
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
