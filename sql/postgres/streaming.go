package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (p *tokenParser) statement() ast.Statement {
	statement := p.dispatch(ast.Source{SQL: p.text(0, len(p.tokens))})
	if !p.done() {
		p.expected("the end of the statement")
	}
	return statement
}

func (p *tokenParser) dispatch(source ast.Source) (statement ast.Statement) {
	switch {
	case p.accept("CREATE SOURCE"):
		return p.createSource(source)
	case p.accept("CREATE SINK"):
		return p.createSink(source)
	case p.accept("CREATE SECRET"):
		return p.secret(p.create(source), false)
	case p.accept("ALTER SECRET"):
		name := p.name()
		if p.accept("OWNER TO") {
			return p.setOwner(source, "secret", name)
		}
		return p.secret(ast.Create{Source: source, Name: name}, true)
	case p.sees("GRANT"), p.sees("REVOKE"):
		if grant := p.grantOnOwnKind(source); grant != nil {
			return grant
		}
	case p.accept("CREATE VIEW IF NOT EXISTS"):
		return p.createIfNotExists("CREATE VIEW ", source)
	case p.accept("CREATE TYPE IF NOT EXISTS"):
		return p.createIfNotExists("CREATE TYPE ", source)
	case p.accept("CREATE FUNCTION IF NOT EXISTS"):
		return p.createIfNotExists("CREATE FUNCTION ", source)
	case p.sees("CREATE FUNCTION"), p.sees("CREATE OR REPLACE FUNCTION"):
		if function := p.httpFunction(""); function != nil || p.err != nil {
			return function
		}
	case p.accept("CREATE OR REPLACE MATERIALIZED VIEW"):
		return p.replaceMaterializedView(source)
	case p.accept("SUBSCRIBE"):
		return p.subscribe(source)
	case p.accept("COPY ( SUBSCRIBE"):
		return p.copySubscribe(source)
	case p.sees("DECLARE"):
		return p.declare(source)
	case p.sees("FETCH"), p.sees("MOVE"):
		return p.fetch(source)
	case p.accept("BACKUP"):
		return &ast.Backup{Source: source}
	case p.accept("SYNC SOURCE"):
		return &ast.Sync{Source: source, Name: new(p.name())}
	case p.accept("SYNC"):
		return &ast.Sync{Source: source}
	case p.sees("ALTER SOURCE"), p.sees("ALTER SINK"):
		return p.alter(source)
	case p.sees("DROP SOURCE"), p.sees("DROP SINK"), p.sees("DROP SECRET"):
		return p.drop(source)
	case p.accept("SHOW MATERIALIZED VIEWS"):
		return &ast.ShowObjects{Source: source, Kind: "materialized view"}
	case p.accept("SHOW CREATE"):
		return &ast.ShowCreate{Source: source, Kind: p.objectKind(), Name: p.name()}
	case p.accept("EXPLAIN ROW"):
		return p.explainRow(source)
	case p.accept("CHECK MATERIALIZED VIEW"):
		return &ast.CheckView{Source: source, Name: p.name()}
	case p.accept("EXPLAIN ANALYZE MATERIALIZED VIEW"), p.accept("EXPLAIN ( ANALYZE ) MATERIALIZED VIEW"):
		return &ast.ExplainView{Source: source, Name: p.name(), Analyze: true}
	case p.accept("EXPLAIN MATERIALIZED VIEW"):
		return &ast.ExplainView{Source: source, Name: p.name()}
	}
	p.delegateRest("", func(c *converter, node *pg.Node) { statement = c.statement(node, source) })
	return statement
}

// delegateRest delegates all the tokens that are left.
func (p *tokenParser) delegateRest(prefix string, convert func(*converter, *pg.Node)) {
	if p.done() {
		p.expected("the rest of the statement")
		return
	}
	first := p.next
	p.next = len(p.tokens)
	p.delegate(prefix, first, convert)
}

func (p *tokenParser) objectKind() ast.ObjectKind {
	for _, kind := range []string{"table", "source", "view", "materialized view", "index", "sink", "sequence", "function", "type", "secret"} {
		if p.accept(kind) {
			return ast.ObjectKind(kind)
		}
	}
	p.expected("TABLE, SOURCE, VIEW, MATERIALIZED VIEW, INDEX, SINK, SEQUENCE, FUNCTION, TYPE or SECRET")
	return ""
}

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

func (p *tokenParser) drop(source ast.Source) ast.Statement {
	p.expect("DROP")
	drop := &ast.Drop{Source: source, Kind: p.objectKind(), IfExists: p.accept("IF EXISTS"), Names: list(p, p.name)}
	drop.Cascade = !p.accept("RESTRICT") && p.accept("CASCADE")
	return drop
}

// createIfNotExists reads the rest of a CREATE to which PostgreSQL's grammar gives no IF NOT EXISTS.
func (p *tokenParser) createIfNotExists(prefix string, source ast.Source) ast.Statement {
	statement := p.httpFunction(prefix)
	if statement == nil {
		p.delegateRest(prefix, func(c *converter, node *pg.Node) { statement = c.statement(node, source) })
	}
	switch s := statement.(type) {
	case *ast.CreateView:
		s.IfNotExists = true
	case *ast.CreateEnum:
		s.IfNotExists = true
	case *ast.CreateFunction:
		s.IfNotExists = true
	}
	return statement
}

func (p *tokenParser) replaceMaterializedView(source ast.Source) (statement ast.Statement) {
	if p.sees("IF NOT EXISTS") {
		p.expected("the name of the view, since OR REPLACE cannot go with IF NOT EXISTS")
	}
	p.delegateRest("CREATE MATERIALIZED VIEW ", func(c *converter, node *pg.Node) {
		view := c.createFromQuery(node.GetCreateTableAsStmt(), source).(*ast.CreateView)
		view.OrReplace, statement = true, view
	})
	return statement
}

func (p *tokenParser) explainRow(source ast.Source) ast.Statement {
	p.expect("FROM")
	s := &ast.ExplainRow{Source: source, Name: p.name()}
	if p.accept("WHERE") {
		first := p.next
		p.next = len(p.tokens)
		s.Condition = p.expressionSince(first)
	}
	return s
}

func (p *tokenParser) create(source ast.Source) ast.Create {
	return ast.Create{Source: source, IfNotExists: p.accept("IF NOT EXISTS"), Name: p.name()}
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

func (p *tokenParser) subscribe(source ast.Source) *ast.Subscribe {
	p.accept("TO")
	s := &ast.Subscribe{Source: source, From: p.collection(), Envelope: p.envelope(), Options: p.options()}
	if p.accept("AFTER") {
		s.After = p.epoch()
	}
	if p.accept("UP TO") {
		s.UpTo = p.epoch()
	}
	return s
}

// epoch reads the expression of AFTER or UP TO.
func (p *tokenParser) epoch() ast.Expr {
	first := p.next
	for !p.done() && !p.sees("UP TO") && !p.sees(")") {
		p.skipGroup()
	}
	return p.expressionSince(first)
}

func (p *tokenParser) copySubscribe(source ast.Source) ast.Statement {
	statement := &ast.CopyTo{Source: source, Rows: p.subscribe(source)}
	p.expect(")")
	p.delegateRest("COPY (SELECT) ", func(c *converter, node *pg.Node) {
		statement.Options = c.copy(node.GetCopyStmt(), source).(*ast.CopyTo).Options
	})
	return statement
}
