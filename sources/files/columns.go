package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// sampler infers columns from the first files, or checks declared ones against them.
type sampler struct {
	config
	ctx    context.Context
	listed map[string]stamp
	// paths are those of listed, in order.
	paths []string
}

func (s *sampler) declared() bool { return len(s.spec.Columns) > 0 }

func (s *sampler) columns() (columns []types.Column, err error) {
	switch kind := s.format.data; {
	case kind != 0 && !s.declared():
		return []types.Column{{Name: "data", Type: types.Of(kind)}}, nil
	case kind != 0 && (len(s.spec.Columns) > 1 || s.spec.Columns[0].Type.Kind != kind):
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "FORMAT %s gives one column, of type %s",
			strings.ToUpper(s.spec.Format), kind).WithHint("Leave out the column list, and take the data apart in a view.")
	case kind != 0:
		return s.spec.Columns, nil
	case s.format.columns != nil:
		columns, err = s.described()
	default:
		columns, err = s.surveyed()
	}
	if err != nil || s.declared() {
		return s.spec.Columns, err
	}
	return withPartitions(columns, s.pattern.root, s.paths), nil
}

var errSampled = errors.New("enough files have been seen")

// each visits the first files, until it is told errSampled. One that cannot be
// read is left for the running source to reject, unless no other can be.
func (s *sampler) each(visit func(c contents, share int64, final bool) error) error {
	const mostFiles, mostBytes = 64, 256 << 20
	var first error
	paths, visited, unpacked := s.paths[:min(len(s.paths), mostFiles)], false, int64(0)
	defer s.origin.expect(s.ctx, nil, nil)
	s.origin.expect(s.ctx, paths, s.listed)
	for _, path := range paths {
		v, err := s.origin.open(s.ctx, path, s.listed[path])
		if err == nil {
			var c contents
			if c, err = s.unpack(s.ctx, v); err == nil {
				if c.spool == nil {
					// A sample needs no hash.
					c.ReaderAt = v.input
				}
				err = visit(c, int64(len(paths)), v.file == nil || c.spool != nil || probeWriter(v.file) != writerOpen)
			}
			if v.file == nil || c.spool != nil {
				unpacked += c.size
			}
			c.close()
			v.Close()
		}
		switch {
		case s.ctx.Err() != nil:
			return s.ctx.Err()
		case errors.Is(err, errSampled) || err == nil && unpacked > mostBytes:
			return nil
		case err == nil:
			visited = true
		case s.declared() || errors.Is(err, fs.ErrNotExist) || errors.Is(err, errChanged):
		case errors.As(err, new(damage)):
			first = cmp.Or(first, error(sqlerr.New(sqlerr.DataException, "cannot infer columns: %s", format.Printable(err.Error())).WithWhere("%s", path)))
		default:
			return sqlerr.From(ioError(err)).WithWhere("%s", path)
		}
	}
	if visited {
		return nil
	}
	return first
}

func (s *sampler) surveyed() ([]types.Column, error) {
	const inferBytes, checkBytes = 16 << 20, 1 << 20
	survey, budget := format.NewSurvey(s.spec), int64(inferBytes)
	if s.declared() {
		budget = checkBytes
	}
	err := s.each(func(c contents, share int64, final bool) error {
		if err := survey.Add(c, c.size, budget/share, final); err != nil || !s.declared() || c.size < sampledBytes {
			return err
		}
		return errSampled
	})
	if err := cmp.Or(err, survey.CheckEnvelope()); err != nil {
		return nil, err
	}
	if !s.declared() {
		return survey.Columns()
	}
	spec := s.spec
	if len(s.paths) > 0 {
		if spec.Defaults, err = defaultsAt(&s.spec, s.paths[0]); err != nil {
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "%s", err.Error())
		}
	}
	return nil, survey.CheckKeys(&spec)
}

// wider returns a type that holds the numbers of both, or else the first.
func wider(a, b types.Type) types.Type {
	switch {
	case a == b:
	case a.Kind.IsInteger() && b.Kind.IsInteger(), a.Kind.IsFloat() && b.Kind.IsFloat():
		return types.Of(max(a.Kind, b.Kind))
	case (a.Kind.IsInteger() || a.Kind == types.Numeric) && (b.Kind.IsInteger() || b.Kind == types.Numeric):
		return types.Of(types.Numeric)
	case a.Kind.IsInteger() && b.Kind.IsFloat(), a.Kind.IsFloat() && b.Kind.IsInteger():
		return types.Of(types.Float8)
	}
	return a
}

// described returns the columns of the first file that has any, wide enough for the numbers of the next ones.
func (s *sampler) described() (columns []types.Column, err error) {
	err = s.each(func(c contents, _ int64, _ bool) error {
		own, err := s.format.columns(c, c.size)
		if err != nil {
			return damage{err}
		}
		if columns == nil {
			columns = own
		}
		for _, column := range own {
			if i := slices.IndexFunc(columns, func(c types.Column) bool { return c.Name == column.Name }); i >= 0 {
				columns[i].Type = wider(columns[i].Type, column.Type)
			}
		}
		if s.declared() {
			return errSampled
		}
		return nil
	})
	data := slices.DeleteFunc(slices.Clone(columns), func(c types.Column) bool { return c.Name == "_time" || c.Name == "_diff" })
	switch {
	case err != nil:
		return nil, err
	case s.spec.RefuseChangeLog && len(data)+2 == len(columns):
		return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "data with _time and _diff columns needs an explicit envelope").
			WithHint("It is a change log. Write ENVELOPE DIFF to apply it, or ENVELOPE APPEND to read each change as a row.")
	case len(columns) == 0 && !s.declared():
		return nil, sqlerr.New(sqlerr.InvalidTableDefinition, "cannot infer columns: there is no data yet").
			WithHint("Declare the columns: CREATE SOURCE name (column type, ...) FROM ...")
	case s.spec.Envelope == format.Diff:
		return data, nil
	}
	return columns, nil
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
