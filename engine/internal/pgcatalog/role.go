package pgcatalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// hiddenPassword stands where PostgreSQL has one, whether or not the role does.
const hiddenPassword = "********"

func validUntil(role *catalog.Object) any {
	if role.Role.ValidUntil == nil {
		return nil
	}
	return types.Value{Word: *role.Role.ValidUntil}
}

func settingsOf(role *catalog.Object) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(role.Role.Settings)) {
		list = append(list, name+"="+role.Role.Settings[name])
	}
	return list
}

func roleRow(role *catalog.Object) Row {
	r := role.Role
	return Row{
		"oid": OID(role.ID), "rolname": role.Name, "rolsuper": r.Superuser, "rolinherit": r.Inherit, "rolcreaterole": r.CreateRole,
		"rolcreatedb": r.CreateDB, "rolcanlogin": r.Login, "rolreplication": r.Replication, "rolbypassrls": r.BypassRLS,
		"rolconnlimit": r.ConnectionLimit, "rolvaliduntil": validUntil(role),
	}
}

// pgAuthid has NULL for every password, so that pg_dumpall sets none.
func pgAuthid(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		add(roleRow(role))
	}
}

func pgRoles(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		row := roleRow(role)
		row["rolpassword"], row["rolconfig"] = hiddenPassword, settingsOf(role)
		add(row)
	}
}

func pgUser(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		if r := role.Role; r.Login {
			add(Row{
				"usename": role.Name, "usesysid": OID(role.ID), "usecreatedb": r.CreateDB, "usesuper": r.Superuser, "userepl": r.Replication,
				"usebypassrls": r.BypassRLS, "passwd": hiddenPassword, "valuntil": validUntil(role), "useconfig": settingsOf(role),
			})
		}
	}
}

func pgGroup(s system, add func(Row)) {
	roles := s.all(catalog.Role)
	for _, group := range roles {
		members := []uint32{}
		for _, role := range roles {
			if slices.ContainsFunc(role.Role.MemberOf, func(m catalog.Membership) bool { return m.Role == group.ID }) {
				members = append(members, OID(role.ID))
			}
		}
		if !group.Role.Login {
			add(Row{"groname": group.Name, "grosysid": OID(group.ID), "grolist": members})
		}
	}
}

func pgAuthMembers(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		for _, m := range role.Role.MemberOf {
			add(Row{"roleid": OID(m.Role), "member": OID(role.ID), "grantor": OID(m.Grantor), "admin_option": m.Admin})
		}
	}
}

func pgDBRoleSetting(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		if settings := settingsOf(role); settings != nil {
			add(Row{"setrole": OID(role.ID), "setconfig": settings})
		}
	}
}

func pgDefaultACL(s system, add func(Row)) {
	letters := map[catalog.Kind]string{catalog.Table: "r", catalog.Sequence: "S", catalog.Function: "f", catalog.Type: "T", catalog.Schema: "n"}
	// The ids only have to differ, and to be those of a user's objects.
	oid := types.FirstUserOID
	for _, role := range s.all(catalog.Role) {
		for _, d := range role.Role.DefaultGrants {
			oid++
			add(Row{
				"oid": oid, "defaclrole": OID(role.ID), "defaclnamespace": OID(d.Schema), "defaclobjtype": letters[d.Kind],
				"defaclacl": append([]string{}, s.acl(d.Grants)...),
			})
		}
	}
}

// acl writes grants as aclitems. It is nil for nil, which stands for the usual ones.
func (s system) acl(grants []catalog.Grant) []string {
	if grants == nil {
		return nil
	}
	items := make([]string, len(grants))
	for i, grant := range grants {
		items[i] = s.aclName(grant.Grantee) + "=" + grant.Privileges.Letters(grant.Grantable) + "/" + s.aclName(grant.Grantor)
	}
	return items
}

func (s system) aclName(id catalog.ID) string {
	role := s.ByID(id)
	if role == nil {
		return ""
	}
	plain := func(r rune) bool {
		return r == '_' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
	}
	if strings.TrimFunc(role.Name, plain) == "" {
		return role.Name
	}
	return `"` + strings.ReplaceAll(role.Name, `"`, `""`) + `"`
}

// cutACLName reads the role that an aclitem's text starts with.
func (s system) cutACLName(text string) (role catalog.ID, rest string) {
	var name []byte
	for quoted := false; text != "" && (quoted || text[0] != '='); text = text[1:] {
		if text[0] == '"' && (!quoted || !strings.HasPrefix(text, `""`)) {
			quoted = !quoted
			continue
		}
		text = pick(text[0] == '"', text[1:], text)
		name = append(name, text[0])
	}
	if found := s.RoleNamed(string(name)); found != nil {
		role = found.ID
	}
	return role, strings.TrimPrefix(text, "=")
}

// explodeACL is aclexplode, for one item.
func (s system) explodeACL(item string) (rows [][]any) {
	grantee, rest := s.cutACLName(item)
	letters, rest, _ := strings.Cut(rest, "/")
	grantor, _ := s.cutACLName(rest)
	for i := range len(letters) {
		var privilege catalog.Privileges
		if privilege.UnmarshalText([]byte{letters[i]}) == nil {
			rows = append(rows, []any{OID(grantor), OID(grantee), privilege.Names()[0], strings.HasPrefix(letters[i+1:], "*")})
		}
	}
	return rows
}
