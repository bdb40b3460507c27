package streams

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// tableSinkCase is a Freshet and a database of PostgreSQL, both its own.
type tableSinkCase struct {
	*testing.T
	freshet, pg Connection
	server      Server
	dir, url    string
}

// into is the start of a sink's destination.
func (c tableSinkCase) into() string { return " INTO POSTGRES '" + c.url + "' " }

// agrees checks that, once the sinks have delivered, a query gives the same rows on both sides.
func (c tableSinkCase) agrees(query string) {
	c.Helper()
	c.freshet.Query("SYNC")
	rows := "SELECT r::text FROM (" + query + ") AS r ORDER BY 1"
	Equal(c.T, query, c.pg.Query(rows), c.freshet.Query(rows))
}

func (c tableSinkCase) refuses(sql string, parts ...string) {
	c.Helper()
	Contains(c.T, c.server.Psql(c.T, sql).Stderr.String(), parts...)
}

func TestPostgresSink(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	admin := Database(url).Connect(t)
	for name, test := range map[string]func(tableSinkCase){
		"random_changes": tableSinkFollowsRandomChanges, "types": tableSinkKeepsEveryType, "existing_table": tableSinkUpdatesInPlace,
		"if_exists": tableSinkHeedsIfExists, "refusals": tableSinkRefusesMistakes, "stalls": tableSinkStallsAndMends,
		"fencing": tableSinkFencesACopy, "static_run": tableSinkPublishesOnlyOnSuccess, "indexes": tableSinkScansNoTable,
		"silent_writer": tableSinkEndsASilentWriter, "waiting": tableSinkExplainsWhatItWaitsFor, "merging": tableSinkRefusesAMergeThatItCouldNotMake,
	} {
		t.Run(name, func(t *testing.T) {
			admin.Query("CREATE DATABASE " + name)
			c := tableSinkCase{T: t, dir: t.TempDir(), url: strings.Replace(url, "/postgres?", "/"+name+"?", 1)}
			c.server = Serve(t, c.dir)
			c.freshet, c.pg = c.server.Connect(t), Database(c.url).Connect(t)
			test(c)
		})
	}
}

