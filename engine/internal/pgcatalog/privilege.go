package pgcatalog

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// subject is a kind of object that a has_…_privilege function asks about.
type subject struct {
	privileges catalog.Privileges
	named      func(s system, name string) (uint32, error)
	// find returns the object whose grants count, or nil if there is none.
	find func(s system, oid uint32) *catalog.Object
}

func lookingUp(kind types.Kind) func(system, string) (uint32, error) {
	return func(s system, name string) (uint32, error) { return s.lookUp(kind, name) }
}

func findRelation(s system, oid uint32) *catalog.Object {
	r, _ := s.relation(oid)
	return r.Object
}

// openToAll stands for something built in, on which everyone has the given privileges.
func openToAll(kind catalog.Kind, privileges catalog.Privileges) *catalog.Object {
	return &catalog.Object{Kind: kind, Grants: []catalog.Grant{{Grantee: catalog.Public, Grantor: catalog.SuperuserID, Privileges: privileges}}}
}

const columnLevel = catalog.Select | catalog.Insert | catalog.Update | catalog.Reference

var subjects = map[string]subject{
	"table":      {catalog.Table.Privileges(), lookingUp(types.RegClass), findRelation},
	"any_column": {columnLevel, lookingUp(types.RegClass), findRelation},
	"sequence":   {catalog.Sequence.Privileges(), lookingUp(types.RegClass), func(s system, oid uint32) *catalog.Object { return s.object(oid, catalog.Sequence) }},
	"schema": {catalog.Schema.Privileges(), system.existingSchema, func(s system, oid uint32) *catalog.Object {
		if name := s.schemaName(oid); systemSchemas[name] != 0 {
			return openToAll(catalog.Schema, catalog.Usage)
		}
		return s.object(oid, catalog.Schema)
	}},
	"database": {catalog.Database.Privileges(), func(_ system, name string) (uint32, error) {
		if name != catalog.DatabaseName {
			return 0, sqlerr.New(sqlerr.InvalidCatalogName, `database "%s" does not exist`, name)
		}
		return OID(catalog.DatabaseID), nil
	}, func(s system, oid uint32) *catalog.Object { return s.object(oid, catalog.Database) }},
	"function": {catalog.Execute, lookingUp(types.RegProcedure), func(s system, oid uint32) *catalog.Object {
		p, found := s.procedure(oid)
		return pick(found && p.object == nil, openToAll(catalog.Function, catalog.Execute), p.object)
	}},
	"type": {catalog.Usage, lookingUp(types.RegType), func(s system, oid uint32) *catalog.Object {
		t, found := s.listedType(oid)
		return pick(found && (t.object == nil || t.object.Kind != catalog.Type), openToAll(catalog.Type, catalog.Usage), t.object)
	}},
}

// inquiry is the arguments of a call, which name an object in text or by its object id.
type inquiry struct {
	system
	role catalog.ID
	// rest has the arguments after the role.
	rest arguments
}

// forRoles makes the overloads that take a role's name, its object id, or no role, before other parameters.
func forRoles(name, parameters string, answer func(inquiry) (any, error)) (family []*functions.Function) {
	for _, role := range []string{"", "name ", "oid "} {
		family = append(family, function(name+"("+role+parameters+") bool", func(s system, a arguments) (_ any, err error) {
			q := inquiry{system: s, rest: a[1:]}
			switch {
			case role == "":
				q.role, q.rest = s.session.User().ID, a
			case role == "oid ":
				if found := s.object(a.oid(0), catalog.Role); found != nil {
					q.role = found.ID
				}
			case a.text(0) != "public":
				if q.role, err = s.existingRole(a.text(0)); err != nil {
					return nil, err
				}
			}
			return answer(q)
		}))
	}
	return family
}

func (q inquiry) object(of subject, byName bool) (_ *catalog.Object, err error) {
	oid := q.rest.oid(0)
	if byName {
		oid, err = of.named(q.system, q.rest.text(0))
	}
	return of.find(q.system, oid), err
}

