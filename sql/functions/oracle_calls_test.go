package functions

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// notInPostgres is compared with to_timestamp instead.
const notInPostgres = "try_to_timestamp"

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
		result[i] = fmt.Sprintf("$%d::%s", i+1, kind.ShortName())
	}
	return result
}

// argumentLists gives kinds to the parameters that take any, and repeats a variadic one.
func argumentLists(f *Function) [][]types.Kind {
	declared := f.Args
	if f.Variadic {
		declared = append(slices.Clone(declared), declared[len(declared)-1])
	}
	var lists [][]types.Kind
	for _, kind := range allKinds()[1:] {
		args := slices.Clone(declared)
		for i := range args {
			if args[i] == types.Unknown {
				args[i] = kind
			}
		}
		lists = append(lists, args)
	}
	return slices.CompactFunc(lists, slices.Equal)
}

func compareFunctions(o *oracle) {
	for _, name := range slices.Sorted(maps.Keys(overloads)) {
		for _, f := range overloads[name] {
			if f.Volatility >= PerStatement || name == notInPostgres {
				continue
			}
			for _, args := range argumentLists(f) {
				expression, rows := spell(name, parameters(args)), rowsFor(name, args, 600)
				o.compareCall(expression, f, typesOf(args), types.Of(f.Result), rows)
				o.checkZoneIndependence(expression, f, typesOf(args), types.Of(f.Result), rows)
			}
		}
	}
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
	o.compareCall(spell(name, parameters(args)), f, typesOf(args), types.Of(f.Result), rows)
}

func resolve(name string, args []types.Kind) (*Function, error) {
	if isOperator(name) {
		return ResolveOperator(name, typesOf(args))
	}
	return ResolveFunction(name, typesOf(args))
}

func limited(kind types.Kind, precision, scale int32) types.Type {
	return types.Type{Kind: kind, Limited: true, Precision: precision, Scale: scale}
}

var limitedTypes = []types.Type{
	limited(types.Varchar, 3, 0), limited(types.Numeric, 4, 2), limited(types.Numeric, 2, 2), limited(types.Numeric, 3, -2),
	limited(types.Timestamp, 0, 0), limited(types.TimestampTZ, 2, 0), limited(types.Interval, 1, 0),
}

func compareCasts(o *oracle) {
	for _, from := range allKinds()[1:] {
		for _, to := range append(typesOf(allKinds()[1:]), limitedTypes...) {
			o.compareCastContext(from, to.Kind)
			f, ok := Cast(types.Of(from), to, Explicit)
			if !ok {
				continue
			}
			if f == nil {
				f = casts[to.Kind][to.Kind].plain
			}
			expression, rows := fmt.Sprintf("$1::%s::%s", from, to), rowsFor("", kinds(from), 100)
			o.compareCall(expression, f, typesOf(kinds(from)), to, rows)
			o.checkZoneIndependence(expression, f, typesOf(kinds(from)), to, rows)
		}
	}
}

func (o *oracle) compareCastContext(from, to types.Kind) {
	// Casts through the text form are not in the catalog.
	const context = `coalesce((SELECT castcontext::text FROM pg_cast WHERE castsource = $1::regtype AND casttarget = $2::regtype),
		CASE WHEN $1 = $2 THEN 'i' WHEN $2 IN ('text', 'varchar') THEN 'a' WHEN $1 IN ('text', 'varchar') THEN 'e' ELSE '' END)`
	var got outcome
	for _, c := range []CastContext{Explicit, Assignment, Implicit} {
		if _, ok := Cast(types.Of(from), types.Of(to), c); ok {
			got.value = "iae"[c : c+1]
		}
	}
	rows := [][]string{{from.ShortName(), to.ShortName()}}
	o.expect("the context of a cast", rows, []outcome{got}, o.ask(context, rows, 0, 0))
}

func nullsOf(args []types.Kind) []string {
	nulls := make([]string, len(args))
	for i, kind := range args {
		nulls[i] = strings.TrimSuffix("NULL::"+kind.ShortName(), "::unknown")
	}
	return nulls
}

// compareResolution tries each name with every kind in up to two places of each overload.
func compareResolution(o *oracle) {
	for _, name := range append(slices.Sorted(maps.Keys(overloads)), "date", "float8") {
		if name == notInPostgres {
			continue
		}
		lists := map[string][]types.Kind{}
		var arities [][]types.Kind
		if !isOperator(name) {
			arities = append(arities, kinds(types.Unknown))
		}
		for _, f := range overloads[name] {
			arities = append(arities, argumentLists(f)[0])
		}
		for _, declared := range arities {
			for _, varied := range cross(allKinds(), allKinds()) {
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
				got[i].value = f.Result.String()
			}
		}
		o.expect("the kind of "+name, cross(expressions), got, o.kindsOf(expressions))
	}
}
