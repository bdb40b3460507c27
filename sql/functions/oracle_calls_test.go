package functions

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// notInPostgres lists the functions that PostgreSQL lacks. The first is compared with to_timestamp.
var notInPostgres = []string{"try_to_timestamp", "bm25", "chunks", "document_text", "bm25_terms"}

// mysqlPrefix starts the names of the functions that are compared with MySQL.
const mysqlPrefix = "mysql_"

// inPlainPostgres is false for pgvector's functions, which internal/clients compares with it.
func inPlainPostgres(f *Function) bool { return !slices.Contains(f.Args, types.Embedding) }

func isOperator(name string) bool { return !isLetter(name[0]) }

// spell writes a call, with the name quoted to get past SQL's special syntax.
func spell(name string, args []string) string {
	if _, isSyntax := extremes[name]; isOperator(name) || isSyntax {
		return (&Function{Name: name}).spellCall(args)
	}
	return `"` + name + `"(` + strings.Join(args, ", ") + ")"
}

func parameters(args []types.Kind) []string {
	result := make([]string, len(args))
	for i, kind := range args {
		result[i] = fmt.Sprintf("$%d::%s", i+1, sqlName(kind))
	}
	return result
}

// argumentLists gives each kind in turn to the parameters that take many, and repeats a variadic one.
func argumentLists(f *Function) [][]types.Kind {
	declared := f.Args
	if f.Variadic {
		declared = append(slices.Clone(declared), declared[len(declared)-1])
	}
	var lists [][]types.Kind
	for _, kind := range allKinds()[1:] {
		args := slices.Clone(declared)
		for i, parameter := range args {
			switch {
			case isAnyArray(parameter):
				args[i] = arrayBit | kind
			case parameter == types.Unknown, isPolymorphic(parameter) && !parameter.IsConstructed():
				args[i] = kind
			}
		}
		if _, err := f.Parameters(typesOf(args)); err == nil && f.accepts(typesOf(args)) {
			lists = append(lists, args)
		}
	}
	slices.SortFunc(lists, slices.Compare)
	return slices.CompactFunc(lists, slices.Equal)
}

// eachOverload compares the result type of each overload that wanted picks, for
// each list of arguments, and leaves the values to compare.
func (o *oracle) eachOverload(wanted func(*Function) bool, compare func(f *Function, args []types.Kind, rows [][]string)) {
	const rowsOfOverload, fewestRows = 600, 40
	for _, name := range slices.Sorted(maps.Keys(overloads)) {
		for _, f := range keep(overloads[name], wanted) {
			if slices.Contains(notInPostgres, name) || strings.HasPrefix(name, mysqlPrefix) || !inPlainPostgres(f) {
				continue
			}
			lists := argumentLists(f)
			if len(lists) == 0 {
				o.Errorf("%s%v is compared on no arguments", name, f.Args)
			}
			var expressions []string
			var results []outcome
			for _, args := range lists {
				expressions = append(expressions, spell(name, parameters(args)))
				results = append(results, outcome{value: f.ResultType(typesOf(args)).String()})
				rows := rowsFor(name, args, max(2*rowsOfOverload/(1+len(lists)), fewestRows))
				// These depend on when they are called: see TestSessionFunctionsReadTheEnvironment.
				if f.Volatility < PerStatement {
					compare(f, args, rows)
				}
			}
			o.expect("the kind of "+name, cross(expressions), results, o.kindsOf(expressions))
		}
	}
}

func compareFunctions(o *oracle) {
	o.eachOverload(func(f *Function) bool { return f.Fold == nil && f.Generate == nil }, func(f *Function, args []types.Kind, rows [][]string) {
		expression, result := spellWithResult(f, args)
		o.compareCall(expression, f, typesOf(args), result, rows)
		o.checkZoneIndependence(expression, f, typesOf(args), result, rows)
	})
}

