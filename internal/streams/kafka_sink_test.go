package streams

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

const kafkaSinkStatus = "SELECT status, error FROM freshet.sinks WHERE name = '$s_out'"

var kafkaTimes = regexp.MustCompile(`\d{13,}`)

// holds expects, after SYNC, the topic's keys and values as kcat reads them, with T for each time.
func (c kafkaCase) holds(messages ...string) {
	c.T.Helper()
	c.do("SYNC")
	Equal(c.T, "the topic", kafkaTimes.ReplaceAllString(strings.Join(c.kafka.Consume(c.T, c.topic, "%k %s"), "\n"), "T"), strings.Join(messages, "\n"))
}

// edit creates a sink of a table, and changes the table in three epochs.
func (c kafkaCase) edit(clauses string) {
	c.T.Helper()
	c.do("CREATE TABLE $s (id int, v text)", "INSERT INTO $s VALUES (1, 'a')", "CREATE SINK $s_out FROM $s INTO $from "+clauses, "SYNC",
		"INSERT INTO $s VALUES (2, NULL)", "UPDATE $s SET v = 'b' WHERE id = 1", "DELETE FROM $s WHERE id = 2")
}

func TestKafkaSink(t *testing.T) {
	t.Parallel()
	kafkaCases{
		"DIFF": func(_ *testing.T, c kafkaCase) {
			c.edit("WITH ($topic, partitions = 1)")
			c.holds(`NULL {"_time":T,"_diff":1,"id":1,"v":"a"}`, `NULL {"_time":T,"_diff":1,"id":2,"v":null}`, `NULL {"_time":T,"_diff":-1,"id":1,"v":"a"}`,
				`NULL {"_time":T,"_diff":1,"id":1,"v":"b"}`, `NULL {"_time":T,"_diff":-1,"id":2,"v":null}`)
		},
		"UPSERT": func(t *testing.T, c kafkaCase) {
			c.edit("ENVELOPE UPSERT (KEY (id)) WITH ($topic, partitions = 1)")
			c.holds(`{"id":1} {"id":1,"v":"a"}`, `{"id":2} {"id":2,"v":null}`, `{"id":1} {"id":1,"v":"b"}`, `{"id":2} NULL`)
			c.do("INSERT INTO $s VALUES (1, 'twin')")
			Contains(t, c.await(kafkaSinkStatus, "stalled"), "(1)")
			c.do("DROP SINK $s_out")
			progress := c.kafka.Consume(t, "_freshet_progress_"+c.topic, "%s")
			Equal(t, "the last record of a dropped sink", progress[len(progress)-1], "NULL")
		},
		"DEBEZIUM": func(_ *testing.T, c kafkaCase) {
			c.edit("ENVELOPE DEBEZIUM WITH ($topic, partitions = 1, key = 'id')")
			event := func(id int, op, before, after string) string {
				return fmt.Sprintf(`{"id":%d} {"before":%s,"after":%s,"source":{"connector":"freshet","name":"%s_out","ts_us":T},"op":%q,"ts_ms":T}`, id, before, after, c.name, op)
			}
			const a, b, null = `{"id":1,"v":"a"}`, `{"id":1,"v":"b"}`, `{"id":2,"v":null}`
			c.holds(event(1, "r", "null", a), event(2, "c", "null", null), event(1, "u", a, b), event(2, "d", null, "null"), `{"id":2} NULL`)
		},
		"INSERTS": func(_ *testing.T, c kafkaCase) {
			c.edit("ENVELOPE INSERTS WITH ($topic, partitions = 1)")
			c.do("INSERT INTO $s VALUES (3, ''), (3, '')")
			c.holds(`NULL {"id":1,"v":"a"}`, `NULL {"id":2,"v":null}`, `NULL {"id":1,"v":"b"}`, `NULL {"id":3,"v":""}`, `NULL {"id":3,"v":""}`)
		},
		"Java's partitioner, under every codec": func(t *testing.T, c kafkaCase) {
			c.create(7)
			var keys []string
			for id := range 200 {
				keys = append(keys, fmt.Sprintf(`{"id":%d}`+"\tx", id*id))
			}
			c.kafka.Kcat(t, strings.Join(keys, "\n"), "-P", "-t", c.topic, "-K", "\t", "-X", "topic.partitioner=murmur2_random")
			placed := func(topic string) string {
				return strings.Join(slices.Sorted(slices.Values(c.kafka.Consume(t, topic, "%k %p"))), "\n")
			}
			want := placed(c.topic)
			c.do("CREATE TABLE $s AS SELECT n * n AS id FROM generate_series(0, 199) n")
			for _, codec := range []string{"gzip", "snappy", "lz4", "zstd"} {
				c.do("CREATE SINK $s_"+codec+" FROM $s INTO $from ENVELOPE UPSERT (KEY (id)) WITH (topic = '$s"+codec+"', partitions = 7, compression = '"+codec+"')", "SYNC")
				Equal(t, codec, placed(c.name+codec), want)
			}
		},
		"a topic that has messages": func(_ *testing.T, c kafkaCase) {
			c.create(1, `{"id":1}`+"\told", `{"id":7}`+"\told")
			c.do("CREATE TABLE $s AS SELECT 1 AS id")
			c.refused("CREATE SINK $s_out FROM $s INTO $from WITH ($topic)", "already has messages")
			c.refused("CREATE SINK $s_out FROM $s INTO $from WITH ($topic, if_exists = 'replace')", "if_exists")
			c.do("CREATE SINK $s_out FROM $s INTO $from ENVELOPE UPSERT (KEY (id)) WITH ($topic, if_exists = 'replace')")
			replaced := []string{`{"id":1} old`, `{"id":7} old`, `{"id":1} {"id":1}`, `{"id":7} NULL`}
			c.holds(replaced...)
			c.produce("stray\tx")
			c.do("ALTER SINK $s_out RESYNC", "INSERT INTO $s VALUES (2)")
			c.holds(append(replaced, "stray x", `{"id":1} {"id":1}`, "stray NULL", `{"id":2} {"id":2}`)...)
		},
		"a static run publishes only if it succeeds": func(t *testing.T, c kafkaCase) {
			c.create(2)
			script := c.sql("CREATE TABLE t AS SELECT n, repeat('x', 100) AS pad FROM generate_series(1, 20000) n; CREATE SINK s FROM t INTO $from WITH ($topic); SELECT count(*) FROM t;")
			Freshet(t, Directory(t, "job.sql", script+"SELECT 1 / 0;"), "run", "job.sql").Exits(1)
			Equal(t, "messages", fmt.Sprint(len(c.kafka.Consume(t, c.topic, "%o"))), "0")
			Freshet(t, Directory(t, "job.sql", script), "run", "job.sql").Exits(0)
			Equal(t, "messages", fmt.Sprint(len(c.kafka.Consume(t, c.topic, "%o"))), "20000")
		},
		"a topic that its own source reads": func(_ *testing.T, c kafkaCase) {
			c.create(1)
			c.do("CREATE SOURCE $s (id int) FROM $from WITH ($topic)", "CREATE VIEW $s_view AS SELECT id + 1 AS id FROM $s")
			last := c.kafka.Address[strings.LastIndex(c.kafka.Address, ",")+1:]
			for _, into := range []string{"$from WITH ($topic)", "KAFKA '" + last + "' WITH ($topic)", "$from WITH (topic = '$s_2', progress_topic = '$s')"} {
				c.refused("CREATE SINK $s_out FROM $s_view INTO "+into, "the topic "+c.topic+", which its own source")
			}
			c.do("CREATE SINK $s_out FROM $s_view INTO $from WITH (topic = '$s_2')")
		},
		"mistakes": func(_ *testing.T, c kafkaCase) {
			c.do(`CREATE TABLE $s (id int, "a b" int)`)
			for statement, complaint := range map[string]string{
				"FORMAT CSV WITH ($topic)":                     "FORMAT CSV",
				"ENVELOPE SNAPSHOT WITH ($topic)":              "ENVELOPE SNAPSHOT",
				"WITH ($topic, key = 'nope')":                  "not a column",
				"WITH ($topic, partitions = 0)":                "partitions",
				"WITH ($topic, commit_interval = '1 hour')":    "commit_interval",
				"WITH ($topic, schema_registry = '$registry')": "name of a field in Avro",
			} {
				c.refused("CREATE SINK $s_out FROM $s INTO $from "+strings.ReplaceAll(statement, "$registry", testserver.NewSchemaRegistry(c.T).URL), complaint)
			}
		},
	}.run(t, testserver.NewKafka(t))
}

