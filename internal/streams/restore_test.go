package streams

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestRestoredPostgresSource(t *testing.T) {
	t.Parallel()
	url := logicalPostgres(t).URL
	pg := Database(url).Connect(t)
	pg.Query("CREATE TABLE a (n int PRIMARY KEY); CREATE TABLE b (n int PRIMARY KEY); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
	awaitSlot := func(condition string) {
		t.Helper()
		Eventually(func() bool { return pg.Query("SELECT "+condition+" FROM pg_replication_slots") == "t" })
		pg.Expect("SELECT "+condition+" FROM pg_replication_slots", "t")
	}
	const both = "SELECT (SELECT sum(n) FROM a), (SELECT sum(n) FROM b)"
	original := Serve(t, t.TempDir())
	c := original.Connect(t)
	c.Query("CREATE SOURCE a " + fromPostgres(url) + "; CREATE SOURCE b " + fromPostgres(url) + "; SYNC; ALTER SOURCE a PAUSE; ALTER SOURCE b PAUSE")
	backup := original.Backup()
	original.Stop()
	awaitSlot("NOT active")

	// The slot has kept all that came since, so this one goes on, and plays the original for the next.
	pg.Query("INSERT INTO a VALUES (2); INSERT INTO b VALUES (2)")
	passed := pg.Query("SELECT pg_current_wal_lsn()")
	successor := original.Restored(backup)
	c = successor.Connect(t)
	c.Query("ALTER SOURCE a RESUME; ALTER SOURCE b RESUME; SYNC")
	c.Expect(both, "3|3")
	awaitSlot("active AND confirmed_flush_lsn >= '" + passed + "'")

	holder := pg.Query("SELECT active_pid FROM pg_replication_slots")
	trial := original.Restored(backup)
	trial.Connect(t).Refuses("ALTER SOURCE a RESUME", "is in use", "RESYNC")
	trial.Connect(t).Refuses("ALTER SOURCE a RESYNC", "is in use")
	Contains(t, trial.Psql(t, "DROP SOURCE a; DROP SOURCE b").Stderr.String(), "WARNING", "is left")
	pg.Expect("SELECT active_pid FROM pg_replication_slots", holder)
	successor.Stop()
	awaitSlot("NOT active")

	pg.Query("DELETE FROM a WHERE n = 1")
	c = original.Restored(backup).Connect(t)
	c.Refuses("ALTER SOURCE a RESUME", "ahead of the source's position", "RESYNC")
	c.Expect("SELECT DISTINCT status FROM freshet.sources", "paused")
	c.Query("ALTER SOURCE a RESYNC")
	c.Refuses("ALTER SOURCE b RESUME", "RESYNC")
	c.Query("ALTER SOURCE b RESYNC")
	pg.Query("INSERT INTO b VALUES (4)")
	c.Query("SYNC")
	c.Expect(both, "2|7")
	c.Query("DROP SOURCE a; DROP SOURCE b")
	pg.Expect("SELECT count(*) FROM pg_replication_slots", "0")
}

func TestRestoredMySQLSource(t *testing.T) {
	t.Parallel()
	server := loggingMySQL(t)
	my := connectMySQL(t, server, "")
	my.Query("CREATE DATABASE d; USE d; CREATE TABLE a (n int PRIMARY KEY); INSERT INTO a VALUES (1)")
	original := Serve(t, t.TempDir())
	c := original.Connect(t)
	c.Query(fmt.Sprintf("CREATE SOURCE a FROM MYSQL 'mysql://root@127.0.0.1:%d/d'; SYNC", server.Port))
	backup := original.Backup()
	my.Query("INSERT INTO a VALUES (2)")
	beside := original.Restored(backup)
	copied := beside.Connect(t)
	copied.Query("ALTER SOURCE a RESUME")
	my.Query("INSERT INTO a VALUES (4)")
	for _, c := range []Connection{c, copied} {
		c.Query("SYNC")
		c.Expect("SELECT sum(n) FROM a", "7")
	}
	if log := original.Stderr.String(); strings.Contains(log, "stalled") || strings.Contains(log, "stopped") {
		t.Errorf("the copy disturbed the original: %s", log)
	}
	original.Stop()
	beside.Stop()

	my.Query("FLUSH BINARY LOGS")
	last, _, _ := strings.Cut(my.Query("SHOW BINARY LOG STATUS"), "|")
	Eventually(func() bool {
		my.Query("PURGE BINARY LOGS TO '" + last + "'")
		return strings.HasPrefix(my.Query("SHOW BINARY LOGS"), last)
	})
	c = original.Restored(backup).Connect(t)
	c.Refuses("ALTER SOURCE a RESUME", "purged", "RESYNC")
	c.Query("ALTER SOURCE a RESYNC")
	c.Expect("SELECT sum(n) FROM a", "7")
}

func TestRestoredKafkaAndHTTPSources(t *testing.T) {
	t.Parallel()
	kafka, site := testserver.NewFakeKafka(t), newScriptedSite(t, respondWith(200, `[{"n": 1}]`))
	original := Serve(t, t.TempDir())
	c := original.Connect(t)
	for _, topic := range []string{"kept", "cut"} {
		kafka.CreateTopic(t, topic, 1)
		kafka.Produce(t, topic, `{"n": 1}`)
		c.Query(fmt.Sprintf("CREATE SOURCE %s (n int) FROM KAFKA '%s' WITH (topic = '%[1]s')", topic, kafka.Address))
	}
	c.Query("CREATE SOURCE polled (n int) FROM HTTP '" + site.URL + "' FORMAT JSON; SYNC")
	backup := original.Backup()
	kafka.Produce(t, "kept", `{"n": 2}`)
	kafka.Produce(t, "cut", `{"n": 2}`, `{"n": 4}`)
	site.set(respondWith(200, `[{"n": 8}]`))
	c.Query("SYNC")
	deleteFirstMessages(t, kafka, "cut", 2)

	c = original.Restored(backup).Connect(t)
	c.Refuses("ALTER SOURCE cut RESUME", "deleted before they were read", "RESYNC")
	c.Query("ALTER SOURCE kept RESUME; ALTER SOURCE cut RESYNC; ALTER SOURCE polled RESUME; SYNC")
	c.Expect("SELECT (SELECT sum(n) FROM kept), (SELECT sum(n) FROM cut), (SELECT sum(n) FROM polled)", "3|4|8")
}

func deleteFirstMessages(t *testing.T, kafka *testserver.Kafka, topic string, count int64) {
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: count}}}}
	_, err := request.RequestWith(t.Context(), kafka.Client(t))
	Check(t, err)
}

