package types

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// maxJSONDepth is how deep arrays and objects may nest.
const maxJSONDepth = 5000

// errJSONDepth is the error for passing maxJSONDepth.
var errJSONDepth = sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", maxJSONDepth)

func (v *Vector) setJSON(row int, text []byte) error {
	if err := CheckEncoding(text); err != nil {
		return err
	}
	p := jsonParser{rest: text, out: v.Data, normalises: v.Type.Kind == JSONB}
	if err := p.document(); err != nil {
		return err
	}
	if p.normalises {
		v.SetTail(row, p.out)
	} else {
		v.SetBytes(row, text)
	}
	return nil
}

// AppendJSONB checks JSON text and appends its normal form, which is the text
// that PostgreSQL prints for a jsonb: one space after each comma and colon,
// numbers as numeric prints them, the fewest escapes, and in an object the last
// value of each key, in the order of compareJSONKeys. Text must not lie in the
// spare room of dst.
func AppendJSONB(dst, text []byte) ([]byte, error) {
	p := jsonParser{rest: text, out: dst, normalises: true}
	err := p.document()
	return p.out, err
}

// compareJSONKeys orders the keys of a jsonb object: shorter ones come first.
func compareJSONKeys(a, b []byte) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
}

// jsonParser checks JSON text. Its output means something only if it normalises.
type jsonParser struct {
	rest, out  []byte
	normalises bool
	depth      int
	// members are those of the objects that are open, innermost last.
	members []jsonMember
}

// jsonMember is a key, and where it and its value lie in the output.
type jsonMember struct {
	key        []byte
	start, end int
}

func invalidJSON(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(format, args...)
}

func (p *jsonParser) expected(what string) error {
	if len(p.rest) == 0 {
		return invalidJSON("The input string ended unexpectedly.")
	}
	return invalidJSON(`Expected %s, but found "%s".`, what, p.rest[:max(wordLength(p.rest), 1)])
}

// wordLength measures a number or a keyword, or what was meant to be one.
func wordLength(text []byte) (n int) {
	for n < len(text) && (isDigit(text[n]) || isLetter(text[n]) || text[n] >= utf8.RuneSelf || text[n] == '.' || text[n] == '-' || text[n] == '+') {
		n++
	}
	return n
}

func trimJSONSpace(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\n' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	return text
}

// take skips spaces, and then c if it is next.
func (p *jsonParser) take(c byte) bool {
	if p.rest = trimJSONSpace(p.rest); len(p.rest) == 0 || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *jsonParser) document() error {
	if err := p.value(); err != nil {
		return err
	}
	if p.rest = trimJSONSpace(p.rest); len(p.rest) > 0 {
		return p.expected("end of input")
	}
	return nil
}

func (p *jsonParser) value() error {
	switch {
	case p.take('"'):
		_, err := p.string()
		return err
	case p.take('['):
		return p.list('[', ']', p.value)
	case p.take('{'):
		first := len(p.members)
		err := p.list('{', '}', p.member)
		if err == nil && p.normalises {
			p.sortMembers(p.members[first:])
		}
		p.members = p.members[:first]
		return err
	}
	word := p.rest[:wordLength(p.rest)]
	switch valid, normal := checkJSONNumber(word); {
	case len(word) == 0:
		return p.expected("JSON value")
	case !valid && string(word) != "true" && string(word) != "false" && string(word) != "null":
		return invalidJSON(`Token "%s" is invalid.`, word)
	case valid && !normal && p.normalises:
		number, err := ParseDecimal(string(word))
		if err != nil {
			return err
		}
		p.out = number.appendText(p.out)
	default:
		p.out = append(p.out, word...)
	}
	p.rest = p.rest[len(word):]
	return nil
}

// checkJSONNumber also reports whether numeric is sure to print the number as it is.
func checkJSONNumber(word []byte) (valid, normal bool) {
	const surelyFits = 1000
	negative := len(word) > 0 && word[0] == '-'
	whole, rest := cutDigits(string(bytes.TrimPrefix(word, []byte("-"))))
	valid = whole == "0" || whole != "" && whole[0] != '0'
	var digits string
	if rest != "" && rest[0] == '.' {
		digits, rest = cutDigits(rest[1:])
		valid = valid && digits != ""
	}
	normal = rest == "" && len(word) < surelyFits && (!negative || whole != "0")
	if rest != "" && rest[0]|0x20 == 'e' {
		_, rest = cutSign(rest[1:])
		digits, rest = cutDigits(rest)
		valid = valid && digits != ""
	}
	return valid && rest == "", normal
}

