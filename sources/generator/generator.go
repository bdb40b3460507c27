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
	nexmark     = "nexmark"
	defaultRate = 10
	endless     = math.MaxInt64
)

type config struct {
	// table has the field behind each column.
	table
	rate  float64
	count int64
	seed  uint64
	// paced is false when a count is given without a rate: all rows exist at once.
	paced bool
}

// Resolve implements sources.Connector.
func (Connector) Resolve(_ context.Context, def sources.Definition, _ string) (sources.Definition, error) {
	def.Address = strings.ToLower(def.Address)
	t, err := findTable(def)
	switch {
	case err != nil:
		return def, err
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
		def.Columns = t.columns()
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
	trial := newRows(def, c)
	for number := int64(0); err == nil && trial.batch.Len() == 0; number++ {
		err = trial.append(event{number: number, seed: c.seed})
	}
	return def, err
}

func findTable(def sources.Definition) (table, error) {
	if fields, known := series[def.Address]; known {
		return table{fields: fields}, nil
	}
	if def.Address != nexmark {
		return table{}, sqlerr.Unsupported("the generator %q", def.Address).
			WithHint("The generators are: %s.", strings.Join(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(series)), nexmark))), ", "))
	}
	t, known := nexmarkTables[strings.ToLower(def.Options["table"])]
	if !known {
		return t, sqlerr.New(sqlerr.InvalidParameterValue, "the generator %q needs the option table, as person, auction or bid", nexmark).
			WithHint("Create a source for each, such as WITH (table = 'bid').")
	}
	return t, nil
}

func configure(def sources.Definition, settings sources.Settings) (config, error) {
	t, err := findTable(def)
	if err != nil {
		return config{}, err
	}
	r, names, rate := options.Reader{Values: def.Options}, append(sources.SettingNames(), "rate", "count", "seed"), float64(defaultRate)
	if def.Address == nexmark {
		names, rate = append(names, "table"), NexmarkRate
	}
	r.Only("a GENERATOR source", names...)
	c := config{
		table: table{has: t.has},
		rate:  r.Positive("rate", rate),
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
		f, err := t.findField(def.Address, column)
		if err != nil {
			return c, err
		}
		c.fields = append(c.fields, f)
	}
	return c, nil
}

func (t table) findField(generator string, column types.Column) (field, error) {
	var found field
	for _, f := range t.fields {
		if f.name == column.Name && (found.name == "" || f.kind.IsInteger() && column.Type.Kind.IsInteger()) {
			found = f
		}
	}
	if found.name != "" {
		return found, nil
	}
	var names []string
	for _, c := range t.columns() {
		names = append(names, c.Name)
	}
	return found, sqlerr.New(sqlerr.UndefinedColumn, "the generator %q has no column %q", generator, column.Name).
		WithHint("Its columns are: %s.", strings.Join(names, ", "))
}

// Resyncs implements sources.Resyncer: its rows cannot drift.
func (Connector) Resyncs() {}
