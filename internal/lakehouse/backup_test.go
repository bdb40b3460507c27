package lakehouse

import (
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestBackupToS3AndResyncOfALogThere(t *testing.T) {
	t.Parallel()
	s3, dir := testserver.MinIO(t), t.TempDir()
	run := func(status int, args ...string) string {
		t.Helper()
		c := Command(dir, Binary, append(args, "--endpoint", s3.Endpoint)...)
		c.Env = append(c.Env, "AWS_ACCESS_KEY_ID="+s3.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3.SecretKey)
		return Start(t, c).Exits(status).Stderr.String()
	}
	original := Serve(t, dir)
	c := original.Connect(t)
	c.Query("CREATE TABLE t AS SELECT i, repeat(md5(i::text), 10) AS filler FROM generate_series(1, 30000) i")
	c.Query("CREATE SINK k FROM (SELECT max(i) FROM t) INTO FILE '" + s3.URL("out/max.csv") + "' WITH (" + s3.With() + "); SYNC")
	Contains(t, run(0, "backup", "--url", string(original.Database), s3.URL("nightly")), "keep it private")
	Contains(t, run(1, "backup", "--url", string(original.Database), s3.URL("nightly")), "is not empty")
	c.Query("DELETE FROM t WHERE i > 7; SYNC")
	original.Stop()

	Contains(t, run(0, "restore", s3.URL("nightly"), "--data", "restored"), "ALTER SINK k RESUME;")
	c = Serve(t, dir, "--data", "restored").Connect(t)
	c.Refuses("ALTER SINK k RESUME", "RESYNC")
	c.Query("ALTER SINK k RESYNC; CREATE SOURCE back FROM FILES '" + s3.URL("out/max*.csv") + "' ENVELOPE DIFF WITH (" + s3.With() + ")")
	c.Expect("SELECT count(*), (SELECT max FROM back) FROM t", "30000|30000")
	s3.Put("nightly/part-00000001", "other bytes")
	Contains(t, run(1, "restore", s3.URL("nightly"), "--data", "other"), "part-00000001", "is damaged")
}
