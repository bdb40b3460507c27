package pgcatalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// procedure is what pg_proc lists: a function that is built in, or a user's.
type procedure struct {
	oid          uint32
	schema, name string
	parameters   []uint32
	result       uint32
	// volatility is the letter of pg_proc.provolatile.
	volatility                            string
	strict, returnsSet, variadic, listing bool
	// object is nil for one that is built in.
	object *catalog.Object
}

// The object ids of what is built in count up from these. They differ between versions of Freshet.
const (
	firstFunctionOID = 5100
	firstOperatorOID = 4200
)

const subscriptHandler = "array_subscript_handler"

type builtIns struct {
	list []procedure
	// oidOf has the first function with each name.
	oidOf     map[string]uint32
	operators []*functions.Function
}

// builtInFunctions has those that SQL can call, and those by whose names clients tell what a type is.
var builtInFunctions = sync.OnceValue(func() *builtIns {
	b := &builtIns{oidOf: map[string]uint32{}}
	add := func(p procedure) {
		p.oid, p.schema = uint32(firstFunctionOID+len(b.list)), cmp.Or(p.schema, catalog.PostgresSchema)
		b.list, b.oidOf[p.name] = append(b.list, p), cmp.Or(b.oidOf[p.name], p.oid)
	}
	for _, f := range functions.All() {
		p := kernelProcedure(f)
		if schema, name, qualified := strings.Cut(f.Name, "."); qualified {
			p.schema, p.name = schema, name
		}
		if strings.ContainsAny(f.Name, "+-*/<>=~!@#%^&|`?") {
			b.operators = append(b.operators, f)
		} else {
			add(p)
		}
	}
	for _, t := range builtInTypes() {
		prefix := t.functionPrefix()
		b.addTypeFunctions(add, prefix, pick(prefix == "array_", types.Of(types.Array).OID(), t.oid))
	}
	b.addTypeFunctions(add, "enum_", types.Of(types.Enum).OID())
	add(procedure{name: subscriptHandler, parameters: []uint32{internalOID}, result: internalOID, volatility: "i", strict: true})
	return b
})

func kernelProcedure(f *functions.Function) procedure {
	p := procedure{name: f.Name, result: functions.DeclaredOID(f.Result), volatility: [...]string{"i", "s", "s", "v"}[f.Volatility]}
	p.strict, p.returnsSet, p.variadic, p.listing = !f.SeesNulls, f.Generate != nil, f.Variadic, f.Fold != nil
	for _, arg := range f.Args {
		p.parameters = append(p.parameters, functions.DeclaredOID(arg))
	}
	return p
}

// suppliedProcedures are the embedding program's. They follow those built in, so pg_dump leaves them out too.
func (s system) suppliedProcedures() (list []procedure) {
	for i, f := range s.Supplied() {
		p := kernelProcedure(f)
		p.oid, p.schema = uint32(firstFunctionOID+len(builtInFunctions().list)+i), catalog.PostgresSchema
		list = append(list, p)
	}
	return list
}

func (b *builtIns) addTypeFunctions(add func(procedure), prefix string, t uint32) {
	// The input of these is also told the element's type and the modifier.
	var told []uint32
	if slices.Contains(strings.Fields("array_ record_ bpchar varchar numeric_ time_ timestamp_ timestamptz_ interval_ bit_ varbit_ vector_"), prefix) {
		told = []uint32{types.Of(types.OID).OID(), types.Of(types.Int4).OID()}
	}
	for _, p := range []procedure{
		{name: "in", parameters: append([]uint32{cstringOID}, told...), result: t}, {name: "out", parameters: []uint32{t}, result: cstringOID},
		{name: "recv", parameters: append([]uint32{internalOID}, told...), result: t}, {name: "send", parameters: []uint32{t}, result: types.Of(types.Bytea).OID()},
	} {
		if p.name, p.volatility, p.strict = prefix+p.name, "s", true; b.oidOf[p.name] == 0 {
			add(p)
		}
	}
}

