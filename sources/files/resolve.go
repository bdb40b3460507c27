package files

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Connector is the FILES source.
type Connector struct {
	// NeedsFiles has Resolve refuse an address that has none yet.
	NeedsFiles bool
}

const globHint = `A glob has *, ?, [a-z] and **. Put a backslash before a literal one.`

// Resolve implements sources.Connector. It leaves an envelope that was not
// named empty, so that a change log that arrives later is still refused.
func (c Connector) Resolve(ctx context.Context, def sources.Definition, baseDir string) (sources.Definition, error) {
	_, err := sources.ParseSettings(def.Options, false)
	if err != nil {
		return def, err
	}
	if def.Address, err = resolveAddress(def.Address, baseDir); err != nil {
		return def, err
	}
	s := sampler{ctx: ctx}
	if literal := def; objects.IsRemote(def.Address) && strings.Contains(def.Address, "[") {
		// As on a disk, a name that exists is taken literally.
		literal.Address = escapeGlob(def.Address)
		if listed, _ := listFirst(ctx, literal); len(listed) > 0 {
			def = literal
		}
	}
	if s.listed, err = listFirst(ctx, def); err != nil {
		return def, err
	}
	if len(s.listed) == 0 && c.NeedsFiles {
		return def, sqlerr.New(sqlerr.UndefinedFile, "no file matches %q", def.Address).WithHint(globHint)
	}
	s.paths = slices.Sorted(maps.Keys(s.listed))
	if def.Format == "" {
		if def.Format, err = formatOf(def.Address, s.paths); err != nil {
			return def, err
		}
	}
	if s.config, err = configure(def); err != nil {
		return def, err
	}
	if def.Columns, err = s.columns(); err != nil {
		return def, err
	}
	if _, given := def.Options["leading_zeros"]; !given && !s.declared() && slices.Contains(s.format.options, "leading_zeros") &&
		slices.ContainsFunc(def.Columns, func(c types.Column) bool { return c.Type.Kind.IsInteger() || c.Type.Kind == types.Numeric }) {
		// The sample had no such value, so a later one shows that the column holds codes.
		with := map[string]string{"leading_zeros": "reject"}
		maps.Copy(with, def.Options)
		def.Options = with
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

// listFirst lists the files of a new source, and refuses an address that is likely a mistake.
func listFirst(ctx context.Context, def sources.Definition) (map[string]stamp, error) {
	p, r := parsePattern(def.Address), options.Reader{Values: def.Options}
	connection := objects.ReadOptions(&r)
	if r.Err != nil {
		return nil, r.Err
	}
	from, err := openOrigin(p, connection)
	if err != nil {
		return nil, err
	}
	listed, err := from.list(ctx, func(string) {})
	if err == nil && len(listed) == 0 && p.isRemote() && p.namesOneFile() && formatByName(def.Address) != "" {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "there is no object %q", def.Address).
			WithHint("Create it first. To wait for objects, name their prefix or a glob.")
	}
	for path := range listed {
		if table, _, found := strings.Cut(path, "/_delta_log/"); found && strings.HasPrefix(table+"/", p.root+"/") {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is a Delta table, whose files include rows that it has deleted", table).
				WithHint("Read it with FROM DELTA.")
		}
	}
	return listed, err
}

// resolveAddress returns a pattern. A path that exists is taken literally,
// whatever characters it has.
func resolveAddress(address, baseDir string) (string, error) {
	if strings.Contains(address, "://") {
		var err error
		if address, err = objects.Resolve(address, baseDir); err != nil {
			return "", err
		}
		if objects.IsRemote(address) {
			return address, checkGlob(address, address)
		}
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
	return glob, checkGlob(glob, address)
}

// alternatives are those of a shell, which would match nothing here.
var alternatives = regexp.MustCompile(`\{.*,.*\}`)

func checkGlob(glob, written string) error {
	for _, segment := range parsePattern(glob).segments {
		if _, err := filepath.Match(segment, ""); err != nil || !isLiteral(segment) && alternatives.MatchString(segment) {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a valid glob", written).WithHint(globHint)
		}
	}
	return nil
}

// ioError gives an error of the file system its SQLSTATE.
func ioError(err error) error {
	if known := (*sqlerr.Error)(nil); errors.As(err, &known) {
		return err
	}
	return sqlerr.New(sqlerr.IOError, "%s", format.Printable(err.Error()))
}
