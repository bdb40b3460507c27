package functions

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (t *numberTemplate) writeInteger(dst []byte, n int64) ([]byte, error) {
	if t.has(isScientific) {
		return t.writeFloat(dst, float64(n), types.Float8)
	}
	return t.writeDecimal(dst, whole(n))
}

func (t *numberTemplate) writeDecimal(dst []byte, d types.Decimal) ([]byte, error) {
	finite := d.Form == types.Finite
	switch {
	case t.has(isRoman):
		n, err := numericToInteger(d, types.Int4)
		if err != nil {
			return nil, err
		}
		return t.writeRoman(dst, float64(n))
	case t.has(isScientific) && !finite:
		return t.writeScientificOverflow(dst), nil
	case t.has(isScientific):
		var exponent int32
		if d.Sign() != 0 {
			exponent = d.IntegerDigits() - 1
		}
		if d.Sign() >= 0 {
			dst = append(dst, ' ')
		}
		return fmt.Appendf(dst, "%se%+03d", d.Shift(-exponent).Round(int32(t.after)), exponent), nil
	case finite:
		d = d.Shift(int32(t.shift)).Round(int32(t.after))
	}
	return t.writeDigits(dst, d.String(), t.after)
}

// writeFloat leaves out the decimals beyond the digits that the kind preserves.
func (t *numberTemplate) writeFloat(dst []byte, x float64, kind types.Kind) ([]byte, error) {
	switch {
	case t.has(isRoman):
		return t.writeRoman(dst, math.RoundToEven(x))
	case t.has(isScientific) && (isNaN(x) || isInfinite(x)):
		return t.writeScientificOverflow(dst), nil
	case t.has(isScientific):
		return fmt.Appendf(dst, "% .*e", t.after, x), nil
	}
	reliable, shifted := 15, x*math.Pow10(t.shift)
	if kind == types.Float4 {
		reliable, shifted = 6, float64(float32(x)*float32(math.Pow10(t.shift)))
	}
	spell := func(x float64, decimals int) string {
		if isInfinite(x) {
			return "-Infinity"[bit(x > 0):]
		}
		return strconv.FormatFloat(x, 'f', decimals, 64)
	}
	after := max(min(t.after, reliable-len(spell(math.Abs(shifted), 0))), 0)
	return t.writeDigits(dst, spell(shifted, after), after)
}

func (t *numberTemplate) writeScientificOverflow(dst []byte) []byte {
	return append(dst, " "+overflowMarks(t.before, t.after+len("e+00"))...)
}

func overflowMarks(before, after int) string {
	return strings.Repeat("#", before) + "." + strings.Repeat("#", after)
}

const romanWidth = 15

func (t *numberTemplate) writeRoman(dst []byte, x float64) ([]byte, error) {
	numeral := strings.Repeat("#", romanWidth)
	if x >= 1 && x <= 3999 {
		numeral = ""
		for n, letters := int(x), "IVXLCDM  "; n > 0; n, letters = n/10, letters[2:] {
			// Each decimal digit is spelled like the units, with its own one, five and ten.
			if digit := n % 10; digit > 0 {
				numeral = strings.Map(func(r rune) rune { return rune(letters[strings.IndexRune("IVX", r)]) }, romanMonths[digit-1]) + numeral
			}
		}
	}
	for _, item := range t.items {
		switch item.keyword {
		case "":
			dst = append(dst, item.spelled...)
		case "RN":
			if !t.has(isCompact) {
				dst = appendBlanks(dst, romanWidth-len(numeral))
			}
			dst = appendInCaseOf(dst, numeral, item.spelled)
		case "FM":
		default:
			return nil, sqlerr.Unsupported(`the template pattern "%s" together with "RN"`, item.spelled)
		}
	}
	return dst, nil
}

// digitWriter lays one number over a template.
type digitWriter struct {
	*numberTemplate
	out      []byte
	negative bool
	// digits has the point too, and next is the first of them that is not yet written.
	digits string
	next   int
	// place counts the template's digits and point. The first padding of them
	// come before the number, and a closing sign follows the last.
	place, padding, last int
	// lastKept is the index after which FM drops zeros, or -1.
	lastKept int
	decimals int
	// signed says that no opening sign is due, and inNumber that a digit was just written.
	signed, inNumber bool
}