func TestKafkaSourcesReadBackWhatSinksWrite(t *testing.T) {
	t.Parallel()
	const columns = `id int, b bool, s smallint, l bigint, r real, d float8, n numeric, m numeric(12,2), t text, y bytea, day date, clock time,
		local timestamp, at timestamptz, span interval, u uuid, j jsonb, list int[]`
	const rows = `(1, true, -2, 9007199254740993, 0.1, 'NaN', 1.500, -1.28, E'é"\n', '\x00ff', '1969-12-31', '23:59:59.5', '2025-01-02 03:04:05.678901',
		'2025-01-02 03:04+02', '1 mon -2 days 03:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1, null]}', '{1,NULL}')`
	registry, cases := testserver.NewSchemaRegistry(t), kafkaCases{}
	for format, with := range map[string]string{"JSON": "", "AVRO": ", schema_registry = '" + registry.URL + "'"} {
		for _, e := range []struct{ sink, source, key, with string }{
			{"DIFF", "DIFF", "", ""}, {"UPSERT (KEY (id))", "UPSERT", ", PRIMARY KEY (id)", ""}, {"DEBEZIUM", "DEBEZIUM", ", PRIMARY KEY (id)", ", key = 'id'"},
		} {
			cases[format+" "+e.source] = func(t *testing.T, c kafkaCase) {
				c.do("CREATE TABLE $s_in ("+columns+")", "INSERT INTO $s_in VALUES "+rows, "INSERT INTO $s_in (id) SELECT generate_series(2, 30)",
					"CREATE SINK $s_out FROM $s_in INTO $from FORMAT "+format+" ENVELOPE "+e.sink+" WITH ($topic, partitions = 4"+with+e.with+")", "SYNC",
					"UPDATE $s_in SET m = id * 1.28 WHERE id % 2 = 0", "DELETE FROM $s_in WHERE id % 3 = 0", "SYNC",
					"CREATE SOURCE $s ("+columns+e.key+") FROM $from FORMAT "+format+" ENVELOPE "+e.source+" WITH ($topic"+with+")")
				want := c.Query(c.sql("SELECT * FROM $s_in ORDER BY id"))
				c.synced(kafkaErrors)
				c.synced("SELECT * FROM $s ORDER BY id", want)
				if format == "AVRO" {
					c.do("CREATE SOURCE $s_inferred FROM $from ENVELOPE " + e.source + " WITH ($topic" + with + ")")
					c.Expect(c.sql("SELECT * FROM $s_inferred ORDER BY id"), strings.Replace(want, "{1,NULL}", "[1, null]", 1))
					checkKafkaAvro(t, c, registry)
				}
			}
		}
	}
	cases.run(t, testserver.NewKafka(t))
}

