package streams

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
	"github.com/freshet-db/freshet/sources"
)

// kafkaCase is one test's topic and connection, on a cluster and a server that others share.
type kafkaCase struct {
	Connection
	kafka *testserver.Kafka
	topic string
	// name is for the case's source, and begins the names of its other objects.
	name string
}

type kafkaCases map[string]func(*testing.T, kafkaCase)

func (cases kafkaCases) run(t *testing.T, kafka *testserver.Kafka) {
	server := Serve(t, t.TempDir(), "--data", "data", "--http", "off")
	for name, test := range cases {
		t.Run(name, func(t *testing.T) { test(t, newKafkaCase(server.Connect(t), kafka)) })
	}
}

func newKafkaCase(c Connection, kafka *testserver.Kafka) kafkaCase {
	name := "k" + strings.ToLower(rand.Text()[:10])
	return kafkaCase{c, kafka, name, name}
}

// sql fills in $s, the name; $from, the kind and address; and $topic, that option.
func (c kafkaCase) sql(text string) string {
	return strings.NewReplacer("$s", c.name, "$from", "KAFKA '"+c.kafka.Address+"'", "$topic", "topic = '"+c.topic+"'").Replace(text)
}

func (c kafkaCase) do(statements ...string) {
	c.T.Helper()
	for _, statement := range statements {
		c.Query(c.sql(statement))
	}
}

// synced expects the rows of a query after SYNC.
func (c kafkaCase) synced(query string, rows ...string) {
	c.T.Helper()
	c.do("SYNC SOURCE $s")
	c.Expect(c.sql(query), rows...)
}

func (c kafkaCase) refused(statement string, parts ...string) {
	c.T.Helper()
	_, err := c.Try(c.sql(statement))
	Contains(c.T, fmt.Sprint(err), parts...)
}

// await waits, without SYNC, for a query's answer to have a part.
func (c kafkaCase) await(query, part string) (answer string) {
	c.T.Helper()
	Eventually(func() bool { answer = c.Query(c.sql(query)); return strings.Contains(answer, part) })
	Contains(c.T, answer, part)
	return answer
}

func (c kafkaCase) create(partitions int32, lines ...string) {
	c.T.Helper()
	if c.kafka.CreateTopic(c.T, c.topic, partitions); len(lines) > 0 {
		c.produce(lines...)
	}
}

func (c kafkaCase) produce(lines ...string) {
	c.T.Helper()
	c.kafka.Produce(c.T, c.topic, lines...)
}

