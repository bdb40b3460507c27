package streams

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func logicalPostgres(t *testing.T) *testserver.PostgresServer {
	testserver.Psql(t)
	// A shared server has a slot or two for each subtest.
	server, err := testserver.StartPostgres(false, "--wal_level=logical", "--max_replication_slots=40", "--max_wal_senders=40", "--autovacuum=off", "--max_prepared_transactions=1")
	Check(t, err)
	t.Cleanup(server.Stop)
	return server
}

// postgresReplica follows a database of its own.
type postgresReplica struct {
	replica
	url string
}

const ownSlots = "FROM pg_replication_slots WHERE database = current_database()"

func fromPostgres(url string) string { return "FROM POSTGRES '" + url + "'" }

func proxied(t *testing.T, address string) (*testserver.Proxy, string) {
	parsed, err := url.Parse(address)
	Check(t, err)
	proxy := testserver.NewProxy(t, parsed.Host)
	parsed.Host = proxy.Address
	return proxy, parsed.String()
}

func TestPostgresSource(t *testing.T) {
	t.Parallel()
	server := logicalPostgres(t)
	var databases atomic.Int32
	for name, test := range map[string]func(postgresReplica){
		"edits":        func(r postgresReplica) { editsAreFollowed(r.replica, "; ALTER TABLE bag REPLICA IDENTITY FULL") },
		"misfits":      func(r postgresReplica) { misfitsAreListed(r.replica, "; ALTER TABLE loose REPLICA IDENTITY FULL") },
		"types":        postgresReplica.typesAreAlikeInSnapshotAndStream,
		"toast":        postgresReplica.unchangedToastValuesStay,
		"identities":   postgresReplica.identitiesGiveKeys,
		"partitions":   postgresReplica.partitionsAreFollowed,
		"rewrites":     postgresReplica.silentChangesBringASnapshot,
		"undone":       postgresReplica.undoneChangesAreNoticed,
		"standby":      postgresReplica.commitThatAwaitsAStandbyIsNamed,
		"slot":         postgresReplica.slotFollowsItsSources,
		"blockers":     postgresReplica.blockedSnapshotSaysWhy,
		"gaps":         postgresReplica.gapsAreErrors,
		"publications": postgresReplica.publicationsAndPrivileges,
		"refusals":     postgresReplica.mistakesAreExplained,
		"huge":         postgresReplica.hugeTransactionIsOneEpoch,
		"silence":      postgresReplica.silentPeerIsLeft,
		"growing":      postgresReplica.sourcesThatOnlyGrow,
		"run":          postgresReplica.runLeavesNothing,
	} {
		t.Run(name, func(t *testing.T) {
			database := fmt.Sprint("db", databases.Add(1))
			Database(server.URL).Connect(t).Query("CREATE DATABASE " + database)
			url := strings.Replace(server.URL, "/postgres?", "/"+database+"?", 1)
			test(postgresReplica{newReplica(t, Database(url).Connect(t), fromPostgres(url)), url})
		})
	}
}

func (r postgresReplica) awaitUpstream(query, want string) {
	r.T.Helper()
	Eventually(func() bool { return r.origin.Query(query) == want })
	Equal(r.T, query, r.origin.Query(query), want)
}

