package kafka

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/avro"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	avroFormat     = "avro"
	appendEnvelope = "append"
	upsertEnvelope = "upsert"
)

type config struct {
	kafka.Config
	def           sources.Definition
	formatOptions format.Options
	// registry is nil unless the format is Avro.
	registry *avro.Registry
	schemaID int32

	startsLatest bool
	startTime    time.Time
	// startOffsets, which win over startTime, have a place for each of the first partitions.
	startOffsets     []int64
	skipsLost        bool
	skipsTruncations bool
	binaryKeys       bool
	group            string
	// poll is how often the topic is asked for new partitions.
	poll time.Duration
}

func configure(def sources.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	known := slices.Concat(sources.SettingNames(), kafka.OptionNames(), format.MessageOptionNames(def.Format),
		[]string{"start", "start_offsets", "group", "on_lost_offsets", "on_truncate", "key_format", "poll_interval"})
	if _, exists := format.OptionNames(def.Format); def.Format == avroFormat {
		known = slices.Concat(known, avro.OptionNames(), []string{"schema_id", "time_unit"})
	} else if !exists {
		return c, sqlerr.Unsupported("FORMAT %s on a KAFKA source", strings.ToUpper(def.Format)).WithHint("The formats are JSON, AVRO, CSV, TEXT and BYTES.")
	}
	r.Only("a KAFKA source of FORMAT "+strings.ToUpper(def.Format), known...)
	r.Choice("on_error", "", string(sources.Quarantine), string(sources.Stop))
	c = config{
		def: def, formatOptions: format.ReadOptions(&r), group: def.Options["group"],
		schemaID:         int32(min(r.Count("schema_id", 0), math.MaxInt32)),
		skipsLost:        r.Choice("on_lost_offsets", "stop", "stop", "skip") == "skip",
		skipsTruncations: r.Choice("on_truncate", "apply", "apply", "skip") == "skip",
		poll:             r.Duration("poll_interval", 5*time.Second),
	}
	keys := r.Choice("key_format", "", format.Text, format.Bytes)
	c.binaryKeys = keys == format.Bytes || keys == "" && def.Format == format.Bytes
	c.readStart(&r)
	if c.Config, err = kafka.ReadConfig(def.Address, &r); err == nil && def.Format == avroFormat {
		c.registry, err = avro.NewRegistry(def.Options, c.TLS)
	}
	return c, err
}

func (c *config) readStart(r *options.Reader) {
	switch start := strings.ToLower(strings.TrimSpace(r.Values["start"])); {
	case !r.Has("start") || start == "earliest":
	case start == "latest":
		c.startsLatest = true
	default:
		value, err := types.ParseValue(types.Of(types.TimestampTZ), r.Values["start"], c.zone())
		if err != nil || !types.IsFinite(value.Word) || !strings.Contains(start, "-") {
			r.Invalid("start", "'earliest', 'latest' or a time such as '2025-01-31 12:00+00'")
		}
		c.startTime = time.UnixMicro(value.Word - types.UnixEpochMicros)
	}
	if !r.Has("start_offsets") {
		return
	}
	for text := range strings.SplitSeq(r.Values["start_offsets"], ",") {
		offset, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		if c.startOffsets = append(c.startOffsets, offset); err != nil || offset < 0 {
			r.Invalid("start_offsets", "an offset for each partition in turn, such as '120,0,95'")
		}
	}
}

func (c *config) zone() *time.Location { return cmp.Or(c.def.Zone, time.UTC) }

// spec returns how values are decoded. Under UPSERT they may leave the key's columns to the message's key.
func (c *config) spec() format.Spec {
	def := &c.def
	spec := format.Spec{
		Format: def.Format, Options: c.formatOptions, Columns: slices.Clone(def.Columns), Defaults: def.Defaults, Zone: def.Zone,
		Envelope: def.Envelope, RefuseChangeLog: def.Envelope == "", Key: c.dataKey(),
	}
	if c.registry != nil {
		spec.Format, spec.Transcoded = format.JSON, true
	}
	if c.upserts() {
		spec.Defaults = make([]*types.Value, len(def.Columns))
		copy(spec.Defaults, def.Defaults)
		for _, column := range spec.Key {
			spec.Columns[column].NotNull, spec.Defaults[column] = false, &types.Null
		}
	}
	return spec
}

func (c *config) upserts() bool {
	return c.def.Envelope == upsertEnvelope || c.def.Envelope == "" && len(c.def.Key) > 0
}

// dataKey returns the columns of the key that are not metadata.
func (c *config) dataKey() []int {
	return slices.DeleteFunc(slices.Clone(c.def.Key), func(column int) bool { return column >= len(c.def.Columns) })
}

func joinOffsets(offsets []int64) string {
	texts := make([]string, len(offsets))
	for partition, offset := range offsets {
		texts[partition] = strconv.FormatInt(offset, 10)
	}
	return strings.Join(texts, ",")
}
