package pgcatalog

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// This file has the input and output of regclass and its kin.

// LookUp implements that of functions.System.
func LookUp(session Session, kind types.Kind, text string) (uint32, error) {
	if text == "-" {
		return 0, nil
	}
	if text != "" && strings.Trim(text, "0123456789") == "" {
		oid, err := types.ParseValue(types.Of(types.OID), text, nil)
		return uint32(oid.Word), err
	}
	return systemOf(session).lookUp(kind, text)
}

// NameOf implements that of functions.System.
func NameOf(session Session, kind types.Kind, oid uint32) string {
	return systemOf(session).nameOf(kind, oid)
}

func (s system) lookUp(kind types.Kind, text string) (uint32, error) {
	switch kind {
	case types.RegType:
		return s.typeNamed(text)
	case types.RegProcedure:
		return s.procedureWithSignature(text)
	}
	name, err := ast.ParseName(text)
	switch {
	case err != nil:
		return 0, err
	case kind == types.RegClass:
		r, err := s.relationNamed(name)
		return r.oid, err
	case kind == types.RegProc:
		found := s.proceduresNamed(name)
		if len(found) == 0 {
			return 0, sqlerr.New(sqlerr.UndefinedFunction, `function "%s" does not exist`, text)
		} else if len(found) > 1 {
			return 0, sqlerr.New(sqlerr.AmbiguousFunction, `more than one function named "%s"`, text)
		}
		return found[0].oid, nil
	case name.Schema != "":
		return 0, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	case kind == types.RegNamespace:
		return s.existingSchema(name.Name)
	}
	role, err := s.existingRole(name.Name)
	return OID(role), err
}

func (s system) existingSchema(name string) (uint32, error) {
	if oid := s.schemaOID(name); oid != 0 {
		return oid, nil
	}
	return 0, sqlerr.New(sqlerr.InvalidSchemaName, `schema "%s" does not exist`, name)
}

func (s system) existingRole(name string) (catalog.ID, error) {
	if role := s.RoleNamed(name); role != nil {
		return role.ID, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, `role "%s" does not exist`, name)
}

func (s system) relationNamed(name ast.Name) (relation, error) {
	o, facet := s.Find(catalog.Relations, s.Path, name.Schema, name.Name), catalog.Itself
	if o == nil {
		o, facet = s.KeyNamed(s.Path, name.Schema, name.Name), catalog.KeyIndex
	}
	if o != nil {
		if r, ok := relationOf(o, facet); ok {
			return r, nil
		}
	}
	return relation{}, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" does not exist`, name)
}

func (s system) typeNamed(text string) (uint32, error) {
	name, err := postgres.ParseType(text)
	if err != nil {
		return 0, err
	}
	list := builtInTypes()
	if i := slices.IndexFunc(list, func(t listedType) bool { return t.name == name.Name }); i < 0 || name.Schema != "" && name.Schema != list[i].schema {
		list = nil
		for _, written := range []string{name.Name, strings.TrimPrefix(name.Name, "_")} {
			for _, namespace := range []catalog.Namespace{catalog.Types, catalog.Relations} {
				if o := s.Find(namespace, s.Path, name.Schema, written); o != nil {
					list = append(list, typesOf(o)...)
				}
			}
		}
	}
	for _, t := range list {
		if oid := pick(name.Array, t.array, t.oid); t.name == name.Name && oid != 0 {
			return oid, nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, `type "%s%s" does not exist`, ast.Name{Schema: name.Schema, Name: name.Name}, pick(name.Array, "[]", ""))
}

// onPath reports whether names are looked for in a schema.
func (s system) onPath(schema string) bool {
	return schema == catalog.PostgresSchema || slices.Contains(s.Path, schema)
}

func (s system) proceduresNamed(name ast.Name) (found []procedure) {
	for _, p := range builtInFunctions().list {
		if p.name == name.Name && (p.schema == name.Schema || name.Schema == "" && s.onPath(p.schema)) {
			found = append(found, p)
		}
	}
	for _, schema := range pick(name.Schema == "", s.Path, []string{name.Schema}) {
		for _, function := range s.Named(catalog.Functions, schema, name.Name) {
			found = append(found, procedureOf(function))
		}
	}
	return found
}

func (s system) procedureWithSignature(text string) (uint32, error) {
	written, list, _ := strings.Cut(text, "(")
	list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
	if !closed {
		return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, "expected a function's name, and the types of its parameters in parentheses")
	}
	name, err := ast.ParseName(written)
	if err != nil {
		return 0, err
	}
	depth := 0
	var parameters []uint32
	for _, parameter := range strings.FieldsFunc(strings.TrimSpace(list), func(r rune) bool {
		depth += pick(r == '(', 1, 0) - pick(r == ')', 1, 0)
		return r == ',' && depth == 0
	}) {
		t, err := s.typeNamed(parameter)
		if err != nil {
			return 0, err
		}
		parameters = append(parameters, t)
	}
	for _, p := range s.proceduresNamed(name) {
		if slices.Equal(p.parameters, parameters) {
			return p.oid, nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedFunction, `function "%s" does not exist`, text)
}

func (s system) nameOf(kind types.Kind, oid uint32) string {
	if oid == 0 {
		return ""
	}
	switch kind {
	case types.RegClass:
		if r, ok := s.relation(oid); ok {
			return pick(r.isKey, s.NameIn(r.Schema, r.name), s.Name(r.Object))
		}
	case types.RegType:
		if _, ok := s.listedType(oid); ok {
			return s.formatType(oid, nil)
		}
	case types.RegProc, types.RegProcedure:
		if p, ok := s.procedure(oid); ok {
			return s.procedureName(p, kind == types.RegProcedure)
		}
	case types.RegNamespace:
		if name := s.schemaName(oid); name != "" {
			return quote(name)
		}
	case types.RegRole:
		if role := s.object(oid, catalog.Role); role != nil {
			return quote(role.Name)
		}
	}
	return ""
}

func (s system) procedureName(p procedure, withSignature bool) string {
	name := pick(s.onPath(p.schema), quote(p.name), catalog.Qualified(p.schema, p.name))
	if !withSignature {
		return name
	}
	list := make([]string, len(p.parameters))
	for i, t := range p.parameters {
		list[i] = s.formatType(t, nil)
	}
	return name + "(" + strings.Join(list, ",") + ")"
}
