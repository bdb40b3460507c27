package httppoll

import (
	"encoding/json"
	"testing"

	"github.com/freshet-db/freshet/sources"
)

func TestABodyCutAnywhereDiffersFromTheWholeOne(t *testing.T) {
	for _, whole := range []string{"id,v\n1,a\n2,{b}\n", "id,v\n1,a\n2,34", `{"a": {"b": 1}}` + "\n" + `{"a": {"b": 2}}`} {
		for end := range len(whole) {
			if a, b := []byte(whole[:end]), []byte(whole); sameExtent(a, b) || sameExtent(b, a) {
				t.Errorf("%q passes for %q", a, b)
			}
		}
	}
}

func FuzzRecords(f *testing.F) {
	for _, seed := range []string{`{"a": {"b": [1]}}`, `{"a": {"b": [1`, `{"a": null}`, "", "{}\n{}"} {
		f.Add([]byte(seed))
	}
	c := config{Definition: sources.Definition{Format: "json", Options: map[string]string{"records": "a.b"}}}
	f.Fuzz(func(t *testing.T, body []byte) {
		if records, err := c.records(response{body: body, unsized: true}); err == nil && !json.Valid(records) {
			t.Errorf("%q passes for whole", records)
		}
	})
}
