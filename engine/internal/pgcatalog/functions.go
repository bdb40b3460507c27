package pgcatalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func init() { functions.Register(Functions()...) }

// Functions returns those that this package adds to SQL.
func Functions() []*functions.Function {
	return slices.Concat(functions.CatalogHelpers(), sessionFunctions(), definitionFunctions(), objectFunctions(), typeFunctions(), visibilityFunctions(), absentFunctions(), sizeFunctions(), privilegeFunctions())
}

func sessionFunctions() []*functions.Function {
	setting := func(s system, a arguments) (any, error) {
		value, err := s.session.Setting(a.text(0))
		if err != nil && a.flag(1) {
			return nil, nil //nolint:nilerr // The call asks for NULL.
		}
		return value, err
	}
	set := seeingNulls(function("set_config(text text bool) text", func(s system, a arguments) (any, error) {
		if a[0].Null {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "SET requires parameter name")
		}
		if err := s.session.Set(a.text(0), pick(a[1].Null, nil, &a[1].Bytes), a.flag(2)); err != nil {
			return nil, err
		}
		return s.session.Setting(a.text(0))
	}))
	set.Volatility, set.Interacts = functions.Volatile, true
	user := func(s system, _ arguments) any { return s.session.User().Name }
	return []*functions.Function{
		set, function("current_setting(text) text", setting), function("current_setting(text bool) text", setting),
		total("current_user() name", user), total("getpgusername() name", user),
		total("session_user() name", func(s system, _ arguments) any { return s.session.SessionUser().Name }),
		total("current_database() name", func(system, arguments) any { return catalog.DatabaseName }),
		total("current_schema() name", func(s system, _ arguments) any { return orNull(append(s.existingPath(), "")[0]) }),
		total("current_schemas(bool) _name", func(s system, a arguments) any {
			if path := s.existingPath(); !a.flag(0) || slices.Contains(path, catalog.PostgresSchema) {
				return path
			}
			return append([]string{catalog.PostgresSchema}, s.existingPath()...)
		}),
		total("pg_backend_pid() int4", func(s system, _ arguments) any { return int32(s.session.ProcessID()) }),
		total("pg_postmaster_start_time() timestamptz", func(s system, _ arguments) any { return s.session.Started() + types.UnixEpochMicros }),
		total("pg_client_encoding() name", func(system, arguments) any { return "UTF8" }),
		total("getdatabaseencoding() name", func(system, arguments) any { return "UTF8" }),
		total("pg_encoding_to_char(int4) name", func(_ system, a arguments) any {
			return map[int64]string{0: "SQL_ASCII", utf8Encoding: "UTF8"}[a[0].Word]
		}),
		total("pg_char_to_encoding(name) int4", func(_ system, a arguments) any {
			return pick(strings.EqualFold(strings.ReplaceAll(a.text(0), "-", ""), "UTF8"), utf8Encoding, -1)
		}),
	}
}

// existingPath is the search path without the schemas that do not exist. It is not nil.
func (s system) existingPath() []string {
	return slices.DeleteFunc(append([]string{}, s.Path...), func(schema string) bool { return s.schemaOID(schema) == 0 })
}

func definitionFunctions() []*functions.Function {
	view := func(s system, oid uint32, pretty bool) (any, error) {
		if view := s.object(oid, catalog.View, catalog.MaterializedView); view != nil {
			return s.viewDefinition(view, pretty)
		}
		return nil, nil
	}
	viewByOID := func(s system, a arguments) (any, error) { return view(s, a.oid(0), a.flag(1)) }
	viewByName := func(s system, a arguments) (any, error) {
		oid, err := s.lookUp(types.RegClass, a.text(0))
		if err != nil {
			return nil, err
		}
		return view(s, oid, a.flag(1))
	}
	constraint := func(s system, a arguments) (any, error) {
		if o, facet := s.ByOID(a.oid(0)); o != nil {
			if c, ok := s.constraintOf(o, facet); ok {
				return s.constraintDefinition(c, a.flag(1))
			}
		}
		return nil, nil
	}
	expression := func(s system, a arguments) (any, error) { return s.expression(a.text(0), a.flag(2)) }
	return []*functions.Function{
		function("pg_get_viewdef(oid) text", viewByOID), function("pg_get_viewdef(oid bool) text", viewByOID),
		function("pg_get_viewdef(oid int4) text", func(s system, a arguments) (any, error) { return view(s, a.oid(0), true) }),
		function("pg_get_viewdef(text) text", viewByName), function("pg_get_viewdef(text bool) text", viewByName),
		function("pg_get_indexdef(oid) text", indexDefinition), function("pg_get_indexdef(oid int4 bool) text", indexDefinition),
		function("pg_get_constraintdef(oid) text", constraint), function("pg_get_constraintdef(oid bool) text", constraint),
		function("pg_get_expr(pg_node_tree oid) text", expression), function("pg_get_expr(pg_node_tree oid bool) text", expression),
		function("pg_get_ruledef(oid) text", ruleDefinition), function("pg_get_ruledef(oid bool) text", ruleDefinition),
		ofProcedure("pg_get_functiondef", system.functionDefinition), ofProcedure("pg_get_function_sqlbody", system.standardBody),
		ofProcedure("pg_get_function_result", func(s system, p procedure) (any, error) { return s.result(p), nil }),
		ofProcedure("pg_get_function_arguments", func(s system, p procedure) (any, error) { return s.arguments(p, true), nil }),
		ofProcedure("pg_get_function_identity_arguments", func(s system, p procedure) (any, error) { return s.arguments(p, false), nil }),
	}
}

