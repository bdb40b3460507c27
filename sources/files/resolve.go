package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the FILES source.
type Connector struct{}

// config is a resolved definition, parsed.
type config struct {
	pattern pattern
	spec    format.Spec
	// pollInterval is 0 unless the option was given.
	pollInterval time.Duration
	keepDeleted  bool
}

func configure(def sources.Definition) (config, error) {
	formatOptions, known := format.OptionNames(def.Format)
	if !known {
		return config{}, sqlerr.Unsupported("FORMAT %s", strings.ToUpper(def.Format)).
			WithHint("The formats are CSV, JSON, TEXT and BYTES.")
	}
	r := options.Reader{Values: def.Options}
	r.Unsupported("endpoint", "region", "access_key", "secret_key", "sheet")
	r.Only("a FILES source in FORMAT "+strings.ToUpper(def.Format),
		slices.Concat(sources.SettingNames(), formatOptions, []string{"poll_interval", "on_delete"})...)
	c := config{
		pattern: parsePattern(def.Address),
		spec: format.Spec{
			Format: def.Format, Options: format.ReadOptions(&r), Columns: def.Columns, Defaults: def.Defaults,
			Zone: cmp.Or(def.Zone, time.UTC), RefuseChangeLog: def.Envelope == "",
		},
		pollInterval: r.Duration("poll_interval", 0),
		keepDeleted:  r.Choice("on_delete", "retract", "retract", "keep") == "keep",
	}
	return c, r.Err
}

// Resolve implements sources.Connector. It leaves an envelope that was not
// named empty, so that a change log that arrives later is still refused.
func (Connector) Resolve(ctx context.Context, def sources.Definition, baseDir string) (sources.Definition, error) {
	_, err := sources.ParseSettings(def.Options, false)
	if err != nil {
		return def, err
	}
	if def.Envelope != "" && def.Envelope != "append" {
		return def, sqlerr.Unsupported("ENVELOPE %s on a FILES source", strings.ToUpper(def.Envelope)).
			WithHint("The rows of a FILES source are the present contents of its files. Use ENVELOPE APPEND, or none.")
	}
	if def.Address, err = resolveAddress(def.Address, baseDir); err != nil {
		return def, err
	}
	listed, err := parsePattern(def.Address).list(ctx, func(string) {})
	if err != nil {
		return def, err
	}
	paths := slices.Sorted(maps.Keys(listed))
	if def.Format == "" {
		if def.Format, err = formatOf(def.Address, paths); err != nil {
			return def, err
		}
	}
	c, err := configure(def)
	if err != nil {
		return def, err
	}
	if def.Columns, err = resolveColumns(&c.spec, paths); err != nil {
		return def, err
	}
	def.Columns = slices.Clone(def.Columns)
	for _, column := range def.Key {
		if column < len(def.Columns) {
			def.Columns[column].NotNull = true
		}
	}
	def.Include, err = resolveIncludes(def)
	return def, err
}

// resolveAddress returns a pattern. A path that exists is taken literally,
// whatever characters it has.
func resolveAddress(address, baseDir string) (string, error) {
	if scheme, _, remote := strings.Cut(address, "://"); remote {
		return "", sqlerr.Unsupported("a FILES source on %s://", scheme).WithHint("Give a local path.")
	}
	if address == "" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "a FILES source needs the path of a file, a directory or a glob")
	}
	if filepath.IsAbs(address) {
		baseDir = "/"
	}
	baseDir, err := filepath.Abs(baseDir)
	if err != nil {
		return "", ioError(err)
	}
	literal := filepath.Join(baseDir, address)
	info, err := os.Stat(literal)
	switch {
	case err == nil && info.IsDir():
		return strings.TrimSuffix(escapeGlob(literal), "/") + "/", nil
	case err == nil && info.Mode().IsRegular():
		return escapeGlob(literal), nil
	case err == nil:
		return "", sqlerr.New(sqlerr.WrongObjectType, "%q is neither a regular file nor a directory", literal)
	case !errors.Is(err, fs.ErrNotExist):
		return "", ioError(err)
	case !strings.ContainsAny(address, "*?["):
		return "", sqlerr.New(sqlerr.UndefinedFile, "there is no file or directory %q", literal).
			WithHint("Create it first. To wait for files, name their directory or a glob.")
	}
	glob := filepath.Join(escapeGlob(baseDir), address)
	for _, segment := range parsePattern(glob).segments {
		if _, err := filepath.Match(segment, ""); err != nil {
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a valid glob", address).
				WithHint(`Use *, ?, [a-z] and **, and put a backslash before a literal one.`)
		}
	}
	return glob, nil
}

