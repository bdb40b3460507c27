package endtoend

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

func TestADiscardSinkCountsChangesAcrossRestarts(t *testing.T) {
	t.Parallel()
	dir := Directory(t)
	server := Serve(t, dir, "--data", "data")
	c := server.Connect(t)
	c.Query("CREATE SOURCE bid FROM GENERATOR 'nexmark' WITH (table = 'bid', count = 500, keep = 'none')")
	c.Query("CREATE SINK bids FROM (SELECT auction, extra FROM bid) INTO DISCARD")
	c.Query("CREATE TABLE t (v int); INSERT INTO t VALUES (1), (2)")
	c.Query("CREATE SINK changes FROM t INTO DISCARD")
	c.Query("ALTER SOURCE bid RESUME")
	c.Query("UPDATE t SET v = 3 WHERE v = 2")
	const counts = "SYNC; SELECT name, kind, status, rows_written FROM freshet.sinks ORDER BY name"
	c.Expect(counts, "bids|discard|running|460", "changes|discard|running|4")
	server.Kill()
	c = Serve(t, dir, "--data", "data").Connect(t)
	c.Query("DELETE FROM t")
	c.Expect(counts, "bids|discard|running|460", "changes|discard|running|6")
	for clause, reason := range map[string]string{
		"'out.csv'": "has no address", "FORMAT CSV": "FORMAT on a DISCARD", "ENVELOPE SNAPSHOT": "ENVELOPE SNAPSHOT on", "WITH (header = true)": "unknown option",
	} {
		refused(c, "CREATE SINK bad FROM t INTO DISCARD "+clause, reason)
	}
}

func TestOrderedFilesMoveTheWatermarkWithinALoad(t *testing.T) {
	t.Parallel()
	dir := Directory(t)
	for i, day := range []int{5, 7, 1} {
		Write(t, filepath.Join(dir, fmt.Sprint(i, ".csv")), fmt.Sprintf("at\n2020-01-0%d\n", day))
	}
	c := Serve(t, dir).Connect(t)
	const source = "(at date) FROM FILES '*.csv' WITH (commit_interval = '1 microsecond', lateness = '1 day', time_column = 'at'"
	c.Query("CREATE SOURCE anyhow " + source + ")")
	c.Query("CREATE SOURCE in_order " + source + ", ordered = true)")
	c.Expect("SYNC; SELECT name, rows_late, watermark::date FROM freshet.sources ORDER BY name", "anyhow|0|2020-01-06", "in_order|1|2020-01-06")
	refused(c, "CREATE SOURCE bad FROM FILES '*.csv' WITH (ordered = true)", "option ordered needs option lateness")
}
