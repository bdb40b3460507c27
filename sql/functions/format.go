package functions

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// quotedWords are the keywords that cannot stand everywhere as a name, sorted.
var quotedWords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast
	char character check coalesce collate collation column concurrently constraint create cross current_catalog
	current_date current_role current_schema current_time current_timestamp current_user dec decimal default
	deferrable desc distinct do else end except exists extract false fetch float for foreign freeze from full grant
	greatest group grouping having ilike in initially inner inout int integer intersect interval into is isnull join
	lateral leading least left like limit localtime localtimestamp national natural nchar none normalize not notnull
	null nullif numeric offset on only or order out outer overlaps overlay placing position precision primary real
	references returning right row select session_user setof similar smallint some substring symmetric table
	tablesample then time timestamp to trailing treat trim true union unique user using values varchar variadic
	verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi
	xmlroot xmlserialize xmltable`)

func formatFunctions() []*Function {
	family := []*Function{
		contextual1("quote_ident", text, text, func(c *Call, name []byte) ([]byte, error) {
			return appendIdentifier(c.scratch(), name), nil
		}).infallible(),
		rowwise("format", kinds(types.Text), text, formatRow).seeingNulls(),
		rowwise("format", kinds(types.Text, types.Unknown), text, formatRow).seeingNulls().variadic().with(ZoneDependent),
	}
	quote := func(c *Call, row int) ([]byte, error) {
		if c.Args[0].IsNull(row) {
			return append(c.scratch(), "NULL"...), nil
		}
		return appendLiteral(c.scratch(), appendAsText(nil, c, c.Args[0], row)), nil
	}
	return append(family,
		rowwise("quote_literal", kinds(types.Text), text, quote).infallible(),
		rowwise("quote_literal", kinds(types.Unknown), text, quote).infallible().with(ZoneDependent),
		rowwise("quote_nullable", kinds(types.Text), text, quote).infallible().seeingNulls(),
		rowwise("quote_nullable", kinds(types.Unknown), text, quote).infallible().seeingNulls().with(ZoneDependent))
}

func appendIdentifier(dst, name []byte) []byte {
	_, isKeyword := slices.BinarySearch(quotedWords, string(name))
	if isKeyword || len(name) == 0 || isDigit(name[0]) || len(bytes.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789_")) > 0 {
		return appendQuoted(dst, name, `"`)
	}
	return append(dst, name...)
}

