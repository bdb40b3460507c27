package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Privileges is a set of the things that GRANT allows.
type Privileges uint16

// The privileges, in the order of their letters in an aclitem.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	Reference
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
)

const privilegeLetters = "arwdDxtXUCTc"

var privilegeNames = strings.Fields("INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER EXECUTE USAGE CREATE TEMPORARY CONNECT")

// PrivilegeNamed returns the privilege with a keyword, in any case, or none.
func PrivilegeNamed(name string) Privileges {
	if name = strings.ToUpper(name); name == "TEMP" {
		return Temporary
	}
	if i := slices.Index(privilegeNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Names returns the keyword of each privilege.
func (p Privileges) Names() (names []string) {
	for i, name := range privilegeNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Letters writes the privileges as an aclitem does, with a star after each that is grantable.
func (p Privileges) Letters(grantable Privileges) string {
	var letters []byte
	for i := range len(privilegeLetters) {
		if p&(1<<i) != 0 {
			letters = append(letters, privilegeLetters[i])
		}
		if p&grantable&(1<<i) != 0 {
			letters = append(letters, '*')
		}
	}
	return string(letters)
}

// MarshalText gives the stored form, which is the letters.
func (p Privileges) MarshalText() ([]byte, error) { return []byte(p.Letters(0)), nil }

// UnmarshalText is the inverse of MarshalText.
func (p *Privileges) UnmarshalText(letters []byte) error {
	*p = 0
	for _, letter := range letters {
		i := strings.IndexByte(privilegeLetters, letter)
		if i < 0 {
			return fmt.Errorf("unknown privilege %q", letter)
		}
		*p |= 1 << i
	}
	return nil
}

// Privileges returns those that GRANT ALL gives on an object of the kind.
func (k Kind) Privileges() Privileges {
	switch k {
	case Table, Source, View, MaterializedView, Status:
		return Insert | Select | Update | Delete | Truncate | Reference | Trigger
	case Sequence:
		return Select | Update | Usage
	case Function:
		return Execute
	case Type, Secret:
		return Usage
	case Schema:
		return Usage | Create
	case Database:
		return Create | Temporary | Connect
	}
	return 0
}

// Grant is what one role has given another on an object. Its form in JSON is stored.
type Grant struct {
	// Grantee may be Public.
	Grantee    ID         `json:"grantee"`
	Grantor    ID         `json:"grantor"`
	Privileges Privileges `json:"privileges"`
	// Grantable has those of Privileges that came WITH GRANT OPTION.
	Grantable Privileges `json:"grantable,omitempty"`
}

// UsualGrants returns those of an object on which nothing has been granted or revoked.
func UsualGrants(kind Kind, owner ID) []Grant {
	own := Grant{Grantee: owner, Grantor: owner, Privileges: kind.Privileges()}
	everyones := map[Kind]Privileges{Function: Execute, Type: Usage, Database: Temporary | Connect, Status: Select}[kind]
	if everyones == 0 {
		return []Grant{own}
	}
	return []Grant{{Grantee: Public, Grantor: owner, Privileges: everyones}, own}
}

// OwnerOf returns the role that owns an object, or the relation that it is a part of.
func (c *Catalog) OwnerOf(o *Object) ID {
	if on := c.byID[o.On]; on != nil {
		o = on
	}
	return cmp.Or(o.Owner, SuperuserID)
}

// GrantsOn returns the grants that are in force on an object. The caller may not change them.
func (c *Catalog) GrantsOn(o *Object) []Grant {
	if o.Grants != nil {
		return o.Grants
	}
	return UsualGrants(o.Kind, c.OwnerOf(o))
}

// Owns reports whether a role may alter and drop an object.
func (c *Catalog) Owns(role ID, o *Object) bool { return c.Inherits(role, c.OwnerOf(o)) }

// Allows reports whether a role, which may be Public, holds any of some privileges on an object.
func (c *Catalog) Allows(role ID, o *Object, wanted Privileges) bool {
	held, _ := c.Held(role, o)
	return held&wanted != 0
}

// Held returns a role's privileges on an object, and those that it may grant.
func (c *Catalog) Held(role ID, o *Object) (held, grantable Privileges) {
	all := o.Kind.Privileges()
	if c.IsSuperuser(role) {
		return all, all
	}
	roles := c.RolesOf(role, true)
	for _, grant := range c.GrantsOn(o) {
		if grant.Grantee == Public || slices.Contains(roles, grant.Grantee) {
			held, grantable = held|grant.Privileges, grantable|grant.Grantable
		}
	}
	if slices.Contains(roles, c.OwnerOf(o)) {
		grantable = all
	}
	for id, privileges := range map[ID]Privileges{ReadAllDataID: Select, WriteAllDataID: Insert | Update | Delete} {
		if o.Kind == Schema {
			privileges = Usage
		}
		if slices.Contains(roles, id) {
			held |= privileges & all
		}
	}
	return held, grantable
}

// AllowsInSchema is Allows for the schema with a name. One that has no Object holds
// system tables, and is open to everyone.
func (c *Catalog) AllowsInSchema(role ID, name string, wanted Privileges) bool {
	schema := c.Find(Schemas, nil, "", name)
	if schema == nil {
		return wanted&Usage != 0 || c.IsSuperuser(role)
	}
	return c.Allows(role, schema, wanted)
}