// anyOf reports whether test holds for any of the privileges in the last argument. It
// gives each name in upper case, and whether the right to grant it is meant.
func (q inquiry) anyOf(test func(name string, toGrant bool) (holds, known bool)) (any, error) {
	result := false
	for written := range strings.SplitSeq(q.rest.text(len(q.rest)-1), ",") {
		name, toGrant := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(written)), " WITH GRANT OPTION")
		holds, known := test(name, toGrant)
		if !known {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(written))
		}
		result = result || holds
	}
	return result, nil
}

func (q inquiry) holds(o *catalog.Object, possible catalog.Privileges) (any, error) {
	if o == nil {
		return nil, nil
	}
	held, grantable := q.Held(q.role, o)
	return q.anyOf(func(name string, toGrant bool) (bool, bool) {
		wanted := catalog.PrivilegeNamed(name)
		return pick(toGrant, grantable, held)&wanted != 0, wanted&possible != 0
	})
}

func privilegeFunctions() []*functions.Function {
	family := []*functions.Function{
		function("acldefault(char oid) _aclitem", usualACL),
		eachElement("aclexplode(_aclitem) grantor:oid grantee:oid privilege_type:text is_grantable:bool", system.explodeACL),
	}
	for _, given := range []string{"text", "oid"} {
		for name, of := range subjects {
			family = append(family, forRoles("has_"+name+"_privilege", given+" text", func(q inquiry) (any, error) {
				o, err := q.object(of, given == "text")
				if err != nil {
					return nil, err
				}
				return q.holds(o, of.privileges)
			})...)
		}
		for _, column := range []string{"text", "int2"} {
			family = append(family, forRoles("has_column_privilege", given+" "+column+" text", func(q inquiry) (any, error) {
				switch o, err := q.object(subjects["table"], given == "text"); {
				case err != nil || o == nil:
					return nil, err
				case column == "text" && o.Ordinal(q.rest.text(1)) < 0:
					return nil, noSuchColumn(o, q.rest.text(1))
				case column == "int2" && (q.rest[1].Word < 1 || int(q.rest[1].Word) > len(o.Columns)):
					return nil, nil
				default:
					return q.holds(o, columnLevel)
				}
			})...)
		}
	}
	return slices.Concat(family, forRoles("pg_has_role", "name text", func(q inquiry) (any, error) {
		role, err := q.existingRole(q.rest.text(0))
		if err != nil {
			return nil, err
		}
		return q.hasRole(role)
	}), forRoles("pg_has_role", "oid text", func(q inquiry) (any, error) {
		if role := q.system.object(q.rest.oid(0), catalog.Role); role != nil {
			return q.hasRole(role.ID)
		}
		return q.IsSuperuser(q.role), nil
	}))
}

func (q inquiry) hasRole(role catalog.ID) (any, error) {
	return q.anyOf(func(name string, toGrant bool) (bool, bool) {
		name, toAdminister := strings.CutSuffix(name, " WITH ADMIN OPTION")
		if toGrant || toAdminister {
			return q.Administers(q.role, role), name == "MEMBER" || name == "USAGE"
		}
		return name == "MEMBER" && q.IsMember(q.role, role) || name == "USAGE" && q.Inherits(q.role, role), name == "MEMBER" || name == "USAGE"
	})
}

// usualACL is acldefault. It also knows the kinds of object that Freshet lacks.
func usualACL(s system, a arguments) (any, error) {
	letter := byte(a[0].Word)
	kind, known := map[byte]catalog.Kind{'r': catalog.Table, 's': catalog.Sequence, 'd': catalog.Database, 'f': catalog.Function, 'n': catalog.Schema, 'T': catalog.Type, 'l': catalog.Type}[letter]
	privileges, other := map[byte]catalog.Privileges{'c': 0, 'F': catalog.Usage, 'S': catalog.Usage, 't': catalog.Create, 'L': catalog.Select | catalog.Update}[letter]
	switch owner := s.object(a.oid(1), catalog.Role); {
	case !known && !other:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unrecognized objtype abbreviation: %c", letter)
	case owner == nil:
		return nil, nil
	case known:
		return s.acl(catalog.UsualGrants(kind, owner.ID)), nil
	case privileges == 0:
		return []string{}, nil
	default:
		return s.acl([]catalog.Grant{{Grantee: owner.ID, Grantor: owner.ID, Privileges: privileges}}), nil
	}
}
