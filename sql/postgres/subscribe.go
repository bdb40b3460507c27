package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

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
