package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// chunk is what some consecutive messages of a partition come to.
type chunk struct {
	partition int32
	// next is the offset after them, and stableEnd how far the partition could be read.
	next, stableEnd int64
	// rows has the source's columns. Under UPSERT and DEBEZIUM, a negative diff deletes the row of its key.
	rows       *batch.Batch
	rejections []sources.Rejection
	// origins has each row's message, if the source's rows could still refuse it.
	origins []origin
	// events has the messages that the rows come from, under DEBEZIUM.
	events []event
	bytes  int
}

type origin struct {
	offset int64
	record string
}

const chunkBytes = 1 << 20

func (c *chunk) reset(s *kafka.Span) {
	c.rows.Reset()
	*c = chunk{partition: s.Partition, stableEnd: s.StableEnd, rows: c.rows, origins: c.origins[:0], events: c.events[:0]}
}

// full leaves room for the two rows of an update.
func (c *chunk) full() bool {
	return max(c.rows.Len(), len(c.events))+len(c.rejections)+2 > batch.Size || c.bytes > chunkBytes
}

func (c *config) rejection(partition int32, offset int64, reason, record string) sources.Rejection {
	return sources.Rejection{
		Location: fmt.Sprintf("%s/%d:%d", c.Topic, partition, offset), Reason: format.Printable(reason), Record: record, SeenAt: time.Now().UnixMicro(),
	}
}

// judgesRows reports whether a well-formed message can be at odds with the source's rows.
func (c *config) judgesRows() bool {
	return c.def.Envelope == format.Diff || c.def.Envelope == appendEnvelope && len(c.def.Key) > 0
}

// lacksEventKey reports whether Debezium's events find their rows by all columns.
func (c *config) lacksEventKey() bool {
	return c.def.Envelope == format.Debezium && len(c.def.Key) == 0
}

// decoder turns messages into rows. It is for one goroutine.
type decoder struct {
	*config
	values     *format.Messages
	transcoder *avro.Transcoder
	keyReader  keyReader
	// keys decodes message keys into keyColumns, and is nil if there are none.
	keys       *format.MessageKeys
	keyColumns []int
	includes   []metadata
	// These are settled once, to keep them out of the loop.
	upsert, debezium, judged, includesKey bool
	message                               received
}

func (c *config) newDecoder(unused []bool) *decoder {
	spec := c.spec()
	spec.Unused = unused[:min(len(unused), len(spec.Columns))]
	d := &decoder{
		config: c, values: format.NewMessages(spec), keyReader: c.newKeyReader(), keyColumns: spec.Key,
		upsert: c.upserts(), debezium: c.def.Envelope == format.Debezium, judged: c.judgesRows(),
	}
	if c.registry != nil {
		d.transcoder = &avro.Transcoder{Registry: c.registry, Columns: spec.Columns, ReaderID: c.schemaID, Events: d.debezium}
	}
	var keyColumns []types.Column
	for _, column := range spec.Key {
		keyColumns = append(keyColumns, spec.Columns[column])
	}
	if keyColumns != nil {
		d.keys = format.NewMessageKeys(spec, keyColumns)
	}
	for _, include := range c.def.Include {
		d.includes, d.includesKey = append(d.includes, metadataByName[include.Metadata]), d.includesKey || include.Metadata == "key"
	}
	return d
}

// add puts a message in a chunk, as rows or as a rejection. An error says nothing of the message.
func (d *decoder) add(ctx context.Context, c *chunk, m *kafka.Message) error {
	before := c.rows.Len()
	d.message = received{Message: m, partition: c.partition}
	problem, err := d.appendRows(ctx, c.rows)
	switch c.next, c.bytes = m.Offset+1, c.bytes+len(m.Key)+len(m.Value); {
	case err != nil:
		return err
	case problem == "" && d.debezium:
		c.events = append(c.events, d.event(m, before, c.rows.Len()))
	case problem == "" && d.judged:
		for from := (origin{m.Offset, string(printable(m.Value))}); len(c.origins) < c.rows.Len(); {
			c.origins = append(c.origins, from)
		}
	case problem == "":
	case d.debezium && m.Value == nil && m.Damage == nil:
		// The delete before such a tombstone has done its work.
		c.rows.Truncate(before)
	default:
		record := m.Value
		if c.rows.Truncate(before); record == nil {
			record = m.Key
		}
		c.rejections = append(c.rejections, d.rejection(c.partition, m.Offset, problem, string(printable(record))))
	}
	return nil
}

func (d *decoder) appendRows(ctx context.Context, rows *batch.Batch) (problem string, err error) {
	m, before := &d.message, rows.Len()
	switch {
	case m.Damage != nil:
		return m.Damage.Error(), nil //nolint:nilerr // It is the message that is at fault.
	case d.upsert && string(m.Value) == "null" && d.def.Format == format.JSON:
		// This is what a JSON serializer makes of a tombstone.
		d.appendNulls(rows, -1)
	case m.Value != nil:
		problem, err = d.appendValue(ctx, rows, m.Value)
	case d.lacksEventKey():
		// A tombstone names no row.
	case d.upsert || d.debezium:
		d.appendNulls(rows, -1)
	case wholeKinds[d.def.Format] != types.Unknown && !d.def.Columns[0].NotNull:
		d.appendNulls(rows, 1)
	default:
		problem = "the message has no value: if it is a tombstone, use ENVELOPE UPSERT"
	}
	if problem != "" || err != nil || rows.Len() == before {
		return problem, err
	}
	lacksKey := len(d.keyColumns) > 0 && slices.ContainsFunc(d.keyColumns, func(column int) bool { return rows.Columns[column].IsNull(before) })
	if lacksKey || d.includesKey {
		if m.key, err = d.keyReader.text(ctx, m.Key); err != nil {
			return "", err
		}
	}
	if lacksKey {
		key, problem := d.keys.Read(m.key)
		if problem != "" {
			return "the PRIMARY KEY is neither in the message's value nor in its key: " + problem, nil
		}
		for i, column := range d.keyColumns {
			if v := &rows.Columns[column]; v.IsNull(before) {
				v.Truncate(before)
				v.AppendFrom(&key.Columns[i], 0)
			}
		}
	}
	return d.appendMetadata(rows, before), nil
}

func (d *decoder) appendValue(ctx context.Context, rows *batch.Batch, value []byte) (problem string, err error) {
	if d.transcoder != nil {
		if value, err = d.transcoder.JSON(ctx, value); err != nil && avro.IsUnreadable(err) {
			return err.Error(), nil
		} else if err != nil {
			return "", err
		}
	}
	return d.values.Append(rows, value), nil
}

func (d *decoder) appendNulls(rows *batch.Batch, diff int64) {
	for i := range d.def.Columns {
		rows.Columns[i].AppendNull()
	}
	rows.Diffs = append(rows.Diffs, diff)
}

func (d *decoder) appendMetadata(rows *batch.Batch, from int) (problem string) {
	for i, include := range d.includes {
		v, column := &rows.Columns[len(d.def.Columns)+i], &d.def.Include[i].Column
		for range rows.Len() - from {
			if own := include.add(v, &d.message); own != "" {
				problem = own
			}
		}
		if problem == "" && column.NotNull && v.IsNull(from) {
			problem = fmt.Sprintf("the message has no %s, which is in the PRIMARY KEY", d.def.Include[i].Metadata)
		}
	}
	return problem
}
