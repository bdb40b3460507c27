package httppoll

import (
	"encoding/json"
	"testing"

	"github.com/freshet-db/freshet/sources"
)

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
