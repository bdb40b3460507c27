package pgwire

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestAWriteReturnsRowsAndTakesParametersInEveryClause(t *testing.T) {
	url, _ := serve(t)
	conn := connect(t, url)
	// A batch is prepared whole before any of it runs.
	definitions := &pgx.Batch{}
	definitions.Queue("CREATE TABLE visits (id bigserial PRIMARY KEY, page text UNIQUE, n int)")
	definitions.Queue("ALTER TABLE visits ADD CHECK (n > 0)")
	must(t, conn.SendBatch(t.Context(), definitions).Close())
	const upsert = `INSERT INTO visits (page, n) VALUES ($3, $2) ON CONFLICT (page) DO UPDATE SET n = visits.n + $4 RETURNING id, n * $1`
	for _, want := range []int{20, 70} {
		var id, n int
		rows, _ := conn.Query(t.Context(), upsert, 10, 2, "home", 5)
		tag, err := pgx.ForEachRow(rows, []any{&id, &n}, func() error { return nil })
		if must(t, err); id != 1 || n != want || tag.String() != "INSERT 0 1" {
			t.Errorf("got id %d, %d and %q, want %d", id, n, tag, want)
		}
	}
	for _, step := range [][2]string{
		{"CREATE TABLE copied AS SELECT * FROM visits WHERE n = $1", "SELECT 1"},
		{"UPDATE visits SET n = $1 FROM copied WHERE copied.id = visits.id RETURNING *", "UPDATE 1"},
		{"DELETE FROM visits USING copied WHERE copied.n = $1", "DELETE 1"},
	} {
		tag, err := conn.Exec(t.Context(), step[0], 7)
		if must(t, err); tag.String() != step[1] {
			t.Errorf("%s: got %q", step[0], tag)
		}
	}
	_, err := conn.Exec(t.Context(), upsert, 1, 0, "other", 1)
	if failure := requireCode(t, err, "23514"); failure.Detail != "Failing row contains (3, other, 0)." {
		t.Errorf("the detail is %q", failure.Detail)
	}
}