func tableSinkFollowsRandomChanges(c tableSinkCase) {
	const grouped = "SELECT a, b, count(*) AS n FROM t GROUP BY a, b"
	c.freshet.Query("CREATE TABLE t (id int PRIMARY KEY, a int, b text, x numeric); INSERT INTO t VALUES (0, 1, 'a', 1), (1, 1, 'a', 1)")
	c.freshet.Query("CREATE MATERIALIZED VIEW grouped AS " + grouped + "; CREATE VIEW bag AS SELECT a, b, x FROM t")
	for table, rest := range map[string]string{
		"t": "t %s ENVELOPE UPSERT (KEY (id))", "grouped": "grouped %s ENVELOPE UPSERT (KEY (a, b))", "bag": "bag %s",
		"changes": "bag %s ENVELOPE DIFF", "arrivals": "bag %s ENVELOPE INSERTS",
	} {
		c.freshet.Query("CREATE SINK to_" + table + " FROM " + fmt.Sprintf(rest, c.into()) + " WITH (create_table = true, table = '" + table + "')")
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	for range 25 {
		for range 8 {
			id := random.IntN(30)
			c.freshet.Query(pick(fmt.Sprintf("DELETE FROM t WHERE id = %d", id), fmt.Sprintf("UPDATE t SET a = %s WHERE id %% 5 = %d", pick("1", "2", "NULL"), id%5),
				fmt.Sprintf("DELETE FROM t WHERE id IN (%d, %d); INSERT INTO t SELECT i, %s, %s, %s FROM generate_series(%[1]d, %[2]d) i",
					id, id+1, pick("1", "2", "NULL"), pick("'a'", "''", "NULL"), pick("1.0", "1.00", "NULL"))))
		}
		for _, table := range []string{"t", "grouped", "bag"} {
			c.agrees("SELECT * FROM " + table)
		}
	}
	const counted = "SELECT (a, b, x)::text, %s FROM %s GROUP BY 1 HAVING %[1]s <> 0 ORDER BY 1"
	c.pg.Expect(fmt.Sprintf(counted, "sum(_diff)", "changes"), c.pg.Query(fmt.Sprintf(counted, "count(*)", "bag")))
	c.pg.Expect(fmt.Sprintf(counted, "count(*)", "arrivals"), c.pg.Query(fmt.Sprintf(counted, "sum(_diff)", "changes WHERE _diff > 0")))
	c.pg.Expect("SELECT conrelid::regclass, contype FROM pg_constraint WHERE conrelid::regclass::text IN ('t', 'grouped') ORDER BY 2", "t|p", "grouped|u")
	c.freshet.Query("DROP SINK to_t")
	if !Eventually(func() bool { return c.pg.Query("SELECT count(*) FROM freshet_progress") == "4" }) {
		c.Fatal("DROP SINK left its row of progress")
	}
}

func tableSinkKeepsEveryType(c tableSinkCase) {
	c.freshet.Query(`CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE "Odd ""one""" (id int, "a;b" text, v varchar(3), c char(3), n numeric(6, 2), f real, d float8,
		b bytea, day date, ts timestamp(3), tz timestamptz, t time, i interval, u uuid, j json, jb jsonb, ok bool, list text[], m mood, bits bit(2))`)
	c.freshet.Query(`INSERT INTO "Odd ""one""" VALUES (1, E'\\.\n\t\\N''); --é', 'abc', 'a', 1.5, 0.1, '-0', '\x00ff', '0044-03-15 BC', 'infinity', '2024-01-02 03:04+05', '24:00',
		'-1 mon 2 days -03:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1}', '[1.0]', true, '{NULL,"a b","NULL"}', 'sad', '10');
		INSERT INTO "Odd ""one""" (id, n, d) VALUES (2, 'NaN', 'NaN')`)
	c.pg.Query(`CREATE SCHEMA "S.x"`)
	c.freshet.Query(`CREATE SINK bag FROM "Odd ""one"""` + c.into() + `WITH (create_table = true, table = '"Odd ""one"""')`)
	c.freshet.Query(`CREATE SINK keyed FROM "Odd ""one"""` + c.into() + `ENVELOPE UPSERT (KEY (id)) WITH (create_table = true, table = '"S.x".Keyed')`)
	for _, change := range []string{"", `UPDATE "Odd ""one""" SET ok = false`, `DELETE FROM "Odd ""one""" WHERE id = 1`} {
		c.freshet.Query(change)
		c.agrees(`SELECT * FROM "Odd ""one"""`)
		c.pg.Expect(`SELECT * FROM "S.x".keyed ORDER BY id`, c.freshet.Query(`SELECT * FROM "Odd ""one""" ORDER BY id`))
	}
}

func tableSinkUpdatesInPlace(c tableSinkCase) {
	c.pg.Query(`CREATE TABLE people (note text NOT NULL DEFAULT 'new', name varchar(5) UNIQUE, id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
		CREATE TABLE pets (owner bigint REFERENCES people ON DELETE CASCADE); CREATE TABLE audit (n serial, event text);
		CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO audit (event) VALUES (TG_OP || coalesce(NEW.id, OLD.id)); RETURN NULL; END$$;
		INSERT INTO people (note, name) VALUES ('kept', 'ann'), ('kept', 'old'), ('kept', 'cy'); INSERT INTO pets VALUES (1), (2);
		CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON people FOR EACH ROW EXECUTE FUNCTION audit()`)
	c.freshet.Query("CREATE TABLE people (id int, name text); INSERT INTO people VALUES (1, 'ann'), (2, 'bob'), (4, 'cy')")
	c.freshet.Query("CREATE SINK s FROM people" + c.into() + "WITH (table = 'people', if_exists = 'replace')")
	c.agrees("SELECT id, name FROM people")
	c.freshet.Query("UPDATE people SET name = 'anna' WHERE id = 1; DELETE FROM people WHERE id = 4; INSERT INTO people VALUES (5, 'ann')")
	c.agrees("SELECT id, name FROM people")
	c.pg.Expect("SELECT string_agg(event, ' ' ORDER BY n) FROM audit", "DELETE3 UPDATE2 INSERT4 DELETE4 UPDATE1 INSERT5")
	c.pg.Expect("SELECT id, note FROM people JOIN pets ON owner = id ORDER BY 1", "1|kept", "2|kept")

	c.freshet.Query("UPDATE people SET name = 'too long' WHERE id = 1")
	c.refuses("SYNC", "value too long")
	c.freshet.Query("UPDATE people SET name = 'short' WHERE id = 1")
	c.agrees("SELECT id, name FROM people")

	c.pg.Query("CREATE TABLE parts (k int, x numeric(3, 1)) PARTITION BY LIST (k); CREATE TABLE one PARTITION OF parts FOR VALUES IN (1); CREATE TABLE rest PARTITION OF parts DEFAULT")
	c.freshet.Query("CREATE TABLE parts (k int, x numeric); INSERT INTO parts VALUES (1, 0.11), (1, 0.12), (1, 0.13), (2, 5), (2, 5), (2, 5)")
	c.freshet.Query("CREATE SINK rounded FROM parts" + c.into() + "WITH (table = 'parts')")
	c.freshet.Query("DELETE FROM parts WHERE x < 0.13")
	c.agrees("SELECT k, round(x, 1) FROM parts")
}

func tableSinkHeedsIfExists(c tableSinkCase) {
	c.freshet.Query("CREATE TABLE t (k int, v text); INSERT INTO t VALUES (1, 'ours'), (NULL, 'ours')")
	for i, test := range []struct{ envelope, options, want string }{
		{"UPSERT (KEY (k))", "if_exists = 'replace'", "1ours 3later ours"},
		{"UPSERT (KEY (k))", "if_exists = 'append'", "1ours 2theirs 3later ours"},
		{"UPSERT (KEY (k))", "if_exists = 'append', snapshot = false", "1theirs 2theirs 3later theirs"},
		{"UPSERT (KEY (k))", "if_exists = 'replace', snapshot = false", "3later"},
		{"SNAPSHOT", "if_exists = 'replace'", "1ours 3later ours"},
		{"INSERTS", "if_exists = 'replace'", "1ours 3later ours"},
	} {
		table := fmt.Sprint("t", i)
		c.pg.Query("CREATE TABLE " + table + " (k int UNIQUE, v text); INSERT INTO " + table + " VALUES (1, 'theirs'), (2, 'theirs'), (3, 'theirs'), (NULL, 'theirs')")
		create := "CREATE SINK s FROM t" + c.into() + "ENVELOPE " + test.envelope + " WITH (table = '" + table + "'"
		c.refuses(create+")", "already holds rows", "if_exists")
		c.freshet.Query(create + ", " + test.options + ")")
		c.freshet.Query("INSERT INTO t VALUES (3, 'later')")
		c.freshet.Query("SYNC")
		c.pg.Expect("SELECT string_agg(concat(k, v), ' ' ORDER BY k) FROM "+table, test.want)
		c.freshet.Query("DROP SINK s; DELETE FROM t WHERE k = 3")
	}
}

func tableSinkRefusesMistakes(c tableSinkCase) {
	c.pg.Query(`CREATE TABLE t (k int); CREATE TABLE other (x int); CREATE TABLE wide (k int, x int NOT NULL); CREATE VIEW v AS SELECT 1 AS k;
		CREATE USER guest; CREATE TABLE granted (k int); GRANT ALL ON granted TO guest`)
	c.freshet.Query("CREATE TABLE t (k int)")
	for rest, want := range map[string]string{
		"": "needs the option table", "WITH (table = 't', tabel = 1)": "unknown option", "WITH (table = 'absent')": "create_table = true",
		"WITH (table = 'other')": `has no column "k"`, "WITH (table = 'wide')": `no value for the column "x"`, "WITH (table = 'v')": "is not a table",
		"WITH (table = 't; DROP TABLE t')": "invalid table name", "FORMAT CSV WITH (table = 't')": "FORMAT", "ENVELOPE DEBEZIUM WITH (table = 't')": "DEBEZIUM",
		"ENVELOPE UPSERT (KEY (k)) WITH (table = 't')": "CREATE UNIQUE INDEX", "WITH (table = 'nowhere.t', create_table = true)": "Create the schema",
	} {
		c.refuses("CREATE SINK s FROM t"+c.into()+rest, want)
	}
	asGuest := "CREATE SINK s FROM t" + strings.Replace(c.into(), "postgres@", "guest@", 1)
	c.refuses(asGuest+"WITH (table = 't')", "GRANT INSERT, SELECT, DELETE, UPDATE")
	c.refuses(asGuest+"WITH (table = 'granted')", "progress_table")
	c.pg.Expect("SELECT to_regclass('freshet_progress') IS NULL", "t")

	c.freshet.Query("CREATE SINK s FROM t" + strings.Replace(c.into(), "postgres@", "postgres:hush@", 1) + "WITH (table = 't', password = 'hush')")
	c.refuses("CREATE SINK twin FROM t"+c.into()+"WITH (table = 'public.t')", "already writes")
	c.refuses("ALTER SINK s SET (table = 'other')", "cannot be changed")
	c.freshet.Query("ALTER SINK s SET (password = 'hush2')")
	if shown := c.freshet.Query("SHOW CREATE SINK s"); strings.Contains(shown, "hush") {
		c.Errorf("the password is in %s", shown)
	}
}

func tableSinkStallsAndMends(c tableSinkCase) {
	c.freshet.Query("CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 1), (2, 2)")
	c.freshet.Query("CREATE SINK keyed FROM t" + c.into() + "ENVELOPE UPSERT (KEY (k)) WITH (table = 't', create_table = true)")
	c.freshet.Query("INSERT INTO t VALUES (2, 3)")
	c.refuses("SYNC", "stalled", "(2)")
	c.freshet.Query("DELETE FROM t WHERE v = 2")
	c.agrees("SELECT * FROM t")

	c.pg.Query("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'freshet' AND datname = current_database()")
	c.freshet.Query("UPDATE t SET v = v + 1")
	c.agrees("SELECT * FROM t")

	breaks := func(sql, want string) {
		c.pg.Query(sql)
		c.freshet.Query("UPDATE t SET v = v + 1")
		if !Eventually(func() bool { return strings.Contains(c.server.Psql(c.T, "SYNC").Stderr.String(), want) }) {
			c.Fatalf("after %s: %s", sql, c.freshet.Query("SELECT status, error FROM freshet.sinks"))
		}
		c.freshet.Query("ALTER SINK keyed RESYNC")
		c.agrees("SELECT * FROM t")
		c.pg.Expect("SELECT count(*) FROM freshet_progress", "1")
	}
	breaks("UPDATE freshet_progress SET delivered_time = delivered_time - 1", "has lost changes")
	breaks("DROP TABLE freshet_progress", "is gone")
	breaks("DROP TABLE t; CREATE TABLE t (k int PRIMARY KEY, v int)", "dropped or renamed")
	c.freshet.Query("DROP SINK keyed")
	c.pg.Query("DROP TABLE t; DELETE FROM freshet_progress")
	c.freshet.Query("CREATE SINK keyed FROM t" + c.into() + "WITH (table = 't', create_table = true)")
	c.agrees("SELECT * FROM t")
	breaks("UPDATE t SET v = 0", "lacks 2 of the rows")
}

func tableSinkFencesACopy(c tableSinkCase) {
	c.freshet.Query("CREATE TABLE t (v text)")
	c.freshet.Query("CREATE SINK s FROM t" + c.into() + "ENVELOPE INSERTS WITH (table = 't', create_table = true)")
	c.freshet.Query("SYNC")
	c.server.Kill()
	copied := c.TempDir()
	Check(c.T, os.CopyFS(filepath.Join(copied, "freshet-data"), os.DirFS(filepath.Join(c.dir, "freshet-data"))))
	c.server = Serve(c.T, copied)
	live, stale := Serve(c.T, c.dir).Connect(c.T), c.server.Connect(c.T)
	stale.Query("SYNC")
	for range 2 {
		live.Query("INSERT INTO t VALUES ('live')")
		live.Query("SYNC")
		stale.Query("INSERT INTO t VALUES ('stale')")
		c.refuses("SYNC", "stalled")
	}
	c.refuses("SYNC", "which this database never sent")
	c.pg.Expect("SELECT * FROM t", "live", "live")
}

func tableSinkEndsASilentWriter(c tableSinkCase) {
	c.freshet.Query("CREATE TABLE t (k int)")
	c.pg.Query("CREATE TABLE t (k int)")
	c.freshet.Query("CREATE SINK s FROM t" + c.into() + "WITH (table = 't')")
	c.freshet.Query("SYNC")
	// The sink's lock is learnt while it waits for the table, and then held as a writer that froze would hold it.
	c.pg.Query("BEGIN; LOCK t")
	c.freshet.Query("INSERT INTO t VALUES (1)")
	var lock string
	Eventually(func() bool {
		lock = c.pg.Query("SELECT classid || ', ' || objid FROM pg_locks WHERE locktype = 'advisory'")
		return lock != ""
	})
	c.server.Kill()
	c.pg.Query("COMMIT")
	Database(c.url).Connect(c.T).Query("BEGIN; SELECT pg_advisory_xact_lock(" + lock + ")")
	c.freshet = Serve(c.T, c.dir).Connect(c.T)
	c.agrees("SELECT * FROM t")
}

func tableSinkPublishesOnlyOnSuccess(c tableSinkCase) {
	c.pg.Query("CREATE TABLE small (k int CHECK (k < 3))")
	script := "CREATE TABLE t (k int); INSERT INTO t SELECT generate_series(1, :n);" +
		"CREATE SINK a FROM t" + c.into() + "WITH (table = 'made', create_table = true); CREATE SINK b FROM t" + c.into() + "WITH (table = 'small')"
	dir := Directory(c.T, "job.sql", script)
	Contains(c.T, Freshet(c.T, dir, "run", "job.sql", "--set", "n=3").Exits(1).Stderr.String(), "check constraint")
	c.pg.Expect("SELECT to_regclass('made') IS NULL, (SELECT count(*) FROM small), (SELECT count(*) FROM freshet_progress)", "t|0|0")
	Freshet(c.T, dir, "run", "job.sql", "--set", "n=2").Exits(0)
	c.pg.Expect("SELECT (SELECT sum(k) FROM made), (SELECT sum(k) FROM small), (SELECT count(*) FROM freshet_progress)", "3|3|0")
}

func tableSinkExplainsWhatItWaitsFor(c tableSinkCase) {
	// The trigger stands in for another sink's open transaction, and saves the wait for its lock.
	c.pg.Query(`CREATE FUNCTION busy() RETURNS event_trigger LANGUAGE plpgsql AS
		$$BEGIN IF current_query() LIKE '%"shared"%' THEN RAISE lock_not_available; END IF; END$$`)
	c.pg.Query("CREATE EVENT TRIGGER busy ON ddl_command_start EXECUTE FUNCTION busy()")
	c.freshet.Query("CREATE SINK s FROM (SELECT 1 AS k)" + c.into() + "WITH (table = 'shared', create_table = true)")
	c.refuses("SYNC", "Create the table first")
}

func tableSinkRefusesAMergeThatItCouldNotMake(c tableSinkCase) {
	c.pg.Query("CREATE USER merger; GRANT CREATE ON SCHEMA public TO merger; REVOKE TEMPORARY ON DATABASE merging FROM public")
	c.url += "&user=merger"
	c.freshet.Query("CREATE TABLE t (k int PRIMARY KEY)")
	c.freshet.Query("CREATE SINK s FROM t" + c.into() + "ENVELOPE UPSERT (KEY (k)) WITH (table = 't', create_table = true)")
	c.agrees("TABLE t")
	c.refuses("ALTER SINK s RESYNC", "ERROR", "GRANT TEMPORARY")
	c.freshet.Query("INSERT INTO t VALUES (1)")
	c.agrees("TABLE t")
}

func tableSinkScansNoTable(c tableSinkCase) {
	c.freshet.Query("CREATE TABLE t (k int, v text); INSERT INTO t SELECT nullif(i, 1), i::text FROM generate_series(1, 50000) i")
	c.freshet.Query("CREATE SINK bag FROM t" + c.into() + "WITH (table = 'bag', create_table = true)")
	c.freshet.Query("CREATE SINK keyed FROM t" + c.into() + "ENVELOPE UPSERT (KEY (k)) WITH (table = 'keyed', create_table = true)")
	c.freshet.Query("SYNC")
	for _, change := range []string{"UPDATE t SET v = 'x' WHERE k < 20 OR k IS NULL", "DELETE FROM t WHERE k < 9"} {
		c.freshet.Query(change)
		c.freshet.Query("SYNC")
	}
	// A connection reports its counts when it ends. Building the index has read the bag once.
	c.server.Kill()
	const counts = "SELECT relname, seq_tup_read FROM pg_stat_user_tables WHERE relname IN ('bag', 'keyed') AND n_tup_del >= 7 ORDER BY 1"
	Eventually(func() bool { return strings.Count(c.pg.Query(counts), "|") == 2 })
	c.pg.Expect(counts, "bag|50000", "keyed|0")
}
