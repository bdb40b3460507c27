package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
)

// ownedKind refuses a construct for a kind of object that has no owner here.
func (c *converter) ownedKind(kind pg.ObjectType, construct string) ast.ObjectKind {
	switch kind {
	case pg.ObjectType_OBJECT_DATABASE:
		return "database"
	case pg.ObjectType_OBJECT_ROUTINE:
		return "function"
	}
	c.refuseIf(objectKinds[kind] == "", nowhere, construct)
	return objectKinds[kind]
}

func (c *converter) named(node *pg.Node) (named ast.Named) {
	if relation := node.GetRangeVar(); relation != nil {
		return ast.Named{Name: c.name(relation)}
	}
	named.Name, named.Signature = c.objectName(node)
	return named
}

func (c *converter) grant(s *pg.GrantStmt, source ast.AccessSource) *ast.Grant {
	c.refuseIf(s.Grantor != nil, nowhere, "GRANTED BY")
	grant := &ast.Grant{
		AccessSource: source, Revoke: !s.IsGrant, Grantees: roleNames(s.Grantees), GrantOption: s.GrantOption, Cascade: cascades(s.Behavior),
		Kind: c.ownedKind(s.Objtype, "a privilege on a "+strings.TrimPrefix(s.Objtype.String(), "OBJECT_")),
	}
	grant.Privileges = each(s.Privileges, func(node *pg.Node) string {
		c.refuseIf(len(node.GetAccessPriv().GetCols()) > 0, nowhere, "a privilege on columns")
		return node.GetAccessPriv().GetPrivName()
	})
	if s.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA {
		grant.Schemas = each(s.Objects, stringOf)
	} else if c.err == nil {
		grant.Objects = each(s.Objects, c.named)
	}
	return grant
}

func (c *converter) alterDefaultPrivileges(s *pg.AlterDefaultPrivilegesStmt, source ast.AccessSource) ast.Statement {
	alter := &ast.AlterDefaultPrivileges{AccessSource: source, Grant: c.grant(s.Action, source)}
	for _, node := range s.Options {
		if option := node.GetDefElem(); option.Defname == "schemas" {
			alter.Grant.Schemas = append(alter.Grant.Schemas, each(option.Arg.GetList().GetItems(), stringOf)...)
		} else {
			alter.Owners = append(alter.Owners, roleNames(option.Arg.GetList().GetItems())...)
		}
	}
	return alter
}

// grantOnOwnKind reads a GRANT or REVOKE that names a kind which the grammar lacks,
// by having it read the statement with that word blanked. It returns nil for any other.
func (p *tokenParser) grantOnOwnKind(source ast.Source) (statement ast.Statement) {
	scout := *p
	for !scout.done() && !scout.accept("ON") {
		scout.next++
	}
	first := scout.next
	for _, kind := range []string{"source", "secret", "view", "materialized view"} {
		if !scout.accept(kind) {
			continue
		}
		if !scout.seesWord() || scout.sees("TO") || scout.sees("FROM") {
			return nil
		}
		start, end := int(p.tokens[first].Start), int(p.tokens[scout.next-1].End)
		p.sql = p.sql[:start] + strings.Repeat(" ", end-start) + p.sql[end:]
		p.delegateRest("", func(c *converter, node *pg.Node) {
			if node.GetGrantStmt() == nil {
				c.refuse(nowhere, "this form of "+statementName(source.SQL))
				return
			}
			grant := c.grant(node.GetGrantStmt(), ast.AccessSource{Source: source})
			grant.Kind, statement = ast.ObjectKind(kind), grant
		})
		return statement
	}
	return nil
}

// setOwner reads what follows OWNER TO.
func (p *tokenParser) setOwner(source ast.Source, kind ast.ObjectKind, name ast.Name) ast.Statement {
	set := &ast.SetOwner{AccessSource: ast.AccessSource{Source: source}, Kind: kind, Named: ast.Named{Name: name}}
	p.delegateRest("ALTER SCHEMA s OWNER TO ", func(_ *converter, node *pg.Node) { set.Owner = roleName(node.GetAlterOwnerStmt().GetNewowner()) })
	return set
}
