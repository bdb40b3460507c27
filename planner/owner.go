package planner

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// giveOwner completes a new object, or one that takes the place of another with its id.
func (p *planner) giveOwner(object *catalog.Object) {
	if old := p.cat().ByID(object.ID); old != nil {
		p.RequireOwner(old)
		object.Owner, object.Grants = old.Owner, old.Grants
		return
	}
	if p.options.Role == 0 {
		return
	}
	if object.Owner == 0 {
		object.Owner = p.options.Role
	}
	if object.Owner = p.cat().OwnerOf(object); p.cat().ByID(object.Owner) == nil {
		p.deny("the current role has been dropped")
		return
	}
	object.Grants = p.firstGrants(object)
}

// requireDroppable lets the owner of a schema drop whatever is in it.
func (p *planner) requireDroppable(object *catalog.Object) {
	if schema := p.cat().Find(catalog.Schemas, nil, "", object.Schema); schema == nil || !p.cat().Owns(p.user(), schema) {
		p.RequireOwner(object)
	}
}

func (p *planner) requireMember(role catalog.ID) {
	if !p.cat().IsMember(p.user(), role) {
		p.deny("must be member of role %q", p.cat().ByID(role).Name)
	}
}

func (p *planner) requireOnDatabase(privileges catalog.Privileges) {
	if database := p.cat().ByID(catalog.DatabaseID); database != nil {
		p.Require(database, privileges)
	}
}

// requireConnectors guards what reaches the server's files, environment and network.
func (p *planner) requireConnectors(what string) {
	if !p.cat().Inherits(p.user(), catalog.CreateConnectorID) {
		p.Fail(0, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to %s", what).
			WithDetail("It reaches the server's files or network.").WithHint("A superuser can allow that with GRANT pg_create_connector TO the role."))
	}
}

// writable returns the table with a name, on which the role needs a privilege, or nil after an error.
func (p *planner) writable(name ast.Name, verb string, privilege catalog.Privileges) *catalog.Object {
	table := p.Writable(name, verb)
	if table != nil {
		p.requireWrite(table, privilege)
	}
	return table
}

// requireWrite lets only the owners of a table's foreign keys pass over them.
func (p *planner) requireWrite(table *catalog.Object, privilege catalog.Privileges) {
	if p.Require(table, privilege); p.options.IgnoreForeignKeys {
		for _, key := range slices.Concat(p.cat().ForeignKeys(table.ID), p.cat().Referrers(table.ID)) {
			p.RequireOwner(p.cat().ByID(key.On))
		}
	}
}

func (d *definer) alterOwner(s *ast.SetOwner) {
	d.Tag = "ALTER " + strings.ToUpper(string(s.Kind))
	if s.IfExists && d.cat().Find(catalog.Relations, d.SearchPath, s.Name.Schema, s.Name.Name) == nil {
		d.Notices = append(d.Notices, notice(`relation "%s" does not exist, skipping`, s.Name.Name))
		return
	}
	object, owner := d.findNamed(s.Kind, s.Named), d.role(s.Owner)
	if d.failed() {
		return
	}
	switch d.RequireOwner(object); {
	case d.cat().OwnerOf(object) == owner.ID:
	case object.Kind == catalog.Index:
		d.warn(sqlerr.WrongObjectType, "cannot change owner of index %q", object.Name)
	case object.On != 0:
		d.Fail(0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot change owner of %s %q", object.Kind, object.Name).WithHint("Change the owner of its table."))
	default:
		d.setOwner(object, owner.ID)
	}
}

// setOwner hands over an object with its parts, and what its owner has granted and been granted on them.
func (d *definer) setOwner(object *catalog.Object, owner catalog.ID) {
	if d.requireMember(owner); !d.cat().IsSuperuser(d.user()) {
		if object.Kind.Namespace().Global() {
			d.requireOnDatabase(catalog.Create)
		} else if !d.cat().AllowsInSchema(owner, object.Schema, catalog.Create) {
			d.deny("permission denied for schema %s", object.Schema)
		}
	}
	former := d.cat().OwnerOf(object)
	succeed := func(role catalog.ID) catalog.ID {
		if role == former {
			return owner
		}
		return role
	}
	for _, part := range append(d.cat().Dependents(object.ID), object) {
		if part != object && part.On != object.ID {
			continue
		}
		d.edit(part.ID, func(o *catalog.Object) {
			o.Owner, o.Grants = owner, slices.Clip(part.Grants[:0])
			for _, grant := range part.Grants {
				grant.Grantor, grant.Grantee = succeed(grant.Grantor), succeed(grant.Grantee)
				mergeGrant(&o.Grants, grant)
			}
		})
	}
}

// owners returns the roles of REASSIGN OWNED or DROP OWNED, and what they own.
func (d *definer) owners(names []ast.RoleName) (roles []catalog.ID, owned []*catalog.Object) {
	roles = d.roles(names)
	for _, id := range roles {
		if role := d.cat().ByID(id); !d.cat().Inherits(d.user(), id) {
			d.deny("permission denied for the objects of role %q", role.Name)
		} else if role.IsBuiltIn() {
			d.Failf(0, sqlerr.DependentObjectsStillExist, "the objects of role %s are required by the database system", role.Name)
		}
	}
	return roles, slices.DeleteFunc(d.cat().Objects(), func(o *catalog.Object) bool { return o.On != 0 || !slices.Contains(roles, o.Owner) })
}

func (d *definer) reassignOwned(s *ast.ReassignOwned) {
	d.Tag = "REASSIGN OWNED"
	_, owned := d.owners(s.Owners)
	for _, heir := range d.roles([]ast.RoleName{s.To}) {
		for _, object := range owned {
			d.setOwner(object, heir)
		}
	}
}

func (d *definer) dropOwned(s *ast.DropOwned) {
	d.Tag = "DROP OWNED"
	roles, owned := d.owners(s.Owners)
	owned = slices.DeleteFunc(owned, (*catalog.Object).IsBuiltIn)
	var members []*catalog.Object
	for _, object := range owned {
		members = append(members, d.membersOf(object)...)
	}
	d.remove(owned, members, "", s.Cascade)
	held := func(grant catalog.Grant) bool { return slices.Contains(roles, grant.Grantee) }
	for _, object := range d.cat().Objects() {
		if slices.ContainsFunc(object.Grants, held) && d.cat().Owns(d.user(), object) {
			d.edit(object.ID, func(o *catalog.Object) {
				o.Grants, _ = supported(slices.DeleteFunc(slices.Clone(o.Grants), held), d.cat().OwnerOf(o))
			})
		}
		if object.Role == nil {
			continue
		}
		for _, entry := range object.Role.DefaultGrants {
			if entry.Grants = slices.DeleteFunc(slices.Clone(entry.Grants), held); slices.Contains(roles, object.ID) {
				entry.Grants = unalteredGrants(object.ID, entry.Kind, entry.Schema)
			}
			d.setDefaultGrants(object.ID, entry)
		}
	}
}
