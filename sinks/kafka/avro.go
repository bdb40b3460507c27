package kafka

import (
	"context"
	"encoding/json"

	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/sinks"
)

type avroEncoder struct {
	def            sinks.Definition
	keys, rows     *avro.RowEncoder
	keyID, valueID int32
}

func newAvroEncoder(def sinks.Definition) (e *avroEncoder, err error) {
	e = &avroEncoder{def: def}
	all := make([]int, len(def.Columns))
	for i := range all {
		all[i] = i
	}
	if e.rows, err = avro.NewRowEncoder(def.Columns, all); err == nil {
		e.keys, err = avro.NewRowEncoder(def.Columns, def.Key)
	}
	return e, err
}

// register uses the subjects that are named for the topic.
func (e *avroEncoder) register(ctx context.Context, registry *avro.Registry, topic string) (err error) {
	add := func(subject string, schema avro.Schema) (int32, error) {
		text, err := json.Marshal(schema)
		if err != nil {
			return 0, err
		}
		return registry.Register(ctx, subject, string(text))
	}
	if e.valueID, err = add(topic+"-value", e.valueSchema()); err == nil && len(e.def.Key) > 0 {
		e.keyID, err = add(topic+"-key", avro.Record("Key", e.keys.Fields...))
	}
	return err
}

func (e *avroEncoder) valueSchema() avro.Schema {
	row := avro.Record("Row", e.rows.Fields...)
	switch e.def.Envelope {
	case diff:
		return avro.Record("Change", append([]avro.Schema{avro.Field("_time", "long"), avro.Field("_diff", "long")}, e.rows.Fields...)...)
	case debezium:
		source := avro.Record("Source", avro.Field("connector", "string"), avro.Field("name", "string"), avro.Field("ts_us", "long"))
		return avro.Record("Envelope", avro.Optional("before", row), avro.Optional("after", "freshet.Row"),
			avro.Field("source", source), avro.Field("op", "string"), avro.Field("ts_ms", "long"))
	}
	return row
}

func (e *avroEncoder) key(dst []byte, row sinks.Row) ([]byte, error) {
	return e.keys.Append(avro.AppendFrame(dst, e.keyID), row.Batch, row.Index)
}

func (e *avroEncoder) value(dst []byte, c change) (_ []byte, err error) {
	switch dst = avro.AppendFrame(dst, e.valueID); e.def.Envelope {
	case diff:
		dst = avro.AppendLong(avro.AppendLong(dst, c.epoch), c.diff)
	case debezium:
		for _, row := range [...]sinks.Row{c.before, c.after} {
			if dst = avro.AppendPresence(dst, row.Batch != nil); row.Batch == nil {
				continue
			}
			if dst, err = e.rows.Append(dst, row.Batch, row.Index); err != nil {
				return nil, err
			}
		}
		dst = avro.AppendLong(avro.AppendBytes(avro.AppendBytes(dst, []byte("freshet")), []byte(e.def.Name)), c.epoch)
		return avro.AppendLong(avro.AppendBytes(dst, []byte(c.op())), c.epoch/1000), nil
	}
	return e.rows.Append(dst, c.after.Batch, c.after.Index)
}