// spellWithResult gives the fields of pair to a function that needs a column definition list.
func spellWithResult(f *Function, args []types.Kind) (string, types.Type) {
	call, result := spell(f.Name, parameters(args)), f.ResultType(typesOf(args))
	if result != types.Of(types.Row) {
		return call, result
	}
	return `CASE WHEN $1::` + sqlName(args[0]) + ` IS NOT NULL THEN r END FROM ` + call + ` r (n numeric, "é s" text)`, pair
}

func compareSets(o *oracle) {
	o.sets = true
	o.eachOverload(func(f *Function) bool { return f.Generate != nil }, func(f *Function, args []types.Kind, rows [][]string) {
		expression, result := spellWithResult(f, args)
		o.compareCall(fmt.Sprint(expression, " LIMIT ", setLimit), f, typesOf(args), result, rows)
	})
}

func compareAggregates(o *oracle) {
	o.eachOverload(func(f *Function) bool { return f.Fold != nil }, func(f *Function, args []types.Kind, rows [][]string) {
		columns := list("a|b")[:len(args)]
		for size := 1; size <= 3; size++ {
			var values []string
			for row := range slices.Chunk(parameters(slices.Repeat(args, size)), len(args)) {
				values = append(values, "("+strings.Join(row, ", ")+")")
			}
			groups := make([][]string, len(rows))
			for i := range groups {
				// Every other group repeats one row, since arrays must agree to be stacked.
				for j := range size {
					groups[i] = append(groups[i], rows[(i+j*(i%2))%len(rows)]...)
				}
			}
			expression := fmt.Sprintf("%s FROM (VALUES %s) v (%s)", spell(f.Name, columns), strings.Join(values, ", "), strings.Join(columns, ", "))
			o.compareCall(expression, f, typesOf(args), f.ResultType(typesOf(args)), groups)
		}
	})
}

// checkZoneIndependence runs an immutable function without an Env.
func (o *oracle) checkZoneIndependence(expression string, f *Function, args []types.Type, result types.Type, rows [][]string) {
	if f.Volatility != Immutable {
		return
	}
	with, without := newCall(o, f, args, result, rows, o.zone), newCall(o, f, args, result, rows, o.zone)
	without.Env = &Env{Zone: mustLoadZone(o, "Asia/Tokyo")}
	f.Kernel(with)
	f.Kernel(without)
	if !slices.Equal(with.Out.Words, without.Out.Words) || !slices.Equal(with.Out.Data, without.Out.Data) {
		o.Errorf("%s is marked immutable but depends on the zone", expression)
	}
}

func (o *oracle) compareByName(name string, args []types.Kind, rows [][]string) {
	o.Helper()
	f, err := resolve(name, args)
	if err != nil {
		o.Fatal(err)
	}
	o.compareCall(spell(name, parameters(args)), f, typesOf(args), f.ResultType(typesOf(args)), rows)
}

func resolve(name string, args []types.Kind) (*Function, error) {
	choose := ResolveFunction
	if isOperator(name) {
		choose = ResolveOperator
	}
	f, err := choose(name, typesOf(args))
	if err == nil {
		_, err = f.Parameters(typesOf(args))
	}
	return f, err
}

func limited(kind types.Kind, precision, scale int32) types.Type {
	return types.Type{Kind: kind, Limited: true, Precision: precision, Scale: scale}
}

var limitedTypes = []types.Type{
	limited(types.Varchar, 3, 0), limited(types.Numeric, 4, 2), limited(types.Numeric, 2, 2), limited(types.Numeric, 3, -2),
	limited(types.Timestamp, 0, 0), limited(types.TimestampTZ, 2, 0), limited(types.Interval, 1, 0),
	limited(types.Bit, 3, 0), limited(types.Bit, 40, 0), limited(types.Varbit, 2, 0), limited(types.Interval, types.NoPrecision, 1<<2),
	limited(types.Interval, types.NoPrecision, 1<<3|1<<10), limited(types.Char, 3, 0), limited(types.Time, 2, 0), types.ArrayOf(limited(types.Char, 2, 0)), types.ArrayOf(limited(types.Numeric, 4, 2)),
}

