package functions

import (
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

var (
	jsonpathSamples = strings.Split(`$
strict $.a
$.b[*] ? (@ == 0 || exists (@.a))
$.**."É"
$[last] > 0
$.a / $a`, "\n")

	// jsonpaths are each tried in both modes.
	jsonpaths = strings.Split(`$.a.b
$.*
$.*.*
$[*]
$[*][*]
$[*].a
$[0, 3 to last, -1]
$[1.9]
$[last - 1]
$[2 to 1]
$[1e10]
$["a"]
$[$[0]]
$.**
$.**{1}
$.**{0 to 1}.a
$.**{2 to last}
$.**{last}
$.**{2 to 1}
$.**{0}
$.**[0]
$.**.size()
$.type()
$[*].type()
$.size()
$.abs()
$[*].floor()
(-$).ceiling()
$.double()
"1.50e1".double() + " 2".double()
"nan".double()
$.keyvalue()
$.*.keyvalue().key
-$[*]
+$
$ + 1.5 * 2 - -1
($ + 1) * (2 % $) / 3
1 - (2 - $)
-(-(1))
(1).type()
(1 + $).abs()
$ == 1
$[*] != null
$[*] <> "a"
$ < true
$[*] >= $[0]
$ <= "é" && !($ > "a")
$ == $ || $.a == 1 && $.b == 2
($ == 1 || $ == "a") && exists($)
($ > 0) is unknown
($ > 0).type()
!exists($.a.b)
$ ? (@.a == 1).a
$.b ? (@ ? (@.a == null).a.type() == "null")
$[*] ? (@ starts with "é")
$ starts with $s
$ like_regex "^A$" flag "i"
$[*] ? (@ like_regex "é.")
$ like_regex "é." flag "s"
$ like_regex "é$" flag "m"
$ like_regex "." flag "qi"
$"a" + $s.size()
$missing
$ ? (@ == $missing)
null.type()
TRUE
$.TYPE()
$.type
$."\u00e9\x41\u{1F600}\v\q\""
$ /* remark */ . a
.5 + 1. + 1e2
01
1a
$.
$.1
$[]
$[1
$ ? (1)
$ == 1 == 2
$ && $
!$
@
last
$.a()
$ like_regex "a" flag "z"
$ like_regex "a" flag "x"
"\u0000"
"a`, "\n")
)

func comparePaths(o *oracle) {
	var valid []string
	for _, mode := range list("|strict ") {
		for _, path := range jsonpaths {
			if _, err := types.ParsePath(mode + path); err == nil {
				valid = append(valid, mode+path)
			}
		}
	}
	o.compareFormsOf(types.Of(types.JSONPath), append(list("| |lax|LAX $|$.datetime()"), jsonpaths...))
	args := kinds(types.JSONB, types.JSONPath, types.JSONB, types.Bool)
	rows := cross(documentSamples, valid, list(`{"a": 2, "s": "a"}`), list("f"))
	o.compareByName("jsonb_path_query_array", args, rows)
	for i, row := range rows {
		row[3] = "tf"[i%3/2:][:1]
	}
	o.compareByName("jsonb_path_exists", args, rows)
	o.compareByName("jsonb_path_match", args, rows)
}
