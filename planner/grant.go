package planner

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (d *definer) warn(code sqlerr.Code, format string, args ...any) {
	d.Warnings = append(d.Warnings, sqlerr.New(code, format, args...))
}

// grantKind returns the kind under which ALL … IN SCHEMA and default privileges know an object.
func grantKind(kind catalog.Kind) catalog.Kind {
	if kind.Privileges() == catalog.Table.Privileges() {
		return catalog.Table
	}
	return kind
}

// findNamed returns an object, or nil after an error. As in PostgreSQL, "table" stands for any relation.
func (p *planner) findNamed(kind ast.ObjectKind, named ast.Named) *catalog.Object {
	if kind == "table" {
		return p.ownRelation(named.Name)
	}
	object, err := p.find(catalog.Kind(kind), named.Name, named.Signature)
	if err != nil {
		p.Fail(0, err)
	}
	return object
}

func (p *planner) schemas(names []string) (schemas []*catalog.Object) {
	for _, name := range names {
		if schema := p.findNamed("schema", ast.Named{Name: ast.Name{Name: name}}); schema != nil {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

func (p *planner) grantees(s *ast.Grant) (ids []catalog.ID) {
	for _, name := range s.Grantees {
		if name.Keyword != ast.Public {
			ids = append(ids, p.roles([]ast.RoleName{name})...)
		} else if ids = append(ids, catalog.Public); s.GrantOption && !s.Revoke {
			p.Failf(0, sqlerr.InvalidGrantOperation, "grant options can only be granted to roles")
		}
	}
	return ids
}

// privileges returns those that a statement names, all of which must apply to a kind.
func (p *planner) privileges(s *ast.Grant, kind catalog.Kind) (named catalog.Privileges) {
	if s.Privileges == nil {
		return kind.Privileges()
	}
	for _, name := range s.Privileges {
		privilege := catalog.PrivilegeNamed(name)
		if named |= privilege; privilege == 0 {
			p.Failf(0, sqlerr.SyntaxError, "unrecognized privilege type %q", name)
		} else if privilege&kind.Privileges() == 0 {
			p.Failf(0, sqlerr.InvalidGrantOperation, "invalid privilege type %s for %s", strings.ToUpper(name), kind)
		}
	}
	return named
}

func (d *definer) grant(s *ast.Grant) {
	if d.Tag = "GRANT"; s.Revoke {
		d.Tag = "REVOKE"
	}
	var objects []*catalog.Object
	for _, named := range s.Objects {
		objects = append(objects, d.findNamed(s.Kind, named))
	}
	for _, schema := range d.schemas(s.Schemas) {
		d.RequireInSchema(schema.Name, catalog.Usage)
		objects = append(objects, slices.DeleteFunc(d.cat().Objects(), func(o *catalog.Object) bool {
			return o.Schema != schema.Name || grantKind(o.Kind) != catalog.Kind(s.Kind)
		})...)
	}
	grantees := d.grantees(s)
	for i := 0; i < len(objects) && !d.failed(); i++ {
		d.grantOn(d.cat().ByID(objects[i].ID), s, grantees)
	}
}

func (d *definer) grantOn(object *catalog.Object, s *ast.Grant, grantees []catalog.ID) {
	if object.Kind.Privileges() == 0 {
		d.Failf(0, sqlerr.WrongObjectType, "%q is %s, which has no privileges to grant", object.Name, object.Kind.WithArticle())
	}
	wanted := d.privileges(s, object.Kind)
	grantor, allowed := d.grantor(object, wanted)
	code, verb := sqlerr.PrivilegeNotGranted, "were granted"
	if s.Revoke {
		code, verb = sqlerr.PrivilegeNotRevoked, "could be revoked"
	}
	switch {
	case allowed == 0:
		d.Require(object, object.Kind.Privileges())
		d.warn(code, "no privileges %s for %q", verb, object.Name)
		return
	case allowed != wanted && s.Privileges != nil:
		d.warn(code, "not all privileges %s for %q", verb, object.Name)
	}
	grants := applyGrant(d.cat().GrantsOn(object), s, grantees, grantor, allowed)
	grants, lost := supported(grants, d.cat().OwnerOf(object))
	if lost && !s.Cascade {
		d.Fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too."))
	}
	d.annotate(object.ID, func(object *catalog.Object) { object.Grants = grants })
}

// grantor returns the role in whose name the user can grant the most of some privileges, and those.
func (p *planner) grantor(object *catalog.Object, wanted catalog.Privileges) (best catalog.ID, allowed catalog.Privileges) {
	if p.cat().Owns(p.user(), object) {
		return p.cat().OwnerOf(object), wanted
	}
	for _, role := range p.cat().RolesOf(p.user(), true) {
		var grantable catalog.Privileges
		for _, grant := range object.Grants {
			if grant.Grantee == role {
				grantable |= grant.Grantable & wanted
			}
		}
		if bits.OnesCount16(uint16(grantable)) > bits.OnesCount16(uint16(allowed)) {
			best, allowed = role, grantable
		}
	}
	return best, allowed
}

// applyGrant returns grants, never nil, once a grantor has given or taken some privileges.
func applyGrant(grants []catalog.Grant, s *ast.Grant, grantees []catalog.ID, grantor catalog.ID, privileges catalog.Privileges) []catalog.Grant {
	grants = append([]catalog.Grant{}, grants...)
	for _, grantee := range grantees {
		grant := grantBetween(&grants, grantor, grantee)
		switch {
		case s.Revoke && s.GrantOption:
			grant.Grantable &^= privileges
		case s.Revoke:
			grant.Privileges, grant.Grantable = grant.Privileges&^privileges, grant.Grantable&^privileges
		case s.GrantOption:
			grant.Privileges, grant.Grantable = grant.Privileges|privileges, grant.Grantable|privileges
		default:
			grant.Privileges |= privileges
		}
	}
	return slices.DeleteFunc(grants, isEmpty)
}

func isEmpty(grant catalog.Grant) bool { return grant.Privileges == 0 }

// grantBetween returns the entry for two roles, which it adds if need be.
func grantBetween(grants *[]catalog.Grant, grantor, grantee catalog.ID) *catalog.Grant {
	i := slices.IndexFunc(*grants, func(g catalog.Grant) bool { return g.Grantor == grantor && g.Grantee == grantee })
	if i < 0 {
		i, *grants = len(*grants), append(*grants, catalog.Grant{Grantor: grantor, Grantee: grantee})
	}
	return &(*grants)[i]
}

// mergeGrant adds a grant to whatever its grantor has already given its grantee.
func mergeGrant(grants *[]catalog.Grant, grant catalog.Grant) {
	merged := grantBetween(grants, grant.Grantor, grant.Grantee)
	merged.Privileges, merged.Grantable = merged.Privileges|grant.Privileges, merged.Grantable|grant.Grantable
}

// supported takes out of grants, in place, whatever no chain of grant options leads
// to from the owner, and reports whether there was any.
func supported(grants []catalog.Grant, owner catalog.ID) (kept []catalog.Grant, lost bool) {
	grantable := map[catalog.ID]catalog.Privileges{owner: ^catalog.Privileges(0)}
	for grown := true; grown; {
		grown = false
		for _, grant := range grants {
			if gained := grant.Grantable & grantable[grant.Grantor] &^ grantable[grant.Grantee]; gained != 0 {
				grantable[grant.Grantee], grown = grantable[grant.Grantee]|gained, true
			}
		}
	}
	for i, grant := range grants {
		grants[i].Privileges &= grantable[grant.Grantor]
		grants[i].Grantable &= grantable[grant.Grantor]
		lost = lost || grants[i] != grant
	}
	return slices.DeleteFunc(grants, isEmpty), lost
}
