package differential

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// expression is a value or a column, and what SQL promises about it.
type expression struct {
	sql string
	typ *sqlType
	// open says that any of several equal values is right: 1.0 or 1.00.
	open bool
	// candidates is a query for the spellings that an open value can take, if they are known.
	candidates string
	// tolerance is the relative error allowed. Nothing is computed from such a value.
	tolerance float64
	unique    bool
}

// scope is what an expression can read.
type scope []expression

func (s scope) ofType(t *sqlType, exact bool) scope {
	return filter(s, func(e expression) bool { return e.typ == t && (!exact || !e.open) })
}

// form is a production for expressions. In its template, {int4} is an expression
// of that type, {=int4} one that is not open, {'int4} a literal, {?int4} either,
// and {1} the first of them again. T is any one type. Every form reads a column,
// since PostgreSQL raises the errors of constants even when there are no rows.
type form struct {
	result, template string
	// codes are the SQLSTATEs that it can raise.
	codes string
}

var forms = []form{
	{"bool", "{T} = {?T}", ""},
	{"bool", "{T} <> {?T}", ""},
	{"bool", "{T} < {?T}", ""},
	{"bool", "{T} <= {?T}", ""},
	{"bool", "{T} >= {?T}", ""},
	{"bool", "{T} IS NULL", ""},
	{"bool", "{T} IS NOT NULL", ""},
	{"bool", "{T} IS DISTINCT FROM {?T}", ""},
	{"bool", "{T} IN ({'T}, {'T}, {'T})", ""},
	{"bool", "{T} NOT IN ({'T}, {'T})", ""},
	{"bool", "{T} BETWEEN SYMMETRIC {'T} AND {?T}", ""},
	{"bool", "{bool} AND {bool}", ""},
	{"bool", "{bool} OR {bool}", ""},
	{"bool", "NOT {bool}", ""},
	{"bool", "{bool} IS NOT TRUE", ""},
	{"bool", "{text} LIKE 'a%'", ""},
	{"bool", "{int4} > {numeric}", ""},
	{"bool", "{date} <= {timestamp}", ""},
	{"bool", "{int4} <> 0 AND 6 / {1} > 1", ""},
	{"bool", "{timestamptz} > now() - interval '18 hours'", ""},
	{"bool", "now() BETWEEN {timestamp} AND {1} + interval '1 day'", ""},
	{"bool", "{date} = current_date", ""},
	{"bool", "({T}, {int4}) < ({?T}, {?int4})", ""},
	{"bool", "{int4} = ANY ({?int4[]})", ""},
	{"bool", "{jsonb} @> {?jsonb}", ""},
	{"T", "COALESCE({T}, {?T})", ""},
	{"T", "CASE WHEN {bool} THEN {?T} ELSE {?T} END", ""},
	{"T", "CASE WHEN {bool} THEN {T} END", ""},
	{"T", "GREATEST({T}, {?T})", ""},
	{"int4", "NULLIF({int4}, {?int4})", ""},
	{"int4", "{int4} % 3", ""},
	{"int4", "{int2} + 1", ""},
	{"int4", "halved({int4})", ""},
	{"int4", "length({text})", ""},
	{"int4", "{bool}::int4", ""},
	{"int8", "{int4}::int8 - {?int4}", ""},
	{"int8", "CASE WHEN {int4} <> 0 THEN {int4}::int8 / {1} END", ""},
	{"numeric", "{numeric} + {?numeric}", ""},
	{"numeric", "{numeric} * {?int4}", ""},
	{"numeric", "{int8}::numeric", ""},
	{"numeric", "round({numeric}, 1)", ""},
	{"float8", "- {float8}", ""},
	{"float8", "{float4}::float8", ""},
	{"float8", "{int4}::float8 / 4", ""},
	{"text", "{=T}::text", ""},
	{"text", "{text} || {?varchar}", ""},
	{"text", "substr({text}, 1, 1)", ""},
	{"text", "upper({varchar})", ""},
	{"bytea", "{bytea} || {?bytea}", ""},
	{"date", "{timestamp}::date", ""},
	{"timestamp", "{timestamp} + {=interval}", ""},
	{"timestamptz", "date_trunc('day', {timestamptz})", ""},
	{"int4", "({int4[]})[2]", ""},
	{"int4[]", "ARRAY[{int4}, {?int4}]", ""},
	{"jsonb", "{jsonb} -> 'a'", ""},
	{"jsonb", "to_jsonb({text})", ""},
	{"time", "{time} + interval '13 hours'", ""},
	{"interval", "{interval} - {?interval}", ""},

	{"int2", "{int2} * {?int2}", outOfRange},
	{"int2", "{int8}::int2", outOfRange},
	{"int4", "{int4} + {?int4}", outOfRange},
	{"int4", "12 / {int4}", divisionByZero},
	{"int4", "{int4} / {int4}", divisionByZero + " " + outOfRange},
	{"int4", "{varchar}::int4", invalidText},
	{"int8", "{int8} * {?int4}", outOfRange},
	{"int8", "{int8} % {int8}", divisionByZero},
	{"numeric", "{=numeric} / {=numeric}", divisionByZero},
	{"float8", "{float8} * {?float8}", outOfRange},
	{"bool", "6 / ({int4} % 7 - 4) < 0", divisionByZero},
}

