package planner

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// membership returns the place of a role among those that a member belongs to directly, or -1.
func membership(member *catalog.RoleAttributes, role catalog.ID) int {
	return slices.IndexFunc(member.MemberOf, func(m catalog.Membership) bool { return m.Role == role })
}

func (d *definer) grantRoles(s *ast.GrantRole) {
	d.Tag = "GRANT ROLE"
	change, members := d.addMembers, d.roles(s.Members)
	if s.Revoke {
		d.Tag, change = "REVOKE ROLE", d.removeMembers
	}
	for _, role := range d.roles(s.Roles) {
		change(role, members, s.Admin)
	}
}

func (p *planner) requireAdmin(role *catalog.Object) {
	if !p.manages(role.ID) && (role.Role.Superuser || !p.cat().Administers(p.user(), role.ID)) {
		p.deny("must have admin option on role %q", role.Name)
	}
}

func (d *definer) addMembers(id catalog.ID, members []catalog.ID, admin bool) {
	role := d.cat().ByID(id)
	for _, memberID := range members {
		member := d.cat().ByID(memberID)
		switch d.requireAdmin(role); {
		case id == catalog.DatabaseOwnerID:
			d.Failf(0, sqlerr.InvalidGrantOperation, "role %q cannot have explicit members", role.Name)
		case member.IsBuiltIn() && memberID != catalog.SuperuserID:
			d.Failf(0, sqlerr.InvalidGrantOperation, "role %q cannot be a member of any role", member.Name)
		case slices.Contains(d.cat().RolesOf(id, false), memberID):
			d.Failf(0, sqlerr.InvalidGrantOperation, "role %q is a member of role %q", role.Name, member.Name)
		}
		d.editRole(memberID, func(a *catalog.RoleAttributes) {
			switch i := membership(a, id); {
			case i < 0:
				a.MemberOf = append(a.MemberOf, catalog.Membership{Role: id, Grantor: d.user(), Admin: admin})
			case admin && !a.MemberOf[i].Admin:
				a.MemberOf[i].Admin = true
			default:
				d.Notices = append(d.Notices, notice("role %q is already a member of role %q", member.Name, role.Name))
			}
		})
	}
}

func (d *definer) removeMembers(id catalog.ID, members []catalog.ID, onlyAdmin bool) {
	role := d.cat().ByID(id)
	d.requireAdmin(role)
	for _, member := range members {
		d.editRole(member, func(a *catalog.RoleAttributes) {
			switch i := membership(a, id); {
			case i < 0:
				d.warn(sqlerr.Warning, "role %q is not a member of role %q", d.cat().ByID(member).Name, role.Name)
			case onlyAdmin:
				a.MemberOf[i].Admin = false
			default:
				a.MemberOf = slices.Delete(a.MemberOf, i, i+1)
			}
		})
	}
}