func (p *jsonParser) list(open, end byte, item func() error) error {
	if p.depth++; p.depth > maxJSONDepth {
		return errJSONDepth
	}
	p.out = append(p.out, open)
	for first := true; !p.take(end); first = false {
		if !first {
			if !p.take(',') {
				return p.expected(`"," or "` + string(end) + `"`)
			}
			p.out = append(p.out, ", "...)
		}
		if err := item(); err != nil {
			return err
		}
	}
	p.depth--
	p.out = append(p.out, end)
	return nil
}

func (p *jsonParser) member() error {
	if !p.take('"') {
		return p.expected("string")
	}
	start := len(p.out)
	key, err := p.string()
	if err != nil {
		return err
	}
	if !p.take(':') {
		return p.expected(`":"`)
	}
	p.out = append(p.out, ": "...)
	err = p.value()
	p.members = append(p.members, jsonMember{key, start, len(p.out)})
	return err
}

// sortMembers rewrites the object that ends the output.
func (p *jsonParser) sortMembers(members []jsonMember) {
	sorted := true
	for i := 1; i < len(members) && sorted; i++ {
		sorted = compareJSONKeys(members[i-1].key, members[i].key) < 0
	}
	if sorted {
		return
	}
	start, end := members[0].start, len(p.out)
	slices.SortStableFunc(members, func(a, b jsonMember) int { return compareJSONKeys(a.key, b.key) })
	for i, member := range members {
		if i+1 == len(members) || !bytes.Equal(member.key, members[i+1].key) {
			p.out = append(append(p.out, p.out[member.start:member.end]...), ", "...)
		}
	}
	p.out = append(append(p.out[:start], p.out[end:len(p.out)-len(", ")]...), '}')
}

// string reads what follows an opening quote. It returns the characters if it normalises.
func (p *jsonParser) string() (text []byte, err error) {
	escaped := false
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c < ' ':
			return nil, invalidJSON("Character with value 0x%02x must be escaped.", c)
		case c == '\\' && i+1 < len(p.rest):
			i, escaped = i+1, true
			if _, isHex := escapedUnit(p.rest[i-1:]); !isHex && unescapes[p.rest[i]] == 0 {
				return nil, invalidJSON(`Escape sequence "\%c" is invalid.`, []rune(string(p.rest[i:min(i+utf8.UTFMax, len(p.rest))]))[0])
			}
		case c == '"':
			if text, p.rest = p.rest[:i], p.rest[i+1:]; !escaped || !p.normalises {
				p.out = append(append(append(p.out, '"'), text...), '"')
				return text, nil
			}
			text, err = appendUnescaped(nil, text)
			p.out = AppendJSONString(p.out, text)
			return text, err
		}
	}
	return nil, invalidJSON("The input string ended unexpectedly.")
}

var unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unitEscapeLength = len(`\u0000`)

// escapedUnit reads the \uXXXX that text starts with, if it does.
func escapedUnit(text []byte) (rune, bool) {
	if len(text) < unitEscapeLength || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:unitEscapeLength]), 16, 16)
	return rune(unit), err == nil
}

// appendUnescaped takes the inside of a well-formed string.
func appendUnescaped(dst, text []byte) ([]byte, error) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...), nil
		}
		dst, text = append(dst, text[:at]...), text[at:]
		character, isHex := escapedUnit(text)
		switch {
		case !isHex:
			dst, text = append(dst, unescapes[text[1]]), text[2:]
			continue
		case character == 0:
			return dst, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
				WithDetail(`\u0000 cannot be converted to text.`)
		case utf16.IsSurrogate(character):
			text = text[unitEscapeLength:]
			low, _ := escapedUnit(text)
			if character = utf16.DecodeRune(character, low); character == utf8.RuneError {
				return dst, invalidJSON("Unicode low surrogate must follow a high surrogate.")
			}
		}
		dst, text = utf8.AppendRune(dst, character), text[unitEscapeLength:]
	}
}
