package planner

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (d *definer) alterDefaultPrivileges(s *ast.AlterDefaultPrivileges) {
	d.Tag = "ALTER DEFAULT PRIVILEGES"
	kind, owners, schemas := catalog.Kind(s.Grant.Kind), s.Owners, []catalog.ID{0}
	if owners == nil {
		owners = []ast.RoleName{{Keyword: ast.CurrentUser}}
	}
	if s.Grant.Schemas != nil {
		if schemas = nil; kind == catalog.Schema {
			d.Failf(0, sqlerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
		}
		for _, schema := range d.schemas(s.Grant.Schemas) {
			schemas = append(schemas, schema.ID)
		}
	}
	grantees, privileges := d.grantees(s.Grant), d.privileges(s.Grant, kind)
	for _, owner := range d.roles(owners) {
		d.requireMember(owner)
		for _, schema := range schemas {
			grants := applyGrant(d.defaultGrants(owner, kind, schema), s.Grant, grantees, owner, privileges)
			d.setDefaultGrants(owner, catalog.DefaultGrants{Kind: kind, Schema: schema, Grants: grants})
		}
	}
}

// unalteredGrants returns the default grants that need no entry.
func unalteredGrants(owner catalog.ID, kind catalog.Kind, schema catalog.ID) []catalog.Grant {
	if schema != 0 {
		return nil
	}
	return catalog.UsualGrants(kind, owner)
}

func (p *planner) defaultGrants(owner catalog.ID, kind catalog.Kind, schema catalog.ID) []catalog.Grant {
	for _, entry := range p.cat().ByID(owner).Role.DefaultGrants {
		if entry.Kind == kind && entry.Schema == schema {
			return entry.Grants
		}
	}
	return unalteredGrants(owner, kind, schema)
}

// setDefaultGrants also forgets the entries for schemas that are gone.
func (p *planner) setDefaultGrants(owner catalog.ID, entry catalog.DefaultGrants) {
	p.editRole(owner, func(a *catalog.RoleAttributes) {
		a.DefaultGrants = slices.DeleteFunc(a.DefaultGrants, func(old catalog.DefaultGrants) bool {
			return old.Kind == entry.Kind && old.Schema == entry.Schema || old.Schema != 0 && p.cat().ByID(old.Schema) == nil
		})
		if !sameGrants(entry.Grants, unalteredGrants(owner, entry.Kind, entry.Schema)) {
			a.DefaultGrants = append(a.DefaultGrants, entry)
		}
	})
}

func sameGrants(a, b []catalog.Grant) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(grant catalog.Grant) bool { return !slices.Contains(b, grant) })
}

// firstGrants returns the Grants of a new object.
func (p *planner) firstGrants(object *catalog.Object) []catalog.Grant {
	kind := grantKind(object.Kind)
	if kind.Privileges() == 0 || len(p.cat().ByID(object.Owner).Role.DefaultGrants) == 0 {
		return nil
	}
	grants := append([]catalog.Grant{}, p.defaultGrants(object.Owner, kind, 0)...)
	if schema := p.cat().Find(catalog.Schemas, nil, "", object.Schema); schema != nil {
		for _, grant := range p.defaultGrants(object.Owner, kind, schema.ID) {
			mergeGrant(&grants, grant)
		}
	}
	if sameGrants(grants, catalog.UsualGrants(kind, object.Owner)) {
		return nil
	}
	return grants
}
