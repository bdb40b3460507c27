package files

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/xlsx"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The envelopes that concern no decoder.
const (
	appendEnvelope = "append"
	upsertEnvelope = "upsert"
)

// config is a resolved definition, parsed.
type config struct {
	pattern  pattern
	origin   origin
	format   *fileFormat
	spec     format.Spec
	workbook xlsx.Options
	// pollInterval and decompressedLimit are 0 unless their options were given.
	pollInterval      time.Duration
	decompressedLimit int64
	keepDeleted       bool
	// ordered promises that the files, taken by path, have their rows in order of time.
	ordered bool
}

func configure(def sources.Definition) (c config, err error) {
	if c.format = formats[def.Format]; c.format == nil {
		return c, sqlerr.Unsupported("FORMAT %s", strings.ToUpper(def.Format)).WithHint("The formats are: %s.", formatNames())
	}
	if err := checkEnvelope(def, c.format); err != nil {
		return c, err
	}
	r := options.Reader{Values: def.Options}
	r.Only("a FILES source in FORMAT "+strings.ToUpper(def.Format),
		slices.Concat(sources.SettingNames(), objects.OptionNames(), c.format.options, []string{"poll_interval", "on_delete", "decompressed_limit", "ordered"})...)
	c.spec = format.Spec{
		Format: def.Format, Columns: def.Columns, Defaults: def.Defaults, Zone: cmp.Or(def.Zone, time.UTC),
		RefuseChangeLog: def.Envelope == "", Envelope: def.Envelope, Key: def.Key,
	}
	if c.format.convert != nil {
		c.spec.Format, r.Values = format.CSV, map[string]string{"delimiter": ",", "decimal": ".", "encoding": "utf-8"}
		maps.Copy(r.Values, def.Options)
	}
	c.spec.Options, c.workbook = format.ReadOptions(&r), xlsx.Options{Sheet: def.Options["sheet"], Decimal: def.Options["decimal"]}
	c.pollInterval, c.decompressedLimit = r.Duration("poll_interval", 0), r.Size("decompressed_limit", 0)
	c.keepDeleted = r.Choice("on_delete", "retract", "retract", "keep") == "keep"
	if c.ordered = r.Bool("ordered", false); c.ordered && !r.Has("lateness") {
		r.Needs("ordered", "lateness")
	}
	connection := objects.ReadOptions(&r)
	if r.Err != nil {
		return c, r.Err
	}
	c.pattern = parsePattern(def.Address)
	c.origin, err = openOrigin(c.pattern, connection)
	return c, err
}

func checkEnvelope(def sources.Definition, f *fileFormat) error {
	known, name := append([]string{appendEnvelope, upsertEnvelope}, f.envelopes...), strings.ToUpper(def.Envelope)
	switch {
	case def.Envelope != "" && !slices.Contains(known, def.Envelope):
		return sqlerr.Unsupported("ENVELOPE %s in FORMAT %s", name, strings.ToUpper(def.Format)).
			WithHint("Its envelopes are: %s.", strings.ToUpper(strings.Join(known, ", ")))
	case def.Envelope == upsertEnvelope && len(def.Key) == 0:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "ENVELOPE UPSERT needs a PRIMARY KEY").
			WithHint("Declare the columns, and which of them are the key.")
	case slices.Contains(f.envelopes, def.Envelope) && len(def.Key) > 0 && slices.Max(def.Key) >= len(def.Columns):
		return sqlerr.Unsupported("metadata in the PRIMARY KEY under ENVELOPE %s", name)
	}
	return nil
}
