package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// access converts a statement about roles, owners or privileges, and returns nil for any other.
func (c *converter) access(node *pg.Node, text ast.Source) ast.Statement {
	source := ast.AccessSource{Source: text}
	switch n := node.Node.(type) {
	case *pg.Node_CreateRoleStmt:
		return c.createRole(n.CreateRoleStmt, source)
	case *pg.Node_AlterRoleStmt:
		return c.alterRole(n.AlterRoleStmt, source)
	case *pg.Node_AlterRoleSetStmt:
		return c.alterRoleSet(n.AlterRoleSetStmt, source)
	case *pg.Node_RenameStmt:
		if s := n.RenameStmt; s.RenameType == pg.ObjectType_OBJECT_ROLE {
			return &ast.AlterRole{AccessSource: source, Role: ast.RoleName{Name: s.Subname}, RenameTo: s.Newname}
		}
	case *pg.Node_DropRoleStmt:
		return &ast.DropRole{AccessSource: source, Roles: roleNames(n.DropRoleStmt.Roles), IfExists: n.DropRoleStmt.MissingOk}
	case *pg.Node_GrantRoleStmt:
		return c.grantRole(n.GrantRoleStmt, source)
	case *pg.Node_GrantStmt:
		return c.grant(n.GrantStmt, source)
	case *pg.Node_AlterDefaultPrivilegesStmt:
		return c.alterDefaultPrivileges(n.AlterDefaultPrivilegesStmt, source)
	case *pg.Node_AlterOwnerStmt:
		s := n.AlterOwnerStmt
		set := &ast.SetOwner{AccessSource: source, Kind: c.ownedKind(s.ObjectType, statementName(source.SQL)), Owner: roleName(s.Newowner)}
		if c.err == nil {
			set.Named = c.named(s.Object)
		}
		return set
	case *pg.Node_AlterTableStmt:
		if s := n.AlterTableStmt; len(s.Cmds) == 1 && s.Cmds[0].GetAlterTableCmd().GetSubtype() == pg.AlterTableType_AT_ChangeOwner {
			return &ast.SetOwner{
				AccessSource: source, Kind: c.objectKind(s.Objtype, text), Named: ast.Named{Name: c.name(s.Relation)},
				IfExists: s.MissingOk, Owner: roleName(s.Cmds[0].GetAlterTableCmd().Newowner),
			}
		}
	case *pg.Node_ReassignOwnedStmt:
		return &ast.ReassignOwned{AccessSource: source, Owners: roleNames(n.ReassignOwnedStmt.Roles), To: roleName(n.ReassignOwnedStmt.Newrole)}
	case *pg.Node_DropOwnedStmt:
		return &ast.DropOwned{AccessSource: source, Owners: roleNames(n.DropOwnedStmt.Roles), Cascade: cascades(n.DropOwnedStmt.Behavior)}
	}
	return nil
}

var roleKeywords = map[pg.RoleSpecType]ast.RoleKeyword{
	pg.RoleSpecType_ROLESPEC_CURRENT_ROLE: ast.CurrentUser,
	pg.RoleSpecType_ROLESPEC_CURRENT_USER: ast.CurrentUser,
	pg.RoleSpecType_ROLESPEC_SESSION_USER: ast.SessionUser,
	pg.RoleSpecType_ROLESPEC_PUBLIC:       ast.Public,
}

func roleName(role *pg.RoleSpec) ast.RoleName {
	return ast.RoleName{Name: role.GetRolename(), Keyword: roleKeywords[role.GetRoletype()]}
}

func roleNames(nodes []*pg.Node) []ast.RoleName {
	return each(nodes, func(node *pg.Node) ast.RoleName { return roleName(node.GetRoleSpec()) })
}

// roleOptions also returns the lists of roles among the options, by the grammar's names for them.
func (c *converter) roleOptions(nodes []*pg.Node, source *ast.AccessSource) (o ast.RoleOptions, lists map[string][]ast.RoleName) {
	flags := map[string]**bool{
		"superuser": &o.Superuser, "canlogin": &o.Login, "inherit": &o.Inherit, "createrole": &o.CreateRole,
		"createdb": &o.CreateDB, "isreplication": &o.Replication, "bypassrls": &o.BypassRLS,
	}
	lists, seen := map[string][]ast.RoleName{}, map[string]bool{}
	for _, node := range nodes {
		option := node.GetDefElem()
		name, value := option.Defname, option.Arg
		if seen[name] {
			c.fail(option.Location, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options"))
		}
		switch seen[name] = true; {
		case flags[name] != nil:
			*flags[name] = new(value.GetBoolean().GetBoolval())
		case name == "password":
			o.Password, source.SQL = new(stringOf(value)), concealAfter(source.SQL, pg.Token_PASSWORD)
		case name == "validUntil":
			o.ValidUntil = new(stringOf(value))
		case name == "connectionlimit":
			o.ConnectionLimit = new(int(value.GetInteger().GetIval()))
		case value.GetList() != nil:
			lists[name] = roleNames(value.GetList().Items)
		default:
			c.refuse(option.Location, "the role option "+name)
		}
	}
	return o, lists
}

func (c *converter) createRole(s *pg.CreateRoleStmt, source ast.AccessSource) ast.Statement {
	options, lists := c.roleOptions(s.Options, &source)
	if options.Login == nil {
		options.Login = new(s.StmtType == pg.RoleStmtType_ROLESTMT_USER)
	}
	return &ast.CreateRole{
		AccessSource: source, Name: s.Role, Options: options,
		InRoles: lists["addroleto"], Members: lists["rolemembers"], Admins: lists["adminmembers"],
	}
}

func (c *converter) alterRole(s *pg.AlterRoleStmt, source ast.AccessSource) ast.Statement {
	options, lists := c.roleOptions(s.Options, &source)
	if len(lists) > 0 {
		c.fail(nowhere, sqlerr.Unsupported("changing members with ALTER").WithHint("Use GRANT role TO member, or REVOKE."))
	}
	return &ast.AlterRole{AccessSource: source, Role: roleName(s.Role), Options: options}
}

func (c *converter) alterRoleSet(s *pg.AlterRoleSetStmt, source ast.AccessSource) ast.Statement {
	c.refuseIf(s.Role == nil, nowhere, "ALTER ROLE ALL")
	c.refuseIf(s.Database != "", nowhere, "ALTER ROLE … IN DATABASE")
	set, ok := c.set(s.Setstmt, source.Source).(*ast.Set)
	c.refuseIf(!ok, nowhere, "this form of ALTER ROLE … SET")
	return &ast.AlterRole{AccessSource: source, Role: roleName(s.Role), Set: set}
}

func (c *converter) grantRole(s *pg.GrantRoleStmt, source ast.AccessSource) ast.Statement {
	c.refuseIf(s.Grantor != nil, nowhere, "GRANTED BY")
	grant := &ast.GrantRole{AccessSource: source, Revoke: !s.IsGrant, Members: roleNames(s.GranteeRoles)}
	grant.Roles = each(s.GrantedRoles, func(node *pg.Node) ast.RoleName { return ast.RoleName{Name: node.GetAccessPriv().GetPrivName()} })
	for _, node := range s.Opt {
		option := node.GetDefElem()
		c.refuseIf(option.Defname != "admin", option.Location, "a membership's option other than ADMIN")
		grant.Admin = grant.Revoke || option.Arg.GetBoolean().GetBoolval()
	}
	return grant
}
