package functions

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

func list(values string) []string { return strings.Split(values, "|") }

var (
	textSamples      = list(`|a|abc|ABC def| a,b,,c |héllo wörld|É|日本語|,|b|%|a_c|o'x\|10|1.5|t|2020-01-05`)
	timestampSamples = list(`2000-01-01|2020-02-29 23:59:59.999999|2021-03-14 02:30|2021-11-07 01:30:12.345678|2021-01-31 12:00|` +
		`1969-12-31 23:59:59.5|0001-01-01|0044-03-15 10:00 BC|4714-11-25 BC|294276-12-30 12:00|infinity|-infinity`)

	documentSamples = list(`null|true|false|1|1.0|-2.5e3|1e400|""|"a"|"é\n\"\u00e9\ud83d\ude00"|[]|{}|[[]]|["a"]|[1, "a", null, [1.00, 2], {"a": 1}]|[1.0, [2]]|` +
		`{"a":1}| { "b" : [0, {"a": null}, "x"], "a" : {"b": 2, "": false}, "abc": null, "É": "b" } |{"a": 1, "a": {"b": 2}}|{"b": [{}]}|{"10": 1, "aa": 0}`)
	recordSamples = list(`{"n": 1.50, "é s": {"a": [1]}}|{"n": "2", "x": 1}|{"n": null}|{"n": []}|[{"n": 1}, {"é s": "\u00e9"}, {}]`)
	bitSamples    = list("|0|1|10|100|011|101100111|xfffffffe|x1fffffffe|x8000000000000001|x18000000000000001")
	pathSamples   = list(`{}|{a}|{b}|{a,b}|{b,1,a}|{b,-1}|{0}|{-1}|{3,0}|{9}|{-9}|{b,9}|{b,x}|{É}|{a,NULL}|{NULL}|{" 1"}|{{a},{b}}|{a,abc}|{x,y}`)

	samples = map[types.Kind][]string{
		types.Bool:   list("t|f"),
		types.Int2:   list("0|1|-1|7|-200|32767|-32768"),
		types.Int4:   list("0|1|-1|2|3|-4|12|33|233|2020|55296|2147483647|-2147483648"),
		types.Int8:   list("0|1|-1|10|-3037000500|16777217|9007199254740993|9223372036854775807|-9223372036854775808"),
		types.Float4: list("0|-0|1|-2.5|0.1|1234567|3.4e38|1e-45|NaN|Infinity|-Infinity"),
		types.Float8: list("0|-0|1|-1|0.5|2.5|-3.5|0.1|1000|32767.5|1600000000.123456|9223372036854775808|1.7e308|5e-324|NaN|Infinity|-Infinity"),
		types.Numeric: list("0|0.00|1|1.0|-1|2|0.5|-2.5|3|1.05|10|0.001|99.995|12345.678|9223372036854775807|-9223372036854775808|" +
			"123456789012345678901234567890.123456789|1e-30|1e400|NaN|Infinity|-Infinity"),
		types.Unknown:     textSamples,
		types.Text:        textSamples,
		types.Varchar:     textSamples,
		types.Char:        append(list("a  |  "), textSamples...),
		types.Time:        list("00:00|24:00|12:34:56.789012|23:59:59.999999|01:02:03"),
		types.UUID:        list("00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|ffffffff-ffff-ffff-ffff-ffffffffffff"),
		types.JSON:        append(list(`"\u0000"|{"a": "\ud83d"}|1e999999`), documentSamples...),
		types.JSONB:       documentSamples,
		types.JSONPath:    jsonpathSamples,
		types.OID:         list("0|1|26|2147483648|4294967295|-1"),
		types.Name:        append(list(strings.Repeat("é", 40)), textSamples...),
		types.Byte:        list(`|a|r|,|\303|é`),
		types.Bit:         bitSamples,
		types.Varbit:      bitSamples,
		types.Embedding:   list("[0]|[-0]|[1,2]|[-1.5,3e38]|[1e-37,0]|[1,2,3]"),
		types.Enum:        list("sad|ok|très bien|NULL|"),
		types.Row:         list(`(,)|(1,a)|(1.0,a)|(1,)|(-2.5,"é ""q"" \\")|(NaN,"")`),
		types.Bytea:       append(list(`|a|abc|\x00|\x00ff5c|%|_|é`), strings.Repeat("x", 57), strings.Repeat("yz", 60)),
		types.Date:        list("2000-01-01|2020-02-29|2021-01-03|2021-03-14|2024-12-30|0001-01-01|0001-12-31 BC|4714-11-24 BC|5874897-12-31|infinity|-infinity"),
		types.Timestamp:   timestampSamples,
		types.TimestampTZ: append(list("2021-11-07 01:30-04"), timestampSamples...),
		types.Interval: list("0|1 day|24 hours|1 mon|-1 mon 35 days -25:00:00.5|15 min|1234 years 11 mons 3 days 04:05:06.789012|-14 mons -0.000001 s|" +
			"2147483647 mons 2147483647 days|2562047788:00:54.775807|-2147483648 days"),
	}

	unitSamples = list("microseconds|milliseconds|second|MINUTE|hours|day|week|month|quarter|year|decade|century|millennium|" +
		"dow|isodow|doy|isoyear|julian|epoch|timezone|timezone_hour|timezone_minute|fortnight")
	zoneSamples    = list("UTC|asia/kolkata|America/New_York|Australia/Lord_Howe|PST|cet|UTC+3|-05:30|+2|Mars/Olympus")
	positions      = list("1|1|1|2|2|3|0|-1|2147483647")
	flagSamples    = list("|i|n|g|z")
	patternSamples = list(`|,|b*|\s+|(a)(x)?|[é日](.)|^|$|(`)
	formSamples    = list("NFC|nfd|NFKC|NFKD|NF")
	manyMarks      = "q" + strings.Repeat("\u0301", 40)
	denormalized   = list("|a|é|e\u0301|\ufb01\u212b|한글|q\u0307\u0323|" + manyMarks)
	// smallCounts keep results short, but for one that is refused.
	smallCounts = list("0|1|-1|2|5|12|-2147483648")

	// argumentSamples replaces the samples of some functions' arguments, by position.
	argumentSamples = map[string]map[int][]string{
		"extract":               {0: unitSamples},
		"date_part":             {0: unitSamples},
		"date_trunc":            {0: unitSamples, 2: zoneSamples},
		"timezone":              {0: zoneSamples},
		"to_char":               {1: list("|é|YYYY-MM-DD HH24:MI:SS.US|S9,990.99")},
		"to_date":               {1: list("|é|YYYY-MM-DD")},
		"to_timestamp":          {1: list("|é|YYYY-MM-DD")},
		"to_number":             {1: list("|é|99.9")},
		"repeat":                {1: smallCounts},
		"lpad":                  {1: append(list("2147483647"), smallCounts...)},
		"rpad":                  {1: append(list("2147483647"), smallCounts...)},
		"encode":                {1: list("hex|BASE64|escape|rot13")},
		"decode":                {0: list(`|00ff|0 0|00 fF|abc|YWJj|YQ==|YW Jj|YQ|é|a\\b\001|\9`), 1: list("hex|base64|escape|rot13")},
		"regexp_replace":        {3: positions, 4: positions, 5: flagSamples},
		"regexp_like":           {2: flagSamples},
		"regexp_count":          {2: positions, 3: flagSamples},
		"regexp_substr":         {2: positions, 3: positions, 4: flagSamples, 5: positions},
		"regexp_instr":          {2: positions, 3: positions, 4: list("0|1|0|1|2"), 5: flagSamples, 6: positions},
		"regexp_match":          {1: patternSamples, 2: flagSamples},
		"regexp_matches":        {1: patternSamples, 2: flagSamples},
		"regexp_split_to_array": {1: patternSamples, 2: flagSamples},
		"regexp_split_to_table": {1: patternSamples, 2: flagSamples},
		"array_fill":            {1: list("{}|{0}|{2}|{2,3}|{-1}|{NULL}|{{1}}|{1,1,1,1,1,1,1}|{2147483647}"), 2: list("{}|{0}|{-3,5}|{2147483647}|{NULL}")},
		"jsonb_set_lax":         {4: list("use_json_null|delete_key|return_target|raise_exception|x")},
		"format":                {0: list("|%s é %L|%2$I %1$5s")},
		"factorial":             {0: list("0|1|-1|20|21|1000|32178")},
		"convert_to":            {1: list("UTF8|utf-8|LATIN1")},
		"convert_from":          {1: list("UTF8|utf-8|LATIN1")},
		"normalize":             {0: denormalized, 1: formSamples},
		"is_normalized":         {0: denormalized, 1: formSamples},
		"width_bucket":          {3: list("0|1|5|7|1000|2147483647")},
		"make_timestamptz": {0: list("2021|1900|-44"), 1: list("3|11"), 2: list("7|14"), 3: list("1|2|24"), 4: list("0|30"),
			5: list("0|12.3456785|NaN"), 6: append(list("2|+16"), zoneSamples...)},
		"make_date": {0: list("2020|2021|0|-44|5874898"), 1: list("0|2|12|13"), 2: list("0|1|29|31")},
		"make_timestamp": {0: list("2020|-44|294277"), 1: list("2|12"), 2: list("1|30"), 3: list("0|23|24|-1"), 4: list("0|59|60"),
			5: list("0|12.3456785|60|-1|NaN")},
	}
)