func indexDefinition(s system, a arguments) (any, error) {
	switch index, ok := s.relation(a.oid(0)); {
	case !ok || index.kind != indexKind:
		return nil, nil
	case len(a) == 1 || a[1].Word == 0:
		return s.indexDefinition(index, a.flag(2))
	case a[1].Word < 0 || int(a[1].Word) > len(s.indexParts(index)):
		return "", nil
	default:
		return s.indexKey(index, int(a[1].Word)-1, a.flag(2))
	}
}

func ruleDefinition(s system, a arguments) (any, error) {
	view, facet := s.ByOID(a.oid(0))
	if view == nil || facet != catalog.Rule || !(relation{Object: view}).hasQuery() {
		return nil, nil
	}
	query, err := s.viewDefinition(view, a.flag(1))
	return `CREATE RULE "_RETURN" AS` + "\n    ON SELECT TO " + s.Name(view) + " DO INSTEAD " + query, err
}

func ofProcedure(name string, write func(system, procedure) (any, error)) *functions.Function {
	return function(name+"(oid) text", func(s system, a arguments) (any, error) {
		if p, ok := s.procedure(a.oid(0)); ok {
			return write(s, p)
		}
		return nil, nil
	})
}

func objectFunctions() []*functions.Function {
	family := []*functions.Function{
		total("pg_get_userbyid(oid) name", func(s system, a arguments) any {
			if role := s.object(a.oid(0), catalog.Role); role != nil {
				return role.Name
			}
			return "unknown (OID=" + strconv.Itoa(int(a.oid(0))) + ")"
		}),
		total("obj_description(oid) text", func(s system, a arguments) any { return s.description(address{oid: a.oid(0)}) }),
		total("obj_description(oid name) text", func(s system, a arguments) any {
			if s.ByName(catalog.PostgresSchema, a.text(1)) == nil {
				return nil
			}
			return s.description(at(a.text(1), a.oid(0)))
		}),
		total("col_description(oid int4) text", func(s system, a arguments) any {
			return s.description(address{classOID("pg_class"), a.oid(0), int(a[1].Word)})
		}),
		total("shobj_description(oid name) text", func(s system, a arguments) any {
			if o := s.object(a.oid(0), catalog.Role, catalog.Database); o != nil && sharedClasses[o.Kind] == a.text(1) {
				return orNull(o.Comments[""])
			}
			return nil
		}),
		total("pg_relation_is_updatable(regclass bool) int4", func(s system, a arguments) any {
			const everyWrite = 28
			return pick(s.object(a.oid(0), catalog.Table) != nil, everyWrite, 0)
		}),
		total("pg_column_is_updatable(regclass int2 bool) bool", func(s system, a arguments) any { return s.object(a.oid(0), catalog.Table) != nil && a[1].Word > 0 }),
		function("pg_sequence_last_value(regclass) int8", lastValue),
		rowsFunction("pg_get_keywords() word:text catcode:char barelabel:bool catdesc:text baredesc:text", func(system, *functions.Call, int) (rows [][]any) {
			for _, keyword := range postgres.Keywords() {
				rows = append(rows, []any{keyword.Word, keyword.Category, nil, keyword.Meaning, nil})
			}
			return rows
		}),
		function("pg_get_serial_sequence(text text) text", serialSequence),
		eachElement("pg_options_to_table(_text) option_name:text option_value:text", func(_ system, option string) [][]any {
			name, value, given := strings.Cut(option, "=")
			return [][]any{{name, pick[any](given, value, nil)}}
		}),
	}
	for kind := types.RegClass; kind <= types.RegRole; kind++ {
		family = append(family, function("to_"+kind.ShortName()+"(text) "+kind.ShortName(), func(s system, a arguments) (any, error) {
			oid, err := s.lookUp(kind, a.text(0))
			if err != nil && slices.Contains([]sqlerr.Code{sqlerr.SyntaxError, sqlerr.InvalidName, sqlerr.InvalidTextRepresentation}, sqlerr.From(err).Code) {
				return nil, err
			}
			return orNull(oid), nil
		}))
	}
	return family
}

