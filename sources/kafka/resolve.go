package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the KAFKA source.
type Connector struct{}

// Resolve implements sources.Connector. It leaves an envelope that was not named
// empty, so that a change log that arrives later is still refused.
func (Connector) Resolve(ctx context.Context, def sources.Definition, baseDir string) (sources.Definition, error) {
	if def.Options = kafka.WithAbsolutePaths(def.Options, baseDir); def.Options["schema_registry"] != "" {
		def.Format = cmp.Or(def.Format, avroFormat)
	}
	def.Format = cmp.Or(def.Format, format.JSON)
	c, err := configure(def)
	if err := cmp.Or(err, checkEnvelope(def)); err != nil {
		return def, err
	}
	client := kafka.NewClient(c.Config)
	defer client.Close()
	topic, err := client.Topic(ctx, c.Topic)
	var found sample
	if errors.Is(err, kafka.ErrNoTopic) {
		if len(def.Columns) == 0 && wholeKinds[def.Format] == types.Unknown && c.registry == nil {
			return def, noTopic(c.Topic).WithHint("Check the option topic. To wait for a topic that is yet to be created, declare the columns.")
		}
		// All that the topic will have comes after CREATE.
		found.ends, err = []int64{0}, nil
	} else if err == nil || kafka.IsBrief(err) {
		err = kafka.Persist(ctx, func() (err error) {
			if topic, err = client.Topic(ctx, c.Topic); err == nil {
				found, err = takeSample(ctx, client, topic)
			}
			return err
		})
	}
	if err != nil {
		return def, err
	}
	if err := cmp.Or(c.fixStart(found.ends), c.resolveColumns(ctx, found.messages)); err != nil {
		return def, err
	}
	if len(c.def.Key) == 0 && (def.Envelope == upsertEnvelope || def.Envelope == format.Debezium) {
		if err := c.inferKey(ctx, found.messages); err != nil {
			return def, err
		}
	}
	for _, column := range c.dataKey() {
		c.def.Columns[column].NotNull = true
	}
	err = c.resolveIncludes()
	return c.def, err
}

func noTopic(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedObject, "Kafka has no topic %q", name).WithHint("Check the option topic, or create the topic.")
}

func checkEnvelope(def sources.Definition) error {
	envelope, ofChanges := strings.ToUpper(def.Envelope), def.Envelope == format.Diff || def.Envelope == format.Debezium
	switch {
	case !ofChanges && def.Envelope != "" && def.Envelope != appendEnvelope && def.Envelope != upsertEnvelope:
		return sqlerr.Unsupported("ENVELOPE %s on a KAFKA source", envelope).WithHint("The envelopes are APPEND, UPSERT, DEBEZIUM and DIFF.")
	case ofChanges && (def.Format == format.Text || def.Format == format.Bytes), def.Envelope == format.Debezium && def.Format == format.CSV:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "ENVELOPE %s cannot have FORMAT %s", envelope, strings.ToUpper(def.Format)).WithHint("Use JSON or AVRO.")
	case ofChanges && slices.ContainsFunc(def.Key, func(column int) bool { return column >= len(def.Columns) }):
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "under ENVELOPE %s the PRIMARY KEY cannot have metadata", envelope)
	case def.Envelope == format.Diff && len(def.Key) == 0 && len(def.Include) > 0:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "under ENVELOPE DIFF, INCLUDE needs a PRIMARY KEY").
			WithHint("A retraction has other metadata than its row. Declare a key, or leave INCLUDE out.")
	}
	return nil
}

// fixStart makes 'latest' the ends as they are at CREATE, however much later the source first runs.
func (c *config) fixStart(ends []int64) error {
	switch {
	case c.startTime.After(time.Now()):
		return sqlerr.New(sqlerr.InvalidParameterValue, "the option start is in the future").WithHint("Use start = 'latest' for only the messages that are yet to come.")
	case len(c.startOffsets) > len(ends) || !kafka.Reached(ends, c.startOffsets):
		return sqlerr.New(sqlerr.InvalidParameterValue, "start_offsets lies beyond the topic, whose partitions end at %s", joinOffsets(ends))
	case c.startsLatest && c.startOffsets == nil:
		c.def.Options["start_offsets"] = joinOffsets(ends)
	}
	return nil
}

// Resyncs implements sources.Resyncer.
func (Connector) Resyncs() {}

// Alter implements sources.Alterer. Options of the format apply to the messages that are yet
// to be read, since a RESYNC would lose the rows of those that the topic no longer has.
func (Connector) Alter(_ context.Context, def sources.Definition, changed []string) (resync bool, err error) {
	r := options.Reader{Values: def.Options}
	r.Fixed(changed, "topic", "start", "start_offsets", "key_format")
	_, err = configure(def)
	return false, cmp.Or(r.Err, err)
}
