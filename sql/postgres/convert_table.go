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
	c.storageOptions(s.Options, "CREATE TABLE")
	c.refuseStorage(s.Oncommit, s.Tablespacename, s.AccessMethod)
	table := &ast.CreateTable{Create: ast.Create{Source: source, Name: c.name(s.Relation), IfNotExists: s.IfNotExists}}
	for _, element := range s.TableElts {
		switch n := element.Node.(type) {
		case *pg.Node_ColumnDef:
			column, constraints := c.tableColumn(table.Name.Name, n.ColumnDef)
			table.Columns, table.Constraints = append(table.Columns, column), append(table.Constraints, constraints...)
		case *pg.Node_Constraint:
			table.Constraints = append(table.Constraints, c.constraint(n.Constraint))
		default:
			c.refuseNode(element)
		}
	}
	return table
}

func (c *converter) createTableAs(into *pg.IntoClause, ifNotExists bool, query *ast.Query, source ast.Source) ast.Statement {
	c.storageOptions(into.Options, "CREATE TABLE")
	c.refuseStorage(into.OnCommit, into.TableSpaceName, into.AccessMethod)
	return &ast.CreateTableAs{
		Create:  ast.Create{Source: source, Name: c.name(into.Rel), IfNotExists: ifNotExists},
		Columns: each(into.ColNames, stringOf), Query: query, NoData: into.SkipData,
	}
}

var serialTypes = map[string]string{
	"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4", "bigserial": "int8", "serial8": "int8",
}

// tableColumn converts a column and the constraints that are written on it.
func (c *converter) tableColumn(table string, d *pg.ColumnDef) (column ast.ColumnDefinition, constraints []ast.Constraint) {
	if d.TypeName == nil {
		c.refuse(d.Location, "a column without a type")
		return column, nil
	}
	c.refuseIf(d.Compression != "", d.Location, "COMPRESSION")
	c.refuseIf(d.StorageName != "", d.Location, "STORAGE")
	c.refuseIf(d.CollClause != nil, d.CollClause.GetLocation(), "COLLATE")
	c.refuseIf(len(d.Fdwoptions) > 0, d.Location, "OPTIONS on a column")
	column = ast.ColumnDefinition{Identifier: ast.Identifier{At: c.at(d.Location), Name: d.Colname}, Type: c.typeName(d.TypeName)}
	if integer, serial := serialTypes[column.Type.Name]; serial {
		column.Type.Name, column.NotNull, column.Identity = integer, true, &ast.Identity{Kind: ast.Serial}
	}
	nullable := false
	for _, node := range d.Constraints {
		k := node.GetConstraint()
		conflict := func(format string) { c.fail(k.Location, sqlerr.New(sqlerr.SyntaxError, format, d.Colname, table)) }
		switch k.Contype {
		case pg.ConstrType_CONSTR_NULL:
			nullable = true
		case pg.ConstrType_CONSTR_NOTNULL:
			column.NotNull = true
		case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_IDENTITY, pg.ConstrType_CONSTR_GENERATED:
			if column.Default != nil || column.Identity != nil || column.Generated != nil {
				conflict(`multiple default values specified for column "%s" of table "%s"`)
			}
			switch k.Contype {
			case pg.ConstrType_CONSTR_DEFAULT:
				column.Default = c.expr(k.RawExpr)
			case pg.ConstrType_CONSTR_GENERATED:
				column.Generated = c.expr(k.RawExpr)
			default:
				column.NotNull, column.Identity = true, new(c.identity(k))
			}
		case pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
		case pg.ConstrType_CONSTR_ATTR_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_DEFERRED:
			if last := len(constraints) - 1; last < 0 || constraints[last].References == nil {
				c.refuse(k.Location, deferredKey)
			} else if k.Contype == pg.ConstrType_CONSTR_ATTR_DEFERRED {
				constraints[last].References.Deferred = true
			} else {
				constraints[last].References.Deferrable = true
			}
		default:
			constraint := c.constraint(k)
			if constraint.Kind != ast.Check {
				constraint.Columns = []string{d.Colname}
			}
			constraints = append(constraints, constraint)
		}
		if nullable && column.NotNull {
			conflict(`conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`)
		}
	}
	return column, constraints
}

func (c *converter) identity(k *pg.Constraint) ast.Identity {
	identity := ast.Identity{Kind: ast.ByDefault, Options: c.sequenceOptions(k.Options)}
	if k.GeneratedWhen == "a" {
		identity.Kind = ast.Always
	}
	return identity
}

const deferredKey = "DEFERRABLE on anything but a foreign key"

func (c *converter) constraint(k *pg.Constraint) ast.Constraint {
	c.refuseIf(k.Contype != pg.ConstrType_CONSTR_FOREIGN && (k.Deferrable || k.Initdeferred), k.Location, deferredKey)
	c.refuseIf(len(k.Including) > 0, k.Location, "INCLUDE in a constraint")
	c.refuseIf(len(k.Options) > 0, k.Location, "WITH in a constraint")
	c.refuseIf(k.Indexname != "" || k.Indexspace != "", k.Location, "USING INDEX")
	c.refuseIf(k.NullsNotDistinct, k.Location, "NULLS NOT DISTINCT")
	constraint := ast.Constraint{Identifier: ast.Identifier{At: c.at(k.Location), Name: k.Conname}, Columns: each(k.Keys, stringOf), NotValid: k.SkipValidation}
	switch k.Contype {
	case pg.ConstrType_CONSTR_PRIMARY:
		constraint.Kind = ast.PrimaryKey
	case pg.ConstrType_CONSTR_UNIQUE:
		constraint.Kind = ast.Unique
	case pg.ConstrType_CONSTR_CHECK:
		// Nothing inherits, so NO INHERIT holds.
		constraint.Kind, constraint.Condition = ast.Check, c.expr(k.RawExpr)
	case pg.ConstrType_CONSTR_FOREIGN:
		c.refuseIf(len(k.FkDelSetCols) > 0, k.Location, "a list of columns after SET NULL or SET DEFAULT")
		constraint.Kind, constraint.Columns = ast.ForeignKey, each(k.FkAttrs, stringOf)
		constraint.References = &ast.References{
			Table: c.name(k.Pktable), Columns: each(k.PkAttrs, stringOf), MatchFull: k.FkMatchtype == "f",
			OnDelete: actions[k.FkDelAction], OnUpdate: actions[k.FkUpdAction], Deferrable: k.Deferrable, Deferred: k.Initdeferred,
		}
	case pg.ConstrType_CONSTR_EXCLUSION:
		c.refuse(k.Location, "an EXCLUDE constraint")
	default:
		c.refuse(k.Location, "this kind of constraint")
	}
	return constraint
}

// actions goes by the grammar's codes.
var actions = map[string]ast.Action{"r": ast.Restrict, "c": ast.Cascade, "n": ast.SetNull, "d": ast.SetDefault}
