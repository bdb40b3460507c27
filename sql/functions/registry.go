package functions

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// chapter is a part of the reference in docs/functions.md.
type chapter struct {
	title     string
	functions []*Function
}

var chapters = []chapter{
	{"Any type", slices.Concat(comparisonOperators(), extremeFunctions(), nullCounters())},
	{"Numbers", slices.Concat(
		integerOperators(),
		integerFunctions(),
		floatOperators(),
		floatFunctions(),
		degreeFunctions(),
		numericFunctions(),
		divisorFunctions(),
		bucketFunctions())},
	{"Strings", slices.Concat(stringFunctions(), substringFunctions(), concatenations(), formatFunctions())},
	{"Bytes and encodings", slices.Concat(encodingFunctions(), byteFunctions(), unicodeFunctions())},
	{"Bit strings", bitFunctions()},
	{"Patterns", withPadded(slices.Concat(likeOperators(), regexpFunctions(), searchFunctions()))},
	{"Dates and times", slices.Concat(
		datetimeOperators(),
		datetimeFunctions(),
		intervalFunctions(),
		timeFunctions(),
		extractFunctions(),
		truncateFunctions(),
		overlapFunctions())},
	{"Arrays", slices.Concat(arrayFunctions(), arraySearchFunctions(), splitFunctions())},
	{"JSON", slices.Concat(jsonReaders(), jsonBuilders(), jsonbSearchFunctions(), jsonbEditFunctions(), recordFunctions(), pathFunctions())},
	{"Enums", enumFunctions()},
	{"Series", seriesFunctions()},
	{"Aggregates that list their input", listAggregates()},
	{"Formatting", templateFunctions()},
	{"Vectors", embeddingFunctions()},
	{"Documents", append(documentFunctions(), BM25)},
	{"Session", sessionFunctions()},
}

// overloads holds every function and operator, by name or symbol.
var overloads = register(chapters)

// aliases maps further names to those in the families' tables.
var aliases = map[string]string{
	"ceiling":               "ceil",
	"pow":                   "power",
	"transaction_timestamp": "now",
	"statement_timestamp":   "now",
	"current_timestamp":     "now",
	"character_length":      "char_length",
	"^":                     "power",
	"^@":                    "starts_with",
	"@":                     "abs",
	"||/":                   "cbrt",
	"@>":                    "jsonb_contains",
	"<@":                    "jsonb_contained",
	"?":                     "jsonb_exists",
	"?|":                    "jsonb_exists_any",
	"?&":                    "jsonb_exists_all",
}

// missingFunctions are in PostgreSQL's manual, so they are refused and not reported unknown.
var missingFunctions = strings.Fields(`parse_ident unistr to_ascii convert timeofday setseed
	jsonb_path_exists_tz jsonb_path_match_tz jsonb_path_query_tz jsonb_path_query_array_tz jsonb_path_query_first_tz
	to_tsvector to_tsquery plainto_tsquery phraseto_tsquery websearch_to_tsquery ts_rank ts_headline
	int4range int8range numrange daterange tsrange tstzrange xpath`)

func register(chapters []chapter) map[string][]*Function {
	byName := map[string][]*Function{}
	for _, c := range chapters {
		for _, f := range c.functions {
			byName[f.Name] = append(byName[f.Name], f)
		}
	}
	for alias, name := range aliases {
		for _, f := range byName[name] {
			byName[alias] = append(byName[alias], f.named(alias))
		}
	}
	for _, named := range byName {
		for _, f := range named {
			f.explainFailures(f.spellCall)
		}
	}
	return byName
}

// Exists reports whether any scalar function has this name.
func Exists(name string) bool {
	_, isCast := types.KindByName(name)
	return isCast || len(overloads[name]) > 0
}

func (f *Function) argKind(i int) types.Kind { return f.Args[min(i, len(f.Args)-1)] }

func (f *Function) named(name string) *Function {
	renamed := *f
	renamed.Name = name
	return &renamed
}

func (f *Function) infallible() *Function {
	f.Infallible = true
	return f
}

func (f *Function) variadic() *Function {
	f.Variadic = true
	return f
}

func (f *Function) seeingNulls() *Function {
	f.SeesNulls = true
	return f
}

// zonedIf marks f as dependent on the zone if one of kinds is timestamptz, or may hold one.
func (f *Function) zonedIf(kinds ...types.Kind) *Function {
	if slices.ContainsFunc(kinds, func(kind types.Kind) bool {
		return kind == types.TimestampTZ || kind == types.Array || kind == types.Row
	}) {
		f.Volatility = ZoneDependent
	}
	return f
}

func (f *Function) with(volatility Volatility) *Function {
	f.Volatility = volatility
	return f
}
