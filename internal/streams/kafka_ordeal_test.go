package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// kafkaOrdeal returns a cluster that keeps its data, a server, and the faults of the cluster.
func kafkaOrdeal(t *testing.T) (*Ordeal, kafkaCase, []func()) {
	kafka := testserver.NewFakeKafka(t, kfake.DataDir(t.TempDir()))
	o := NewOrdeal(t, t.TempDir(), "--data", "data", "--http", "off")
	restart := func() {
		kafka.Halt()
		kafka.Resume(t)
	}
	move := func() {
		kafka.Fake.ShufflePartitionLeaders()
		kafka.Fake.RehashCoordinators()
	}
	return o, newKafkaCase(o.Connection, kafka), []func(){restart, kafka.Cut, move, o.Crash}
}

// Each message has the next number, and one of ten keys.
func TestKafkaSourceOrdeal(t *testing.T) {
	t.Parallel()
	o, c, faults := kafkaOrdeal(t)
	c.create(6)
	c.do("CREATE SOURCE $s (n int) FROM $from WITH ($topic, commit_interval = '10ms')",
		"CREATE SOURCE $s_last (k int PRIMARY KEY, n int) FROM $from WITH ($topic)",
		"CREATE MATERIALIZED VIEW seen AS SELECT count(*) AS messages, count(DISTINCT n) AS numbers, max(n) FROM $s")
	client := c.kafka.Client(t, kgo.DefaultProduceTopic(c.topic), kgo.MetadataMinAge(10*time.Millisecond), kgo.UnknownTopicRetries(-1),
		kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }))
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	sent := 0
	load.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			var records []*kgo.Record
			for range 20 {
				sent++
				records = append(records, kgo.KeyStringRecord(fmt.Sprint(sent%10), fmt.Sprintf(`{"n":%d,"k":%d}`, sent, sent%10)))
			}
			if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	o.Run("SELECT messages FROM seen", faults...)
	stop()
	load.Wait()
	c.Connection = o.Connection
	c.await("SELECT max FROM seen", fmt.Sprint(sent))
	c.do("SYNC")
	c.Expect("SELECT * FROM seen", fmt.Sprintf("%d|%[1]d|%[1]d", sent))
	c.Expect(c.sql("SELECT count(*), min(n), max(n) FROM $s_last"), fmt.Sprintf("10|%d|%d", sent-9, sent))
}

// The load is a generator, which goes on from its own count after a crash.
func TestKafkaSinkOrdeal(t *testing.T) {
	t.Parallel()
	o, c, faults := kafkaOrdeal(t)
	c.do("CREATE SOURCE $s FROM GENERATOR 'counter' WITH (rate = 2000, commit_interval = '5ms')",
		"CREATE MATERIALIZED VIEW totals AS SELECT counter % 10 AS k, count(*) AS total FROM $s GROUP BY 1",
		"CREATE SINK $s_out FROM (SELECT counter AS n FROM $s) INTO $from WITH ($topic, partitions = 6, commit_interval = '5ms')",
		"CREATE SINK $s_totals FROM totals INTO $from ENVELOPE DEBEZIUM WITH (topic = '$s_totals', key = 'k', partitions = 3, commit_interval = '5ms')")
	o.Run(c.sql("SELECT delivered_time FROM freshet.sinks WHERE name = '$s_out'"), faults...)
	c.Connection = o.Connection
	c.do("ALTER SOURCE $s PAUSE")
	count := c.Query(c.sql("SELECT count(*) FROM $s"))
	c.await("SELECT rows_written >= "+count+" FROM freshet.sinks WHERE name = '$s_out'", "t")
	numbers, messages, last := map[int]bool{}, c.kafka.Consume(t, c.topic, "%s"), int64(0)
	for _, message := range messages {
		var row struct {
			N    int
			Time int64 `json:"_time"`
		}
		Check(t, json.Unmarshal([]byte(message), &row))
		numbers[row.N], last = true, max(last, row.Time)
	}
	Equal(t, "messages and numbers", fmt.Sprint(len(messages), len(numbers)), count+" "+count)
	c.await(fmt.Sprintf("SELECT delivered_time >= %d FROM freshet.sinks WHERE name = '$s_totals'", last), "t")
	// Each event takes up where the last one of its key left off.
	var totals [10]int
	for _, message := range c.kafka.Consume(t, c.name+"_totals", "%s") {
		var event struct{ Before, After struct{ K, Total int } }
		Check(t, json.Unmarshal([]byte(message), &event))
		if event.Before.Total != totals[event.After.K] {
			t.Fatalf("seed %d: %s follows the total %d", o.Seed, message, totals[event.After.K])
		}
		totals[event.After.K] = event.After.Total
	}
	c.Expect("SELECT '[' || string_agg(total::text, ' ' ORDER BY k) || ']' FROM totals", fmt.Sprint(totals))
}