func procedureOf(function *catalog.Object) procedure {
	f := planner.FunctionOf(function)
	p := procedure{oid: OID(function.ID), schema: function.Schema, name: function.Name, object: function, result: types.Of(types.Row).OID()}
	p.volatility, p.strict, p.returnsSet = cmp.Or(f.Syntax.Volatility, "volatile")[:1], f.Syntax.Strict, f.Syntax.SetOf
	for i, t := range f.Parameters {
		p.parameters = append(p.parameters, cmp.Or(rowTypeNamed(function, f.Syntax.Parameters[i].Type, t), t.OID()))
	}
	if f.Syntax.Table == nil && (f.Result[0].Name != "" || f.Result[0].Type.Kind == types.Row) {
		p.result = rowTypeNamed(function, f.Syntax.Returns, types.Of(types.Row))
	} else if len(f.Result) == 1 {
		p.result = f.Result[0].Type.OID()
	}
	return p
}

// rowTypeNamed returns the object id of a type in a function's signature if it is the rows of a relation, and else zero.
func rowTypeNamed(function *catalog.Object, name ast.TypeName, t types.Type) uint32 {
	for _, binding := range function.Names {
		if binding.Namespace == catalog.Relations && binding.Name == name.Name && (name.Schema == "" || name.Schema == binding.Schema) &&
			(t.Kind == types.Row || t.Element().Kind == types.Row) {
			return binding.Object.OID(pick(name.Array, catalog.ArrayType, catalog.RowType))
		}
	}
	return 0
}

func (s system) procedures() []procedure {
	list := slices.Concat(builtInFunctions().list, s.suppliedProcedures())
	for _, function := range s.all(catalog.Function) {
		list = append(list, procedureOf(function))
	}
	return list
}

func (s system) procedure(oid uint32) (procedure, bool) {
	if list := builtInFunctions().list; oid >= firstFunctionOID && int(oid-firstFunctionOID) < len(list) {
		return list[oid-firstFunctionOID], true
	}
	if function := s.object(oid, catalog.Function); function != nil {
		return procedureOf(function), true
	}
	for _, p := range s.suppliedProcedures() {
		if p.oid == oid {
			return p, true
		}
	}
	return procedure{}, false
}

func pgProc(s system, add func(Row)) {
	for _, p := range s.procedures() {
		row := Row{
			"oid": p.oid, "proname": p.name, "pronamespace": s.schemaOID(p.schema), "proowner": superuserOID, "prolang": internalLanguageOID,
			"procost": 1, "prorows": pick(p.returnsSet, 1000, 0), "prokind": pick(p.listing, "a", "f"), "proisstrict": p.strict, "proretset": p.returnsSet,
			"provolatile": p.volatility, "proparallel": "s", "pronargs": len(p.parameters), "prorettype": p.result,
			"proargtypes": append([]uint32{}, p.parameters...), "prosrc": p.name,
		}
		if p.variadic {
			row["provariadic"] = p.parameters[len(p.parameters)-1]
		}
		if p.object != nil {
			s.describeFunction(p, row)
		}
		add(row)
	}
}

// describeFunction completes the row of a user's function.
func (s system) describeFunction(p procedure, row Row) {
	f := planner.FunctionOf(p.object)
	row["proowner"], row["prolang"], row["procost"], row["proacl"] = s.ownerOID(p.object), sqlLanguageOID, 100, s.acl(p.object.Grants)
	row["proparallel"], row["prosrc"] = cmp.Or(f.Syntax.Parallel, "unsafe")[:1], must(s.quotedBody(p.object))
	if f.Syntax.Service != nil {
		row["prolang"], row["proconfig"] = httpLanguageOID, publicOptions(p.object.Service)
	}
	if f.Syntax.Form != ast.QuotedBody {
		row["prosqlbody"] = nodeTree(p.object)
	}
	var names, modes []string
	defaults, all := 0, slices.Clone(p.parameters)
	for _, parameter := range f.Syntax.Parameters {
		names, modes, defaults = append(names, parameter.Name), append(modes, "i"), defaults+pick(parameter.Default != nil, 1, 0)
	}
	for i, column := range f.Syntax.Table {
		names, modes, all = append(names, column.Name), append(modes, "t"), append(all, f.Result[i].Type.OID())
		row["proallargtypes"], row["proargmodes"] = all, modes
	}
	if strings.Join(names, "") != "" {
		row["proargnames"] = names
	}
	if row["pronargdefaults"] = defaults; defaults > 0 {
		row["proargdefaults"] = nodeTree(p.object)
	}
}

