package functions

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// difference is a case in which Freshet's outcome is not PostgreSQL's.
type difference struct {
	expression string
	row        []string
	got, want  outcome
}

func (d difference) of(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(d.expression, prefix) })
}

func (d difference) on(values ...string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return slices.Contains(d.row, value) })
}

// knownDifferences are those that docs/differences.md lists.
var knownDifferences = map[string]func(difference) bool{
	"refused templates": func(d difference) bool {
		return d.got.code == sqlerr.FeatureNotSupported && (d.on("DDSP", "B999", "9RN") ||
			d.of(`"to_char"($1::interval`) && strings.Contains("IJ", d.row[1][:1]))
	},
	"refused encodings": func(d difference) bool {
		return d.of(`"convert_`) && d.got.code == sqlerr.FeatureNotSupported && d.on("LATIN1")
	},
	"refused runs of marks": func(d difference) bool { return d.got.code == sqlerr.FeatureNotSupported && d.on(manyMarks) },
	"refused dates": func(d difference) bool {
		return d.of("text ") && d.got.code != "" && d.on("now", "today", "J2451187")
	},
	"errors where PostgreSQL 15 wraps around": func(d difference) bool {
		return d.got.code == sqlerr.DatetimeFieldOverflow && d.want.code == "" &&
			(d.of("$1::timestamp - $2::timestamp", "$1::timestamptz - $2::timestamptz") && d.on("294276-12-30 12:00") ||
				d.of(`"age"`) && d.on("infinity") ||
				d.of(`"make_interval"`) && d.on("2147483647", "-2147483648", "1.7e308", "9223372036854775808") ||
				strings.HasSuffix(d.expression, "interval(1)") && d.on("2562047788:00:54.775807"))
	},
	"answers where PostgreSQL 15 overflows": func(d difference) bool {
		return d.of(`"right"`) && d.on("-2147483648") || d.of(`"date_part"`) && d.on("5874897-12-31") ||
			d.of(`"width_bucket"`) && d.on("1.7e308") && d.got.code == ""
	},
	"the zone of an infinity without one": func(d difference) bool {
		return d.of(`"extract"`, `"date_part"`) && d.on("infinity", "-infinity") && strings.HasPrefix(d.got.message, `unit "timezone`)
	},
	"other words for the same error": func(d difference) bool {
		return d.got.code != "" && d.got.code == d.want.code && (d.of(`"decode"`) && d.on("base64") ||
			d.of(`"to_date"`, `"to_timestamp"`) && !utf8.ValidString(d.want.message) ||
			d.of(`"log"`) && d.on("0", "0.00") || d.of(`"make_`) && d.on("-44", "294277"))
	},
	"overloads for types that Freshet lacks": func(d difference) bool {
		return d.of("the kind of ") && d.want.value == "unknown" || d.on(`"trunc"(NULL)`, `"age"(NULL)`, "NULL ?| NULL") ||
			d.of("the kind of @@") && d.got.code == sqlerr.UndefinedFunction && !strings.Contains(d.row[0], "json") ||
			d.want.code == sqlerr.AmbiguousFunction &&
				d.got.code != "" && d.of("the kind of &&", "the kind of @>", "the kind of <@", "the kind of unnest")
	},
	"another error for an array in place of an element": func(d difference) bool {
		return d.got.code == sqlerr.UndefinedFunction && strings.HasPrefix(d.want.message, "could not find array type")
	},
	"comparing json is an error before any row is read": func(d difference) bool {
		return d.of("the kind of ") && strings.Contains(d.row[0], "::json") && d.got.code == sqlerr.UndefinedFunction && d.want.code == "" &&
			(strings.HasPrefix(d.got.message, "could not identify") || d.of("the kind of greatest", "the kind of least"))
	},
	"escapes in json that stand for no text": func(d difference) bool {
		return d.of("$1::json #>", `"json_array_elements`) && d.got.code != "" && (d.want.value == null || d.want.code != "") &&
			d.on(`"\u0000"`, `{"a": "\ud83d"}`)
	},
	"other words for a bad jsonpath": func(d difference) bool {
		return strings.HasSuffix(d.expression, "::jsonpath") && (d.got.code == sqlerr.SyntaxError && d.want.code == d.got.code ||
			d.got.code == sqlerr.FeatureNotSupported && d.on("$.datetime()"))
	},
	"a base that is no row is an error before any row is read": func(d difference) bool {
		return strings.Contains(d.expression, "_populate_record") && d.got.code == sqlerr.UndefinedFunction && !strings.Contains(d.row[0], "pair")
	},
	"a series that never moves": func(d difference) bool {
		return d.of(`"generate_series"`) && strings.HasSuffix(d.row[0], "infinity") && strings.Count(d.want.value, "infinity") == setLimit
	},
	`a "char" as a character(n), where PostgreSQL 15 copies its byte`: func(d difference) bool {
		return d.of(`$1::"char"::bpchar`, `$1::"char"::character`) && d.on("", "é", `\303`)
	},
	"keywords as functions": func(d difference) bool {
		return d.on(`"current_date"()`, `"current_timestamp"()`, `"localtimestamp"()`, `"localtime"()`)
	},
}

func (d difference) isKnown() bool {
	for _, explains := range knownDifferences {
		if explains(d) {
			return true
		}
	}
	return false
}
