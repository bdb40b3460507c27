package delta

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the DELTA source.
type Connector struct{}

type config struct {
	table *delta.Table
	poll  time.Duration
	// start is the first version whose rows count.
	start int64
}

const (
	defaultPoll = time.Second
	mostColumns = 1600
)

func configure(def sources.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	r.Only("a DELTA source", slices.Concat(sources.SettingNames(), objects.OptionNames(), []string{"poll_interval", "start_version"})...)
	connection := objects.ReadOptions(&r)
	c = config{poll: r.Duration("poll_interval", defaultPoll), start: r.Count("start_version", 0)}
	if r.Err != nil {
		return c, r.Err
	}
	c.table, err = delta.Open(def.Address, connection)
	return c, err
}

// Resolve implements sources.Connector.
func (Connector) Resolve(ctx context.Context, def sources.Definition, baseDir string) (_ sources.Definition, err error) {
	switch {
	case def.Format != "":
		return def, sqlerr.Unsupported("FORMAT on a DELTA source")
	case def.Envelope != "" && def.Envelope != "append" && def.Envelope != "diff":
		return def, sqlerr.Unsupported("ENVELOPE %s on a DELTA source", strings.ToUpper(def.Envelope)).
			WithHint("Leave it out: the table's updates and deletes are followed as they are.")
	case len(def.Include) > 0:
		return def, sqlerr.Unsupported("INCLUDE on a DELTA source")
	}
	if def.Address, err = delta.Locate(def.Address, baseDir); err != nil {
		return def, err
	}
	fromNow := strings.EqualFold(def.Options["start_version"], "latest")
	if def.Options = maps.Clone(def.Options); fromNow {
		delete(def.Options, "start_version")
	}
	c, err := configure(def)
	if err != nil {
		return def, err
	}
	latest, err := c.table.Snapshot(ctx, delta.Latest, delta.ForReading)
	if err != nil {
		return def, err
	}
	if fromNow {
		def.Options["start_version"] = strconv.FormatInt(latest.Version+1, 10)
	} else if err := checkStart(ctx, c, latest.Version); err != nil {
		return def, err
	}
	schema, err := delta.NewSchema(latest.Protocol, latest.Metadata)
	if err != nil {
		return def, err
	}
	names := fieldNames(schema)
	if def.Envelope == "" && slices.Contains(names, delta.TimeColumn) && slices.Contains(names, delta.DiffColumn) {
		return def, sqlerr.New(sqlerr.InvalidParameterValue, "the table has _time and _diff columns, so it is a change log").
			WithHint("Write ENVELOPE DIFF to apply its changes, or ENVELOPE APPEND to read each of them as a row.")
	}
	if len(def.Columns) == 0 {
		if def.Columns, err = inferColumns(schema, def.Envelope == "diff"); err != nil {
			return def, err
		}
	}
	_, err = bind(def, latest.Protocol, latest.Metadata)
	return def, err
}

func checkStart(ctx context.Context, c config, last int64) error {
	if c.start-1 > last {
		return sqlerr.New(sqlerr.InvalidParameterValue, "start_version is %d, but the table's last version is %d", c.start, last).
			WithHint("Use start_version = 'latest' for only the commits that are yet to come.")
	}
	if c.start == 0 {
		return nil
	}
	_, err := c.table.Snapshot(ctx, c.start-1, delta.ForReading)
	if err != nil {
		return sqlerr.From(err).WithHint("start_version needs the log of the version before it. Name a later one, or leave the option out.")
	}
	return nil
}

func fieldNames(schema *delta.Schema) []string {
	names := make([]string, len(schema.Fields))
	for i, field := range schema.Fields {
		names[i] = field.Name
	}
	return names
}

// inferColumns leaves every column nullable, since a table may drop a NOT NULL.
func inferColumns(schema *delta.Schema, changeLog bool) (columns []types.Column, _ error) {
	for i, name := range format.ColumnNames(fieldNames(schema)) {
		field := schema.Fields[i]
		if changeLog && (field.Name == delta.TimeColumn || field.Name == delta.DiffColumn) {
			continue
		}
		t, known := field.Type.SQL()
		if !known {
			return nil, unknownType(field)
		}
		columns = append(columns, types.Column{Name: name, Type: t})
	}
	if len(columns) == 0 || len(columns) > mostColumns {
		return nil, sqlerr.New(sqlerr.TooManyColumns, "the table has %d columns, and a source can have from 1 to %d", len(columns), mostColumns).
			WithHint("List the columns to read.")
	}
	return columns, nil
}

func unknownType(field delta.Field) error {
	return sqlerr.Unsupported("the Delta type %s of the column %q", field.Type, field.Name).WithHint("List the other columns, and leave this one out.")
}

// Resyncs implements sources.Resyncer: the rows always follow the table's latest version.
func (Connector) Resyncs() {}

// Alter implements sources.Alterer.
func (Connector) Alter(_ context.Context, def sources.Definition, changed []string) (resync bool, err error) {
	if slices.Contains(changed, "start_version") {
		return false, sqlerr.FixedOption("start_version")
	}
	_, err = configure(def)
	return false, err
}
