package avro

import (
	"encoding/json"
	"testing"

	hamba "github.com/hamba/avro/v2"
)

const nested = `{"type":"record","name":"N","fields":[
	{"name":"next","type":["null","N"]},
	{"name":"tags","type":{"type":"map","values":{"type":"array","items":{"type":"enum","name":"E","symbols":["A","B"]}}}},
	{"name":"f","type":"float"},
	{"name":"sum","type":{"type":"fixed","name":"D","size":2,"logicalType":"decimal","precision":4,"scale":1}},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-nanos"}}]}`

var nestedValue = []byte{0, 1, 0, 2, 'k', 4, 2, 0, 0, 0, 0xcd, 0xcc, 0xcc, 0x3d, 0xff, 0xf5, 0xd0, 0x0f}

func transcode(t testing.TB, schema string, data []byte) (text, problem string) {
	parsed, err := hamba.ParseWithCache(schema, "", &hamba.SchemaCache{})
	if err != nil {
		t.Fatal(err)
	}
	w := walk{data: data}
	w.value(shapeOf(parsed, map[string]*shape{}), 0)
	return string(w.json), w.problem
}

func TestValuesBecomeJSON(t *testing.T) {
	const want = `{"next":null,"tags":{"k":["B","A"]},"f":0.1,"sum":-1.1,"at":"1970-01-01 00:00:00.000001+00"}`
	if got, problem := transcode(t, nested, nestedValue); got != want || problem != "" {
		t.Errorf("got %s, %q", got, problem)
	}
}

func TestValuesWithoutBytesCannotGoOnForever(t *testing.T) {
	for schema, data := range map[string][]byte{
		`{"type":"array","items":"null"}`:                                 AppendLong(nil, 1<<60),
		`{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}`: nil,
	} {
		if _, problem := transcode(t, schema, data); problem != "it is too deep or too large" {
			t.Errorf("%s: %q", schema, problem)
		}
	}
}

func FuzzValue(f *testing.F) {
	f.Add(nestedValue)
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, problem := transcode(t, nested, data); problem == "" && !json.Valid([]byte(text)) {
			t.Fatalf("not JSON: %s", text)
		}
	})
}
