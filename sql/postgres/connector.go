package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (p *tokenParser) alter(source ast.Source) ast.Statement {
	p.expect("ALTER")
	alter := &ast.AlterConnector{Source: source, Kind: p.objectKind(), Name: p.name()}
	for _, alter.Action = range []ast.ConnectorAction{ast.Pause, ast.Resume, ast.Resync} {
		if p.accept(string(alter.Action)) {
			return alter
		}
	}
	switch alter.Action = ast.SetOptions; {
	case p.accept("OWNER TO"):
		return p.setOwner(source, alter.Kind, alter.Name)
	case p.sees("SET SCHEMA"), p.sees("RENAME TO"):
		p.fail(sqlerr.Unsupported("%s", strings.ToUpper("ALTER "+string(alter.Kind)+" … "+p.text(p.next, p.next+2))))
	case p.accept("SET"):
		alter.Options = p.optionList()
		alter.SQL = p.maskedText()
	default:
		p.expected("PAUSE, RESUME, RESYNC, SET or OWNER TO")
	}
	return alter
}

func (p *tokenParser) createSource(source ast.Source) ast.Statement {
	s := &ast.CreateSource{Create: p.create(source)}
	if first := p.next; p.sees("(") {
		p.skipGroup()
		quoted := `"` + strings.ReplaceAll(s.Name.Name, `"`, `""`) + `"`
		p.delegate("CREATE TABLE "+quoted+" ", first, func(c *converter, node *pg.Node) {
			s.Shape = c.createTable(node.GetCreateStmt(), source).Shape
		})
	}
	p.expect("FROM")
	s.Connection = p.connection("the kind of source, such as FILES")
	if p.accept("INCLUDE") {
		s.Include = list(p, p.include)
	}
	s.Options = p.options()
	s.SQL = p.maskedText()
	return s
}

func (p *tokenParser) include() ast.Include {
	metadata := p.identifier("the name of metadata, such as path")
	include := ast.Include{Metadata: strings.ToLower(metadata.Name), Column: metadata}
	if p.accept("AS") {
		include.Column = p.identifier("a column name")
	}
	return include
}

func (p *tokenParser) createSink(source ast.Source) ast.Statement {
	s := &ast.CreateSink{Create: p.create(source)}
	p.expect("FROM")
	s.From = p.collection()
	p.expect("INTO")
	s.Connection = p.connection("the kind of sink, such as FILE")
	s.Options = p.options()
	s.SQL = p.maskedText()
	return s
}

// connection reads kind ['address'] [FORMAT name] [ENVELOPE …].
func (p *tokenParser) connection(what string) ast.Connection {
	connection := ast.Connection{Kind: p.keyword(what)}
	if p.seesToken(pg.Token_SCONST) {
		connection.Address = p.constant()
		p.mask(p.next-1, connection.Address, credential.ConcealURLs(connection.Address))
	}
	if p.accept("FORMAT") {
		connection.Format = p.keyword("a format, such as CSV")
	}
	connection.Envelope = p.envelope()
	return connection
}

func (p *tokenParser) envelope() (envelope ast.Envelope) {
	if !p.accept("ENVELOPE") {
		return envelope
	}
	envelope.At = p.at()
	envelope.Name = p.keyword("an envelope, such as DIFF")
	if p.accept("(") {
		p.expect("KEY (")
		envelope.Key = list(p, func() ast.Identifier { return p.identifier("a column name") })
		p.expect(") )")
	}
	return envelope
}

func (p *tokenParser) options() []ast.Option {
	if !p.accept("WITH") {
		return nil
	}
	return p.optionList()
}

func (p *tokenParser) optionList() []ast.Option {
	p.expect("(")
	options := list(p, p.option)
	p.expect(")")
	return options
}

// WithoutOptions returns the text of a valid CREATE SOURCE or SINK up to its WITH, if it has one.
func WithoutOptions(sql string) string {
	statements, err := scanStatements(sql)
	if err != nil || len(statements) != 1 {
		return sql
	}
	tokens := statements[0]
	open := len(tokens) - 1
	// No option's value has parentheses.
	for open > 2 && tokens[open].Token != pg.Token_ASCII_40 {
		open--
	}
	if tokens[len(tokens)-1].Token == pg.Token_ASCII_41 && tokens[open-1].Token == pg.Token_WITH {
		tokens = tokens[:open-1]
	}
	return sql[:tokens[len(tokens)-1].End]
}

func (p *tokenParser) option() ast.Option {
	option := ast.Option{Identifier: ast.Identifier{At: p.at()}}
	option.Name = p.keyword("the name of an option")
	if option.Bare = p.sees(",") || p.sees(")"); option.Bare {
		return option
	}
	p.expect("=")
	first := p.next
	if p.accept("-") {
		option.Value = "-"
	}
	switch {
	case p.seesToken(pg.Token_ICONST), p.seesToken(pg.Token_FCONST):
		option.Value += p.constant()
	case option.Value != "":
		p.expected("a number")
	case p.seesToken(pg.Token_SCONST):
		option.Value = p.constant()
	case p.sees("SECRET") && !p.sees("SECRET ,") && !p.sees("SECRET )"):
		p.next++
		option.Secret = new(p.name())
		return option
	default:
		option.Value = p.identifier("a string, a number or a word").Name
	}
	p.mask(first, option.Value, credential.ConcealOption(option.Name, option.Value))
	return option
}

func (p *tokenParser) collection() (collection ast.Collection) {
	if !p.sees("(") {
		return ast.Collection{Name: p.name()}
	}
	first := p.next
	p.skipGroup()
	p.delegate("", first, func(c *converter, node *pg.Node) { collection.Query = c.subquery(node, "parentheses") })
	return collection
}
