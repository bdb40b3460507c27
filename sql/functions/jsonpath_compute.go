package functions

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (r *pathRun) signed(p *types.Path, visit visitor) error {
	found, err := r.collect(p.Arg, true)
	for i := 0; err == nil && i < len(found); i++ {
		switch {
		case found[i].Shape() != types.NumberShape:
			err = mismatched(sqlerr.JSONNumberNotFound, "operand of unary jsonpath operator %s is not a numeric value", p.Text)
		case p.Text == "-":
			err = visit(numberDocument(found[i].Number().Neg()))
		default:
			err = visit(found[i])
		}
	}
	return err
}

func (r *pathRun) arithmetic(p *types.Path, visit visitor) error {
	left, err := r.collect(p.Arg, true)
	if err != nil {
		return err
	}
	right, err := r.collect(p.Other, true)
	switch {
	case err != nil:
		return err
	case !isOneNumber(left):
		return mismatched(sqlerr.SingletonJSONItemRequired, "left operand of jsonpath operator %s is not a single numeric value", p.Op)
	case !isOneNumber(right):
		return mismatched(sqlerr.SingletonJSONItemRequired, "right operand of jsonpath operator %s is not a single numeric value", p.Op)
	}
	var result types.Decimal
	switch a, b := left[0].Number(), right[0].Number(); p.Op {
	case "+":
		result = a.Add(b)
	case "-":
		result = a.Sub(b)
	case "*":
		result = a.Mul(b)
	case "/":
		result, err = a.Div(b)
	default:
		result, err = a.Mod(b)
	}
	if err == nil {
		err = result.Validate()
	}
	if err != nil {
		return mismatch{err}
	}
	return visit(numberDocument(result))
}

func (r *pathRun) method(p *types.Path, d types.Document, visit visitor) error {
	const misapplied = "jsonpath item method .%s() can only be applied to %s"
	switch shape := d.Shape(); {
	case p.Text == "type":
		return visit(types.AppendJSONString(nil, []byte(shape.String())))
	case p.Text == "size" && shape == types.ArrayShape:
		return visit(numberDocument(whole(int64(d.Len()))))
	case p.Text == "size" && r.Strict:
		return r.misfit(sqlerr.JSONArrayNotFound, misapplied, p.Text, "an array")
	case p.Text == "size":
		return visit(types.Document("1"))
	case p.Text == "keyvalue" && shape != types.ObjectShape:
		return mismatched(sqlerr.JSONObjectNotFound, misapplied, p.Text, "an object")
	case p.Text == "keyvalue":
		return r.keyValues(p, d, visit)
	case p.Text == "double" && (shape == types.NumberShape || shape == types.StringShape):
		return asDouble(d, visit)
	case p.Text == "double":
		return mismatched(sqlerr.NonNumericJSONItem, misapplied, p.Text, "a string or numeric value")
	case shape != types.NumberShape:
		return mismatched(sqlerr.NonNumericJSONItem, misapplied, p.Text, "a numeric value")
	case p.Text == "abs":
		return visit(numberDocument(d.Number().Abs()))
	}
	number, direction := d.Number(), 1
	if p.Text == "floor" {
		direction = -1
	}
	rounded := number.Truncate(0)
	if number.Cmp(rounded) == direction {
		rounded = rounded.Add(whole(int64(direction)))
	}
	return visit(numberDocument(rounded))
}

// keyValues gives each pair the id 0, which is that of the top object. PostgreSQL's
// ids of other objects are offsets in its storage, so they must not be seen.
func (r *pathRun) keyValues(p *types.Path, d types.Document, visit visitor) error {
	if &d[0] != &r.root[0] && !hidesID(r.Path, p) {
		return sqlerr.Unsupported("the id that .keyvalue() gives to a nested object").
			WithHint("Follow it with .key or .value, or use jsonb_each.")
	}
	for key, value := range d.Members() {
		if err := visit(fmt.Appendf(nil, `{"id": 0, "key": %s, "value": %s}`, types.AppendJSONString(nil, key), value)); err != nil {
			return err
		}
	}
	return nil
}

// hidesID reports whether, somewhere in p, a member other than the id is taken from method.
func hidesID(p, method *types.Path) bool {
	return p != nil && (p.Arg == method && p.Op == types.PathMember && p.Text != "id" || hidesID(p.Arg, method) || hidesID(p.Other, method))
}

