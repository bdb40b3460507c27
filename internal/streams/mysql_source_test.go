package streams

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// loggingMySQL writes each commit out, so that after kill -9 its tables agree with its binary log.
func loggingMySQL(t *testing.T, settings ...string) *testserver.MySQLServer {
	return testserver.MySQL(t, append(settings, "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--innodb-flush-log-at-trx-commit=1", "--performance-schema=OFF")...)
}

func mysqlPool(t *testing.T, server *testserver.MySQLServer, database string) *sql.DB {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "tcp", fmt.Sprint("127.0.0.1:", server.Port), database
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	Check(t, err)
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(0)
	t.Cleanup(func() { pool.Close() })
	return pool
}

// mysqlSession is an origin.
type mysqlSession struct {
	t *testing.T
	*sql.Conn
}

func connectMySQL(t *testing.T, server *testserver.MySQLServer, database string) mysqlSession {
	conn, err := mysqlPool(t, server, database).Conn(context.Background())
	Check(t, err)
	t.Cleanup(func() { conn.Close() })
	return mysqlSession{t, conn}
}

func (s mysqlSession) Query(query string) string {
	s.t.Helper()
	rows, err := s.QueryContext(context.Background(), query)
	var lines []string
	for more := err == nil; more; more = rows.NextResultSet() {
		for rows.Next() {
			names, _ := rows.Columns()
			values, into := make([]string, len(names)), make([]any, len(names))
			for i := range into {
				into[i] = &sql.NullString{}
			}
			Check(s.t, rows.Scan(into...))
			for i := range into {
				values[i] = into[i].(*sql.NullString).String
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	if err == nil {
		err = rows.Err()
	}
	if err != nil {
		s.t.Fatalf("%s: %v", query, err)
	}
	return strings.Join(lines, "\n")
}

// mysqlReplica follows a database of its own.
type mysqlReplica struct {
	replica
	server   *testserver.MySQLServer
	database string
}

func fromMySQL(user, address, database string) string {
	return "FROM MYSQL 'mysql://" + user + "@" + address + "/" + database + "'"
}

func (r mysqlReplica) address() string { return fmt.Sprint("127.0.0.1:", r.server.Port) }

func TestMySQLSource(t *testing.T) {
	t.Parallel()
	server := loggingMySQL(t, "--loose-innodb-native-foreign-keys", "--binlog-ignore-db=unlogged")
	var databases atomic.Int32
	run := func(name, metadata string, test func(mysqlReplica)) {
		t.Run(name, func(t *testing.T) {
			r := mysqlReplica{server: server, database: fmt.Sprint("db", databases.Add(1), "x")}
			connectMySQL(t, server, "").Query("SET GLOBAL binlog_row_metadata = " + metadata + "; CREATE DATABASE " + r.database)
			r.replica = newReplica(t, connectMySQL(t, server, r.database), fromMySQL("root", r.address(), r.database))
			test(r)
		})
	}
	for _, metadata := range []string{"MINIMAL", "FULL"} {
		run("edits/"+metadata, metadata, func(r mysqlReplica) { editsAreFollowed(r.replica, "") })
		run("types/"+metadata, metadata, mysqlReplica.typesAreAlikeInSnapshotAndStream)
		run("ddl/"+metadata, metadata, mysqlReplica.ddlIsFollowed)
	}
	for name, test := range map[string]func(mysqlReplica){
		"misfits":  func(r mysqlReplica) { misfitsAreListed(r.replica, "") },
		"logs":     mysqlReplica.unusualLogsAreNotMisread,
		"xa":       mysqlReplica.xaShowsAtItsCommit,
		"unique":   mysqlReplica.uniqueIndexesAreKeys,
		"capitals": mysqlReplica.tableIsFoundInAnotherCase,
		"gaps":     mysqlReplica.gapsAreErrors,
		"refusals": mysqlReplica.mistakesAreExplained,
		"silence":  mysqlReplica.silentPeerIsLeft,
	} {
		run(name, "MINIMAL", test)
	}
}

func (r mysqlReplica) typesAreAlikeInSnapshotAndStream() {
	// Each has MySQL's type and value, and then ours.
	columns := [][4]string{
		{"tinyint", "-128", "smallint", "-128"}, {"year", "2155", "smallint", "2155"}, {"tinyint unsigned", "255", "smallint", "255"}, {"smallint unsigned", "65535", "integer", "65535"},
		{"mediumint", "-8388608", "integer", "-8388608"}, {"mediumint unsigned", "16777215", "integer", "16777215"}, {"int(5) zerofill", "7", "bigint", "7"},
		{"bigint", "-9223372036854775808", "bigint", "-9223372036854775808"}, {"bigint unsigned", "18446744073709551615", "numeric(20,0)", "18446744073709551615"},
		{"bit(3)", "5", "bigint", "5"}, {"bit(64)", "18446744073709551615", "numeric(20,0)", "18446744073709551615"}, {"year", "0", "smallint", "0"},
		{"decimal(30,12)", "-0.5", "numeric(30,12)", "-0.500000000000"}, {"decimal(6,2) zerofill", "3", "numeric(6,2)", "3.00"}, {"decimal(20,0)", "1000000000", "numeric(20,0)", "1000000000"},
		{"float", "1.2345678", "real", "1.2345678"}, {"float(7,2)", "1.239", "real", "1.24"}, {"double", "0.30000000000000004", "double precision", "0.30000000000000004"}, {"double", "1e300", "double precision", "1e+300"},
		{"date", "'0001-02-03'", "date", "0001-02-03"}, {"datetime(6)", "'1000-01-01 00:00:00.000010'", "timestamp without time zone", "1000-01-01 00:00:00.00001"},
		{"datetime", "'9999-12-31 23:59:50'", "timestamp without time zone", "9999-12-31 23:59:50"},
		{"timestamp(3) NULL", "'2024-02-03 04:05:06.700+05:30'", "timestamp with time zone", "2024-02-02 22:35:06.7+00"},
		{"time(2)", "'-838:59:58.01'", "interval", "-838:59:58.01"}, {"time(1)", "'-00:00:00.5'", "interval", "-00:00:00.5"}, {"time(3)", "0", "interval", "00:00:00"},
		{"char(5)", "'a '", "text", "a"}, {"varchar(300)", "'é😀 '", "text", "é😀 "}, {"longtext", "'x'", "text", "x"},
		{"char(4) charset latin1", "x'e98081'", "text", "é€\u0081"}, {"text charset cp1251", "'да'", "text", "да"}, {"varchar(4) charset gbk", "'中文'", "text", "中文"}, {"char(4) charset utf16", "'😀'", "text", "😀"},
		{"binary(4)", "x'0100'", "bytea", `\x01000000`}, {"varbinary(4)", "x'ff00'", "bytea", `\xff00`}, {"blob", "''", "bytea", `\x`},
		{`enum('a', 'it''s, \\ é') charset latin1`, "2", "text", `it's, \ é`}, {"set('a', 'b', 'c')", "'c,a'", "text", "a,c"}, {"set('a')", "''", "text", ""},
		{"json", `'{"b": [1.0, 1e30, 18446744073709551615, "é\\n"], "a": null}'`, "jsonb", `{"a": null, "b": [1.0, 1000000000000000000000000000000, 18446744073709551615, "é\n"]}`},
		{"json", "JSON_ARRAY(1.50, DATE '2024-02-03', TIMESTAMP '2024-02-03 04:05:06', TIME '-01:02:03', TIME '00:00:00')", "jsonb", `[1.50, "2024-02-03", "2024-02-03 04:05:06.000000", "-01:02:03.000000", "00:00:00.000000"]`},
		{"point", "POINT(1, 2)", "bytea", `\x000000000101000000000000000000f03f0000000000000040`}, {"vector(1)", "STRING_TO_VECTOR('[1]')", "bytea", `\x0000803f`},
		{"int AS (id * 0 + 3)", "DEFAULT", "integer", "3"}, {"int INVISIBLE", "4", "integer", "4"},
	}
	emoji := "CREATE TABLE moods (m enum('😀', '😢')); INSERT INTO moods VALUES ('😢')"
	var names, declared, values, inferred, asText, want []string
	for i, c := range columns {
		name := fmt.Sprint("C", i)
		names, declared, values = append(names, name), append(declared, name+" "+c[0]), append(values, c[1])
		inferred, asText, want = append(inferred, c[2]), append(asText, name+" text"), append(want, c[3])
	}
	r.origin.Query("CREATE TABLE every (id int PRIMARY KEY, " + strings.Join(declared, ", ") + ", INDEX ((id + 1))); " + emoji)
	insert := "INSERT INTO every (id, " + strings.Join(names, ", ") + ") VALUES (%d, " + strings.Join(values, ", ") + "); INSERT INTO every (id) VALUES (-%[1]d)"
	r.origin.Query(fmt.Sprintf(insert, 1))
	// As text, a value shows exactly how it was spelled.
	spelled := slices.DeleteFunc(asText, func(column string) bool { return inferred[slices.Index(names, strings.Fields(column)[0])] == "bytea" })
	r.Query("CREATE SOURCE spelled (id int, " + strings.Join(spelled, ", ") + ") " + r.from + " WITH (table = 'every')")
	r.follow("every")
	r.origin.Query(fmt.Sprintf(insert, 2))
	r.Expect("SYNC; TABLE freshet.source_errors")
	for _, id := range []string{"1", "2"} {
		r.Expect("SELECT * FROM every WHERE id = "+id, id+"|"+strings.Join(want, "|"))
		r.Expect("SELECT num_nonnulls("+strings.Join(names, ", ")+") FROM every WHERE id = -"+id, "1")
	}
	Equal(r.T, "the spelling in the log", r.Query("SELECT * FROM spelled WHERE id = 2")[1:], r.Query("SELECT * FROM spelled WHERE id = 1")[1:])
	r.Expect("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'every'::regclass AND attnum > 1 ORDER BY attnum", inferred...)

	if r.origin.Query("SELECT @@binlog_row_metadata") == "MINIMAL" {
		r.refuses("CREATE SOURCE moods "+r.from, "binlog_row_metadata = FULL")
		return
	}
	r.follow("moods")
	r.after("moods", "TABLE moods", "UPDATE moods SET m = '😀'")
}

func (r mysqlReplica) ddlIsFollowed() {
	r.origin.Query("CREATE TABLE t (a int, id int PRIMARY KEY, b int, v int); INSERT INTO t VALUES (0, 1, 0, 1)")
	// A source that keeps no rows cannot take a second snapshot, so it shows that these statements need none.
	r.Query("CREATE SOURCE unkept (id int, v int) " + r.from + " WITH (table = 't', keep = 'none'); CREATE MATERIALIZED VIEW seen AS SELECT id, v FROM unkept")
	r.Query("ALTER SOURCE unkept RESUME")
	r.Query("CREATE SOURCE t (id int, v int) " + r.from + "; SYNC")
	r.Query("ALTER SOURCE t PAUSE")
	for i, statement := range []string{
		"ALTER TABLE t ADD c int FIRST, ADD d text AFTER id", "ALTER TABLE t DROP a, MODIFY b bigint AFTER v", "ALTER TABLE t CHANGE c b int AFTER d, CHANGE b c text FIRST",
		"ALTER TABLE t RENAME COLUMN d TO e, ADD INDEX (v)", "OPTIMIZE TABLE t", "CREATE TABLE t2 AS SELECT * FROM t", "DROP TABLE t2",
	} {
		r.origin.Query(fmt.Sprintf("%s; INSERT INTO t (id, v) VALUES (%d, %d)", statement, i+2, -i))
		if i == 2 {
			r.Query("SYNC SOURCE unkept")
			r.Crash()
		}
	}
	const query = "SELECT id, v FROM t ORDER BY id"
	r.Expect("SYNC SOURCE unkept; SELECT * FROM seen ORDER BY id", r.origin.Query(query))
	r.Query("DROP SOURCE unkept CASCADE")
	r.Query("ALTER SOURCE t RESUME")
	r.after("t", query, "DO 0",
		"ALTER TABLE t ADD g GEOMETRY FIRST; UPDATE t SET v = v + 100", "ALTER TABLE t MODIFY v int unsigned", "ALTER TABLE t DROP v, ADD v int DEFAULT 5",
		"CREATE TABLE u (id int PRIMARY KEY, v int) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (3), PARTITION p1 VALUES LESS THAN (99)); INSERT INTO u SELECT id, 6 FROM t; RENAME TABLE t TO old, u TO t",
		"UPDATE t SET id = 50 WHERE id = 1", "ALTER TABLE t TRUNCATE PARTITION p0", "INSERT INTO t VALUES (1, 1)")
	r.origin.Query("SET sql_log_bin = 0; ALTER TABLE t ADD unlogged int FIRST; SET sql_log_bin = 1; DELETE FROM t WHERE id = 1")
	r.awaitStatus("t", "failed", "altered without logging")
	r.Query("ALTER SOURCE t RESYNC")
	r.agrees("t", query)
}

func (r mysqlReplica) unusualLogsAreNotMisread() {
	r.origin.Query(`CREATE TABLE t (id int PRIMARY KEY, v int DEFAULT 7, j json); INSERT INTO t VALUES (1, 1, JSON_OBJECT('a', 1, 'pad', REPEAT('x', 200)));
		CREATE TABLE door (id int); CREATE TRIGGER knock AFTER INSERT ON door FOR EACH ROW UPDATE t SET v = v + 1; CREATE TABLE plain (id int) ENGINE = MyISAM`)
	r.follow("t")
	r.after("t", "SELECT * FROM t ORDER BY id",
		"SET binlog_transaction_compression = ON; INSERT INTO t VALUES (2, 2, JSON_ARRAY(REPEAT('y', 300))); SET binlog_transaction_compression = OFF",
		"SET gtid_next = 'AUTOMATIC:tagged'; UPDATE t SET v = 3; SET gtid_next = AUTOMATIC",
		"FLUSH BINARY LOGS; SET gtid_next = 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:5'; BEGIN; COMMIT; SET gtid_next = AUTOMATIC",
		"SET binlog_row_image = MINIMAL; INSERT INTO t (id) VALUES (3)", "UPDATE t SET v = 4; SET binlog_row_image = FULL",
		"SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = JSON_SET(j, '$.a', 2) WHERE id = 1; SET binlog_row_value_options = ''",
		"SET binlog_format = STATEMENT; UPDATE t SET v = v * 2", "INSERT INTO door VALUES (1); SET binlog_format = ROW",
		"BEGIN; INSERT INTO plain VALUES (1); COMMIT; BEGIN; UPDATE t SET v = 0; SAVEPOINT s; CREATE TEMPORARY TABLE scratch (id int); DELETE FROM t; ROLLBACK TO s; COMMIT",
		"DELETE FROM t WHERE id = 1")
	r.Crash()
	r.after("t", "SELECT * FROM t ORDER BY id", "UPDATE t SET v = 9")
}

func (r mysqlReplica) xaShowsAtItsCommit() {
	prepare := func(xid, statement string) string {
		return fmt.Sprintf("XA START '%s'; %s; XA END '%[1]s'; XA PREPARE '%[1]s'", xid, statement)
	}
	const query = "SELECT * FROM t ORDER BY id"
	r.origin.Query("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, ''); " + prepare("early", "INSERT INTO t VALUES (2, NULL)"))
	r.follow("t")
	r.after("t", query, "DO 0", "XA COMMIT 'early'", prepare("a", "UPDATE t SET v = 'a' WHERE id = 1"), prepare("b", "DELETE FROM t WHERE id = 2"))
	r.Crash()
	r.after("t", query, "XA ROLLBACK 'b'", "XA COMMIT 'a'", "XA START 'c'; INSERT INTO t VALUES (3, 'c'); XA END 'c'; XA COMMIT 'c' ONE PHASE")
}

func (r mysqlReplica) uniqueIndexesAreKeys() {
	r.origin.Query(`CREATE TABLE t (n int, Code varchar(9) NOT NULL, part int NOT NULL, UNIQUE a (n, part), UNIQUE b (part, (n + 1)), UNIQUE c (part, Code(3)));
		INSERT INTO t VALUES (NULL, 'a', 1), (NULL, 'b', 1)`)
	r.refuses("CREATE SOURCE t (n int, part int, PRIMARY KEY (n, part)) "+r.from, "not a key")
	r.refuses("CREATE SOURCE t (part int PRIMARY KEY) "+r.from, "not a key")
	r.follow("t")
	Contains(r.T, r.Query("SHOW CREATE SOURCE t"), "PRIMARY KEY (part, code)")
	const query = "SELECT * FROM t ORDER BY code"
	r.after("t", query, "UPDATE t SET code = 'c', n = 1 WHERE code = 'b'", "ALTER TABLE t RENAME INDEX c TO d")

	// Read by its key, the twin would take the first row with it.
	r.Query("ALTER SOURCE t PAUSE")
	r.origin.Query("ALTER TABLE t DROP CONSTRAINT d; INSERT INTO t VALUES (7, 'a', 1); DELETE FROM t WHERE n = 7; CREATE UNIQUE INDEX e ON t (code)")
	r.Crash()
	r.Query("ALTER SOURCE t RESUME")
	r.agrees("t", query)
	r.origin.Query("DROP INDEX e ON t")
	r.awaitStatus("t", "failed", "not a key")
}

func (r mysqlReplica) tableIsFoundInAnotherCase() {
	if r.origin.Query("SELECT @@lower_case_table_names") != "0" {
		r.T.Skip("this server ignores the case of names")
	}
	r.origin.Query("CREATE TABLE Orders (id int); CREATE TABLE Twin (id int); CREATE TABLE TWIN (id int)")
	r.refuses("CREATE SOURCE o "+r.from+" WITH (table = 'orders')", "does not exist")
	r.refuses("CREATE SOURCE twin "+r.from, "TWIN, Twin")
	r.origin.Query("CREATE TABLE twin (id int); INSERT INTO twin VALUES (2)")
	r.follow("orders", "twin")
	r.after("orders", "SELECT * FROM Orders, twin", "INSERT INTO Orders VALUES (1)")
}

func (r mysqlReplica) gapsAreErrors() {
	r.origin.Query("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)")
	r.follow("a", "b")
	r.Query("ALTER SOURCE b PAUSE")
	r.after("a", "TABLE a", "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); FLUSH BINARY LOGS")
	// A log is not purged while a connection that has not been noticed to be dead reads it.
	Eventually(func() bool {
		r.origin.Query("PURGE BINARY LOGS TO '" + strings.Split(r.origin.Query("SHOW BINARY LOG STATUS"), "|")[0] + "'")
		return !strings.Contains(r.origin.Query("SHOW BINARY LOGS"), "\n")
	})
	r.Query("ALTER SOURCE b RESUME")
	r.awaitStatus("b", "failed", "purged")
	r.refuses("SYNC SOURCE b", "ALTER SOURCE b RESYNC")
	r.Query("ALTER SOURCE b RESYNC")
	r.agrees("b", "TABLE a", "TABLE b")

	r.origin.Query("SET GLOBAL gtid_purged = '+bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:1'")
	r.refuses("SYNC SOURCE a", "RESYNC")
	r.Query("ALTER SOURCE a RESYNC")

	r.Server.Kill()
	r.origin.Query("DELETE FROM a; RESET BINARY LOGS AND GTIDS")
	r.Crash()
	r.awaitStatus("a", "failed", "replaced or restored")
	r.Query("ALTER SOURCE a RESYNC")
	r.Crash()
	r.after("a", "TABLE a", "INSERT INTO a VALUES (2)")
}

func (r mysqlReplica) mistakesAreExplained() {
	r.origin.Query(`CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1); CREATE TABLE plain (id int) ENGINE = MyISAM; CREATE VIEW v AS SELECT 1 AS one;
		CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE); CREATE TABLE odd (s text CHARSET tis620); CREATE USER reader IDENTIFIED BY 'hush';
		CREATE DATABASE unlogged; CREATE TABLE unlogged.t (id int)`)
	for statement, part := range map[string]string{
		"missing %s": "does not exist", "plain %s": "InnoDB", "v %s": "mode = 'static'", "child %s": "ignore_cascades", "odd %s": "tis620",
		"t (w int) %s": `no column "w"`, "t (v int PRIMARY KEY) %s": "not a key", "t %s WITH (table = 'a b')": "invalid table name", "t %s WITH (publication = 'p')": "publication",
		"t %s WITH (table = 'unlogged.t')": "binlog-ignore-db",
	} {
		r.refuses("CREATE SOURCE "+fmt.Sprintf(statement, r.from), part)
	}
	r.refuses("CREATE SOURCE t "+fromMySQL("root", r.address(), r.database+"?ssl-mode=verify_identity"), "not trusted")
	r.refuses("CREATE SOURCE t "+fromMySQL("root", r.address(), r.database+"?tls=1"), "invalid MySQL URL")
	r.origin.Query("SET GLOBAL binlog_row_image = MINIMAL")
	r.refuses("CREATE SOURCE t "+r.from, "SET PERSIST binlog_row_image = FULL")
	r.origin.Query("SET GLOBAL binlog_row_image = FULL, GLOBAL binlog_format = MIXED")
	r.refuses("CREATE SOURCE t "+r.from, "binlog_format is MIXED")
	r.Query("CREATE SOURCE v " + r.from + " WITH (mode = 'static')")
	r.Expect("TABLE v", "1")
	r.origin.Query("SET GLOBAL binlog_format = ROW")

	create := "CREATE SOURCE t " + fromMySQL("reader", r.address(), r.database+"?ssl-ca="+r.origin.Query("SELECT CONCAT(@@datadir, 'ca.pem')"))
	r.refuses(create, "Access denied")
	r.Query("CREATE SECRET password AS 'hush'")
	create += " WITH (password = SECRET password)"
	r.refuses(create, "GRANT REPLICATION SLAVE")
	r.origin.Query("GRANT REPLICATION SLAVE ON *.* TO reader")
	r.refuses(create, "GRANT SELECT")
	r.origin.Query("GRANT SELECT ON t TO reader")
	r.Query(create + "; CREATE SOURCE child " + r.from + " WITH (ignore_cascades = true)")
	r.after("t", "TABLE t", "DO 0", "UPDATE t SET v = 2")
}

func (r mysqlReplica) silentPeerIsLeft() {
	proxy := testserver.NewProxy(r.T, r.address())
	silenceIsNoticed(r.replica, proxy, fromMySQL("root", proxy.Address, r.database))
}

func TestMySQLSourceOrdeal(t *testing.T) {
	t.Parallel()
	server := loggingMySQL(t)
	connectMySQL(t, server, "").Query("CREATE DATABASE bank")
	proxy := testserver.NewProxy(t, fmt.Sprint("127.0.0.1:", server.Port))
	b := openBank(newReplica(t, connectMySQL(t, server, "bank"), fromMySQL("root", proxy.Address, "bank?ssl-mode=disabled")))

	// This version logs what a foreign key cascades to.
	b.origin.Query("CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)")
	b.follow("child")
	b.after("child", "TABLE child", "INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1)", "UPDATE parent SET id = 2", "DELETE FROM parent")

	pool := mysqlPool(t, server, "bank")
	stop := b.trade(func(ctx context.Context, next func() string) {
		conn, err := pool.Conn(ctx)
		if err != nil {
			return
		}
		defer conn.Close()
		for err == nil && ctx.Err() == nil {
			_, err = conn.ExecContext(context.WithoutCancel(ctx), next())
		}
	})
	b.reshuffle()
	// The outcome of an XA transaction that a snapshot did not see brings another, under a lock.
	b.origin.Query("XA START 'x'; INSERT INTO parent VALUES (9); XA END 'x'; XA PREPARE 'x'")
	b.Query("ALTER SOURCE savings RESYNC")
	b.origin.Query("XA COMMIT 'x'")
	b.Query("SYNC")
	// A restart takes MySQL seconds, so it is a tenth of the faults.
	faults := slices.Repeat([]func(){proxy.Cut, b.Crash}, 4)
	b.Run(bankProgress, append(faults, func() {
		Check(t, server.Halt("KILL"))
		Check(t, server.Resume())
		// This ends the wait before the next attempt.
		_, _ = b.Try("SYNC")
	})...)
	stop()
	b.origin = connectMySQL(t, server, "bank")
	b.audit()
}
