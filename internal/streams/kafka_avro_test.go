package streams

import (
	"encoding/binary"
	"math/big"
	"testing"
	"time"

	hamba "github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

func TestKafkaSourceOfAvro(t *testing.T) {
	t.Parallel()
	type fields = map[string]any
	registry := testserver.NewSchemaRegistry(t)
	with := "WITH ($topic, schema_registry = '" + registry.URL + "')"
	encode := func(t *testing.T, subject, text string, value any) []byte {
		schema, err := hamba.ParseWithCache(text, "", &hamba.SchemaCache{})
		Check(t, err)
		body, err := hamba.Marshal(schema, value)
		Check(t, err)
		return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(registry.Register(subject, text))), body...)
	}
	record := func(list string) string { return `{"type":"record","name":"R","fields":[` + list + `]}` }
	kafkaCases{
		"schemas that evolve": func(t *testing.T, c kafkaCase) {
			c.create(1)
			put := func(list string, value fields) {
				c.send(&kgo.Record{Value: encode(t, c.topic+"-value", record(list), value)})
			}
			put(`{"name":"id","type":"int"},{"name":"old","type":"string"},{"name":"gone","type":"boolean"}`, fields{"id": 1, "old": "a", "gone": true})
			put(`{"name":"name","aliases":["old"],"type":"string"},{"name":"id","type":"long"},{"name":"size","type":"int","default":5}`, fields{"id": int64(2), "name": "b", "size": 6})
			c.do("CREATE SOURCE $s FROM $from FORMAT AVRO " + with)
			c.synced("SELECT * FROM $s ORDER BY id", "a|1|5", "b|2|6")
			registry.Down.Store(true)
			put(`{"name":"id","type":"long"},{"name":"label","aliases":["name"],"type":"string"},{"name":"extra","type":"double"}`, fields{"id": int64(3), "label": "c", "extra": 0.5})
			c.await(kafkaStatus, "stalled|the schema registry")
			registry.Down.Store(false)
			c.send(kgo.StringRecord("{}"), kgo.SliceRecord([]byte{0, 0, 0, 9, 9, 1}), kgo.SliceRecord([]byte{0, 0, 0, 0, 1}))
			c.synced("SELECT * FROM $s WHERE id = 3", "c|3|5")
			Contains(t, c.Query(c.sql(kafkaErrors)), "does not begin with a zero", "does not have /schemas/ids/2313", "does not fit its Avro schema")
		},
		"Debezium's types, and a schema that refers to another": func(t *testing.T, c kafkaCase) {
			const row = `{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},
				{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}},
				{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}},
				{"name":"sent","type":{"type":"long","logicalType":"timestamp-millis"}},
				{"name":"sum","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2,"connect.name":"org.apache.kafka.connect.data.Decimal"}},
				{"name":"rate","type":{"type":"record","name":"V","connect.name":"io.debezium.data.VariableScaleDecimal","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}}]}`
			envelope := func(value string) string {
				return record(`{"name":"before","type":["null",` + value + `]},{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}`)
			}
			registry.Register("Value", row)
			referring := registry.Register(c.topic+"-value", envelope(`"Value"`), "Value")
			key := func(id int) []byte {
				return encode(t, c.topic+"-key", record(`{"name":"id","type":"int"}`), fields{"id": id})
			}
			c.create(1)
			for id := range 2 {
				after := fields{"id": id, "day": 20089, "at": int64(1), "sent": time.UnixMilli(1500), "sum": big.NewRat(-129, 100), "rate": fields{"scale": 3, "value": []byte{48, 57}}}
				value := encode(t, "whole", envelope(row), fields{"before": nil, "after": fields{"Value": after}, "op": "c"})
				binary.BigEndian.PutUint32(value[1:], uint32(referring))
				c.send(kgo.KeySliceRecord(key(id), value))
			}
			c.send(kgo.KeySliceRecord(key(0), nil))
			c.do("CREATE SOURCE $s FROM $from ENVELOPE DEBEZIUM INCLUDE key " + with)
			c.synced("SELECT * FROM $s", `1|2025-01-01|1970-01-01 00:00:00.000001|1970-01-01 00:00:01.5+00|-1.29|12.345|{"id":1}`)
		},
	}.run(t, testserver.NewKafka(t))
}
