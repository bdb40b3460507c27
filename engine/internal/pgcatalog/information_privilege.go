package pgcatalog

import "github.com/freshet-db/freshet/sql/catalog"

// This file has the views of information_schema about roles and privileges.

// grantRows calls add with each privilege, among some, that one of the current roles has given or been given on an object.
func (s system) grantRows(o *catalog.Object, among catalog.Privileges, withPublic bool, add func(Row)) {
	user := s.session.User().ID
	for _, grant := range s.GrantsOn(o) {
		public := grant.Grantee == catalog.Public
		if !s.Inherits(user, grant.Grantor) && !pick(public, withPublic, s.Inherits(user, grant.Grantee)) {
			continue
		}
		grantee := "PUBLIC"
		if !public {
			grantee = s.ByID(grant.Grantee).Name
		}
		for _, name := range (grant.Privileges & among).Names() {
			grantable := grant.Grantable&catalog.PrivilegeNamed(name) != 0 || !public && s.Owns(grant.Grantee, o)
			add(Row{"grantor": s.ByID(grant.Grantor).Name, "grantee": grantee, "privilege_type": name, "is_grantable": yesOrNo(grantable)})
		}
	}
}

func tablePrivileges(withPublic bool) lister {
	return func(s system, add func(Row)) {
		for _, r := range s.relations(tableKind, viewKind) {
			s.grantRows(r.Object, r.Kind.Privileges(), withPublic, func(row Row) {
				add(merged(row, naming("table", r.Schema, r.name), Row{"with_hierarchy": yesOrNo(row["privilege_type"] == "SELECT")}))
			})
		}
	}
}

func columnPrivileges(withPublic bool) lister {
	return func(s system, add func(Row)) {
		for _, r := range s.relations(tableKind, viewKind) {
			s.grantRows(r.Object, columnLevel, withPublic, func(row Row) {
				for _, column := range r.Columns {
					add(merged(row, naming("table", r.Schema, r.name), Row{"column_name": column.Name}))
				}
			})
		}
	}
}

func routinePrivileges(withPublic bool) lister {
	return func(s system, add func(Row)) {
		for _, function := range s.all(catalog.Function) {
			s.grantRows(function, catalog.Execute, withPublic, func(row Row) {
				add(merged(row, specificName(procedureOf(function)), naming("routine", function.Schema, function.Name)))
			})
		}
	}
}

func usagePrivileges(withPublic bool) lister {
	return func(s system, add func(Row)) {
		for _, sequence := range s.all(catalog.Sequence) {
			s.grantRows(sequence, catalog.Usage, withPublic, func(row Row) {
				add(merged(row, naming("object", sequence.Schema, sequence.Name), Row{"object_type": "SEQUENCE"}))
			})
		}
	}
}

func enabledRoles(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		if s.Inherits(s.session.User().ID, role.ID) {
			add(Row{"role_name": role.Name})
		}
	}
}

func applicableRoles(s system, add func(Row)) {
	for _, role := range s.all(catalog.Role) {
		for _, m := range role.Role.MemberOf {
			if s.Inherits(s.session.User().ID, role.ID) {
				add(Row{"grantee": role.Name, "role_name": s.ByID(m.Role).Name, "is_grantable": yesOrNo(m.Admin)})
			}
		}
	}
}