// samplesOf makes those of an array from those of its elements.
func samplesOf(kind types.Kind) []string {
	if kind&arrayBit == 0 {
		return samples[kind]
	}
	var quoted []any
	for _, element := range slices.Repeat(samples[kind&^arrayBit], 3) {
		quoted = append(quoted, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(element)+`"`)
	}
	all := fmt.Sprintf("{"+strings.Repeat(",%s", len(quoted)/3)[1:]+"}", quoted[:len(quoted)/3]...)
	result := []string{"{}", "{NULL}", all}
	for _, shape := range list("{%[2]s}|{%[2]s,%[3]s}|{%[3]s,NULL,%[4]s,%[3]s}|[-1:0]={%[2]s,%[3]s}|{{%[2]s,%[3]s}}|{{%[2]s,%[3]s},{%[1]s,NULL}}") {
		result = append(result, fmt.Sprintf(shape, quoted...))
	}
	return result
}

// rowsFor crosses the samples of each argument and NULL, thinned to about limit rows.
func rowsFor(name string, args []types.Kind, limit int) [][]string {
	columns := make([][]string, len(args))
	for i, kind := range args {
		columns[i] = samplesOf(kind)
		if kind == textArray && i == 1 && (args[0].IsJSON()) {
			columns[i] = pathSamples
		}
		if special := argumentSamples[name][i]; special != nil && kind != types.Interval {
			columns[i] = special
		}
		if strings.Contains(name, "_record") && kind.IsJSON() {
			columns[i] = slices.Concat(recordSamples, documentSamples)
		}
		if name == "regexp_replace" && i == 3 && kind == types.Text {
			columns[i] = flagSamples
		}
		columns[i] = append([]string{null}, columns[i]...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	if len(args) <= 3 {
		rows := cross(columns...)
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		return rows[:min(len(rows), limit)]
	}
	// With many arguments, NULL is made rarer so that most rows reach the kernel.
	rows := make([][]string, limit/2)
	for i := range rows {
		for _, column := range columns {
			first := int(bit(i%4 != 0))
			rows[i] = append(rows[i], column[first+random.IntN(len(column)-first)])
		}
	}
	return rows
}

func cross[T any](columns ...[]T) [][]T {
	rows := [][]T{nil}
	for _, column := range columns {
		var longer [][]T
		for _, row := range rows {
			for _, value := range column {
				longer = append(longer, append(row[:len(row):len(row)], value))
			}
		}
		rows = longer
	}
	return rows
}

// scalarKinds starts with Unknown.
func scalarKinds() (all []types.Kind) {
	// The kinds of the catalogs come after these, and are not tried in every place.
	for kind := types.Unknown; kind < types.OID; kind++ {
		if kind != types.Array {
			all = append(all, kind)
		}
	}
	return all
}

// commonKinds has a few arrays besides, for comparisons that take every pair.
func commonKinds() []types.Kind {
	return append(scalarKinds(), integerArray, textArray, arrayBit|types.Numeric)
}

func allKinds() []types.Kind {
	all := scalarKinds()
	for _, kind := range all[1:] {
		all = append(all, arrayBit|kind)
	}
	return all
}
