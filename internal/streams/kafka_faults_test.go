package streams

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func (c kafkaCase) recreate(lines ...string) {
	c.T.Helper()
	Check(c.T, c.kafka.Fake.DeleteTopic(c.topic))
	c.create(1, lines...)
}

func TestKafkaSourceThatLosesItsPlace(t *testing.T) {
	t.Parallel()
	// lose has retention take the messages 1 to 3, of which the source has read two.
	lose := func(c kafkaCase) {
		c.create(1, `{"id":1}`, `{"id":2}`, "bad")
		c.do("CREATE SOURCE $s (id int) FROM $from WITH ($topic)", "SYNC SOURCE $s", "ALTER SOURCE $s PAUSE")
		c.produce(`{"id":3}`, `{"id":4}`)
		Check(c.T, c.kafka.Fake.DeleteRecords(c.topic, 0, 4))
		c.do("ALTER SOURCE $s RESUME")
		Contains(c.T, c.await(kafkaStatus, "offsets 3 to 3 of partition 0"), "failed", "RESYNC", "on_lost_offsets")
		c.Expect(c.sql(kafkaIDs), "1 2")
	}
	// replace makes a topic anew that is longer than the one that was read.
	replace := func(c kafkaCase) {
		c.create(1, `{"id":0}`)
		c.do("CREATE SOURCE $s (id int) FROM $from WITH ($topic, start = 'latest')")
		c.produce(`{"id":1}`)
		c.synced(kafkaIDs, "1")
		c.recreate(`{"id":7}`, `{"id":8}`, `{"id":9}`)
		c.await(kafkaStatus, "deleted and created again")
		c.Expect(c.sql(kafkaIDs), "1")
	}
	kafkaCases{
		"retention, then skip": func(t *testing.T, c kafkaCase) {
			lose(c)
			c.do("ALTER SOURCE $s SET (on_lost_offsets = 'skip')")
			c.synced(kafkaIDs, "1 2 4")
			Contains(t, c.Query(c.sql(kafkaErrors)), "offsets 3 to 3")
		},
		"retention, then RESYNC": func(_ *testing.T, c kafkaCase) {
			lose(c)
			c.do("ALTER SOURCE $s RESYNC")
			c.produce(`{"id":5}`)
			c.synced(kafkaIDs, "4 5")
			c.Expect(c.sql(kafkaErrors))
		},
		"a new topic, then skip": func(_ *testing.T, c kafkaCase) {
			replace(c)
			c.do("ALTER SOURCE $s SET (on_lost_offsets = 'skip')")
			c.synced(kafkaIDs, "1 7 8 9")
		},
		"a new topic, then RESYNC": func(_ *testing.T, c kafkaCase) {
			replace(c)
			c.do("ALTER SOURCE $s RESYNC")
			c.synced(kafkaIDs, "7 8 9")
		},
	}.run(t, testserver.NewFakeKafka(t))
}

func TestKafkaSinkThatLosesItsTopics(t *testing.T) {
	t.Parallel()
	begin := func(c kafkaCase) {
		c.do("CREATE TABLE $s AS SELECT 1 AS id", "CREATE SINK $s_out FROM $s INTO $from ENVELOPE UPSERT (KEY (id)) WITH ($topic, partitions = 1)", "SYNC")
	}
	kafkaCases{
		"that of its rows": func(_ *testing.T, c kafkaCase) {
			begin(c)
			c.recreate()
			c.do("INSERT INTO $s VALUES (2)")
			c.await(kafkaSinkStatus, "deleted and created again")
			c.do("DELETE FROM $s WHERE id = 2", "ALTER SINK $s_out RESYNC")
			c.holds(`{"id":1} {"id":1}`)
		},
		"that of its progress": func(t *testing.T, c kafkaCase) {
			begin(c)
			c.do("ALTER SINK $s_out PAUSE")
			Check(t, c.kafka.Fake.DeleteRecords("_freshet_progress_"+c.topic, 0, 2))
			c.do("ALTER SINK $s_out RESUME")
			c.await(kafkaSinkStatus, "has lost the sink's progress")
			c.do("ALTER SINK $s_out RESYNC")
			c.holds(`{"id":1} {"id":1}`, `{"id":1} {"id":1}`)
		},
	}.run(t, testserver.NewFakeKafka(t))
}

// relay copies a table into a source through the topic, with more options on both sides.
func (c kafkaCase) relay(with string) {
	c.T.Helper()
	c.do("CREATE TABLE $s_in AS SELECT 1 AS id", "CREATE SINK $s_out FROM $s_in INTO $from WITH ($topic, partitions = 3"+with+")", "SYNC",
		"CREATE SOURCE $s FROM $from ENVELOPE DIFF WITH ($topic"+with+")")
	c.synced(kafkaIDs, "1")
}