var placeholder = regexp.MustCompile(`\{([='?]?)([\w\[\]]+)\}`)

// anyExpression draws an expression, which is most often a column.
func (g *generator) anyExpression(s scope) expression {
	if g.wantsSubquery(2) {
		return expression{sql: g.subqueryCondition(s), typ: typeNamed("bool")}
	}
	if g.wantsSubquery(3) {
		return g.scalarSubquery(s)
	}
	column := pick(g, s)
	if g.chance(70) && !g.mayFail || g.chance(35) {
		return column
	}
	if g.chance(30) {
		return g.expression(s, pick(g, sqlTypes), 2, false)
	}
	return g.expression(s, column.typ, 2, false)
}

func (g *generator) condition(s scope) string {
	if g.wantsSubquery(20) {
		return g.subqueryCondition(s)
	}
	return g.expression(s, typeNamed("bool"), 2, false).sql
}

// expression draws one of a given type, with at most depth forms above a column.
func (g *generator) expression(s scope, t *sqlType, depth int, exact bool) expression {
	columns := s.ofType(t, exact)
	if len(columns) > 0 && (depth <= 0 || depth == 1 && g.chance(70) || g.chance(15)) {
		return pick(g, columns)
	}
	fitting := filter(forms, func(f form) bool {
		return (f.result == t.name || f.result == "T" && t.name != "bool") && (f.codes == "" || g.mayFail)
	})
	if fallible := filter(fitting, func(f form) bool { return f.codes != "" }); len(fallible) > 0 && g.chance(50) {
		fitting = fallible
	}
	for try := 0; try < 6 && depth >= 0; try++ {
		if e, ok := g.fill(pick(g, fitting), s, t, depth, exact); ok {
			return e
		}
	}
	column := pick(g, s)
	test := "(" + column.sql + " > " + g.literal(column.typ) + ")"
	if t.name == "bool" {
		return expression{sql: test, typ: t}
	}
	return expression{sql: "(CASE WHEN " + test + " THEN " + g.literal(t) + " ELSE " + g.literal(t) + " END)", typ: t}
}

// fill completes a form, if the scope has columns for it.
func (g *generator) fill(f form, s scope, t *sqlType, depth int, exact bool) (expression, bool) {
	generic := t
	if f.result != "T" {
		generic = pick(g, s).typ
	}
	resolve := func(name string) *sqlType {
		if name == "T" {
			return generic
		}
		return typeNamed(name)
	}
	lacking := slices.ContainsFunc(placeholder.FindAllStringSubmatch(f.template, -1), func(match []string) bool {
		mode, name := match[1], match[2]
		return (mode == "" || mode == "=") && name != "bool" && name[0] > '9' && len(s.ofType(resolve(name), exact || mode == "=")) == 0
	})
	if lacking {
		return expression{}, false
	}
	result := expression{typ: t}
	var arguments []string
	result.sql = "(" + placeholder.ReplaceAllStringFunc(f.template, func(text string) string {
		match := placeholder.FindStringSubmatch(text)
		mode, name := match[1], match[2]
		if earlier, err := strconv.Atoi(name); err == nil {
			return arguments[earlier-1]
		}
		argument := expression{typ: resolve(name)}
		if mode == "'" || mode == "?" && (g.chance(60) || len(s.ofType(argument.typ, exact)) == 0) {
			argument.sql = g.literal(argument.typ)
		} else {
			argument = g.expression(s, argument.typ, depth-1, exact || mode == "=")
		}
		result.open = result.open || argument.open && t.canonical != nil
		arguments = append(arguments, argument.sql)
		return argument.sql
	}) + ")"
	g.failures.add(strings.Fields(f.codes)...)
	return result, true
}

// chosenAmong makes e stand for one of its equal values in the given FROM and WHERE.
func (e expression) chosenAmong(rows string) expression {
	if e.typ.canonical != nil && !e.open {
		e.open, e.candidates = true, "SELECT "+e.sql+rows
	}
	return e
}
