package format

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

// fuzzFormat checks that any input gives valid text, and the same result
// wherever the file stood when it was first read, and at any pace.
func fuzzFormat(f *testing.F, format, columns, clean string) {
	for _, c := range recordCases {
		if c.format == format {
			f.Add(c.input, uint(len(c.input)/2))
		}
	}
	for _, input := range ordinaryForms(format, clean) {
		f.Add(input, uint(len(input)/2))
	}
	f.Fuzz(func(t *testing.T, input string, cut uint) {
		if format == CSV || format == JSON {
			if names, _ := infer(t, format, "", input); !utf8.ValidString(names) {
				t.Fatalf("inferred %q", names)
			}
		}
		spec := newSpec(t, format, columns, "")
		whole := fmt.Sprint(decode(t, spec, input))
		if !utf8.ValidString(whole) || strings.Contains(whole, "\x00") {
			t.Fatalf("invalid text in %q", whole)
		}
		if resumed := fmt.Sprint(decodeResumed(t, spec, input, int(cut%uint(len(input)+1)))); resumed != whole {
			t.Fatalf("resumed: %q\nwhole:   %q", resumed, whole)
		}
		checkPaces(t, spec, input, pace{planEvery: 1 + int(cut%2), workers: 2, blockBytes: 1 + int(cut%97)})
	})
}

func FuzzCSV(f *testing.F)   { fuzzFormat(f, CSV, ordinaryColumns, cleanCSV) }
func FuzzJSON(f *testing.F)  { fuzzFormat(f, JSON, ordinaryColumns, cleanJSON) }
func FuzzText(f *testing.F)  { fuzzFormat(f, Text, "data text", cleanCSV) }
func FuzzBytes(f *testing.F) { fuzzFormat(f, Bytes, "data bytea", cleanCSV) }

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
