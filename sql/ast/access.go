package ast

// Access is a Definition about roles, owners or privileges. They are the types in this file.
type Access interface {
	Definition
	access()
}

// AccessSource is embedded by every Access.
type AccessSource struct{ Source }

func (*AccessSource) definition() {}
func (*AccessSource) access()     {}

// RoleName names a role, or else has a Keyword.
type RoleName struct {
	Name    string
	Keyword RoleKeyword
}

// RoleKeyword stands for a role.
type RoleKeyword string

// The keywords that stand for roles.
const (
	CurrentUser RoleKeyword = "current_user"
	SessionUser RoleKeyword = "session_user"
	Public      RoleKeyword = "public"
)

// RoleOptions are those of CREATE ROLE and ALTER ROLE. Nil is an option that was not given.
type RoleOptions struct {
	Superuser, Login, Inherit, CreateRole, CreateDB, Replication, BypassRLS *bool
	ConnectionLimit                                                         *int
	// Password is empty for NULL. It is masked in the statement's text.
	Password, ValidUntil *string
}

// CreateRole is CREATE ROLE, USER or GROUP.
type CreateRole struct {
	AccessSource
	Name                     string
	Options                  RoleOptions
	InRoles, Members, Admins []RoleName
}

// AlterRole is ALTER ROLE, with Options, RenameTo or Set.
type AlterRole struct {
	AccessSource
	Role     RoleName
	Options  RoleOptions
	RenameTo string
	Set      *Set
}

// DropRole is DROP ROLE.
type DropRole struct {
	AccessSource
	Roles    []RoleName
	IfExists bool
}

// GrantRole is GRANT or REVOKE of membership.
type GrantRole struct {
	AccessSource
	Revoke         bool
	Roles, Members []RoleName
	// Admin is WITH ADMIN OPTION, or ADMIN OPTION FOR.
	Admin bool
}

// Named is an object's name, with the parameters of a function if they were given.
type Named struct {
	Name      Name
	Signature *Signature
}

// Grant is GRANT or REVOKE of privileges.
type Grant struct {
	AccessSource
	Revoke bool
	// Privileges is nil for ALL.
	Privileges []string
	// Kind is "table" for any relation.
	Kind ObjectKind
	// Objects is empty if the statement is about all those of the kind in Schemas.
	Objects  []Named
	Schemas  []string
	Grantees []RoleName
	// GrantOption is WITH GRANT OPTION, or GRANT OPTION FOR.
	GrantOption, Cascade bool
}

// AlterDefaultPrivileges applies Grant to what Owners will create, in its Schemas or anywhere.
type AlterDefaultPrivileges struct {
	AccessSource
	Owners []RoleName
	Grant  *Grant
}

// SetOwner is ALTER … OWNER TO.
type SetOwner struct {
	AccessSource
	Kind ObjectKind
	Named
	IfExists bool
	Owner    RoleName
}

// ReassignOwned is REASSIGN OWNED.
type ReassignOwned struct {
	AccessSource
	Owners []RoleName
	To     RoleName
}

// DropOwned is DROP OWNED.
type DropOwned struct {
	AccessSource
	Owners  []RoleName
	Cascade bool
}
