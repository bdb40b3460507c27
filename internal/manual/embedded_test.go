package manual

import (
	"context"
	"strings"
	"testing"

	"github.com/freshet-db/freshet"
	. "github.com/freshet-db/freshet/internal/testbinary"
)

// runEmbedded runs a block in a database that has the function, source and sink of docs/embedding.md.
func runEmbedded(t *testing.T, b block) {
	type reading struct {
		Sensor string
		Value  float64
	}
	poll := func(context.Context, *freshet.Feed[reading]) error { return nil }
	deliver := func(context.Context, freshet.Definition, freshet.Epoch[reading]) error { return nil }
	db, err := freshet.Open(t.Context(), freshet.Options{
		Functions: map[string]freshet.Function{"words": {Func: strings.Fields}},
		Sources:   map[string]freshet.Source{"plant": freshet.NewSource(poll)},
		Sinks:     map[string]freshet.Sink{"pager": freshet.NewSink(deliver)},
	})
	Check(t, err)
	defer func() { Check(t, db.Close()) }()
	for _, sql := range []string{"CREATE TABLE notes (body text); CREATE TABLE alerts (sensor text, value float8)", b.text, "SYNC"} {
		if _, err := db.Exec(t.Context(), sql); err != nil {
			t.Fatalf("%s: %v", b.place, err)
		}
	}
}
