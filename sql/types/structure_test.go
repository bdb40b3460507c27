package types

import (
	"bytes"
	"slices"
	"testing"
)

// The encodings are on disk, so they must never change.
func TestTypesKeepTheirStoredForm(t *testing.T) {
	level := EnumOf(7, "level", []string{"low", `"high"`})
	for encoded, want := range map[string]Type{
		"jsonb": Of(JSONB),
		`{"kind":"numeric","precision":4,"scale":-1}`:                 {Kind: Numeric, Limited: true, Precision: 4, Scale: -1},
		`{"kind":"anyarray","parts":[{"kind":"time","precision":0}]}`: ArrayOf(Type{Kind: Time, Limited: true}),
		`{"kind":"record"}`: RowOf(nil),
		"record":            Of(Row),
		"anyarray":          Of(Array),
		`{"kind":"anyarray","parts":[{"kind":"record","bare":true}]}`:                                                  ArrayOf(Of(Row)),
		`{"kind":"record","parts":[{"field":"é","kind":"anyenum","id":7,"name":"level","labels":["low","\"high\""]}]}`: RowOf([]Field{{"é", level}}),
	} {
		if got, known := DecodeType(encoded); !known || got != want || want.Encode() != encoded {
			t.Errorf("%s is read as %s, and %s is written as %s", encoded, got, want, want.Encode())
		}
	}
	for _, encoded := range []string{"", "money", "{", `{"kind":"text","collation":"de"}`, `{"kind":"anyarray"}`, `{"kind":"record","parts":[{"kind":"money"}]}`} {
		if got, known := DecodeType(encoded); known {
			t.Errorf("%s is read as %s", encoded, got)
		}
	}
}

func TestValuesKeepTheirStoredForm(t *testing.T) {
	for _, test := range []struct {
		t            Type
		text, stored string
	}{
		{ArrayOf(Of(Int4)), "[-1:1]={-1,NULL,64}", "\x01\x01\x06\x02\x01\x00\x03\x80\x01"},
		{constructed[Row], `(,"{a,""""}")`, "\x00\x07\x01\x02\x04\x02a\x01"},
		{Of(JSONB), `{"bb":1e1,"c":"\u00e9"}`, `{"c": "é", "bb": 10}`},
	} {
		if value, err := ParseValue(test.t, test.text, nil); err != nil || value.Bytes != test.stored {
			t.Errorf("%s is stored as %q: %v", test.text, value.Bytes, err)
		}
	}
}

func TestDeepJSONIsAnError(t *testing.T) {
	for depth, fits := range map[int]bool{maxJSONDepth: true, maxJSONDepth + 1: false} {
		text := slices.Concat(bytes.Repeat([]byte("["), depth), bytes.Repeat([]byte("]"), depth))
		if _, err := AppendJSONB(nil, text); (err == nil) != fits {
			t.Errorf("at depth %d: %v", depth, err)
		}
	}
}

// FuzzForms requires that whatever is accepted, as text or as binary, can be written and read again.
func FuzzForms(f *testing.F) {
	for _, seed := range []string{`[0:1]={"a b",NULL}`, `(1,"{a}")`, `{"a":[1e1,"\ud83d\ude00"]}`, `strict -$.**{1}[last] ? (!(@ like_regex "a")).abs()`,
		"x1f", "10:11 pm", "\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x19\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, of := range []Type{ArrayOf(Of(Text)), constructed[Row], Of(JSON), Of(JSONB), Of(JSONPath), Of(Varbit), Of(Time), Of(UUID)} {
			v := Vector{Type: of}
			_, _ = v.AppendText(input, nil), v.AppendBinary(input) // Each adds a row only if it succeeds.
			for row := range v.Len() {
				again, text := Vector{Type: of}, FormatText(nil, &v, row, nil)
				if again.AppendText(text, nil) != nil || again.AppendBinary(FormatBinary(nil, &v, row)) != nil ||
					again.Value(0) != v.Value(row) || !bytes.Equal(AppendKey(nil, &again, 1), AppendKey(nil, &v, row)) {
					t.Errorf("%q as %s is written as %q, which is not read back", input, of, text)
				}
			}
		}
	})
}
