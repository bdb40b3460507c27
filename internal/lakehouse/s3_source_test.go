package lakehouse

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestASourceFollowsABucket(t *testing.T) {
	t.Parallel()
	s3, dir := testserver.MinIO(t), t.TempDir()
	s3.Put("in/day=1/a.csv", "k,v\na,1\nb,2\n")
	s3.Put("in/day=2/b c.csv", "k,v\nc,3\nbad,x,y\n")
	s3.Put("in/day=2/_SUCCESS", "")
	s3.Put("input/other.csv", "k,v\nnot,0\n")
	server := Serve(t, dir, "--data", "data")
	c := server.Connect(t)
	c.Query(fmt.Sprintf("CREATE SECRET key AS '%s'", s3.SecretKey))
	c.Query(fmt.Sprintf("CREATE SOURCE s (k text, v int, day int) FROM FILES '%s' WITH (endpoint = '%s', access_key = '%s', secret_key = SECRET key, poll_interval = '50ms')",
		s3.URL("in"), s3.Endpoint, s3.AccessKey))
	const rows = "SELECT * FROM s ORDER BY k"
	c.Expect(rows, "a|1|1", "b|2|1", "c|3|2")
	c.Expect("SELECT location FROM freshet.source_errors", s3.URL("in/day=2/b c.csv:3"))

	s3.Put("in/day=1/a.csv", "k,v\na,1\nb,9\n")
	s3.Put("in/day=3/new.csv", "k,v\nd,4\n")
	s3.Remove("in/day=2/b c.csv")
	if !Eventually(func() bool { return c.Query(rows) == "a|1|1\nb|9|1\nd|4|3" }) {
		t.Fatal(c.Query(rows))
	}
	c.Expect("SELECT rows_read, rows_rejected FROM freshet.sources", "5|0")

	s3.Stop()
	if !Eventually(func() bool { return c.Query("SELECT status FROM freshet.sources") == "stalled" }) {
		t.Fatal("the source did not stall")
	}
	c.Expect(rows, "a|1|1", "b|9|1", "d|4|3")
	server.Kill()
	s3.Restart()
	s3.Remove("in/day=3/new.csv")
	c = Serve(t, dir, "--data", "data").Connect(t)
	c.Expect(rows, "a|1|1", "b|9|1")
	c.Expect("SELECT rows_read, status FROM freshet.sources", "5|running")
}

func TestListingsArePagedAndLargeObjectsAreRead(t *testing.T) {
	t.Parallel()
	s3 := testserver.MinIO(t)
	const objects, lines = 1010, 600_000
	for i := range objects {
		s3.Put(fmt.Sprintf("many/%d.jsonl", i), `{"n": 1}`)
	}
	s3.Put("many/large.jsonl", strings.Repeat(`{"n": 2}`+"\n", lines))
	script := fmt.Sprintf("CREATE SOURCE s FROM FILES '%s' WITH (%s); SELECT sum(n) FROM s;", s3.URL("many/*.jsonl"), s3.With())
	run := Freshet(t, Directory(t, "job.sql", script), "run", "job.sql", "--format", "csv").Exits(0)
	Equal(t, "the sum", run.Stdout.String(), fmt.Sprintf("sum\n%d\n", objects+2*lines))
}

func TestMistakesAboutABucketAreNamedAndKeysAreNotShown(t *testing.T) {
	t.Parallel()
	s3 := testserver.MinIO(t)
	s3.Put("a.csv", "k\na\n")
	c := Serve(t, t.TempDir()).Connect(t)
	for _, mistake := range [][3]string{
		{"s3://absent/in", s3.With(), "absent"},
		{s3.URL("b.csv"), s3.With(), "there is no object"},
		{s3.URL("a.csv"), strings.Replace(s3.With(), s3.SecretKey, "wrong-key", 1), "42501"},
	} {
		_, err := c.Try(fmt.Sprintf("CREATE SOURCE s FROM FILES '%s' WITH (%s)", mistake[0], mistake[1]))
		Contains(t, fmt.Sprint(err), mistake[2])
	}
	c.Query(fmt.Sprintf("CREATE SOURCE s FROM FILES '%s' WITH (%s)", s3.URL("a.csv"), s3.With()))
	shown := c.Query("SHOW CREATE SOURCE s") + c.Query(fmt.Sprintf("SELECT k, query FROM pg_stat_activity, read_files('%s', %s)",
		s3.URL("a.csv"), strings.ReplaceAll(s3.With(), " = ", " => ")))
	if Contains(t, shown, "secret_key", "a|"); strings.Contains(shown, s3.SecretKey) {
		t.Fatalf("the key is in %s", shown)
	}
}