func typeFunctions() []*functions.Function {
	family := []*functions.Function{
		seeingNulls(total("format_type(oid int4) text", func(s system, a arguments) any {
			return pick[any](a[0].Null, nil, s.formatType(a.oid(0), pick(a[1].Null, nil, new(int32(a[1].Word)))))
		})),
		total("oidvectortypes(oidvector) text", func(s system, a arguments) any {
			var names []string
			for _, oid := range types.DecodeArray([]byte(a.text(0))).Elements(types.Of(types.OID)).Words {
				names = append(names, s.formatType(uint32(oid), nil))
			}
			return strings.Join(names, ", ")
		}),
	}
	for name, column := range map[string]string{
		"char_max_length": "character_maximum_length", "char_octet_length": "character_octet_length", "numeric_precision": "numeric_precision",
		"numeric_precision_radix": "numeric_precision_radix", "numeric_scale": "numeric_scale", "datetime_precision": "datetime_precision",
	} {
		family = append(family, total("information_schema._pg_"+name+"(oid int4) int4", func(_ system, a arguments) any {
			t, _ := types.ByOID(a.oid(0))
			return measures(t.WithModifier(int32(a[1].Word)))[column]
		}))
	}
	return family
}

func lastValue(s system, a arguments) (any, error) {
	switch sequence := s.object(a.oid(0), catalog.Sequence); {
	case sequence == nil:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a sequence", s.nameOf(types.RegClass, a.oid(0)))
	case !s.Allows(s.session.User().ID, sequence, catalog.Select|catalog.Usage):
		return nil, catalog.Denied(sequence)
	default:
		last, given := s.session.LastValue(sequence)
		return pick[any](given, last, nil), nil
	}
}

func serialSequence(s system, a arguments) (any, error) {
	name, err := ast.ParseName(a.text(0))
	if err != nil {
		return nil, err
	}
	table, err := s.relationNamed(name)
	if err != nil {
		return nil, err
	}
	ordinal := table.Ordinal(a.text(1))
	if ordinal < 0 {
		return nil, noSuchColumn(table.Object, a.text(1))
	}
	for _, sequence := range s.Parts(table.ID, catalog.Sequence) {
		if sequence.Covers[0] == ordinal {
			return catalog.Qualified(sequence.Schema, sequence.Name), nil
		}
	}
	return nil, nil
}

func noSuchColumn(relation *catalog.Object, name string) error {
	return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, relation.Name)
}

// visibilityFunctions give NULL for an object that does not exist.
func visibilityFunctions() []*functions.Function {
	family := []*functions.Function{
		total("pg_table_is_visible(oid) bool", func(s system, a arguments) any {
			if r, ok := s.relation(a.oid(0)); ok {
				return pick(r.isKey, s.onPath(r.Schema), s.Visible(r.Object))
			}
			return nil
		}),
		total("pg_type_is_visible(oid) bool", func(s system, a arguments) any {
			if t, ok := s.listedType(a.oid(0)); ok {
				return t.object == nil || s.Visible(t.object)
			}
			return nil
		}),
		total("pg_function_is_visible(oid) bool", func(s system, a arguments) any {
			if p, ok := s.procedure(a.oid(0)); ok {
				return s.onPath(p.schema)
			}
			return nil
		}),
	}
	// All of these are in pg_catalog.
	for kind := range strings.FieldsSeq("collation conversion opclass operator opfamily statistics_obj ts_config ts_dict ts_parser ts_template") {
		family = append(family, total("pg_"+kind+"_is_visible(oid) bool", func(system, arguments) any { return true }))
	}
	return family
}

// absentFunctions are about what Freshet lacks or does not measure. Each gives
// what PostgreSQL does for an object that is not there.
func absentFunctions() (family []*functions.Function) {
	for _, signature := range []string{
		"pg_get_triggerdef(oid) text", "pg_get_triggerdef(oid bool) text", "pg_get_partkeydef(oid) text", "pg_get_partition_constraintdef(oid) text",
		"pg_get_statisticsobjdef(oid) text", "pg_get_statisticsobjdef_columns(oid) text", "pg_get_replica_identity_index(regclass) regclass",
		"pg_partition_root(regclass) regclass", "pg_relation_filenode(regclass) oid",
		"pg_tablespace_size(oid) int8", "pg_tablespace_size(name) int8",
	} {
		family = append(family, total(signature, func(system, arguments) any { return nil }))
	}
	ancestors, tree := declare("pg_partition_ancestors(regclass) regclass"), declare("pg_partition_tree(regclass) relid:regclass parentrelid:regclass isleaf:bool level:int4")
	noRows := func(*functions.Call, int32, func() bool) error { return nil }
	ancestors.ResultName, ancestors.Generate, tree.Generate = "relid", noRows, noRows
	return append(family, ancestors, tree,
		total("pg_is_in_recovery() bool", func(system, arguments) any { return false }),
		total("pg_my_temp_schema() oid", func(system, arguments) any { return 0 }),
		total("pg_is_other_temp_schema(oid) bool", func(system, arguments) any { return false }),
		total("pg_relation_is_publishable(regclass) bool", func(system, arguments) any { return false }),
		total("pg_tablespace_location(oid) text", func(system, arguments) any { return "" }))
}