func (r postgresReplica) typesAreAlikeInSnapshotAndStream() {
	columns := [][3]string{
		{"boolean", "boolean", "true"}, {"smallint", "smallint", "-32768"}, {"bigint", "bigint", "9223372036854775807"},
		{"real", "real", "1.2345678"}, {"float8", "double precision", "0.30000000000000004"}, {"float8", "double precision", "NaN"},
		{"numeric", "numeric", "1.500"}, {"numeric(8,2)", "numeric(8,2)", "-1.5"}, {"text", "text", "é\t\\\n😀"}, {"varchar(5)", "character varying(5)", "ab "},
		{"char(4)", "character(4)", "a"}, {"bytea", "bytea", `\x00ff5c`}, {"date", "date", "0044-03-15 BC"}, {"date", "date", "2024-02-03"},
		{"time(3)", "time(3) without time zone", "24:00"}, {"timestamp", "timestamp without time zone", "infinity"},
		{"timestamptz", "timestamp with time zone", "2024-02-03 04:05:06.789+05:30"}, {"interval", "interval", "-1 year +2 days -00:00:03.5"},
		{"uuid", "uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {"json", "json", `{"b": 1,  "a": 2}`}, {"jsonb", "jsonb", `{"b": 1.0, "a": []}`},
		{"bit(3)", "bit(3)", "101"}, {"int[]", "integer[]", "[0:1][1:1]={{1},{NULL}}"}, {"varchar(3)[]", "character varying(3)[]", `{"a,b",""}`},
		{"mood", "text", "glad"}, {"mood[]", "text[]", "{glad,sad}"}, {"price", "numeric(6,2)", "3"}, {"price[]", "numeric(6,2)[]", "{3}"},
		{"pair", "text", "(1,x)"}, {"inet", "text", "10.0.0.1/8"}, {"int4range", "text", "[1,5]"}, {"timetz", "text", "01:02+03"}, {"box[]", "text", "{(1,1),(0,0);(2,2),(0,0)}"},
	}
	var declared, inferred, values []string
	for i, c := range columns {
		declared, inferred, values = append(declared, fmt.Sprintf("c%d %s", i, c[0])), append(inferred, c[1]), append(values, "'"+c[2]+"'")
	}
	r.origin.Query(`CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(6,2); CREATE TYPE pair AS (a int, b text);
		CREATE TABLE every (id int PRIMARY KEY, ` + strings.Join(declared, ", ") + `);
		DO $$DECLARE setting text; BEGIN FOREACH setting IN ARRAY ARRAY['DateStyle = ''SQL, DMY''', 'IntervalStyle = sql_standard', 'TimeZone = ''Asia/Tokyo''',
			'extra_float_digits = -3', 'bytea_output = escape', 'default_transaction_read_only = on'] LOOP
			EXECUTE format('ALTER DATABASE %I SET %s', current_database(), setting); END LOOP; END$$`)
	insert := "INSERT INTO every VALUES (%d, " + strings.Join(values, ", ") + "); INSERT INTO every VALUES (-%[1]d)"
	r.origin.Query(fmt.Sprintf(insert, 1))
	r.follow("every")
	r.after("every", "SELECT * FROM every ORDER BY id", fmt.Sprintf(insert, 2))
	r.Expect("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'every'::regclass AND attnum > 1 ORDER BY attnum", inferred...)
	Contains(r.T, r.Query("SHOW CREATE SOURCE every"), "PRIMARY KEY (id)")
}

func (r postgresReplica) unchangedToastValuesStay() {
	r.origin.Query(`CREATE TABLE docs (id text PRIMARY KEY, n text, body text); ALTER TABLE docs ALTER body SET STORAGE EXTERNAL, ALTER id SET STORAGE EXTERNAL;
		INSERT INTO docs VALUES ('a', 1, repeat('a', 9000)), (repeat('k', 2500), 1, repeat('k', 9000));
		CREATE TABLE notes (LIKE docs INCLUDING STORAGE); ALTER TABLE notes REPLICA IDENTITY FULL; INSERT INTO notes TABLE docs`)
	r.Query("CREATE SOURCE docs (id text, n int, body text) " + r.from)
	r.follow("notes")
	r.after("docs", "SELECT md5(id), n, md5(body) FROM docs ORDER BY id",
		"UPDATE docs SET n = 2",
		"UPDATE docs SET id = 'b' WHERE id = 'a'",
		"INSERT INTO docs VALUES ('c', 1, repeat('c', 9000)); UPDATE docs SET n = 3; UPDATE docs SET id = 'd' WHERE id = 'c'",
		"UPDATE docs SET n = 'rejected'; UPDATE docs SET n = 4")
	r.origin.Query("UPDATE docs SET n = 'rejected'")
	r.Expect("SYNC; SELECT count(*) FROM docs", "0")
	r.after("docs", "SELECT md5(id), n, md5(body) FROM docs ORDER BY id", "UPDATE docs SET n = 5")
	r.after("notes", "SELECT md5(id), n, md5(body) FROM notes ORDER BY id", "UPDATE notes SET n = 2")

	// The root's identity promises whole old rows, and its partition gives only keys.
	r.origin.Query(`CREATE TABLE split (LIKE docs INCLUDING ALL) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF split DEFAULT; ALTER TABLE split REPLICA IDENTITY FULL;
		INSERT INTO split TABLE docs; CREATE PUBLICATION rooted FOR TABLE split WITH (publish_via_partition_root = true)`)
	r.Query("CREATE SOURCE split " + r.from + " WITH (publication = 'rooted'); SYNC")
	r.after("split", "SELECT md5(id), n, md5(body) FROM split ORDER BY id", "UPDATE split SET n = 6", "UPDATE split SET id = 'e' WHERE id = 'b'")
}

func (r postgresReplica) identitiesGiveKeys() {
	r.origin.Query(`CREATE SCHEMA "Odd one"; CREATE TABLE "Odd one"."T'""" ("A" int PRIMARY KEY, b int NOT NULL, c int NOT NULL, twice int GENERATED ALWAYS AS (2 * b) STORED);
		CREATE UNIQUE INDEX pair ON "Odd one"."T'""" (c, b) INCLUDE ("A"); ALTER TABLE "Odd one"."T'""" REPLICA IDENTITY USING INDEX pair; INSERT INTO "Odd one"."T'""" VALUES (1, 2, 3);
		CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); ALTER TABLE deferred REPLICA IDENTITY FULL; INSERT INTO deferred VALUES (1), (2), (3);
		CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child () INHERITS (parent); INSERT INTO child VALUES (1)`)
	r.Query(`CREATE SOURCE indexed ` + r.from + ` WITH (table = '"Odd one"."T''"""')`)
	r.follow("deferred", "parent")
	Contains(r.T, r.Query("SHOW CREATE SOURCE indexed"), "PRIMARY KEY (c, b)")
	r.origin.Query(`UPDATE "Odd one"."T'""" SET "A" = 9; UPDATE "Odd one"."T'""" SET b = 8; UPDATE parent SET id = 2`)
	r.Expect("SYNC; TABLE indexed; TABLE parent", "9|8|3")
	r.after("deferred", "SELECT * FROM deferred ORDER BY id", "UPDATE deferred SET id = id + 1")

	r.origin.Query("ALTER TABLE parent DROP CONSTRAINT parent_pkey")
	r.awaitStatus("parent", "failed", "no replica identity")
	r.origin.Query("UPDATE parent SET id = 3")
}

func (r postgresReplica) partitionsAreFollowed() {
	r.origin.Query(`CREATE TABLE parts (id int PRIMARY KEY, v text) PARTITION BY RANGE (id); CREATE TABLE p0 PARTITION OF parts FOR VALUES FROM (0) TO (10);
		CREATE TABLE p1 (v text, id int NOT NULL); ALTER TABLE parts ATTACH PARTITION p1 FOR VALUES FROM (10) TO (20); INSERT INTO parts VALUES (1, 'a'), (11, 'b');
		CREATE PUBLICATION rooted FOR TABLE parts WITH (publish_via_partition_root = true)`)
	r.Query("CREATE SOURCE rooted " + r.from + " WITH (table = 'parts', publication = 'rooted')")
	r.follow("parts", "p1")
	// A source that keeps no rows cannot take a second snapshot, so it shows that a new partition needs none.
	r.Query("CREATE SOURCE fleeting " + r.from + " WITH (table = 'parts', keep = 'none'); CREATE MATERIALIZED VIEW seen AS SELECT count(*) FROM fleeting")
	r.Query("ALTER SOURCE fleeting RESUME")
	r.Query("SYNC")
	r.origin.Query("CREATE TABLE p2 PARTITION OF parts FOR VALUES FROM (20) TO (30) PARTITION BY HASH (id); CREATE TABLE p2a PARTITION OF p2 FOR VALUES WITH (MODULUS 1, REMAINDER 0); INSERT INTO parts VALUES (21, 'c')")
	r.Expect("SYNC; TABLE seen", "3")
	r.Query("DROP SOURCE fleeting CASCADE")
	for _, statement := range []string{
		"INSERT INTO parts VALUES (2, 'd'), (12, 'e')", "UPDATE parts SET id = 13 WHERE id = 1", "TRUNCATE p0",
		"CREATE TABLE p3 (LIKE parts); INSERT INTO p3 VALUES (31, 'f'); ALTER TABLE parts ATTACH PARTITION p3 FOR VALUES FROM (30) TO (40)",
		"UPDATE parts SET v = v || '!'", "ALTER TABLE parts DETACH PARTITION p3", "DROP TABLE p2", "TRUNCATE parts; INSERT INTO parts VALUES (14, 'g')",
	} {
		r.after("parts", "SELECT * FROM parts ORDER BY id", statement)
		r.agrees("p1", "SELECT * FROM p1 ORDER BY id")
		r.Expect("SYNC; SELECT * FROM rooted ORDER BY id", r.origin.Query("SELECT * FROM parts ORDER BY id"))
	}
}

func (r postgresReplica) silentChangesBringASnapshot() {
	r.origin.Query("CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id int PRIMARY KEY, n int, m mood); INSERT INTO t VALUES (1, 1, 'sad')")
	r.follow("t")
	publication := r.origin.Query("SELECT pubname FROM pg_publication")
	r.after("t", "SELECT id, n, m FROM t ORDER BY id",
		"ALTER TABLE t ALTER n TYPE bigint USING n * 2", "ALTER TABLE t ALTER n TYPE bigint USING n + 1", "ALTER TABLE t DROP n, ADD n int DEFAULT 9",
		"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'",
		"CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u (id) VALUES (2); DROP TABLE t; ALTER TABLE u RENAME TO t",
		"ALTER PUBLICATION "+publication+" DROP TABLE t; INSERT INTO t (id) VALUES (3); ALTER PUBLICATION "+publication+" ADD TABLE t")
	r.Server.Stderr.Await(r.T, "source takes a fresh snapshot.*column n has changed")
	r.origin.Query("DROP PUBLICATION " + publication + "; INSERT INTO t (id) VALUES (4)")
	r.awaitUpstream("SELECT pubname FROM pg_publication", publication)
	r.awaitStatus("t", "running")
	r.after("t", "SELECT id FROM t ORDER BY id", "INSERT INTO t (id) VALUES (5)")
}

// The catalog has the same names before and after each of these.
func (r postgresReplica) undoneChangesAreNoticed() {
	r.origin.Query("CREATE TABLE t (early int, id int PRIMARY KEY, older text, v text, newer text); INSERT INTO t VALUES (0, 1, 'older', 'v', 'newer')")
	r.Query("CREATE SOURCE t (id int, v text) " + r.from + "; SYNC")
	const query = "SELECT id, v FROM t ORDER BY id"
	swapped := func(other string) string {
		swap := fmt.Sprintf("ALTER TABLE t RENAME v TO spare; ALTER TABLE t RENAME %s TO v; ALTER TABLE t RENAME spare TO %[1]s;", other)
		return swap + "UPDATE t SET early = early + 1;" + swap
	}
	r.after("t", query, "UPDATE t SET v = 'w'; ALTER TABLE t DROP early, ADD early int DEFAULT 0; INSERT INTO t VALUES (2, 'a', 'b', 'c')", "REINDEX TABLE CONCURRENTLY t")
	if log := r.Server.Stderr.String(); strings.Contains(log, "fresh snapshot") {
		r.T.Fatalf("a snapshot was taken for nothing: %s", log)
	}
	r.after("t", query, swapped("older"), "ALTER TABLE t ADD newest text DEFAULT 'newest';"+swapped("newest"), swapped("newer"),
		`ALTER TABLE t DROP CONSTRAINT t_pkey, REPLICA IDENTITY FULL; INSERT INTO t (id, v) VALUES (1, 'twin');
			DELETE FROM t WHERE v = 'twin'; ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT`)
}

func (r postgresReplica) commitThatAwaitsAStandbyIsNamed() {
	r.origin.Query("CREATE TABLE t (early int, id int PRIMARY KEY)")
	r.Query("CREATE SOURCE t (id int) " + r.from + "; SYNC")
	standbys := func(names string) {
		r.origin.Query("ALTER SYSTEM SET synchronous_standby_names = '" + names + "'")
		r.origin.Query("SELECT pg_reload_conf()")
	}
	standbys("*")
	defer standbys("")
	r.awaitUpstream("SELECT sync_state FROM pg_stat_replication WHERE pid IN (SELECT active_pid "+ownSlots+")", "sync")
	writer := Database(r.url).Connect(r.T)
	commit := writer.Exec(r.T.Context(), "ALTER TABLE t DROP early; INSERT INTO t VALUES (1)")
	r.Server.Stderr.Await(r.T, "source stalled.*waits for a synchronous standby")
	standbys("")
	Check(r.T, commit.Close())
	Eventually(func() bool { _, err := r.Try("SYNC"); return err == nil })
	r.agrees("t", "TABLE t")
}

func (r postgresReplica) slotFollowsItsSources() {
	r.origin.Query("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE other (id int)")
	r.follow("a", "b")
	r.awaitUpstream("SELECT count(*) "+ownSlots, "1")
	passes := func() string {
		return "SELECT confirmed_flush_lsn >= '" + r.origin.Query("SELECT pg_current_wal_lsn()") + "' " + ownSlots
	}
	r.origin.Query("INSERT INTO other VALUES (1)")
	r.awaitUpstream(passes(), "t")
	r.after("a", "TABLE a", "SET synchronous_commit = off; INSERT INTO a VALUES (0)", "RESET synchronous_commit")

	r.Query("ALTER SOURCE b PAUSE")
	r.after("a", "SELECT * FROM a ORDER BY id", "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
	passed := passes()
	// Once the server has heard that this much was received, it has heard what is confirmed too.
	r.awaitUpstream("SELECT write_lsn >= '"+r.origin.Query("SELECT pg_current_wal_lsn()")+"' FROM pg_stat_replication WHERE pid IN (SELECT active_pid "+ownSlots+")", "t")
	Equal(r.T, "passing a paused source", r.origin.Query(passed), "f")
	r.Crash()
	r.Query("ALTER SOURCE b RESUME")
	r.agrees("b", "TABLE b", "SELECT * FROM a ORDER BY id")
	r.awaitUpstream(passed, "t")

	r.Query("DROP SOURCE a")
	r.awaitUpstream("SELECT tablename FROM pg_publication_tables", "b")
	r.Query("DROP SOURCE b")
	Equal(r.T, "what is left", r.origin.Query("SELECT slot_name "+ownSlots+" UNION SELECT pubname FROM pg_publication"), "")
}

func (r postgresReplica) blockedSnapshotSaysWhy() {
	r.origin.Query("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
	r.follow("a")
	long := Database(r.url).Connect(r.T)
	pid := long.Query("BEGIN; INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); SELECT pg_backend_pid()")
	r.Query("CREATE SOURCE b " + r.from)
	r.awaitStatus("b", "stalled", `source "b" waits for the transaction of process `+pid)
	r.after("a", "TABLE a", "INSERT INTO a VALUES (2); INSERT INTO b VALUES (2)")
	r.refuses("SYNC SOURCE b", "process "+pid)
	r.refuses("TABLE b", "process "+pid)
	long.Query("COMMIT")
	r.agrees("b", "SELECT * FROM a ORDER BY id", "SELECT * FROM b ORDER BY id")

	// A source that has rows must not fall behind the others, so they wait with it.
	r.Query("ALTER SOURCE b PAUSE")
	r.origin.Query("ALTER PUBLICATION " + r.origin.Query("SELECT pubname FROM pg_publication") + " DROP TABLE b")
	long.Query("BEGIN; DELETE FROM a WHERE id = 1; PREPARE TRANSACTION 'slow'")
	long.Query("BEGIN; LOCK b IN SHARE MODE")
	r.Query("ALTER SOURCE b RESUME")
	r.awaitStatus("a", "stalled", `source "b" waits for the transaction of process `+pid)
	long.Query("COMMIT")
	Eventually(func() bool { return strings.Contains(r.Query("SELECT error FROM freshet.sources"), "'slow'") })
	r.awaitStatus("a", "stalled", `source "b" waits for the prepared transaction 'slow'`)
	r.refuses("SYNC SOURCE a", "the prepared transaction 'slow'")
	long.Query("COMMIT PREPARED 'slow'")
	r.agrees("b", "SELECT * FROM a ORDER BY id", "SELECT * FROM b ORDER BY id")
}

func (r postgresReplica) gapsAreErrors() {
	r.origin.Query("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
	r.follow("a", "b")
	slot := r.origin.Query("SELECT slot_name " + ownSlots + " AND NOT temporary")
	whileDown := func(sql string) {
		r.Server.Kill()
		r.awaitUpstream("SELECT active "+ownSlots, "f")
		r.origin.Query("INSERT INTO a SELECT count(*) FROM a; INSERT INTO b SELECT count(*) FROM b")
		r.origin.Query(sql)
		r.Crash()
	}
	for _, fault := range [][2]string{{"pg_drop_replication_slot('%s')", "is gone"}, {"pg_replication_slot_advance('%s', pg_current_wal_lsn())", "ahead of"}} {
		whileDown("SELECT " + fmt.Sprintf(fault[0], slot))
		r.awaitStatus("a", "failed", fault[1])
		r.awaitStatus("b", "failed", fault[1])
		r.refuses("SYNC SOURCE a", "ALTER SOURCE a RESYNC")
		r.Query("ALTER SOURCE a RESYNC")
		r.Query("ALTER SOURCE b RESUME")
		r.awaitStatus("b", "failed", "ahead of")
		r.Query("ALTER SOURCE b RESYNC")
		r.agrees("a", "SELECT * FROM a ORDER BY id", "SELECT * FROM b ORDER BY id")
	}

	// A slot that no source has a position in is stale, and one that is held has a dead connection.
	r.Query("DROP SOURCE a, b")
	r.origin.Query("SELECT pg_create_logical_replication_slot('" + slot + "', 'pgoutput')")
	r.follow("a")
	r.Query("ALTER SOURCE a PAUSE")
	r.awaitUpstream("SELECT active "+ownSlots, "f")
	zombie := Database(r.url + "&replication=database").Connect(r.T)
	zombie.Exec(r.T.Context(), "START_REPLICATION SLOT "+slot+" LOGICAL 0/0 (proto_version '1', publication_names '"+slot+"')")
	r.awaitUpstream("SELECT active "+ownSlots, "t")
	r.Query("ALTER SOURCE a RESUME")
	r.after("a", "SELECT * FROM a ORDER BY id", "INSERT INTO a VALUES (9)")
}

func (r postgresReplica) publicationsAndPrivileges() {
	r.origin.Query("CREATE ROLE reader LOGIN; CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)")
	create := "CREATE SOURCE t " + fromPostgres(strings.Replace(r.url, "postgres@", "reader@", 1))
	r.refuses(create, "ALTER ROLE reader REPLICATION")
	r.origin.Query("ALTER ROLE reader REPLICATION")
	r.refuses(create, "does not own", "CREATE PUBLICATION")
	create += " WITH (publication = 'Mine')"
	for _, step := range [][2]string{
		{"does not exist", `CREATE PUBLICATION "Mine" WITH (publish = 'insert')`},
		{"some kinds of change", `ALTER PUBLICATION "Mine" SET (publish = 'insert, update, delete, truncate')`},
		{"does not have the table", `ALTER PUBLICATION "Mine" ADD TABLE t WHERE (id > 1)`},
		{"only some rows", `ALTER PUBLICATION "Mine" SET TABLE t (id)`},
		{`leaves out the column "v"`, `ALTER PUBLICATION "Mine" SET TABLE t`},
		{"GRANT SELECT ON public.t TO reader", "GRANT SELECT ON t TO reader; ALTER TABLE t ENABLE ROW LEVEL SECURITY"},
		{"row-level security", "ALTER ROLE reader BYPASSRLS"},
	} {
		r.refuses(create, step[0])
		r.origin.Query(step[1])
	}
	r.Query(create)
	r.after("t", "TABLE t", "SELECT", "UPDATE t SET v = 2")
	r.origin.Query(`ALTER PUBLICATION "Mine" DROP TABLE t`)
	r.awaitStatus("t", "failed", "does not have the table")
	r.Query("DROP SOURCE t")
	Equal(r.T, "what is left", r.origin.Query("SELECT slot_name "+ownSlots+" UNION SELECT pubname FROM pg_publication"), "Mine")
}

func (r postgresReplica) mistakesAreExplained() {
	r.origin.Query(`CREATE TABLE t (id numeric PRIMARY KEY, v int, g int GENERATED ALWAYS AS (v) STORED); CREATE TABLE keyless (v int); CREATE VIEW v AS SELECT 1 AS one;
		CREATE UNLOGGED TABLE unlogged (id int PRIMARY KEY); CREATE TABLE parted (v int) PARTITION BY LIST (v)`)
	for statement, part := range map[string]string{
		"missing %s": "does not exist", "keyless %s": "REPLICA IDENTITY FULL", "v %s": "mode = 'static'", "unlogged %s": "logged", "parted %s": "each new partition",
		"t (id numeric, w int) %s": `no column "w"`, "t (v int) %s": "name their rows by (id)", "t (v int PRIMARY KEY) %s": "not a key by which", "t (id int PRIMARY KEY) %s": "could become equal",
		"t (id numeric, g int) %s": "generated", "t %s FORMAT JSON": "FORMAT", "t %s WITH (tabel = 't')": "tabel", "t %s WITH (table = 'a b')": "invalid table name",
	} {
		r.refuses("CREATE SOURCE "+fmt.Sprintf(statement, r.from), part)
	}
	r.Query("CREATE SOURCE v " + r.from + " WITH (mode = 'static')")
	r.Expect("TABLE v", "1")
	Equal(r.T, "what was made", r.origin.Query("SELECT slot_name "+ownSlots+" UNION SELECT pubname FROM pg_publication"), "")
	r.follow("t")
	r.refuses("ALTER SOURCE t SET (table = 'keyless')", "table")
}

func (r postgresReplica) hugeTransactionIsOneEpoch() {
	r.origin.Query("CREATE TABLE big (id int PRIMARY KEY, n int, pad text); CREATE TABLE heap (LIKE big); ALTER TABLE heap REPLICA IDENTITY FULL")
	r.follow("big", "heap")
	r.Query("CREATE SINK counts FROM (SELECT count(*) FROM (TABLE big UNION ALL TABLE heap) both_tables) INTO FILE 'counts.csv'")
	const summary = "SELECT count(*), sum(id), sum(n), sum(length(pad)) FROM (TABLE big UNION ALL TABLE heap) both_tables"
	r.after("big", summary,
		`INSERT INTO big SELECT i, 0, repeat('x', 400) FROM generate_series(1, 30000) i; INSERT INTO heap TABLE big;
			UPDATE big SET id = -id WHERE id % 3 = 0; DELETE FROM big WHERE id % 10 = 1; DELETE FROM heap WHERE id % 10 = 1`,
		"UPDATE big SET n = 1; UPDATE heap SET n = 1")
	r.Query("ALTER SOURCE big RESYNC")
	r.Query("ALTER SOURCE heap RESYNC")
	r.agrees("big", summary)
	r.Query("SYNC")
	if counts := strings.Fields(Read(r.T, r.dir+"/counts.csv")); len(counts) != 4 {
		r.T.Fatalf("the count changed more than once: %v", counts)
	}
}

func (r postgresReplica) silentPeerIsLeft() {
	proxy, url := proxied(r.T, r.url)
	silenceIsNoticed(r.replica, proxy, fromPostgres(url))
}

func (r postgresReplica) sourcesThatOnlyGrow() {
	r.origin.Query("CREATE TABLE log (id int PRIMARY KEY); INSERT INTO log VALUES (1)")
	r.Query("CREATE SOURCE log " + r.from + " WITH (append_only = true)")
	r.Query("CREATE SOURCE unkept " + r.from + " WITH (table = 'log', keep = 'none'); CREATE MATERIALIZED VIEW total AS SELECT sum(id) FROM unkept")
	r.Query("ALTER SOURCE unkept RESUME")
	r.Expect("TABLE total", "1")
	r.Crash()
	r.origin.Query("INSERT INTO log VALUES (2)")
	r.Expect("SYNC; TABLE total; SELECT sum(id) FROM log", "3", "3")
	r.origin.Query("DELETE FROM log")
	r.awaitStatus("log", "failed", "append-only")
	r.awaitStatus("unkept", "failed", "append-only")
}

func (r postgresReplica) runLeavesNothing() {
	r.origin.Query("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
	proxy, url := proxied(r.T, r.url)
	dir := Directory(r.T, "follow.sql", "CREATE SOURCE t "+fromPostgres(url)+"; CREATE SINK out FROM t INTO FILE 'out.csv' WITH (commit_interval = '10ms');")
	p := Freshet(r.T, dir, "run", "--mode", "streaming", "follow.sql")
	awaitRows := func(count int) {
		r.T.Helper()
		if !Eventually(func() bool {
			written, _ := os.ReadFile(dir + "/out.csv")
			return strings.Count(string(written), "\n") == 1+count
		}) {
			r.T.Fatalf("the sink never had %d rows: %s", count, &p.Stderr)
		}
	}
	awaitRows(1)
	proxy.Cut()
	r.origin.Query("INSERT INTO t VALUES (2)")
	awaitRows(2)
	r.origin.Query("INSERT INTO t VALUES (3)")
	awaitRows(3)
	p.Signal(os.Interrupt)
	<-p.Exited
	r.awaitUpstream("SELECT slot_name "+ownSlots+" UNION SELECT pubname FROM pg_publication", "")
}

func TestPostgresSourceWithoutLogicalLog(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	r := newReplica(t, Database(url).Connect(t), fromPostgres(url))
	r.origin.Query("CREATE TABLE t (v int); INSERT INTO t VALUES (1), (2)")
	r.refuses("CREATE SOURCE t "+r.from, "wal_level is replica", "ALTER SYSTEM SET wal_level = logical")
	dir := Directory(t, "sum.sql", "CREATE SOURCE IF NOT EXISTS t "+r.from+"; SELECT sum(v) FROM t;")
	for _, want := range []string{"3", "2"} {
		Equal(t, "the sum", Freshet(t, dir, "run", "--data", "data", "--format", "csv", "sum.sql").Exits(0).Stdout.String(), "sum\n"+want+"\n")
		r.origin.Query("DELETE FROM t WHERE v = 1")
	}
}
