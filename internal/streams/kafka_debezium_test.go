package streams

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// debeziumAt returns an event of PostgreSQL's connector.
func debeziumAt(lsn int, op, before, after string) string {
	return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"name":"db","table":"t","ts_ms":1000,"lsn":%d}}`, op, before, after, lsn)
}

func TestKafkaSourceOfDebezium(t *testing.T) {
	t.Parallel()
	const listed = "SELECT split_part(location, ':', 2), left(reason, 36) FROM freshet.source_errors WHERE source = '$s' ORDER BY 1"
	insert := func(lsn, id int) string { return debeziumAt(lsn, "c", "null", fmt.Sprintf(`{"id":%d}`, id)) }
	truncate := debeziumAt(50, "t", "null", "null")
	kafkaCases{
		"unchanged large values": func(_ *testing.T, c kafkaCase) {
			const mark = "__debezium_unavailable_value"
			unchanged := func(id, n int) string {
				return fmt.Sprintf(`{"id":%d,"n":%d,"t":%q,"b":%q,"ts":[ %[3]q ],"bs":[%[4]q],"ns":%s,"j":%[3]q}`,
					id, n, mark, base64.StdEncoding.EncodeToString([]byte(mark)), strings.ReplaceAll(fmt.Sprintf("%d", []byte(mark)), " ", ","))
			}
			const kept = `|long|\x00ff|{a,b}|{"\\x01"}|{7}|`
			c.create(1, debeziumAt(1, "c", "null", `{"id":1,"n":0,"t":"long","b":"AP8=","ts":["a","b"],"bs":["AQ=="],"ns":[7],"j":null}`),
				debeziumAt(2, "u", "null", unchanged(1, 1)))
			c.do("CREATE SOURCE $s (id int PRIMARY KEY, n int, t text NOT NULL, b bytea, ts text[], bs bytea[], ns int[], j jsonb) FROM $from ENVELOPE DEBEZIUM INCLUDE offset WITH ($topic)")
			c.synced("SELECT * FROM $s", "1|1"+kept+"|1")
			c.produce(debeziumAt(3, "u", `{"id":1}`, unchanged(1, 2)), debeziumAt(4, "u", `{"id":1}`, unchanged(2, 3)), debeziumAt(5, "u", `{"id":9}`, unchanged(2, 4)))
			c.synced("SELECT * FROM $s", "2|3"+kept+"|3")
			c.Expect(c.sql(listed), "4|the event has a placeholder for the ")
		},
		"replays without a key": func(_ *testing.T, c kafkaCase) {
			events := []string{insert(30, 1), insert(10, 1), debeziumAt(20, "u", `{"id":1}`, `{"id":2}`), insert(40, 3)}
			restart := []string{"ALTER SOURCE $s PAUSE", "ALTER SOURCE $s RESUME"}
			c.create(1, events...)
			c.do("CREATE SOURCE $s FROM $from ENVELOPE DEBEZIUM WITH ($topic)")
			c.synced(kafkaIDs, "1 2 3")
			c.do(restart...)
			c.produce(events...)
			c.synced(kafkaIDs, "1 2 3")
			c.Expect(c.sql(listed))
			c.do(restart...)
			c.produce(insert(40, 3))
			c.synced(kafkaIDs, "1 2 3 3")
			c.Expect(c.sql(listed), "8|the event was applied, but equals an")
			c.do("ALTER SOURCE $s RESYNC")
			c.synced(kafkaIDs, "1 2 3 3")
		},
		"a truncation": func(_ *testing.T, c kafkaCase) {
			c.create(1, insert(1, 1))
			c.do("CREATE SOURCE $s (id int PRIMARY KEY) FROM $from ENVELOPE DEBEZIUM WITH ($topic)", "CREATE SOURCE $s_bag FROM $from ENVELOPE DEBEZIUM WITH ($topic)", "SYNC")
			for range 2 {
				c.produce(insert(2, 2), truncate, insert(60, 3))
				c.do("SYNC SOURCE $s_bag")
				c.synced("SELECT * FROM $s UNION ALL SELECT * FROM $s_bag", "3", "3")
			}
		},
		"a truncation among partitions": func(_ *testing.T, c kafkaCase) {
			c.create(2, insert(1, 1))
			c.do("CREATE SOURCE $s (id int PRIMARY KEY) FROM $from ENVELOPE DEBEZIUM WITH ($topic)", "SYNC SOURCE $s")
			c.produce(truncate)
			c.await(kafkaStatus, "failed|the upstream table was truncated")
			c.do("ALTER SOURCE $s SET (on_truncate = 'skip')")
			c.synced(kafkaIDs, "1")
			Contains(c.T, c.Query(c.sql(kafkaErrors)), "truncates the table")
		},
	}.run(t, testserver.NewKafka(t))
}
