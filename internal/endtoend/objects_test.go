package endtoend

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestEveryKindOfObjectIsCreatedShownAndDroppedAlike(t *testing.T) {
	t.Parallel()
	objects := []struct{ kind, name, rest string }{
		{"SECRET", "key", " FROM FILE 'key.txt'"},
		{"TYPE", "mood", " AS ENUM ('ok')"},
		{"FUNCTION", "next", "(x int) RETURNS int LANGUAGE sql RETURN x + 1"},
		{"FUNCTION", "remote", "(int) RETURNS int LANGUAGE http AS '" + testserver.NewModel(t, testserver.ModelConfig{}).FunctionURL + "' WITH (token = SECRET key)"},
		{"SEQUENCE", "numbers", " START 5"},
		{"TABLE", "moods", " (m mood)"},
		{"SOURCE", "input", " (n int NOT NULL, unit text DEFAULT 'kg') FROM FILES 'n.csv' WITH (mode = 'streaming', keep = 'all')"},
		{"VIEW", "plain", " AS SELECT next(n), unit FROM input"},
		{"MATERIALIZED VIEW", "kept", " (amount, measure) WITH (retain = '1 hour') AS TABLE plain"},
		{"INDEX", "by_amount", " ON kept (amount)"},
		{"SINK", "output", " FROM kept INTO FILE 'out.csv'"},
	}
	c := Serve(t, Directory(t, "n.csv", "n\n7\n", "key.txt", "hush")).Connect(t)
	for _, o := range objects {
		for range 2 {
			c.Query(fmt.Sprintf("CREATE %s IF NOT EXISTS %s%s", o.kind, o.name, o.rest))
		}
		c.Refuses(fmt.Sprintf("CREATE %s %s%s", o.kind, o.name, o.rest), "already exists")
		Contains(t, c.Query(fmt.Sprintf("SHOW CREATE %s %s", o.kind, o.name)), o.name+"|CREATE "+o.kind)
	}
	c.Expect("SYNC; SELECT amount, measure FROM kept", "8|kg")
	for _, o := range slices.Backward(objects) {
		for range 2 {
			c.Query(fmt.Sprintf("DROP %s IF EXISTS %s CASCADE", o.kind, o.name))
		}
		c.Refuses(fmt.Sprintf("DROP %s %s", o.kind, o.name), o.name)
	}
}

func TestSystemTablesTellWhatCameInAndWentOut(t *testing.T) {
	t.Parallel()
	dir := Directory(t, "n.csv", "n\n7\nseven\n8\n")
	s := Serve(t, dir)
	c := s.Connect(t)
	c.Query(`CREATE SOURCE input (n int) FROM FILES 'n.csv' INCLUDE line AS at, size, modified_at;
		CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM input; CREATE SINK output FROM total INTO FILE 'out.csv'; SYNC`)
	const recent = " BETWEEN now() - interval '1 hour' AND now()"
	c.Expect("SELECT n, at, size, modified_at"+recent+" FROM input ORDER BY n", "7|2|12|t", "8|4|12|t")
	c.Expect("SELECT name, kind, status, position <> '', rows_read, rows_rejected, lag < '1 hour', last_commit_at"+recent+", error IS NULL FROM freshet.sources",
		"input|files|running|t|2|1|t|t|t")
	c.Expect("SELECT source, location LIKE '%n.csv:3', reason LIKE '%\"seven\"%', record, seen_at"+recent+" FROM freshet.source_errors", "input|t|t|seven|t")
	written, _, _ := strings.Cut(strings.Split(Read(t, filepath.Join(dir, "out.csv")), "\n")[1], ",")
	c.Expect("SELECT name, kind, status, delivered_time >= "+written+", rows_written, lag, error IS NULL FROM freshet.sinks", "output|file|running|t|1|00:00:00|t")
	c.Expect("SELECT name, status, rows, memory_bytes > 0, disk_bytes >= 0, last_change_at"+recent+", error IS NULL FROM freshet.views", "total|running|1|t|t|t|t")
	Write(t, filepath.Join(dir, "n.csv"), "n\n9\n")
	c.Expect(`SYNC; SELECT count(DISTINCT id) = count(kind), max(rows_in) >= 2, max(rows_out) > 0, max(state_rows), sum(memory_bytes) > 0, sum(busy) > '0'
		FROM freshet.operators WHERE view = 'total'`, "t|t|t|1|t|t")
	s.Connect(t).Query("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE total; FETCH 2 c WITH (timeout = '10ms'); FETCH 2 c WITH (timeout = '10ms')")
	c.Expect("SELECT id > 0, user_name, relation, delivered_time IS NOT NULL, lag < '1 hour' FROM freshet.subscriptions", "t|freshet|total|t|t")
}
