package pgcatalog

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// This file has the views of information_schema about relations and functions.
// Each shows only what the current role owns or has a privilege on.

func yesOrNo(condition bool) string { return pick(condition, "YES", "NO") }

// naming returns the three columns that name an object.
func naming(prefix, schema, name string) Row {
	return Row{prefix + "_catalog": catalog.DatabaseName, prefix + "_schema": schema, prefix + "_name": name}
}

func merged(rows ...Row) Row {
	result := Row{}
	for _, row := range rows {
		maps.Copy(result, row)
	}
	return result
}

func (s system) owned(o *catalog.Object) bool { return s.Owns(s.session.User().ID, o) }

func (s system) accessible(o *catalog.Object, privileges catalog.Privileges) bool {
	return s.owned(o) || s.Allows(s.session.User().ID, o, privileges)
}

// standardRelations leaves out materialized views, which the standard does not have.
func (s system) standardRelations() []relation {
	return slices.DeleteFunc(s.relations(tableKind, viewKind), func(r relation) bool { return !s.accessible(r.Object, r.Kind.Privileges()) })
}

func schemata(s system, add func(Row)) {
	for _, schema := range s.schemas() {
		if s.owned(schema) || s.AllowsInSchema(s.session.User().ID, schema.Name, catalog.Usage|catalog.Create) {
			add(Row{"catalog_name": catalog.DatabaseName, "schema_name": schema.Name, "schema_owner": s.ownerName(schema)})
		}
	}
}

func tableList(s system, add func(Row)) {
	for _, r := range s.standardRelations() {
		add(merged(naming("table", r.Schema, r.name), Row{
			"table_type": pick(r.kind == tableKind, "BASE TABLE", "VIEW"), "is_insertable_into": yesOrNo(r.Kind == catalog.Table), "is_typed": "NO",
		}))
	}
}

func views(s system, add func(Row)) {
	for _, r := range s.standardRelations() {
		if r.kind == viewKind {
			add(merged(naming("table", r.Schema, r.name), Row{
				"view_definition": pick(s.owned(r.Object), s.queryOf(r), nil), "check_option": "NONE", "is_updatable": "NO", "is_insertable_into": "NO",
				"is_trigger_updatable": "NO", "is_trigger_deletable": "NO", "is_trigger_insertable_into": "NO",
			}))
		}
	}
}

// viewUsage calls add with each view and each relation that it names.
func (s system) viewUsage(add func(Row, *catalog.Object, []int)) {
	for _, view := range s.all(catalog.View) {
		for _, binding := range view.Names {
			if r, ok := relationOf(s.ByID(binding.Object), catalog.Itself); ok && (r.kind == tableKind || r.kind == viewKind) && s.owned(r.Object) {
				add(merged(naming("view", view.Schema, view.Name), naming("table", r.Schema, r.name)), r.Object, columnsRead(view, r.ID))
			}
		}
	}
}

func viewTableUsage(s system, add func(Row)) {
	s.viewUsage(func(row Row, _ *catalog.Object, _ []int) { add(row) })
}

func viewColumnUsage(s system, add func(Row)) {
	s.viewUsage(func(row Row, table *catalog.Object, ordinals []int) {
		for _, name := range table.ColumnNames(ordinals) {
			add(merged(row, Row{"column_name": name}))
		}
	})
}

// dataType has the columns that name a type, whose three udt columns start with a prefix.
func (s system) dataType(prefix string, oid uint32) Row {
	t, _ := s.listedType(oid)
	row := naming(prefix, t.schema, t.name)
	switch {
	case t.shape.Kind == types.Array && t.element != 0:
		row["data_type"] = "ARRAY"
	case t.object != nil, t.shape.Kind == types.Embedding:
		row["data_type"] = "USER-DEFINED"
	default:
		row["data_type"] = s.formatType(oid, nil)
	}
	return row
}

var binaryDigits = map[types.Kind]int{types.Int2: 16, types.Int4: 32, types.Int8: 64, types.Float4: 24, types.Float8: 53}

// measures has the columns that give the length or the precision of a type.
func measures(t types.Type) Row {
	const bytesPerCharacter, longestText, fractionDigits = 4, 1 << 30, 6
	precision := pick[any](t.Limited, t.Precision, nil)
	switch kind := t.Kind; kind {
	case types.Text, types.Varchar, types.Char:
		return Row{"character_maximum_length": precision, "character_octet_length": pick(t.Limited, bytesPerCharacter*t.Precision, longestText)}
	case types.Bit, types.Varbit:
		return Row{"character_maximum_length": precision}
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8:
		return Row{"numeric_precision": binaryDigits[kind], "numeric_precision_radix": 2, "numeric_scale": pick[any](kind.IsInteger(), 0, nil)}
	case types.Numeric:
		return Row{"numeric_precision": precision, "numeric_precision_radix": 10, "numeric_scale": pick[any](t.Limited, t.Scale, nil)}
	case types.Date:
		return Row{"datetime_precision": 0}
	case types.Time, types.Timestamp, types.TimestampTZ, types.Interval:
		row := Row{"datetime_precision": pick(t.Limited && t.Precision != types.NoPrecision, t.Precision, fractionDigits)}
		if fields, ok := strings.CutPrefix(t.String(), "interval "); ok {
			row["interval_type"] = strings.ToUpper(fields)
		}
		return row
	}
	return nil
}