// publicOptions lists those that hold no password, or is nil.
func publicOptions(service *catalog.Service) any {
	var listed []string
	for name, value := range service.Options {
		if value != "" && credential.ConcealOption(name, value) == value {
			listed = append(listed, name+"="+value)
		}
	}
	slices.Sort(listed)
	return pick[any](listed == nil, nil, listed)
}

// quotedBody is empty for a body of another form. It is as typed only if it names
// no object: a body is bound when it is defined, so its names must be right today.
func (s system) quotedBody(function *catalog.Object) (string, error) {
	if syntax := planner.FunctionOf(function).Syntax; syntax.Form != ast.QuotedBody || len(function.Names) == 0 || syntax.Service != nil {
		return syntax.Quoted, nil
	}
	// PostgreSQL finds the names at each call, under the caller's search path.
	return planner.Describer{Namer: catalog.Namer{Catalog: s.Catalog}, Pretty: true}.FunctionBody(function)
}

// standardBody is pg_get_function_sqlbody.
func (s system) standardBody(p procedure) (any, error) {
	if p.object == nil || planner.FunctionOf(p.object).Syntax.Form == ast.QuotedBody {
		return nil, nil
	}
	body, err := s.describer(false).FunctionBody(p.object)
	if planner.FunctionOf(p.object).Syntax.Form == ast.ReturnBody {
		return "RETURN " + body, err
	}
	return "BEGIN ATOMIC\n" + body + ";\nEND", err
}

func (s system) arguments(p procedure, withDefaults bool) string {
	list := make([]string, len(p.parameters))
	for i, t := range p.parameters {
		list[i] = pick(p.variadic && i == len(list)-1, "VARIADIC ", "") + s.formatType(t, nil)
		if p.object == nil {
			continue
		}
		parameter := planner.FunctionOf(p.object).Syntax.Parameters[i]
		if parameter.Name != "" {
			list[i] = quote(parameter.Name) + " " + list[i]
		}
		if withDefaults && parameter.Default != nil {
			list[i] += " DEFAULT " + must(s.describer(false).ParameterDefault(p.object, i))
		}
	}
	return strings.Join(list, ", ")
}

func (s system) result(p procedure) string {
	if p.object == nil || planner.FunctionOf(p.object).Syntax.Table == nil {
		return pick(p.returnsSet, "SETOF ", "") + s.formatType(p.result, nil)
	}
	var columns []string
	for _, column := range planner.FunctionOf(p.object).Result {
		columns = append(columns, quote(column.Name)+" "+s.formatType(column.Type.OID(), nil))
	}
	return "TABLE(" + strings.Join(columns, ", ") + ")"
}

// functionDefinition is pg_get_functiondef.
func (s system) functionDefinition(p procedure) (any, error) {
	if p.object == nil {
		return nil, nil
	}
	if p.object.Service != nil {
		// Its passwords are masked there.
		return p.object.Statement.Text() + "\n", nil
	}
	parallel := planner.FunctionOf(p.object).Syntax.Parallel
	options := map[string]string{"i": " IMMUTABLE", "s": " STABLE"}[p.volatility] +
		pick(parallel == "" || parallel == "unsafe", "", " PARALLEL "+strings.ToUpper(parallel)) + pick(p.strict, " STRICT", "")
	text := "CREATE OR REPLACE FUNCTION " + catalog.Qualified(p.schema, p.name) + "(" + s.arguments(p, true) + ")\n RETURNS " + s.result(p) +
		"\n LANGUAGE sql\n" + options + pick(options == "", "", "\n")
	if body, err := s.standardBody(p); body != nil {
		return text + body.(string) + "\n", err
	}
	body, err := s.quotedBody(p.object)
	tag := "$function"
	for strings.Contains(body, tag) {
		tag += "x"
	}
	return text + "AS " + tag + "$" + body + tag + "$\n", err
}

func pgOperator(_ system, add func(Row)) {
	for i, f := range builtInFunctions().operators {
		last := len(f.Args) - 1
		add(Row{
			"oid": firstOperatorOID + i, "oprname": f.Name, "oprnamespace": postgresSchemaOID, "oprowner": superuserOID, "oprkind": pick(last == 0, "l", "b"),
			"oprleft": pick(last == 0, 0, functions.DeclaredOID(f.Args[0])), "oprright": functions.DeclaredOID(f.Args[last]), "oprresult": functions.DeclaredOID(f.Result),
		})
	}
}
