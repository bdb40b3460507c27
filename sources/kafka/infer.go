package kafka

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// sample is a topic at CREATE: where its partitions end, and some of their first and last messages.
type sample struct {
	ends     []int64
	messages []kafka.Message
}

func takeSample(ctx context.Context, client *kafka.Client, topic kafka.Topic) (s sample, _ error) {
	const mostPartitions, atEachEnd, bytesAtEachEnd = 8, 500, 1 << 20
	starts, err := client.Starts(ctx, topic)
	if err == nil {
		s.ends, err = client.StableEnds(ctx, topic)
	}
	for partition, sampled := 0, 0; err == nil && partition < len(starts) && sampled < mostPartitions; partition++ {
		start, end := starts[partition], s.ends[partition]
		middle := min(start+atEachEnd, end)
		for _, part := range [][2]int64{{start, middle}, {max(middle, end-atEachEnd), end}} {
			room := bytesAtEachEnd
			err = client.Scan(ctx, topic, kafka.Cursor{Partition: int32(partition), Offset: part[0]}, part[1], func(m *kafka.Message) error {
				if m.Offset >= part[1] || room < 0 {
					return kafka.ErrEnough
				}
				if room -= len(m.Key) + len(m.Value); m.Value != nil {
					s.messages = append(s.messages, kafka.Message{Key: bytes.Clone(m.Key), Value: bytes.Clone(m.Value)})
				}
				return nil
			})
			if err != nil {
				break
			}
		}
		if start < end {
			sampled++
		}
	}
	return s, err
}

var wholeKinds = map[string]types.Kind{format.Text: types.Text, format.Bytes: types.Bytea}

// resolveColumns infers the columns, or checks the declared ones.
func (c *config) resolveColumns(ctx context.Context, messages []kafka.Message) (err error) {
	def := &c.def
	declared := len(def.Columns) > 0
	def.Columns = slices.Clone(def.Columns)
	switch kind, whole := wholeKinds[def.Format]; {
	case whole && !declared:
		def.Columns = []types.Column{{Name: "data", Type: types.Of(kind)}}
		return nil
	case whole && (len(def.Columns) > 1 || def.Columns[0].Type.Kind != kind):
		return sqlerr.New(sqlerr.InvalidTableDefinition, "FORMAT %s gives one column, of type %s", strings.ToUpper(def.Format), kind).
			WithHint("Leave out the column list, and take the data apart in a view.")
	case whole:
		return nil
	case c.registry != nil:
		return c.describeColumns(ctx, messages)
	}
	spec := c.spec()
	survey := format.NewSurvey(spec)
	for _, m := range messages {
		survey.AddMessage(m.Value)
	}
	if err := survey.CheckEnvelope(); err != nil {
		return err
	}
	if declared {
		return survey.CheckKeys(&spec)
	}
	def.Columns, err = survey.Columns()
	if _, given := def.Options["leading_zeros"]; !given && slices.ContainsFunc(def.Columns, isExact) {
		// The sample had no such number, so a later one shows that its column holds codes.
		def.Options["leading_zeros"] = "reject"
	}
	return err
}

func isExact(c types.Column) bool { return c.Type.Kind.IsInteger() || c.Type.Kind == types.Numeric }

// describeColumns takes the columns from the latest schema of the topic's subject, or else from that of a late message.
func (c *config) describeColumns(ctx context.Context, messages []kafka.Message) error {
	def, id := &c.def, c.schemaID
	if id == 0 {
		var err error
		if id, err = c.registry.Latest(ctx, c.Topic+"-value"); err != nil && !avro.IsUnreadable(err) {
			return err
		}
	}
	if len(def.Columns) > 0 && c.schemaID == 0 {
		return nil
	}
	for i := len(messages) - 1; i >= 0 && id == 0; i-- {
		id, _ = avro.SchemaID(messages[i].Value)
	}
	if id == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot infer columns: the schema registry has no subject %q, and the topic no message in Avro", c.Topic+"-value").
			WithHint("Declare the columns, or set the option schema_id.")
	}
	columns, err := c.registry.Columns(ctx, id, def.Envelope == format.Debezium)
	if err != nil || len(def.Columns) > 0 {
		return err
	}
	data := slices.DeleteFunc(slices.Clone(columns), func(c types.Column) bool { return c.Name == "_time" || c.Name == "_diff" })
	switch def.Columns, def.Options["schema_id"] = columns, strconv.Itoa(int(id)); {
	case def.Envelope == format.Diff:
		def.Columns = data
	case def.Envelope == "" && len(data)+2 == len(columns):
		return format.ErrChangeLog
	}
	return nil
}

// inferKey takes the columns that the keys of the messages name. Failing that, UPSERT
// goes by the whole key, and DEBEZIUM, if the messages have no keys, by the whole row.
func (c *config) inferKey(ctx context.Context, messages []kafka.Message) error {
	def, survey, keys := &c.def, format.NewSurvey(format.Spec{Format: format.JSON}), c.newKeyReader()
	for _, m := range messages {
		key, err := keys.text(ctx, m.Key)
		if err != nil {
			return err
		}
		survey.AddMessage(key)
	}
	var names []string
	fields, _ := survey.Columns() // Keys that are not objects have none.
	for _, field := range fields {
		names = append(names, field.Name)
	}
	matches, _ := format.MatchFields(def.Columns, names)
	for column, field := range matches {
		if field >= 0 {
			def.Key = append(def.Key, column)
		}
	}
	if len(def.Key) > 0 && len(def.Key) == len(names) {
		return nil
	}
	if def.Key = nil; def.Envelope == format.Debezium {
		// Debezium sends no keys for a table that has none, and whose rows may be equal.
		if len(messages) > 0 && len(def.Include) == 0 && !slices.ContainsFunc(messages, func(m kafka.Message) bool { return len(m.Key) > 0 }) {
			return nil
		}
		return sqlerr.New(sqlerr.InvalidTableDefinition, "ENVELOPE DEBEZIUM needs a PRIMARY KEY, and the keys of the topic's messages do not give one").
			WithDetail("Debezium may send an event twice, and only a key tells that from a second row.").
			WithHint("Declare the columns with the upstream table's PRIMARY KEY.")
	}
	place := slices.IndexFunc(def.Include, func(include sources.Include) bool { return include.Metadata == "key" })
	if place < 0 {
		place, def.Include = len(def.Include), append(slices.Clip(def.Include), sources.Include{Metadata: "key"})
	}
	def.Key = []int{len(def.Columns) + place}
	return nil
}
