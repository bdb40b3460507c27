package postgres

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// secret reads what follows the name in CREATE SECRET or ALTER SECRET.
func (p *tokenParser) secret(create ast.Create, alter bool) ast.Statement {
	s := &ast.SetSecret{Create: create, Alter: alter}
	switch {
	case p.accept("AS"):
		s.From, s.SQL = ast.FromValue, concealAfter(s.SQL, pg.Token_AS)
	case p.accept("FROM ENV"):
		s.From = ast.FromEnv
	case p.accept("FROM FILE"):
		s.From = ast.FromFile
	default:
		p.expected("AS, FROM ENV or FROM FILE")
	}
	if !p.seesToken(pg.Token_SCONST) {
		p.expected("a string")
	}
	s.Given = p.constant()
	return s
}

// concealAfter masks each string of a statement that follows a keyword.
func concealAfter(sql string, keyword pg.Token) string {
	return replaceAfter(sql, keyword, credential.Mask)
}

func replaceAfter(sql string, keyword pg.Token, shown string) string {
	statements, err := scanStatements(sql)
	if err != nil || len(statements) != 1 {
		return ""
	}
	for i, token := range slices.Backward(statements[0]) {
		if i > 0 && statements[0][i-1].Token == keyword && (token.Token == pg.Token_SCONST || token.Token == pg.Token_USCONST) {
			sql = sql[:token.Start] + "'" + strings.ReplaceAll(shown, "'", "''") + "'" + sql[token.End:]
		}
	}
	return sql
}

// masked is a value of a connector's statement, between two tokens, and what is shown in its place.
type masked struct {
	first, end int
	shown      string
}

// mask notes that the value read since the token first is shown as another.
func (p *tokenParser) mask(first int, value, shown string) {
	if shown != value && p.err == nil {
		p.masks = append(p.masks, masked{first, p.next, shown})
	}
}

// maskedText returns the statement's text with its masks. It still parses to the
// same statement but for those values, which the connector's own record keeps.
func (p *tokenParser) maskedText() string {
	var text strings.Builder
	from := p.tokens[0].Start
	for _, m := range p.masks {
		text.WriteString(p.sql[from:p.tokens[m.first].Start] + "'" + strings.ReplaceAll(m.shown, "'", "''") + "'")
		from = p.tokens[m.end-1].End
	}
	return text.String() + p.sql[from:p.tokens[len(p.tokens)-1].End]
}

// concealSyntaxError keeps an error from quoting SQL that may hold a password. Its position still says where it is.
func concealSyntaxError(err error, sql string) error {
	concealed := *sqlerr.From(err)
	message, _, quotes := strings.Cut(concealed.Message, ` at or near "`)
	if strings.HasPrefix(message, "unrecognized role option") {
		message, quotes = "unrecognized role option", true
	}
	if !quotes || !credential.MayBeIn(sql) {
		return err
	}
	concealed.Message = message
	return &concealed
}
