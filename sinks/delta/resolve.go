package delta

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/parquet"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the DELTA sink.
type Connector struct{}

// state is what the engine stores for the sink, as JSON.
type state struct {
	// Sink is in the sink's markers, and in the names of its files.
	Sink string `json:"sink"`
	// Table is the table's id. It is empty until the first commit.
	Table string `json:"table,omitempty"`
	// Marker is the last of the table's markers that the engine has got past.
	Marker int64 `json:"marker,omitempty"`
	// Inherited is the latest time of a file that the table had at CREATE.
	Inherited int64 `json:"inherited,omitempty"`
	// Replaces is what Sink was before RESYNC.
	Replaces string `json:"replaces,omitempty"`
}

func (s state) application() string { return "freshet-" + s.Sink }

type config struct {
	def      sinks.Definition
	table    *delta.Table
	ifExists string
	// whole says that the table gets every row, so each retraction must find its own.
	whole bool
	// current says that the table is the relation's present rows, and not a log.
	current bool
	// columns and fields are the table's.
	columns []types.Column
	fields  []delta.Field
}

func configure(def sinks.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	r.Only("a DELTA sink", append(objects.OptionNames(), "commit_interval", "snapshot", "if_exists")...)
	connection := objects.ReadOptions(&r)
	c = config{
		def: def, ifExists: r.Choice("if_exists", "", "replace", "append"), whole: r.Bool("snapshot", true),
		current: def.Envelope == "snapshot" || def.Envelope == "upsert",
	}
	if r.Err != nil {
		return c, r.Err
	}
	columns := def.Columns
	if def.Envelope == "diff" {
		columns = slices.Concat([]types.Column{
			{Name: delta.TimeColumn, Type: types.Of(types.Int8), NotNull: true},
			{Name: delta.DiffColumn, Type: types.Of(types.Int8), NotNull: true},
		}, columns)
	}
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[strings.ToLower(column.Name)] {
			return c, sqlerr.New(sqlerr.DuplicateColumn, "the sink would write two columns named %q", column.Name).
				WithHint("Rename one with AS. Delta Lake ignores the case of names, and ENVELOPE DIFF adds _time and _diff.")
		}
		seen[strings.ToLower(column.Name)] = true
		column.Type = parquet.StoredType(column.Type, true)
		stored, exists := delta.TypeOf(column.Type)
		if !exists {
			return c, sqlerr.Unsupported("the type %s of the column %q in a Delta table", column.Type, column.Name).WithHint("Cast it to text.")
		}
		c.columns = append(c.columns, column)
		c.fields = append(c.fields, delta.Field{Name: column.Name, Physical: column.Name, Type: stored, Nullable: true})
	}
	c.table, err = delta.Open(def.Address, connection)
	return c, err
}

// Resolve implements sinks.Connector.
func (Connector) Resolve(ctx context.Context, def sinks.Definition, baseDir string) (_ sinks.Definition, _ []byte, err error) {
	if def.Envelope == "" {
		def.Envelope = "snapshot"
	}
	switch {
	case def.Format != "" && def.Format != "parquet":
		return def, nil, sqlerr.Unsupported("FORMAT %s on a DELTA sink", strings.ToUpper(def.Format)).WithHint("Leave it out: a Delta table is Parquet.")
	case !slices.Contains([]string{"snapshot", "upsert", "diff", "inserts"}, def.Envelope):
		return def, nil, sqlerr.Unsupported("ENVELOPE %s on a DELTA sink", strings.ToUpper(def.Envelope)).WithHint("Use SNAPSHOT, UPSERT, DIFF or INSERTS.")
	case def.Envelope == "upsert" && len(def.Key) == 0:
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "ENVELOPE UPSERT needs a key").WithHint("Write ENVELOPE UPSERT (KEY (column, …)).")
	case len(def.Columns) == 0:
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "a Delta table needs at least one column")
	}
	if def.Address, err = delta.Locate(def.Address, baseDir); err != nil {
		return def, nil, err
	}
	// Every commit is a file of the log, so epochs share one unless the user says otherwise.
	given := def.Options
	def.Options = map[string]string{"commit_interval": "1s"}
	maps.Copy(def.Options, given)
	c, err := configure(def)
	if err != nil {
		return def, nil, err
	}
	w := &writer{config: c, ctx: ctx, state: state{Sink: strings.ToLower(rand.Text()[:16])}}
	if def.Previous != nil {
		var previous state
		if err := json.Unmarshal(def.Previous, &previous); err != nil {
			return def, nil, err
		}
		w.state.Replaces = previous.Sink
	}
	if err := w.load(); err != nil {
		return def, nil, err
	}
	if err := w.checkNoOtherFiles(); err != nil {
		return def, nil, err
	}
	for _, add := range w.snapshot.Files {
		w.state.Inherited = max(w.state.Inherited, add.ModificationTime)
	}
	first, err := json.Marshal(w.state)
	return def, first, err
}

// checkNoOtherFiles refuses to make a table among other data, which a VACUUM would delete.
func (w *writer) checkNoOtherFiles() error {
	if w.snapshot.Version >= 0 || w.ifExists != "" {
		return nil
	}
	listed, err := w.table.List(w.ctx, "", "")
	for _, object := range listed {
		// A sink that was killed before its first commit leaves files that are no data.
		if !strings.HasPrefix(object.Name, ownPrefix) && !strings.HasPrefix(path.Base(object.Name), ".") {
			return sqlerr.New(sqlerr.DuplicateFile, "%s is not a Delta table, and already holds %s", w.table.Location, object.Name).
				WithHint("Give the table a directory of its own.")
		}
	}
	return err
}

// Paths implements sinks.FileConnector.
func (Connector) Paths(def sinks.Definition) []string {
	return []string{def.Address + "/" + ownPrefix + "0.snappy.parquet", def.Address + "/" + delta.CommitName(0)}
}

// Alter implements sinks.Alterer.
func (Connector) Alter(_ context.Context, def sinks.Definition, _ []string) error {
	_, err := configure(def)
	return err
}
