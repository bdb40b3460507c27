package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (c *converter) refuseStorage(onCommit pg.OnCommitAction, tablespace, accessMethod string) {
	c.refuseIf(onCommit > pg.OnCommitAction_ONCOMMIT_NOOP, nowhere, "ON COMMIT")
	c.refuseIf(tablespace != "", nowhere, "TABLESPACE")
	c.refuseIf(accessMethod != "", nowhere, "USING "+accessMethod)
}

func (c *converter) createView(s *pg.ViewStmt, source ast.Source) *ast.CreateView {
	c.refuseIf(len(s.Options) > 0, nowhere, "CREATE VIEW … WITH")
	c.refuseIf(s.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION, nowhere, "WITH CHECK OPTION")
	return &ast.CreateView{
		Create:    ast.Create{Source: source, Name: c.name(s.View)},
		OrReplace: s.Replace, Columns: each(s.Aliases, stringOf), Query: c.subquery(s.Query, "a view"),
	}
}

// createFromQuery converts CREATE MATERIALIZED VIEW and CREATE TABLE AS.
func (c *converter) createFromQuery(s *pg.CreateTableAsStmt, source ast.Source) ast.Statement {
	if s.Objtype != pg.ObjectType_OBJECT_MATVIEW {
		return c.createTableAs(s.Into, s.IfNotExists, c.subquery(s.Query, "CREATE TABLE AS"), source)
	}
	// WITH NO DATA only puts the filling off until REFRESH, and a view is always fresh.
	c.refuseStorage(s.Into.OnCommit, s.Into.TableSpaceName, s.Into.AccessMethod)
	return &ast.CreateView{
		Create:       ast.Create{Source: source, Name: c.name(s.Into.Rel), IfNotExists: s.IfNotExists},
		Materialized: true, Columns: each(s.Into.ColNames, stringOf),
		Options: each(s.Into.Options, c.option), Query: c.subquery(s.Query, "a view"),
	}
}

func (c *converter) createIndex(s *pg.IndexStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.NullsNotDistinct, nowhere, "NULLS NOT DISTINCT")
	c.refuseIf(s.Concurrent, nowhere, "CREATE INDEX CONCURRENTLY")
	ranks := s.AccessMethod == ast.HNSW || s.AccessMethod == ast.BM25
	if !ranks && s.AccessMethod != "btree" && s.AccessMethod != "hash" {
		c.fail(nowhere, sqlerr.Unsupported("an index USING %s", s.AccessMethod).WithHint("Use btree for equal keys, hnsw for near vectors, or bm25 for words."))
	}
	c.refuseIf(s.TableSpace != "", nowhere, "TABLESPACE")
	c.refuseIf(len(s.IndexIncludingParams) > 0, nowhere, "CREATE INDEX … INCLUDE")
	c.refuseIf(len(s.Options) > 0 && !ranks, nowhere, "CREATE INDEX … WITH")
	c.refuseIf(s.WhereClause != nil, nowhere, "a partial index")
	// An index serves equality, for which its direction makes no difference.
	key := each(s.IndexParams, func(node *pg.Node) ast.Expr {
		element := node.GetIndexElem()
		c.refuseIf(len(element.Collation) > 0, nowhere, "COLLATE")
		if len(element.Opclass) > 0 && !ranks {
			// These compare bytes, as text does here anyway.
			class := c.builtIn(element.Opclass, nowhere)
			c.refuseIf(class != "text_pattern_ops" && class != "varchar_pattern_ops" && class != "bpchar_pattern_ops", nowhere, "the operator class "+class)
		}
		if element.Expr != nil {
			return c.expr(element.Expr)
		}
		return &ast.ColumnRef{Name: element.Name}
	})
	create := ast.Create{Source: source, Name: ast.Name{Name: s.Idxname}, IfNotExists: s.IfNotExists}
	order := each(s.IndexParams, func(node *pg.Node) ast.SortKey {
		return direction(node.GetIndexElem().Ordering == pg.SortByDir_SORTBY_DESC, node.GetIndexElem().NullsOrdering)
	})
	index := &ast.CreateIndex{Unique: s.Unique, Create: create, On: c.name(s.Relation), Key: key, Order: order}
	if ranks {
		index.Method, index.Options = s.AccessMethod, each(s.Options, c.option)
		if class := s.IndexParams[0].GetIndexElem().Opclass; len(class) > 0 {
			index.Class = stringOf(class[len(class)-1])
		}
	}
	return index
}

func (c *converter) createSchema(s *pg.CreateSchemaStmt, source ast.Source) ast.Statement {
	c.refuseIf(len(s.SchemaElts) > 0, nowhere, "CREATE SCHEMA with statements inside it")
	schema := &ast.CreateSchema{Create: ast.Create{Source: source, Name: ast.Name{Name: s.Schemaname}, IfNotExists: s.IfNotExists}}
	if s.Authrole != nil {
		schema.Owner = new(roleName(s.Authrole))
	}
	return schema
}

func (c *converter) createEnum(s *pg.CreateEnumStmt, source ast.Source) ast.Statement {
	return &ast.CreateEnum{Create: ast.Create{Source: source, Name: c.dottedName(s.TypeName)}, Labels: each(s.Vals, stringOf)}
}

func (c *converter) dottedName(parts []*pg.Node) ast.Name {
	schema, name := c.qualified(parts, nowhere)
	return ast.Name{Schema: schema, Name: name}
}