func TestKafkaConnectorsReportAnOutageAndReconnect(t *testing.T) {
	t.Parallel()
	kafkaCases{"outage": func(t *testing.T, c kafkaCase) {
		c.relay("")
		c.kafka.Halt()
		c.do("INSERT INTO $s_in VALUES (2)")
		c.await(kafkaStatus, "stalled|cannot talk to the Kafka broker")
		c.await(kafkaSinkStatus, "stalled|cannot talk to the Kafka broker")
		c.kafka.Resume(t)
		c.await(kafkaIDs, "1 2")
		c.await(kafkaStatus, "running|")
		c.await(kafkaSinkStatus, "running|")
	}}.run(t, testserver.NewFakeKafka(t, kfake.DataDir(t.TempDir())))
}

func TestKafkaSinkSplitsBatchesThatAreTooLarge(t *testing.T) {
	t.Parallel()
	kafkaCases{"a limit of 5000 bytes": func(t *testing.T, c kafkaCase) {
		Check(t, c.kafka.Fake.CreateTopic(c.topic, 2, map[string]string{"max.message.bytes": "5000"}))
		c.do("CREATE TABLE $s_in AS SELECT id, repeat('x', id) AS pad FROM generate_series(1, 1000) id", "CREATE SINK $s_out FROM $s_in INTO $from WITH ($topic)", "SYNC",
			"CREATE SOURCE $s FROM $from ENVELOPE DIFF WITH ($topic)")
		c.synced("SELECT count(*), count(DISTINCT id), sum(length(pad)) FROM $s", "1000|1000|500500")
		c.do("INSERT INTO $s_in VALUES (0, repeat('x', 5000)), (-1, '')")
		c.await(kafkaSinkStatus, "too large")
	}}.run(t, testserver.NewFakeKafka(t))
}

func TestKafkaSinkOutlivesRefusals(t *testing.T) {
	t.Parallel()
	cases := kafkaCases{}
	for _, refusal := range []*kerr.Error{kerr.ConcurrentTransactions, kerr.CoordinatorLoadInProgress, kerr.NotCoordinator, kerr.InvalidProducerIDMapping, kerr.ProducerFenced} {
		cases[refusal.Message] = func(t *testing.T, c kafkaCase) {
			c.relay("")
			var refused atomic.Bool
			c.kafka.Fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				answer := request.ResponseKind().(*kmsg.EndTxnResponse)
				answer.ErrorCode = refusal.Code
				refused.Store(true)
				return answer, nil, true
			})
			c.do("INSERT INTO $s_in VALUES (2)", "INSERT INTO $s_in VALUES (3)")
			c.await(kafkaIDs, "3")
			c.synced(kafkaIDs, "1 2 3")
			Equal(t, "a commit was refused", fmt.Sprint(refused.Load()), "true")
		}
	}
	cases.run(t, testserver.NewFakeKafka(t))
}

func TestKafkaOfOlderVersions(t *testing.T) {
	t.Parallel()
	for name, versions := range map[string]*kversion.Versions{"2.4": kversion.V2_4_0(), "2.8": kversion.V2_8_0()} {
		kafkaCases{name: func(_ *testing.T, c kafkaCase) { c.relay("") }}.run(t, testserver.NewFakeKafka(t, kfake.MaxVersions(versions)))
	}
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	Write(t, authority, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	options, cases := []kfake.Opt{kfake.TLS(&tls.Config{Certificates: issuer.TLS.Certificates}), kfake.EnableSASL()}, kafkaCases{}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		options = append(options, kfake.Superuser(mechanism, "ann", "opensesame"))
		cases[mechanism] = func(t *testing.T, c kafkaCase) {
			login := ", tls_ca_file = '" + authority + "', sasl_mechanism = '" + mechanism + "', sasl_username = 'ann', sasl_password = "
			c.do("CREATE SECRET $s_password AS 'opensesame'")
			c.relay(login + "SECRET $s_password")
			c.refused("CREATE SOURCE $s_2 (id int) FROM $from WITH ($topic"+login+"'wrong')", "cannot log in")
			c.do("CREATE SOURCE $s_2 FROM $from FORMAT TEXT WITH ($topic" + login + "'opensesame')")
			if shown := c.Query(c.sql("SHOW CREATE SOURCE $s_2")); strings.Contains(shown, "opensesame") {
				t.Fatal(shown)
			}
		}
	}
	cases["mistakes"] = func(_ *testing.T, c kafkaCase) {
		c.refused("CREATE SOURCE $s (id int) FROM $from WITH ($topic)", "cannot talk to the Kafka broker")
		c.refused("CREATE SOURCE $s (id int) FROM $from WITH ($topic, tls = true)", "certificate")
	}
	cases.run(t, testserver.NewFakeKafka(t, options...))
}
