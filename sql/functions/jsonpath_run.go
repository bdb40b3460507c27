package functions

import (
	"errors"
	"math"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// pathRun is one evaluation of a path.
type pathRun struct {
	compiledPath
	root, current types.Document
	// variables is nil for an operator, where each one is null.
	variables types.Document
	// last is the last index of the array being subscripted.
	last int
	// forgives makes a step that does not fit the document give nothing.
	forgives bool
	// silent keeps a mismatch from being an error of the call.
	silent bool
	steps  int
}

// visitor takes each value of a path. Its error ends the evaluation.
type visitor func(types.Document) error

// maxPathValues bounds what a path, whose steps multiply, may visit or gather.
const maxPathValues = 10_000_000

var errPathValues = sqlerr.New(sqlerr.ProgramLimitExceeded, "a jsonpath goes through more than %d values", maxPathValues)

// collect returns the values up to any error. With unwraps, lax mode opens those that are arrays.
func (r *pathRun) collect(p *types.Path, unwraps bool) (found []types.Document, _ error) {
	keep := func(d types.Document) error {
		if found = append(found, d); len(found) > maxPathValues {
			return errPathValues
		}
		return nil
	}
	if unwraps {
		keep = r.unwrapping(keep)
	}
	err := r.visit(p, keep)
	return found, err
}

var errFound = errors.New("a value was found")

// exists stops at the first value, unless strict mode needs to see every mismatch.
func (r *pathRun) exists(p *types.Path) (found bool, _ error) {
	// As in PostgreSQL, a sign that comes last only asks for a number.
	if p.Op == types.PathSign && !r.Strict {
		operands, err := r.collect(p.Arg, true)
		return slices.ContainsFunc(operands, func(d types.Document) bool { return d.Shape() == types.NumberShape }), err
	}
	err := r.visit(p, func(types.Document) error {
		if found = true; r.Strict {
			return nil
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return found, err
}

// unwrapping makes lax mode visit an array's elements in its place.
func (r *pathRun) unwrapping(visit visitor) visitor {
	return func(d types.Document) error {
		if r.Strict || d.Shape() != types.ArrayShape {
			return visit(d)
		}
		return visitParts(d, visit)
	}
}

func visitParts(d types.Document, visit visitor) error {
	for _, part := range partsOf(d) {
		if err := visit(part.value); err != nil {
			return err
		}
	}
	return nil
}

func (r *pathRun) misfit(code sqlerr.Code, format string, args ...any) error {
	if r.forgives {
		return nil
	}
	return mismatched(code, format, args...)
}

func numberDocument(d types.Decimal) types.Document { return types.Document(d.String()) }

func (r *pathRun) visit(p *types.Path, visit visitor) error {
	switch p.Op {
	case types.PathRoot:
		return visit(r.root)
	case types.PathCurrent:
		return visit(r.current)
	case types.PathLast:
		return visit(numberDocument(whole(int64(r.last))))
	case types.PathLiteral:
		return visit(types.Document(p.Text))
	case types.PathVariable:
		if r.variables == nil {
			return visit(types.Document("null"))
		}
		if value := r.variables.Member([]byte(p.Text)); value != nil {
			return visit(value)
		}
		return sqlerr.New(sqlerr.UndefinedObject, `could not find jsonpath variable "%s"`, p.Text)
	case types.PathSign:
		return r.signed(p, visit)
	case "+", "-", "*", "/", "%":
		return r.arithmetic(p, visit)
	}
	if p.IsPredicate() {
		answer, err := r.test(p)
		if err != nil {
			return err
		}
		return visit(types.Document([...]string{no: "false", unknown: "null", yes: "true"}[answer]))
	}
	step := func(d types.Document) error {
		if r.steps++; r.steps > maxPathValues {
			return errPathValues
		}
		return r.step(p, d, visit)
	}
	if p.Op == types.PathMember || p.Op == types.PathMembers || p.Op == types.PathFilter ||
		p.Op == types.PathMethod && p.Text != "type" && p.Text != "size" {
		step = r.unwrapping(step)
	}
	return r.visit(p.Arg, step)
}

// step applies an accessor to one value.
func (r *pathRun) step(p *types.Path, d types.Document, visit visitor) error {
	switch shape := d.Shape(); {
	case p.Op == types.PathMethod:
		return r.method(p, d, visit)
	case p.Op == types.PathDescend:
		defer func(forgave bool) { r.forgives = forgave }(r.forgives)
		r.forgives = true
		return descendLevels(d, 0, p.Levels, visit)
	case p.Op == types.PathFilter:
		outer := r.current
		r.current = d
		answer, err := r.test(p.Other)
		if r.current = outer; err != nil || answer != yes {
			return err
		}
		return visit(d)
	case p.Op == types.PathMember && shape != types.ObjectShape:
		return r.misfit(sqlerr.JSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	case p.Op == types.PathMember:
		if value := d.Member([]byte(p.Text)); value != nil {
			return visit(value)
		}
		return r.misfit(sqlerr.JSONMemberNotFound, `JSON object does not contain key "%s"`, p.Text)
	case p.Op == types.PathMembers && shape != types.ObjectShape:
		return r.misfit(sqlerr.JSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	case p.Op == types.PathMembers, p.Op == types.PathElements && shape == types.ArrayShape:
		return visitParts(d, visit)
	case p.Op == types.PathElements && r.Strict:
		return r.misfit(sqlerr.JSONArrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
	case p.Op == types.PathElements:
		return visit(d)
	case shape == types.ArrayShape:
		return r.subscripts(p, slices.Collect(d.Elements()), visit)
	case r.Strict:
		return r.misfit(sqlerr.JSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	return r.subscripts(p, []types.Document{d}, visit)
}

// descendLevels takes the last level for that of every scalar below the top.
func descendLevels(d types.Document, level int, levels [2]int, visit visitor) error {
	scalar := d.Shape().IsScalar()
	if level >= levels[0] || level > 0 && scalar && levels == [2]int{types.LastLevel, types.LastLevel} {
		if err := visit(d); err != nil {
			return err
		}
	}
	if scalar || level >= levels[1] {
		return nil
	}
	return visitParts(d, func(part types.Document) error { return descendLevels(part, level+1, levels, visit) })
}

func (r *pathRun) subscripts(p *types.Path, elements []types.Document, visit visitor) error {
	for _, bounds := range p.Ranges {
		from, err := r.index(bounds[0], len(elements))
		to := from
		if err == nil && bounds[1] != nil {
			to, err = r.index(bounds[1], len(elements))
		}
		if err == nil && (from < 0 || from > to || to >= len(elements)) {
			err = r.misfit(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		for i := max(from, 0); err == nil && i <= min(to, len(elements)-1); i++ {
			err = visit(elements[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *pathRun) index(p *types.Path, length int) (int, error) {
	defer func(outer int) { r.last = outer }(r.last)
	r.last = length - 1
	found, err := r.collect(p, false)
	switch {
	case err != nil:
		return 0, err
	case !isOneNumber(found):
		return 0, mismatched(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is not a single numeric value")
	}
	index, fits := found[0].Number().Truncate(0).Int64()
	if !fits || index < math.MinInt32 || index > math.MaxInt32 {
		return 0, mismatched(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return int(index), nil
}

func isOneNumber(found []types.Document) bool {
	return len(found) == 1 && found[0].Shape() == types.NumberShape
}
