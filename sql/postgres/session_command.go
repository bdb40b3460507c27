package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var discarded = map[pg.DiscardMode]ast.Discarded{
	pg.DiscardMode_DISCARD_ALL: ast.DiscardAll, pg.DiscardMode_DISCARD_PLANS: ast.DiscardPlans,
	pg.DiscardMode_DISCARD_SEQUENCES: ast.DiscardSequences, pg.DiscardMode_DISCARD_TEMP: ast.DiscardTemporary,
}

// sessionCommand converts the statements about prepared statements and cursors.
func (c *converter) sessionCommand(node *pg.Node, source ast.Source) ast.Statement {
	switch n := node.Node.(type) {
	case *pg.Node_PrepareStmt:
		s := n.PrepareStmt
		parameters := each(s.Argtypes, func(node *pg.Node) ast.TypeName { return c.typeName(node.GetTypeName()) })
		return &ast.Prepare{Source: source, Name: s.Name, Parameters: parameters, Statement: c.preparable(s.Query, source)}
	case *pg.Node_ExecuteStmt:
		return &ast.Execute{Source: source, Name: n.ExecuteStmt.Name, Arguments: each(n.ExecuteStmt.Params, c.expr)}
	case *pg.Node_DeallocateStmt:
		return &ast.Deallocate{Source: source, Name: n.DeallocateStmt.Name}
	case *pg.Node_DiscardStmt:
		return &ast.Discard{Source: source, What: discarded[n.DiscardStmt.Target]}
	case *pg.Node_DeclareCursorStmt:
		declare := c.declare(n.DeclareCursorStmt, source)
		declare.Rows = c.preparable(n.DeclareCursorStmt.Query, source)
		return declare
	case *pg.Node_FetchStmt:
		return fetch(n.FetchStmt, source)
	case *pg.Node_ClosePortalStmt:
		return &ast.Close{Source: source, Name: n.ClosePortalStmt.Portalname}
	}
	// There is no LISTEN, so no session listens to anything.
	return &ast.Nothing{Source: source, Tag: "UNLISTEN"}
}

func (c *converter) preparable(node *pg.Node, source ast.Source) ast.Statement {
	c.refuseIf(node.GetSelectStmt().GetIntoClause() != nil, nowhere, "SELECT INTO in a prepared statement or a cursor")
	return c.statement(node, source)
}

// declare converts all but the cursor's query.
func (c *converter) declare(s *pg.DeclareCursorStmt, source ast.Source) *ast.Declare {
	const binary, scroll, hold = 0x01, 0x02, 0x20
	if s.Options&scroll != 0 {
		c.fail(nowhere, sqlerr.Unsupported("a SCROLL cursor").WithHint("Leave SCROLL out, and fetch forward."))
	}
	return &ast.Declare{Source: source, Name: s.Portalname, Binary: s.Options&binary != 0, Hold: s.Options&hold != 0}
}

func fetch(s *pg.FetchStmt, source ast.Source) *ast.Fetch {
	f := &ast.Fetch{Source: source, Name: s.Portalname, Count: s.HowMany, Move: s.Ismove}
	switch s.Direction {
	case pg.FetchDirection_FETCH_BACKWARD:
		f.Count = -f.Count
	case pg.FetchDirection_FETCH_ABSOLUTE:
		f.From = ast.Absolute
	case pg.FetchDirection_FETCH_RELATIVE:
		f.From = ast.Relative
	}
	return f
}

// declare reads DECLARE, whose query may be a SUBSCRIBE.
func (p *tokenParser) declare(source ast.Source) (statement ast.Statement) {
	first := p.next
	for !p.done() && !p.sees("FOR") {
		p.next++
	}
	if !p.sees("FOR SUBSCRIBE") {
		p.next = first
		p.delegateRest("", func(c *converter, node *pg.Node) { statement = c.statement(node, source) })
		return statement
	}
	// The grammar reads the cursor's name and options, before a query that stands in.
	tree, err := pg.Parse(p.text(first, p.next) + " FOR SELECT")
	if err != nil {
		p.fail(grammarError(err, p.text(first, p.next)+" FOR SELECT", int(p.tokens[first].Start)))
		return nil
	}
	c := converter{start: int(p.tokens[first].Start) + 1}
	declare := c.declare(tree.Stmts[0].Stmt.GetDeclareCursorStmt(), source)
	p.fail(c.err)
	p.expect("FOR SUBSCRIBE")
	declare.Rows = p.subscribe(source)
	return declare
}

// fetch reads FETCH or MOVE, with options.
func (p *tokenParser) fetch(source ast.Source) ast.Statement {
	first, statement := p.next, &ast.Fetch{}
	for !p.done() && !p.sees("WITH") {
		p.next++
	}
	p.delegate("", first, func(_ *converter, node *pg.Node) { statement = fetch(node.GetFetchStmt(), source) })
	statement.Options = p.options()
	return statement
}
