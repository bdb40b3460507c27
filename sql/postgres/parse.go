package postgres

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Parse returns the statements of sql, leaving out empty ones. An error is a
// *sqlerr.Error, and every position is a 1-based byte offset into sql.
func Parse(sql string) ([]ast.Statement, error) {
	statements, err := parse(sql)
	if err != nil {
		return nil, concealSyntaxError(err, sql)
	}
	return statements, nil
}

func parse(sql string) ([]ast.Statement, error) {
	if err := checkEncoding(sql); err != nil {
		return nil, err
	}
	// A level of nesting takes at least a byte, so a short text needs no guard.
	// If the grammar rejects it, it may still hold a streaming statement.
	if len(sql) <= maxDepth {
		if tree, err := pg.Parse(sql); err == nil {
			return convertAll(sql, tree)
		}
	}
	pieces, err := scanStatements(sql)
	if err != nil {
		return nil, err
	}
	statements := make([]ast.Statement, len(pieces))
	for i, tokens := range pieces {
		if err := checkDepth(tokens); err != nil {
			return nil, err
		}
		p := tokenParser{sql: sql, tokens: tokens}
		if statements[i] = p.statement(); p.err != nil {
			return nil, p.err
		}
	}
	return statements, nil
}

// scanStatements returns the tokens of each statement that has any, without comments.
func scanStatements(sql string) ([][]*pg.ScanToken, error) {
	scanned, err := pg.Scan(sql)
	if err != nil {
		return nil, grammarError(err, sql, 0)
	}
	var statements [][]*pg.ScanToken
	var current []*pg.ScanToken
	// Between BEGIN ATOMIC and its END, a semicolon ends no statement.
	atomic := false
	for i, token := range append(scanned.Tokens, &pg.ScanToken{Token: semicolon}) {
		switch {
		case token.Token == pg.Token_SQL_COMMENT, token.Token == pg.Token_C_COMMENT:
		case token.Token == semicolon && (!atomic || i == len(scanned.Tokens)):
			if current != nil {
				statements, current = append(statements, current), nil
			}
		default:
			if n := len(current); n > 0 && current[n-1].End > token.Start {
				current[n-1].End = token.Start
			}
			if n := len(current); n > 0 && current[0].Token == pg.Token_CREATE {
				last := current[n-1].Token
				atomic = last == pg.Token_BEGIN_P && token.Token == pg.Token_ATOMIC ||
					atomic && (token.Token != pg.Token_END_P || last != semicolon && last != pg.Token_ATOMIC)
			}
			token.End = min(max(token.End, token.Start), int32(len(sql)))
			current = append(current, token)
		}
	}
	return statements, nil
}

func convertAll(sql string, tree *pg.ParseResult) ([]ast.Statement, error) {
	statements := make([]ast.Statement, len(tree.Stmts))
	for i, raw := range tree.Stmts {
		start, end := int(raw.StmtLocation), len(sql)
		if raw.StmtLen > 0 {
			end = start + int(raw.StmtLen)
		}
		text := skipComments(sql[start:end])
		c := converter{start: end - len(text) + 1}
		statements[i] = c.statement(raw.Stmt, ast.Source{SQL: strings.TrimRight(text, whitespace)})
		if c.err != nil {
			return nil, c.err
		}
	}
	return statements, nil
}

const whitespace = " \t\n\r\f\v"

// skipComments returns a valid statement from its first token on.
func skipComments(text string) string {
	for depth := 0; text != ""; {
		switch {
		case strings.HasPrefix(text, "/*"):
			text, depth = text[2:], depth+1
		case depth > 0 && strings.HasPrefix(text, "*/"):
			text, depth = text[2:], depth-1
		case depth > 0 || strings.IndexByte(whitespace+";", text[0]) >= 0:
			text = text[1:]
		case strings.HasPrefix(text, "--") && strings.ContainsAny(text, "\r\n"):
			text = text[strings.IndexAny(text, "\r\n"):]
		default:
			return text
		}
	}
	return text
}

// checkEncoding refuses what the C parser would cut short or pass on unchecked.
func checkEncoding(sql string) error {
	if utf8.ValidString(sql) && strings.IndexByte(sql, 0) < 0 {
		return nil
	}
	for i, r := range sql {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(sql[i:], string(utf8.RuneError)) {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire,
				`invalid byte sequence for encoding "UTF8": 0x%02x`, sql[i]).At(i + 1)
		}
	}
	return nil
}

// grammarError converts the library's error about text, whose first byte is at
// offset base. The library counts characters, and gives no SQLSTATE.
func grammarError(err error, text string, base int) *sqlerr.Error {
	var failure *parser.Error
	if !errors.As(err, &failure) {
		return sqlerr.New(sqlerr.SyntaxError, "the statement could not be read: %v", err)
	}
	code := sqlerr.SyntaxError
	switch message := failure.Message; {
	case strings.HasPrefix(message, "invalid byte sequence"):
		code = sqlerr.CharacterNotInRepertoire
	case strings.HasPrefix(message, "precision for type float"):
		code = sqlerr.InvalidParameterValue
	case strings.HasSuffix(message, "is reserved"):
		code = sqlerr.ReservedName
	case strings.HasSuffix(message, "not supported"), strings.HasSuffix(message, "not yet implemented"):
		code = sqlerr.FeatureNotSupported
	}
	result := sqlerr.New(code, "%s", strings.ToValidUTF8(failure.Message, "?"))
	if failure.Cursorpos <= 0 {
		return result
	}
	offset := 0
	for range failure.Cursorpos - 1 {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return result.At(max(base+offset, 0) + 1)
}
