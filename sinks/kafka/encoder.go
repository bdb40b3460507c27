package kafka

import (
	"context"
	"fmt"

	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// change is what one message says. Only Debezium's may lack after.
type change struct {
	epoch, diff   int64
	before, after sinks.Row
	inSnapshot    bool
}

// op returns Debezium's name for the change.
func (c change) op() string {
	switch {
	case c.inSnapshot:
		return "r"
	case c.after.Batch == nil:
		return "d"
	case c.before.Batch == nil:
		return "c"
	}
	return "u"
}

// encoder appends the keys and values of messages in one format.
type encoder interface {
	key(dst []byte, row sinks.Row) ([]byte, error)
	value(dst []byte, c change) ([]byte, error)
}

func (c *config) newEncoder(ctx context.Context) (encoder, error) {
	def := c.def
	if c.registry == nil {
		return &jsonEncoder{
			envelope: def.Envelope, name: types.AppendJSONString(nil, []byte(def.Name)),
			keys: sinks.NewJSONMembers(def.Columns, def.Key, def.Zone), rows: sinks.NewJSONMembers(def.Columns, nil, def.Zone),
		}, nil
	}
	e, err := newAvroEncoder(def)
	if err != nil {
		return nil, err
	}
	return e, e.register(ctx, c.registry, c.Topic)
}

type jsonEncoder struct {
	envelope   string
	name       []byte
	keys, rows *sinks.JSONMembers
}

func (e *jsonEncoder) key(dst []byte, row sinks.Row) ([]byte, error) {
	return appendObject(dst, e.keys, row), nil
}

func (e *jsonEncoder) value(dst []byte, c change) ([]byte, error) {
	switch e.envelope {
	case diff:
		if dst = fmt.Appendf(dst, `{"_time":%d,"_diff":%d`, c.epoch, c.diff); len(c.after.Batch.Columns) > 0 {
			dst = e.rows.Append(append(dst, ','), c.after)
		}
		return append(dst, '}'), nil
	case debezium:
		dst = appendObject(append(dst, `{"before":`...), e.rows, c.before)
		dst = appendObject(append(dst, `,"after":`...), e.rows, c.after)
		return fmt.Appendf(dst, `,"source":{"connector":"freshet","name":%s,"ts_us":%d},"op":"%s","ts_ms":%d}`, e.name, c.epoch, c.op(), c.epoch/1000), nil
	}
	return appendObject(dst, e.rows, c.after), nil
}

func appendObject(dst []byte, members *sinks.JSONMembers, row sinks.Row) []byte {
	if row.Batch == nil {
		return append(dst, "null"...)
	}
	return append(members.Append(append(dst, '{'), row), '}')
}
