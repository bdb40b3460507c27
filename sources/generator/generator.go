package generator

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the GENERATOR source.
type Connector struct{}

const (
	defaultRate = 10
	endless     = math.MaxInt64
)

type config struct {
	// fields has the field behind each column.
	fields []field
	rate   float64
	count  int64
	seed   uint64
	// paced is false when a count is given without a rate: all rows exist at once.
	paced bool
}

// Resolve implements sources.Connector.
func (Connector) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	def.Address = strings.ToLower(def.Address)
	fields, known := series[def.Address]
	switch {
	case !known:
		return def, sqlerr.Unsupported("the generator %q", def.Address).
			WithHint("The generators are: %s.", strings.Join(slices.Sorted(maps.Keys(series)), ", "))
	case def.Format != "":
		return def, sqlerr.Unsupported("FORMAT on a GENERATOR source")
	case def.Envelope != "" && def.Envelope != "append":
		return def, sqlerr.Unsupported("ENVELOPE %s on a GENERATOR source", strings.ToUpper(def.Envelope))
	case len(def.Include) > 0:
		return def, sqlerr.Unsupported("INCLUDE on a GENERATOR source")
	case len(def.Key) > 0:
		return def, sqlerr.Unsupported("PRIMARY KEY on a GENERATOR source")
	}
	if len(def.Columns) == 0 {
		for _, f := range distinctNames(fields) {
			def.Columns = append(def.Columns, types.Column{Name: f.name, Type: types.Of(f.kind), NotNull: true})
		}
	}
	settings, err := sources.ParseSettings(def.Options, false)
	if err != nil {
		return def, err
	}
	c, err := configure(def, settings)
	if err != nil {
		return def, err
	}
	// A trial row shows whether the declared types can hold the values.
	return def, newRows(def, c).append(event{seed: c.seed})
}

func distinctNames(fields []field) []field {
	return slices.CompactFunc(slices.Clone(fields), func(a, b field) bool { return a.name == b.name })
}

func configure(def sources.Definition, settings sources.Settings) (config, error) {
	r := options.Reader{Values: def.Options}
	r.Only("a GENERATOR source", append(sources.SettingNames(), "rate", "count", "seed")...)
	c := config{
		rate:  r.Positive("rate", defaultRate),
		count: r.Count("count", endless),
		seed:  uint64(r.Count("seed", 0)),
		paced: !settings.Static && (r.Has("rate") || !r.Has("count")),
	}
	if r.Err != nil {
		return c, r.Err
	}
	if settings.Static && c.count == endless {
		return c, sqlerr.New(sqlerr.InvalidParameterValue, "a generator in static mode needs a count").
			WithHint("Add WITH (count = 1000), or use streaming mode.")
	}
	for _, column := range def.Columns {
		f, err := findField(def.Address, column)
		if err != nil {
			return c, err
		}
		c.fields = append(c.fields, f)
	}
	return c, nil
}

func findField(generator string, column types.Column) (field, error) {
	var found field
	for _, f := range series[generator] {
		if f.name == column.Name && (found.name == "" || f.kind.IsInteger() && column.Type.Kind.IsInteger()) {
			found = f
		}
	}
	if found.name != "" {
		return found, nil
	}
	var names []string
	for _, f := range distinctNames(series[generator]) {
		names = append(names, f.name)
	}
	return found, sqlerr.New(sqlerr.UndefinedColumn, "the generator %q has no column %q", generator, column.Name).
		WithHint("Its columns are: %s.", strings.Join(names, ", "))
}

// Resyncs implements sources.Resyncer: its rows cannot drift.
func (Connector) Resyncs() {}
