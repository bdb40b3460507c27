package differential

import (
	"math/big"
	"strconv"
	"strings"
)

// sqlType is a type and the values drawn for it.
type sqlType struct {
	name string
	// common values are few, so that keys collide. They fit the modified type too.
	common, rare []string
	modified     string
	// canonical is set if equal values can be spelled differently, and spells them alike.
	canonical func(string) string
	// joins lists the other types that an equality can match it with.
	joins []string
}

var sqlTypes = []*sqlType{
	{name: "bool", common: []string{"t", "f"}, rare: []string{"t"}},
	{name: "int2", common: []string{"0", "1", "2", "3"}, rare: []string{"-1", "32767", "-32768", "255"}, joins: []string{"int4", "int8"}},
	{name: "int4", common: []string{"0", "1", "2", "3", "4"}, rare: []string{"-1", "2147483647", "-2147483648", "65536"},
		joins: []string{"int2", "int8", "numeric", "float8"}},
	{name: "int8", common: []string{"0", "1", "2", "5"}, rare: []string{"-1", "9223372036854775807", "-9223372036854775808", "4294967296"},
		joins: []string{"int2", "int4", "numeric"}},
	{name: "float4", common: []string{"0", "-0", "1", "1.5", "0.1"}, rare: []string{"NaN", "Infinity", "-Infinity", "-2.5", "3.4e38", "1e-30", "1e20"},
		canonical: canonicalNumber, joins: []string{"float8"}},
	{name: "float8", common: []string{"0", "-0", "1", "0.1", "-2.5"}, rare: []string{"NaN", "Infinity", "-Infinity", "1e20", "1.7e308", "-1.7e308", "5e-324"},
		canonical: canonicalNumber, joins: []string{"float4", "int4"}},
	{name: "numeric", common: []string{"1", "1.0", "1.00", "0", "0.0", "2.50", "-0.125"}, modified: "numeric(8,2)",
		rare:      []string{"NaN", "Infinity", "-Infinity", "9223372036854775808", "999999999999999999", "-123456789012345678901234567890.5", "0.00000000000000000001"},
		canonical: canonicalNumber, joins: []string{"int4", "int8"}},
	{name: "text", common: []string{"", "a", "A", "ab", "1"}, joins: []string{"varchar"},
		rare: []string{"é", "a ", "it's", "a,\"b\"", "x\ny\t\\", "日本", strings.Repeat("long ", 60)}},
	{name: "varchar", common: []string{"", "a", "b", "ab"}, rare: []string{"é%", "a_", "2"}, modified: "varchar(3)", joins: []string{"text"}},
	{name: "bytea", common: []string{`\x`, `\x00`, `\x61`, `\xff`}, rare: []string{`\x0000`, `\x00ff`, `\xff00`, `\x0001`}},
	{name: "date", common: []string{"2024-02-29", "2024-03-01", "1999-12-31"}, rare: []string{"infinity", "-infinity", "0001-01-01 BC", "9999-12-31"}},
	{name: "timestamp", common: []string{"2024-02-29 00:00:00", "2024-02-29 23:59:59.75", "2024-02-29 12:00:00", "2024-03-01 05:00:00", "2024-03-31 01:00:00", "2024-03-30 23:00:00", "1969-12-31 12:00:00"}, modified: "timestamp(0)",
		rare: []string{"infinity", "-infinity", "2000-01-01 00:00:00", "1999-12-31 23:59:59.999999"}},
	{name: "timestamptz", common: []string{"2024-02-29 00:00:00+00", "2024-02-29 02:00:00+02", "2024-03-01 10:30:00-08"},
		rare: []string{"infinity", "-infinity", "1970-01-01 00:00:00+00"}},
	{name: "interval", common: []string{"1 day", "24 hours", "1 mon", "30 days", "0"}, canonical: canonicalInterval,
		rare: []string{"-1 day 24 hours", "-00:00:00.000001", "1 year 2 mons -3 days 04:05:06.5", "100 years"}},
	{name: "time", common: []string{"00:00:00", "01:00:00", "12:30:00"}, rare: []string{"24:00:00", "23:59:59.999999"}},
	{name: "bpchar", common: []string{"a", "a ", "b", ""}, rare: []string{" ", "é", "ab"}, modified: "char(3)",
		canonical: func(text string) string { return strings.TrimRight(text, " ") }},
	{name: "mood", common: []string{"sad", "calm", "glad"}, rare: []string{"angry"}},
	{name: "uuid", common: []string{"00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, rare: []string{"ffffffff-ffff-ffff-ffff-ffffffffffff"}},
	{name: "int4[]", common: []string{"{}", "{1}", "{1,2}", "{2,NULL}"}, rare: []string{"{NULL}", "{{1,2},{3,4}}", "[0:1]={1,2}"}},
	{name: "jsonb", common: []string{`{"a": 1}`, `{"a": {"a": 2}, "b": null}`, `[1]`, `1`}, rare: []string{`null`, `"a"`, `[]`, `{}`, `true`}},
}

func typeNamed(name string) *sqlType {
	for _, t := range sqlTypes {
		if t.name == name {
			return t
		}
	}
	panic("no type " + name)
}

func (g *generator) value(t *sqlType) string {
	if g.chance(12) {
		return pick(g, t.rare)
	}
	return pick(g, t.common)
}

func (g *generator) literal(t *sqlType) string {
	value := g.value(t)
	if t.name == "int4" && value[0] != '-' {
		return value
	}
	return quote(value) + "::" + t.name
}

func quote(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

func canonicalNumber(text string) string {
	if strings.Contains(text, ".") && !strings.Contains(text, "e") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0"
	}
	return text
}

// canonicalInterval gives the seconds by which intervals compare, or the text if it is no interval.
func canonicalInterval(text string) string {
	const day = 86400
	seconds := map[string]int64{"year": 360 * day, "mon": 30 * day, "day": day}
	total := new(big.Rat)
	fields := strings.Fields(text)
	for ; len(fields) >= 2; fields = fields[2:] {
		count, err := strconv.ParseInt(fields[0], 10, 64)
		if err != nil {
			return text
		}
		total.Add(total, big.NewRat(count*seconds[strings.TrimSuffix(fields[1], "s")], 1))
	}
	for _, clock := range fields {
		unit := big.NewRat(3600, 1)
		if clock[0] == '-' {
			unit.Neg(unit)
		}
		for part := range strings.SplitSeq(strings.TrimLeft(clock, "+-"), ":") {
			count, ok := new(big.Rat).SetString(part + "e0")
			if !ok {
				return text
			}
			total.Add(total, count.Mul(count, unit))
			unit.Quo(unit, big.NewRat(60, 1))
		}
	}
	return total.FloatString(6) + " seconds"
}
