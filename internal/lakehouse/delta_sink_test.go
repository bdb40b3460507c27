package lakehouse

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// storedKinds has, for each SQL type, values at its edges and the type that Arrow finds.
var storedKinds = []struct{ sql, low, high, arrow string }{
	{"boolean", "false", "true", "bool"},
	{"smallint", "-32768", "32767", "int16"},
	{"integer", "-2147483648", "2147483647", "int32"},
	{"bigint", "-9223372036854775808", "9223372036854775807", "int64"},
	{"real", "0.1", "3e38", "float"},
	{"double precision", "-0", "1e308", "double"},
	{"numeric(5,2)", "-999.99", "0.01", "decimal128(5, 2)"},
	{"numeric(18,0)", "-1", "999999999999999999", "decimal128(18, 0)"},
	{"numeric(38,10)", "-9999999999999999999999999999.9999999999", "1234567890123456789012345678.0123456789", "decimal128(38, 10)"},
	{"numeric", "-1.5", "0.33333333333333333333", "decimal128(38, 20)"},
	{"text", "", strings.Repeat("é", 40), "string"},
	{"varchar(5)", "a", "abcde", "string"},
	{"bytea", `\x`, `\x00ff`, "binary"},
	{"date", "0001-01-01", "9999-12-31", "date32[day]"},
	{"timestamp", "1969-12-31 23:59:59.999999", "2262-04-12 00:00:00.000001", "timestamp[us]"},
	{"timestamptz", "1582-10-10 00:00:00.000001+00", "2025-06-01 12:00:00.123456+02", "timestamp[us, tz=UTC]"},
	{"integer[]", "{}", "{1,NULL}", "list<element: int32>"},
	{"numeric[]", "{NULL}", "{1.5,2}", "list<element: decimal128(38, 20)>"},
	{"text[]", `{""}`, `{"a,b",NULL}`, "list<element: string>"},
	{"time", "00:00", "24:00", "string"},
	{"interval", "-1 day", "1 year 00:00:01", "string"},
	{"uuid", "00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "string"},
	{"jsonb", "null", `{"a": [1.50]}`, "string"},
}

func TestDeltaSinkWritesEveryType(t *testing.T) {
	t.Parallel()
	var columns, lows, highs, stored, arrow []string
	for i, kind := range storedKinds {
		name := fmt.Sprint("c", i)
		columns, arrow = append(columns, name+" "+kind.sql), append(arrow, name+": "+kind.arrow)
		lows, highs = append(lows, "'"+kind.low+"'"), append(highs, "'"+kind.high+"'")
		if kind.arrow == "string" {
			name += "::text"
		}
		stored = append(stored, name)
	}
	join := func(parts []string) string { return strings.Join(parts, ", ") }
	l, c := localLake(t), Serve(t, t.TempDir()).Connect(t)
	c.Query("CREATE TABLE kinds (" + join(columns) + "); CREATE VIEW stored AS SELECT " + join(stored) + " FROM kinds")
	c.Query("CREATE SINK out FROM kinds INTO " + l.table("kinds", ""))
	c.Query("SYNC")
	c.Query("CREATE SOURCE back FROM " + l.table("kinds", ""))
	check := func(change string) {
		t.Helper()
		c.Query(change)
		c.Query("SYNC")
		l.reads(c, "stored", l.location("kinds"))
		l.agrees(c, "stored", fmt.Sprintf("query(%q)", l.location("kinds")))
		c.Query("SYNC")
		l.reads(c, "back", l.location("kinds"))
	}
	check("SELECT")
	check("INSERT INTO kinds VALUES (" + join(lows) + "), (" + join(highs) + ")")
	check("INSERT INTO kinds (c2) VALUES (0)")
	check("INSERT INTO kinds (c4, c5) VALUES ('NaN', 1), (1, 2)")
	check("INSERT INTO kinds (c5) VALUES ('-Infinity'), (3)")
	Equal(t, "types", l.run(t, `print(", ".join(f"{f.name}: {f.type}" for f in table(%q).to_pyarrow_table().schema))`, l.location("kinds")), join(arrow))

	// A reader that skips files by their statistics must still find each value.
	l.run(t, `dataset = table(%q).to_pyarrow_dataset()
whole = dataset.to_table()
for name, column in zip(whole.column_names, whole.columns):
	values = [] if pa.types.is_nested(column.type) else column.drop_null()
	for condition in [pc.field(name).is_null()] + [pc.field(name) == value for value in values]:
		assert dataset.to_table(filter=condition).num_rows == whole.filter(condition).num_rows, condition`, l.location("kinds"))

	check("DELETE FROM kinds WHERE c0")
	check("DELETE FROM kinds WHERE c4 = 'NaN'")
	check("DELETE FROM kinds")
}

func TestDeltaSinkIsExactlyOnceAcrossKills(t *testing.T) {
	inEachLake(t, func(t *testing.T, l lake) {
		dir := t.TempDir()
		server := Serve(t, dir, "--data", "data")
		c := server.Connect(t)
		c.Query("CREATE TABLE items (id int PRIMARY KEY, version int); CREATE VIEW versions AS SELECT version FROM items")
		const eager = "commit_interval = '1ms'"
		c.Query("CREATE SINK keyed FROM items INTO " + l.table("keyed", "ENVELOPE UPSERT (KEY (id))", eager))
		c.Query("CREATE SINK keyless FROM (SELECT version FROM items) INTO " + l.table("keyless", "", eager))
		c.Query("CREATE SINK log FROM items INTO " + l.table("log", "ENVELOPE DIFF", eager))
		c.Query("CREATE SINK arrivals FROM items INTO " + l.table("arrivals", "ENVELOPE INSERTS", eager))
		c.Query("SYNC")
		c.Query("CREATE SOURCE replayed FROM " + l.table("log", "ENVELOPE DIFF", "poll_interval = '5ms'"))
		for range 8 {
			for range 12 {
				c.Query(fmt.Sprintf("INSERT INTO items VALUES (%d, 1) ON CONFLICT (id) DO UPDATE SET version = items.version + 1", rand.IntN(20)))
				time.Sleep(rand.N(20 * time.Millisecond))
			}
			server.Kill()
			server = Serve(t, dir, "--data", "data")
			c = server.Connect(t)
		}
		c.Query("SYNC")
		c.Query("SYNC SOURCE replayed")
		c.Query("CREATE VIEW history AS SELECT id, generate_series(1, version) FROM items")
		l.reads(c, "items", l.location("keyed"))
		l.reads(c, "replayed", l.location("keyed"))
		l.reads(c, "versions", l.location("keyless"))
		l.reads(c, "history", l.location("arrivals"))
		l.agrees(c, "history", fmt.Sprintf("query(%q, 'SELECT id, version FROM t WHERE _diff = 1')", l.location("log")))
		l.agrees(c, "items", fmt.Sprintf("query(%q, 'SELECT id, version FROM t GROUP BY 1, 2 HAVING sum(_diff) <> 0')", l.location("log")))
	})
}

func TestDeltaSinkKeepsItsTableTidyBesideOtherWriters(t *testing.T) {
	t.Parallel()
	l, dir := localLake(t), t.TempDir()
	server := Serve(t, dir, "--data", "data")
	c, at := server.Connect(t), l.location("items")
	c.Query("CREATE TABLE items (id bigint, name text)")
	c.Query("CREATE SINK out FROM items INTO " + l.table("items", ""))
	for id := range 30 {
		c.Query(fmt.Sprintf("INSERT INTO items VALUES (%d, 'new')", id))
		c.Query("SYNC")
	}
	// With the commits before the checkpoint gone, deltalake has to read it.
	l.run(t, `at = %q
assert len(table(at).file_uris()) < 10
log = pathlib.Path(at, "_delta_log")
checkpointed = json.loads((log / "_last_checkpoint").read_text())["version"]
assert checkpointed >= 30
for commit in log.glob("*.json"):
	if int(commit.stem) < checkpointed: commit.unlink()`, at)
	l.reads(c, "items", at)

	l.run(t, `table(at).optimize.compact()
table(at).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
table(at).create_checkpoint()`)
	c.Query("UPDATE items SET name = 'changed' WHERE id = 7")
	c.Query("SYNC")
	l.reads(c, "items", at)

	server.Kill()
	l.run(t, `table(at).delete("id = 8")`)
	c = Serve(t, dir, "--data", "data").Connect(t)
	c.Query("DELETE FROM items WHERE id = 8")
	l.refuses(c, "SYNC", "another writer has changed or deleted the row (id, name)=(8, new)")
	l.run(t, `write(at, "append", {"id": [8], "name": ["new"]})`)
	c.Query("SYNC")
	l.reads(c, "items", at)
}

func TestDeltaSinkTakesAnExistingTableOnlyWhenToldTo(t *testing.T) {
	t.Parallel()
	l, c := localLake(t), Serve(t, t.TempDir()).Connect(t)
	l.run(t, `for name in "appended", "merged": write(f"%[1]s/{name}", "append", {"name": ["old", "old"], "id": [1, 2]})
write("%[1]s/replaced", "append", {"day": ["monday"], "hours": [8.5]}, partition_by=["day"])`, l.root)
	c.Query("CREATE TABLE items (id bigint, name text); INSERT INTO items VALUES (2, 'new'), (3, 'new')")
	l.refuses(c, "CREATE SINK refused FROM items INTO "+l.table("appended", ""), "already holds data")
	l.refuses(c, "CREATE SINK refused FROM items INTO "+l.table("replaced", "", "if_exists = 'append'"), `lacks its column "day"`)
	c.Query("CREATE SINK appended FROM items INTO " + l.table("appended", "", "if_exists = 'append'"))
	c.Query("CREATE SINK merged FROM items INTO " + l.table("merged", "ENVELOPE UPSERT (KEY (id))", "if_exists = 'append'"))
	c.Query("CREATE SINK replaced FROM items INTO " + l.table("replaced", "", "if_exists = 'replace'"))
	c.Query("SYNC")
	c.Query("UPDATE items SET name = 'newer' WHERE id = 3")
	c.Query("SYNC")
	l.reads(c, "items", l.location("replaced"))
	l.reads(c, "(VALUES ('old', 1), ('old', 2), ('new', 2), ('newer', 3))", l.location("appended"))
	l.reads(c, "(VALUES ('old', 1), ('new', 2), ('newer', 3))", l.location("merged"))

	l.run(t, "table(%q).optimize.compact()", l.location("merged"))
	c.Query("INSERT INTO items VALUES (1, 'new')")
	l.refuses(c, "SYNC", "(id)=(1), one of them in a file that another writer")
	l.run(t, "table(%q).delete('id = 1')", l.location("merged"))
	c.Query("SYNC")
	l.reads(c, "(SELECT name, id FROM items)", l.location("merged"))
}

func TestDeltaSinkStallsOnARepeatedKeyUntilItIsRetracted(t *testing.T) {
	t.Parallel()
	l, c := localLake(t), Serve(t, t.TempDir()).Connect(t)
	c.Query("CREATE TABLE items (id int, name text); INSERT INTO items VALUES (0, 'first')")
	c.Query("CREATE SINK out FROM items INTO " + l.table("items", "ENVELOPE UPSERT (KEY (id))"))
	c.Query("INSERT INTO items VALUES (0, 'twin')")
	l.refuses(c, "SYNC", "two rows have the key (id)=(0)")
	l.reads(c, "(VALUES (0, 'first'))", l.location("items"))
	// These are more epochs than a sink takes from its log at once.
	for id := range 300 {
		c.Query(fmt.Sprintf("INSERT INTO items VALUES (%d, 'later')", id+1))
	}
	c.Query("DELETE FROM items WHERE name = 'first'")
	c.Query("SYNC")
	l.reads(c, "items", l.location("items"))
}

func TestDeltaSinkAndSourceOutlastAStoreThatIsDown(t *testing.T) {
	t.Parallel()
	l, c := bucketLake(t), Serve(t, t.TempDir()).Connect(t)
	local := t.TempDir()
	c.Query("CREATE TABLE items (id int); INSERT INTO items VALUES (1)")
	c.Query("CREATE SINK remote FROM items INTO " + l.table("items", "", "commit_interval = '1ms'"))
	c.Query("CREATE SINK near FROM items INTO DELTA '" + local + "' WITH (commit_interval = '1ms')")
	c.Query("SYNC")
	c.Query("CREATE SOURCE back FROM " + l.table("items", "", "poll_interval = '10ms'"))
	c.Expect("SELECT * FROM back", "1")

	l.store.Stop()
	c.Query("UPDATE items SET id = 2")
	const statuses = "SELECT name, status, rows_written FROM freshet.sinks UNION ALL SELECT name, status, rows_read FROM freshet.sources ORDER BY 1"
	const stalled = "back|stalled|1\nnear|running|3\nremote|stalled|1"
	Eventually(func() bool { return c.Query(statuses) == stalled })
	c.Expect(statuses, stalled)
	Contains(t, c.Query("SELECT error FROM freshet.sinks WHERE name = 'remote'"), l.location("items"), "connection refused")
	c.Expect("SELECT * FROM back", "1")
	l.reads(c, "items", local)

	l.store.Restart()
	Eventually(func() bool { return c.Query("SELECT * FROM back") == "2" })
	l.reads(c, "items", l.location("items"))
	l.reads(c, "back", l.location("items"))
}
