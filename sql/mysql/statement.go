package mysql

import (
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
)

func (c *converter) statement(node my.StmtNode) ast.Statement {
	switch n := node.(type) {
	case *my.SelectStmt, *my.SetOprStmt:
		return &ast.Read{Source: c.source, Query: c.query(n)}
	case *my.InsertStmt:
		return c.insert(n)
	case *my.UpdateStmt:
		return c.update(n)
	case *my.DeleteStmt:
		return c.delete(n)
	case *my.TruncateTableStmt:
		return &ast.Truncate{Source: c.source, Tables: []ast.Name{c.name(n.Table)}, RestartIdentity: true}
	case *my.ExplainStmt:
		c.refuseIf(c.tokens[1:].startsWith("FORMAT"), c.start, "EXPLAIN FORMAT")
		return &ast.Explain{Source: c.source, Statement: c.statement(n.Stmt), Analyze: n.Analyze}
	}
	if statement := c.definition(node); statement != nil {
		return statement
	}
	return c.command(node)
}

// definition returns nil for a statement of another kind.
func (c *converter) definition(node my.StmtNode) ast.Statement {
	switch n := node.(type) {
	case *my.CreateTableStmt:
		return c.createTable(n)
	case *my.CreateIndexStmt:
		return c.createIndex(n)
	case *my.CreateViewStmt:
		c.refuseIf(c.tokens.find("CHECK OPTION") >= 0, c.start, "WITH CHECK OPTION")
		return &ast.CreateView{Create: ast.Create{Source: c.source, Name: c.name(n.ViewName)},
			OrReplace: n.OrReplace, Columns: each(n.Cols, lower), Query: c.query(n.Select)}
	case *my.CreateDatabaseStmt:
		for _, option := range n.Options {
			unencrypted := option.Tp == my.DatabaseOptionEncryption && strings.EqualFold(option.Value, "N")
			c.refuseIf(option.Tp != my.DatabaseOptionCharset && option.Tp != my.DatabaseOptionCollate && !unencrypted, c.start, spelled(option))
		}
		c.warnOfCollation(c.start, databaseRules(n.Options))
		return &ast.CreateSchema{Create: ast.Create{Source: c.source, Name: ast.Name{Name: n.Name.L}, IfNotExists: n.IfNotExists}}
	case *my.AlterTableStmt:
		return c.alterTable(n)
	case *my.RenameTableStmt:
		c.refuseIf(len(n.TableToTables) > 1, c.start, "RENAME TABLE of several tables")
		pair := n.TableToTables[0]
		return &ast.Alter{Source: c.source, Kind: "table", Name: c.name(pair.OldTable), Changes: []ast.Change{c.rename(pair.NewTable)}}
	case *my.DropTableStmt:
		c.refuseIf(n.TemporaryKeyword != my.TemporaryNone, c.start, "TEMPORARY")
		drop := &ast.Drop{Source: c.source, Kind: "table", Names: each(n.Tables, c.name), IfExists: n.IfExists}
		if n.IsView {
			drop.Kind = "view"
		}
		return drop
	case *my.DropIndexStmt:
		table := c.name(n.Table)
		return &ast.Alter{Source: c.source, Kind: "table", Name: table, Changes: []ast.Change{dropIndex(table, n.IndexName, n.IfExists)}}
	case *my.DropDatabaseStmt:
		return &ast.Drop{Source: c.source, Kind: "schema", Names: []ast.Name{{Name: n.Name.L}}, IfExists: n.IfExists, Cascade: true}
	}
	return nil
}

func (c *converter) command(node my.StmtNode) ast.Statement {
	switch n := node.(type) {
	case *my.BeginStmt:
		c.refuseIf(n.AsOf != nil, c.start, "AS OF")
		return &ast.Transaction{Source: c.source, Action: ast.Begin, ReadOnly: n.ReadOnly}
	case *my.CommitStmt:
		c.refuseIf(n.CompletionType != my.CompletionTypeDefault, c.start, "AND CHAIN or RELEASE")
		return &ast.Transaction{Source: c.source, Action: ast.Commit}
	case *my.RollbackStmt:
		if n.SavepointName != "" {
			return &ast.Transaction{Source: c.source, Action: ast.RollbackTo, Savepoint: strings.ToLower(n.SavepointName)}
		}
		c.refuseIf(n.CompletionType != my.CompletionTypeDefault, c.start, "AND CHAIN or RELEASE")
		return &ast.Transaction{Source: c.source, Action: ast.Rollback}
	case *my.SavepointStmt:
		return &ast.Transaction{Source: c.source, Action: ast.Savepoint, Savepoint: strings.ToLower(n.Name)}
	case *my.ReleaseSavepointStmt:
		return &ast.Transaction{Source: c.source, Action: ast.Release, Savepoint: strings.ToLower(n.Name)}
	case *my.UseStmt:
		return &ast.Set{Source: c.source, Name: "search_path", Value: ast.QuoteName(strings.ToLower(n.DBName))}
	case *my.LockTablesStmt:
		return c.nothing("LOCK TABLES")
	case *my.UnlockTablesStmt:
		return c.nothing("UNLOCK TABLES")
	}
	c.refuse(c.start, c.statementName())
	return nil
}

func (c *converter) nothing(tag string) ast.Statement {
	return &ast.Nothing{Source: c.source, Tag: tag}
}

// statementName returns the words that say what kind of statement this is.
func (c *converter) statementName() string {
	name := strings.ToUpper(c.tokens[0].text)
	if len(c.tokens) > 1 && strings.Contains(" CREATE ALTER DROP SHOW LOAD SET ", " "+name+" ") {
		name += " " + strings.ToUpper(c.tokens[1].text)
	}
	return name
}