func columns(s system, add func(Row)) {
	for _, r := range s.standardRelations() {
		for i, column := range s.columnsOf(r) {
			if !s.accessible(r.Object, columnLevel) {
				break
			}
			add(merged(naming("table", r.Schema, r.name), s.dataType("udt", column.Type.OID()), measures(column.Type), Row{
				"column_name": column.Name, "ordinal_position": i + 1, "is_nullable": yesOrNo(!column.NotNull), "dtd_identifier": strconv.Itoa(i + 1),
				"is_self_referencing": "NO", "is_identity": "NO", "identity_cycle": "NO", "is_generated": "NEVER", "is_updatable": yesOrNo(r.Kind == catalog.Table),
			}, s.columnValues(r.ID, i)))
		}
	}
}

// columnValues has the columns that say how a column is given its values.
func (s system) columnValues(table catalog.ID, ordinal int) Row {
	if identity := s.identityOf(table, ordinal); identity.Counter != 0 {
		c := s.ByID(identity.Counter).Counting
		return Row{
			"is_identity": "YES", "identity_generation": pick(identity.Identity == ast.Always, "ALWAYS", "BY DEFAULT"), "identity_cycle": yesOrNo(c.Cycle),
			"identity_start": digits(c.Start), "identity_increment": digits(c.Increment), "identity_maximum": digits(c.Max), "identity_minimum": digits(c.Min),
		}
	}
	switch part := s.valueOf(table, ordinal); {
	case part == nil:
		return nil
	case part.Kind == catalog.Generation:
		return Row{"is_generated": "ALWAYS", "generation_expression": must(s.partExpression(part, false))}
	default:
		return Row{"column_default": must(s.partExpression(part, false))}
	}
}

func digits(n int64) string { return strconv.FormatInt(n, 10) }

func sequences(s system, add func(Row)) {
	for _, sequence := range s.all(catalog.Sequence) {
		isIdentity := sequence.On != 0 && s.identityOf(sequence.On, sequence.Covers[0]).Counter == sequence.ID
		if c, t := sequence.Counting, sequenceType(sequence); !isIdentity && s.accessible(sequence, sequence.Kind.Privileges()) {
			add(merged(naming("sequence", sequence.Schema, sequence.Name), measures(t), Row{
				"data_type": t.String(), "start_value": digits(c.Start), "minimum_value": digits(c.Min), "maximum_value": digits(c.Max),
				"increment": digits(c.Increment), "cycle_option": yesOrNo(c.Cycle),
			}))
		}
	}
}

// userRoutines leaves out the functions that are built in.
func (s system) userRoutines() (list []procedure) {
	for _, function := range s.all(catalog.Function) {
		if s.accessible(function, catalog.Execute) {
			list = append(list, procedureOf(function))
		}
	}
	return list
}

func specificName(p procedure) Row {
	return naming("specific", p.schema, p.name+"_"+digits(int64(p.oid)))
}

func routines(s system, add func(Row)) {
	for _, p := range s.userRoutines() {
		add(merged(specificName(p), naming("routine", p.schema, p.name), s.dataType("type_udt", p.result), Row{
			"routine_type": "FUNCTION", "dtd_identifier": "0", "routine_body": "SQL", "external_language": "SQL", "parameter_style": "GENERAL",
			"routine_definition": pick[any](s.owned(p.object), must(s.quotedBody(p.object)), nil), "is_deterministic": yesOrNo(p.volatility == "i"),
			"sql_data_access": "MODIFIES", "is_null_call": yesOrNo(p.strict), "schema_level_routine": "YES", "max_dynamic_result_sets": 0,
			"security_type": "INVOKER", "as_locator": "NO", "is_udt_dependent": "NO",
		}))
	}
}

func parameters(s system, add func(Row)) {
	for _, p := range s.userRoutines() {
		f := planner.FunctionOf(p.object)
		for i, parameter := range slices.Concat(f.Syntax.Parameters, f.Syntax.Table) {
			row := merged(specificName(p), Row{
				"ordinal_position": i + 1, "parameter_mode": "IN", "is_result": "NO", "as_locator": "NO",
				"parameter_name": orNull(parameter.Name), "dtd_identifier": strconv.Itoa(i + 1),
			})
			if parameter.Default != nil && s.owned(p.object) {
				row["parameter_default"] = must(s.describer(false).ParameterDefault(p.object, i))
			}
			if i < len(p.parameters) {
				add(merged(row, s.dataType("udt", p.parameters[i])))
			} else {
				add(merged(row, s.dataType("udt", f.Result[i-len(p.parameters)].Type.OID()), Row{"parameter_mode": "OUT"}))
			}
		}
	}
}

func characterSets(_ system, add func(Row)) {
	add(merged(naming("default_collate", catalog.PostgresSchema, "C"), Row{"character_set_name": "UTF8", "character_repertoire": "UCS", "form_of_use": "UTF8"}))
}

func collations(_ system, add func(Row)) {
	for name := range collationOIDs {
		add(merged(naming("collation", catalog.PostgresSchema, name), Row{"pad_attribute": "NO PAD"}))
	}
}