// send is produce for what kcat cannot say.
func (c kafkaCase) send(records ...*kgo.Record) {
	c.T.Helper()
	client := c.kafka.Client(c.T, kgo.DefaultProduceTopic(c.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	Check(c.T, client.ProduceSync(c.T.Context(), records...).FirstErr())
}

const (
	kafkaErrors = "SELECT reason, record FROM freshet.source_errors WHERE source = '$s' ORDER BY location"
	kafkaStatus = "SELECT status, error FROM freshet.sources WHERE name = '$s'"
	kafkaIDs    = "SELECT string_agg(id::text, ' ' ORDER BY id) FROM $s"
)

func TestKafkaSource(t *testing.T) {
	t.Parallel()
	kafkaCases{
		"a backlog of skewed partitions is not late": func(_ *testing.T, c kafkaCase) {
			c.create(2)
			event := func(partition int32, minute int) *kgo.Record {
				at := time.Date(2020, 1, 1, 0, minute, 0, 0, time.UTC)
				return &kgo.Record{Partition: partition, Value: []byte(`{"ts":"` + at.Format(time.RFC3339) + `"}`)}
			}
			var backlog []*kgo.Record
			for minute := range 5000 {
				backlog = append(backlog, event(0, 10_000+minute), event(1, minute))
			}
			c.send(backlog...)
			c.do("CREATE SOURCE $s (ts timestamptz) FROM $from WITH ($topic, lateness = '1 minute', time_column = 'ts', commit_interval = '1us')")
			const progress = "SELECT rows_read, rows_late, watermark FROM freshet.sources WHERE name = '$s'"
			c.synced(progress, "10000|0|2020-01-04 11:18:00+00")
			c.send(event(0, 4997), event(1, 4998))
			c.synced(progress, "10001|1|2020-01-04 11:18:00+00")
		},
		"inferred columns and metadata": func(t *testing.T, c kafkaCase) {
			c.create(2)
			c.kafka.Kcat(t, "a\t"+`{"id":1,"Paid At":"2025-01-02","sum":1.50}`+"\n", "-P", "-t", c.topic, "-p", "1", "-K", "\t", "-H", "trace=x", "-H", "none")
			c.do("CREATE SOURCE $s FROM $from INCLUDE key, partition AS p, offset AS o, timestamp AS at, headers WITH ($topic)")
			c.synced("SELECT id, paid_at + 1, sum, key, p, o, at > now() - interval '1 hour', headers FROM $s", `1|2025-01-03|1.50|a|1|0|t|{"none": null, "trace": "x"}`)
			c.send(&kgo.Record{Value: []byte("{\n \"id\": 2\n}\n"), Headers: []kgo.RecordHeader{{Key: "b", Value: []byte{0, 255}}}})
			c.await("SELECT id, key IS NULL, headers ->> 'b' FROM $s WHERE id = 2", `2|t|\x00ff`)
			c.synced("SELECT position FROM freshet.sources WHERE name = '$s'", "0:1 1:1")
		},
		"every codec": func(t *testing.T, c kafkaCase) {
			c.create(3)
			codecs := map[string]kgo.CompressionCodec{
				"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
			}
			for name, codec := range codecs {
				c.kafka.Kcat(t, strings.Repeat(name+"\n", 3000), "-P", "-t", c.topic, "-z", name)
				client := c.kafka.Client(t, kgo.DefaultProduceTopic(c.topic), kgo.ProducerBatchCompression(codec))
				Check(t, client.ProduceSync(t.Context(), kgo.StringRecord(name+strings.Repeat(" ", 1000))).FirstErr())
			}
			c.do("CREATE SOURCE $s FROM $from FORMAT TEXT WITH ($topic)")
			c.synced("SELECT trim(data), count(*) FROM $s GROUP BY 1 ORDER BY 1", "gzip|3001", "lz4|3001", "none|3001", "snappy|3001", "zstd|3001")
		},
		"CSV and bytes": func(_ *testing.T, c kafkaCase) {
			c.create(1, `1,"a,b"`, "2,")
			c.do("CREATE SOURCE $s (id int, note text) FROM $from FORMAT CSV WITH ($topic)", "CREATE SOURCE $s_inferred FROM $from FORMAT CSV WITH ($topic)")
			c.Expect(c.sql("SELECT sum(column_1), max(column_2) FROM $s_inferred"), "3|a,b")
			c.send(&kgo.Record{Key: []byte{0, 1}, Value: []byte{255, 0}})
			c.synced("SELECT id, note, note IS NULL FROM $s ORDER BY 1", "1|a,b|f", "2||t")
			c.Expect(c.sql("SELECT record FROM freshet.source_errors WHERE source = '$s'"), `\xff00`)
			c.do("CREATE SOURCE $s_raw FROM $from FORMAT BYTES INCLUDE key WITH ($topic)")
			c.Expect(c.sql("SELECT key, data FROM $s_raw WHERE key IS NOT NULL"), `\x0001|\xff00`)
		},
		"a byte order mark": func(_ *testing.T, c kafkaCase) {
			c.create(1, "\ufeff"+`{"id":1}`)
			c.do("CREATE SOURCE $s FROM $from WITH ($topic)")
			c.synced(kafkaIDs, "1")
		},
		"a bad message stops nothing": func(_ *testing.T, c kafkaCase) {
			c.create(1, `{"id":1}`, `{"id":`, `{"id":"x"}`, "k\t", `{"id":2}`)
			c.do("CREATE SOURCE $s (id int) FROM $from FORMAT JSON WITH ($topic)")
			c.synced(kafkaIDs, "1 2")
			c.Expect(c.sql("SELECT location, record FROM freshet.source_errors WHERE source = '$s' ORDER BY 1"), c.topic+`/0:1|{"id":`, c.topic+`/0:2|{"id":"x"}`, c.topic+"/0:3|k")
			c.do("DROP SOURCE $s", "CREATE SOURCE $s (id int) FROM $from WITH ($topic, on_error = 'stop')")
			c.await(kafkaStatus, c.topic+"/0:1")
			c.do("ALTER SOURCE $s SET (on_error = 'quarantine')")
			c.synced(kafkaIDs, "1 2")
		},
		"only committed records": func(t *testing.T, c kafkaCase) {
			c.create(1)
			c.do("CREATE SOURCE $s (id int) FROM $from WITH ($topic)")
			clients := []*kgo.Client{c.kafka.Client(t, kgo.TransactionalID(c.name+"a")), c.kafka.Client(t, kgo.TransactionalID(c.name+"b"))}
			write := func(client, id int) {
				Check(t, clients[client].BeginTransaction())
				Check(t, clients[client].ProduceSync(t.Context(), &kgo.Record{Topic: c.topic, Value: fmt.Appendf(nil, `{"id":%d}`, id)}).FirstErr())
			}
			end := func(client int, how kgo.TransactionEndTry) {
				Check(t, clients[client].EndTransaction(t.Context(), how))
			}
			write(0, 1)
			write(1, 2)
			end(1, kgo.TryCommit)
			c.synced("SELECT count(*) FROM $s", "0")
			end(0, kgo.TryAbort)
			write(0, 3)
			write(1, 4)
			end(0, kgo.TryCommit)
			end(1, kgo.TryAbort)
			c.synced(kafkaIDs, "2 3")
			c.do("CREATE SOURCE $s_late FROM $from FORMAT BYTES WITH ($topic)")
			c.Expect(c.sql("SELECT count(*), (SELECT count(*) FROM freshet.source_errors WHERE source = '$s') FROM $s_late"), "2|0")
		},
		"where to start": func(_ *testing.T, c kafkaCase) {
			c.create(2)
			at := func(partition int32, id int, ago time.Duration) *kgo.Record {
				return &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"id":%d}`, id), Timestamp: time.Now().Add(-ago)}
			}
			c.send(at(0, 1, time.Hour), at(1, 2, time.Hour))
			c.send(at(0, 3, time.Minute))
			c.do("CREATE SOURCE $s (id int) FROM $from WITH ($topic, start = '"+time.Now().Add(-10*time.Minute).Format(time.RFC3339)+"')",
				"CREATE SOURCE $s_new (id int) FROM $from WITH ($topic, start = 'latest', keep = 'none')",
				"CREATE MATERIALIZED VIEW $s_sum AS SELECT sum(id) FROM $s_new")
			c.synced(kafkaIDs, "3")
			c.send(at(1, 40, 0))
			c.do("ALTER SOURCE $s_new RESUME", "SYNC SOURCE $s_new")
			c.send(at(0, 500, 0))
			c.await("SELECT * FROM $s_sum", "540")
			c.synced(kafkaIDs, "3 40 500")
		},
		"partitions that come later, and the group's offsets": func(t *testing.T, c kafkaCase) {
			c.create(1, `{"id":1}`)
			c.do("CREATE SOURCE $s FROM $from WITH ($topic, group = '$s', poll_interval = '50ms')")
			c.synced(kafkaIDs, "1")
			client, grow := c.kafka.Client(t), kmsg.NewPtrCreatePartitionsRequest()
			grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: c.topic, Count: 4}}
			grown, err := grow.RequestWith(t.Context(), client)
			Check(t, err)
			Check(t, kerr.ErrorForCode(grown.Topics[0].ErrorCode))
			c.send(&kgo.Record{Partition: 3, Value: []byte(`{"id":2}`)}, &kgo.Record{Partition: 3, Value: []byte(`{"id":3}`)})
			c.await(kafkaIDs, "1 2 3")
			fetch, offsets := kmsg.NewPtrOffsetFetchRequest(), ""
			fetch.Group, fetch.Topics = c.name, []kmsg.OffsetFetchRequestTopic{{Topic: c.topic, Partitions: []int32{0, 1, 2, 3}}}
			Eventually(func() bool {
				answer, err := fetch.RequestWith(t.Context(), client)
				Check(t, err)
				offsets = ""
				for _, topic := range answer.Topics {
					for _, partition := range topic.Partitions {
						offsets += strconv.FormatInt(partition.Offset, 10)
					}
				}
				return offsets == "1002"
			})
			Equal(t, "the group's offsets", offsets, "1002")
		},
		"upserts and tombstones": func(t *testing.T, c kafkaCase) {
			c.create(3, "1\t"+`{"id":1,"v":"a"}`, "2\t"+`{"v":"b"}`, `{"id":3}`+"\t"+`{"v":"c"}`, "1\t"+`{"id":1,"v":"A"}`)
			c.do("CREATE SOURCE $s (id int PRIMARY KEY, v text) FROM $from WITH ($topic)", "CREATE SOURCE $s_whole (v text) FROM $from ENVELOPE UPSERT WITH ($topic)")
			c.synced("SELECT * FROM $s ORDER BY 1", "1|A", "2|b", "3|c")
			c.produce("2\t", `{"id":3}`+"\t", "9\t", "4\t{}", "4\tnull", `{"v":"keyless"}`)
			c.synced("SELECT * FROM $s", "1|A")
			Contains(t, c.Query(c.sql(kafkaErrors)), "the message has no key", "keyless")
			c.do("SYNC SOURCE $s_whole")
			c.Expect(c.sql("SELECT key, v FROM $s_whole"), "1|A")
		},
		"a key without upserts": func(_ *testing.T, c kafkaCase) {
			c.create(1, `{"id":1,"v":"first"}`, `{"id":1,"v":"twin"}`)
			c.do("CREATE SOURCE $s (id int PRIMARY KEY, v text) FROM $from ENVELOPE APPEND WITH ($topic)")
			c.synced("SELECT * FROM $s", "1|first")
			c.Expect(c.sql(kafkaErrors), `another row has the same PRIMARY KEY|{"id":1,"v":"twin"}`)
		},
		"a change log": func(t *testing.T, c kafkaCase) {
			c.create(1, `{"_time":1,"_diff":3,"id":1}`, `{"_time":2,"_diff":-4,"id":1}`, `{"_time":3,"_diff":-1,"id":1}`)
			c.refused("CREATE SOURCE $s FROM $from WITH ($topic)", "needs an explicit envelope")
			c.do("CREATE SOURCE $s FROM $from ENVELOPE DIFF WITH ($topic)")
			c.synced(kafkaIDs, "1 1")
			Contains(t, c.Query(c.sql(kafkaErrors)), "does not have", "-4")
		},
		"Debezium, replayed": func(t *testing.T, c kafkaCase) {
			const day = `{"field":"day","type":"int32","name":"io.debezium.time.Date"}`
			const row = `"fields":[` + day + `,{"field":"sum","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}}]`
			key := func(day int) string {
				return fmt.Sprintf(`{"schema":{"fields":[{"field":"day","type":"int32","name":"io.debezium.time.Date"}]},"payload":{"day":%d}}`+"\t", day)
			}
			event := func(day int, op, before, after string) string {
				return key(day) + fmt.Sprintf(`{"schema":{"fields":[{"field":"after",%s}]},"payload":{"op":%q,"before":%s,"after":%s}}`, row, op, before, after)
			}
			events := []string{
				event(1, "r", "null", `{"day":1,"sum":"AQ=="}`), event(2, "c", "null", `{"day":2,"sum":"Ag=="}`), event(3, "c", "null", `{"day":3,"sum":"Aw=="}`),
				event(1, "u", "null", `{"day":1,"sum":"MDk="}`), event(2, "d", `{"day":2,"sum":null}`, "null"), key(2),
			}
			c.create(2, events...)
			c.do("CREATE SOURCE $s FROM $from ENVELOPE DEBEZIUM WITH ($topic)")
			c.synced("SELECT * FROM $s ORDER BY 1", "1970-01-02|123.45", "1970-01-04|0.03")
			Contains(t, c.Query(c.sql("SHOW CREATE SOURCE $s")), "PRIMARY KEY (day)")
			c.produce(append(events, key(3))...)
			c.synced("SELECT * FROM $s", "1970-01-02|123.45")
			c.Expect(c.sql(kafkaErrors))
		},
		"Debezium of a table without a key": func(_ *testing.T, c kafkaCase) {
			event := func(op, before, after string) string {
				return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s}`, op, before, after)
			}
			const one, two, three = `{"id":1}`, `{"id":2}`, `{"id":3}`
			c.create(1, event("r", "null", one), event("c", "null", one), event("c", "null", one), event("u", one, two))
			c.do("CREATE SOURCE $s FROM $from ENVELOPE DEBEZIUM WITH ($topic)")
			c.synced(kafkaIDs, "1 1 2")
			c.produce(event("d", one, "null"), "k\t", "null", event("u", three, one), event("u", "null", one), event("u", two, three))
			c.synced(kafkaIDs, "1 3")
			c.Expect(c.sql("SELECT location FROM freshet.source_errors WHERE source = '$s' ORDER BY 1"), c.topic+"/0:7", c.topic+"/0:8")
		},
		"a retraction where no rows are kept": func(_ *testing.T, c kafkaCase) {
			c.create(1, `{"op":"c","after":{"id":1}}`)
			c.do("CREATE SOURCE $s FROM $from ENVELOPE DEBEZIUM WITH ($topic, keep = 'none')", "ALTER SOURCE $s RESUME", "SYNC SOURCE $s")
			c.produce(`{"op":"d","before":{"id":1}}`)
			c.await(kafkaStatus, "failed|"+sources.ErrRetraction.Error())
		},
		"a topic that comes later": func(t *testing.T, c kafkaCase) {
			const create = "CREATE SOURCE $s (id int) FROM $from WITH ($topic, start = 'latest')"
			Contains(t, Freshet(t, Directory(t, "job.sql", c.sql(create+"; SELECT * FROM $s;")), "run", "job.sql").Exits(1).Stderr.String(), "has no topic")
			c.do(create)
			c.await(kafkaStatus, "stalled|Kafka has no topic")
			c.Expect(c.sql("SELECT count(*) FROM $s"), "0")
			c.create(3, "a\t"+`{"id":1}`, "b\t"+`{"id":2}`, "c\t"+`{"id":3}`)
			c.synced(kafkaIDs, "1 2 3")
			c.await(kafkaStatus, "running|")
		},
		"a field that comes later": func(_ *testing.T, c kafkaCase) {
			c.create(1, `{"id":1,"amount":2}`)
			c.refused("CREATE SOURCE $s (id int, amuont int) FROM $from WITH ($topic)", "no object has a key")
			c.refused("CREATE SOURCE $s (id int, note text NOT NULL) FROM $from WITH ($topic)", "no object has a key")
			c.refused("CREATE SOURCE $s (note text) FROM $from WITH ($topic)", "no object has a key")
			c.do("CREATE SOURCE $s (id int, note text) FROM $from WITH ($topic)")
			c.produce(`{"id":2,"note":"x"}`)
			c.synced("SELECT * FROM $s ORDER BY 1", "1|", "2|x")
		},
		"a static run": func(t *testing.T, c kafkaCase) {
			c.create(3, strings.Split(strings.Repeat(`{"id":2,"note":"x"} `, 5000)+"oops", " ")...)
			script := c.sql("CREATE SOURCE s FROM $from WITH ($topic, keep = 'none'); CREATE MATERIALIZED VIEW v AS SELECT sum(id) FROM s; SELECT * FROM v;")
			Contains(t, Freshet(t, Directory(t, "job.sql", script), "run", "job.sql").Exits(3).Stdout.String(), "10000")
		},
		"mistakes": func(_ *testing.T, c kafkaCase) {
			c.refused("CREATE SOURCE $s FROM $from WITH ($topic)", "has no topic")
			c.create(1)
			c.refused("CREATE SOURCE $s FROM $from WITH ($topic)", "no data yet")
			c.produce("k\t" + `{"id":1}`)
			for statement, complaint := range map[string]string{
				"FROM $from":                                            "needs the option topic",
				"FROM KAFKA 'nowhere' WITH ($topic)":                    "not a list of Kafka brokers",
				"FROM $from WITH ($topic, header = true)":               "unknown option",
				"FROM $from WITH ($topic, start = 'soon')":              "invalid value for option start",
				"FROM $from WITH ($topic, start = '2999-01-01')":        "in the future",
				"FROM $from WITH ($topic, start_offsets = '2')":         "beyond the topic",
				"FROM $from WITH ($topic, sasl_username = 'u')":         "needs option sasl_password",
				"FROM $from FORMAT AVRO WITH ($topic)":                  "schema_registry",
				"FROM $from FORMAT PARQUET WITH ($topic)":               "FORMAT PARQUET",
				"FROM $from INCLUDE path WITH ($topic)":                 "no metadata",
				"(idd int) FROM $from WITH ($topic)":                    "no object has a key",
				"(id int) FROM $from ENVELOPE DEBEZIUM WITH ($topic)":   "needs a PRIMARY KEY",
				"(a text, b text) FROM $from FORMAT TEXT WITH ($topic)": "gives one column",
				"FROM $from ENVELOPE DIFF INCLUDE key WITH ($topic)":    "INCLUDE needs a PRIMARY KEY",
			} {
				c.refused("CREATE SOURCE $s "+statement, complaint)
			}
		},
	}.run(t, testserver.NewKafka(t))
}