func appendLiteral(dst, value []byte) []byte {
	if bytes.IndexByte(value, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	return appendQuoted(dst, value, `'\`)
}

// appendQuoted encloses a value in the first of the special characters, and doubles each of them.
func appendQuoted(dst, value []byte, special string) []byte {
	dst = append(dst, special[0])
	for _, c := range value {
		if dst = append(dst, c); strings.IndexByte(special, c) >= 0 {
			dst = append(dst, c)
		}
	}
	return append(dst, special[0])
}

var errFormatNumber = sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range")

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// specifier is %[position$][-][width | *[position$]]verb. A position of 0 means the next argument.
type specifier struct {
	position, width, widthPosition int64
	leftAligned, widthFromArgument bool
	verb                           byte
}

// formatScanner reads specifiers, and keeps the first error.
type formatScanner struct {
	rest []byte
	err  error
}

func (s *formatScanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *formatScanner) take(c byte) bool {
	if len(s.rest) == 0 {
		s.fail(badFormat("unterminated format() type specifier").WithHint(`For a single "%%" use "%%%%".`))
	}
	if s.err != nil || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// number reads any digits, and the $ that makes them a position.
func (s *formatScanner) number() (n int64, found, isPosition bool) {
	if len(s.rest) == 0 || !isDigit(s.rest[0]) {
		return 0, false, false
	}
	n, used := leadingInteger(s.rest)
	if s.rest = s.rest[used:]; n > math.MaxInt32 {
		s.fail(errFormatNumber)
	}
	if isPosition = s.take('$'); isPosition && n == 0 {
		s.fail(badFormat("format specifies argument 0, but arguments are numbered from 1"))
	}
	return n, true, isPosition
}

func (s *formatScanner) specifier() (spec specifier) {
	if n, found, isPosition := s.number(); found && !isPosition {
		spec.width = n
	} else {
		spec.position = n
		s.flagsAndWidth(&spec)
	}
	for _, verb := range []byte("sIL") {
		if s.take(verb) {
			spec.verb = verb
			return spec
		}
	}
	s.fail(badFormat(`unrecognized format() type specifier "%s"`, s.rest[:types.CharacterOffset(s.rest, 1)]).
		WithHint(`For a single "%%" use "%%%%".`))
	return spec
}

func (s *formatScanner) flagsAndWidth(spec *specifier) {
	for s.take('-') {
		spec.leftAligned = true
	}
	spec.widthFromArgument = s.take('*')
	switch n, found, isPosition := s.number(); {
	case !spec.widthFromArgument && isPosition:
		s.fail(badFormat(`unrecognized format() type specifier "$"`))
	case !spec.widthFromArgument:
		spec.width = n
	case found && !isPosition:
		s.fail(badFormat(`width argument position must be ended by "$"`))
	default:
		spec.widthPosition = n
	}
}

// formatArguments hands out the text forms of one row's arguments.
type formatArguments struct {
	call *Call
	row  int
	last int64
}

func (a *formatArguments) take(position int64) (value []byte, isNull bool, err error) {
	if a.last++; position > 0 {
		a.last = position
	}
	if a.last >= int64(len(a.call.Args)) {
		return nil, false, badFormat("too few arguments for format()")
	}
	arg := a.call.Args[a.last]
	if arg.IsNull(a.row) {
		return nil, true, nil
	}
	return types.FormatText(nil, arg, a.row, a.call.Env.Zone), false, nil
}

func formatRow(c *Call, row int) (result []byte, err error) {
	if c.Args[0].IsNull(row) {
		return nil, errNull
	}
	s, args := formatScanner{rest: c.Args[0].Bytes(row)}, formatArguments{call: c, row: row}
	for result = c.scratch(); err == nil; {
		literal, rest, found := bytes.Cut(s.rest, []byte("%"))
		if result, s.rest = append(result, literal...), rest; !found {
			break
		}
		if s.take('%') {
			result = append(result, '%')
			continue
		}
		spec := s.specifier()
		if s.err != nil {
			return nil, s.err
		}
		result, err = spec.apply(result, &args)
	}
	return result, err
}

func (spec specifier) apply(dst []byte, args *formatArguments) ([]byte, error) {
	if spec.widthFromArgument {
		width, isNull, err := args.take(spec.widthPosition)
		if err == nil && !isNull {
			var parsed types.Value
			parsed, err = types.ParseValue(types.Of(types.Int4), string(width), nil)
			spec.width, spec.leftAligned = max(parsed.Word, -parsed.Word), spec.leftAligned || parsed.Word < 0
		}
		if err != nil {
			return nil, err
		}
	}
	value, isNull, err := args.take(spec.position)
	switch {
	case err != nil:
		return nil, err
	case spec.verb == 'I' && isNull:
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case spec.width > math.MaxInt32:
		return nil, errFormatNumber
	case int64(len(dst))+max(spec.width, int64(len(value))) > maxStringBytes:
		return nil, errTooLong
	case spec.verb == 'I':
		value = appendIdentifier(nil, value)
	case spec.verb == 'L' && isNull:
		value = []byte("NULL")
	case spec.verb == 'L':
		value = appendLiteral(nil, value)
	}
	padding := int(spec.width) - utf8.RuneCount(value)
	if spec.leftAligned {
		return appendBlanks(append(dst, value...), padding), nil
	}
	return append(appendBlanks(dst, padding), value...), nil
}