// writeDigits takes a number's text, rounded to some decimals.
func (t *numberTemplate) writeDigits(dst []byte, number string, decimals int) ([]byte, error) {
	w := digitWriter{numberTemplate: t, out: dst, lastKept: -1, decimals: decimals}
	w.digits, w.negative = strings.CutPrefix(number, "-")
	integral, _, _ := strings.Cut(w.digits, ".")
	before := t.before + t.shift
	if w.padding = before - len(integral); w.padding < 0 {
		w.padding, w.digits = 0, overflowMarks(before, decimals)
	}
	w.signed = t.has(hasMinus) || !w.negative && t.has(isCompact) && !t.has(hasAnchor|hasPlus)
	w.last = before + decimals - 2 + int(bit(w.padding > 0 || !w.signed)+bit(t.has(hasPoint)))
	if t.has(isCompact) && t.has(hasPoint) && strings.Contains(w.digits, ".") {
		w.lastKept = max(len(strings.TrimRight(w.digits, "0"))-1, min(t.zerosEnd-w.padding, len(w.digits)-1))
	}
	for _, item := range t.items {
		switch item.keyword {
		case "":
			w.out = append(w.out, item.spelled...)
		case "9", "0", ".", "D":
			if !w.writePlace(item.keyword == "0") {
				return w.out, nil
			}
		case ",", "G":
			w.writeIf(w.inNumber, ',')
		case "L":
			w.out = append(w.out, ' ') // The C locale has no currency symbol.
		case "MI":
			w.writeIf(w.negative, '-')
		case "PL":
			w.writeIf(!w.negative, '+')
		case "SG":
			w.writeSign()
		case "TH":
			if w.negative || t.has(hasPoint) || w.digits[0] == '#' {
				continue
			}
			if !isDigit(w.digits[len(w.digits)-1]) {
				return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%s" is not a number`, w.digits)
			}
			w.out = appendOrdinalSuffix(w.out, []byte(w.digits), item.spelled)
		}
	}
	return w.out, nil
}

// writeIf writes a character or else the blank that stands for it.
func (w *digitWriter) writeIf(wanted bool, c byte) {
	if wanted {
		w.out = append(w.out, c)
	} else if !w.has(isCompact) {
		w.out = append(w.out, ' ')
	}
}

func (w *digitWriter) writeSign() { w.out = append(w.out, "+-"[bit(w.negative)]) }

// writeBracket keeps its blank under FM if the template has another sign as well.
func (w *digitWriter) writeBracket(bracket byte) {
	if !w.negative {
		bracket = ' '
	}
	w.writeIf(w.negative || w.has(hasPlus|hasMinus), bracket)
}

func (w *digitWriter) signFollows() bool {
	return w.has(hasAnchor) && (w.anchor < 0 || w.anchor == w.before+w.shift)
}

// writePlace fills one digit or the point. It reports false if the number has
// nothing left for the place, where PostgreSQL ends the result.
func (w *digitWriter) writePlace(forced bool) bool {
	zeroFilled := w.has(hasZeros) && w.place >= w.firstZero
	// The 0 of 0.5 is left out, unless FM leaves nothing else.
	loneZero := !w.has(hasZeros) && w.next == 0 && w.digits[0] == '0' && w.decimals > 0
	noFraction := w.lastKept >= 0 && w.digits[w.lastKept] == '.'
	if !w.signed && (w.place >= w.padding || zeroFilled) && (!loneZero || noFraction) && !w.signFollows() {
		switch w.signed = true; {
		case w.has(hasAnchor):
			w.writeSign()
		case w.has(hasBrackets):
			w.writeBracket('<')
		default:
			w.writeIf(w.negative, '-')
		}
	}
	w.inNumber = false
	switch {
	case w.place < w.padding:
		w.writeIf(zeroFilled, '0')
		w.inNumber = zeroFilled
	case w.lastKept >= 0 && w.next > w.lastKept && !forced:
	case w.next == len(w.digits):
		return false
	case loneZero:
		w.writeIf(noFraction, '0')
	default:
		w.out, w.inNumber = append(w.out, w.digits[w.next]), w.digits[w.next] != '.'
	}
	if w.place >= w.padding {
		w.next = min(w.next+1, len(w.digits))
	}
	if w.place == w.last && w.lastKept != w.next {
		if w.signed && w.has(hasBrackets) {
			w.writeBracket('>')
		} else if w.signFollows() {
			w.writeSign()
		}
	}
	w.place++
	return true
}