// checkKafkaAvro has another implementation of Avro read the message of the full row.
func checkKafkaAvro(t *testing.T, c kafkaCase, registry *testserver.SchemaRegistry) {
	client := c.kafka.Client(t, kgo.ConsumeTopics(c.topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for {
		for _, record := range client.PollFetches(t.Context()).Records() {
			if !strings.Contains(string(record.Value), "a0eebc99") {
				continue
			}
			schema, err := hamba.ParseWithCache(registry.Schema(int(binary.BigEndian.Uint32(record.Value[1:]))), "", &hamba.SchemaCache{})
			Check(t, err)
			var decoded any
			Check(t, hamba.Unmarshal(schema, record.Value[5:], &decoded))
			Contains(t, fmt.Sprint(decoded), "9007199254740993", "-32/25", "1969-12-31 00:00:00", "23h59m59.5s", "2025-01-02 01:04:00 +0000 UTC", "[0 255]")
			return
		}
	}
}

func TestKafkaSinkFencesAStaleCopy(t *testing.T) {
	t.Parallel()
	kafka, dir := testserver.NewKafka(t), t.TempDir()
	server := Serve(t, dir, "--data", "old", "--http", "off")
	old := newKafkaCase(server.Connect(t), kafka)
	old.do("CREATE TABLE $s AS SELECT 1 AS id", "CREATE SINK $s_out FROM $s INTO $from ENVELOPE INSERTS WITH ($topic, partitions = 1)", "SYNC")
	server.Kill()
	Check(t, os.CopyFS(filepath.Join(dir, "new"), os.DirFS(filepath.Join(dir, "old"))))
	old.Connection = Serve(t, dir, "--data", "old", "--http", "off").Connect(t)
	old.do("SYNC")
	current := old
	current.Connection = Serve(t, dir, "--data", "new", "--http", "off").Connect(t)
	current.do("INSERT INTO $s VALUES (2)", "SYNC", "INSERT INTO $s VALUES (3)", "SYNC")
	old.do("INSERT INTO $s VALUES (-1)")
	old.await(kafkaSinkStatus, "another copy of this database has taken over")
	old.do("DROP SINK $s_out")
	current.do("INSERT INTO $s VALUES (4)")
	current.holds(`NULL {"id":1}`, `NULL {"id":2}`, `NULL {"id":3}`, `NULL {"id":4}`)
}
