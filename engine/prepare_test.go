package engine

import (
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/types"
)

func TestAParameterMayShapeThePlan(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	statements, err := c.Parse("SELECT sum(n) OVER (ORDER BY n ROWS $1 PRECEDING) FROM generate_series(1, 4) n ORDER BY n")
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := c.Prepare(statements[0], nil)
	if err != nil {
		t.Fatal(err)
	}
	for offset, want := range []string{"1 2 3 4", "1 3 5 7", "1 3 6 9"} {
		c.rows = nil
		if _, err := c.Execute(t.Context(), prepared, []types.Value{{Word: int64(offset)}}, c); err != nil || strings.Join(c.rows, " ") != want {
			t.Errorf("with %d, got %v and %v, want %s", offset, c.rows, err, want)
		}
	}
}
