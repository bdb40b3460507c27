package functions

import (
	"errors"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func pathFunctions() []*Function {
	args := kinds(types.JSONB, types.JSONPath, types.JSONB, types.Bool)
	family := []*Function{
		rowwise("@?", args[:2], boolean, operatorOnPath((*pathRun).existence)),
		rowwise("@@", args[:2], boolean, operatorOnPath((*pathRun).match)),
	}
	for count := 2; count <= len(args); count++ {
		family = append(family,
			rowwise("jsonb_path_exists", args[:count], boolean, functionOnPath((*pathRun).existence)),
			rowwise("jsonb_path_match", args[:count], boolean, functionOnPath((*pathRun).match)),
			rowwise("jsonb_path_query_first", args[:count], jsonb, functionOnPath((*pathRun).firstValue)),
			rowwise("jsonb_path_query_array", args[:count], jsonb, functionOnPath((*pathRun).valuesAsArray)),
			generating("jsonb_path_query", args[:count], jsonb, func(c *Call, row int, emit func(types.Document) bool) error {
				found, err := functionOnPath((*pathRun).values)(c, row)
				if err == nil {
					slices.Values(found)(emit)
				}
				return err
			}))
	}
	return family
}

func operatorOnPath(compute func(*pathRun) (bool, error)) func(*Call, int) (bool, error) {
	return functionOnPath(func(r *pathRun) (bool, error) {
		r.variables, r.silent = nil, true
		return compute(r)
	})
}

// functionOnPath reads a document, a path, and perhaps its variables and whether to be silent.
func functionOnPath[R any](compute func(*pathRun) (R, error)) func(*Call, int) (R, error) {
	return func(c *Call, row int) (none R, _ error) {
		compiled, err := cached(c, c.Args[1].Bytes(row), func(text string) (compiledPath, error) {
			path, err := types.ParsePath(text)
			return compiledPath{path, map[*types.Path]*pattern{}}, err
		})
		if err != nil {
			return none, err
		}
		r := &pathRun{compiledPath: compiled, root: jsonb.get(c.Args[0], row), variables: types.Document("{}"),
			forgives: !compiled.Strict, silent: len(c.Args) > 3 && boolean.get(c.Args[3], row)}
		if len(c.Args) > 2 {
			r.variables = jsonb.get(c.Args[2], row)
		}
		if r.variables.Shape() != types.ObjectShape {
			return none, invalidParameter(`"vars" argument is not an object`).
				WithDetail(`Jsonpath parameters should be encoded as key-value pairs of "vars" object.`)
		}
		return compute(r)
	}
}

// compiledPath is a path with the patterns that it has needed so far.
type compiledPath struct {
	*types.Path
	patterns map[*types.Path]*pattern
}

// values, if the run is silent, returns those found before a mismatch.
func (r *pathRun) values() ([]types.Document, error) {
	found, err := r.collect(r.Path, false)
	if r.silent && isMismatch(err) {
		err = nil
	}
	return found, err
}

func (r *pathRun) firstValue() (types.Document, error) {
	found, err := r.values()
	return append(found, nil)[0], err
}

func (r *pathRun) valuesAsArray() (types.Document, error) {
	found, err := r.values()
	result := []byte{'['}
	for _, d := range found {
		if result = append(separated(result), d...); len(result) > maxStringBytes {
			return nil, errTooLong
		}
	}
	return append(result, ']'), err
}

func (r *pathRun) existence() (bool, error) {
	exists, err := r.exists(r.Path)
	if r.silent && isMismatch(err) {
		err = errNull
	}
	return exists, err
}

func (r *pathRun) match() (bool, error) {
	switch found, err := r.values(); {
	case err != nil:
		return false, err
	case len(found) == 1 && found[0].Shape() == types.BooleanShape:
		return found[0][0] == 't', nil
	case r.silent, len(found) == 1 && found[0].Shape() == types.NullShape:
		return false, errNull
	}
	return false, sqlerr.New(sqlerr.SingletonJSONItemRequired, "single boolean result is expected")
}

// mismatch is an error that comes from the document, and makes a predicate unknown.
type mismatch struct{ error }

func (m mismatch) Unwrap() error { return m.error }

func mismatched(code sqlerr.Code, format string, args ...any) error {
	return mismatch{sqlerr.New(code, format, args...)}
}

func isMismatch(err error) bool {
	_, is := errors.AsType[mismatch](err)
	return is
}
