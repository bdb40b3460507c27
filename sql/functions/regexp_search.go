package functions

import (
	"bytes"
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// search is the arguments of one call of a regexp function.
type search struct {
	*pattern
	call                 *Call
	subject, replacement []byte
	// start is a character and nth a match, both from 1. An nth of 0 is every match.
	start, nth, endOption, group int64
}

// searchFunctions lists each function's parameters after the subject and the pattern.
func searchFunctions() []*Function {
	family := []*Function{searching("regexp_replace", text, replaceMatches, "replacement", "flags")}
	family = append(family, withOptional("regexp_replace", text, replaceMatches, 1, "replacement", "start", "n", "flags")...)
	family = append(family, withOptional("regexp_like", boolean, matchesAnywhere, 0, "flags")...)
	family = append(family, withOptional("regexp_count", integer, countMatches, 0, "start", "flags")...)
	family = append(family, withOptional("regexp_substr", text, matchedText, 0, "start", "n", "flags", "subexpr")...)
	return append(family, withOptional("regexp_instr", integer, matchPosition, 0, "start", "n", "endoption", "flags", "subexpr")...)
}

func withOptional[R any](name string, result sqlType[R], compute func(*Call, search) (R, error), required int, parameters ...string) []*Function {
	var family []*Function
	for n := required; n <= len(parameters); n++ {
		family = append(family, searching(name, result, compute, parameters[:n]...))
	}
	return family
}

func searching[R any](name string, result sqlType[R], compute func(*Call, search) (R, error), parameters ...string) *Function {
	args := kinds(types.Text, types.Text)
	for _, parameter := range parameters {
		if parameter == "flags" || parameter == "replacement" {
			args = append(args, types.Text)
		} else {
			args = append(args, types.Int4)
		}
	}
	return rowwise(name, args, result, func(c *Call, row int) (none R, _ error) {
		s, err := newSearch(c, row, name, parameters)
		if err != nil {
			return none, err
		}
		return compute(c, s)
	})
}

func newSearch(c *Call, row int, name string, parameters []string) (s search, err error) {
	s = search{call: c, subject: c.Args[0].Bytes(row), start: 1, nth: 1}
	replaces, nthGiven := name == "regexp_replace", false
	var flags []byte
	for i, parameter := range parameters {
		arg := c.Args[i+2]
		n, valid := arg.Words[row], true
		switch parameter {
		case "replacement":
			s.replacement = arg.Bytes(row)
		case "flags":
			flags = arg.Bytes(row)
		case "start":
			s.start, valid = n, n > 0
		case "n":
			s.nth, valid, nthGiven = n, n > 0 || n == 0 && replaces, true
		case "endoption":
			s.endOption, valid = n, n == 0 || n == 1
		case "subexpr":
			s.group, valid = n, n >= 0
		}
		if !valid {
			return s, sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, parameter, n)
		}
	}
	if bytes.IndexByte(flags, 'g') >= 0 {
		if !replaces && name != "regexp_matches" {
			return s, sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, name)
		}
		if !nthGiven {
			s.nth = 0
		}
	}
	c.key = append(append(append(c.key[:0], flags...), 0), c.Args[1].Bytes(row)...)
	s.pattern, err = cached(c, c.key, func(key string) (*pattern, error) {
		flags, source, _ := strings.Cut(key, "\x00")
		return compilePattern(source, strings.ReplaceAll(flags, "g", ""))
	})
	return s, err
}

// each shows visit the bounds of the chosen match, or of each until it is false, and of their groups.
func (s search) each(visit func(bounds []int) bool) error {
	from := types.CharacterOffset(s.subject, s.start-1)
	if from == len(s.subject) && s.start-1 > int64(utf8.RuneCount(s.subject)) {
		return nil
	}
	m := s.call.matcherOf(s.pattern, s.subject)
	for n := int64(1); from <= len(s.subject); n++ {
		bounds, err := m.find(from)
		if bounds == nil || n >= s.nth && !visit(bounds) || n == s.nth {
			return err
		}
		if from = bounds[1]; bounds[0] == from {
			from += max(types.CharacterOffset(s.subject[from:], 1), 1)
		}
	}
	return nil
}

func matchesAnywhere(_ *Call, s search) (bool, error) { return s.matches(s.subject) }

func countMatches(_ *Call, s search) (count int64, _ error) {
	s.nth = 0
	err := s.each(func([]int) bool { count++; return true })
	return count, err
}

// chosen returns the bounds of the chosen group of the chosen match, or nil.
func (s search) chosen() (found []int, _ error) {
	group := int(s.group)
	if group == 1 && s.groups == 0 {
		group = 0
	}
	err := s.each(func(bounds []int) bool {
		if 2*group < len(bounds) && bounds[2*group] >= 0 {
			found = bounds[2*group:]
		}
		return false
	})
	return found, err
}

func matchedText(_ *Call, s search) ([]byte, error) {
	bounds, err := s.chosen()
	switch {
	case err != nil:
		return nil, err
	case bounds == nil:
		return nil, errNull
	}
	return s.subject[bounds[0]:bounds[1]], nil
}

func matchPosition(_ *Call, s search) (int64, error) {
	bounds, err := s.chosen()
	if bounds == nil {
		return 0, err
	}
	return int64(utf8.RuneCount(s.subject[:bounds[s.endOption]])) + 1, nil
}

func replaceMatches(c *Call, s search) ([]byte, error) {
	result, copied := c.scratch(), 0
	var tooLong error
	err := s.each(func(bounds []int) bool {
		result, tooLong = expand(append(result, s.subject[copied:bounds[0]]...), s.replacement, s.subject, bounds)
		copied = bounds[1]
		return tooLong == nil
	})
	return append(result, s.subject[copied:]...), cmp.Or(err, tooLong)
}
