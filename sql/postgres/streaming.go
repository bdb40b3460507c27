package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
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
