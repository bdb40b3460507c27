package format

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/sourcetest"
)

func change(op, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"table":"t"},"op":%q,"ts_ms":1}`+"\n", before, after, op)
}

// withSchema returns an insert of one value, whose schema has the given members.
func withSchema(members, value string) string {
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"v",%s}]}]},"payload":%s}`+"\n",
		members, strings.TrimSpace(change("c", "null", `{"v":`+value+`}`)))
}

const (
	connectDecimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	debeziumDate   = `"type":"int32","name":"io.debezium.time.Date"`
)

func timeSchema(name string) string { return `"type":"int64","name":"io.debezium.time.` + name + `"` }

var encodedValues = []struct{ schema, value, kind, want string }{
	{debeziumDate, "20089", "date", "2025-01-01"},
	{debeziumDate, "-1", "date", "1969-12-31"},
	{timeSchema("Timestamp"), "1735732800123", "timestamp", "2025-01-01 12:00:00.123"},
	{timeSchema("MicroTimestamp"), "-1", "timestamp", "1969-12-31 23:59:59.999999"},
	{timeSchema("MicroTimestamp"), "9223372036825200000", "timestamp", "infinity"},
	{timeSchema("NanoTimestamp"), "1735732800123456789", "timestamp", "2025-01-01 12:00:00.123457"},
	{timeSchema("Time"), "3723500", "time", "01:02:03.5"},
	{timeSchema("MicroTime"), "3723000004", "time", "01:02:03.000004"},
	{timeSchema("MicroDuration"), "-90000000000", "interval", "-25:00:00"},
	{`"type":"string","name":"io.debezium.time.Interval"`, `"P1Y2M3DT4H5M6.5S"`, "interval", "1 year 2 mons 3 days 04:05:06.5"},
	{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2025-01-01T12:00:00+02:00"`, "timestamptz", "2025-01-01 10:00:00+00"},
	{connectDecimal, `"MDk="`, "numeric", "123.45"},
	{connectDecimal, `"/w=="`, "numeric", "-0.01"},
	{connectDecimal, `"1234"`, "numeric", "-26588.24"},
	{connectDecimal, "1.5", "numeric", "1.5"},
	{`"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":3,"value":"MDk="}`, "numeric", "12.345"},
	{`"type":"bytes"`, `"abcd"`, "bytea", `\x69b71d`},
	{`"type":"bytes","name":"io.debezium.data.Bits","parameters":{"length":"10"}`, `"AwE="`, "varbit", "0100000011"},
	{`"type":"string","name":"io.debezium.data.Json"`, `"{\"a\":1}"`, "jsonb", `{"a": 1}`},
	{`"type":"string"`, `"2025-01-01"`, "text", "2025-01-01"},
	{`"type":"double"`, "1", "float8", "1"},
	{`"type":"array","items":{` + debeziumDate + `}`, "[0,null]", "jsonb", `["1970-01-01", null]`},
	{`"type":"struct","fields":[{"field":"n",` + connectDecimal + `}]`, `{"n":"MDk=","s":"\n"}`, "jsonb", `{"n": 123.45, "s": "\n"}`},
}

func debeziumCases() []envelopeCase {
	const columns, x, y = "id int4, a text not-null", `{"id":1,"a":"x"}`, `{"id":1,"a":"y"}`
	bare := func(value string) string { return change("c", "null", `{"v":`+value+`}`) }
	cases := []envelopeCase{
		{name: "each op", columns: columns, input: change("r", "null", x) + change("u", x, y) + change("d", y, "null") + "null\n\n" + change("c", "null", x),
			rows: "1|x / 1|x *-1 / 1|y / 1|y *-1 / 1|x"},
		{name: "payloads", columns: columns, input: `{"schema":null,"payload":` + change("c", "null", x) + `}{"schema":null,"payload":null}`, rows: "1|x"},
		{name: "a key", columns: columns, keyed: true, input: change("u", "null", x) + change("u", x, y) + change("d", `{"id":1}`, "null"),
			rows: "1|x / 1|NULL *-1 / 1|y / 1|NULL *-1"},
		{name: "no key in before", columns: columns, keyed: true, input: change("d", `{"a":"x"}`, "null"), reject: `"id" has no value`},
		{name: "no before", columns: columns, input: change("u", "null", x), reject: "PRIMARY KEY, or the upstream table REPLICA IDENTITY FULL"},
		{name: "only a key in before", columns: columns, input: change("d", `{"id":1,"a":null}`, "null"), reject: "REPLICA IDENTITY FULL"},
		{name: "a delete of nothing", columns: columns, keyed: true, input: change("d", "null", "null"), reject: "the delete has no before"},
		{name: "half an update", columns: columns, input: change("u", x, `{"id":"x"}`) + change("c", "null", y), rows: "1|y", reject: `1:column "id"`},
		{name: "no after", columns: columns, input: change("c", "null", "null"), reject: "no after"},
		{name: "a document in a string", columns: columns, input: change("c", "null", `"{\"id\":1,\"a\":\"x\"}"`) + change("c", "null", `"{"`), rows: "1|x",
			reject: `"after" is not a JSON object`},
		{name: "only what changed in before", columns: columns, keyed: true, input: change("u", `{"a":"x"}`, y), rows: "1|y"},
		{name: "truncate", columns: columns, input: change("t", "null", "null"), reject: "truncates"},
		{name: "another op", columns: columns, input: change("m", "null", "null"), reject: `the op "m"`},
		{name: "a plain row", columns: columns, input: x, reject: "no op"},
		{name: "a placeholder", columns: columns, keyed: true, input: change("u", "null", `{"id":1,"a":"`+unavailable+`"}`), reject: "placeholder"},
		{name: "a placeholder of UUIDs", columns: "v uuid[]", input: bare(`["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`), reject: "placeholder"},
		{name: "a placeholder of hstore", columns: "v jsonb", input: bare(fmt.Sprintf(`{%q: %[1]q}`, unavailable)), reject: "placeholder"},
		{name: "bare days", columns: "v date[]", input: bare("[20089]"), rows: "{2025-01-01}"},
		{name: "a bare timestamp", columns: "v timestamp", input: bare("20250101"), reject: "set the option time_unit"},
		{name: "time_unit", columns: "v timestamptz", with: "time_unit=us", input: bare("1735732800000001"), rows: "2025-01-01 12:00:00.000001+00"},
		{name: "bare decimals", columns: "v numeric", input: bare(`"1.234"`) + bare(`"1234"`) + bare(`{"scale":1,"value":"Cw=="}`), rows: "1.234 / 1.1", reject: "2:column \"v\": \"1234\" may be"},
		{name: "decimals as strings", columns: "v numeric", with: "decimal=.", input: bare(`"1234"`) + bare(`"MDk="`), rows: "1234", reject: "base64"},
		{name: "bare bytes", columns: "v bytea", input: bare(`"AP8="`) + bare(`"00ff"`), rows: `\x00ff`, reject: "base64 or hexadecimal"},
		{name: "a bare document", columns: "v jsonb", input: bare(`"[1]"`), rows: "[1]"},
		{name: "a count as a number", columns: "v int8", input: withSchema(debeziumDate, "20089"), rows: "20089"},
		{name: "a schema that changes", columns: "v timestamp", input: withSchema(timeSchema("Timestamp"), "1") + withSchema(timeSchema("MicroTimestamp"), "1"),
			rows: "1970-01-01 00:00:00.001 / 1970-01-01 00:00:00.000001"},
	}
	for _, v := range encodedValues {
		cases = append(cases, envelopeCase{name: v.kind + " " + v.value, columns: "v " + v.kind, input: withSchema(v.schema, v.value), rows: v.want})
	}
	return cases
}

func TestDebeziumEvents(t *testing.T) {
	for _, c := range debeziumCases() {
		t.Run(c.name, func(t *testing.T) { checkRecords(t, c.spec(t, Debezium), c.input, c.rows, c.reject) })
	}
}

func TestDebeziumColumnsAreInferredFromAfter(t *testing.T) {
	inputs := map[string]string{"null\n" + change("u", `{"old":1}`, `{"id":1,"Due Day":"2025-01-01"}`): "id int8, due_day date"}
	inputs[withSchema(`"type":"int32"`, `"AQ=="`)] = "v text"
	inputs[withSchema(`"type":"int16"`, "false")] = "v bool"
	for _, v := range encodedValues {
		inputs[withSchema(v.schema, v.value)] = "v " + v.kind
	}
	for input, want := range inputs {
		if columns, err := resolve(envelopeCase{}.spec(t, Debezium), input); sourcetest.ShowColumns(columns) != want {
			t.Errorf("%s: got %q, %v", input, sourcetest.ShowColumns(columns), err)
		}
	}
}
