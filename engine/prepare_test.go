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
	prepared, err := c.Prepare(c.t.Context(), statements[0], nil)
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

func TestAnArrayParameterIsLookedUpByItsElements(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE TABLE t (a int, b text, PRIMARY KEY (a, b)); CREATE INDEX ON t (b); INSERT INTO t VALUES (1, 'x'), (2, 'x'), (3, 'y'), (4, 'x')`)
	for _, test := range [][3]string{
		{"a = ANY ($1::bigint[]) AND b = 'x'", "{4,1,NULL,1,3,9999999999}", "1|x 4|x"},
		{"a IN (1, 3) AND b = ANY ($1)", "{{x},{y}}", "1|x 3|y"},
		{"b = ANY ($1)", "{y}", "3|y"},
		{"b = ANY ($1)", "{}", ""},
	} {
		c.run("DEALLOCATE ALL; PREPARE q AS SELECT * FROM t WHERE " + test[0])
		if c.named["q"].Prepared.reads.scans {
			t.Errorf("%s scans", test[0])
		}
		for range 3 {
			c.expect("EXECUTE q ('"+test[1]+"')", test[2])
		}
		c.expect("EXECUTE q (NULL)", "")
	}
}
