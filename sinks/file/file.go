package file

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the FILE sink.
type Connector struct{}

// config is a resolved definition, with its options read. An address that ends in a slash is a directory.
type config struct {
	sinks.Definition
	format *fileFormat
	// written are the columns of the files.
	written         []types.Column
	ifExists        string
	spreadsheetSafe bool
	connection      objects.Options
}

// replaces reports whether the destination is the relation's present rows, and not a log.
func (c *config) replaces() bool { return c.Envelope == "snapshot" || c.Envelope == "upsert" }

// appends reports whether the destination is one file that grows.
func (c *config) appends() bool {
	return c.format.appendable && !c.replaces() && !objects.IsRemote(c.Address) && !strings.HasSuffix(c.Address, "/")
}

// Resolve implements sinks.Connector.
func (Connector) Resolve(ctx context.Context, def sinks.Definition, baseDir string) (sinks.Definition, []byte, error) {
	if def.Address == "" {
		return def, nil, sqlerr.New(sqlerr.InvalidParameterValue, "a FILE sink needs a path")
	}
	def.Envelope, def.Format = cmp.Or(def.Envelope, "diff"), cmp.Or(def.Format, formatByName(def.Address))
	c, err := configure(def)
	if err == nil {
		err = c.locate(baseDir)
	}
	if err != nil {
		return def, nil, err
	}
	if c.appends() {
		first, err := firstMark(c)
		return c.Definition, first.encode(), err
	}
	// Every commit is a file, so epochs share one unless the user says otherwise.
	c.Options = map[string]string{"commit_interval": "1s"}
	maps.Copy(c.Options, def.Options)
	state, err := firstPartState(ctx, c)
	return c.Definition, state.encode(), err
}

// locate makes the address absolute, and decides whether it is a directory.
func (c *config) locate(baseDir string) (err error) {
	directory := strings.HasSuffix(c.Address, "/")
	if c.Address, err = objects.Resolve(c.Address, baseDir); err != nil {
		return err
	}
	if objects.IsRemote(c.Address) {
		directory = directory || strings.Count(c.Address, "/") == strings.Count("s3://bucket", "/")
	} else if info, err := os.Stat(c.Address); err == nil {
		if directory = directory || info.IsDir(); !info.IsDir() && (directory || !info.Mode().IsRegular()) {
			return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file, or a directory as its address says", c.Address)
		}
	}
	extension := strings.ToLower(path.Ext(c.Address))
	if directory || extension == "" && !c.appends() && !c.replaces() {
		c.Address = strings.TrimSuffix(c.Address, "/") + "/"
	} else if slices.Contains([]string{".gz", ".zst", ".bz2", ".zip", ".xlsx"}, extension) {
		return sqlerr.Unsupported("writing a %s file", extension).WithHint("Name it .csv, .jsonl or .parquet. Parquet is compressed.")
	}
	return nil
}

func configure(def sinks.Definition) (*config, error) {
	c := &config{Definition: def, format: formats[def.Format], written: def.Columns}
	r := options.Reader{Values: def.Options}
	r.Only("a FILE sink", append(objects.OptionNames(), "commit_interval", "snapshot", "if_exists", "spreadsheet_safe")...)
	c.ifExists, c.spreadsheetSafe = r.Choice("if_exists", "", "replace", "append"), r.Bool("spreadsheet_safe", false)
	c.connection = objects.ReadOptions(&r)
	envelope, withSnapshot := strings.ToUpper(def.Envelope), r.Bool("snapshot", true)
	switch {
	case r.Err != nil:
		return nil, r.Err
	case def.Format == "":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the sink's path does not tell the format").WithHint("Add FORMAT CSV, JSON or PARQUET.")
	case c.format == nil:
		return nil, sqlerr.Unsupported("FORMAT %s on a FILE sink", strings.ToUpper(def.Format)).WithHint("Use CSV, JSON or PARQUET.")
	case c.spreadsheetSafe && def.Format != "csv":
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "option spreadsheet_safe needs FORMAT CSV")
	case def.Envelope == "diff":
		c.written = sinks.WithChangeColumns(def.Columns)
	case def.Envelope != "inserts" && !c.replaces():
		return nil, sqlerr.Unsupported("ENVELOPE %s on a FILE sink", envelope).WithHint("Use DIFF, INSERTS, SNAPSHOT or UPSERT.")
	case len(def.Columns) == 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "ENVELOPE %s needs at least one column", envelope)
	case def.Envelope == "upsert" && len(def.Key) == 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "ENVELOPE UPSERT needs a key").WithHint("Write ENVELOPE UPSERT (KEY (column, …)).")
	case c.replaces() && (c.ifExists == "append" || !withSnapshot):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "ENVELOPE %s keeps the file equal to the relation, so it can neither append nor skip the snapshot", envelope).
			WithHint("Leave that option out, or use ENVELOPE DIFF or INSERTS.")
	}
	seen := map[string]bool{}
	for _, column := range c.written {
		if seen[column.Name] {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "the sink would write two columns named %q", column.Name).
				WithHint("Rename one with AS. ENVELOPE DIFF adds _time and _diff itself.")
		}
		seen[column.Name] = true
	}
	return c, nil
}

// Open implements sinks.Connector.
func (Connector) Open(ctx context.Context, def sinks.Definition, state []byte) (sinks.Writer, error) {
	c, err := configure(def)
	switch {
	case err != nil:
		return nil, err
	case c.appends():
		return openAppender(c, state)
	case c.replaces():
		return openReplacer(ctx, c, state)
	}
	return openParts(ctx, c, state)
}

// Alter implements sinks.Alterer.
func (Connector) Alter(_ context.Context, def sinks.Definition, changed []string) error {
	if slices.Contains(changed, "spreadsheet_safe") {
		return sqlerr.FixedOption("spreadsheet_safe")
	}
	_, err := configure(def)
	return err
}

// Paths implements sinks.FileConnector.
func (Connector) Paths(def sinks.Definition) []string {
	c, err := configure(def)
	if err != nil || c.appends() {
		return []string{def.Address}
	}
	n := namesOf(c)
	if c.replaces() {
		return []string{n.directory + n.name(0)}
	}
	return []string{n.directory + n.name(0), n.directory + n.name(1)}
}

func errHoldsData(address string) error {
	return sqlerr.New(sqlerr.DuplicateFile, "%q already holds data", address).
		WithHint("Add WITH (if_exists = 'replace') or WITH (if_exists = 'append'), or choose another path.")
}

func errCannotAppend(address string, reason error) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot append to %q: %v", address, reason).
		WithHint("Use if_exists = 'replace', or choose another path.")
}

var errState = sqlerr.New(sqlerr.DataCorrupted, "the sink's stored state is damaged or from a newer version")

// ioError gives a SQLSTATE to an error that has none.
func ioError(err error) error {
	if err == nil || errors.As(err, new(*sqlerr.Error)) {
		return err
	}
	return sqlerr.New(sqlerr.IOError, "%v", err)
}
