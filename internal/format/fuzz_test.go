package format

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// checkAnyInput checks that an input gives valid text, and the same result
// wherever the file stood when it was first read, and at any pace.
func checkAnyInput(t *testing.T, spec *Spec, input string, cut uint) {
	if spec.Format == CSV || spec.Format == JSON {
		inferring := *spec
		inferring.Columns = nil
		if columns, _ := resolve(&inferring, input); !utf8.ValidString(fmt.Sprint(columns)) {
			t.Fatalf("inferred %v", columns)
		}
	}
	whole := fmt.Sprint(decode(t, spec, input))
	if !utf8.ValidString(whole) || strings.Contains(whole, "\x00") {
		t.Fatalf("invalid text in %q", whole)
	}
	if resumed := fmt.Sprint(decodeResumed(t, spec, input, int(cut%uint(len(input)+1)))); resumed != whole {
		t.Fatalf("resumed: %q\nwhole:   %q", resumed, whole)
	}
	checkPaces(t, spec, input, pace{planEvery: 1 + int(cut%2), workers: 2, blockBytes: 1 + int(cut%97)})
}

// fuzzFormat reads inputs under the columns and options of any of a format's seeds.
func fuzzFormat(f *testing.F, format string) {
	var specs []*Spec
	seed := func(spec *Spec, input string) {
		f.Add(input, uint(len(input)/2), uint(len(specs)))
		specs = append(specs, spec)
	}
	for _, c := range recordCases {
		if c.format == format {
			seed(newSpec(f, format, c.columns, c.with), c.input)
		}
	}
	for _, form := range ordinaryForms(format) {
		seed(newSpec(f, format, ordinaryColumns, ""), form.input)
	}
	for i := range uint64(8) {
		w := writer{rand.New(rand.NewPCG(i, 2)), 100}
		switch spec, names := randomSpec(f, w, format); format {
		case CSV:
			seed(spec, w.csv(names, 5))
		case JSON:
			seed(spec, w.json(names, 4))
		case Text:
			seed(newSpec(f, Text, "data text", ""), w.csv(names, 4))
		}
	}
	f.Fuzz(func(t *testing.T, input string, cut, spec uint) {
		checkAnyInput(t, specs[spec%uint(len(specs))], input, cut)
	})
}

func FuzzCSV(f *testing.F)   { fuzzFormat(f, CSV) }
func FuzzJSON(f *testing.F)  { fuzzFormat(f, JSON) }
func FuzzText(f *testing.F)  { fuzzFormat(f, Text) }
func FuzzBytes(f *testing.F) { fuzzFormat(f, Bytes) }

func fuzzEnvelope(f *testing.F, envelope string, cases []envelopeCase) {
	var specs []*Spec
	for i, c := range cases {
		specs = append(specs, c.spec(f, envelope))
		f.Add(c.input, uint(len(c.input)/2), uint(i))
	}
	f.Fuzz(func(t *testing.T, input string, cut, spec uint) {
		checkAnyInput(t, specs[spec%uint(len(specs))], input, cut)
	})
}

func FuzzDiff(f *testing.F)     { fuzzEnvelope(f, Diff, diffCases) }
func FuzzDebezium(f *testing.F) { fuzzEnvelope(f, Debezium, debeziumCases()) }

func FuzzJSONSyntaxAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`-1.5e+3`, `"\u00e9\n"`, `[1,{"a":null},true]`, `01`, `[1,]`, `"\x"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.Contains(value, "NaN") || strings.Contains(value, "Infinity") {
			t.Skip("the standard library refuses these")
		}
		data := []byte(`{"v":` + value + `}`)
		s := scanner{record: &record{}, data: data, final: true}
		end := s.object(0, 1)
		if valid := end > 0 && skipSpace(data, end) == len(data); valid != json.Valid(data) && !strings.Contains(s.problem, "nested") {
			t.Fatalf("%s: valid is %v (%s)", data, valid, s.problem)
		}
	})
}
