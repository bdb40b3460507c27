package types

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// AppendBounds appends the dimensions, as in [1:2][0:3].
func (a ArrayValue) AppendBounds(dst []byte) []byte {
	for _, dimension := range a.Dimensions {
		dst = fmt.Appendf(dst, "[%d:%d]", dimension.Lower, dimension.Upper())
	}
	return dst
}

func (a ArrayValue) appendText(dst []byte, element Type, zone *time.Location) []byte {
	if slices.ContainsFunc(a.Dimensions, func(d Dimension) bool { return d.Lower != 1 }) {
		dst = append(a.AppendBounds(dst), '=')
	}
	elements := a.Elements(element)
	var text []byte
	return a.AppendNested(dst, '{', '}', func(dst []byte, i int) []byte {
		if elements.IsNull(i) {
			return append(dst, "NULL"...)
		}
		text = FormatText(text[:0], elements, i, zone)
		if len(text) > 0 && !bytes.ContainsAny(text, `{},"\`+spaces) && !equalsWord(string(text), "null") {
			return append(dst, text...)
		}
		dst = append(dst, '"')
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		return append(dst, '"')
	})
}

const spaces = " \t\n\r\v\f"

// arrayParser reads an array's text into the texts of its elements.
type arrayParser struct {
	whole, rest string
	// lengths has that of each depth, or 0 until one list of the depth has ended.
	lengths []int
	// elementDepth is the depth of the lists that hold elements, or 0 until one is seen.
	elementDepth int
	texts        Vector
}

// plainIntegerList reads a list of nothing but digits and commas, as clients send many keys.
func plainIntegerList(text string, element Kind) (list ArrayValue, ok bool) {
	if !element.IsInteger() || len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return list, false
	}
	items, count := make([]byte, 0, len(text)), 0
	for at := 1; at < len(text); at, count = at+1, count+1 {
		start, value := at, int64(0)
		for ; isDigit(text[at]); at++ {
			value = value*10 + int64(text[at]-'0')
		}
		if at == start || at-start > PlainDigits || text[at] != ',' && at < len(text)-1 || !element.Holds(value) {
			return list, false
		}
		items = AppendWordItem(items, value)
	}
	return ListOf(items, count), true
}

func (v *Vector) setArrayText(row int, text string, zone *time.Location) error {
	if list, ok := plainIntegerList(text, v.Type.Element().Kind); ok {
		return v.SetArray(row, list)
	}
	p := arrayParser{whole: text, rest: text, texts: Vector{Type: Of(Text)}}
	dimensions, err := p.parse()
	if err != nil {
		return err
	}
	elements := Vector{Type: v.Type.Element(), Words: make([]int64, 0, p.texts.Len())}
	for i := range p.texts.Len() {
		if p.texts.IsNull(i) {
			elements.AppendNull()
		} else if err := elements.AppendText(p.texts.Bytes(i), zone); err != nil {
			return err
		}
	}
	return v.SetArray(row, ArrayValue{dimensions, elements.Items()})
}

func (p *arrayParser) malformed(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, p.whole).WithDetail(format, args...)
}

func (p *arrayParser) unexpected() error {
	if p.rest == "" {
		return p.malformed("Unexpected end of input.")
	}
	return p.malformed(`Unexpected "%c" character.`, []rune(p.rest)[0])
}

// take skips spaces, and then the token if it is next.
func (p *arrayParser) take(token string) (found bool) {
	if p.rest != "" && p.rest[0] <= ' ' {
		p.rest = strings.TrimLeft(p.rest, spaces)
	}
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *arrayParser) parse() ([]Dimension, error) {
	declared, err := p.bounds()
	switch {
	case err != nil:
		return nil, err
	case declared != nil && !p.take("="):
		return nil, p.malformed(`Missing "=" after array dimensions.`)
	case !p.take("{"):
		return nil, p.malformed(`Array value must start with "{" or dimension information.`)
	}
	if err := p.list(1); err != nil {
		return nil, err
	}
	if trimSpace(p.rest) != "" {
		return nil, p.malformed("Junk after closing right brace.")
	}
	var found []Dimension
	for _, length := range p.lengths {
		found = append(found, Dimension{1, length})
	}
	if declared == nil {
		return found, nil
	}
	if !slices.EqualFunc(declared, found, func(a, b Dimension) bool { return a.Length == b.Length }) {
		return nil, p.malformed("Specified array dimensions do not match array contents.")
	}
	return declared, nil
}

func (p *arrayParser) bounds() (declared []Dimension, _ error) {
	for p.take("[") {
		inside, rest, closed := strings.Cut(p.rest, "]")
		first, second, hasLower := strings.Cut(inside, ":")
		if !hasLower {
			first, second = "1", first
		}
		lower, lowerErr := strconv.ParseInt(first, 10, 32)
		upper, upperErr := strconv.ParseInt(second, 10, 32)
		switch {
		case !closed || lowerErr != nil || upperErr != nil:
			return nil, p.malformed(`"[" must introduce explicitly-specified array dimensions.`)
		case upper < lower:
			return nil, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		declared, p.rest = append(declared, Dimension{int(lower), int(upper - lower + 1)}), rest
	}
	return declared, nil
}

// list reads what follows an opening brace.
func (p *arrayParser) list(depth int) error {
	if depth > MaxDimensions {
		return tooManyDimensions(depth)
	}
	if depth > len(p.lengths) {
		p.lengths = append(p.lengths, 0)
	}
	if depth == 1 && p.take("}") {
		return nil
	}
	for count := 1; ; count++ {
		if err := p.member(depth); err != nil {
			return err
		}
		switch length := &p.lengths[depth-1]; {
		case p.take(","):
		case !p.take("}"):
			return p.unexpected()
		case *length != 0 && *length != count:
			return p.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
		default:
			*length = count
			return nil
		}
	}
}

func (p *arrayParser) member(depth int) error {
	if depth != p.elementDepth && p.take("{") {
		return p.list(depth + 1)
	}
	if p.elementDepth != 0 && depth != p.elementDepth {
		return p.malformed("Unexpected array element.")
	}
	p.elementDepth = depth
	quoted := p.take(`"`)
	ends, data := `{},"`, p.texts.Data
	if quoted {
		ends = `"`
	}
	// Spaces after the last character that is kept do not count.
	kept, escaped := len(data), false
	for ; p.rest != "" && strings.IndexByte(ends, p.rest[0]) < 0; p.rest = p.rest[1:] {
		literal := p.rest[0] == '\\' && len(p.rest) > 1
		if literal {
			p.rest, escaped = p.rest[1:], true
		}
		if data = append(data, p.rest[0]); quoted || literal || !isSpace(p.rest[0]) {
			kept = len(data)
		}
	}
	switch text := data[len(p.texts.Data):kept]; {
	case quoted && !p.take(`"`), !quoted && len(text) == 0:
		return p.unexpected()
	case !quoted && !escaped && equalsWord(string(text), "null"):
		p.texts.AppendNull()
	default:
		p.texts.AppendTail(data[:kept])
	}
	return nil
}
