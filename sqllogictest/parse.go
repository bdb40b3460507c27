package sqllogictest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const resultSeparator = "----"

type line struct {
	number int
	text   string
}

// Parse reads a script. Blank lines end records, and a line that starts with #
// is a comment wherever it stands. Beyond SQLite's format, an error record may
// give part of its message, and tabs may separate the values of a result.
func Parse(path, text string) (*Script, error) {
	p := parser{}
	for i, content := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		if !strings.HasPrefix(content, "#") {
			p.lines = append(p.lines, line{i + 1, strings.TrimSuffix(content, "\r")})
		}
	}
	script := &Script{Path: path}
	for len(p.lines) > 0 {
		if !p.inRecord() {
			p.next()
			continue
		}
		record, err := p.record()
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, record.Line, err)
		}
		script.Records = append(script.Records, record)
	}
	return script, nil
}

type parser struct{ lines []line }

func (p *parser) inRecord() bool {
	return len(p.lines) > 0 && strings.TrimSpace(p.lines[0].text) != ""
}

func (p *parser) next() line {
	first := p.lines[0]
	p.lines = p.lines[1:]
	return first
}

func (p *parser) record() (r Record, err error) {
	for p.inRecord() {
		header := p.next()
		r.Line = header.number
		words := strings.Fields(header.text)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment > 0 {
			words = words[:comment]
		}
		switch keyword, arguments := words[0], words[1:]; keyword {
		case "skipif", "onlyif":
			if err := r.addCondition(keyword, arguments); err != nil {
				return r, err
			}
		case "halt":
			r.Kind = Halt
			return r, nil
		case "hash-threshold":
			r.Kind = HashThreshold
			if r.Threshold, err = strconv.Atoi(strings.Join(arguments, " ")); err != nil || r.Threshold < 0 {
				return r, errors.New("hash-threshold takes a number of values, or 0 for no limit")
			}
			return r, nil
		case "statement", "query":
			if err := r.setHeader(keyword, arguments, header.text); err != nil {
				return r, err
			}
			err = p.body(&r)
			return r, err
		default:
			return r, fmt.Errorf("unknown record %q: expected statement, query, skipif, onlyif, halt or hash-threshold", keyword)
		}
	}
	return r, errors.New("a condition must stand directly above its record")
}

func (r *Record) addCondition(keyword string, arguments []string) error {
	switch {
	case len(arguments) != 1:
		return fmt.Errorf("%s takes the name of one engine, such as postgresql or freshet", keyword)
	case keyword == "skipif":
		r.SkipIf = append(r.SkipIf, strings.ToLower(arguments[0]))
	default:
		r.OnlyIf = append(r.OnlyIf, strings.ToLower(arguments[0]))
	}
	return nil
}

func (r *Record) setHeader(keyword string, arguments []string, text string) error {
	if keyword == "query" {
		r.Kind, r.Sort = Query, NoSort
	}
	switch {
	case len(arguments) > 0 && arguments[0] == "error":
		r.Fails = true
		if len(arguments) > 1 {
			_, message, _ := strings.Cut(text, "error")
			r.Message = strings.TrimSpace(message)
		}
		return nil
	case r.Kind == Statement && slices.Equal(arguments, []string{"ok"}):
		return nil
	case r.Kind == Statement:
		return errors.New(`expected "statement ok" or "statement error [message]"`)
	case len(arguments) == 0 || len(arguments) > 3 || strings.Trim(arguments[0], "IRT") != "":
		return errors.New(`expected "query TYPES [sort [label]]", with I, R or T for each column, or "query error [message]"`)
	}
	r.Types = arguments[0]
	if len(arguments) > 1 {
		r.Sort = Sort(arguments[1])
	}
	if len(arguments) > 2 {
		r.Label = arguments[2]
	}
	if r.Sort != NoSort && r.Sort != RowSort && r.Sort != ValueSort {
		return fmt.Errorf("unknown sort mode %q: expected nosort, rowsort or valuesort", r.Sort)
	}
	return nil
}

func (p *parser) body(r *Record) error {
	var sql []string
	inResult := false
	for p.inRecord() {
		switch text := p.next().text; {
		case inResult:
			r.Expected = append(r.Expected, strings.Split(text, "\t")...)
		case strings.TrimSpace(text) == resultSeparator:
			inResult = true
		default:
			sql = append(sql, text)
		}
	}
	r.SQL = strings.Join(sql, "\n")
	switch {
	case r.SQL == "":
		return errors.New("the record has no SQL")
	case r.Types == "" && len(r.Expected) > 0:
		return errors.New("only a query with column types can have a result")
	}
	return nil
}
