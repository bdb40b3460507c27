package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the POSTGRES sink.
type Connector struct{}

const stateVersion = 1

// state is what the engine stores for the sink, as JSON.
type state struct {
	Version int `json:"version"`
	// ID names the sink's row of progress, and Replaces the one that it had before RESYNC.
	ID       string `json:"id"`
	Replaces string `json:"replaces,omitempty"`
	// Started says that the row was committed, with at least the time Delivered.
	Started   bool  `json:"started,omitempty"`
	Delivered int64 `json:"delivered,omitempty"`
}

func decodeState(encoded []byte) (s state, err error) {
	if json.Unmarshal(encoded, &s) != nil || s.Version != stateVersion {
		return s, sqlerr.New(sqlerr.DataCorrupted, "the sink's stored state is not one that this version of Freshet knows")
	}
	return s, nil
}

// config is a definition, parsed.
type config struct {
	sinks.Definition
	table, progress    pgclient.Table
	creates, snapshots bool
	ifExists           string
	// logs says that the table is appended to, and whole that it has all of the relation's rows and no others.
	logs, whole bool
	// written are the columns that the table is given.
	written []types.Column
}

func configure(def sinks.Definition) (c config, err error) {
	r := options.Reader{Values: def.Options}
	r.Only("a POSTGRES sink", "table", "password", "create_table", "progress_table", "if_exists", "snapshot", "commit_interval")
	c = config{
		Definition: def, creates: r.Bool("create_table", false), ifExists: r.Choice("if_exists", "", "replace", "append"),
		logs: def.Envelope == "diff" || def.Envelope == "inserts", written: def.Columns, snapshots: r.Bool("snapshot", true),
	}
	if c.whole = c.snapshots && c.ifExists != "append" && !c.logs; r.Err != nil {
		return c, r.Err
	}
	if !r.Has("table") {
		return c, sqlerr.New(sqlerr.InvalidParameterValue, "a POSTGRES sink needs the option table").WithHint("Write WITH (table = 'name').")
	}
	if c.table, err = pgclient.ParseTable(def.Options["table"]); err != nil {
		return c, err
	}
	if c.progress, err = pgclient.ParseTable(cmp.Or(def.Options["progress_table"], "freshet_progress")); err != nil {
		return c, err
	}
	c.progress.Schema = cmp.Or(c.progress.Schema, c.table.Schema)
	if def.Envelope == "diff" {
		c.written = sinks.WithChangeColumns(def.Columns)
	}
	for i, column := range c.written {
		if slices.ContainsFunc(c.written[:i], func(earlier types.Column) bool { return earlier.Name == column.Name }) {
			return c, sqlerr.New(sqlerr.DuplicateColumn, "the sink would write two columns named %q", column.Name).
				WithHint("Rename one with AS. ENVELOPE DIFF adds _time and _diff.")
		}
	}
	return c, nil
}

// Resolve implements sinks.Connector. It qualifies the table's name, and under SNAPSHOT takes the table's own key.
func (Connector) Resolve(ctx context.Context, def sinks.Definition, _ string) (sinks.Definition, []byte, error) {
	switch def.Envelope = cmp.Or(def.Envelope, "snapshot"); {
	case def.Format != "":
		return def, nil, sqlerr.Unsupported("FORMAT on a POSTGRES sink").WithHint("Leave it out: each column goes to the table's column of that name.")
	case !slices.Contains([]string{"snapshot", "upsert", "diff", "inserts"}, def.Envelope):
		return def, nil, sqlerr.Unsupported("ENVELOPE %s on a POSTGRES sink", strings.ToUpper(def.Envelope)).WithHint("Use SNAPSHOT, UPSERT, DIFF or INSERTS.")
	case def.Envelope == "upsert" && len(def.Key) == 0:
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "ENVELOPE UPSERT needs a key").WithHint("Write ENVELOPE UPSERT (KEY (column, …)).")
	case len(def.Key) > 0 && (def.Envelope == "diff" || def.Envelope == "inserts"):
		return def, nil, sqlerr.Unsupported("KEY under ENVELOPE %s on a POSTGRES sink", strings.ToUpper(def.Envelope)).WithHint("Leave it out, or use UPSERT.")
	case len(def.Columns) == 0:
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "a POSTGRES sink needs at least one column")
	}
	first := state{Version: stateVersion, ID: strings.ToLower(rand.Text())}
	if def.Previous != nil {
		previous, err := decodeState(def.Previous)
		if err != nil {
			return def, nil, err
		}
		first.Replaces = previous.ID
	}
	s, err := connect(ctx, def)
	if err != nil {
		return def, nil, err
	}
	defer s.close()
	if err := s.qualify(); err != nil {
		return def, nil, err
	}
	t, err := s.inspect()
	if err == nil {
		err = s.checkNew(t)
	}
	if err != nil {
		return def, nil, err
	}
	if t != nil && !s.logs && len(def.Key) == 0 && len(t.keys) > 0 {
		def.Key = t.keys[0]
	}
	if t != nil && len(def.Key) > 0 && s.ifExists != "" && s.snapshots {
		if err := s.checkStaging(); err != nil {
			return def, nil, err
		}
	}
	def.Options = maps.Clone(def.Options)
	def.Options["table"] = s.table.String()
	encoded, err := json.Marshal(first)
	return def, encoded, err
}

// Destination implements sinks.Locator. Sinks that append may share a table.
func (Connector) Destination(def sinks.Definition) string {
	if strings.EqualFold(def.Options["if_exists"], "append") || def.Options["table"] == "" {
		return ""
	}
	return def.Options["table"] + " in " + pgclient.Database(def.Address)
}

// Alter implements sinks.Alterer. It tries a new password.
func (Connector) Alter(ctx context.Context, def sinks.Definition, changed []string) error {
	r := options.Reader{}
	if r.Fixed(changed, "table", "progress_table"); r.Err != nil {
		return r.Err
	}
	if _, err := configure(def); err != nil || !slices.Contains(changed, "password") {
		return err
	}
	s, err := connect(ctx, def)
	if err == nil {
		s.close()
	}
	return err
}

// Release implements sinks.Releaser.
func (Connector) Release(ctx context.Context, def sinks.Definition, encoded []byte) error {
	stored, err := decodeState(encoded)
	if err != nil {
		return err
	}
	s, err := connect(ctx, def)
	if err != nil {
		return err
	}
	defer s.close()
	return s.forget(stored)
}
