package catalog

import (
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Need is a privilege that a statement or a definition cannot do without.
type Need struct {
	// The owner of the object Via must hold it or, if Via is zero, Role.
	Role, Via ID
	Object    ID
	// Any one of Privileges will do.
	Privileges Privileges
}

// Check returns the error for the first need that is not met. It passes over objects that are gone.
func (c *Catalog) Check(needs ...Need) error {
	for _, need := range needs {
		object, via, role := c.byID[need.Object], c.byID[need.Via], need.Role
		if via != nil {
			role = c.OwnerOf(via)
		}
		if object == nil || need.Via != 0 && via == nil || c.Allows(role, object, need.Privileges) {
			continue
		}
		if via == nil {
			return Denied(object)
		}
		return Denied(object).WithDetail("The %s %q reads it with the privileges of its owner, %q.", via.Kind, via.Name, c.byID[role].Name)
	}
	return nil
}

// Denied is the error of a role that lacks a privilege on an object.
func Denied(o *Object) *sqlerr.Error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for %s %s", o.Kind, o.Name)
}

// CheckOwner returns an error unless a role may alter and drop an object.
func (c *Catalog) CheckOwner(role ID, o *Object) error {
	if c.Owns(role, o) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "must be owner of %s %s", o.Kind, o.Name)
}

// NeedsOf returns what owners must hold for a materialized view, a source or a
// sink to go on following its inputs, at any depth.
func (c *Catalog) NeedsOf(maintained *Object) (needs []Need) {
	// Functions run for the owner of the caller, and relations are read for that of the reader.
	type visit struct{ object, caller, reader ID }
	visits := []visit{{maintained.ID, maintained.ID, maintained.ID}}
	for i := 0; i < len(visits); i++ {
		at := visits[i]
		for _, used := range c.objects(c.byID[at.object].DependsOn) {
			need, next := Need{Via: at.reader, Object: used.ID, Privileges: Select}, visit{used.ID, used.ID, used.ID}
			switch used.Kind {
			case Type:
				continue
			case Secret:
				// Even that of a function is used for the owner of what names it.
				need.Via, need.Privileges = at.object, Usage
			case Function:
				need.Via, need.Privileges, next.caller, next.reader = at.caller, Execute, at.caller, at.caller
			case View:
				next.caller = at.caller
			}
			if needs = append(needs, need); len(used.DependsOn) > 0 && !slices.Contains(visits, next) {
				visits = append(visits, next)
			}
		}
	}
	return needs
}
