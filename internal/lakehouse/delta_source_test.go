package lakehouse

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// epochsOfOrders lists the changes of each epoch after a time.
func epochsOfOrders(c Connection, after string) string {
	c.T.Helper()
	until := c.Query("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")
	var epochs [][]string
	var last string
	for line := range strings.Lines(c.Query("SUBSCRIBE described AFTER " + after + " UP TO " + until)) {
		time, change, _ := strings.Cut(strings.TrimSpace(line), "|")
		if time != last {
			epochs, last = append(epochs, nil), time
		}
		epochs[len(epochs)-1] = append(epochs[len(epochs)-1], change)
	}
	for _, changes := range epochs {
		slices.Sort(changes)
	}
	return fmt.Sprint(epochs)
}

func TestDeltaSourceTakesEachCommitOfAnotherWriterAsOneEpoch(t *testing.T) {
	inEachLake(t, func(t *testing.T, l lake) {
		l.run(t, `at = %q
def orders(*rows): return dict(zip(["id", "region", "amount"], map(list, zip(*rows))))
write(at, "append", orders((1, "north/east", 10), (2, "south", 20), (3, None, 30)), partition_by=["region"])`, l.location("orders"))
		dir := t.TempDir()
		server := Serve(t, dir, "--data", "data")
		c := server.Connect(t)
		c.Query("CREATE SOURCE orders FROM " + l.table("orders", "", "poll_interval = '20ms'"))
		c.Query("CREATE MATERIALIZED VIEW described WITH (retain = '1 hour') AS SELECT id || ':' || amount FROM orders")
		l.reads(c, "orders", l.location("orders"))
		start := c.Query("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")

		// The server is killed before some commits, and while it may be reading others.
		for i, commit := range []string{
			`write(at, "append", orders((4, "north/east", 40)))`,
			`table(at).optimize.compact()`,
			`table(at).update(predicate="id = 1", updates={"amount": "amount + 1"})`,
			`table(at).create_checkpoint(); table(at).delete("id = 4")`,
			`(table(at).merge(pa.table(orders((2, "south", 22), (7, "south", 70))), "t.id = s.id", source_alias="s", target_alias="t")
				.when_matched_update_all().when_not_matched_insert_all().execute())`,
			`write(at, "append", orders((5, "100% é", 50)) | {"note": ["a new column"]}, schema_mode="merge")`,
			`table(at).restore(5)`,
		} {
			if l.run(t, "%s", commit); i%3 == 1 {
				server.Kill()
			} else if i%3 == 2 {
				server = Serve(t, dir, "--data", "data")
			}
		}
		c = server.Connect(t)
		c.Query("SYNC")
		Equal(t, "epochs", epochsOfOrders(c, start), "[[1|4:40] [-1|1:10 1|1:11] [-1|4:40] [-1|2:20 1|2:22 1|7:70] [1|5:50] [-1|5:50]]")
		l.reads(c, "orders", l.location("orders"))

		// The commits that it misses now are cleaned away, with the files that they removed.
		server.Kill()
		l.run(t, `table(at).alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
table(at).update(predicate="id = 2", updates={"amount": "0"})
write(at, "append", orders((6, None, 60)))
table(at).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
table(at).create_checkpoint()
table(at).cleanup_metadata()
assert len(table(at).history()) == 1`)
		c = Serve(t, dir, "--data", "data").Connect(t)
		l.reads(c, "orders", l.location("orders"))
		c.Expect("SELECT * FROM described ORDER BY 1", "1:11", "2:0", "3:30", "6:60", "7:70")
	})
}

func TestDeltaSourceReadsEveryTypeOfAnotherWriter(t *testing.T) {
	t.Parallel()
	l := localLake(t)
	l.run(t, `moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)
write(%q, "append", {name: pa.array([value, None], kind) for name, value, kind in [
	("tiny", -128, pa.int8()), ("Big Number", 2**63 - 1, pa.int64()), ("ratio", 0.1, pa.float32()),
	("price", decimal.Decimal("-1.50"), pa.decimal128(38, 2)), ("raw", b"\0\xff", pa.binary()), ("day", moment.date(), pa.date32()),
	("instant", moment, pa.timestamp("us", "UTC")), ("clock", moment, pa.timestamp("us")), ("tags", ["a", None], pa.list_(pa.string())),
	("point", {"x": 1}, pa.struct({"x": pa.int32()})), ("counts", [("k", 1)], pa.map_(pa.string(), pa.int64())),
]})`, l.location("kinds"))
	c := Serve(t, t.TempDir()).Connect(t)
	c.Query("CREATE SOURCE kinds FROM " + l.table("kinds", ""))
	l.reads(c, "kinds", l.location("kinds"))
	c.Expect("SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'kinds'::regclass AND attnum > 0",
		"tiny smallint, big_number bigint, ratio real, price numeric(38,2), raw bytea, day date, instant timestamp with time zone, "+
			"clock timestamp without time zone, tags text[], point jsonb, counts jsonb")
	l.refuses(c, "CREATE SOURCE wrong (raw date) FROM "+l.table("kinds", ""), `"raw" is binary`, "cannot be read as date")
	l.refuses(c, "CREATE SINK back FROM kinds INTO "+l.table("kinds", "", "if_exists = 'replace'"), "its own source")
}
