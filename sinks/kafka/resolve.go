package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the KAFKA sink.
type Connector struct{}

// The envelopes.
const (
	diff     = "diff"
	upsert   = "upsert"
	debezium = "debezium"
	inserts  = "inserts"
)

type config struct {
	kafka.Config
	def sinks.Definition
	// registry is nil unless the format is Avro.
	registry        *avro.Registry
	layout          kafka.Layout
	progressTopic   string
	codec, ifExists string
	timeout         time.Duration
}

func configure(def sinks.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	known := append(kafka.OptionNames(), "commit_interval", "snapshot", "if_exists",
		"key", "partitions", "replication_factor", "compression", "progress_topic", "transaction_timeout")
	switch def.Format {
	case "json":
	case "avro":
		known = append(known, avro.OptionNames()...)
	default:
		return c, sqlerr.Unsupported("FORMAT %s on a KAFKA sink", strings.ToUpper(def.Format)).WithHint("The formats are JSON and AVRO.")
	}
	r.Only("a KAFKA sink of FORMAT "+strings.ToUpper(def.Format), known...)
	count := func(name string) int64 {
		n := r.Count(name, -1)
		if n == 0 || n > math.MaxInt16 {
			r.Invalid(name, "a whole number from 1 to 32767")
		}
		return n
	}
	c = config{
		def: def, layout: kafka.Layout{Partitions: int32(count("partitions")), Replicas: int16(count("replication_factor"))},
		progressTopic: cmp.Or(kafka.ReadTopic(&r, "progress_topic"), "_freshet_progress_"+def.Options["topic"]),
		codec:         r.Choice("compression", "none", kafka.Codecs...),
		ifExists:      r.Choice("if_exists", "", "replace", "append"),
		timeout:       r.Duration("transaction_timeout", 10*time.Minute),
	}
	if c.progressTopic == def.Options["topic"] {
		r.Invalid("progress_topic", "another topic than that of the rows")
	}
	if r.Duration("commit_interval", 0) > c.timeout/2 {
		r.Invalid("commit_interval", "at most half of transaction_timeout, which is "+c.timeout.String())
	}
	if c.ifExists == "replace" && (def.Envelope != upsert || !r.Bool("snapshot", true)) {
		r.Invalid("if_exists", "'append', or another topic: only the snapshot of ENVELOPE UPSERT can replace what a topic has")
	}
	if def.Envelope == upsert {
		c.layout.Settings = map[string]string{"cleanup.policy": "compact"}
	}
	if c.Config, err = kafka.ReadConfig(def.Address, &r); err == nil && def.Format == "avro" {
		c.registry, err = avro.NewRegistry(def.Options, c.TLS)
	}
	return c, err
}

// Resolve implements sinks.Connector.
func (Connector) Resolve(ctx context.Context, def sinks.Definition, baseDir string) (_ sinks.Definition, _ []byte, err error) {
	if def.Options = kafka.WithAbsolutePaths(def.Options, baseDir); def.Options["schema_registry"] != "" {
		def.Format = cmp.Or(def.Format, "avro")
	}
	def.Format, def.Envelope = cmp.Or(def.Format, "json"), cmp.Or(def.Envelope, diff)
	if def.Key, err = resolveKey(def); err != nil {
		return def, nil, err
	}
	c, err := configure(def)
	if err := cmp.Or(checkEnvelope(def), err); err != nil {
		return def, nil, err
	}
	if c.registry != nil {
		if _, err := newAvroEncoder(def); err != nil {
			return def, nil, err
		}
		if _, err := c.registry.Latest(ctx, c.Topic+"-value"); err != nil && !avro.IsUnreadable(err) {
			return def, nil, err
		}
	}
	if err := c.checkTopic(ctx); err != nil {
		return def, nil, err
	}
	first := state{Version: stateVersion, ID: strings.ToLower(rand.Text()), progress: progress{Generation: time.Now().UnixMicro()}}
	if def.Previous != nil {
		previous, err := decodeState(def.Previous)
		if err != nil {
			return def, nil, err
		}
		first.ID, first.Generation = previous.ID, max(first.Generation, previous.Generation+1)
	}
	encoded, err := json.Marshal(first)
	return def, encoded, err
}