func formatOf(address string, paths []string) (string, error) {
	byName := func(path string) string { return formatsByExtension[strings.ToLower(filepath.Ext(path))] }
	if found := byName(address); found != "" {
		return found, nil
	}
	refusal := sqlerr.New(sqlerr.InvalidParameterValue, "cannot tell the format of %q", address).
		WithHint("Add FORMAT CSV, JSON, TEXT or BYTES, or use a glob such as '*.csv'.")
	if len(paths) == 0 {
		return "", refusal.WithDetail("There are no files yet.")
	}
	for _, path := range paths {
		if byName(path) == "" {
			return "", refusal.WithDetail("The name %q does not show one.", path)
		} else if byName(path) != byName(paths[0]) {
			return "", refusal.WithDetail("%q and %q have different formats.", paths[0], path)
		}
	}
	return byName(paths[0]), nil
}

var dataKinds = map[string]types.Kind{format.Text: types.Text, format.Bytes: types.Bytea}

func resolveColumns(spec *format.Spec, paths []string) ([]types.Column, error) {
	declared := len(spec.Columns) > 0
	if kind, fixed := dataKinds[spec.Format]; fixed {
		if !declared {
			return []types.Column{{Name: "data", Type: types.Of(kind)}}, nil
		}
		if len(spec.Columns) > 1 || spec.Columns[0].Type.Kind != kind {
			return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "FORMAT %s gives one column, of type %s",
				strings.ToUpper(spec.Format), kind).WithHint("Leave out the column list, and take the data apart in a view.")
		}
		return spec.Columns, nil
	}
	survey, err := surveyFiles(spec, paths)
	if err == nil {
		err = survey.CheckEnvelope()
	}
	switch {
	case err != nil:
		return nil, err
	case declared:
		return spec.Columns, survey.CheckKeys(spec)
	}
	return survey.Columns()
}

// surveyFiles samples the first files. With declared columns, a file that makes
// no sense is left for the running source to reject.
func surveyFiles(spec *format.Spec, paths []string) (*format.Survey, error) {
	const mostFiles, inferBytes, checkBytes = 64, 16 << 20, 1 << 20
	paths = paths[:min(len(paths), mostFiles)]
	survey, declared, budget := format.NewSurvey(*spec), len(spec.Columns) > 0, int64(inferBytes)
	if declared {
		budget = checkBytes
	}
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil && (declared || errors.Is(err, fs.ErrNotExist)) {
			continue
		} else if err != nil {
			return nil, ioError(err)
		}
		info, err := f.Stat()
		if err == nil {
			err = survey.Add(f, info.Size(), budget/int64(len(paths)), probeWriter(f) != writerOpen)
		}
		f.Close()
		if err != nil && !declared {
			return nil, sqlerr.From(ioError(err)).WithWhere("%s", path)
		}
	}
	return survey, nil
}

var metadataKinds = map[string]types.Kind{
	"path": types.Text, "line": types.Int8, "modified_at": types.TimestampTZ, "size": types.Int8,
}

func resolveIncludes(def sources.Definition) ([]sources.Include, error) {
	includes, taken := slices.Clone(def.Include), map[string]bool{}
	for _, column := range def.Columns {
		taken[column.Name] = true
	}
	for i, include := range includes {
		kind, known := metadataKinds[include.Metadata]
		name := cmp.Or(include.Column.Name, include.Metadata)
		switch {
		case !known:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "a FILES source has no metadata %q", include.Metadata).
				WithHint("It can include: %s.", strings.Join(slices.Sorted(maps.Keys(metadataKinds)), ", "))
		case taken[name]:
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", name).
				WithHint("Write INCLUDE %s AS another_name.", include.Metadata)
		}
		taken[name] = true
		includes[i].Column = types.Column{Name: name, Type: types.Of(kind), NotNull: true}
	}
	return includes, nil
}

// ioError gives an error of the file system its SQLSTATE.
func ioError(err error) error {
	if known := (*sqlerr.Error)(nil); errors.As(err, &known) {
		return err
	}
	return sqlerr.New(sqlerr.IOError, "%s", format.Printable(err.Error()))
}
