package lakehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// download copies a bucket into a directory.
func download(t *testing.T, store *testserver.MinIOServer, dir string) {
	t.Helper()
	for object := range store.Client.ListObjectsIter(t.Context(), store.Bucket, minio.ListObjectsOptions{Recursive: true}) {
		Check(t, object.Err)
		Write(t, filepath.Join(dir, object.Key), store.Get(object.Key))
	}
}

func TestFileSinksAreExactlyOnceAcrossKills(t *testing.T) {
	t.Parallel()
	dir, store := t.TempDir(), testserver.MinIO(t)
	server := Serve(t, dir, "--data", "state")
	c := server.Connect(t)
	c.Query(`CREATE TABLE events (n int PRIMARY KEY, at timestamptz DEFAULT now());
		CREATE MATERIALIZED VIEW recent AS SELECT n FROM events WHERE at > now() - interval '50 ms';
		CREATE MATERIALIZED VIEW totals AS SELECT n % 3 AS k, count(*) AS events FROM events GROUP BY 1`)
	for place, root := range map[string]string{"local": "local", "remote": store.URL("remote")} {
		for name, sink := range map[string]string{
			"lines":    "(SELECT n FROM events) INTO FILE '%s/lines.csv'",
			"inserts":  "events INTO FILE '%s/inserts/' FORMAT JSON ENVELOPE INSERTS",
			"parts":    "totals INTO FILE '%s/parts.parquet'",
			"snapshot": "totals INTO FILE '%s/snapshot.parquet' ENVELOPE SNAPSHOT",
			"expiring": "recent INTO FILE '%s/expiring.parquet'",
		} {
			c.Query(fmt.Sprintf("CREATE SINK %s_%s FROM %s WITH (commit_interval = '5ms', %s)", place, name, fmt.Sprintf(sink, root), store.With()))
		}
	}
	for kill := range 8 {
		stopped := make(chan struct{})
		go func(writer Connection) {
			defer close(stopped)
			for err := error(nil); err == nil; {
				_, err = writer.Try("INSERT INTO events SELECT coalesce(max(n), 0) + 1 FROM events")
			}
		}(server.Connect(t))
		// The kill comes while every sink is at work, right after one of them has committed.
		now := c.Query("SELECT (extract(epoch FROM now()) * 1e6)::bigint")
		if !Eventually(func() bool { return c.Query("SELECT min(delivered_time) > "+now+" FROM freshet.sinks") == "t" }) {
			t.Fatalf("before kill %d:\n%s", kill, c.Query("SELECT * FROM freshet.sinks"))
		}
		server.Kill()
		<-stopped
		server = Serve(t, dir, "--data", "state")
		c = server.Connect(t)
	}
	Eventually(func() bool { return c.Query("SELECT n FROM recent") == "" })
	c.Query("SYNC")
	download(t, store, dir)
	events := c.Query("SELECT count(*), count(*), sum(n) FROM events")
	totals := strings.ReplaceAll(c.Query("SELECT k, events, 1 FROM totals ORDER BY k"), "\n", " ")
	Equal(t, "what DuckDB finds", pythonPrints(t, dir, nil, "-c", `
import duckdb
for place in "local", "remote":
    for query in (f"SELECT count(*), count(DISTINCT n), sum(n * _diff) FROM read_csv('{place}/lines*.csv', columns = {{_time: bigint, _diff: int, n: int}}, header = true)",
                  f"SELECT count(*), count(DISTINCT n), sum(n) FROM read_json('{place}/inserts/*.jsonl', columns = {{n: int}})",
                  f"SELECT k, events, sum(_diff) FROM '{place}/parts*.parquet' GROUP BY ALL HAVING sum(_diff) <> 0 ORDER BY k",
                  f"SELECT k, events, 1 FROM '{place}/snapshot*.parquet' ORDER BY k",
                  f"SELECT DISTINCT count(*), sum(_diff) FROM '{place}/expiring*.parquet' GROUP BY n"):
        print(*("|".join(map(str, row)) for row in duckdb.sql(query).fetchall()))`),
		strings.Repeat(events+"\n"+events+"\n"+totals+"\n"+totals+"\n2|0\n", 2))
}

func TestABucketThatIsDownStallsOnlyItsSinks(t *testing.T) {
	t.Parallel()
	dir, store := t.TempDir(), testserver.MinIO(t)
	server := Serve(t, dir)
	c := server.Connect(t)
	c.Query("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	c.Query("CREATE SINK near FROM t INTO FILE 'near.csv' ENVELOPE INSERTS")
	c.Query(fmt.Sprintf("CREATE SINK log FROM t INTO FILE '%s' FORMAT CSV ENVELOPE INSERTS WITH (%s)", store.URL("log"), store.With()))
	c.Query(fmt.Sprintf("CREATE SINK now FROM t INTO FILE '%s' ENVELOPE SNAPSHOT WITH (%s)", store.URL("now.csv"), store.With()))
	c.Query("SYNC")
	_, err := c.Try(fmt.Sprintf("CREATE SINK twin FROM t INTO FILE '%s' FORMAT JSON WITH (%s)", store.URL(""), store.With()))
	Contains(t, fmt.Sprint(err), "already holds data")

	store.Stop()
	c.Query("INSERT INTO t VALUES (2)")
	_, err = c.Try("SYNC")
	Contains(t, fmt.Sprint(err), `sink "log" is stalled`)
	c.Query("INSERT INTO t VALUES (3)")
	const statuses = "SELECT string_agg(name || ' ' || status, ', ' ORDER BY name) FROM freshet.sinks"
	Eventually(func() bool {
		return c.Query(statuses) == "log stalled, near running, now stalled" && Read(t, dir+"/near.csv") == "n\n1\n2\n3\n"
	})
	c.Expect(statuses, "log stalled, near running, now stalled")
	Equal(t, "the local file", Read(t, dir+"/near.csv"), "n\n1\n2\n3\n")
	shown := c.Query("SELECT error FROM freshet.sinks WHERE name = 'now' AND lag > '0'")
	if Contains(t, shown, store.URL("now.csv"), "connection refused"); strings.Contains(shown+server.Stderr.String(), store.SecretKey) {
		t.Errorf("the secret key shows in %s\n%s", shown, &server.Stderr)
	}

	store.Restart()
	Eventually(func() bool { return !strings.Contains(c.Query(statuses), "stalled") })
	c.Expect(statuses, "log running, near running, now running")
	download(t, store, dir)
	Equal(t, "the snapshot", Read(t, dir+"/now.csv"), "n\n1\n2\n3\n")
	parts, err := os.ReadDir(dir + "/log")
	Check(t, err)
	logged := ""
	for _, part := range parts {
		logged += strings.TrimPrefix(Read(t, dir+"/log/"+part.Name()), "n\n")
	}
	Equal(t, "the log", logged, "1\n2\n3\n")
}
