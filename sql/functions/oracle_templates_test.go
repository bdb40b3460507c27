package functions

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

func compareDateTemplates(o *oracle) {
	templates := list(`"Q"Q "a\"b" \"é\x|FMDay, FMDDth "of" FMMonth|DDSP|FM|YYYYY mOn "open`)
	for _, keyword := range slices.Sorted(maps.Keys(datePatterns)) {
		templates = append(templates, strings.ReplaceAll("@|FM@|TM@|@th|@TH|", "@", keyword)+strings.ToLower(keyword))
	}
	spans := append(list("-3 years -2 days -13:04:05.06|1 year|-10 years|100:00|-1200 years -11 mons"), samples[types.Interval][:8]...)
	o.compareByName("to_char", kinds(types.Interval, types.Text), cross(spans, templates))
	for _, kind := range kinds(types.Timestamp, types.TimestampTZ) {
		o.compareByName("to_char", kinds(kind, types.Text), cross(timestampSamples[:9], templates))
	}

	inputs := list(`|2020-02-29|2021-02-29|20200105|2020-1-5 3:04:05.06 pm|  2020 / 12 / 31  23:59:59.999999 -05:30|05 Dec 2000|1st JANUARY 44 bc|` +
		`2021-03-14T02:30:00+01|2006-42-4|2020 366|2021 366|95 12|21 07|2451187|Mon 3 viii|2,020 3|12 AM|0 0|é日本|-44-03-15|99999999999|` +
		`300000-01-01|2000 -10|2000 +16|02-31|86399|+1 -1`)
	readers := list(`YYYY-MM-DD|YYYYMMDD|YYYY-MM-DD HH:MI:SS.MS AM|YYYY MM DD HH24:MI:SS.US TZH:TZM|YYYY/MM/DD HH24:MI:SS.FF2|DD Mon YYYY|` +
		`DDth Month YY BC|YYYY-MM-DD"T"HH24:MI:SSTZH|IYYY-IW-ID|IYYY IDDD|IYYY-MM|YYYY DDD|YY MM|CC YY|CC|J|Dy W RM|Y,YYY Q|HH12 PM|FXYYYY-MM-DD|` +
		`FMYYYYMM|YYYY TZH|YYYY TZ|MM-DD|SSSS|YYY WW|YYYYxMMxDD|MM MM|DDD|Y|SSFF3|"é"YYYY|YYYY  MM`)
	two := kinds(types.Text, types.Text)
	rows := cross(inputs, readers)
	o.compareByName("to_date", two, rows)
	o.compareByName("to_timestamp", two, rows)

	want := o.ask("to_timestamp($1, $2)", rows, 0, 0)
	for i := range want {
		if want[i].code != "" && want[i].code != "0A000" {
			want[i] = outcome{value: null}
		}
	}
	got := evaluate(o, overloads["try_to_timestamp"][0], typesOf(two), types.Of(types.TimestampTZ), rows, o.zone)
	o.expect("try_to_timestamp", rows, got, want)

	for _, zone := range list("UTC|Asia/Kolkata|America/St_Johns|America/Sao_Paulo|UTC+3|5.5|EST") {
		o.setZone(zone)
		o.compareByName("to_char", kinds(types.TimestampTZ, types.Text), cross(timestampSamples[:5], list("HH24:MI TZ tz OF FMOF TZH:TZM")))
	}
}

func compareNumberTemplates(o *oracle) {
	templates := list(`9|999|0999|9099|999.99|990.00|.99|999.|FM999.99|FM990.90|FM999.009|FM0.999|FM999.|9,999,999.99|FM9G999G990D00|L9999|$9,999.9 "é9"|` +
		`S999|999S|9S99.9|999.9S|FMS999.99|FM999.99S|S0999|MI999|999MI|FM999.9MI|PL999|FMPL999|999SG|SG999.9|999PR|FM999.99PR|FM999PR|999th|FM999TH|9.9th|` +
		`99V99|99V00|S9V9|RN|FMrn|9.99EEEE|9eeee|9.99999999999999999999|9.9.9|S9S|9PR9|9EEEE9|FM9EEEE|9V9.9|S9MI|B999|9RN|%|FM99PRPL|9SG99`)
	values := list("0|1|-1|12|-485|1234|3999|1234567")
	fractions := append(list("0.5|-0.1|-0.001|0.05|2.5|12.345|99.995|-120.5|1e20|1e-20|NaN|Infinity|-Infinity"), values...)
	for kind, numbers := range map[types.Kind][]string{
		types.Int4: values, types.Int8: values[:5], types.Numeric: fractions, types.Float4: fractions[4:13], types.Float8: fractions,
	} {
		o.compareByName("to_char", kinds(kind, types.Text), cross(numbers, templates))
	}
	inputs := list(`|12| 12|-12|12-|+1.5|1.5-|<485>|1,234.567|$1,234.5|1,234,567.89|.5|12.|12th|é12|abc|123456|- 1`)
	o.compareByName("to_number", kinds(types.Text, types.Text), cross(inputs, templates))
}

func compareFormats(o *oracle) {
	formats := list(`%|%%|é%s%s%s|%I.%I|%L, %L|%5s.|%-5L.|%--3I.|%*s.|%-*s.|%2$s %1$s %s|%1$*2$s.|%*2$s|%3$s|%0$s|%*0$s|%*1s|%1$|%1|%-|%*|%d|%é|%05s|` +
		`%-1$s|%1$2$s|%5-s|%99999999999s|%1$%`)
	values := []string{null, "", "4", "-4", "é", `o'x\"`, "select"}
	o.compareByName("format", kinds(types.Text, types.Text, types.Text), cross(formats, values, values[:4]))

	keywords := o.ask("string_agg(word, '|') FROM pg_get_keywords()", [][]string{nil}, 0, 0)[0].value
	o.compareByName("quote_ident", kinds(types.Text), cross(list(keywords+"|_a1|1a|a$|Ab")))
}