// resolveKey reads the option key, which does for other envelopes what KEY does for UPSERT.
func resolveKey(def sinks.Definition) (key []int, _ error) {
	list, given := def.Options["key"]
	if !given {
		return def.Key, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		column := slices.IndexFunc(def.Columns, func(c types.Column) bool { return c.Name == name })
		if column < 0 || slices.Contains(key, column) {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the option key names %q, which is not a column, or names it twice", name)
		}
		key = append(key, column)
	}
	if len(def.Key) > 0 && !slices.Equal(key, def.Key) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the option key differs from the envelope's KEY").WithHint("Leave the option out.")
	}
	return key, nil
}

func checkEnvelope(def sinks.Definition) error {
	switch {
	case !slices.Contains([]string{diff, upsert, debezium, inserts}, def.Envelope):
		return sqlerr.Unsupported("ENVELOPE %s on a KAFKA sink", strings.ToUpper(def.Envelope)).
			WithHint("The envelopes are DIFF, UPSERT, DEBEZIUM and INSERTS. UPSERT keeps a topic equal to a relation.")
	case def.Envelope == upsert && len(def.Key) == 0:
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "ENVELOPE UPSERT needs a key").WithHint("Write ENVELOPE UPSERT (KEY (column, …)).")
	case def.Envelope == diff && slices.ContainsFunc(def.Columns, func(c types.Column) bool { return c.Name == "_time" || c.Name == "_diff" }):
		return sqlerr.New(sqlerr.DuplicateColumn, "ENVELOPE DIFF adds the fields _time and _diff, and the relation has such a column").WithHint("Rename it with AS.")
	}
	return nil
}

// checkTopic makes sure that the brokers can be reached, and refuses a topic that has committed messages.
func (c *config) checkTopic(ctx context.Context) error {
	client := kafka.NewClient(c.Config)
	defer client.Close()
	return kafka.Persist(ctx, func() error {
		topic, err := client.Topic(ctx, c.Topic)
		if errors.Is(err, kafka.ErrNoTopic) || err == nil && c.ifExists != "" {
			return nil
		} else if err != nil {
			return err
		}
		return scanTopic(ctx, client, topic, client.StableEnds, func(int32, *kafka.Message) error {
			return sqlerr.New(sqlerr.DuplicateObject, "the topic %q already has messages", c.Topic).
				WithHint("Add if_exists = 'append' to write after them, or under ENVELOPE UPSERT if_exists = 'replace' to delete the keys that the relation lacks.")
		})
	})
}

// scanTopic lends visit the committed messages of each partition in turn.
func scanTopic(ctx context.Context, client *kafka.Client, topic kafka.Topic, until func(context.Context, kafka.Topic) ([]int64, error), visit func(int32, *kafka.Message) error) error {
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return err
	}
	ends, err := until(ctx, topic)
	for partition := int32(0); int(partition) < len(ends) && err == nil; partition++ {
		from := kafka.Cursor{Partition: partition, Offset: starts[partition]}
		err = client.Scan(ctx, topic, from, ends[partition], func(m *kafka.Message) error { return visit(partition, m) })
	}
	return err
}

// Destination implements sinks.Locator. Sinks may share a topic, unless one keeps it equal to a relation.
func (Connector) Destination(def sinks.Definition) string {
	if def.Envelope != upsert {
		return ""
	}
	return "the topic " + def.Options["topic"] + " at " + def.Address
}

// Alter implements sinks.Alterer.
func (Connector) Alter(_ context.Context, def sinks.Definition, changed []string) error {
	r := options.Reader{Values: def.Options}
	r.Fixed(changed, "topic", "key", "partitions", "replication_factor", "progress_topic")
	_, err := configure(def)
	return cmp.Or(r.Err, err)
}
