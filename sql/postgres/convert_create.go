package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (c *converter) createTable(s *pg.CreateStmt, source ast.Source) *ast.CreateTable {
	c.refuseIf(s.Partbound != nil || s.Partspec != nil, nowhere, "partitioning")
	c.refuseIf(len(s.InhRelations) > 0, nowhere, "INHERITS")
	c.refuseIf(s.OfTypename != nil, nowhere, "CREATE TABLE … OF")
	c.refuseIf(len(s.Options) > 0, nowhere, "CREATE TABLE … WITH")
	c.refuseStorage(s.Oncommit, s.Tablespacename, s.AccessMethod)
	table := &ast.CreateTable{Create: ast.Create{Source: source, Name: c.name(s.Relation), IfNotExists: s.IfNotExists}}
	for _, element := range s.TableElts {
		switch n := element.Node.(type) {
		case *pg.Node_ColumnDef:
			c.column(table, n.ColumnDef)
		case *pg.Node_Constraint:
			table.Constraints = append(table.Constraints, c.primaryKey(n.Constraint, each(n.Constraint.Keys, stringOf)))
		default:
			c.refuseNode(element)
		}
	}
	return table
}

func (c *converter) refuseStorage(onCommit pg.OnCommitAction, tablespace, accessMethod string) {
	c.refuseIf(onCommit > pg.OnCommitAction_ONCOMMIT_NOOP, nowhere, "ON COMMIT")
	c.refuseIf(tablespace != "", nowhere, "TABLESPACE")
	c.refuseIf(accessMethod != "", nowhere, "USING "+accessMethod)
}

func (c *converter) column(table *ast.CreateTable, d *pg.ColumnDef) {
	if d.TypeName == nil {
		c.refuse(d.Location, "a column without a type")
		return
	}
	c.refuseIf(d.Compression != "", d.Location, "COMPRESSION")
	c.refuseIf(d.StorageName != "", d.Location, "STORAGE")
	c.refuseIf(d.CollClause != nil, d.CollClause.GetLocation(), "COLLATE")
	c.refuseIf(len(d.Fdwoptions) > 0, d.Location, "OPTIONS on a column")
	column := ast.ColumnDefinition{Identifier: ast.Identifier{At: c.at(d.Location), Name: d.Colname}, Type: c.typeName(d.TypeName)}
	nullable := false
	for _, node := range d.Constraints {
		constraint := node.GetConstraint()
		switch constraint.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			column.NotNull = true
		case pg.ConstrType_CONSTR_DEFAULT:
			if column.Default != nil {
				c.fail(constraint.Location, sqlerr.New(sqlerr.SyntaxError, `multiple default values specified for column "%s" of table "%s"`,
					d.Colname, table.Name.Name))
			}
			column.Default = c.expr(constraint.RawExpr)
		default:
			table.Constraints = append(table.Constraints, c.primaryKey(constraint, []string{d.Colname}))
		}
		if nullable && column.NotNull {
			c.fail(constraint.Location, sqlerr.New(sqlerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`,
				d.Colname, table.Name.Name))
		}
	}
	table.Columns = append(table.Columns, column)
}

var constraintNames = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_IDENTITY:  "an identity column",
	pg.ConstrType_CONSTR_GENERATED: "a generated column",
	pg.ConstrType_CONSTR_CHECK:     "a CHECK constraint",
	pg.ConstrType_CONSTR_UNIQUE:    "a UNIQUE constraint",
	pg.ConstrType_CONSTR_EXCLUSION: "an EXCLUDE constraint",
	pg.ConstrType_CONSTR_FOREIGN:   "a foreign key",
}

// primaryKey converts a PRIMARY KEY, and refuses any other constraint.
func (c *converter) primaryKey(k *pg.Constraint, columns []string) ast.Constraint {
	name, known := constraintNames[k.Contype]
	c.refuseIf(known, k.Location, name)
	c.refuseIf(k.Contype != pg.ConstrType_CONSTR_PRIMARY || k.Deferrable || k.Initdeferred, k.Location, "DEFERRABLE or INITIALLY")
	c.refuseIf(len(k.Including) > 0, k.Location, "PRIMARY KEY … INCLUDE")
	c.refuseIf(len(k.Options) > 0, k.Location, "PRIMARY KEY … WITH")
	c.refuseIf(k.Indexname != "" || k.Indexspace != "", k.Location, "USING INDEX")
	return ast.Constraint{Kind: ast.PrimaryKey, Identifier: ast.Identifier{At: c.at(k.Location), Name: k.Conname}, Columns: columns}
}

func (c *converter) createView(s *pg.ViewStmt, source ast.Source) *ast.CreateView {
	c.refuseIf(s.Replace, nowhere, "CREATE OR REPLACE VIEW")
	c.refuseIf(len(s.Options) > 0, nowhere, "CREATE VIEW … WITH")
	c.refuseIf(s.WithCheckOption > pg.ViewCheckOption_NO_CHECK_OPTION, nowhere, "WITH CHECK OPTION")
	return &ast.CreateView{
		Create:  ast.Create{Source: source, Name: c.name(s.View)},
		Columns: each(s.Aliases, stringOf), Query: c.subquery(s.Query, "a view"),
	}
}

func (c *converter) createMaterializedView(s *pg.CreateTableAsStmt, source ast.Source) ast.Statement {
	c.refuseIf(s.Objtype != pg.ObjectType_OBJECT_MATVIEW, nowhere, "CREATE TABLE AS")
	c.refuseIf(s.Into.SkipData, nowhere, "WITH NO DATA")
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
	c.refuseIf(s.AccessMethod != "btree" && s.AccessMethod != "hash", nowhere, "an index USING "+s.AccessMethod)
	c.refuseIf(s.TableSpace != "", nowhere, "TABLESPACE")
	c.refuseIf(len(s.IndexIncludingParams) > 0, nowhere, "CREATE INDEX … INCLUDE")
	c.refuseIf(len(s.Options) > 0, nowhere, "CREATE INDEX … WITH")
	c.refuseIf(s.WhereClause != nil, nowhere, "a partial index")
	// An index serves equality, for which its direction makes no difference.
	key := each(s.IndexParams, func(node *pg.Node) ast.Expr {
		element := node.GetIndexElem()
		c.refuseIf(len(element.Collation) > 0, nowhere, "COLLATE")
		c.refuseIf(len(element.Opclass) > 0, nowhere, "an operator class")
		if element.Expr != nil {
			return c.expr(element.Expr)
		}
		return &ast.ColumnRef{Name: element.Name}
	})
	create := ast.Create{Source: source, Name: ast.Name{Name: s.Idxname}, IfNotExists: s.IfNotExists}
	return &ast.CreateIndex{Unique: s.Unique, Create: create, On: c.name(s.Relation), Key: key}
}