func TestRestoredPostgresKafkaAndWebhookSinks(t *testing.T) {
	t.Parallel()
	url, kafka, registry, hook := testserver.Postgres(t), testserver.NewFakeKafka(t), testserver.NewSchemaRegistry(t), newDeliveryLog(t)
	pg, table, topic := "POSTGRES '"+url+"' ", "create_table = true, table", "KAFKA '"+kafka.Address+"' "
	// Each sink has a source that reads it back.
	sinks := map[string][2]string{
		"pg_rows": {pg + "WITH (" + table + " = 'rows')", "(n int) FROM " + pg + "WITH (table = 'rows', mode = 'static')"},
		"k_rows":  {topic + "ENVELOPE UPSERT (KEY (n)) WITH (topic = 'rows')", "(n int PRIMARY KEY) FROM " + topic + "WITH (topic = 'rows')"},
		"k_log":   {topic + "WITH (topic = 'log')", "(n int) FROM " + topic + "ENVELOPE DIFF WITH (topic = 'log')"},
		"k_avro": {topic + "WITH (topic = 'avro', schema_registry = '" + registry.URL + "')",
			"(n int) FROM " + topic + "FORMAT AVRO ENVELOPE DIFF WITH (topic = 'avro', schema_registry = '" + registry.URL + "')"},
		"pg_log": {pg + "ENVELOPE DIFF WITH (" + table + " = 'log')"},
		"k_cut":  {topic + "WITH (topic = 'cut', partitions = 1)"},
		"pg_new": {pg + "ENVELOPE INSERTS WITH (" + table + " = 'arrivals')"},
	}
	destination := Database(url).Connect(t)
	agree := func(c Connection) {
		t.Helper()
		c.Query("SYNC")
		want := c.Query("SELECT n FROM t ORDER BY 1")
		destination.Expect("SELECT n FROM log GROUP BY n HAVING sum(_diff) <> 0 ORDER BY 1", want)
		destination.Expect("SELECT n FROM log GROUP BY n HAVING sum(_diff) NOT IN (0, 1)")
		for name, sink := range sinks {
			if sink[1] != "" {
				c.Query("CREATE SOURCE back " + sink[1])
				Equal(t, name, c.Query("SELECT n FROM back ORDER BY 1"), want)
				c.Query("DROP SOURCE back")
			}
		}
	}
	original := Serve(t, t.TempDir())
	c := original.Connect(t)
	c.Query("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); CREATE SINK hook FROM t INTO WEBHOOK '" + hook.URL + "'")
	for name, sink := range sinks {
		c.Query("CREATE SINK " + name + " FROM t INTO " + sink[0])
		c.Query("ALTER SINK " + name + " SET (commit_interval = '1 minute')")
	}
	// The original delivers this after the backup, which has it too.
	c.Query("SYNC; INSERT INTO t VALUES (3)")
	backup := original.Backup()
	original.Stop()

	c = original.Restored(backup).Connect(t)
	for name := range sinks {
		c.Query("ALTER SINK " + name + " RESUME")
	}
	c.Refuses("ALTER SINK hook RESUME", "cannot be asked", "RESYNC")
	c.Query("ALTER SINK hook RESYNC; DELETE FROM t WHERE n = 1; INSERT INTO t VALUES (4)")
	agree(c)
	if sent := strings.Join(hook.bodies, ""); strings.Count(sent, `"n":3`) != 1 || strings.Count(sent, `"n":4`) != 1 {
		t.Errorf("the webhook got %s", sent)
	}

	// Another copy can drop its sinks without harm to the one that goes on.
	trial := original.Restored(backup).Connect(t)
	for name := range sinks {
		trial.Refuses("ALTER SINK "+name+" RESUME", "since the backup", "RESYNC")
		trial.Query("DROP SINK " + name)
	}
	c.Query("INSERT INTO t VALUES (5)")
	agree(c)

	// RESYNC takes over from it, although it is still running.
	deleteFirstMessages(t, kafka, "cut", 1)
	last := original.Restored(backup)
	for name := range sinks {
		warned := strings.Contains(last.Psql(t, "ALTER SINK "+name+" RESYNC").Stderr.String(), "cannot be compared")
		Equal(t, "whether "+name+" warns", fmt.Sprint(warned), fmt.Sprint(name == "k_cut" || name == "pg_new"))
	}
	c.Query("INSERT INTO t VALUES (6)")
	c.Refuses("SYNC", "stalled")
	c = last.Connect(t)
	c.Query("DROP SINK hook; INSERT INTO t VALUES (7)")
	agree(c)
	destination.Expect("SELECT n FROM arrivals ORDER BY 1", "1", "2", "3", "4", "5", "7")
}