func compareCasts(o *oracle) {
	compared := append(commonKinds()[1:], types.OID, types.Name, types.Byte)
	for _, from := range compared {
		for _, to := range compared {
			o.compareCastContext(from, to)
			o.compareCast(from, typeOf(to), sqlName(to))
		}
		for _, to := range limitedTypes {
			o.compareCast(from, to, to.String())
		}
	}
}

func (o *oracle) compareCast(from types.Kind, to types.Type, name string) {
	if f, _ := Cast(typeOf(from), to, Explicit); f != nil {
		expression, rows := fmt.Sprintf("$1::%s::%s", sqlName(from), name), rowsFor("", kinds(from), 100)
		o.compareCall(expression, f, typesOf(kinds(from)), to, rows)
		o.checkZoneIndependence(expression, f, typesOf(kinds(from)), to, rows)
	}
}

// compareCastContext sees whether PostgreSQL takes a value as an argument, for a column, and in a cast.
func (o *oracle) compareCastContext(from, to types.Kind) {
	source, target := "NULL::"+sqlName(from), sqlName(to)
	name := fmt.Sprintf("pg_temp.to_%d", to)
	setup := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (v %s); CREATE OR REPLACE FUNCTION %[1]s(%[2]s) RETURNS int RETURN 1", name, target)
	if _, err := o.conn.Exec(o.Context(), setup).ReadAll(); err != nil {
		o.Fatal(err)
	}
	for context, statement := range map[CastContext]string{
		Implicit:   fmt.Sprintf("SELECT %s(%s)", name, source),
		Assignment: fmt.Sprintf("INSERT INTO %s VALUES (%s)", name, source),
		Explicit:   fmt.Sprintf("SELECT %s::%s", source, target),
	} {
		_, got := Cast(typeOf(from), typeOf(to), context)
		if _, err := o.conn.Prepare(o.Context(), "", statement, nil); got != (err == nil) {
			o.Errorf("%s to %s in context %d is allowed: %v, but PostgreSQL says: %v", source, target, context, got, err)
		}
	}
}

func nullsOf(args []types.Kind) []string {
	nulls := make([]string, len(args))
	for i, kind := range args {
		nulls[i] = strings.TrimSuffix("NULL::"+sqlName(kind), "::unknown")
	}
	return nulls
}

var wordRecord = regexp.MustCompile(`\brecord\b`)

// compareResolution tries each name with every kind in up to two places of each overload.
func compareResolution(o *oracle) {
	for _, name := range append(slices.Sorted(maps.Keys(overloads)), "date", "float8") {
		if slices.Contains(notInPostgres, name) || strings.HasPrefix(name, mysqlPrefix) ||
			len(overloads[name]) > 0 && !slices.ContainsFunc(overloads[name], inPlainPostgres) {
			continue
		}
		lists := map[string][]types.Kind{}
		var arities [][]types.Kind
		if !isOperator(name) {
			arities = append(arities, kinds(types.Unknown))
		}
		for _, f := range keep(overloads[name], inPlainPostgres) {
			arities = append(arities, argumentLists(f)[0])
		}
		for _, declared := range arities {
			for i, varied := range cross(commonKinds(), commonKinds()) {
				// A function gets its declared kind or a literal in one place, or else a sample.
				likely := func(kind types.Kind) bool { return kind == types.Unknown || slices.Contains(declared, kind) }
				if len(declared) > 1 && !isOperator(name) && !slices.ContainsFunc(varied, likely) && i%11 != 0 {
					continue
				}
				args := slices.Clone(declared)
				copy(args[max(len(args)-2, 0):], varied)
				lists[spell(name, nullsOf(args))] = args
			}
		}
		expressions := slices.Sorted(maps.Keys(lists))
		got := make([]outcome, len(expressions))
		for i, expression := range expressions {
			if f, err := resolve(name, lists[expression]); err != nil {
				got[i] = failed(err)
			} else {
				converted, _ := f.Parameters(typesOf(lists[expression]))
				got[i].value = f.ResultType(converted).String()
			}
			got[i].message = wordRecord.ReplaceAllString(got[i].message, "pair")
		}
		o.expect("the kind of "+name, cross(expressions), got, o.kindsOf(expressions))
	}
}
