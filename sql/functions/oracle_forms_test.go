package functions

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

var (
	integerSpellings = list("| 12 |+7|-0|007|1 2|-|1.0|1e3|0x10|1_000|32768|-32769|2147483648|9223372036854775808|" +
		"-9223372036854775809|99999999999999999999x|１")
	numberSpellings = append(list(".5|5.|.|1e|1e+|1E-2|1.50e1|0e9|-0.0|1e15|123456789012345678|1e-4|0.00001|1e23|33554448|1e39|1e-46|1e309|1e-400|"+
		"nan|-NaN|inf|+Infinity|-INF|infi|0x1p-2|1e131071|1e131072|1e-16383|1e-16384|1e99999999999|1e 2|1.2.3|00000000000000000000000001.10"),
		integerSpellings...)
	momentSpellings = list("|2020-01-05|2001/01/01 00:47|2020-01-05T10:11:12Z|2020-01-05t10:11:12.123456789z|2020-01-05 10:11:12+05:30|" +
		"2020-01-05 10:11:12-0800|2020-01-05 10:11 -8|2020-01-05 10:11:12+05:30:15|2020-01-05 10:11:12+16|2020-07-05 10:11 Europe/Paris|" +
		"2020-07-05 10:11 america/port-au-prince|2020-07-05 10:11 PST|2020-07-05 10:11 CET|2020-07-05 10:11 UTC+3|2020-07-05 10:11 Japan|" +
		"2020-07-05 10:11 EST5EDT|2020-07-05 10:11 Etc/GMT-2|2020-07-05 10:11 Mars/Olympus|2020-07-05 nowhere|Jan 5 2020|January 5, 2020 3:04 PM|" +
		"5 Jan 2020|25 Dec 20|2020 Jan 5|5-Jan-2020|Jan-05-2020|2020-Jan-05|Sun, 05 Jan 2020 10:11:12 GMT|Sun Jan 5 10:11:12 2020|" +
		"Sun Jan 5 10:11:12 PST 2020|1/5/2020|1/5/69|1/5/70|13/5/2020|1.5.2020|2020.01.05|2020-1-5 1:2:3|20200105|200105|20200105T101112|" +
		"20200105 1011|20200105T101112.5-08|20200105T101112-08|20200105101112|2020.060|2020-060|2020-01-05 12:00 am|2020-01-05 13:00 pm|2020-01-05 24:00|" +
		"2020-01-05 24:00:01|2020-01-05 23:59:60|2020-01-05 25:00|2020-01-05 10:60|2020-01-05 10:11.5|2020-01-05 10|2020-02-30|2021-02-29|2020-13-01|" +
		"2020-00-01|0000-01-01|0001-01-01 BC|44-03-15 BC|0044-03-15 AD|4714-11-23 BC|10000-01-01|294277-01-01|5874898-01-01|99999999999-01-01|" +
		"epoch| Infinity |-infinity|+infinity|2020|2020-01|10:11:12|10:11 2020-01-05|2020-01-05 2020-01-05|2020-01-05T|2020-01-05 é|" +
		"2020-01-05 at 10:11|2020-01-05 10:11:12.|2020-01-05 10:11:12.9999995|2020-01-05 10:11:12,5|1883-11-18 12:00|2500-07-01 12:00|" +
		"2020-01-05Z|2020-01-05+02|2020-01-05 10:11:12 +0000 UTC|2020-01-05 T Europe/Paris|now|today|J2451187")
	documentSpellings = list(`| |nul|TRUE|01|-|-0|-0.0|-0.5|1.|.5|+1|1e|1E+2|1.50e1|0e9|1e-2|1 2|1x|NaN|"a|"\x"|"\u12"|"\u0000"|"\/\b\u001f\u007f"|"\ud83d"|"\ude00"|` +
		`"\ud83dx"|[1,]|[,1]|[1 2]|[|{"a"}|{"a":}|{a:1}|{"a":1,}|{1:2}|{"b":1,"a":2,"b":3,"\u0061":4,"aa":{"z":1,"y":2}}|[]]|'a'|1e1000000|` + "\"\t\"|\f1")

	spellings = map[types.Kind][]string{
		types.Bool: list("|TRUE| yes |y|on|o|of|off|N|0|1|10|tru|truee"),
		types.Int2: integerSpellings, types.Int4: integerSpellings, types.Int8: integerSpellings,
		types.Float4: numberSpellings, types.Float8: numberSpellings, types.Numeric: numberSpellings,
		types.Text:  list("\xff|a\x00b|abcdefgh\xc3|\xe2\x28\xa1|\xed\xa0\x80|\ufffd|abcdefghijklmnop\x00rstuvwx"),
		types.Bytea: list(`\x|\xAB cd|\xa|\xa b|\xzz|\X00|a\\b|\001\377|\400|\1|\`),
		types.Date:  momentSpellings, types.Timestamp: momentSpellings, types.TimestampTZ: momentSpellings,
		types.Time: list("|1:2|1:02 pm|12:00 am|13:00 pm|101112|1011|T10:11|10:11:12.9999995|23:59:60|24:00:01|25:00|10:60|10:11.5|10|10:11+02|10:11:12-08:00|" +
			"10:11 PST|10:11z|2020-01-05 10:11|2020-01-05 10:11 Europe/Paris|2020-13-05 10:11|2020-01-05|allballs|epoch|infinity|noon|101112.5|101112-08"),
		types.UUID: list("|A0EEBC999C0B4EF8BB6D6BB9BD380A11|{a0eebc99-9c0b4ef8-bb6d6bb9-bd380a11}|a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11|a0eebc99|" +
			"a0eebc999c0b4ef8bb6d6bb9bd380a11-|{a0eebc999c0b4ef8bb6d6bb9bd380a11|g0eebc999c0b4ef8bb6d6bb9bd380a11|a0-eebc999c0b4ef8bb6d6bb9bd380a11"),
		types.JSON: documentSpellings, types.JSONB: documentSpellings,
		types.Bit:  list("B01|XaF|x|2| 1|xg|é"),
		types.Enum: list("OK| ok|é"),
		types.Row:  list(`| (1,a) |(1, a )|(1,a"b,"c\))|(1)|(1,a,b)|(1,a|1,a|(x,a)|(1,a)x|(1,"a)|()`),
		integerArray: list("| { 1 , 2 } |{1,}|{,}|{1|1|{1}x|{{1},{2,3}}|{{1},2}|{1,{2}}|{x}|[2]={1,2}|[1:2]={1}|[2:1]={}|[1:1]{1}|[1:1][0:1] = {{1,2}}|[a]={1}|" +
			"{{{{{{1}}}}}}|{{{{{{{1}}}}}}}|[2147483647:2147483647]={1}|{ }|{{}}|{{},{}}"),
		textArray: list(`{a b, c }|{"a"b}|{a"b"}|{\NULL,null,"NULL"}|{a\,b,\ c\ }|{"a|{"",""}|{a\}|{é,"{"}`),
		types.Interval: list("|1|1.5|-1.5 days|1.5 years|1.55 months|1.5 weeks|.5 h|1 2:03:04|-1 2:03:04|1 -2:03|+1 +2:03:04.5|1-2|-1-2|1-12|1-2 3 4:05:06|" +
			"1:02|1:02.5|100:00|1:60|-1:60|@ 1 day 2 hours ago|1 day, 2 mins|1d2h3m4s|1h30m|10ms|3 us|1.5 milliseconds|2 microseconds|1 decade 1 century|2 millennia|" +
			"1 quarter|1 day 1 day|1 hour 1:00|1.5 s 1 ms|1 2|5 3 hours|day|1 fortnight|- 1 day|1 year -1 mon|2147483648 days|178956971 years|" +
			"9223372036854775807 us|9223372036854775808 us|2562047789 hours|0.0000005 s|0.0000015 s|infinity|P1Y2M3DT4H5M6.5S|P1W|PT36H|P0.5Y|P-1DT-1S|" +
			"PT|P|p1d|P1|P1X|PT1D|P0001-02-03T04:05:06|P00010203T040506|P1-2|P1e20D|1 mon ago|1 Day 12 HOURS|1mon2days|1.5 days 01:00|" +
			"01:00 1.5 days|1 ago|1:00 ago|1-2 ago|P-1"),
	}
)

func compareForms(o *oracle) {
	for _, kind := range allKinds()[1:] {
		o.compareFormsAs(typeOf(kind), sqlName(kind), slices.Concat(samplesOf(kind), spellings[kind]))
	}
	for _, t := range limitedTypes {
		// A cast would cut a string, where input fails.
		if categoryOf(t.Kind) != stringCategory && categoryOf(t.Kind) != bitCategory && t.Kind != types.Array {
			o.compareFormsOf(t, samples[t.Kind])
		}
	}
}

func (o *oracle) compareFormsOf(t types.Type, texts []string) {
	o.compareFormsAs(t, fmt.Sprintf("%s::%s", t.Kind, t), texts)
}

// compareFormsAs sends each text in, and its value out and in again as binary.
func (o *oracle) compareFormsAs(t types.Type, name string, texts []string) {
	expression := "$1::" + name
	var printed, sent, received []outcome
	var valid, encoded []string
	for _, input := range texts {
		v := &types.Vector{Type: t}
		if err := v.AppendText([]byte(input), o.zone); err != nil {
			printed = append(printed, failed(err))
			continue
		}
		binary := types.FormatBinary(nil, v, 0)
		if err := v.AppendBinary(binary); err != nil {
			o.Fatalf("%s %q: %v", t, input, err)
		}
		printed = append(printed, outcome{value: string(types.FormatText(nil, v, 0, o.zone))})
		sent = append(sent, outcome{value: string(binary)})
		received = append(received, outcome{value: string(types.FormatText(nil, v, 1, o.zone))})
		valid, encoded = append(valid, input), append(encoded, string(binary))
	}
	o.expect("text "+expression, cross(texts), printed, o.ask(expression, cross(texts), 0, 0))
	if t.Element().Kind.IsConstructed() {
		return // The binary form has the object id of the element, which differs.
	}
	o.expect("binary output "+expression, cross(valid), sent, o.ask(expression, cross(valid), 0, 1))
	o.expect("binary input "+expression, cross(encoded), received, o.ask(expression, cross(encoded), 1, 0))
}

func compareZones(o *oracle) {
	for _, name := range list("utc|europe/london|Australia/Lord_Howe|America/Sao_Paulo|Pacific/Apia|5.5|-8|UTC+3|+03:00|EST5EDT") {
		o.setZone(name)
		rows := [][]string{nil}
		o.expect("the name of "+name, rows, []outcome{{value: o.zone.String()}}, o.ask("current_setting('TimeZone')", rows, 0, 0))
		changes := list("2021-03-28 01:30|2021-10-31 01:30|2021-04-04 01:45|2021-10-03 02:15|2018-11-04 00:30|2011-12-30 12:00|1800-01-01")
		o.compareFormsOf(types.Of(types.TimestampTZ), changes)
		o.compareByName("date_trunc", kinds(types.Text, types.TimestampTZ), cross(list("hour|day|month"), changes))
		o.compareByName("-", kinds(types.TimestampTZ, types.Interval), cross(changes, list("1 day|-1 mon|24 hours")))
	}
	named := o.ask(`string_agg(lower(name), '|') FROM pg_timezone_names WHERE name !~ '^(posix|localtime|Factory)'`, [][]string{nil}, 0, 0)
	o.compareByName("timezone", kinds(types.Text, types.Timestamp), cross(list(named[0].value), list("2020-07-01")))
	abbreviated := o.ask(`string_agg(abbrev, '|') FROM pg_timezone_abbrevs`, [][]string{nil}, 0, 0)
	known := keep(list(abbreviated[0].value), func(name string) bool {
		_, err := types.LookupZone(name)
		return err == nil
	})
	o.compareByName("timezone", kinds(types.Text, types.Timestamp), cross(known, list("2020-01-01|2020-07-01")))
}

// compareRandomValues covers the code whose mistakes would lie in the last digit.
func compareRandomValues(o *oracle) {
	random := rand.New(rand.NewPCG(3, 4))
	generate := func(n int, one func() string) []string {
		values := make([]string, n)
		for i := range values {
			values[i] = one()
		}
		return values
	}
	decimal := func() string {
		digits := strings.Join(generate(1+random.IntN(22), func() string { return strconv.Itoa(random.IntN(10)) }), "")
		return fmt.Sprintf("%s%se%d", []string{"", "", "-"}[random.IntN(3)], digits, random.IntN(10)-len(digits)-4)
	}
	float := func() string {
		return fmt.Sprint(math.Ldexp(float64(random.Int64()>>random.IntN(63)), random.IntN(120)-80))
	}
	span := func() string {
		return fmt.Sprintf("%.2f mons %.3f days %.6f s", random.NormFloat64()*20, random.NormFloat64()*40, random.NormFloat64()*1e5)
	}
	instant := func() string {
		return types.FormatValue(types.Of(types.Timestamp), types.Value{Word: int64(random.NormFloat64() * 2e15)}, nil)
	}
	o.compareFormsOf(types.Of(types.Float4), generate(1000, float))
	o.compareFormsOf(types.Of(types.Float8), generate(1000, float))
	o.compareFormsOf(types.Of(types.Numeric), generate(300, decimal))
	o.compareFormsOf(types.Of(types.Interval), generate(300, span))
	for _, name := range list("+|*|/|%|div|power|log|<") {
		o.compareByName(name, kinds(types.Numeric, types.Numeric), cross(generate(25, decimal), generate(25, decimal)))
	}
	o.compareByName("power", kinds(types.Numeric, types.Numeric), cross(generate(40, decimal), list("-7|-1|2|3|17")))
	for _, name := range list("sqrt|ln|exp|log") {
		o.compareByName(name, kinds(types.Numeric), cross(generate(300, decimal)))
	}
	for _, name := range list("*|/") {
		o.compareByName(name, kinds(types.Interval, types.Float8), cross(generate(60, span), list("3|7|-0.3|1.1|12|100|0.01")))
	}
	o.compareByName("age", kinds(types.TimestampTZ, types.TimestampTZ), cross(generate(25, instant), generate(25, instant)))
	o.compareByName("+", kinds(types.TimestampTZ, types.Interval), cross(generate(25, instant), generate(25, span)))
	o.compareByName("date_part", kinds(types.Text, types.TimestampTZ), cross(unitSamples, generate(50, instant)))
}
