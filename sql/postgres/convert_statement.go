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
		if into := n.SelectStmt.IntoClause; into != nil {
			n.SelectStmt.IntoClause = nil
			return c.createTableAs(into, false, c.query(n.SelectStmt), source)
		}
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
	case *pg.Node_TruncateStmt:
		return c.truncate(n.TruncateStmt, source)
	case *pg.Node_VariableSetStmt:
		return c.set(n.VariableSetStmt, source)
	case *pg.Node_VariableShowStmt:
		return show(n.VariableShowStmt, source)
	case *pg.Node_TransactionStmt:
		return c.transaction(n.TransactionStmt, source)
	case *pg.Node_ConstraintsSetStmt:
		return &ast.SetConstraints{Source: source, Names: c.names(n.ConstraintsSetStmt.Constraints), Deferred: n.ConstraintsSetStmt.Deferred}
	case *pg.Node_LockStmt:
		return &ast.Lock{Source: source, Tables: c.names(n.LockStmt.Relations)}
	case *pg.Node_VacuumStmt:
		return c.vacuum(n.VacuumStmt, source)
	case *pg.Node_CheckPointStmt:
		return &ast.Checkpoint{Source: source}
	case *pg.Node_RefreshMatViewStmt:
		// A view is always fresh and never blocks readers, as CONCURRENTLY asks.
		c.refuseIf(n.RefreshMatViewStmt.SkipData, nowhere, "WITH NO DATA")
		return &ast.Refresh{Source: source, Name: c.name(n.RefreshMatViewStmt.Relation)}
	case *pg.Node_PrepareStmt, *pg.Node_ExecuteStmt, *pg.Node_DeallocateStmt, *pg.Node_DiscardStmt, *pg.Node_UnlistenStmt,
		*pg.Node_DeclareCursorStmt, *pg.Node_FetchStmt, *pg.Node_ClosePortalStmt:
		return c.sessionCommand(node, source)
	}
	return c.definition(node, source)
}

func (c *converter) definition(node *pg.Node, source ast.Source) ast.Statement {
	if access := c.access(node, source); access != nil {
		return access
	}
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		return c.createTable(n.CreateStmt, source)
	case *pg.Node_ViewStmt:
		return c.createView(n.ViewStmt, source)
	case *pg.Node_CreateTableAsStmt:
		return c.createFromQuery(n.CreateTableAsStmt, source)
	case *pg.Node_IndexStmt:
		return c.createIndex(n.IndexStmt, source)
	case *pg.Node_CreateSchemaStmt:
		return c.createSchema(n.CreateSchemaStmt, source)
	case *pg.Node_CreateExtensionStmt:
		return c.createExtension(n.CreateExtensionStmt, source)
	case *pg.Node_CreateSeqStmt:
		return c.createSequence(n.CreateSeqStmt, source)
	case *pg.Node_CreateEnumStmt:
		return c.createEnum(n.CreateEnumStmt, source)
	case *pg.Node_CreateFunctionStmt:
		return c.createFunction(n.CreateFunctionStmt, source)
	case *pg.Node_AlterTableStmt:
		return c.alterTable(n.AlterTableStmt, source)
	case *pg.Node_AlterSeqStmt:
		return c.alterSequence(n.AlterSeqStmt, source)
	case *pg.Node_RenameStmt:
		return c.rename(n.RenameStmt, source)
	case *pg.Node_AlterObjectSchemaStmt:
		return c.setSchema(n.AlterObjectSchemaStmt, source)
	case *pg.Node_DropStmt:
		return c.drop(n.DropStmt, source)
	case *pg.Node_CommentStmt:
		return c.comment(n.CommentStmt, source)
	case *pg.Node_CompositeTypeStmt, *pg.Node_CreateRangeStmt:
		c.refuse(nowhere, "CREATE TYPE other than AS ENUM")
		return nil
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
	var whole *ast.Name
	if targets == nil {
		targets, whole = []ast.Target{{Expr: &ast.Star{}}}, &table
	}
	query := &ast.Query{Body: &ast.Select{Targets: targets, From: []ast.TableExpr{&ast.Table{Name: table}}}}
	return &ast.CopyTo{Source: source, Rows: &ast.Read{Source: source, Query: query}, Whole: whole, Options: options}
}

func (c *converter) explain(s *pg.ExplainStmt, source ast.Source) ast.Statement {
	analyze := false
	for _, node := range s.Options {
		// Plans are plain text with no extras, so asking for that is honoured.
		option := c.option(node)
		value := strings.ToLower(option.Value)
		plain := value == "off" || value == "false" || value == "0"
		if option.Name == "format" {
			plain = value == "text"
		} else if option.Name == "analyze" && (plain || value == "" || value == "on" || value == "true" || value == "1") {
			analyze, plain = !plain, true
		}
		c.refuseIf(!plain, node.GetDefElem().Location, strings.TrimSpace(strings.ToUpper("EXPLAIN "+option.Name+" "+value)))
	}
	return &ast.Explain{Source: source, Statement: c.statement(s.Query, source), Analyze: analyze}
}
