package catalog

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
)

// The built-in objects. Their ids are stored, and are below those of users' objects.
const (
	// SuperuserID is the role that owns whatever names no other owner.
	SuperuserID ID = 970 + iota
	DatabaseID
	PublicSchemaID
	// DatabaseOwnerID has one implicit member, the owner of the database.
	DatabaseOwnerID
	ReadAllDataID
	WriteAllDataID
	// CreateConnectorID may create what reaches the server's files and network.
	CreateConnectorID
)

// Public stands for every role, where a role's id is wanted.
const Public ID = 0

// The names of the built-in superuser and of the one database.
const (
	SuperuserName = "freshet"
	DatabaseName  = ast.DatabaseName
)

// RoleAttributes is what a role may do besides its grants. Its form in JSON is stored.
type RoleAttributes struct {
	Superuser  bool `json:"superuser,omitempty"`
	Login      bool `json:"login,omitempty"`
	Inherit    bool `json:"inherit,omitempty"`
	CreateRole bool `json:"create_role,omitempty"`
	// These three are kept for tools that set them, and allow nothing.
	CreateDB    bool `json:"create_db,omitempty"`
	Replication bool `json:"replication,omitempty"`
	BypassRLS   bool `json:"bypass_rls,omitempty"`
	// ConnectionLimit is NoLimit, or how many sessions the role may have.
	ConnectionLimit int `json:"connection_limit"`
	// Verifier is the password's SCRAM verifier, or empty. No table may show it.
	Verifier string `json:"verifier,omitempty"`
	// ValidUntil is when the password expires, as the word of a timestamptz, or nil.
	ValidUntil *int64 `json:"valid_until,omitempty"`
	// Settings are those that the role's sessions start with.
	Settings map[string]string `json:"settings,omitempty"`
	MemberOf []Membership      `json:"member_of,omitempty"`
	// DefaultGrants are those that the role's new objects start with.
	DefaultGrants []DefaultGrants `json:"default_grants,omitempty"`
}

// NoLimit is the ConnectionLimit of a role that has none.
const NoLimit = -1

// Membership makes a role a member of another.
type Membership struct {
	Role    ID `json:"role"`
	Grantor ID `json:"grantor"`
	// Admin lets the member grant the role to others.
	Admin bool `json:"admin,omitempty"`
}

// DefaultGrants is the outcome of ALTER DEFAULT PRIVILEGES for one kind of object.
type DefaultGrants struct {
	// Kind is Table for every relation but a sequence.
	Kind Kind `json:"kind"`
	// With a Schema, Grants add to the usual ones there. Without, they replace them.
	Schema ID      `json:"schema,omitempty"`
	Grants []Grant `json:"grants"`
}

// BuiltIn returns the roles, the database and the public schema as they are at first.
func BuiltIn() []*Object {
	predefined := func(id ID, name string) *Object {
		return &Object{ID: id, Kind: Role, Name: name, Role: &RoleAttributes{Inherit: true, ConnectionLimit: NoLimit}}
	}
	return []*Object{
		{ID: SuperuserID, Kind: Role, Name: SuperuserName, Role: &RoleAttributes{
			Superuser: true, Login: true, Inherit: true, CreateRole: true, CreateDB: true, Replication: true, BypassRLS: true, ConnectionLimit: NoLimit,
		}},
		{ID: DatabaseID, Kind: Database, Name: DatabaseName},
		{ID: PublicSchemaID, Kind: Schema, Name: PublicSchema, Owner: DatabaseOwnerID, Grants: []Grant{
			{Grantee: DatabaseOwnerID, Grantor: DatabaseOwnerID, Privileges: Usage | Create},
			{Grantee: Public, Grantor: DatabaseOwnerID, Privileges: Usage},
		}},
		predefined(DatabaseOwnerID, "pg_database_owner"),
		predefined(ReadAllDataID, "pg_read_all_data"),
		predefined(WriteAllDataID, "pg_write_all_data"),
		predefined(CreateConnectorID, "pg_create_connector"),
	}
}

// IsBuiltIn reports whether the object is one of BuiltIn.
func (o *Object) IsBuiltIn() bool { return o.ID >= SuperuserID && o.ID <= CreateConnectorID }

// RoleNamed returns a role, or nil.
func (c *Catalog) RoleNamed(name string) *Object { return c.Find(Roles, nil, "", name) }

// IsSuperuser reports whether a role passes every check.
func (c *Catalog) IsSuperuser(role ID) bool {
	object := c.byID[role]
	return role == SuperuserID || object != nil && object.Role.Superuser
}

// IsMember reports whether member may SET ROLE to role.
func (c *Catalog) IsMember(member, role ID) bool {
	return c.IsSuperuser(member) || slices.Contains(c.RolesOf(member, false), role)
}

// Inherits reports whether member has the privileges of role without SET ROLE.
func (c *Catalog) Inherits(member, role ID) bool {
	return c.IsSuperuser(member) || slices.Contains(c.RolesOf(member, true), role)
}

// Administers reports whether member holds role WITH ADMIN OPTION.
func (c *Catalog) Administers(member, role ID) bool {
	return c.IsSuperuser(member) || slices.ContainsFunc(c.objects(c.RolesOf(member, false)), func(o *Object) bool {
		return slices.ContainsFunc(o.Role.MemberOf, func(m Membership) bool { return m.Role == role && m.Admin })
	})
}

// RolesOf returns a role and those that it belongs to at any depth, nearest first.
// If inherited is set, the walk stops at a role that is NOINHERIT.
func (c *Catalog) RolesOf(member ID, inherited bool) []ID {
	if c.byID[member] == nil {
		return nil
	}
	roles := []ID{member}
	for i := 0; i < len(roles); i++ {
		attributes := c.byID[roles[i]].Role
		if inherited && !attributes.Inherit {
			continue
		}
		for _, membership := range attributes.MemberOf {
			if !slices.Contains(roles, membership.Role) {
				roles = append(roles, membership.Role)
			}
		}
		if roles[i] == c.OwnerOf(c.byID[DatabaseID]) {
			roles = append(roles, DatabaseOwnerID)
		}
	}
	return roles
}
