package planner

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (d *definer) access(statement ast.Access) {
	switch s := statement.(type) {
	case *ast.CreateRole:
		d.createRole(s)
	case *ast.AlterRole:
		d.alterRole(s)
	case *ast.DropRole:
		d.dropRoles(s)
	case *ast.GrantRole:
		d.grantRoles(s)
	case *ast.Grant:
		d.grant(s)
	case *ast.AlterDefaultPrivileges:
		d.alterDefaultPrivileges(s)
	case *ast.SetOwner:
		d.alterOwner(s)
	case *ast.ReassignOwned:
		d.reassignOwned(s)
	case *ast.DropOwned:
		d.dropOwned(s)
	}
}

// user returns the role that the statement runs for.
func (p *planner) user() catalog.ID { return cmp.Or(p.options.Role, catalog.SuperuserID) }

func (p *planner) deny(format string, args ...any) {
	p.Failf(0, sqlerr.InsufficientPrivilege, format, args...)
}

// role returns the role with a name, or nil after an error.
func (p *planner) role(name ast.RoleName) *catalog.Object {
	role := p.cat().RoleNamed(name.Name)
	switch name.Keyword {
	case ast.CurrentUser:
		role = p.cat().ByID(p.user())
	case ast.SessionUser:
		role = p.cat().ByID(p.options.SessionRole)
	}
	if role == nil {
		p.Failf(0, sqlerr.UndefinedObject, "role %q does not exist", cmp.Or(name.Name, string(name.Keyword)))
	}
	return role
}

// roles returns the ids of those roles that exist, and fails for the others.
func (p *planner) roles(names []ast.RoleName) (ids []catalog.ID) {
	for _, name := range names {
		if role := p.role(name); role != nil {
			ids = append(ids, role.ID)
		}
	}
	return ids
}

// editRole changes a copy of a role's attributes, whose lists and settings are its own.
func (p *planner) editRole(id catalog.ID, change func(*catalog.RoleAttributes)) {
	p.edit(id, func(role *catalog.Object) {
		a := *role.Role
		a.MemberOf, a.DefaultGrants, a.Settings = slices.Clone(a.MemberOf), slices.Clone(a.DefaultGrants), maps.Clone(a.Settings)
		change(&a)
		role.Role = &a
	})
}

// createsRoles reports whether the user has CREATEROLE, which is not inherited.
func (p *planner) createsRoles() bool {
	user := p.cat().ByID(p.user())
	return p.cat().IsSuperuser(p.user()) || user != nil && user.Role.CreateRole
}

// manages reports whether the user may alter, drop and grant a role. CREATEROLE
// stops short of any role that leads to a superuser or to the server's files.
func (p *planner) manages(role catalog.ID) bool {
	return p.cat().IsSuperuser(p.user()) || p.createsRoles() && !slices.ContainsFunc(p.cat().RolesOf(role, false), func(id catalog.ID) bool {
		return id == catalog.CreateConnectorID || p.cat().IsSuperuser(id)
	})
}

// checkRoleName refuses a name that no new role may have.
func (p *planner) checkRoleName(name string) {
	if strings.HasPrefix(name, "pg_") {
		p.Fail(0, sqlerr.New(sqlerr.ReservedName, "role name %q is reserved", name).WithDetail(`Role names starting with "pg_" are reserved.`))
	} else if p.cat().RoleNamed(name) != nil {
		p.Failf(0, sqlerr.DuplicateObject, "role %q already exists", name)
	}
}

func (d *definer) createRole(s *ast.CreateRole) {
	if d.Tag = "CREATE ROLE"; !d.createsRoles() {
		d.deny("permission denied to create role")
	}
	if d.checkRoleName(s.Name); d.failed() {
		return
	}
	role := &catalog.Object{ID: d.cat().LastID() + 1, Kind: catalog.Role, Name: s.Name, Role: &catalog.RoleAttributes{Inherit: true, ConnectionLimit: catalog.NoLimit}}
	d.applyRoleOptions(role.Role, s.Options)
	d.put(role)
	for _, group := range d.roles(s.InRoles) {
		d.addMembers(group, []catalog.ID{role.ID}, false)
	}
	d.addMembers(role.ID, d.roles(s.Admins), true)
	d.addMembers(role.ID, d.roles(s.Members), false)
}

func (d *definer) applyRoleOptions(a *catalog.RoleAttributes, o ast.RoleOptions) {
	for attribute, given := range map[*bool]*bool{&a.Superuser: o.Superuser, &a.Replication: o.Replication, &a.BypassRLS: o.BypassRLS} {
		if given != nil && *given != *attribute && !d.cat().IsSuperuser(d.user()) {
			d.deny("must be superuser to change the SUPERUSER, REPLICATION or BYPASSRLS attribute")
		}
		*attribute = *cmp.Or(given, attribute)
	}
	a.Login, a.Inherit = *cmp.Or(o.Login, &a.Login), *cmp.Or(o.Inherit, &a.Inherit)
	a.CreateRole, a.CreateDB = *cmp.Or(o.CreateRole, &a.CreateRole), *cmp.Or(o.CreateDB, &a.CreateDB)
	if a.ConnectionLimit = *cmp.Or(o.ConnectionLimit, &a.ConnectionLimit); a.ConnectionLimit < catalog.NoLimit {
		d.Failf(0, sqlerr.InvalidParameterValue, "invalid connection limit: %d", a.ConnectionLimit)
	}
	if o.ValidUntil != nil {
		until, err := types.ParseValue(types.Of(types.TimestampTZ), *o.ValidUntil, d.options.Zone)
		if a.ValidUntil = &until.Word; err != nil {
			d.Fail(0, err)
		}
	}
	if o.Password != nil {
		a.Verifier = d.verifier(*o.Password)
	}
}

