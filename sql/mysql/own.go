package mysql

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// ownStatements begin the statements that MySQL lacks. They are respelled for
// the PostgreSQL parser, all but the query that they may hold.
var ownStatements = []string{
	"CREATE MATERIALIZED", "CREATE OR REPLACE MATERIALIZED", "CREATE VIEW IF NOT EXISTS", "CREATE SOURCE", "CREATE SINK",
	"ALTER MATERIALIZED", "ALTER SOURCE", "ALTER SINK", "DROP MATERIALIZED", "DROP SOURCE", "DROP SINK",
	"CHECK MATERIALIZED", "EXPLAIN ANALYZE MATERIALIZED",
	"EXPLAIN MATERIALIZED", "EXPLAIN ROW", "REFRESH", "CHECKPOINT", "SUBSCRIBE", "SYNC", "COPY", "RESET", "DEALLOCATE", "SET TIME ZONE",
}

// showsOfMySQL look like SHOW of a setting.
var showsOfMySQL = strings.Fields("databases schemas variables status warnings errors processlist engines grants triggers events plugins collation")

func isOwn(ts tokens) bool {
	switch {
	case ts.startsWith("SHOW CREATE"):
		return len(ts) > 2 && slices.ContainsFunc([]string{"TABLE", "VIEW", "MATERIALIZED", "INDEX", "SOURCE", "SINK"}, ts[2:].startsWith)
	case ts.startsWith("SHOW"):
		return ts.startsWith("SHOW MATERIALIZED") || len(ts) == 2 && !slices.ContainsFunc(showsOfMySQL, ts[1:].startsWith)
	case ts.startsWith("SET"):
		return ts.find("TO") == 2
	case ts.startsWith("DROP INDEX"):
		return ts.find("ON") < 0
	case ts.startsWith("DROP"):
		return ts[len(ts)-1:].startsWith("CASCADE")
	}
	return slices.ContainsFunc(ownStatements, ts.startsWith)
}

// ownStatement returns nil for a statement of MySQL's, and after an error.
func (c *converter) ownStatement(ts tokens) ast.Statement {
	if ts.startsWith("EXPLAIN CREATE") || ts.startsWith("EXPLAIN SUBSCRIBE") {
		if own := c.ownStatement(ts[1:]); own != nil {
			return &ast.Explain{Source: c.source, Statement: own}
		}
	}
	if !isOwn(ts) {
		return nil
	}
	first, end := queryWithin(ts)
	var query *ast.Query
	if first < end {
		query = c.query(c.grammar(ts[first:end]))
		ts = slices.Concat(ts[:first], tokens{{wordToken, "SELECT", ts[first].start}}, ts[end:])
	}
	parsed, err := postgres.Parse(respell(ts))
	if err != nil {
		c.fail(c.start, sqlerr.From(err))
	}
	if c.err != nil {
		return nil
	}
	if query != nil {
		c.place(query, parsed[0])
	}
	parsed[0].(interface{ SetText(string) }).SetText(c.source.SQL)
	return parsed[0]
}

// queryWithin returns the range of tokens that is a statement's query, if it has one.
func queryWithin(ts tokens) (first, end int) {
	open := -1
	switch {
	case ts.startsWith("COPY ( SUBSCRIBE"):
		first, end = queryWithin(ts[2:])
		return first + 2, end + 2
	case ts.startsWith("SUBSCRIBE TO ("):
		open = 2
	case ts.startsWith("SUBSCRIBE ("), ts.startsWith("COPY ("):
		open = 1
	case ts.startsWith("CREATE SINK") && ts.find("FROM (") >= 0:
		open = ts.find("FROM (") + 1
	case ts.startsWith("CREATE") && !ts.startsWith("CREATE SOURCE") && ts.find("AS") >= 0:
		return ts.find("AS") + 1, len(ts)
	}
	if open < 0 {
		return 0, 0
	}
	return open + 1, ts.after(open) - 1
}

// respell writes names and strings in PostgreSQL's way. Each token stays at its
// offset, unless those before it have grown.
func respell(ts tokens) string {
	var text strings.Builder
	for i, t := range ts {
		gap := t.start - text.Len()
		if i > 0 && ts[i-1].end() < t.start {
			gap = max(gap, 1)
		}
		text.WriteString(strings.Repeat(" ", max(gap, 0)))
		switch t.kind {
		case stringToken:
			text.WriteString("'" + strings.ReplaceAll(t.value(), "'", "''") + "'")
		case quotedNameToken:
			text.WriteString(`"` + strings.ReplaceAll(strings.ToLower(t.value()), `"`, `""`) + `"`)
		default:
			text.WriteString(strings.ToLower(t.text))
		}
	}
	return text.String()
}

// place puts a query where its stand-in was.
func (c *converter) place(query *ast.Query, statement ast.Statement) {
	switch s := statement.(type) {
	case *ast.CreateView:
		s.Query = query
	case *ast.CreateSink:
		s.From.Query = query
	case *ast.Subscribe:
		s.From.Query = query
	case *ast.Read:
		s.Query = query
	case *ast.CopyTo:
		c.place(query, s.Rows)
	default:
		c.refuse(c.start, "a query in this statement")
	}
}
