package functions

import (
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/types"
)

// templateFunctions write and read values by templates such as YYYY-MM-DD and 999.99.
func templateFunctions() []*Function {
	family := []*Function{
		contextual2("to_timestamp", text, text, timestamptz, readTimestamp).with(ZoneDependent),
		contextual2("try_to_timestamp", text, text, timestamptz, tryReadTimestamp).with(ZoneDependent),
		contextual2("to_date", text, text, date, readDate),
		contextual2("to_number", text, text, numeric, readNumber),
		contextual2("to_char", interval, text, text, func(c *Call, s types.Span, template []byte) ([]byte, error) {
			return writeMoment(c, momentOfSpan(s), template)
		}),
		numberWriter(numeric, (*numberTemplate).writeDecimal),
		numberWriter(integer, (*numberTemplate).writeInteger),
		numberWriter(bigint, func(t *numberTemplate, dst []byte, n int64) ([]byte, error) { return t.writeDecimal(dst, whole(n)) }),
	}
	for _, f := range floats {
		family = append(family, numberWriter(f, func(t *numberTemplate, dst []byte, x float64) ([]byte, error) {
			return t.writeFloat(dst, x, f.kind)
		}))
	}
	for _, t := range timestamps {
		family = append(family, contextual2("to_char", t, text, text, func(c *Call, word int64, template []byte) ([]byte, error) {
			if !types.IsFinite(word) {
				return nil, errNull
			}
			return writeMoment(c, momentOfTimestamp(word, t.kind, c.zoneFor(t.kind)), template)
		}).zonedIf(t.kind).oncePerRun(0, templateIgnoresFractions))
	}
	return family
}

func numberWriter[T any](of sqlType[T], write func(*numberTemplate, []byte, T) ([]byte, error)) *Function {
	return contextual2("to_char", of, text, text, func(c *Call, value T, source []byte) ([]byte, error) {
		template, err := cached(c, source, parseNumberTemplate)
		if err != nil || len(source) == 0 {
			return nil, err
		}
		return write(template, c.scratch(), value)
	})
}

// cutLiteral takes one character, or a string in double quotes, off a template.
func cutLiteral(template string) (literal, rest string, quoted bool) {
	if template[0] != '"' {
		if strings.HasPrefix(template, `\"`) {
			template = template[1:]
		}
		_, size := utf8.DecodeRuneInString(template)
		return template[:size], template[size:], false
	}
	var inside []byte
	for rest = template[1:]; rest != "" && rest[0] != '"'; rest = rest[1:] {
		if rest[0] == '\\' && len(rest) > 1 {
			rest = rest[1:]
		}
		inside = append(inside, rest[0])
	}
	return string(inside), strings.TrimPrefix(rest, `"`), true
}

// cutKeyword takes the longest of the keywords off a template. It may be spelled
// as in the table or in lower case.
func cutKeyword[T any](template string, keywords map[string]T) (spelled, rest string, value T) {
	const longest = 5
	for n := min(len(template), longest); n > 0; n-- {
		spelled = template[:n]
		if value, known := keywords[spelled]; known {
			return spelled, template[n:], value
		}
		upper := string(appendUpper(nil, []byte(spelled)))
		if value, known := keywords[upper]; known && spelled == strings.ToLower(upper) {
			return spelled, template[n:], value
		}
	}
	return "", template, value
}

// appendOrdinalSuffix appends st, nd, rd or th for some digits, in the case of the pattern TH or th.
func appendOrdinalSuffix(dst, digits []byte, pattern string) []byte {
	suffix, last := "th", digits[len(digits)-1]
	if teen := len(digits) > 1 && digits[len(digits)-2] == '1'; !teen && last >= '1' && last <= '3' {
		suffix = [...]string{"st", "nd", "rd"}[last-'1']
	}
	return appendInCaseOf(dst, suffix, pattern)
}

// appendInCaseOf appends a capitalised word as MONTH, Month or month would spell it.
func appendInCaseOf(dst []byte, word, pattern string) []byte {
	switch {
	case pattern[0] >= 'a':
		return appendLower(dst, []byte(word))
	case pattern[1] >= 'a':
		return append(dst, word...)
	}
	return appendUpper(dst, []byte(word))
}

func appendBlanks(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}

const blanks = " \t\n\v\f\r"

func isBlank(c byte) bool { return strings.IndexByte(blanks, c) >= 0 }

// skipCharacters counts each remaining byte of a character that was cut as one.
func skipCharacters(s []byte, n int) []byte {
	for range n {
		_, size := utf8.DecodeRune(s)
		s = s[size:]
	}
	return s
}