var md5Hash = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

// verifier returns what is stored for a password, which may be a verifier already.
func (p *planner) verifier(password string) string {
	if _, hashed := credential.ParseVerifier(password); hashed || password == "" {
		return password
	}
	if md5Hash.MatchString(password) {
		p.Fail(0, sqlerr.Unsupported("an MD5 password").WithHint("Give the password itself, or its SCRAM-SHA-256 verifier."))
	}
	verifier, err := credential.NewVerifier(password)
	if err != nil {
		p.Fail(0, err)
	}
	return verifier
}

func (d *definer) alterRole(s *ast.AlterRole) {
	role, o := d.role(s.Role), s.Options
	own := s.RenameTo == "" && o == ast.RoleOptions{Password: o.Password}
	switch d.Tag = "ALTER ROLE"; {
	case role == nil:
	case role.IsBuiltIn() && role.ID != catalog.SuperuserID:
		d.Fail(0, sqlerr.New(sqlerr.ReservedName, "role name %q is reserved", role.Name).WithDetail("Cannot alter reserved roles."))
	case !d.manages(role.ID) && (!own || role.ID != d.user()):
		d.deny("permission denied to alter role %q", role.Name)
	case role.IsBuiltIn() && (s.RenameTo != "" || o.Superuser != nil && !*o.Superuser):
		d.Fail(0, sqlerr.Unsupported("renaming %s, or taking SUPERUSER from it", role.Name).WithHint("To keep it from being used, make it NOLOGIN."))
	case s.RenameTo != "" && (role.ID == d.user() || role.ID == d.options.SessionRole):
		d.Failf(0, sqlerr.FeatureNotSupported, "the current or session user cannot be renamed")
	case s.RenameTo != "":
		d.checkRoleName(s.RenameTo)
		d.edit(role.ID, func(role *catalog.Object) { role.Name = s.RenameTo })
	case s.Set != nil:
		d.editRole(role.ID, func(a *catalog.RoleAttributes) { d.setRoleSetting(a, s.Set) })
	default:
		d.editRole(role.ID, func(a *catalog.RoleAttributes) { d.applyRoleOptions(a, o) })
	}
}

func (d *definer) setRoleSetting(a *catalog.RoleAttributes, set *ast.Set) {
	switch {
	case set.Name == "":
		a.Settings = nil
	case set.Default:
		delete(a.Settings, set.Name)
	default:
		if err := d.options.Settings.CheckSetting(set.Name, set.Value); err != nil {
			d.Fail(0, err)
		}
		if a.Settings == nil {
			a.Settings = map[string]string{}
		}
		a.Settings[set.Name] = set.Value
	}
}

func (d *definer) dropRoles(s *ast.DropRole) {
	if d.Tag = "DROP ROLE"; !d.createsRoles() {
		d.deny("permission denied to drop role")
	}
	for _, name := range s.Roles {
		switch role := d.cat().RoleNamed(name.Name); {
		case name.Keyword != "":
			d.Failf(0, sqlerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		case role == nil:
			d.failOrSkip(s.IfExists, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name.Name))
		case role.ID == d.user() || role.ID == d.options.SessionRole:
			d.Failf(0, sqlerr.ObjectInUse, "the current or session user cannot be dropped")
		case !d.manages(role.ID):
			d.deny("must be superuser to drop role %q", role.Name)
		case role.IsBuiltIn():
			d.Failf(0, sqlerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
		default:
			d.dropRole(role)
		}
	}
}

func (d *definer) dropRole(role *catalog.Object) {
	mentions := func(g catalog.Grant) bool { return g.Grantee == role.ID || g.Grantor == role.ID }
	var reasons []string
	for _, object := range d.cat().Objects() {
		switch {
		case object.Owner == role.ID && object.On == 0:
			reasons = append(reasons, "owner of "+d.describe(object))
		case slices.ContainsFunc(object.Grants, mentions):
			reasons = append(reasons, "privileges for "+d.describe(object))
		case object.Role == nil:
		case slices.ContainsFunc(object.Role.DefaultGrants, func(g catalog.DefaultGrants) bool {
			return (g.Schema == 0 || d.cat().ByID(g.Schema) != nil) && (object == role || slices.ContainsFunc(g.Grants, mentions))
		}):
			reasons = append(reasons, "default privileges on new objects belonging to "+d.describe(object))
		case membership(object.Role, role.ID) >= 0:
			d.editRole(object.ID, func(a *catalog.RoleAttributes) {
				a.MemberOf = slices.DeleteFunc(a.MemberOf, func(m catalog.Membership) bool { return m.Role == role.ID })
			})
		}
	}
	if len(reasons) > 0 {
		d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "role %q cannot be dropped because some objects depend on it", role.Name).
			WithDetail("%s", strings.Join(reasons, "\n")).WithHint("Use REASSIGN OWNED and DROP OWNED first."))
	}
	d.Plan.Catalog = d.cat().Without(role)
}
