package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

var objectKinds = map[pg.ObjectType]ast.ObjectKind{
	pg.ObjectType_OBJECT_TABLE:    "table",
	pg.ObjectType_OBJECT_VIEW:     "view",
	pg.ObjectType_OBJECT_MATVIEW:  "materialized view",
	pg.ObjectType_OBJECT_INDEX:    "index",
	pg.ObjectType_OBJECT_SEQUENCE: "sequence",
	pg.ObjectType_OBJECT_SCHEMA:   "schema",
	pg.ObjectType_OBJECT_FUNCTION: "function",
	pg.ObjectType_OBJECT_TYPE:     "type",
}

// objectKind refuses the whole statement for a kind that is not in the catalog.
func (c *converter) objectKind(kind pg.ObjectType, source ast.Source) ast.ObjectKind {
	c.refuseIf(objectKinds[kind] == "", nowhere, statementName(source.SQL))
	return objectKinds[kind]
}

// objectName converts a name in DROP or COMMENT, whose form depends on the kind.
func (c *converter) objectName(node *pg.Node) (ast.Name, *ast.Signature) {
	switch n := node.Node.(type) {
	case *pg.Node_String_:
		return ast.Name{Name: n.String_.Sval}, nil
	case *pg.Node_TypeName:
		return c.dottedName(n.TypeName.Names), nil
	case *pg.Node_ObjectWithArgs:
		f := n.ObjectWithArgs
		if f.ArgsUnspecified {
			return c.dottedName(f.Objname), nil
		}
		parameters := each(f.Objargs, func(arg *pg.Node) ast.TypeName { return c.typeName(arg.GetTypeName()) })
		return c.dottedName(f.Objname), &ast.Signature{Parameters: parameters}
	}
	return c.dottedName(node.GetList().Items), nil
}

func (c *converter) drop(s *pg.DropStmt, source ast.Source) ast.Statement {
	drop := &ast.Drop{Source: source, Kind: c.objectKind(s.RemoveType, source), IfExists: s.MissingOk, Cascade: cascades(s.Behavior)}
	if c.refuseIf(s.Concurrent, nowhere, "DROP INDEX CONCURRENTLY"); c.err != nil {
		return nil
	}
	for _, node := range s.Objects {
		name, signature := c.objectName(node)
		if drop.Names = append(drop.Names, name); drop.Kind == "function" {
			drop.Signatures = append(drop.Signatures, signature)
		}
	}
	return drop
}

func (c *converter) comment(s *pg.CommentStmt, source ast.Source) ast.Statement {
	comment := &ast.Comment{Source: source, Comment: s.Comment}
	switch parts := s.Object.GetList().GetItems(); {
	case objectKinds[s.Objtype] != "":
		comment.Kind = objectKinds[s.Objtype]
		comment.Name, comment.Signature = c.objectName(s.Object)
	case s.Objtype == pg.ObjectType_OBJECT_EXTENSION:
		comment.Kind, comment.Name.Name = "extension", stringOf(s.Object)
	case s.Objtype == pg.ObjectType_OBJECT_TABCONSTRAINT:
		comment.Name, comment.Constraint = c.dottedName(parts[:len(parts)-1]), stringOf(parts[len(parts)-1])
	case s.Objtype != pg.ObjectType_OBJECT_COLUMN:
		c.refuse(nowhere, "COMMENT ON this kind of object")
	case len(parts) < 2:
		c.fail(nowhere, sqlerr.New(sqlerr.SyntaxError, "column name must be qualified"))
	default:
		comment.Name, comment.Column = c.dottedName(parts[:len(parts)-1]), stringOf(parts[len(parts)-1])
	}
	return comment
}

// alter starts an ALTER of a relation.
func (c *converter) alter(kind pg.ObjectType, relation *pg.RangeVar, ifExists bool, source ast.Source) *ast.Alter {
	if relation == nil {
		c.refuse(nowhere, statementName(source.SQL))
		return &ast.Alter{}
	}
	return &ast.Alter{Source: source, Kind: c.objectKind(kind, source), Name: c.name(relation), IfExists: ifExists}
}

func (c *converter) rename(s *pg.RenameStmt, source ast.Source) ast.Statement {
	kind, change := s.RenameType, ast.Change(&ast.Rename{To: s.Newname})
	switch kind {
	case pg.ObjectType_OBJECT_COLUMN:
		kind, change = s.RelationType, &ast.RenameColumn{Column: s.Subname, To: s.Newname}
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		kind, change = pg.ObjectType_OBJECT_TABLE, &ast.RenameConstraint{Constraint: s.Subname, To: s.Newname}
	}
	alter := c.alter(kind, s.Relation, s.MissingOk, source)
	alter.Changes = []ast.Change{change}
	return alter
}

func (c *converter) setSchema(s *pg.AlterObjectSchemaStmt, source ast.Source) ast.Statement {
	alter := c.alter(s.ObjectType, s.Relation, s.MissingOk, source)
	alter.Changes = []ast.Change{&ast.SetSchema{Schema: s.Newschema}}
	return alter
}

func (c *converter) alterTable(s *pg.AlterTableStmt, source ast.Source) ast.Statement {
	alter := c.alter(s.Objtype, s.Relation, s.MissingOk, source)
	alter.Changes = each(s.Cmds, func(node *pg.Node) ast.Change { return c.change(alter.Name.Name, node.GetAlterTableCmd()) })
	return alter
}

func (c *converter) change(table string, action *pg.AlterTableCmd) ast.Change {
	switch action.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		column, constraints := c.tableColumn(table, action.Def.GetColumnDef())
		return &ast.AddColumn{Column: column, Constraints: constraints, IfNotExists: action.MissingOk}
	case pg.AlterTableType_AT_DropColumn:
		return &ast.DropColumn{Column: action.Name, IfExists: action.MissingOk, Cascade: cascades(action.Behavior)}
	case pg.AlterTableType_AT_ColumnDefault:
		return &ast.AlterDefault{Column: action.Name, Default: c.expr(action.Def)}
	case pg.AlterTableType_AT_AlterColumnType:
		column := action.Def.GetColumnDef()
		c.refuseIf(column.CollClause != nil, column.Location, "COLLATE")
		return &ast.AlterType{Column: action.Name, Type: c.typeName(column.TypeName), Using: c.expr(column.RawDefault)}
	case pg.AlterTableType_AT_SetNotNull, pg.AlterTableType_AT_DropNotNull:
		return &ast.AlterNotNull{Column: action.Name, NotNull: action.Subtype == pg.AlterTableType_AT_SetNotNull}
	case pg.AlterTableType_AT_AddIdentity:
		return &ast.AddIdentity{Column: action.Name, Identity: c.identity(action.Def.GetConstraint())}
	case pg.AlterTableType_AT_AddConstraint:
		return &ast.AddConstraint{Constraint: c.constraint(action.Def.GetConstraint())}
	case pg.AlterTableType_AT_DropConstraint:
		return &ast.DropConstraint{Constraint: action.Name, IfExists: action.MissingOk, Cascade: cascades(action.Behavior)}
	case pg.AlterTableType_AT_ValidateConstraint:
		return &ast.ValidateConstraint{Constraint: action.Name}
	case pg.AlterTableType_AT_ChangeOwner:
		c.refuse(nowhere, "OWNER TO along with other actions")
	default:
		c.refuse(nowhere, "the ALTER action "+action.Subtype.String()[len("AT_"):])
	}
	return nil
}
