package postgres

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (c *converter) statement(node *pg.Node, source ast.Source) ast.Statement {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		return &ast.Read{Source: source, Query: c.query(n.SelectStmt)}
	case *pg.Node_InsertStmt:
		return c.insert(n.InsertStmt, source)
	case *pg.Node_UpdateStmt:
		return c.update(n.UpdateStmt, source)
	case *pg.Node_DeleteStmt:
		return c.delete(n.DeleteStmt, source)
	case *pg.Node_CopyStmt:
		return c.copy(n.CopyStmt, source)
	case *pg.Node_ExplainStmt:
		return c.explain(n.ExplainStmt, source)
	case *pg.Node_CreateStmt:
		return c.createTable(n.CreateStmt, source)
	case *pg.Node_ViewStmt:
		return c.createView(n.ViewStmt, source)
	case *pg.Node_CreateTableAsStmt:
		return c.createMaterializedView(n.CreateTableAsStmt, source)
	case *pg.Node_IndexStmt:
		return c.createIndex(n.IndexStmt, source)
	case *pg.Node_DropStmt:
		return c.drop(n.DropStmt, source)
	case *pg.Node_VariableSetStmt:
		return c.set(n.VariableSetStmt, source)
	case *pg.Node_VariableShowStmt:
		return show(n.VariableShowStmt, source)
	case *pg.Node_TransactionStmt:
		return c.transaction(n.TransactionStmt, source)
	case *pg.Node_RefreshMatViewStmt:
		// A view is always fresh and never blocks readers, as CONCURRENTLY asks.
		c.refuseIf(n.RefreshMatViewStmt.SkipData, nowhere, "WITH NO DATA")
		return &ast.Refresh{Source: source, Name: c.name(n.RefreshMatViewStmt.Relation)}
	case *pg.Node_DeallocateStmt:
		return &ast.Deallocate{Source: source, Name: n.DeallocateStmt.Name}
	}
	c.refuse(nowhere, statementName(source.SQL))
	return nil
}

// leadingWords are those that do not yet say which statement they start.
var leadingWords = strings.Fields(`EXPLAIN ALTER CREATE DROP OR REPLACE MATERIALIZED FOREIGN DATA EVENT TEXT SEARCH
	TEMP TEMPORARY ACCESS DEFAULT SECURITY IMPORT LARGE SET`)

// statementName returns the keywords that name a statement, such as ALTER TABLE.
func statementName(sql string) string {
	words := strings.FieldsFunc(strings.ToUpper(sql), func(r rune) bool { return r < 'A' || r > 'Z' })
	last := slices.IndexFunc(words, func(word string) bool { return !slices.Contains(leadingWords, word) })
	if last < 0 {
		last = len(words) - 1
	}
	if last == 0 && words[0] == "WITH" && slices.Contains(words, "MERGE") {
		return "MERGE"
	}
	return strings.Join(words[:last+1], " ")
}

// assigned returns the column that an INSERT or UPDATE names.
func (c *converter) assigned(node *pg.Node) ast.Identifier {
	target := node.GetResTarget()
	c.refuseIf(len(target.Indirection) > 0, target.Location, "assignment to a qualified name, field or subscript")
	return ast.Identifier{At: c.at(target.Location), Name: target.Name}
}

func (c *converter) insert(s *pg.InsertStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.OnConflictClause != nil, s.OnConflictClause.GetLocation(), "ON CONFLICT")
	c.refuseIf(len(s.ReturningList) > 0, nowhere, "RETURNING")
	c.refuseIf(s.Override > pg.OverridingKind_OVERRIDING_NOT_SET, nowhere, "OVERRIDING")
	// Only those clauses could refer to an alias of the table.
	insert := &ast.Insert{Source: source, With: c.with(s.WithClause), Table: c.name(s.Relation), Columns: each(s.Cols, c.assigned)}
	if s.SelectStmt != nil {
		insert.Rows = c.subquery(s.SelectStmt, "INSERT")
	}
	return insert
}

func (c *converter) update(s *pg.UpdateStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.WithClause != nil, nowhere, "WITH in UPDATE")
	c.refuseIf(len(s.FromClause) > 0, nowhere, "UPDATE … FROM")
	c.refuseIf(len(s.ReturningList) > 0, nowhere, "RETURNING")
	return &ast.Update{Source: source, Table: c.table(s.Relation), Set: each(s.TargetList, c.assignment), Where: c.expr(s.WhereClause)}
}

func (c *converter) assignment(node *pg.Node) ast.Assignment {
	target := node.GetResTarget()
	value := target.Val
	if multiple := value.GetMultiAssignRef(); multiple != nil {
		switch row := multiple.Source.GetRowExpr(); {
		case row == nil:
			c.refuse(target.Location, "assignment of several columns from anything but a list")
			return ast.Assignment{}
		case len(row.Args) != int(multiple.Ncolumns):
			c.fail(row.Location, sqlerr.New(sqlerr.SyntaxError, "number of columns does not match number of values"))
			return ast.Assignment{}
		default:
			value = row.Args[multiple.Colno-1]
		}
	}
	return ast.Assignment{Column: c.assigned(node), Value: c.expr(value)}
}

func (c *converter) delete(s *pg.DeleteStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.WithClause != nil, nowhere, "WITH in DELETE")
	c.refuseIf(len(s.UsingClause) > 0, nowhere, "DELETE … USING")
	c.refuseIf(len(s.ReturningList) > 0, nowhere, "RETURNING")
	return &ast.Delete{Source: source, Table: c.table(s.Relation), Where: c.expr(s.WhereClause)}
}

func (c *converter) copy(s *pg.CopyStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.IsProgram, nowhere, "COPY with PROGRAM")
	c.refuseIf(s.WhereClause != nil, nowhere, "COPY … WHERE")
	if s.Filename != "" {
		c.fail(nowhere, sqlerr.Unsupported("COPY with a file on the server").
			WithHint(`Use psql's \copy, or CREATE SOURCE and CREATE SINK.`))
	}
	options := each(s.Options, c.option)
	if s.Query != nil {
		return &ast.CopyTo{Source: source, Rows: &ast.Read{Source: source, Query: c.subquery(s.Query, "COPY")}, Options: options}
	}
	table := c.name(s.Relation)
	if s.IsFrom {
		columns := each(s.Attlist, func(node *pg.Node) ast.Identifier { return ast.Identifier{Name: stringOf(node)} })
		return &ast.CopyFrom{Source: source, Table: table, Columns: columns, Options: options}
	}
	targets := each(s.Attlist, func(node *pg.Node) ast.Target { return ast.Target{Expr: &ast.ColumnRef{Name: stringOf(node)}} })
	if targets == nil {
		targets = []ast.Target{{Expr: &ast.Star{}}}
	}
	query := &ast.Query{Body: &ast.Select{Targets: targets, From: []ast.TableExpr{&ast.Table{Name: table}}}}
	return &ast.CopyTo{Source: source, Rows: &ast.Read{Source: source, Query: query}, Options: options}
}

func (c *converter) explain(s *pg.ExplainStmt, source ast.Source) ast.Statement {
	for _, node := range s.Options {
		// Plans are plain text with no extras, so asking for that is honoured.
		option := c.option(node)
		value := strings.ToLower(option.Value)
		plain := value == "off" || value == "false" || value == "0"
		if option.Name == "format" {
			plain = value == "text"
		}
		c.refuseIf(!plain, node.GetDefElem().Location, strings.TrimSpace(strings.ToUpper("EXPLAIN "+option.Name+" "+value)))
	}
	return &ast.Explain{Source: source, Statement: c.statement(s.Query, source)}
}