func asDouble(d types.Document, visit visitor) error {
	v := types.Vector{Type: types.Of(types.Float8)}
	switch err := v.AppendText(d.Text(), nil); {
	case d.Shape() == types.NumberShape && err != nil:
		return mismatched(sqlerr.NonNumericJSONItem, "numeric argument of jsonpath item method .double() is out of range for type double precision")
	case d.Shape() == types.NumberShape:
		return visit(d)
	case err != nil || isNaN(v.Floats()[0]) || isInfinite(v.Floats()[0]):
		return mismatched(sqlerr.NonNumericJSONItem,
			"string argument of jsonpath item method .double() is not a valid representation of a double precision number")
	}
	return visit(numberDocument(floatToNumeric(v.Floats()[0], 15)))
}

// truth is ordered so that AND is the least of its terms and OR the greatest.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

func truthOf(holds bool) truth { return truth(2 * bit(holds)) }

// test never returns a mismatch.
func (r *pathRun) test(p *types.Path) (truth, error) {
	answer, err := r.testOrMismatch(p)
	if isMismatch(err) {
		return unknown, nil
	}
	return answer, err
}

func (r *pathRun) testOrMismatch(p *types.Path) (truth, error) {
	switch p.Op {
	case types.PathExists:
		exists, err := r.exists(p.Arg)
		return truthOf(exists), err
	case types.PathNot, types.PathIsUnknown, "&&", "||":
	default:
		return r.testPairs(p)
	}
	first, err := r.test(p.Arg)
	switch {
	case p.Op == types.PathNot:
		return yes - first, err
	case p.Op == types.PathIsUnknown:
		return truthOf(first == unknown), err
	case err != nil || first == truthOf(p.Op == "||"):
		return first, err
	}
	second, err := r.test(p.Other)
	if p.Op == "&&" {
		return min(first, second), err
	}
	return max(first, second), err
}

// testPairs holds if some pair of values passes. In strict mode, a pair that is unknown decides.
func (r *pathRun) testPairs(p *types.Path) (answer truth, _ error) {
	left, err := r.collect(p.Arg, true)
	right := []types.Document{nil}
	if err == nil && p.Other != nil {
		right, err = r.collect(p.Other, p.Op != "starts with")
	}
	if err == nil && p.Op == types.PathLikeRegex && r.patterns[p] == nil {
		r.patterns[p], err = compilePattern(p.Text, regexpFlagsOfPath(p.Flags))
	}
	if err != nil {
		return unknown, err
	}
	for _, a := range left {
		for _, b := range right {
			next, err := r.testPair(p, a, b)
			if err != nil {
				return unknown, err
			}
			if answer = max(answer, next); r.Strict && next == unknown || !r.Strict && next == yes {
				return next, nil
			}
		}
	}
	return answer, nil
}

// regexpFlagsOfPath translates those of XQuery, where by default a dot stops at a line's end.
func regexpFlagsOfPath(flags string) string {
	has := func(flag string) int64 { return bit(strings.Contains(flags, flag)) }
	lines := [2][2]string{{"p", "n"}, {"s", "w"}}[has("s")][has("m")]
	return lines + "i"[:has("i")] + "q"[:has("q")]
}

var pathComparisons = map[types.PathOp][]int{"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func (r *pathRun) testPair(p *types.Path, a, b types.Document) (truth, error) {
	if p.Op != types.PathLikeRegex {
		return comparePair(p, a, b), nil
	}
	if a.Shape() != types.StringShape {
		return unknown, nil
	}
	matches, err := r.patterns[p].matches(a.Text())
	return truthOf(matches), err
}

func comparePair(p *types.Path, a, b types.Document) truth {
	signs, compares := pathComparisons[p.Op]
	switch shape := a.Shape(); {
	case !compares && shape != types.StringShape:
		return unknown
	case compares && shape != b.Shape() && (shape == types.NullShape || b.Shape() == types.NullShape):
		return truthOf(p.Op == "!=")
	case shape != b.Shape() || !shape.IsScalar():
		return unknown
	case !compares:
		return truthOf(bytes.HasPrefix(a.Text(), b.Text()))
	case shape == types.NumberShape:
		return truthOf(slices.Contains(signs, a.Number().Cmp(b.Number())))
	}
	return truthOf(slices.Contains(signs, bytes.Compare(a.Text(), b.Text())))
}
