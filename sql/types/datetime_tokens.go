package types

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// The ways in which date, time and interval input can be wrong. Callers turn
// them into errors that name the type and quote the input.
var (
	errBadFormat  = errors.New("bad format")
	errFieldRange = errors.New("field out of range")
	errZoneRange  = errors.New("zone offset out of range")
)

const maxTokens = 25

type tokenShape uint8

const (
	numberToken   tokenShape = iota // 12, 1.5, 20200105
	clockToken                      // 12:30:05.25
	compoundToken                   // 2020-01-05, 5/jan/2020, europe/paris
	signedToken                     // +05:30, -3
	wordToken                       // jan, pm, -infinity
)

// token is one lower-case field of date, time or interval input.
type token struct {
	shape tokenShape
	text  string
}

// tokenise splits text at white space and punctuation. A word runs on into
// following digits, as zone names do, unless isKeyword knows it.
func tokenise(tokens []token, text string, isKeyword func(string) bool) ([]token, error) {
	for text = strings.ToLower(text); text != ""; {
		var next token
		switch c := text[0]; {
		case isDigit(c):
			next = scanNumeric(text)
		case c == '.':
			next = token{numberToken, text[:skip(text, 1, isDigit)]}
		case isLetter(c):
			next = scanWord(text, isKeyword)
		case c == '+' || c == '-':
			if start := skip(text, 1, isSpace); start > 1 {
				text = text[:1] + text[start:]
			}
			switch following := byteAt(text, 1); {
			case isDigit(following):
				next = token{signedToken, text[:skip(text, 1, digitOr(":.-"))]}
			case isLetter(following):
				next = token{wordToken, text[:skip(text, 1, isLetter)]}
			default:
				return nil, errBadFormat
			}
		case isSpace(c) || c > ' ' && c < 0x7f:
			text = text[1:]
			continue
		default:
			return nil, errBadFormat
		}
		if len(tokens) == maxTokens {
			return nil, errBadFormat
		}
		tokens, text = append(tokens, next), text[len(next.text):]
	}
	return tokens, nil
}

func scanNumeric(text string) token {
	end := skip(text, 0, isDigit)
	switch separator := byteAt(text, end); separator {
	case ':':
		return token{clockToken, text[:skip(text, end, digitOr(":."))]}
	case '-', '/', '.':
		named := !isDigit(byteAt(text, end+1))
		if second := skip(text, end+1, isDigit); !named && byteAt(text, second) != separator {
			if separator == '.' {
				return token{numberToken, text[:second]}
			}
			return token{compoundToken, text[:second]}
		}
		end = skip(text, end, func(c byte) bool { return isDigit(c) || c == separator || named && isLetter(c) })
		return token{compoundToken, text[:end]}
	}
	return token{numberToken, text[:end]}
}

func scanWord(text string, isKeyword func(string) bool) token {
	end := skip(text, 0, isLetter)
	if c := byteAt(text, end); c == '-' || c == '/' || c == '.' || (c == '+' || isDigit(c)) && !isKeyword(text[:end]) {
		end = skip(text, end, func(c byte) bool { return isLetter(c) || digitOr("+-/_.:")(c) })
		return token{compoundToken, text[:end]}
	}
	return token{wordToken, text[:end]}
}

func digitOr(others string) func(byte) bool {
	return func(c byte) bool { return isDigit(c) || strings.IndexByte(others, c) >= 0 }
}

func skip(text string, from int, wanted func(byte) bool) int {
	for from < len(text) && wanted(text[from]) {
		from++
	}
	return from
}

func byteAt(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

// cutField takes a run of digits, of which none means zero, from the front of text.
func cutField(text string, limit int64) (value int64, rest string, err error) {
	digits, rest := cutDigits(text)
	if digits != "" {
		if value, err = strconv.ParseInt(digits, 10, 64); err != nil || value > limit {
			return 0, "", errFieldRange
		}
	}
	return value, rest, nil
}

// parseFraction parses a point and its digits, or nothing.
func parseFraction(text string) (float64, error) {
	if text == "" || text == "." {
		return 0, nil
	}
	if _, rest := cutDigits(text[1:]); text[0] != '.' || rest != "" {
		return 0, errBadFormat
	}
	return strconv.ParseFloat(text, 64)
}

func fractionMicros(fraction float64) int64 { return int64(math.RoundToEven(fraction * 1e6)) }

// parseClock parses h:m, h:m:s[.f] or m:s.f into hours and what follows them.
func parseClock(text string) (hours, micros int64, err error) {
	var fields [3]int64
	count := 0
	for more := true; more; count++ {
		if count == len(fields) {
			return 0, 0, errBadFormat
		}
		if fields[count], text, err = cutField(text, math.MaxInt64); err != nil {
			return 0, 0, err
		}
		text, more = strings.CutPrefix(text, ":")
	}
	fraction, err := parseFraction(text)
	if err != nil || count == 1 {
		return 0, 0, errBadFormat
	}
	if count == 2 && text != "" {
		fields = [3]int64{0, fields[0], fields[1]}
	}
	if fields[1] > 59 || fields[2] > 60 {
		return 0, 0, errFieldRange
	}
	return fields[0], fields[1]*MicrosPerMinute + fields[2]*MicrosPerSecond + fractionMicros(fraction), nil
}

// parseOffset parses a sign and hh, hhmm, hh:mm or hh:mm:ss into seconds east of UTC.
func parseOffset(text string) (int64, error) {
	negative, text := cutSign(text)
	runTogether := len(text) > 2 && strings.IndexByte(text, ':') < 0
	var fields [3]int64
	for i, more := 0, true; more && i < len(fields); i++ {
		var err error
		if fields[i], text, err = cutField(text, math.MaxInt32); err != nil {
			return 0, errZoneRange
		}
		if i < len(fields)-1 {
			text, more = strings.CutPrefix(text, ":")
		}
	}
	if runTogether && text == "" {
		fields[0], fields[1] = fields[0]/100, fields[0]%100
	}
	east := fields[0]*3600 + fields[1]*60 + fields[2]
	switch {
	case fields[0] > 15 || fields[1] > 59 || fields[2] > 59:
		return 0, errZoneRange
	case text != "":
		return 0, errBadFormat
	case negative:
		return -east, nil
	}
	return east, nil
}
