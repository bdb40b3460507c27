package payload

import (
	"testing"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`[1, {"a": 2}]`, "{\n}", "1\n2", "[1,", "\ufeff[]", "", "\xff"} {
		f.Add([]byte(seed))
	}
	def := sources.Definition{Format: "json", Columns: sourcetest.Columns("data jsonb"), Options: sourcetest.Options("split=auto")}
	d, err := NewDecoder(def, &options.Reader{Values: def.Options})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if c, err := d.Decode(body); err != nil || len(c.Lines) != c.Rows.Len() {
			t.Errorf("got %+v, %v", c, err)
		}
	})
}
