package functions

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// numberReader picks a number out of a string, for to_number.
type numberReader struct {
	*numberTemplate
	rest []byte
	// number is a sign, which is a blank until one is read, and then digits and any point.
	number           []byte
	digits, decimals int
	pastPoint        bool
}

func readNumber(c *Call, input, source []byte) (types.Decimal, error) {
	t, err := cached(c, source, parseNumberTemplate)
	switch {
	case err != nil:
		return types.Decimal{}, err
	case len(source) == 0:
		return types.Decimal{}, errNull
	case t.has(isScientific):
		return types.Decimal{}, sqlerr.New(sqlerr.FeatureNotSupported, `"EEEE" not supported for input`)
	case t.has(isRoman):
		return types.Decimal{}, sqlerr.New(sqlerr.FeatureNotSupported, `"RN" not supported for input`)
	}
	r := numberReader{numberTemplate: t, rest: input, number: append(c.scratch(), ' ')}
	for i := 0; i < len(t.items) && len(r.rest) > 0; i++ {
		r.readItem(t.items[i])
	}
	d, err := types.ParseDecimal(string(bytes.TrimSuffix(r.number, []byte("."))))
	switch {
	case err != nil:
		return d, err
	case d.Sign() != 0 && int(d.IntegerDigits()) > t.before+t.shift:
		return d, sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
			WithDetail("The template has room for %d digits before the point.", t.before+t.shift)
	case t.has(isShifted):
		factor, err := numericPower(whole(10), whole(int64(-t.shift)))
		return d.Mul(factor), err
	}
	return d, nil
}

func (r *numberReader) at(characters string) bool {
	return len(r.rest) > 0 && strings.IndexByte(characters, r.rest[0]) >= 0
}

func (r *numberReader) advance() { r.rest = r.rest[min(len(r.rest), 1):] }

// skipDecoration passes up to n characters that cannot be part of a number.
func (r *numberReader) skipDecoration(n int) {
	for ; n > 0 && !r.at("0123456789.,+-"); n-- {
		r.rest = skipCharacters(r.rest, 1)
	}
}

var signsOfPattern = map[string]string{"MI": "-", "PL": "+", "SG": "+-"}

func (r *numberReader) readItem(item numberItem) {
	switch item.keyword {
	case "":
		r.rest = skipCharacters(r.rest, utf8.RuneCountInString(item.spelled))
	case "9", "0", ".", "D":
		r.readPlace(isDigit(item.keyword[0]))
		r.advance()
	case ",", "G":
		if r.at(",") && !r.has(isCompact) {
			r.advance()
		}
	case "L":
		r.skipDecoration(1)
	case "TH":
		if !r.has(hasPoint) {
			r.skipDecoration(2)
		}
	case "MI", "PL", "SG":
		if r.at(signsOfPattern[item.keyword]) {
			r.number[0] = r.rest[0]
			r.advance()
		} else {
			r.skipDecoration(1)
		}
	}
}

// readPlace reads a digit or the point, with any sign beside it, and stops on the last byte it used.
func (r *numberReader) readPlace(forDigit bool) {
	if r.at(" ") {
		r.advance()
	}
	if forDigit && r.number[0] == ' ' && r.digits == 0 && (r.at("+-") || r.has(hasBrackets) && r.at("<")) {
		r.number[0] = "-+"[bit(r.at("+"))]
		r.advance()
	}
	taken := true
	switch {
	case r.at("0123456789"):
		if r.pastPoint && r.decimals == r.after {
			return
		}
		r.digits++
		r.decimals += int(bit(r.pastPoint))
	case r.at(".") && r.has(hasPoint) && !r.pastPoint:
		r.pastPoint = true
	default:
		taken = false
	}
	if taken {
		r.number = append(r.number, r.rest[0])
	}
	switch {
	case r.number[0] != ' ' || r.digits == 0:
	case taken && r.has(hasAnchor) && len(r.rest) > 1 && (r.rest[1] == '+' || r.rest[1] == '-'):
		r.advance()
		r.number[0] = r.rest[0]
	case !taken && r.has(hasPlus|hasMinus) && r.at("+-"):
		r.number[0] = r.rest[0]
	}
}
